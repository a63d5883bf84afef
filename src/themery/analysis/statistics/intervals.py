"""Confidence intervals for the mean shares of sets of documents."""

from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import SettingError
from themery.core.sizes import SIZES
from themery.inference.regression.clustered_errors import clustered_regression

# How much a set borrows from the spread within all sets: as much as about two documents that are
# wholly on the topic would tell it.
_BORROWED = 2.0
_BORROWED_FREEDOM = 10
# A period is held against this many sources around it, and may have twice the most that they allow.
_NEIGHBOURS, _LEAP = 60, 2


class Spread(NamedTuple):
    """What some sets' intervals need. Each array has a row for each set.

    Attributes:
        means: Each topic's mean share; NaN in an empty set.
        sizes, freedom: How many independent documents the set is worth, and its degrees of freedom.
        squares: Each topic's variance among such documents, times the degrees of freedom.
    """

    means: Array
    sizes: Array
    freedom: Array
    squares: Array


class Sums:
    """The rows of each set added up, and their squares. Batches change no bit of the result."""

    def __init__(self, n_sets: int, n_topics: int) -> None:
        self.sizes = np.zeros((n_sets, 1), np.int64)
        self.plain, self.squared = np.zeros((2, n_sets, n_topics))

    def add(self, shares: Array, sets: Array) -> None:
        from scipy.sparse import csr_matrix

        present, places, sizes = np.unique(sets, return_inverse=True, return_counts=True)
        places = np.append(np.arange(len(present)), places)
        entries = np.ones(len(places)), (places, np.arange(len(places)))
        members = csr_matrix(entries, (len(present), len(places)))
        self.sizes[present, 0] += sizes
        self.plain[present] = members @ np.vstack([self.plain[present], shares])
        self.squared[present] = members @ np.vstack([self.squared[present], shares**2])

    def spread(self) -> Spread:
        """The spread of rows that are independent."""
        with np.errstate(invalid="ignore"):
            means = self.plain / self.sizes
        squares = np.nan_to_num(self.squared - self.sizes * means**2).clip(0)
        return Spread(means, self.sizes, np.maximum(self.sizes - 1, 0), squares)


def clustered_spread(shares: Array, weights: Array, sets: Array, n_sets: int) -> Spread:
    """The spread among units. Each row is one unit's mean in one set, and `sets` is in order."""
    means = np.full((n_sets, shares.shape[1]), np.nan)
    variances, freedom = np.zeros(means.shape), np.zeros((n_sets, 1))
    present, n_units = np.unique(sets, return_counts=True)
    for first in range(0, len(present), SIZES.interval_batch_sets):
        own = present[first : first + SIZES.interval_batch_sets]
        rows = slice(*np.searchsorted(sets, [own[0], own[-1] + 1]))
        design = sets[rows, None] == own
        fit = clustered_regression(design, shares[rows], np.arange(len(design)), weights[rows])
        means[own], variances[own], freedom[own, 0] = fit.estimates, fit.errors**2, fit.freedom
    freedom[present[n_units == 1]] = 0
    # Kish's effective number: units of unequal size are worth fewer.
    sizes = np.zeros((n_sets, 1))
    totals, squared = (np.bincount(sets, each)[present] for each in (weights, weights**2))
    sizes[present, 0] = totals**2 / squared
    return Spread(means.clip(0, 1), sizes, freedom, variances * sizes * freedom)


def _wilson(means: Array, width: Array) -> tuple[Array, Array]:
    """Wilson's interval, where `width` is t² over the number of trials."""
    centre = (means + width / 2) / (1 + width)
    half = np.sqrt(width * means * (1 - means) + width**2 / 4) / (1 + width)
    return (centre - half).clip(0, means), (centre + half).clip(means, 1)


def _moving_window(spread: Spread) -> tuple[Array, Array]:
    """The mean and the size of the stretch of periods around each, itself included."""
    ends = np.cumsum(spread.sizes[:, 0])
    reach = min(_NEIGHBOURS, ends[-1])
    before = (ends - spread.sizes[:, 0] / 2 - reach / 2).clip(0, ends[-1] - reach)
    first = np.searchsorted(ends, before, "right").clip(max=len(ends) - 1)
    last = np.searchsorted(ends, before + reach).clip(max=len(ends) - 1)
    both = np.hstack([spread.sizes, np.nan_to_num(spread.means) * spread.sizes])
    running = np.vstack([np.zeros(both.shape[1]), both.cumsum(axis=0)])
    totals = running[last + 1] - running[first]
    return (totals[:, 1:] / totals[:, :1]).clip(0, 1), totals[:, :1]


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise SettingError(
            f"The confidence level must be between 0 and 1, such as 0.95, not {level}."
        )


def intervals(spread: Spread, level: float, in_time: bool = False) -> tuple[Array, Array]:
    """The ends of each mean's interval.

    Shares are mostly near 0 and sometimes large, so a symmetric interval misses too often. This is
    Wilson's, with variance d·p·(1 − p). A set's own d is drawn towards that of all sets, since a
    small one may by chance hold no document on the topic. Chance does not do that to a long run of
    periods, so `in_time` their neighbours limit what borrowing adds to the upper end.
    """
    from scipy.special import stdtrit

    check_level(level)
    means, sizes, freedom, squares = spread
    with np.errstate(divide="ignore", invalid="ignore"):
        greatest = np.nan_to_num(freedom * means * (1 - means))
        pooled = np.nan_to_num(squares.sum(axis=0) / greatest.sum(axis=0))
        dispersion = (squares + _BORROWED * pooled) / (greatest + _BORROWED)
        t = stdtrit(np.minimum(freedom + _BORROWED_FREEDOM, freedom.sum()), (1 + level) / 2)
        low, high = _wilson(means, t**2 * dispersion / sizes)
        if in_time:
            around, n_around = _moving_window(spread)
            allowed = _LEAP * _wilson(around, t**2 * pooled / n_around)[1]
            # A period whose own documents have the topic keeps most of its own interval.
            high = np.minimum(high, np.maximum(allowed, means * (1 + 2 * t**2)))
    return low, high
