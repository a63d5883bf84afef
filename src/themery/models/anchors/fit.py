"""Fitting an anchor model: the anchors that a user gave, and then automatic ones."""

from dataclasses import replace

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.models.anchors import selection as choice
from themery.models.anchors.alignment import aligned
from themery.models.anchors.anchoring import Anchoring, Side
from themery.models.anchors.dictionary_pairs import AnchorLinks
from themery.models.anchors.rectification import leading_factor, rectified
from themery.runtime.blas import single_threaded_blas
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


def _factors(
    sides: list[Side], rank: int, rounds: int, seed: int, workers: Workers, monitor: Monitor
) -> Array:
    factor = np.zeros((sum(len(side.ids) for side in sides), rank), np.float32)
    for side in sides:
        own = leading_factor(side.counted, rank, np.random.default_rng(seed), workers, monitor)
        own = rectified(own, workers, monitor, rounds) if rounds else own
        factor[side.ids, : own.shape[1]] = own
    return factor


def _candidates(
    sides: list[Side], documents: Array, pairs: Array, factor: Array, share: float, n_topics: int
) -> tuple[Array, AnchorLinks]:
    """Which words may be anchors, and which pairs. Each has a threshold lowered to suit it."""
    reach, alone = np.zeros(len(documents)), np.zeros(len(documents), bool)
    for side in sides:
        own = documents[side.ids] / choice.usual_threshold(side.counted, share)
        reach[side.ids], alone[side.ids] = own, own >= choice.lowered(1, own, n_topics)
    links = AnchorLinks(sides, factor, pairs, reach, n_topics)
    alone[links.pairs] = True
    return alone, links


def fit_anchors(
    corpus: Corpus,
    state: Anchoring,
    n_topics: int,
    pairs: Array,
    rounds: int,
    share: float,
    seed: int,
    workers: Workers,
    monitor: Monitor,
) -> Anchoring:
    """Choose anchors until there are `n_topics`.

    Args:
        pairs: Word ids that translate each other, the earlier language first.
        rounds: Of rectification; with 0 there is none.
        share: The share of a language's documents that an anchor should be in.
    """
    n_given, sides = state.next_topic, state.sides(corpus)
    if n_given == n_topics:
        return state
    with single_threaded_blas():
        factor = state.factor
        if rounds or len(pairs):
            factor = _factors(sides, n_topics, rounds, seed, workers, monitor)
        if rounds and all(factor[side.ids, -1].any() for side in sides):
            state = replace(state, factor=factor)
        elif rounds:
            monitor.note(
                f"The text shows fewer than {n_topics:,} themes, so some topics may mean nothing. "
                "Try fewer topics."
            )
        sides = state.sides(corpus)
        spaces = [side.smooth or side.counted for side in sides]
        documents = np.zeros(len(corpus.vocabulary))
        for side, space in zip(sides, spaces, strict=True):
            documents[side.ids] = side.counted.document_counts * (space.mass > 0)
        pairs = pairs[documents[pairs].all(axis=1)]
        documents[[word for anchor in state.anchors for word in anchor["words"]]] = 0
        allowed, links = _candidates(sides, documents, pairs, factor, share, n_topics)

        spans, words = [], [side.ids[allowed[side.ids]] for side in sides]
        for side, space in zip(sides, spaces, strict=True):
            own = np.flatnonzero(allowed[side.ids])
            given = side.recovery.contexts([anchor for _, anchor in side.anchors(state)], workers)
            points = choice.project(space, own, given, seed, workers, monitor)
            spans.append(choice.Span(points, len(given)))
        numbers = np.zeros(len(allowed), np.int64)
        numbers[np.concatenate(words)] = np.arange(allowed.sum())

        picks = []
        for topic in range(n_given, n_topics):
            chosen = choice.choose(spans, numbers[links.pairs])
            if chosen is None:
                raise CorpusError(
                    f"These documents have anchor words for only {topic:,} of the {n_topics:,} "
                    "topics. Ask for fewer topics, or give more text."
                )
            picks.append([own[point] for own, point in zip(words, chosen[0], strict=True)])
            if not chosen[1]:
                state.unaligned.append(topic)
            monitor.advance("Choosing anchors", topic + 1, n_topics)
        for topic, backed in enumerate(links.backed(np.array(picks)), n_given):
            for side in sides:
                state.add(topic, side.own(backed), chosen=True)
        return aligned(corpus, state, links.weighed, workers, monitor)
