"""Shingles, here three words in a row, and how many of them two documents share (Broder 1997)."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.jit import inline, kernel
from themery.kernels.random import mix


@inline
def _shingle(words: Array, hashes: Array) -> int:
    """Write the hash of each shingle, and return how many there are.

    A run of one word counts as one word. Otherwise any two documents that were given as counts,
    whose words stand in runs, would share most of their shingles.
    """
    first = second = np.uint64(0)
    n_runs = start = 0
    for end in range(1, len(words) + 1):
        if end < len(words) and words[end] == words[start]:
            continue
        third = mix((np.uint64(end - start) << np.uint64(32)) + np.uint64(words[start]))
        if n_runs >= 2:
            joint = np.uint64(5) * first + np.uint64(3) * second + third
            hashes[n_runs - 2] = mix(joint) >> np.uint64(32)
        first, second = second, third
        n_runs += 1
        start = end
    return max(n_runs - 2, 0)


@kernel
def min_hash(
    offsets: Array, words: Array, owners: Array, factors: Array, hashes: Array, signatures: Array
) -> None:
    """Lower the signature of each row's owner to the least hash of its shingles, by each factor."""
    for row in range(len(owners)):
        signature = signatures[owners[row]]
        for place in range(_shingle(words[offsets[row] : offsets[row + 1]], hashes)):
            shingle = hashes[place]
            for column in range(len(factors)):
                signature[column] = min(signature[column], np.uint32(shingle * factors[column]))


@kernel
def count_shared(
    offsets: Array, words: Array, pairs: Array, hashes: Array, tally: Array, counts: Array
) -> None:
    """For each pair of rows, count the shingles that are in both, and those in either.

    `hashes` has two rows of scratch space. `tally` stays zero, and its length is a power of two.
    """
    mask = len(tally) - 1
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        n_one = _shingle(words[offsets[one] : offsets[one + 1]], hashes[0])
        n_other = _shingle(words[offsets[other] : offsets[other + 1]], hashes[1])
        for place in range(n_one):
            tally[hashes[0, place] & mask] += 1
        shared = 0
        for place in range(n_other):
            if tally[hashes[1, place] & mask] > 0:
                tally[hashes[1, place] & mask] -= 1
                shared += 1
        for place in range(n_one):
            tally[hashes[0, place] & mask] = 0
        counts[pair, 0] = shared
        counts[pair, 1] = n_one + n_other - shared


@kernel
def mark_shingles(offsets: Array, words: Array, hashes: Array, marks: Array) -> None:
    """Mark the rows' shingles in a table whose length is a power of two."""
    for row in range(len(offsets) - 1):
        for place in range(_shingle(words[offsets[row] : offsets[row + 1]], hashes)):
            marks[hashes[place] & (len(marks) - 1)] = 1


@kernel
def share_marked(offsets: Array, words: Array, hashes: Array, marks: Array, shares: Array) -> None:
    """The part of each row's shingles that is marked."""
    for row in range(len(shares)):
        n_shingles = _shingle(words[offsets[row] : offsets[row + 1]], hashes)
        marked = 0
        for place in range(n_shingles):
            marked += marks[hashes[place] & (len(marks) - 1)]
        shares[row] = marked / max(n_shingles, 1)
