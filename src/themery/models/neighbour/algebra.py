"""Linear algebra on documents' rows, with the same bits on any number of threads.

Dense products here use BLAS, so callers hold `single_threaded_blas`.
"""

import numpy as np
from scipy.sparse import csr_matrix

from themery.core.arrays import Array, row_ranges
from themery.kernels.neighbour_graph import sparse_product
from themery.kernels.simd import LANES, aligned_zeros, padded
from themery.runtime.workers import Workers

# Entries times columns in one task: a fraction of a millisecond.
_TASK_SIZE = 4_000_000
_PASSES = 4
# Below this share of the first, a squared singular value is rounding error.
_LEAST_VARIANCE = 1e-9


def unit(rows: Array) -> Array:
    """Each row at length 1. A row of zeros stays so."""
    return np.asarray(rows * _reciprocal_lengths(rows))


def centred(rows: Array) -> Array:
    """Each row's direction from the mean row."""
    rows = rows - np.ones(len(rows), rows.dtype) @ rows / len(rows)
    rows *= _reciprocal_lengths(rows)
    return np.asarray(rows)


def _reciprocal_lengths(rows: Array) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(1 / np.maximum(lengths, np.float32(1e-12))[:, None])


def with_values(rows: csr_matrix, values: Array) -> csr_matrix:
    """A matrix of other values in the same places."""
    return csr_matrix((values.astype(np.float32), rows.indices, rows.indptr), rows.shape)


def widened(table: Array) -> Array:
    """The table in float32, with columns of zeros that fill its rows to whole vectors."""
    if table.shape[1] % LANES == 0:
        return np.ascontiguousarray(table, np.float32)
    wide = aligned_zeros((len(table), padded(table.shape[1])))
    wide[:, : table.shape[1]] = table
    return wide


def product(left: csr_matrix, right: Array, workers: Workers | None = None) -> Array:
    """`left @ right` in float32, several times faster than SciPy's."""
    wide = widened(right)
    out = np.empty((left.shape[0], wide.shape[1]), np.float32)

    def multiply(rows: slice) -> None:
        offsets = left.indptr[rows.start : rows.stop + 1]
        sparse_product(offsets, left.indices, left.data, wide, out[rows])

    if workers is None:
        multiply(slice(0, len(out)))
    else:
        workers.run(multiply, row_ranges(left.indptr, _TASK_SIZE // max(wide.shape[1], 1)))
    return out[:, : right.shape[1]]


def leading_components(rows: csr_matrix, count: int, workers: Workers) -> Array:
    """LSI by subspace iteration: the rows' scores on about the `count` leading singular vectors.

    The columns are orthogonal, and the longest comes first.
    """
    columns = rows.T.tocsr()
    basis = np.random.default_rng(0).random((rows.shape[0], count), np.float32) - np.float32(0.5)
    for done in range(1, _PASSES + 1):
        basis = product(rows, product(columns, basis, workers), workers)
        squares, turns = _principal_axes(basis)
        squares = np.maximum(squares, _LEAST_VARIANCE * squares[0] + 1e-30)
        # A column's length is a squared singular value. The last pass leaves its root.
        basis = basis @ (turns / squares ** (0.25 if done == _PASSES else 0.5)).astype(np.float32)
    return basis


def principal_components(rows: Array, count: int) -> Array:
    """Dense rows on their `count` leading singular vectors."""
    return np.asarray(rows @ _principal_axes(rows)[1][:, :count].astype(np.float32))


def _principal_axes(rows: Array) -> tuple[Array, Array]:
    squares, turns = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    return squares[::-1], turns[:, ::-1]
