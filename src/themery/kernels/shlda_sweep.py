"""The Gibbs kernel of supervised hierarchical LDA (Nguyen, Boyd-Graber and Resnik 2013)."""

import math

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.random import uniform
from themery.kernels.shlda_paths import draw_leaf, weigh_paths
from themery.kernels.shlda_tables import Nodes, Priors, Scratch, Seating
from themery.kernels.simd import LANES, fill, load, prefetch, store
from themery.kernels.simd_exp2 import LOG2_E, rough_exp2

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
    others, stays = depths.sum() - 1, priors.m * priors.pi
    # In these units the response's likelihood is a power of 2.
    unit = math.sqrt(LOG2_E / (2 * priors.rho))
    miss *= unit
    for level in range(bottom + 1):
        work.slants[at(level)] = nodes.slants[at(path[at(level)])] * share * unit
    slants = load(work.slants, 0)
    for token in range(seating.first_token[sentence], seating.first_token[sentence + 1]):
        old, row = at(seating.levels[at(token)]), seating.words[at(token)] * len(nodes.sizes)
        changes = slants - fill(work.slants[old])
        store(work.tilts, 0, rough_exp2(changes * (fill(2 * miss) - changes), 120))
        left = others
        stick = 1.0
        running = 0.0
        for level in range(bottom + 1):
            slot = at(path[at(level)])
            beta = priors.beta[at(level)]
            own = at(level) == old
            here = depths[at(level)] - own
            piece = stick * ((stays + here) / (priors.pi + left)) if level < bottom else stick
            stick, left = stick - piece, left - here
            uses = nodes.word_counts[at(row) + slot] - own + beta
            chance = uses / (nodes.sizes[slot] - own + priors.n_words * beta)
            running += piece * chance * work.tilts[at(level)]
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
        miss -= work.slants[at(new)] - work.slants[old]
    return miss / unit


@inline
def _prefetch_words(nodes: Nodes, seating: Seating, sentence: int) -> None:
    """Ask for a sentence's word counts while the one before it is drawn."""
    width = len(nodes.sizes)
    for token in range(seating.first_token[sentence], seating.first_token[sentence + 1]):
        row = seating.words[at(token)] * width
        for column in range(0, width, LANES):
            prefetch(nodes.word_counts, row + column)


@inline
def _sentences(seating: Seating, document: int) -> tuple[int, int]:
    first, stop = seating.first_row[document], seating.first_row[document + 1]
    return seating.first_sentence[first], seating.first_sentence[stop]


@inline
def _prediction(nodes: Nodes, seating: Seating, document: int, path: Array) -> tuple[float, float]:
    """The mean slant of a document's tokens, and one token's share in it."""
    first, stop = _sentences(seating, document)
    slants = 0.0
    for sentence in range(first, stop):
        _trace(nodes, seating.leaves[seating.seats[sentence]], path)
        for token in range(seating.first_token[sentence], seating.first_token[sentence + 1]):
            slants += nodes.slants[at(path[at(seating.levels[at(token)])])]
    share = 1 / max(seating.first_token[stop] - seating.first_token[first], 1)
    return slants * share, share


@kernel
def count_nodes(nodes: Nodes, seating: Seating, columns: Array, path: Array, counts: Array) -> None:
    """Add up each document's tokens at each node. `columns` has each slot's place in `counts`."""
    for document in range(len(counts)):
        first, stop = _sentences(seating, document)
        for sentence in range(first, stop):
            _trace(nodes, seating.leaves[seating.seats[sentence]], path)
            for token in range(seating.first_token[sentence], seating.first_token[sentence + 1]):
                counts[document, at(columns[at(path[at(seating.levels[at(token)])])])] += 1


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
        miss = 0.0
        share = 0.0
        if not math.isnan(seating.responses[document]):
            prediction, share = _prediction(nodes, seating, document, work.path)
            miss = seating.responses[document] - prediction
        for row in range(seating.first_row[document], seating.first_row[document + 1]):
            first, after = seating.first_sentence[row], seating.first_sentence[row + 1]
            work.depths[:], end = 0, first
            for token in range(seating.first_token[first], seating.first_token[after]):
                work.depths[at(seating.levels[at(token)])] += 1
            for sentence in range(first, after):
                end = max(end, seating.seats[sentence] + 1)
            # Sentences and then tables go through one call, which halves the time to compile.
            for step in range(first, 2 * after - first):
                is_table = step >= after
                mover = step - (after - first) * is_table
                if is_table and seating.guests[mover] < 2:  # Its one sentence has just moved.
                    continue
                draws = stream + at(
                    (_PATH_DRAWS if is_table else _SEAT_DRAWS) + mover * _DRAWS_EACH
                )
                if not is_table and mover + 1 < len(seating.seats):
                    _prefetch_words(nodes, seating, mover + 1)
                span = first, after, end
                miss, end = _reseat(
                    nodes, seating, priors, span, mover, is_table, miss, share, work, draws
                )
                if not is_table:
                    miss = _redraw_levels(nodes, seating, priors, mover, miss, share, work, stream)
