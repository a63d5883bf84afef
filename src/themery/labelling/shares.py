"""Labels' shares by cross-prediction-powered inference (Zrnic and Candès 2024).

The predicted probabilities are added up, and corrected by their mean error in a random sample
(Angelopoulos et al. 2023). What is estimated is the share that labelling every document would give.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from themery.core.arrays import Array
from themery.core.sizes import SIZES
from themery.labelling.learner import Learner

# A set with fewer random answers than this gets no correction and no interval.
LEAST_CHECKED = 5

_FOLDS = 5
# Jeffreys would have a half, which covers too often where the predictions are good.
_PRIOR_MASS = 0.4
_TINY = 1e-12


@dataclass(frozen=True)
class Evidence:
    """What is known of some sets of documents. Weighted sums are sets by labels.

    Attributes:
        known, known_weight: The sums of the labels that a person gave, and those documents' weight.
        predicted, squared: The sums of the other documents' probabilities, and of their squares.
        open_weight, open_squares: The sums of those documents' weights, and of their squares.
        residuals: Random answers by labels: the answer, less a probability that did not see it.
        sampled: Sets by random answers: the weight of each answer that is in the set.
    """

    known: Array
    known_weight: Array
    predicted: Array
    squared: Array
    open_weight: Array
    open_squares: Array
    residuals: Array
    sampled: csr_matrix


class Estimates(NamedTuple):
    """Sets by labels; `low` and `high` are NaN where too few were `checked`.

    `checked` and `unlabelled` have a count for each set, and `spread` is the variance of one
    random answer's error, at the label where that is greatest.
    """

    share: Array
    low: Array
    high: Array
    checked: Array
    unlabelled: Array
    spread: Array


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.maximum(bottom, _TINY))


def _error_quantiles(
    evidence: Evidence, masses: csr_matrix, level: float
) -> tuple[Array, Array, Array]:
    """The ends of the interval for the mean residual, and the residuals' variance.

    A rare label is often never missed in the sample, and the usual interval then has no width. So
    this is a Bayesian bootstrap (Rubin 1981) with part of an answer that was missed and part of one
    that was wrongly predicted. With nothing to predict from, it is near Jeffreys's interval.
    """
    from scipy.stats import pearson3

    predicted, squared = evidence.predicted, evidence.squared
    missed = 1 - _ratio(predicted - squared, evidence.open_weight[:, None] - predicted)
    mistaken = -_ratio(squared, predicted)
    total = np.asarray(masses.sum(axis=1)) + 2 * _PRIOR_MASS

    def moment(power: int) -> Array:
        prior = _PRIOR_MASS * (missed**power + mistaken**power)
        return np.asarray((masses @ evidence.residuals**power + prior) / total)

    mean, second, third = moment(1), moment(2), moment(3)
    variance = np.maximum(second - mean**2, _TINY)
    error = np.sqrt(variance / (total + 1))
    cubed = 2 * (third - 3 * mean * second + 2 * mean**3) / ((total + 1) * (total + 2))
    skew = np.clip(cubed / error**3, -4, 4)
    # The unlabelled documents are few enough to differ from their own expectation.
    unlabelled = _ratio(evidence.open_weight**2, evidence.open_squares)[:, None]
    error *= np.sqrt(1 + total / np.maximum(unlabelled, 1))
    low, high = (pearson3.ppf(end, skew) for end in ((1 - level) / 2, (1 + level) / 2))
    return mean + error * low, mean + error * high, variance


def estimate(evidence: Evidence, level: float = 0.95) -> Estimates:
    """Each label's share of each set, with an interval."""
    sampled = evidence.sampled
    weights = np.asarray(sampled.sum(axis=1))
    squares = np.asarray(sampled.power(2).sum(axis=1))
    masses = csr_matrix(sampled.multiply(_ratio(weights, squares)))  # Kish's effective size.
    checked = np.asarray((sampled > 0).sum(axis=1)).ravel()
    is_checked = (checked >= LEAST_CHECKED)[:, None]
    open_weight = evidence.open_weight[:, None]
    whole = evidence.known_weight[:, None] + open_weight

    def corrected(residual: Array) -> Array:
        rest = np.clip(evidence.predicted + open_weight * residual, 0, open_weight)
        return np.where(whole > 0, _ratio(evidence.known + rest, whole), np.nan)

    residual = _ratio(sampled @ evidence.residuals, weights) * is_checked
    share = corrected(residual)
    low, high, variance = _error_quantiles(evidence, masses, level)
    has_interval = is_checked | (open_weight == 0)
    expected = _ratio(evidence.predicted - evidence.squared, open_weight)
    low = np.where(has_interval, np.minimum(corrected(low), share), np.nan)
    high = np.where(has_interval, np.maximum(corrected(high), share), np.nan)
    # Raising a negative share to zero must not add to the total.
    total = _ratio(evidence.known + evidence.predicted + open_weight * residual, whole).sum(axis=1)
    share = share * np.clip(_ratio(total, share.sum(axis=1)), 0, 1)[:, None]
    return Estimates(
        np.fmax(share, low),
        low,
        high,
        checked,
        _ratio(evidence.open_weight**2, evidence.open_squares),
        np.where(is_checked, variance, expected).max(axis=1, initial=0),
    )


