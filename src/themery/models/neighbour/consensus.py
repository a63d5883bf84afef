"""Groups of points on which several runs of k-means agree (Strehl and Ghosh 2002)."""

import numpy as np
from scipy.sparse import csr_matrix

from themery.core.arrays import Array, offsets_of, spread_sample
from themery.inference.randomized_svd import leading_subspace
from themery.kernels.neighbour_kmeans import reassign, seed_centres
from themery.kernels.simd import aligned_zeros, padded
from themery.models.neighbour.algebra import principal_components, product, unit
from themery.runtime.blas import single_threaded_blas
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

STAGE = "Grouping similar documents"

# More runs agree better from seed to seed, and a small sample can afford them.
_POINTS_IN_ALL, _USUAL_RUNS, _MOST_RUNS = 240_000, 32, 128
_CLUSTERS_IN_ALL, _LEAST_RUNS = 1600, 5
_FEWEST_CLUSTERS, _MOST_CLUSTERS = 0.9, 1.4  # For each group.
_FINAL_RUNS = 6
_MAX_ITERATIONS = 12
# A run is done when fewer than this share of the points move.
_TOLERANCE = 0.003
_CANDIDATES = 4
# The points that seed a run and that it is fitted to: at least so many, and so many a cluster.
_SEEDING_POINTS, _FITTED_POINTS = (512, 10), (4_000, 50)
_PASSES = 8
_COSINES_AT_ONCE = 1 << 17


def consensus_groups(
    points: Array, n_groups: int, seed: int, workers: Workers, monitor: Monitor | None = None
) -> Array:
    """Each point's group.

    Args:
        points: Unit rows, such as a `NeighbourGraph`'s.
        n_groups: How many groups. There are at least as many points.
        seed: It fixes the result, on any number of threads.
        workers: The threads.
        monitor: Receives the progress.

    Returns:
        A number below `n_groups` for each point.
    """
    n_runs = max(_POINTS_IN_ALL // len(points), _USUAL_RUNS)
    n_runs = min(n_runs, _MOST_RUNS, _CLUSTERS_IN_ALL // n_groups)
    with single_threaded_blas():
        if n_runs < _LEAST_RUNS:  # With so many groups, a consensus would cost more than the fit.
            return k_means_runs(points, [n_groups], [seed, 0], workers, monitor)[0][0]
        sizes = np.linspace(_FEWEST_CLUSTERS, _MOST_CLUSTERS, n_runs) * n_groups
        sizes = np.minimum(sizes.round().astype(int), len(points))
        runs = k_means_runs(points, sizes.tolist(), [seed, 0], workers, monitor)
        agreed = _agreement([labels for labels, _ in runs], sizes, n_groups, workers)
        finals = k_means_runs(agreed, [n_groups] * _FINAL_RUNS, [seed, 1], workers, monitor)
        return max(finals, key=lambda run: run[1])[0]


def k_means(points: Array, centres: Array) -> tuple[Array, Array]:
    """Spherical k-means from these centres: each point's cluster, and the clusters' sums."""
    labels, sums = np.full(len(points), -1, np.int32), np.zeros_like(centres)
    for _ in range(_MAX_ITERATIONS):
        moved = _assign(points, centres, labels, sums)
        centres = unit(sums)
        empty = np.flatnonzero(np.bincount(labels, minlength=len(centres)) == 0)
        if len(empty):
            fits = np.einsum("ij,ij->i", points, centres[labels])
            centres[empty] = points[np.argsort(fits, kind="stable")[: len(empty)]]
        elif moved <= _TOLERANCE * len(points):
            break
    return labels, sums


def _assign(points: Array, centres: Array, labels: Array, sums: Array) -> int:
    axes, step = np.ascontiguousarray(centres.T), _COSINES_AT_ONCE // len(centres) + 1
    blocks = (slice(start, start + step) for start in range(0, len(points), step))
    return sum(reassign(points[own] @ axes, points[own], labels[own], sums) for own in blocks)


def k_means_runs(
    points: Array, sizes: list[int], seed: list[int], workers: Workers, monitor: Monitor | None
) -> list[tuple[Array, float]]:
    """For each number of clusters, a run's labels and the sum of its cosines."""
    found: dict[int, tuple[Array, float]] = {}

    def run(block: slice) -> None:
        size, rng = sizes[block.start], np.random.default_rng([*seed, block.start])
        order = rng.permutation(len(points))
        some = points[order[: _fitted_size(size)]]
        _, sums = k_means(some, _first_centres(some, size, rng))
        labels, all_sums = np.full(len(points), -1, np.int32), np.zeros_like(sums)
        _assign(points, unit(sums), labels, all_sums)
        found[block.start] = labels, float(np.linalg.norm(all_sums, axis=1).sum())

    run_in_blocks(run, len(sizes), 1, workers, monitor, STAGE)
    return [found[number] for number in range(len(sizes))]


def _fitted_size(n_clusters: int) -> int:
    return max(_FITTED_POINTS[0], _FITTED_POINTS[1] * n_clusters)


def _first_centres(shuffled: Array, size: int, rng: np.random.Generator) -> Array:
    count = padded(min(len(shuffled), max(_SEEDING_POINTS[0], _SEEDING_POINTS[1] * size)))
    pool = shuffled[np.arange(count) % len(shuffled)]
    draws, chosen = rng.random((size, _CANDIDATES), np.float32), np.zeros(size, np.int64)
    seed_centres(np.ascontiguousarray(pool.T), draws, aligned_zeros((3, count)), chosen)
    return np.asarray(pool[chosen])


def _agreement(runs: list[Array], sizes: Array, n_groups: int, workers: Workers) -> Array:
    """Unit rows that are close for points which the runs put together."""
    offsets = offsets_of(sizes)
    clusters = (np.stack(runs, axis=1) + offsets[:-1]).ravel()
    weights = np.bincount(clusters)[clusters] ** -0.5
    starts = np.arange(0, len(clusters) + 1, len(runs))
    shape = len(runs[0]), offsets[-1]
    members = csr_matrix((weights.astype(np.float32), clusters, starts), shape)
    some = members[spread_sample(shape[0], _fitted_size(n_groups))]
    overlaps = (some.T @ some).toarray()
    rng = np.random.default_rng(0)
    basis = leading_subspace(overlaps.__matmul__, len(overlaps), n_groups, _PASSES, rng)
    return unit(principal_components(product(members, basis, workers), n_groups))
