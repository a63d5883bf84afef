"""How alike topics are, and pairing those of two fits, whose numbering is arbitrary."""

import numpy as np

from themery.core.arrays import Array, normalise_rows

# Not the very least weight, since an edit may have taken a few words out of a topic altogether.
_FLOOR_QUANTILE = 0.05
# Variational fits leave specks of every word in a topic that nothing uses.
_SPECK = 0.05


def without_smoothing(word_weights: Array) -> Array:
    """Topics by words: each topic's shares, less the floor that its prior gives to every word.

    That floor is most of a small topic, and would make it look like every other. A topic that is
    nothing but floor gets a row of zeros, and so is like none.
    """
    floors = np.quantile(word_weights, _FLOOR_QUANTILE, axis=1, keepdims=True, method="lower")
    excess = word_weights - floors
    excess[excess <= _SPECK * floors] = 0
    return normalise_rows(excess)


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
