"""One word's weight in every topic, for the sparse kernel.

Between words, a row has the weights of a word with no counts. So taking up a word rewrites only the
vectors in which it, or the word before it, has some.
"""

from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at, choose_in_lane, choose_lane
from themery.kernels.gibbs_occupied import first_column, masks_in_row
from themery.kernels.gibbs_tables import Counts
from themery.kernels.jit import inline
from themery.kernels.random import mix, uniform
from themery.kernels.simd import LANES, count_below, fill, load, prefetch, store
from themery.kernels.simd_math import total


class WordRows(NamedTuple):
    """Several words' rows. `row` is where one word's starts, in each of these."""

    weights: Array  # (n_kw + β)/(n_k + Vβ)
    scales: Array  # 1/(n_k + Vβ)
    masses: Array  # For each vector of topics, the sum of α times their weights.
    sums: Array  # Scratch space for one draw.


@inline
def _span_of_masses(counts: Counts) -> int:
    return (len(counts.alpha) // LANES + LANES - 1) & -LANES


@inline
def _weigh(rows: WordRows, row: int, counts: Counts, column: int, numerators: Array) -> None:
    weights = numerators * load(rows.scales, row + column)
    store(rows.weights, row + column, weights)
    rows.masses[at(row) + at(column) // at(LANES)] = total(weights * load(counts.alpha, column))


@inline
def start_row(rows: WordRows, row: int, counts: Counts, beta: np.float32) -> None:
    for column in range(0, len(counts.alpha), LANES):
        divisors = load(counts.totals, column) + load(counts.total_priors, column)
        store(rows.scales, row + column, fill(1) / divisors)
        _weigh(rows, row, counts, column, fill(beta))


@inline
def prefetch_word(counts: Counts, word: int) -> None:
    width = len(counts.alpha)
    for mask in range(masks_in_row(width)):
        bits = counts.occupied[at(word * masks_in_row(width) + mask)]
        while bits:
            prefetch(counts.edges, word * width + first_column(mask, bits))
            bits &= bits - at(1)


@inline
def take_word(
    rows: WordRows, row: int, counts: Counts, before: int, word: int, beta: np.float32
) -> None:
    """Replace the weights of the word before, and clear the bits of vectors that are empty."""
    width = len(counts.alpha)
    for mask in range(masks_in_row(width)):
        own_mask = at(word * masks_in_row(width) + mask)
        own = counts.occupied[own_mask]
        bits = counts.occupied[at(before * masks_in_row(width) + mask)] & ~own
        while bits:
            _weigh(rows, row, counts, first_column(mask, bits), fill(beta))
            bits &= bits - at(1)
        kept = at(0)
        while own:
            column, rest = first_column(mask, own), own & (own - at(1))
            in_word = load(counts.edges, word * width + column)
            _weigh(rows, row, counts, column, in_word + fill(beta))
            kept |= (own ^ rest) * at(count_below(fill(0), in_word) != 0)
            own = rest
        counts.occupied[own_mask] = kept


@inline
def prior_mass(rows: WordRows, row: int, counts: Counts) -> np.float32:
    """The sum of α times the weights."""
    running, column = fill(0), 0
    while column < _span_of_masses(counts):
        running += load(rows.masses, row + column)
        store(rows.sums, row + column, running)
        column += LANES
    mass: np.float32 = total(running)
    return mass


@inline
def choose_by_prior(rows: WordRows, row: int, counts: Counts, counter: np.uint64) -> int:
    """A topic in proportion to α times its weight: first a vector, and then one of its lanes."""
    prior_mass(rows, row, counts)
    span = _span_of_masses(counts)
    lane = choose_lane(rows.sums, row, span, uniform(counter))
    vector = choose_in_lane(rows.sums, row, span, lane)
    column = min(vector * LANES, len(counts.alpha) - LANES)
    store(rows.sums, row, load(counts.alpha, column) * load(rows.weights, row + column))
    return column + choose_lane(rows.sums, row, LANES, uniform(mix(counter)))


@inline
def reweigh(
    rows: WordRows, row: int, counts: Counts, topic: int, in_word: int, beta: np.float32
) -> np.float32:
    """Follow a change in the topic's counts. Returns what the `prior_mass` gains."""
    place = at(row + topic)
    scale = np.float32(1) / (np.float32(counts.totals[at(topic)]) + counts.total_priors[at(topic)])
    weight = (np.float32(in_word) + beta) * scale
    gain: np.float32 = counts.alpha[at(topic)] * (weight - rows.weights[place])
    rows.scales[place] = scale
    rows.weights[place] = weight
    rows.masses[at(row) + at(topic) // at(LANES)] += gain
    return gain
