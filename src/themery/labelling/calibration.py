"""Probabilities that mean what they say, by temperature scaling (Guo et al. 2017)."""

from collections.abc import Iterable

import numpy as np

from themery.core.arrays import Array
from themery.labelling.classifier import Classifier, log_loss, sigmoid, softmax
from themery.labelling.features import Features

# What the scale is taken to be before any answer can be tested, and how far off that may be.
# Vectors give larger scores than words alone.
SCALE_BY_WORDS, SCALE_WITH_VECTORS = 1.3, 0.75
_LOG_SPREAD = 0.3
# Documents are chosen for being unlike the answers so far, so far more of them have a label that
# the classifier has not seen than the other documents do.
_WEIGHT_OF_NEW_LABELS = 0.1
_FACTORS = np.geomspace(1 / 32, 4, 29)

Trial = tuple[Classifier, Features, Array]


def _loss(classifier: Classifier, scores: Array, given: Array) -> float:
    """How badly these scores foretell the answers; with one label, whether the best is right."""
    if classifier.several:
        return log_loss(sigmoid(scores + classifier.intercepts), given, True)
    right = given[scores.argmax(axis=0), np.arange(given.shape[1])]
    best, is_new = softmax(scores).max(axis=0), ~given.any(axis=0)
    of_known, of_new = (log_loss(best[own], right[own], True) for own in (~is_new, is_new))
    return of_known + _WEIGHT_OF_NEW_LABELS * of_new


def best_scale(trials: Iterable[Trial], usual: float) -> float:
    """What to multiply a classifier's scores by, so that it is right as often as it says.

    A trial is a classifier, examples that it has not seen, and their answers by label numbers.
    """
    # Student's t on four degrees of freedom, whose long tails give way to clear evidence.
    losses = 2.5 * np.log1p((np.log(_FACTORS) / _LOG_SPREAD) ** 2 / 4)
    for classifier, examples, given in trials:
        scores, own = classifier.scores(examples), given[:, classifier.labels].T
        losses += [_loss(classifier, scale * scores, own) for scale in usual * _FACTORS]
    return float(usual * _FACTORS[np.argmin(losses)])
