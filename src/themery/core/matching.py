"""Pairing the topics of two fits, whose numbering is arbitrary."""

import numpy as np

from themery.core.arrays import Array, normalise_rows


def hellinger(left: Array, right: Array) -> Array:
    """The distance, from 0 to 1, between each row of `left` and each row of `right`."""
    overlap = np.sqrt(normalise_rows(left)) @ np.sqrt(normalise_rows(right)).T
    return np.asarray(np.sqrt(np.maximum(1 - overlap, 0)))


def match_topics(left: Array, right: Array) -> tuple[Array, Array, Array]:
    """The one-to-one pairs of rows with the least total distance: left, right and distance."""
    from scipy.optimize import linear_sum_assignment

    distances = hellinger(left, right)
    rows, columns = linear_sum_assignment(distances)
    return rows, columns, distances[rows, columns]
