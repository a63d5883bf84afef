"""Places on the plane at which neighbours lie close together.

The forces are t-SNE's (van der Maaten and Hinton 2008): neighbours pull, and the others push. As in
UMAP, each step samples the others afresh. All points move at once, so threads change no bit.
"""

from functools import partial

import numpy as np
from scipy.sparse import csr_matrix

from themery.analysis.maps.neighbours import approximate_neighbours
from themery.core.arrays import Array
from themery.kernels.layout import move_points
from themery.kernels.simd import LANES
from themery.models.neighbour.algebra import centred, principal_components
from themery.models.neighbour.graph import random_walk
from themery.runtime.blas import single_threaded_blas
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

STAGE = "Laying out the map"

_NEIGHBOURS = 12
_STEPS = 500
_FIRST_SPREAD = 3.0
_FIRST_PULL, _LAST_PULL = 3.0, 0.01
# As a multiple of the pull. A weak push at first lets the points of a theme find each other.
_FIRST_PUSH, _LAST_PUSH = 6.0, 150.0
_POINTS_IN_A_TASK = 4096


def lay_out(
    points: Array, workers: Workers, monitor: Monitor | None = None, rough: Array | None = None
) -> Array:
    """An x and a y for each row, near those of the rows that point the same way from the mean.

    Args:
        points: Rows of numbers, at least one.
        workers: The threads.
        monitor: Receives the progress.
        rough: Places to start from, which settle what lies far from what. Left out, the rows' two
            leading components.

    Returns:
        Rows by 2. Only nearness means anything: directions and the scale do not.
    """
    order = np.random.default_rng(0).permutation(len(points))
    with single_threaded_blas():
        shuffled = centred(np.asarray(points, np.float32)[order])
        count = max(2, min(_NEIGHBOURS, len(points) // 4))
        links = random_walk(*approximate_neighbours(shuffled, count, workers))
        leading = principal_components(shuffled, 2) if rough is None else rough[order]
        start = _first_places(leading, links)
    places = np.empty_like(start)
    places[order] = _settled(start, links, workers, monitor or Monitor())
    return places


def _first_places(leading: Array, links: csr_matrix) -> Array:
    places = np.zeros((len(leading), 2), np.float32)
    places[:, : leading.shape[1]] = leading
    for _ in range(10):
        places = links @ places
    places *= _FIRST_SPREAD / max(float(places.std()), 1e-9)
    # Points that coincide would never part.
    return places + np.random.default_rng(0).normal(0, 0.01, places.shape).astype(np.float32)


def _settled(start: Array, links: csr_matrix, workers: Workers, monitor: Monitor) -> Array:
    n_points = len(start)
    repeated = np.arange(LANES) % n_points
    old, new = np.zeros((2, 2, n_points + LANES), np.float32)
    old[:, :n_points] = start.T
    pulls = np.linspace(_FIRST_PULL, _LAST_PULL, _STEPS)
    pushes = pulls * np.linspace(_FIRST_PUSH, _LAST_PUSH, _STEPS)

    def move(old: Array, new: Array, step: int, block: slice) -> None:
        graph = links.indptr, links.indices, links.data
        move_points(block.start, block.stop, graph, old, new, pulls[step], pushes[step], step)

    for step in range(_STEPS):
        old[:, n_points:] = old[:, repeated]
        run_in_blocks(partial(move, old, new, step), n_points, _POINTS_IN_A_TASK, workers)
        old, new = new, old
        monitor.advance(STAGE, step + 1, _STEPS)
    return np.asarray(old[:, :n_points].T)