def answers_needed(found: Estimates, sizes: Array, margin: float, level: float = 0.95) -> Array:
    """For each set, about how many more of its documents must be checked to reach a margin.

    The margin is half of the widest interval. `sizes` are the sets' numbers of documents.
    """
    from scipy.stats import norm

    checked, left = np.maximum(found.checked, 1), found.unlabelled
    reached = (found.high - found.low).max(axis=1, initial=0) / 2
    # The squared margin is a constant times (1 / checked - 1 / all that could be checked).
    measured = _ratio(reached**2, 1 / checked - 1 / (checked + left))
    foreseen = (norm.ppf((1 + level) / 2) * _ratio(left, sizes)) ** 2 * found.spread
    constant = np.where(np.isnan(reached), foreseen, measured)
    wanted = 1 / (_ratio(np.full(len(left), margin**2), constant) + 1 / (checked + left))
    more = np.ceil(np.maximum(wanted, LEAST_CHECKED) - found.checked).clip(1, np.ceil(left))
    return np.where(reached <= margin, 0, more).astype(np.int64)


def countable(learner: Learner) -> Array:
    """True for the documents that have text or a label.

    Those with no known word count: "Nothing" is a whole kind of answer, and is all stop words.
    """
    counted = ~learner.collection.is_blank
    counted[learner.rows] = True
    return np.asarray(counted)


def expected_labels(judge: Learner, rows: Array, scale: float | None = None) -> Array:
    """The labels' probabilities. A document that cannot be read gets those of the average one."""
    shares = judge.probabilities(rows, scale)
    is_unreadable = ~judge.collection.is_readable[rows]
    typical = judge.collection.sample[0]
    if is_unreadable.any() and len(typical):
        shares[is_unreadable] = judge.probabilities(typical, scale).mean(axis=0)
    return shares


def answers_of_copies(learner: Learner, rows: Array) -> Array:
    """For each of these labelled documents and their copies, its place among the answers.

    A copy takes the latest answer to its text, unless it has its own. `rows` are in order.
    """
    prints = learner.collection.prints
    answered = prints[learner.rows]
    order = np.argsort(answered, kind="stable")
    places = order[np.searchsorted(answered[order], prints[rows], "right") - 1]
    places[np.searchsorted(rows, learner.rows)] = np.arange(len(learner.rows))
    return np.asarray(places)


def chances_of_draw(learner: Learner, rows: Array, n_open: int) -> tuple[Array, Array]:
    """For each random answer, its text's copies, and the chance that none of them was drawn."""
    prints = learner.collection.prints
    texts, counts = np.unique(prints[np.isin(prints, prints[rows])], return_counts=True)
    copies = counts[np.searchsorted(texts, prints[rows])]
    return copies, (1 - len(rows) / (len(rows) + n_open + 1)) ** copies


def _copy_weights(learner: Learner, rows: Array, n_open: int) -> Array:
    """How much each random answer says of the rest (Horvitz and Thompson 1952).

    A text with many copies was all but sure to be drawn, and its copies are now known.
    """
    copies, passed_over = chances_of_draw(learner, rows, n_open)
    return np.asarray(_ratio(copies * passed_over, 1 - passed_over))


def gather(learner: Learner, audited: Array, members: csr_matrix) -> Evidence:
    """The evidence on some sets of documents.

    Args:
        audited: The places, among the answers, of those that make a fair random sample.
        members: Sets by documents, with each member's weight.
    """
    prints, given = learner.collection.prints, learner.given.astype(np.float64)
    columns = members.tocsc()
    answered = prints[learner.rows]
    is_known = np.isin(prints, answered)
    counted = countable(learner)
    known, unknown = np.flatnonzero(counted & is_known), np.flatnonzero(counted & ~is_known)
    places = answers_of_copies(learner, known)

    residuals = given[audited]
    judges = []
    for fold in range(min(_FOLDS, len(audited))):
        held = audited[fold::_FOLDS]
        judges.append(learner.knowing(~np.isin(answered, answered[held])))
        residuals[fold::_FOLDS] -= expected_labels(judges[-1], learner.rows[held], learner.scale)
    judges = judges or [learner]

    predicted, squared = np.zeros((2, members.shape[0], given.shape[1]))
    for start in range(0, len(unknown), SIZES.label_batch_rows):
        rows = unknown[start : start + SIZES.label_batch_rows]
        shares = np.mean([expected_labels(judge, rows, learner.scale) for judge in judges], axis=0)
        predicted += columns[:, rows] @ shares
        squared += columns[:, rows] @ shares**2

    drawn = learner.rows[audited]
    return Evidence(
        known=columns[:, known] @ given[places],
        known_weight=np.asarray(columns[:, known].sum(axis=1)).ravel(),
        predicted=predicted,
        squared=squared,
        open_weight=np.asarray(columns[:, unknown].sum(axis=1)).ravel(),
        open_squares=np.asarray(columns[:, unknown].power(2).sum(axis=1)).ravel(),
        residuals=residuals,
        sampled=csr_matrix(columns[:, drawn].multiply(_copy_weights(learner, drawn, len(unknown)))),
    )
