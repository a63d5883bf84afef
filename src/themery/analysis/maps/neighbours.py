"""Each point's nearest others, looked for only within its own cell of a k-means partition."""

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.kernels.neighbour_graph import nearest_rows
from themery.models.neighbour.algebra import unit, widened
from themery.runtime.chunks import run_in_blocks
from themery.runtime.workers import Workers

_POINTS_IN_A_CELL = 256
# A point can be found from this many of the cells nearest to it.
_CELLS_JOINED = 6
_ROUNDS = 3
_POINTS_FITTED_EACH = 40
_ROWS_AT_ONCE = 512


def approximate_neighbours(points: Array, count: int, workers: Workers) -> tuple[Array, Array]:
    """For each unit row, the `count` others with the largest cosines: positions and cosines.

    The rows must be in random order. A cosine of 0 marks a place with no neighbour.
    """
    n_points = len(points)
    cells = _nearest_cells(points, _centres(points), workers)
    # By cell, and within one by rank, so that each cell's own points come first.
    order = np.argsort(cells.T.ravel(), kind="stable") % n_points
    starts = offsets_of(np.bincount(cells.ravel()))
    n_own = np.bincount(cells[:, 0], minlength=len(starts) - 1)
    neighbours = np.zeros((n_points, count), np.int32)
    cosines = np.zeros((n_points, count), np.float32)
    no_words = np.zeros(n_points + 1, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)

    def search(cell: int) -> None:
        members = order[starts[cell] : starts[cell + 1]]
        axes = widened(points[members].T)
        for first in range(0, n_own[cell], _ROWS_AT_ONCE):
            rows = members[first : min(first + _ROWS_AT_ONCE, n_own[cell])]
            found = np.zeros((len(rows), count), np.int32)
            best = np.zeros((len(rows), count), np.float32)
            nearest_rows(first, no_words, no_words, points[rows] @ axes, found, best)
            neighbours[rows], cosines[rows] = members[found], best

    workers.run(search, np.flatnonzero(n_own).tolist())
    return neighbours, cosines


def _centres(points: Array) -> Array:
    n_cells = max(1, len(points) // _POINTS_IN_A_CELL)
    sample, centres = points[: n_cells * _POINTS_FITTED_EACH], points[:n_cells]
    for _ in range(_ROUNDS):
        sums = np.zeros_like(centres)
        np.add.at(sums, (sample @ centres.T).argmax(axis=1), sample)
        centres = unit(sums)
    return centres


def _nearest_cells(points: Array, centres: Array, workers: Workers) -> Array:
    """Points by ranks: the nearest cell first."""
    cells = np.zeros((len(points), min(_CELLS_JOINED, len(centres))), np.int16)

    def rank(block: slice) -> None:
        scores = points[block] @ centres.T
        for place in range(cells.shape[1]):
            cells[block, place] = best = scores.argmax(axis=1)
            scores[np.arange(len(best)), best] = -np.inf

    run_in_blocks(rank, len(points), _ROWS_AT_ONCE, workers)
    return cells
