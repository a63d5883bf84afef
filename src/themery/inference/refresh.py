"""Finding some documents' topics again after an edit, and leaving the rest as they are."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from themery.core.arrays import Array, normalise_rows
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.inference.transform import infer

# A document keeps its numbers unless more than this share of it would move. Folding in is hardly
# more precise, and rows that stay as they are cost nothing to save.
NEGLIGIBLE = 0.005
# Tokens that move draw others of their document after them: seldom more than this many each.
_KNOCK_ON = 10
# In a corpus with fewer documents than this, all that have a removed word are folded in.
_FEWEST_SCREENED = 50_000

_FINGERPRINTS: WeakKeyDictionary[Corpus, Array] = WeakKeyDictionary()
_COPY_GROUPS: WeakKeyDictionary[Corpus, Array] = WeakKeyDictionary()


def fingerprints(corpus: Corpus) -> Array:
    """A number for each document, equal for those with the same words in any order."""
    if corpus not in _FINGERPRINTS:
        codes = np.random.PCG64(0).random_raw(len(corpus.vocabulary))
        sums = np.zeros(len(corpus), np.uint64)
        filled = corpus.lengths > 0
        for rows, words in corpus.token_batches():
            if len(words):
                starts = corpus.offsets[rows][filled[rows]] - corpus.offsets[rows.start]
                sums[rows][filled[rows]] = np.add.reduceat(codes[words], starts)
        _FINGERPRINTS[corpus] = sums
    return _FINGERPRINTS[corpus]


def is_copy_of(corpus: Corpus, is_chosen: Array) -> Array:
    """True for the chosen documents, and for any that have the same words as one of them."""
    if not is_chosen.any():
        return is_chosen
    if corpus not in _COPY_GROUPS:
        _COPY_GROUPS[corpus] = np.unique(fingerprints(corpus), return_inverse=True)[1]
    groups, has_chosen = _COPY_GROUPS[corpus], np.zeros(len(corpus), bool)
    has_chosen[groups[is_chosen]] = True
    return np.asarray(has_chosen[groups])


def with_copies(corpus: Corpus, rows: Array) -> Array:
    is_chosen = np.zeros(len(corpus), bool)
    is_chosen[rows] = True
    return np.flatnonzero(is_copy_of(corpus, is_chosen))


def _fold_in_barred(
    model: TopicModel, corpus: Corpus, bans: Collection[tuple[int, int]], n_jobs: int | None
) -> tuple[Array, Array]:
    """`infer`'s weights and lengths, with nothing in the banned (topic, row) pairs."""
    barred = defaultdict(list)
    for topic, row in sorted(bans):
        barred[row].append(model.position(topic))
    inferred = infer(model, corpus, n_jobs)
    for places in {tuple(places) for places in barred.values()}:
        rows = np.array([row for row in barred if tuple(barred[row]) == places])
        alpha = model.doc_prior.copy()
        alpha[list(places)] = 0
        own = infer(replace(model, doc_prior=alpha), bare_documents(corpus, rows), n_jobs)
        inferred.doc_weights[rows] = own.doc_weights
    return inferred.doc_weights, inferred.doc_lengths


def may_move(
    before: TopicModel,
    after: TopicModel,
    topic: int,
    word: int,
    weights: Array,
    lengths: Array,
    uses: Array,
) -> Array:
    """Which of some documents that use a word may change, now that it has left a topic.

    Those are the ones that have some of the topic, and those where the word's tokens would be
    shared out differently by even a small part of what is `NEGLIGIBLE`.
    """
    if len(before.doc_lengths) < _FEWEST_SCREENED:
        return np.ones(len(uses), bool)
    mix, shares = weights + before.doc_prior.astype(np.float32), []
    for model in (before, after):
        table = model.interpretation.fold_in_weights(model)
        shares.append(normalise_rows(mix * (table[:, word] / np.maximum(table.sum(axis=1), 1e-30))))
    shifted = uses * np.abs(shares[1] - shares[0]).sum(axis=1) / 2
    least = NEGLIGIBLE * lengths
    has_topic = weights[:, before.position(topic)] > least
    return np.asarray((shifted * _KNOCK_ON > least) | has_topic)


def folded_in_again(
    model: TopicModel, corpus: Corpus, rows: Array, old: Array, n_jobs: int | None
) -> tuple[Array, Array, Array]:
    """The weights and lengths of these sorted rows, and whether each is far from the `old`."""
    pairs = np.array(model.document_bans, np.int64).reshape(-1, 2)
    pairs = pairs[np.isin(pairs[:, 1], rows)]
    barred = np.searchsorted(rows, pairs[:, 1])
    bans = list(zip(pairs[:, 0].tolist(), barred.tolist(), strict=True))
    is_stretch = rows[-1] - rows[0] + 1 == len(rows)
    chosen = bare_documents(corpus, slice(int(rows[0]), int(rows[-1]) + 1) if is_stretch else rows)
    weights, lengths = _fold_in_barred(model, chosen, bans, n_jobs)
    moved = np.empty(len(rows), bool)
    for start in range(0, len(rows), SIZES.refresh_batch_rows):
        own = slice(start, start + SIZES.refresh_batch_rows)
        moved[own] = np.abs(weights[own] - old[own]).sum(axis=1) > 2 * NEGLIGIBLE * lengths[own]
    moved[barred] = True
    return weights, lengths, moved


def refreshed(
    model: TopicModel, corpus: Corpus, rows: Array, n_jobs: int | None, in_place: bool = False
) -> TopicModel:
    """The model with these documents, and their copies, folded in again.

    With `in_place`, its `doc_weights` belong to no other model, and are overwritten.
    """
    rows = with_copies(corpus, rows)
    if not len(rows):
        return model
    weights, lengths, moved = folded_in_again(model, corpus, rows, model.weights_of(rows), n_jobs)
    moved |= lengths != model.doc_lengths[rows]
    moved = np.isin(rows, with_copies(corpus, rows[moved]))
    doc_weights = model.doc_weights if in_place else model.doc_weights.copy()
    doc_lengths = model.doc_lengths.copy()
    doc_weights[rows[moved]], doc_lengths[rows] = weights[moved], lengths
    return replace(model, doc_weights=doc_weights, doc_lengths=doc_lengths)


def infer_with_bans(
    model: TopicModel, own: Corpus, new: Corpus, inferred: TopicModel, n_jobs: int | None
) -> TopicModel:
    """`inferred`, with copies of documents that were removed from a topic kept out of it too."""
    bans = {
        (topic, copy)
        for topic, row in model.document_bans
        for copy in np.flatnonzero(fingerprints(new) == fingerprints(own)[row]).tolist()
    }
    if not bans:
        return inferred
    return model.with_documents(*_fold_in_barred(model, new, bans, n_jobs), bans)
