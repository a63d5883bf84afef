"""A document's nodes when the tree is fixed."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, fill, load, maximum, store
from themery.kernels.simd_math import exp, log, total

_LEVEL_ROUNDS, _MAX_SEATING_ROUNDS, _TOLERANCE = 3, 20, 2e-3
_FACTORS = 4


@inline
def _blend(word_paths: Array, mix: Array, word: int, width: int, column: int) -> Array:
    """The word's probability on each of 16 paths, at whatever level."""
    blend = fill(1e-9)
    for level in range(len(mix)):
        blend += fill(mix[at(level)]) * load(word_paths, (word * len(mix) + level) * width + column)
    return blend  # type: ignore[no-any-return]


@inline
def _liken(words: Array, word_paths: Array, mix: Array, likes: Array, spare: Array) -> None:
    """A sentence's likelihood on each path, as a share of the greatest."""
    width, best = len(likes), fill(-1e30)
    for column in range(0, width, LANES):
        fit = fill(0)
        for first in range(0, len(words), _FACTORS):
            product = fill(1)
            for place in range(first, min(first + _FACTORS, len(words))):
                product *= _blend(word_paths, mix, words[at(place)], width, column)
            fit += log(product)
        store(likes, column, fit)
        best = maximum(best, fit)
    store(spare, 0, best)
    peak = spare[0]
    for lane in range(1, LANES):
        peak = max(peak, spare[lane])
    for column in range(0, width, LANES):
        store(likes, column, exp(maximum(load(likes, column) - fill(peak), fill(-50))))


@inline
def _seat(likes: Array, shares: Array, prior: Array, counts: Array, fresh: Array) -> None:
    """Iterate r_sc ∝ (α P_c + n_c - r_sc) L_sc. In the first round no sentence sees the others."""
    width = len(prior)
    counts[:] = 0
    shares[:] = 0
    for round_ in range(_MAX_SEATING_ROUNDS):
        seen = fill(min(round_, 1))
        moved = fill(0)
        for row in range(0, len(likes), width):
            weights = fill(0)
            for column in range(0, width, LANES):
                others = maximum(load(counts, column) - load(shares, row + column), fill(0))
                weight = (others * seen + load(prior, column)) * load(likes, row + column)
                store(fresh, column, weight)
                weights += weight
            scale = fill(np.float32(1) / total(weights))
            for column in range(0, width, LANES):
                share = load(fresh, column) * scale
                change = share - load(shares, row + column)
                store(counts, column, load(counts, column) + change)
                store(shares, row + column, share)
                moved += maximum(change, fill(0))
        if total(moved) * width <= _TOLERANCE * len(likes):
            break


@kernel
def fold_in_sentences(
    first_sentence: Array,
    first_token: Array,
    words: Array,
    word_paths: Array,
    paths: Array,
    prior: Array,
    m: float,
    pi: float,
    by_level: Array,
    scratch: Array,
    doc_weights: Array,
) -> None:
    """Each document's expected tokens at each node, with tables and levels summed out.

    A sentence then takes a path in proportion to the document's other sentences there, plus
    `prior`. As in CVB0, expectations stand in for draws, so the result depends on the document
    alone. `word_paths` is words by levels by paths, and `paths` levels by paths. `scratch` has
    two rows for each sentence of the longest document, and two more than there are levels.
    """
    n_levels, width = len(paths), len(prior)
    mix, depths = by_level[0], by_level[1]
    counts, fresh = scratch[:width], scratch[width : 2 * width]
    tokens, rest = scratch[2 * width : (2 + n_levels) * width], scratch[(2 + n_levels) * width :]
    for document in range(len(first_sentence) - 1):
        bounds = first_token[first_sentence[document] : first_sentence[document + 1] + 1]
        size = (len(bounds) - 1) * width
        likes, shares = rest[:size], rest[size : 2 * size]
        depths[:] = 0
        for _ in range(_LEVEL_ROUNDS):
            stick = 1.0
            left = depths.sum()
            for level in range(n_levels):
                stops = (m * pi + depths[level]) / (pi + left) if level < n_levels - 1 else 1.0
                mix[level], stick, left = stick * stops, stick * (1 - stops), left - depths[level]
            for sentence in range(len(bounds) - 1):
                own = words[bounds[sentence] : bounds[sentence + 1]]
                _liken(own, word_paths, mix, likes[sentence * width :][:width], fresh)
            _seat(likes, shares, prior, counts, fresh)

            tokens[:] = 0
            for sentence in range(len(bounds) - 1):
                for column in range(0, width, LANES):
                    share = load(shares, sentence * width + column)
                    if total(share) < 1e-6:
                        continue
                    for token in range(bounds[sentence], bounds[sentence + 1]):
                        word = words[at(token)]
                        scale = share / _blend(word_paths, mix, word, width, column)
                        for level in range(n_levels):
                            chance = load(word_paths, (word * n_levels + level) * width + column)
                            place = level * width + column
                            part = scale * chance * fill(mix[at(level)])
                            store(tokens, place, load(tokens, place) + part)
            for level in range(n_levels):
                depths[level] = tokens[level * width : (level + 1) * width].sum()
        for level in range(n_levels):
            for path in range(paths.shape[1]):
                doc_weights[document, paths[level, path]] += tokens[level * width + path]
