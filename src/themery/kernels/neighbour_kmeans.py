"""The hot loops of spherical k-means."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import kernel
from themery.kernels.simd import LANES, fill, last, load, maximum, running_sum, store


@kernel
def seed_centres(axes: Array, draws: Array, scratch: Array, chosen: Array) -> None:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007): the positions of the first centres.

    `axes` is unit points as columns, in a whole number of vectors. `draws` has a uniform number
    for each centre and each candidate for it. `scratch` is three rows of a value for each point.
    """
    n_axes, n_points = axes.shape
    nearest, trial, best = scratch[0], scratch[1], scratch[2]
    nearest[:] = -1
    cosines = np.float32(-n_points)
    for centre in range(len(chosen)):
        best_cosines = np.float32(-np.inf)
        for draw in draws[centre]:
            left = draw * (n_points - cosines)
            candidate = 0
            while candidate < n_points - 1:
                left -= 1 - nearest[at(candidate)]
                if left < 0:
                    break
                candidate += 1
            total = fill(0)
            for start in range(0, n_points, LANES):
                cosine = fill(0)
                for axis in range(n_axes):
                    cosine += load(axes, axis * n_points + start) * fill(axes[axis, candidate])
                cosine = maximum(cosine, load(nearest, start))
                store(trial, start, cosine)
                total += cosine
            if last(running_sum(total)) > best_cosines:
                best_cosines, chosen[centre] = last(running_sum(total)), candidate
                best, trial = trial, best
        nearest, best, cosines = best, nearest, best_cosines


@kernel
def reassign(cosines: Array, points: Array, labels: Array, sums: Array) -> int:
    """Move each point to its nearest centre, and keep the clusters' sums. Returns how many moved.

    A label of -1 is no cluster.
    """
    moved = 0
    for point in range(len(points)):
        own = cosines[point]
        new = 0
        largest = own[0]
        for centre in range(1, len(own)):
            is_nearer = own[at(centre)] > largest
            new = centre if is_nearer else new
            largest = own[at(centre)] if is_nearer else largest
        old = labels[point]
        if new == old:
            continue
        moved += 1
        labels[point] = new
        for axis in range(points.shape[1]):
            sums[at(new), at(axis)] += points[point, at(axis)]
        if old >= 0:
            for axis in range(points.shape[1]):
                sums[at(old), at(axis)] -= points[point, at(axis)]
    return moved
