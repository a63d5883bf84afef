"""How much each word repeats within documents, as it is and when shuffled."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.jit import kernel
from themery.kernels.random import mix


@kernel
def shuffle(words: Array, stream: np.uint64) -> None:
    """Fisher and Yates's shuffle, in place, of fewer than 2**32 words."""
    for last in range(1, len(words)):
        bits = mix(stream + np.uint64(last)) >> np.uint64(32)
        other = (bits * np.uint64(last + 1)) >> np.uint64(32)
        words[last], words[other] = words[other], words[last]


@kernel
def sum_repeats(offsets: Array, words: Array, n_log_n: Array, seen: Array, sums: Array) -> None:
    """Add n ln n to `sums[word]` for each run in which it occurs n times. `seen` stays zero."""
    for run in range(len(offsets) - 1):
        tokens = words[offsets[run] : offsets[run + 1]]
        for word in tokens:
            seen[word] += 1
        for word in tokens:
            sums[word] += n_log_n[seen[word]]
            seen[word] = 0
