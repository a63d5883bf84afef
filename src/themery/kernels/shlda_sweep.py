"""The Gibbs kernel of supervised hierarchical LDA (Nguyen, Boyd-Graber and Resnik 2013)."""

import math

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.random import uniform
from themery.kernels.shlda_paths import draw_leaf, weigh_paths
from themery.kernels.shlda_tables import Nodes, Priors, Scratch, Seating

# Where the random numbers for sentences and tables start, after those for tokens.
_SEAT_DRAWS, _PATH_DRAWS, _DRAWS_EACH = 1 << 38, 2 << 38, 16


@inline
def _trace(nodes: Nodes, leaf: int, path: Array) -> None:
    for level in range(len(path) - 1, 0, -1):
        path[level] = leaf
        leaf = int(np.int64(nodes.parents[at(leaf)]))


@inline
def _lift(nodes: Nodes, seating: Seating, sentence: int, work: Scratch) -> None:
    """Move a sentence's tokens from the word counts of `work.path` to the block."""
    width = len(nodes.sizes)
    for token in range(seating.first_token[sentence], seating.first_token[sentence + 1]):
        level, word = at(seating.levels[at(token)]), seating.words[at(token)]
        nodes.word_counts[at(word * width + work.path[level])] -= 1
        work.block[level, at(work.held[level])] = word
        work.held[level] += 1


@inline
def _reseat(
    nodes: Nodes,
    seating: Seating,
    priors: Priors,
    span: tuple[int, int, int],
    mover: int,
    whole_table: bool,
    miss: float,
    share: float,
    work: Scratch,
    stream: np.uint64,
) -> tuple[float, int]:
    """Redraw a sentence's table, or a table's path. Returns the new `miss` and end of the tables.

    `span` has the row's first sentence, the end of its sentences and the end of its tables.
    """
    first, stop, end = span
    seats, leaves, guests, path = seating.seats, seating.leaves, seating.guests, work.path
    table = mover if whole_table else np.int64(seats[mover])
    _trace(nodes, leaves[table], path)
    work.held[:] = 0
    for sentence in range(first if whole_table else mover, stop if whole_table else mover + 1):
        if seats[at(sentence)] == table:
            _lift(nodes, seating, sentence, work)
    guests[table] -= not whole_table
    for level in range(len(path)):
        nodes.sizes[path[level]] -= work.held[level]
        nodes.tables[path[level]] -= whole_table or not guests[table]
        miss += nodes.slants[path[level]] * work.held[level] * share

    opening = priors.alpha * weigh_paths(nodes, priors, miss, share, work)
    opens = True
    if not whole_table:
        weight = opening
        for other in range(first, end):
            weight += guests[at(other)] * work.likes[at(leaves[at(other)])]
        draw, table = weight * uniform(stream + at(1)), end
        for other in range(end - 1, first - 1, -1):
            draw -= guests[at(other)] * work.likes[at(leaves[at(other)])]
            if not guests[at(other)]:
                table = other
            elif draw <= 0:
                table, opens = other, False
                break
        seats[mover], end = table, max(end, table + 1)
        guests[table] += 1
    if opens:
        leaves[table] = draw_leaf(nodes, priors, miss, share, work, stream)

    _trace(nodes, leaves[table], path)
    for level in range(len(path)):
        slot, words = path[level], work.block[level]
        for place in range(work.held[level]):
            nodes.word_counts[at(words[at(place)] * len(nodes.sizes) + slot)] += 1
        nodes.sizes[slot] += work.held[level]
        nodes.tables[slot] += opens
        miss -= nodes.slants[slot] * work.held[level] * share
    return miss, end


@inline
def _small_exp(x: float) -> float:
    """A token seldom moves its document's prediction far, and then a short series is as exact."""
    if abs(x) < 0.125:
        return 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    return math.exp(min(x, 200.0))


