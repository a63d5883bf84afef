import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import fractional_matrix_power

from themery.inference.regression.clustered_errors import clustered_regression

SIZES = [1, 1, 2, 3, 3, 5, 8, 8, 12, 15, 20, 25, 30, 40]
CLUSTERS = np.repeat(np.arange(14), SIZES)


def by_the_book(design, outcome, clusters):
    """Bell and McCaffrey's formulas, with every matrix written out."""
    bread = np.linalg.inv(design.T @ design)
    maker = np.eye(len(design)) - design @ bread @ design.T
    columns = []
    for cluster in np.unique(clusters):
        own = clusters == cluster
        adjustment = fractional_matrix_power(maker[np.ix_(own, own)], -0.5).real
        columns.append(maker[:, own] @ adjustment @ design[own] @ bread)
    terms = np.transpose(columns, (2, 1, 0))
    values = [np.linalg.eigvalsh(each.T @ each) for each in terms]
    freedom = [each.sum() ** 2 / np.square(each).sum() for each in values]
    return bread @ design.T @ outcome, np.linalg.norm(outcome @ terms, axis=1), freedom


@pytest.mark.parametrize("weighted", [False, True])
def test_errors_and_freedom_are_bell_and_mccaffreys(weighted):
    rng = np.random.default_rng(0)
    clusters = rng.permutation(CLUSTERS)
    n = len(clusters)
    design, outcomes = np.c_[np.ones(n), clusters % 2, rng.normal(size=n)], rng.random((n, 2))
    weights = rng.uniform(0.1, 1, n) if weighted else np.ones(n)
    fit, roots = clustered_regression(design, outcomes, clusters, weights), np.sqrt(weights)
    expected = by_the_book(design * roots[:, None], outcomes[:, 1] * roots, clusters)
    assert_allclose([fit.estimates[:, 1], fit.errors[:, 1], fit.freedom], expected)


def test_lone_rows_give_welchs_error_and_weighted_copies_change_nothing():
    outcomes, side = np.random.default_rng(0).random((30, 1)), np.arange(30) < 10
    design = np.c_[np.ones(30), side]
    fit = clustered_regression(design, outcomes, np.arange(30))
    welch = stats.ttest_ind(outcomes[side], outcomes[~side], equal_var=False).statistic
    student = stats.ttest_ind(outcomes[side], outcomes[~side]).statistic
    assert_allclose(fit.estimates[1] / [fit.errors[1], fit.classical_errors[1]], [welch, student])
    rows = np.r_[np.arange(30), [3] * 9]
    copied = clustered_regression(design[rows], outcomes[rows], rows, 1 / np.bincount(rows)[rows])
    for ours, theirs in zip(copied, fit, strict=True):
        assert_allclose(ours, theirs)


def test_intervals_hold_with_fourteen_unequal_units():
    rng = np.random.default_rng(0)
    outcomes = 0.5 * rng.normal(size=(14, 4000))[CLUSTERS] + rng.normal(size=(len(CLUSTERS), 4000))
    fit = clustered_regression(np.c_[np.ones(len(CLUSTERS)), CLUSTERS % 2], outcomes, CLUSTERS)
    missed = np.abs(fit.estimates[1]) > stats.t.ppf(0.975, fit.freedom[1]) * fit.errors[1]
    assert 0.03 < missed.mean() < 0.07
