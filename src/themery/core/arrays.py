"""Array types and the few array idioms that several packages share."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets_of(lengths: Array) -> Array:
    """Where each run starts when runs of these lengths lie end to end, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def positions_in_runs(offsets: Array, runs: Array) -> Array:
    """The positions covered by the chosen runs, one run after another."""
    starts = offsets[runs]
    lengths = offsets[runs + 1] - starts
    packed = offsets_of(lengths)
    positions: Array = np.repeat(starts - packed[:-1], lengths) + np.arange(packed[-1])
    return positions


def row_ranges(offsets: Array, size: int) -> list[slice]:
    """Ranges of rows that hold about `size` items each; at least one."""
    cuts = np.searchsorted(offsets, np.arange(offsets[0] + size, offsets[-1], size)).tolist()
    bounds = sorted({0, *cuts, len(offsets) - 1})
    return [slice(*pair) for pair in pairwise(bounds)] or [slice(0, 0)]


def largest(scores: Array, n: int) -> Array:
    """Indices of the `n` highest scores, best first; ties go to the lower index."""
    if 0 < n < len(scores):
        threshold = np.partition(scores, len(scores) - n)[len(scores) - n]
        candidates = np.flatnonzero(scores >= threshold)
    else:
        candidates = np.arange(len(scores))
    return candidates[np.argsort(-scores[candidates], kind="stable")[: max(n, 0)]]


def normalise_rows(weights: Array) -> Array:
    """Scale each row to sum to 1, in float64. A row of zeros stays zero."""
    shares = np.array(weights, dtype=np.float64, order="C")
    sums = shares.sum(axis=1, keepdims=True)
    np.divide(shares, sums, out=shares, where=sums > 0)
    return shares


def chosen_rows(rows: Sequence[int] | Array | slice, n_rows: int) -> Array | slice:
    """A slice, a mask or positions of any sign, as a stretch or else positions from 0 up."""
    if isinstance(rows, slice):
        start, stop, step = rows.indices(n_rows)
        return slice(start, max(start, stop)) if step == 1 else np.arange(start, stop, step)
    given = np.asarray(rows)
    if given.dtype.kind in "iu" and given.size and 0 <= given.min() <= given.max() < n_rows:
        return given.astype(np.int64, copy=False)
    return np.arange(n_rows)[rows]


def spread_sample(n_rows: int, size: int) -> Array:
    """About `size` positions, or all. Golden-ratio steps never keep time with a pattern in rows."""
    if size >= n_rows:
        return np.arange(n_rows)
    places = np.arange(size) * 0.6180339887498949 % 1 * n_rows
    return np.flatnonzero(np.bincount(places.astype(np.intp)))
