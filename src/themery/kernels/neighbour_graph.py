"""The hot loops of the neighbour graph: nearest rows, and products of sparse and dense rows."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import kernel
from themery.kernels.simd import LANES, count_below, fill, load, store

# Rows that are less alike than this have nothing in common.
_LEAST_SIMILARITY = 1e-6
_BISECTIONS = 12


@kernel
def keep_largest(offsets: Array, values: Array, most: int) -> None:
    """Zero all but about the `most` largest values of each row. Values lie between 0 and 1."""
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        if stop - start <= most:
            continue
        own = values[start:stop]
        low = np.float32(0)
        high = np.float32(1)
        for _ in range(_BISECTIONS):
            middle = (low + high) / np.float32(2)
            above = 0
            for entry in range(len(own)):
                above += own[at(entry)] >= middle
            if above >= most:
                low = middle
            else:
                high = middle
        for entry in range(len(own)):
            own[at(entry)] *= own[at(entry)] >= low


@kernel
def nearest_rows(
    first: int,
    rows: tuple[Array, Array, Array],
    columns: tuple[Array, Array, Array],
    scores: Array,
    neighbours: Array,
    similarities: Array,
) -> None:
    """For rows from `first` on, the other rows with the largest dot products, nearest first.

    `rows` and `columns` are one sparse matrix, as the offsets, indices and values of CSR and CSC.
    `scores` has a padded row of terms to add for each of these rows, or one row of zeros for all.
    `similarities` starts as zeros, and stays so where a row has too few neighbours.
    """
    row_offsets, row_features, row_values = rows
    column_offsets, column_rows, column_values = columns
    furthest = neighbours.shape[1] - 1
    for place in range(len(neighbours)):
        row = first + place
        sums = scores[min(place, len(scores) - 1)]
        for entry in range(row_offsets[row], row_offsets[row + 1]):
            feature, value = row_features[at(entry)], row_values[at(entry)]
            for other in range(column_offsets[at(feature)], column_offsets[at(feature + 1)]):
                sums[at(column_rows[at(other)])] += value * column_values[at(other)]
        sums[row] = 0

        found, best = neighbours[place], similarities[place]
        least = np.float32(_LEAST_SIMILARITY)
        for start in range(0, len(sums), LANES):
            if count_below(fill(least), load(sums, start)):
                for other in range(start, start + LANES):
                    similarity = sums[at(other)]
                    if similarity <= least:
                        continue
                    rank = furthest
                    while rank and best[at(rank - 1)] < similarity:
                        best[at(rank)], found[at(rank)] = best[at(rank - 1)], found[at(rank - 1)]
                        rank -= 1
                    best[at(rank)], found[at(rank)] = similarity, other
                    least = max(least, best[at(furthest)])
            store(sums, start, fill(0))


@kernel
def sparse_product(offsets: Array, columns: Array, values: Array, right: Array, out: Array) -> None:
    """Set `out` to these CSR rows times `right`. Both are contiguous, with one padded width."""
    width = right.shape[1]
    for row in range(len(offsets) - 1):
        for lane in range(0, width, LANES):
            total = fill(0)
            for entry in range(offsets[row], offsets[row + 1]):
                total += load(right, columns[at(entry)] * width + lane) * fill(values[at(entry)])
            store(out, row * width + lane, total)


@kernel
def add_dense_product(left: Array, right: Array, out: Array) -> None:
    """Add `left @ right` to `out`. Unlike BLAS, it gives a row the same bits in any company."""
    width = right.shape[1]
    for row in range(len(left)):
        for lane in range(0, width, LANES):
            total = load(out, row * width + lane)
            for column in range(left.shape[1]):
                total += load(right, column * width + lane) * fill(left[row, column])
            store(out, row * width + lane, total)
