"""Which vectors of a word's row hold any count. With many topics, most of a row is zeros.

A set bit may stand for zeros too, so the bits save work but never change a result.
"""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline
from themery.kernels.simd import LANES, lowest_bit

# The topics that one 64-bit mask covers.
MASK_TOPICS = 64 * LANES


def all_occupied(width: int) -> Array:
    """The masks of one row, with a bit set for each of its vectors."""
    spans = [min(MASK_TOPICS, width - first) for first in range(0, width, MASK_TOPICS)]
    return np.array([2 ** (span // LANES) - 1 for span in spans], np.uint64)


@inline
def masks_in_row(width: int) -> int:
    return (width + MASK_TOPICS - 1) // MASK_TOPICS


@inline
def occupy(occupied: Array, width: int, word: int, topic: int) -> None:
    vector = at(topic) // at(LANES)
    mask = at(word * masks_in_row(width)) + vector // at(64)
    occupied[mask] |= at(1) << vector % at(64)


@inline
def first_column(mask: int, bits: np.uint64) -> int:
    """Where the vector of the lowest of these bits starts, in a row whose `mask` they are."""
    column: int = mask * MASK_TOPICS + lowest_bit(bits) * LANES
    return column


@inline
def is_occupied(occupied: Array, width: int, word: int, topic: int) -> int:
    vector = at(topic) // at(LANES)
    mask = at(word * masks_in_row(width)) + vector // at(64)
    return int(np.int64(occupied[mask] >> vector % at(64) & at(1)))
