"""The Gibbs kernel of supervised hierarchical LDA (Nguyen, Boyd-Graber and Resnik 2013).

Nodes live in a pool of slots, level after level, each level in whole vectors. Slot 0 is the root.
A slot that no table uses is free, and its counts are zero.
"""

import math
from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.kernels.draw import at, choose
from themery.kernels.elementary import exp, log, total
from themery.kernels.jit import inline, kernel
from themery.kernels.lanes import LANES, aligned_zeros, fill, gather, load, maximum, store
from themery.kernels.random import uniform

MAX_LEVELS = 6

# Word probabilities are scaled so that this many can be multiplied before a logarithm is taken.
_FACTORS, _SCALE = 5, 1e5
_SEAT_DRAWS, _PATH_DRAWS, _DRAWS_EACH = 1 << 38, 2 << 38, 16


class Nodes(NamedTuple):
    """The tree, as one shard of the documents sees it."""

    level_starts: Array
    word_counts: Array  # A row of slots for each word.
    sizes: Array  # Tokens.
    tables: Array  # Tables whose paths pass through.
    parents: Array
    slants: Array
    mine: Array  # The slots in which this shard may found a node.


class Seating(NamedTuple):
    """Tokens in sentences, in rows, in documents. A row's tables take its sentences' positions."""

    words: Array
    levels: Array
    first_token: Array
    seats: Array
    leaves: Array
    guests: Array  # The sentences at each table.
    first_sentence: Array
    first_row: Array
    responses: Array  # Standardised; NaN for an unlabelled document.
    node_counts: Array  # Documents by slots.


class Priors(NamedTuple):
    """The paper's letters. `gamma`, `beta` and `sigma` have a value for each level."""

    alpha: float
    gamma: Array
    beta: Array
    sigma: Array
    m: float
    pi: float
    rho: float
    n_words: int


class Scratch(NamedTuple):
    block: Array  # Levels by places: the words that have been lifted out of the tree.
    copies: Array  # For each place, how many of the same word come before it.
    seen: Array
    held: Array  # The block's tokens at each level.
    path: Array
    free: Array  # A free slot on each level, or 0.
    depths: Array  # The row's tokens at each level.
    odds: Array
    fits: Array
    shifts: Array
    onward: Array
    chances: Array
    likes: Array
    sums: Array


def scratch_for(n_levels: int, width: int, n_words: int, longest: int) -> Scratch:
    block = np.empty((n_levels, longest), np.int32)
    by_level = [np.zeros(n_levels, np.int64) for _ in range(4)]
    by_slot = [aligned_zeros(width + LANES) for _ in range(6)]
    words = np.empty(longest, np.float32), np.zeros(n_words, np.int32)
    return Scratch(block, *words, *by_level, np.zeros(n_levels), *by_slot)  # type: ignore[call-arg]


@inline
def _trace(nodes: Nodes, leaf: int, path: Array) -> None:
    for level in range(len(path) - 1, 0, -1):
        path[level] = leaf
        leaf = np.int64(nodes.parents[at(leaf)])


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
def _fit_words(nodes: Nodes, priors: Priors, level: int, work: Scratch) -> None:
    """ln W, plus a constant, of the block's words on this level, for each of its slots."""
    words, count, width = work.block[level], work.held[level], len(nodes.sizes)
    beta = priors.beta[level]
    for place in range(count):
        work.copies[at(place)] = beta + work.seen[at(words[at(place)])]
        work.seen[at(words[at(place)])] += 1
    for place in range(count):
        work.seen[at(words[at(place)])] = 0
    for column in range(nodes.level_starts[level], nodes.level_starts[level + 1], LANES):
        size = (load(nodes.sizes, column) + fill(priors.n_words * beta)) * fill(1 / _SCALE)
        fit = fill(0)
        for first in range(0, count, _FACTORS):
            product = fill(1)
            for place in range(first, min(first + _FACTORS, count)):
                uses = load(nodes.word_counts, words[at(place)] * width + column)
                product *= (uses + fill(work.copies[at(place)])) / (size + fill(place / _SCALE))
            fit += log(maximum(product, fill(1e-37)))
        store(work.fits, column, fit)


@inline
def _free_slot(nodes: Nodes, level: int, known: int) -> int:
    if known and not nodes.tables[known]:
        return known
    for slot in range(nodes.level_starts[level], nodes.level_starts[level + 1]):
        if nodes.mine[at(slot)] and not nodes.tables[at(slot)]:
            return slot
    return 0


