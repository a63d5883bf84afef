"""Probabilities that mean what they say, by temperature scaling (Guo et al. 2017)."""

import numpy as np

from themery.core.arrays import Array

_SCALES = np.geomspace(0.05, 20, 25)
# What the scale is taken to be before any answer can be tested, and how far off that may be.
_USUAL_SCALE = 2.5
_LOG_SPREAD = 0.5


def best_scale(scores: Array, classes: Array) -> float:
    """What to multiply scores by, so that these held-out ones (labels by answers) are likeliest."""
    below = scores - scores.max(axis=0)
    right = below[classes, np.arange(len(classes))].sum()
    fits = [scale * right - np.log(np.exp(scale * below).sum(axis=0)).sum() for scale in _SCALES]
    prior = -(np.log(_SCALES / _USUAL_SCALE) ** 2) / (2 * _LOG_SPREAD**2)
    return float(_SCALES[np.argmax(fits + prior)])