@inline
def _redraw_levels(
    nodes: Nodes,
    seating: Seating,
    priors: Priors,
    sentence: int,
    miss: float,
    share: float,
    work: Scratch,
    stream: np.uint64,
) -> float:
    path = work.path
    depths = work.depths
    odds = work.odds
    bottom = len(work.path) - 1
    _trace(nodes, seating.leaves[seating.seats[sentence]], path)
    others, stays, precision = depths.sum() - 1, priors.m * priors.pi, 1 / priors.rho
    for token in range(seating.first_token[sentence], seating.first_token[sentence + 1]):
        old, row = at(seating.levels[at(token)]), seating.words[at(token)] * len(nodes.sizes)
        slant = nodes.slants[at(path[old])]
        left = others
        stick = 1.0
        running = 0.0
        for level in range(bottom + 1):
            slot = at(path[at(level)])
            beta = priors.beta[at(level)]
            own = at(level) == old
            here = depths[at(level)] - own
            piece = stick * (stays + here) / (priors.pi + left) if level < bottom else stick
            stick, left = stick - piece, left - here
            uses = nodes.word_counts[at(row) + slot] - own + beta
            change = (nodes.slants[slot] - slant) * share
            tilt = _small_exp(change * (miss - change / 2) * precision)
            running += piece * tilt * uses / (nodes.sizes[slot] - own + priors.n_words * beta)
            odds[at(level)] = running
        draw = running * uniform(stream + at(token))
        new = 0
        for level in range(bottom):
            new += odds[at(level)] < draw
        seating.levels[at(token)] = new
        for depth, step in ((old, -1), (at(new), 1)):
            nodes.word_counts[at(row + path[depth])] += step
            nodes.sizes[at(path[depth])] += step
            depths[depth] += step
        miss -= (nodes.slants[at(path[at(new)])] - slant) * share
    return miss


@kernel
def sweep_tree(
    start: int,
    stop: int,
    nodes: Nodes,
    seating: Seating,
    priors: Priors,
    work: Scratch,
    stream: np.uint64,
) -> None:
    """In documents `start..stop`, redraw each sentence's table and levels, then each path."""
    work.free[:] = 0
    for document in range(start, stop):
        counts = seating.node_counts[document]
        miss = 0.0
        share = 0.0
        if not math.isnan(seating.responses[document]):
            miss, share = seating.responses[document], 1 / max(counts.sum(), 1)
            for slot in range(len(counts)):
                if counts[slot]:
                    miss -= counts[slot] * share * nodes.slants[slot]
        counts[:] = 0
        for row in range(seating.first_row[document], seating.first_row[document + 1]):
            first, last = seating.first_sentence[row], seating.first_sentence[row + 1]
            work.depths[:], end = 0, first
            for token in range(seating.first_token[first], seating.first_token[last]):
                work.depths[at(seating.levels[at(token)])] += 1
            for sentence in range(first, last):
                end = max(end, seating.seats[sentence] + 1)
            # Sentences and then tables go through one call, which halves the time to compile.
            for step in range(first, 2 * last - first):
                is_table = step >= last
                mover = step - (last - first) * is_table
                if is_table and seating.guests[mover] < 2:  # Its one sentence has just moved.
                    continue
                draws = stream + at(
                    (_PATH_DRAWS if is_table else _SEAT_DRAWS) + mover * _DRAWS_EACH
                )
                span = first, last, end
                miss, end = _reseat(
                    nodes, seating, priors, span, mover, is_table, miss, share, work, draws
                )
                if not is_table:
                    miss = _redraw_levels(nodes, seating, priors, mover, miss, share, work, stream)
            for sentence in range(first, last):
                _trace(nodes, seating.leaves[seating.seats[sentence]], work.path)
                for token in range(
                    seating.first_token[sentence], seating.first_token[sentence + 1]
                ):
                    counts[at(work.path[at(seating.levels[at(token)])])] += 1
