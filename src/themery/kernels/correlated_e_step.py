"""Each document's likeliest topic scores under a logistic-normal prior, and the words' counts.

With θ = softmax(η), the mode maximises f(η) = Σ_w c_w ln θ·φ_w − ½ (η − μ)ᵀ P (η − μ).
Every row is padded with zeros to whole vectors.
"""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, fill, load, maximum, prefetch, store
from themery.kernels.simd_math import exp, log, total

MEMORY = 8  # The steps that the quasi-Newton method remembers.
# The rows of the scratch space. The remembered steps and changes of gradient come last.
_TRIAL, _GRADIENT, _FRESH, _DIRECTION, _SCALE, _LIVE, _DIAGONAL, _STEPS = range(8)
_CHANGES = _STEPS + MEMORY
SCRATCH_ROWS = _CHANGES + MEMORY + 1

_MAX_TRIALS = 300
_LONGEST_STEP = 3
# Rounding makes f uncertain by about this much for each token.
_NOISE = 2e-6
# No share is so small that its products leave the normal range of float32.
_LEAST_SCORE = -30


@inline
def _dot(left: Array, left_row: int, right: Array, right_row: int, width: int) -> float:
    sums = fill(0)
    for column in range(0, width, LANES):
        sums += load(left, left_row * width + column) * load(right, right_row * width + column)
    return total(sums)  # type: ignore[no-any-return]


@inline
def add_row(
    target: Array, row: int, factor: float, source: Array, source_row: int, columns: int
) -> None:
    """Add a multiple of the start of one row to another."""
    width, times = target.shape[1], fill(factor)
    for column in range(0, columns, LANES):
        here = row * width + column
        store(target, here, load(target, here) + times * load(source, source_row * width + column))


@inline
def chance_of(word_topic: Array, word: int, shares: Array, row: int) -> float:
    """θ·φ_w"""
    return _dot(word_topic, word, shares, row, shares.shape[1])


@inline
def _softmax(scratch: Array, n_topics: int, shares: Array, row: int) -> None:
    width, peak = scratch.shape[1], scratch[_TRIAL, 0]
    for topic in range(n_topics):
        peak = max(peak, scratch[_TRIAL, at(topic)])
    sums = fill(0)
    for column in range(0, width, LANES):
        below = maximum(load(scratch, _TRIAL * width + column) - fill(peak), fill(_LEAST_SCORE))
        weights = exp(below) * load(scratch, _LIVE * width + column)
        store(shares, row * width + column, weights)
        sums += weights
    scale = fill(np.float32(1) / total(sums))
    for place in range(row * width, (row + 1) * width, LANES):
        store(shares, place, load(shares, place) * scale)


@inline
def _explain(listed: Array, used: int, word_topic: Array, shares: Array, row: int,
             ratios: Array, expected: Array) -> float:  # fmt: skip
    """The words' log likelihood. It also finds the expected tokens of each topic."""
    width, room = shares.shape[1], ratios.shape[1]
    for place in range(used):
        ratios[1, at(place)] = chance_of(word_topic, listed[at(place)], shares, row)
    likelihood = fill(0)
    for place in range(0, used, LANES):
        copies, chances = load(ratios, place), load(ratios, room + place)
        likelihood += copies * log(chances)
        store(ratios, 2 * room + place, copies / chances)
    for column in range(0, width, LANES):
        even, odd = fill(0), fill(0)  # Two sums, so that neither waits for its last addition.
        for place in range(0, used, 2):
            first, second = at(place), at(place + 1)
            even += fill(ratios[2, first]) * load(word_topic, listed[first] * width + column)
            odd += fill(ratios[2, second]) * load(word_topic, listed[second] * width + column)
        store(expected, row * width + column, (even + odd) * load(shares, row * width + column))
    return float(total(likelihood))


@inline
def _quasi_newton(scratch: Array, factors: Array, remembered: int) -> None:
    """Turn the gradient in `_DIRECTION` into a step, by L-BFGS (Nocedal 1980) from `_SCALE`."""
    width, oldest = scratch.shape[1], max(0, remembered - MEMORY)
    for pair in range(remembered - 1, oldest - 1, -1):
        slot = at(pair) % at(MEMORY)
        step, change = _STEPS + int(slot), _CHANGES + int(slot)
        factors[1, slot] = factors[0, slot] * _dot(scratch, step, scratch, _DIRECTION, width)
        add_row(scratch, _DIRECTION, -factors[1, slot], scratch, change, width)
    for column in range(0, width, LANES):
        here = _DIRECTION * width + column
        store(scratch, here, load(scratch, here) * load(scratch, _SCALE * width + column))
    for pair in range(oldest, remembered):
        slot = at(pair) % at(MEMORY)
        step, change = _STEPS + int(slot), _CHANGES + int(slot)
        back = factors[0, slot] * _dot(scratch, change, scratch, _DIRECTION, width)
        add_row(scratch, _DIRECTION, factors[1, slot] - back, scratch, step, width)


