import numpy as np
import pytest
from scipy.stats import beta

from benchmarks.label_shares import checked, population, simulated
from themery.labelling.agreement import alpha_interval, krippendorff_alpha
from themery.labelling.shares import answers_needed


@pytest.mark.parametrize(("n_groups", "bias"), [(1, 0), (1, 0.5), (2, 0)])
def test_intervals_cover_and_are_a_third_narrower_than_the_check_alone(n_groups, bias):
    covered, rare, width = simulated(200 * n_groups, 400, bias, n_groups)
    assert 93 <= covered <= 97
    assert 93 <= rare <= 97
    assert width < 2 / 3


def test_weighted_intervals_cover_the_weighted_share():
    assert 93 <= simulated(400, 200, weighted=True)[0] <= 97.5


def test_with_nothing_to_predict_from_the_interval_is_that_of_a_proportion():
    truth = np.zeros((100_000, 1))
    truth[:12] = 1
    found = checked(truth, np.full(truth.shape, 0.5), np.ones((1, len(truth))), np.arange(100))
    ends = [found.low[0, 0], found.share[0, 0], found.high[0, 0]]
    assert ends == pytest.approx(
        [beta.ppf(0.025, 12.5, 88.5), 0.12, beta.ppf(0.975, 12.5, 88.5)], abs=0.002
    )


def test_the_answers_said_to_be_needed_reach_the_margin():
    rng, members, margins = np.random.default_rng(1), np.ones((1, 3000)), []
    for _ in range(30):
        truth, predicted = population(3000, rng)
        first = checked(truth, predicted, members, np.arange(100))
        more = answers_needed(first, np.array([3000]), 0.02)[0]
        then = checked(truth, predicted, members, np.arange(100 + more))
        margins.append(np.max(then.high - then.low) / 2)
    assert np.mean(margins) == pytest.approx(0.02, rel=0.15)


def test_alpha_is_that_of_krippendorffs_own_example():
    """Four coders with gaps, from "Computing Krippendorff's alpha-reliability" (2011)."""
    coders = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[value for value in unit if value != "."] for unit in zip(*coders, strict=True)]
    assert krippendorff_alpha([unit for unit in units if unit[1:]]) == pytest.approx(
        0.743, abs=5e-4
    )


def test_alpha_finds_nothing_in_guesses_and_needs_two_values():
    guesses = np.random.default_rng(0).choice(3, (500, 2), p=[0.8, 0.1, 0.1]).tolist()
    low, high = alpha_interval(guesses)
    assert -0.15 < low < 0 < high < 0.15
    assert krippendorff_alpha([["a", "a"], ["b", "b"]]) == 1
    assert krippendorff_alpha([["a", "a"]] * 5) is None
