"""How far coders agree: Krippendorff's alpha for names (Krippendorff 2004, chapter 11)."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from themery.core.arrays import Array

# The values that the coders gave to each document, for documents that have two or more.
Units = Sequence[Sequence[Hashable]]

_RESAMPLES = 1000


def _tallies(units: Units) -> tuple[Array, Array]:
    """Documents by values, with how many coders gave each; and each document's disagreement."""
    values = {value: place for place, value in enumerate({v: 0 for unit in units for v in unit})}
    counts = np.zeros((len(units), len(values)))
    for row, unit in enumerate(units):
        for value, count in Counter(unit).items():
            counts[row, values[value]] = count
    coders = counts.sum(axis=1)
    return counts, (coders**2 - (counts**2).sum(axis=1)) / (coders - 1)


def _alphas(counts: Array, disagreements: Array, repeats: Array) -> Array:
    """Alpha for each row of `repeats`, which says how often each document is counted."""
    totals = repeats @ counts
    n_values = totals.sum(axis=1)
    by_chance = (n_values**2 - (totals**2).sum(axis=1)) / (n_values - 1)
    return np.asarray(1 - repeats @ disagreements / np.where(by_chance > 0, by_chance, np.nan))


def krippendorff_alpha(units: Units) -> float | None:
    """1 is full agreement and 0 is chance. None if only one value was ever given."""
    if not units:
        return None
    alpha = _alphas(*_tallies(units), np.ones((1, len(units))))[0]
    return None if np.isnan(alpha) else float(alpha)


def alpha_interval(units: Units) -> tuple[float, float]:
    """A 95% interval for an alpha that exists, by resampling the documents."""
    chances = np.full(len(units), 1 / len(units))
    repeats = np.random.default_rng(0).multinomial(len(units), chances, _RESAMPLES)
    low, high = np.nanquantile(_alphas(*_tallies(units), repeats), [0.025, 0.975])
    return float(low), float(high)