@kernel
def find_modes(
    offsets: Array, words: Array, counts: Array, word_topic: Array, precision: Array, means: Array,
    tolerance: float, listed: Array, ratios: Array, scratch: Array, factors: Array,
    scores: Array, shares: Array, expected: Array, heights: Array,
) -> int:  # fmt: skip
    """Climb from `scores` to each document's mode, and return how often f was evaluated.

    It stops when a step predicts less than half of `tolerance`. `shares`, `expected` and `heights`
    get θ, the topics' tokens and f. `listed` and the three rows of `ratios` have room for any
    document's words, in whole vectors; `factors` has two rows of `MEMORY`.
    """
    n_topics, width = precision.shape
    spare = SCRATCH_ROWS - 1
    evaluations = 0
    for topic in range(width):
        scratch[_LIVE, topic] = topic < n_topics
        scratch[_DIAGONAL, topic] = precision[topic, topic] if topic < n_topics else 1
    for row in range(len(offsets) - 1):
        first = offsets[row]
        n_words = offsets[row + 1] - offsets[row]
        length = 0.0
        used = n_words + n_words % 2
        for place in range((n_words + LANES - 1) // LANES * LANES):
            entry = at(first + min(place, n_words - 1))
            listed[place] = words[entry]
            ratios[1, place] = 1
            ratios[0, place] = counts[entry] * (place < n_words)
            length += ratios[0, place]
            prefetch(word_topic, words[entry] * width)
        height, slope, reach, remembered = -np.inf, 0.0, 0.0, 0
        for trial in range(_MAX_TRIALS):
            reach *= trial < _MAX_TRIALS - 1  # What is left behind must describe the best point.
            for column in range(0, width, LANES):
                moved = fill(reach) * load(scratch, _DIRECTION * width + column)
                point = load(scores, row * width + column) + moved
                store(scratch, _TRIAL * width + column, point)
                store(scratch, spare * width + column, point - load(means, row * width + column))
            _softmax(scratch, n_topics, shares, row)
            value = _explain(listed, used, word_topic, shares, row, ratios, expected)
            evaluations += 1
            for column in range(0, width, LANES):
                pull = fill(0)
                for topic in range(n_topics):
                    away = fill(scratch[spare, at(topic)])
                    pull += away * load(precision, topic * width + column)
                value -= 0.5 * total(pull * load(scratch, spare * width + column))
                found = load(expected, row * width + column)
                due = fill(length) * load(shares, row * width + column)
                store(scratch, _FRESH * width + column, found - due - pull)
                bend = load(scratch, _DIAGONAL * width + column) + fill(0.3) * (found + due)
                store(scratch, _SCALE * width + column, fill(1) / bend)
            if reach and not value >= height + 1e-4 * reach * slope - _NOISE * (length + 1):
                reach *= 0.3
                continue

            slot = remembered % MEMORY
            curvature = fill(0)
            for column in range(0, width, LANES):
                step = fill(reach) * load(scratch, _DIRECTION * width + column)
                fresh = load(scratch, _FRESH * width + column)
                change = load(scratch, _GRADIENT * width + column) - fresh
                curvature += step * change
                store(scratch, (_STEPS + slot) * width + column, step)
                store(scratch, (_CHANGES + slot) * width + column, change)
                store(scratch, _GRADIENT * width + column, fresh)
                store(scratch, _DIRECTION * width + column, fresh)
                store(scores, row * width + column, load(scratch, _TRIAL * width + column))
            # f is not concave. Where it bends upwards, what was remembered is no guide.
            is_concave = total(curvature) > 1e-3 * reach * slope
            factors[0, slot] = 1 / total(curvature)
            remembered = remembered + 1 if is_concave else 0
            _quasi_newton(scratch, factors, remembered)
            height, slope = value, _dot(scratch, _GRADIENT, scratch, _DIRECTION, width)
            if not slope > tolerance:
                break
            longest = np.float32(_LONGEST_STEP)
            for topic in range(n_topics):
                longest = max(longest, abs(scratch[_DIRECTION, at(topic)]))
            reach = _LONGEST_STEP / float(longest)
        heights[row] = height
    return evaluations


@kernel
def count_words(
    offsets: Array, rows: Array, counts: Array, word_topic: Array, shares: Array, tokens: Array
) -> None:
    """Each word's expected tokens of each topic, summed over the documents that `rows` lists."""
    width = shares.shape[1]
    for word in range(len(offsets) - 1):
        for place in range(word * width, (word + 1) * width, LANES):
            store(tokens, place, fill(0))
        for entry in range(offsets[word], offsets[word + 1]):
            row = rows[at(entry)]
            prefetch(shares, rows[at(min(entry + 8, len(rows) - 1))] * width)
            ratio = np.float32(counts[at(entry)]) / chance_of(word_topic, word, shares, row)
            add_row(tokens, word, float(ratio), shares, row, width)
        for place in range(word * width, (word + 1) * width, LANES):
            store(tokens, place, load(tokens, place) * load(word_topic, place))
