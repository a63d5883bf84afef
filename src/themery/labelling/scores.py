"""How well labels agree with gold classes, whatever either is called."""

# Ours, since it is 20 times as fast as `sklearn.metrics`, and a learning curve scores many steps.

from dataclasses import dataclass

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import SettingError


@dataclass(frozen=True)
class Scores:
    """Purity and NMI rise with the number of labels by chance alone, so that is given too."""

    purity: float
    rand: float
    adjusted_rand: float
    nmi: float
    n_labels: int


def _pairs(counts: Array) -> float:
    return float(np.sum(counts * (counts - 1.0)) / 2)


def _entropy(counts: Array) -> float:
    shares = counts / counts.sum()
    return float(-shares @ np.log(shares))


def compare(labels: Array, gold: Array) -> Scores:
    """Score one label for each document against one gold class for each."""
    if len(labels) != len(gold) or not len(gold):
        raise SettingError(
            "To score the predictions, some documents need both a label and a known right answer."
        )
    _, rows, label_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    _, columns, gold_sizes = np.unique(gold, return_inverse=True, return_counts=True)
    # Only the cells in use are counted: either side may have as many groups as documents.
    cells, sizes = np.unique(rows * len(gold_sizes) + columns, return_counts=True)
    largest = np.zeros(len(label_sizes), np.int64)
    np.maximum.at(largest, cells // len(gold_sizes), sizes)

    both, by_label, by_gold = _pairs(sizes), _pairs(label_sizes), _pairs(gold_sizes)
    every = max(_pairs(np.array([len(gold)])), 1)
    chance = by_label * by_gold / every
    room = (by_label + by_gold) / 2 - chance
    entropies = _entropy(label_sizes) + _entropy(gold_sizes)
    return Scores(
        purity=float(largest.sum() / len(gold)),
        rand=(every + 2 * both - by_label - by_gold) / every,
        adjusted_rand=(both - chance) / room if room else 1.0,
        nmi=max(0.0, 2 * (entropies - _entropy(sizes)) / entropies) if entropies else 1.0,
        n_labels=len(label_sizes),
    )
