"""One step of a layout of neighbours on the plane."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import kernel
from themery.kernels.random import uniform
from themery.kernels.simd import LANES, fill, load
from themery.kernels.simd_math import total

# Each point is pushed by this many runs of `LANES` others in a step.
RUNS = 2


@kernel
def move_points(
    first: int,
    stop: int,
    links: tuple[Array, Array, Array],
    old: Array,
    new: Array,
    pull: float,
    push: float,
    seed: int,
) -> None:
    """Move the points from `first` to `stop` towards their neighbours, and away from others.

    `old` and `new` hold a row of x and a row of y. The points are in random order, so a run of
    them is a random sample, and each row of `old` ends with `LANES` more, to let a run start
    anywhere. `links` are the offsets, indices and values of a CSR matrix whose rows sum to 1.
    """
    offsets, neighbours, weights = links
    xs, ys = old[0], old[1]
    n_points = len(offsets) - 1
    one = np.float32(1)
    for point in range(first, stop):
        x, y = xs[at(point)], ys[at(point)]
        pull_x = pull_y = np.float32(0)
        for link in range(offsets[point], offsets[point + 1]):
            other = at(neighbours[at(link)])
            dx, dy = xs[other] - x, ys[other] - y
            force = weights[at(link)] / (one + dx * dx + dy * dy)
            pull_x += force * dx
            pull_y += force * dy

        push_x = push_y = fill(0)
        for run in range(RUNS):
            draw = uniform(np.uint64((seed * n_points + point) * RUNS + run))
            start = min(int(draw * n_points), n_points - 1)
            gap_x, gap_y = fill(x) - load(xs, start), fill(y) - load(ys, start)
            spans = fill(one) + gap_x * gap_x + gap_y * gap_y
            forces = fill(one) / (spans * spans)
            push_x += forces * gap_x
            push_y += forces * gap_y
        each = np.float32(push / (RUNS * LANES))
        new[0, point] = x + np.float32(pull) * pull_x + each * total(push_x)
        new[1, point] = y + np.float32(pull) * pull_y + each * total(push_y)
