"""Weighing every path through the tree for a block of tokens, and drawing one."""

import math

import numpy as np

from themery.kernels.categorical import at, choose
from themery.kernels.jit import inline
from themery.kernels.random import uniform
from themery.kernels.shlda_tables import Nodes, Priors, Scratch
from themery.kernels.simd import LANES, fill, gather, load, maximum, store
from themery.kernels.simd_digamma import peak
from themery.kernels.simd_exp2 import LOG2_E, rough_exp2
from themery.kernels.simd_math import log, total

# Word probabilities are scaled so that this many can be multiplied before a logarithm is taken.
_FACTORS, _SCALE = 5, 1e5


@inline
def _fit_words(nodes: Nodes, priors: Priors, level: int, work: Scratch) -> None:
    """ln W, plus a constant, of the block's words on this level, for each of its slots."""
    words = work.block[level]
    count = work.held[level]
    width = len(nodes.sizes)
    beta = priors.beta[level]
    start, stop = nodes.level_starts[level], nodes.level_starts[level + 1]
    for column in range(start, stop, LANES):
        store(work.fits, column, fill(0))
        store(work.products, column, fill(1))
    for place in range(count):
        word = words[at(place)]
        copies = fill(beta + work.seen[at(word)])
        work.seen[at(word)] += 1
        smoothing = fill(priors.n_words * beta + place)
        takes_log = place % _FACTORS == _FACTORS - 1 or place == count - 1
        for column in range(start, stop, LANES):
            uses = load(nodes.word_counts, word * width + column) + copies
            size = load(nodes.sizes, column) + smoothing
            product = load(work.products, column) * (uses * fill(_SCALE) / size)
            if takes_log:
                fit = load(work.fits, column) + log(maximum(product, fill(1e-37)))
                store(work.fits, column, fit)
                product = fill(1)
            store(work.products, column, product)
    for place in range(count):
        work.seen[at(words[at(place)])] = 0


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
    starts = nodes.level_starts
    bottom = len(work.path) - 1
    width = len(nodes.sizes)
    for level in range(1, bottom + 1):
        _fit_words(nodes, priors, level, work)
        work.free[level] = _free_slot(nodes, level, work.free[level])
        work.odds[level] = work.fits[work.free[level]]

    best = fill(-1e30)
    for level in range(bottom + 1):
        fresh_fit = 0.0
        variance = priors.rho
        room = True
        for below in range(level + 1, bottom + 1):
            fresh_fit += work.odds[below]
            variance += priors.sigma[below] * (work.held[below] * share) ** 2
            room &= work.free[below] > 0
        for column in range(starts[level], starts[level + 1], LANES):
            tables = load(nodes.tables, column)
            fit, shift = fill(0), fill(0)
            reach = load(nodes.mine, 0)  # Only the root's own lane is set.
            if level:
                fit = load(work.fits, column)
                shift = load(nodes.slants, column) * fill(work.held[level] * share)
                reach = tables * fill(work.onward[0])
            if level > 1:
                fit += gather(work.fits, 0, nodes.parents, column)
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

    most = fill(peak(best))
    running = fill(0)
    for column in range(0, width, LANES):
        like = rough_exp2((load(work.likes, column) - most) * fill(LOG2_E), 87)
        store(work.likes, column, like)
        running += like * load(work.chances, column)
        store(work.sums, column, running)
    return float(total(running))


@inline
def draw_leaf(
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