@inline
def weigh_paths(nodes: Nodes, priors: Priors, miss: float, share: float, work: Scratch) -> float:
    """Σ P W Y over the block's candidate paths: each leaf, and a new branch below each other node.

    A candidate has its last existing node's slot. `work.chances` gets P, `work.likes` W Y, and
    `work.sums` their products, ready for `choose`. `miss` is the response less the prediction
    without the block, and `share` is a token's part in it: 0 for an unlabelled document.
    """
    starts, bottom, width = nodes.level_starts, len(work.path) - 1, len(nodes.sizes)
    for level in range(1, bottom + 1):
        _fit_words(nodes, priors, level, work)
        work.free[level] = _free_slot(nodes, level, work.free[level])
        work.odds[level] = work.fits[work.free[level]]

    best = fill(-1e30)
    for level in range(bottom + 1):
        fresh_fit, variance, room = 0.0, priors.rho, True
        for below in range(level + 1, bottom + 1):
            fresh_fit += work.odds[below]
            variance += priors.sigma[below] * (work.held[below] * share) ** 2
            room &= work.free[below] > 0
        for column in range(starts[level], starts[level + 1], LANES):
            tables = load(nodes.tables, column)
            fit, shift = fill(0), fill(0)
            reach = load(nodes.mine, 0)  # Only the root's own lane is set.
            if level:
                fit = load(work.fits, column) + gather(work.fits, 0, nodes.parents, column)
                shift = load(nodes.slants, column) * fill(work.held[level] * share)
                shift += gather(work.shifts, 0, nodes.parents, column)
                reach = tables * gather(work.onward, 0, nodes.parents, column)
            store(work.fits, column, fit)
            store(work.shifts, column, shift)
            if level < bottom:
                onward = reach / (tables + fill(priors.gamma[level]))
                store(work.onward, column, onward)
                reach = onward * fill(room * priors.gamma[level] * math.sqrt(priors.rho / variance))
            store(work.chances, column, reach)
            error = fill(miss) - shift
            score = fit + fill(fresh_fit) - error * error * fill(0.5 / variance)
            score -= maximum(fill(1) - reach * fill(1e30), fill(0)) * fill(1e30)  # If impossible.
            store(work.likes, column, score)
            best = maximum(best, score)

    store(work.sums, 0, best)
    peak = work.sums[0]
    for lane in range(1, LANES):
        peak = max(peak, work.sums[lane])
    running = fill(0)
    for column in range(0, width, LANES):
        like = exp(maximum(load(work.likes, column) - fill(peak), fill(-60)))
        store(work.likes, column, like)
        running += like * load(work.chances, column)
        store(work.sums, column, running)
    return float(total(running))


@inline
def _draw_leaf(
    nodes: Nodes, priors: Priors, miss: float, share: float, work: Scratch, stream: np.uint64
) -> int:
    """Choose among the weighed paths. New nodes draw their slants given the response."""
    width, bottom = len(nodes.sizes), len(work.path) - 1
    slot = choose(work.sums, width, uniform(stream))
    if work.chances[slot] == 0:  # Rounding overshot, so the likeliest will do.
        for other in range(width):
            if work.chances[other] * work.likes[other] > work.chances[slot] * work.likes[slot]:
                slot = other
    miss -= work.shifts[slot]
    for level in range(1, bottom + 1):
        if slot < nodes.level_starts[level]:
            noise, part = priors.rho, work.held[level] * share
            for below in range(level + 1, bottom + 1):
                noise += priors.sigma[below] * (work.held[below] * share) ** 2
            variance = 1 / (1 / priors.sigma[level] + part * part / noise)
            radius = math.sqrt(-2 * variance * math.log(uniform(stream + at(2 * level))))
            angle = 2 * math.pi * uniform(stream + at(2 * level + 1))
            slant = variance * part * miss / noise + radius * math.cos(angle)
            nodes.parents[work.free[level]], nodes.slants[work.free[level]] = slot, slant
            slot, miss = work.free[level], miss - part * slant
    return slot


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

    opening, opens = priors.alpha * weigh_paths(nodes, priors, miss, share, work), True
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
        leaves[table] = _draw_leaf(nodes, priors, miss, share, work, stream)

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
    path, depths, odds, bottom = work.path, work.depths, work.odds, len(work.path) - 1
    _trace(nodes, seating.leaves[seating.seats[sentence]], path)
    others, stays, precision = depths.sum() - 1, priors.m * priors.pi, 1 / priors.rho
    for token in range(seating.first_token[sentence], seating.first_token[sentence + 1]):
        old, row = at(seating.levels[at(token)]), seating.words[at(token)] * len(nodes.sizes)
        slant, left, stick, running = nodes.slants[at(path[old])], others, 1.0, 0.0
        for level in range(bottom + 1):
            slot, beta, own = at(path[at(level)]), priors.beta[at(level)], at(level) == old
            here = depths[at(level)] - own
            piece = stick * (stays + here) / (priors.pi + left) if level < bottom else stick
            stick, left = stick - piece, left - here
            uses = nodes.word_counts[at(row) + slot] - own + beta
            change = (nodes.slants[slot] - slant) * share
            tilt = _small_exp(change * (miss - change / 2) * precision)
            running += piece * tilt * uses / (nodes.sizes[slot] - own + priors.n_words * beta)
            odds[at(level)] = running
        draw, new = running * uniform(stream + at(token)), 0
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
        counts, miss, share = seating.node_counts[document], 0.0, 0.0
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
