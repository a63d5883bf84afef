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
# Fewer documents than this are simply all folded in.
_FEWEST_SCREENED = 20_000

_FINGERPRINTS: WeakKeyDictionary[Corpus, Array] = WeakKeyDictionary()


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


def with_copies(corpus: Corpus, rows: Array) -> Array:
    return np.flatnonzero(np.isin(fingerprints(corpus), fingerprints(corpus)[rows]))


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
    before: TopicModel, after: TopicModel, topic: int, word: int, rows: Array, uses: Array
) -> Array:
    """Which of the rows that use a word may change, now that it has left a topic.

    Those are the rows that have some of the topic, and those where the word's tokens would be
    shared out differently by even a small part of what is `NEGLIGIBLE`.
    """
    may = np.ones(len(rows), bool)
    if len(rows) < _FEWEST_SCREENED:
        return may
    columns = []
    for model in (before, after):
        weights = model.interpretation.fold_in_weights(model)
        columns.append(weights[:, word] / np.maximum(weights.sum(axis=1), 1e-30))
    for start in range(0, len(rows), SIZES.refresh_batch_rows):
        own = slice(start, start + SIZES.refresh_batch_rows)
        tokens = before.weights_of(rows[own])
        mix = tokens + before.doc_prior.astype(np.float32)
        then, now = (normalise_rows(mix * column) for column in columns)
        shifted = uses[own] * np.abs(now - then).sum(axis=1) / 2
        least = NEGLIGIBLE * before.doc_lengths[rows[own]]
        may[own] = (shifted * _KNOCK_ON > least) | (tokens[:, before.position(topic)] > least)
    return may


def refreshed(
    model: TopicModel, corpus: Corpus, rows: Array, n_jobs: int | None, in_place: bool = False
) -> TopicModel:
    """The model with these documents, and their copies, folded in again.

    With `in_place`, its `doc_weights` belong to no other model, and are overwritten.
    """
    rows = with_copies(corpus, rows)
    if not len(rows):
        return model
    barred = [(k, int(np.searchsorted(rows, row)), row) for k, row in model.document_bans]
    bans = [(k, place) for k, place, row in barred if place < len(rows) and rows[place] == row]
    chosen = bare_documents(corpus, slice(0, len(rows)) if len(rows) == len(corpus) else rows)
    weights, lengths = _fold_in_barred(model, chosen, bans, n_jobs)
    moved = np.empty(len(rows), bool)
    for start in range(0, len(rows), SIZES.refresh_batch_rows):
        own = slice(start, start + SIZES.refresh_batch_rows)
        change = np.abs(weights[own] - model.doc_weights[rows[own]]).sum(axis=1)
        moved[own] = change > 2 * NEGLIGIBLE * lengths[own]
    moved |= lengths != model.doc_lengths[rows]
    moved[[place for _, place in bans]] = True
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
