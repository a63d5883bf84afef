"""Moving along the tree of a sampled model's topics: up by merging, and down by looking inside."""

from dataclasses import replace

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.core.batches import bare_documents
from themery.core.errors import EditError
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.draft import Draft
from themery.models.neighbour.estimator import NeighbourLDA
from themery.steering.edits import LookInside, ReduceTopics
from themery.steering.gibbs.topics import merge_topics, renumbered, split_prior
from themery.steering.hierarchy import merges_along_tree

# A document with less of the topic than this has only strays, which say nothing of its parts.
_LEAST_SHARE = 0.15
_LEAST_DOCUMENTS_EACH = 3


def reduce_topics(draft: Draft, edit: ReduceTopics) -> None:
    for merge in merges_along_tree(draft.model, edit.n):
        merge_topics(draft, merge)


def look_inside(draft: Draft, edit: LookInside) -> None:
    if draft.corpus.vocabulary.languages:
        raise EditError(
            "Looking inside would part a topic by language. Split it by naming words instead."
        )
    old = edit.topic
    tokens = draft.places.in_topics([draft.place(old)])
    parts = _parts_of(draft, edit, tokens)
    sizes = np.bincount(parts)
    # The largest part keeps the id.
    leaving = [part for part in np.argsort(-sizes, kind="stable")[1:] if sizes[part]]
    if not leaving:
        raise EditError(f"Topic {old} shows no separate themes.")
    draft.touch_topic(old)
    draft.names.pop(old, None)
    for part in leaving:
        goes = parts == part
        alpha, share = draft.alpha[draft.place(old)], np.clip(goes.mean(), 0.1, 0.9)
        new = draft.add_topic(alpha * share if draft.learns_alpha else alpha)
        if draft.learns_alpha:
            draft.alpha[draft.place(old)] *= 1 - share
        draft.rules.inherit(new, old)
        draft.places[tokens[goes]] = draft.place(new)
        if draft.prior:
            split_prior(draft, old, new, tokens, goes)
        tokens, parts = tokens[~goes], parts[~goes]


def _parts_of(draft: Draft, edit: LookInside, tokens: Array) -> Array:
    """The part of each of a topic's tokens, by the default model fitted to those tokens alone."""
    rows, owners = renumbered(draft.rows_of(tokens))
    held = np.bincount(owners)
    shares = held / draft.corpus.lengths[rows]
    telling = np.flatnonzero(shares >= _LEAST_SHARE * shares.max(initial=0))
    if len(telling) < _LEAST_DOCUMENTS_EACH * edit.n:
        raise EditError(f"Topic {edit.topic} has too few documents to make {edit.n} topics of.")
    sample = draft.sample_of(telling, int(held[telling].sum()))
    is_fitted = np.isin(owners, sample)
    used, words = renumbered(draft.corpus.words[tokens])
    inside = replace(
        bare_documents(draft.corpus, rows[sample]),
        vocabulary=draft.corpus.vocabulary.take(used.tolist()),
        words=words[is_fitted],
        offsets=offsets_of(held[sample]),
    )
    estimator = NeighbourLDA(edit.n, random_state=draft.seed() % 2**31, n_jobs=draft.workers.count)
    model = estimator.fit(inside).model_
    assert model.assignments is not None
    parts = model.topic_word.argmax(axis=0)[words]
    if len(sample) < len(telling):
        weights = np.zeros((model.n_topics, len(draft.corpus.vocabulary)), np.float32)
        weights[:, used] = model.word_weights
        drawn = draft.places.parted(tokens, weights, model.doc_prior, draft.seed())
        parts = np.where(np.isin(owners, telling) & (drawn != UNASSIGNED), drawn, parts)
    topics = model.assignments.topics
    parts[is_fitted] = np.where(topics == UNASSIGNED, parts[is_fitted], topics)
    return np.asarray(parts)
