"""Topics' lists of words as broken sticks (Zhai and Boyd-Graber 2013).

Position t has a Beta(ν1, ν2) share of what the positions before it leave. `mass` is ν1 - 1, and
`rest` is ν2. The lists are the rows of these tables, in whole vectors, with room to spare.
"""

from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, fill, last, load, previous, running_sum, store
from themery.kernels.simd_math import log

# How much of a count of mentions is left after one minibatch.
RECENT_DECAY, LASTING_DECAY = 0.8, 0.98
# A fading number becomes 0 here, before it reaches the slow, subnormal range.
_FADED = 1e-25


@inline
def _digamma_remainder(y: Any) -> Any:
    """ψ(y) - ln(y + 7/2) for y ≥ 1: four steps of the recurrence, then the asymptotic series."""
    outer = y * (y + fill(3))
    middle = y + fill(3.5)
    square = fill(1) / (middle * middle)
    series = square * (fill(1 / 24) - square * (fill(7 / 960) - square * fill(31 / 8064)))
    return series - (y + y + fill(3)) * (fill(1) / outer + fill(1) / (outer + fill(2)))


@inline
def _digamma_rise(y: Any, more: Any) -> Any:
    """ψ(y + more) - ψ(y), which keeps its precision however small a part of y `more` is."""
    growth = more / (y + fill(3.5))
    ratio = fill(1) + growth
    rounded_away = (growth - (ratio - fill(1))) / ratio
    return log(ratio) + rounded_away + (_digamma_remainder(y + more) - _digamma_remainder(y))


@inline
def _break_stick(mass: Array, rest: Array, length: int, left: Array) -> None:
    """E[ln] of what is left of the stick before each position, and after the last."""
    before = 0.0
    for place in range(0, length + 1, LANES):
        taken = running_sum(_digamma_rise(load(rest, place), load(mass, place) + fill(1)))
        store(left, place, fill(before) - previous(taken))
        before -= last(taken)


@kernel
def weigh_words(
    words: Array, mass: Array, rest: Array, lengths: Array, slots: Array, left: Array,
    chosen: Array, places: Array, log_weights: Array,
) -> None:  # fmt: skip
    """For each topic, E[ln φ] of each word of the minibatch, and its position in the list or -1.

    A word that is not in the list gets all that is left of the stick. `slots` gives each word's
    column in the results, which is the last for any that the minibatch lacks. `left` is scratch
    space as long as a list, and `chosen` two rows of it as long as the results.
    """
    n_slots = places.shape[1]
    for topic in range(len(lengths)):
        length = lengths[topic]
        _break_stick(mass[topic], rest[topic], length, left)
        for slot in range(n_slots):
            places[topic, slot] = -1
        for place in range(length):
            places[topic, at(slots[at(words[topic, at(place)])])] = place
        for slot in range(n_slots):
            is_listed = places[topic, slot] >= 0
            own = at(places[topic, slot] if is_listed else length)
            log_weights[topic, slot] = left[own]
            chosen[0, slot] = mass[topic, own]
            chosen[1, slot] = rest[topic, own] * np.float32(is_listed)
        row = log_weights[topic]
        for slot in range(0, n_slots, LANES):
            fall = _digamma_rise(load(chosen, slot) + fill(1), load(chosen, n_slots + slot))
            store(row, slot, load(row, slot) - fall)


@inline
def _fade(values: Array, length: int, factor: np.float32) -> None:
    for place in range(length):
        value = values[place] * factor
        values[place] = value if value > np.float32(_FADED) else np.float32(0)


@kernel
def update_sticks(
    words: Array,
    mass: Array,
    rest: Array,
    recent: Array,
    lasting: Array,
    length: int,
    ids: Array,
    places: Array,
    tokens: Array,
    mentions: Array,
    scale: float,
    step: float,
    concentration: float,
    scratch: Array,
) -> int:
    """Append the minibatch's missing words, take one gradient step, and return the new length.

    `scale * tokens` are the expected tokens of each word, as if the whole stream were like this
    minibatch. The arrays have room for the missing words, and `scratch` is zeros as long.
    """
    for slot in range(len(places)):
        if places[slot] < 0:
            places[slot] = length
            words[length] = ids[slot]
            rest[length] = 1
            mass[length] = recent[length] = lasting[length] = 0
            length += 1
    _fade(mass, length, np.float32(1 - step))
    _fade(recent, length, np.float32(RECENT_DECAY))
    _fade(lasting, length, np.float32(LASTING_DECAY))
    for slot in range(len(places)):
        if tokens[slot] > 0:
            own = at(places[slot])
            scratch[own] = scale * tokens[slot]
            mass[own] += step * scratch[own]
            recent[own] += mentions[slot]
            lasting[own] += mentions[slot]
    later = concentration
    for place in range(length - 1, -1, -1):
        rest[at(place)] = (1 - step) * rest[at(place)] + step * later
        later += scratch[at(place)]
    return length


@kernel
def add_up_mass(words: Array, mass: Array, lengths: Array, totals: Array) -> None:
    """Add each word's mass in every list to its total."""
    for topic in range(len(lengths)):
        for place in range(lengths[topic]):
            totals[at(words[topic, at(place)])] += mass[topic, at(place)]


@kernel
def expected_shares(mass: Array, concentration: float, shares: Array) -> float:
    """E[φ] at each position. Returns what is left for the words that are not in the list.

    ν2 is rebuilt from the later positions. The stored one lags for a word that is new or has just
    moved up, which helps it to be learnt, but would show a rare word as the topic's likeliest.
    """
    later = concentration
    for place in range(len(mass) - 1, -1, -1):
        shares[place] = (1.0 + mass[place]) / (1.0 + mass[place] + later)
        later += mass[place]
    left = 1.0
    for place in range(len(mass)):
        taken = shares[place]
        shares[place] = left * taken
        left = max(left * (1 - taken), _FADED)
    return left
