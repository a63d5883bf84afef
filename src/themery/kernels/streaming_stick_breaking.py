"""One topic's list of words as a broken stick (Zhai and Boyd-Graber 2013).

Position t has a Beta(ν1, ν2) share of what the positions before it leave. `mass` is ν1 - 1, and
`rest` is ν2. `slots` gives each word's number in the minibatch, or -1.
"""

import math

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel

# How much of a count of mentions is left after one minibatch.
RECENT_DECAY, LASTING_DECAY = 0.8, 0.98
# A fading number becomes 0 here, before it reaches the slow, subnormal range.
_FADED = 1e-25
# From here up, exp ψ(y) = u + 1/(24u) with u = y - 1/2, to one part in ten million.
_LARGE = 16.0


@inline
def _digamma_remainder(y: float) -> float:
    """ψ(y) - ln(y + 7/2) for y ≥ 1: four steps of the recurrence, then the asymptotic series."""
    outer, inner = y * (y + 3), (y + 1) * (y + 2)
    square = 1 / ((y + 3.5) * (y + 3.5))
    series = square * (1 / 24 - square * (7 / 960 - square * (31 / 8064)))
    return series - (2 * y + 3) * (outer + inner) / (outer * inner)


@kernel
def weigh_words(
    words: Array, mass: Array, rest: Array, slots: Array, places: Array, log_weights: Array
) -> None:
    """E[ln φ] of each word of the minibatch, and its position in the list or -1.

    A word that is not in the list gets all that is left of the stick.
    """
    for slot in range(len(places)):
        places[slot] = -1
    # What is left is exp(offset) * left: a product spares a logarithm at every position.
    offset, left = 0.0, 1.0
    for place in range(len(words)):
        first, second = 1.0 + mass[place], np.float64(rest[place])
        both = first + second
        slot = slots[at(words[place])]
        if slot >= 0:
            places[at(slot)] = place
            remainder = _digamma_remainder(first) - _digamma_remainder(both)
            ratio = (first + 3.5) / (both + 3.5)
            log_weights[at(slot)] = offset + math.log(left * ratio) + remainder
        if second >= _LARGE:
            low, high = second - 0.5, both - 0.5
            left *= (24 * low * low + 1) * high / ((24 * high * high + 1) * low)
        else:
            left *= (second + 3.5) / (both + 3.5)
            offset += _digamma_remainder(second) - _digamma_remainder(both)
        if left < 1e-200:
            offset = offset + math.log(left)
            left = 1.0
    leftover = offset + math.log(left)
    for slot in range(len(places)):
        if places[slot] < 0:
            log_weights[slot] = leftover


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
