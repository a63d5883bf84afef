"""Choosing an index from weights that were summed down the lanes of several vectors."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.jit import inline
from themery.kernels.simd import LANES, count_below, fill, last, load, previous, running_sum, store

# Unsigned indices spare Numba's test for negative ones.
at = np.uint64


@inline
def choose_lane(sums: Array, start: int, width: int, share: np.float32) -> int:
    """The lane in which this share of the total weight falls.

    `sums[start:start + width]` holds each lane's running sum. What is left of the draw within
    each lane goes in the vector after them, for `choose_in_lane`.
    """
    across = running_sum(load(sums, start + width - LANES))
    draw = fill(last(across)) * fill(share)
    store(sums, start + width, draw - previous(across))
    lane: int = count_below(across, draw)
    return lane


@inline
def choose_in_lane(sums: Array, start: int, width: int, lane: int) -> int:
    """The index in this lane at which the draw runs out. Rounding may give one of no weight."""
    rest, index = sums[at(start + width + lane)], lane
    for column in range(0, width - LANES, LANES):
        index += LANES * (sums[at(start + column + lane)] < rest)
    return index


@inline
def choose(sums: Array, width: int, share: np.float32) -> int:
    return choose_in_lane(sums, 0, width, choose_lane(sums, 0, width, share))
