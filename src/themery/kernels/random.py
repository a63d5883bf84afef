"""Counter-based random numbers: a draw depends on its place, not on the order of the work."""

import numpy as np

from themery.kernels.jit import inline


@inline
def mix(counter: np.uint64) -> np.uint64:
    """Scramble 64 bits (the output function of SplitMix64; Steele, Lea and Flood 2014)."""
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(counter: np.uint64) -> np.float32:
    """A draw from (0, 1]. It is never 0, so a weight of zero is never chosen."""
    return np.float32(np.int32(mix(counter) >> np.uint64(40)) + 1) * np.float32(2.0**-24)
