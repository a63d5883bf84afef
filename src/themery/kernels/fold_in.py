"""A document's topics when the topics are fixed."""

from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, aligned_zeros, fill, load, maximum, prefetch, store
from themery.kernels.simd_math import total

# Up to this many words are updated together, so that none waits for the one before. They are about
# an eighth of the document at most, since two halves that swapped topics would never settle.
_BATCH = 8
# A round starts this share of the last round's step further on, which saves a quarter of them.
_MOMENTUM = 0.2


class Scratch(NamedTuple):
    """Room for one document. The rows of topics are flat and padded."""

    places: Array  # Each word's place in `distinct`; -1 between documents.
    distinct: Array  # A word and its number of tokens.
    shares: Array  # r_wk for each of those.
    counts: Array  # n_k, with the momentum added.
    momentum: Array
    settled: Array  # n_k after the last round.
    weights: Array  # A row for each word of a batch.
    scales: Array

    @classmethod
    def of(cls, n_words: int, longest: int, width: int) -> "Scratch":
        room = min(n_words, longest)
        places, distinct = np.full(n_words, -1, np.int32), np.empty((room, 2), np.int64)
        rows = (aligned_zeros(n_rows * width) for n_rows in (room, 1, 1, 1, _BATCH, 1))
        return cls(places, distinct, *rows)


@inline
def _list_words(words: Array, word_topic: Array, width: int, work: Scratch) -> int:
    """Fill `distinct`, and return its length."""
    places, distinct = work.places, work.distinct
    n_distinct = 0
    for word in words:
        if places[at(word)] < 0:
            places[at(word)] = n_distinct
            distinct[at(n_distinct), 0], distinct[at(n_distinct), 1] = word, 0
            n_distinct += 1
            for column in range(0, width, LANES):
                prefetch(word_topic, word * width + column)
        distinct[at(places[at(word)]), 1] += 1
    for place in range(n_distinct):
        places[distinct[place, 0]] = -1
    return n_distinct


@inline
def _update_batch(
    first: int, size: int, seen: Array, alpha: Array, word_topic: Array, work: Scratch
) -> None:
    width, shares = len(alpha), work.shares
    for member in range(size):
        word_row, row = work.distinct[at(first + member), 0] * width, (first + member) * width
        running, column = fill(0), 0
        while column < width:
            others = maximum(load(seen, column) - load(shares, row + column), fill(0))
            weight = (others + load(alpha, column)) * load(word_topic, word_row + column)
            store(work.weights, member * width + column, weight)
            running += weight
            column += LANES
        work.scales[at(member)] = np.float32(1) / total(running)
    for member in range(size):
        row, column = (first + member) * width, 0
        scale, copies = fill(work.scales[at(member)]), fill(work.distinct[at(first + member), 1])
        while column < width:
            share = load(work.weights, member * width + column) * scale
            change = (share - load(shares, row + column)) * copies
            store(work.counts, column, load(work.counts, column) + change)
            store(shares, row + column, share)
            column += LANES


@inline
def _end_round(momentum: float, work: Scratch) -> np.float32:
    """Returns how many tokens the round moved."""
    moved = fill(0)
    for column in range(0, len(work.counts), LANES):
        counts = load(work.counts, column) - load(work.momentum, column)
        step = counts - load(work.settled, column)
        moved += maximum(step, fill(0))
        onward = maximum(step * fill(momentum), counts * fill(-0.5))
        store(work.settled, column, counts)
        store(work.momentum, column, onward)
        store(work.counts, column, counts + onward)
    tokens: np.float32 = total(moved)
    return tokens


@kernel
def fold_in_documents(
    offsets: Array,
    words: Array,
    word_topic: Array,
    priors: Array,
    max_rounds: int,
    tolerance: float,
    work: Scratch,
    doc_weights: Array,
) -> None:
    """Iterate the expected Gibbs draw, r_wk ∝ φ_kw (α_k + n_k - r_wk), to its fixed point.

    This is CVB0 (Asuncion, Welling, Smyth and Teh 2009) with φ frozen. It draws nothing, so a
    document's result depends on its words alone. `priors` has α for each document, or one row for
    all.
    """
    width = priors.shape[1]
    for document in range(len(offsets) - 1):
        alpha = priors[min(document, len(priors) - 1)]
        own = words[offsets[document] : offsets[document + 1]]
        n_distinct = _list_words(own, word_topic, width, work)
        for column in range(0, n_distinct * width, LANES):
            store(work.shares, column, fill(0))
        for column in range(0, width, LANES):
            for row in (work.counts, work.momentum, work.settled):
                store(row, column, fill(0))

        batch = min(_BATCH, 1 + n_distinct // 8)
        for round_ in range(max_rounds):
            # In the first round no word sees the others, so that none leads by coming first.
            seen = work.counts if round_ else work.settled
            for first in range(0, n_distinct, batch):
                _update_batch(first, min(batch, n_distinct - first), seen, alpha, word_topic, work)
            if _end_round(_MOMENTUM if round_ else 0.0, work) <= tolerance * len(own):
                break
        for topic in range(doc_weights.shape[1]):
            doc_weights[document, topic] = max(work.settled[topic], np.float32(0))
