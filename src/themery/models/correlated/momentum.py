"""Nesterov's momentum for EM, which creeps: each pass starts beyond where the last one ended."""

import numpy as np

from themery.core.arrays import Array
from themery.models.correlated.e_step import centred

_MOST_MOMENTUM = 0.85
# No word's weight goes on by more than this factor.
_MOST_CHANGE = 4
_LEAST_WEIGHT = 1e-20


def momentum(passes: int) -> float:
    """The share of its last step by which a fit goes on. The first steps are long enough."""
    return float(np.clip((passes - 2) / (passes + 2), 0, _MOST_MOMENTUM))


def weights_ahead(now: Array, before: Array, share: float) -> Array:
    """Weights go on in their logarithms, and so stay positive."""
    change = (now / np.maximum(before, _LEAST_WEIGHT)).clip(1 / _MOST_CHANGE, _MOST_CHANGE)
    return np.asarray(now * change ** np.float32(share))


def covariance_ahead(now: Array, before: Array, share: float) -> Array:
    """So does a centred covariance, once the scores' sum is given a variance of 1."""
    logs = []
    for covariance in (now, before):
        variances, axes = np.linalg.eigh(covariance + 1 / len(now))
        logs.append((axes * np.log(variances)) @ axes.T)
    powers, axes = np.linalg.eigh(logs[0] + share * (logs[0] - logs[1]))
    return centred((axes * np.exp(powers)) @ axes.T)
