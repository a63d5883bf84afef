from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import themery
from tests.correlated import drawn, found_as, linked, overlapping_topics, with_columns
from themery.analysis.statistics.effects import covariate_effects
from themery.core.documents import Documents, Parents

TOPICS, COVARIANCE = overlapping_topics(4), 2 * linked(4, [(0, 3)])
SHIFT = np.array([0.7, -0.7, 0, 0])


def fit(corpus, *covariates):
    return themery.CorrelatedTopics(4, covariates=covariates, n_jobs=1).fit(corpus).model_


def in_planted_order(model, covariate):
    table = covariate_effects(model, covariate).sort("topic")
    return table[found_as(model, TOPICS)]


def treated(n_documents, length, seed):
    rng = np.random.default_rng([seed, 1])
    flags = rng.random(n_documents) < 0.4
    columns = {"treated": flags, "shuffled": rng.permutation(flags)}
    return drawn(TOPICS, np.outer(flags, SHIFT), COVARIANCE, length, seed, columns)[0]


def test_a_planted_effect_is_found_and_a_shuffled_one_is_not():
    model = fit(treated(1500, 60, 0), "treated", "shuffled")
    real = in_planted_order(model, "treated")
    assert real["comparison"][0] == "true vs false"
    assert real["low"][0] > 0 > real["high"][1]
    assert not covariate_effects(model, "shuffled", level=0.99)["clear"].any()


@pytest.mark.parametrize("length", [10, 80])
def test_intervals_cover_the_truth_as_often_as_they_claim(length):
    scores = np.random.default_rng(0).multivariate_normal(np.zeros(4), COVARIANCE, 200_000)
    truth = (softmax(scores + SHIFT, axis=1) - softmax(scores, axis=1)).mean(axis=0)
    covered = []
    for seed in range(20):
        model = fit(treated(400, length, seed), "treated", "shuffled")
        for name, value in (("treated", truth), ("shuffled", 0)):
            low, high = in_planted_order(model, name).select("low", "high").to_numpy().T
            covered += list((low < value) & (value < high))
    assert 0.89 <= np.mean(covered) < 0.995


def test_effects_are_least_squares_in_each_columns_own_units():
    rng, n = np.random.default_rng(0), 600
    party = rng.choice(["Green", "Red", "Blue"], n, p=[0.2, 0.5, 0.3])
    age, days = rng.integers(20, 70, n), rng.integers(0, 1500, n)
    dates = [date(2001, 1, 1) + timedelta(int(day)) for day in days]
    corpus = with_columns(treated(n, 50, 1), party=party, age=age, date=dates)
    model = fit(corpus, "Party", "age", "date")
    design = np.c_[np.ones(n), party == "Blue", party == "Green", age / 10, days / 365.25]
    expected = np.linalg.lstsq(design, model.doc_topic)[0][1:]
    table = covariate_effects(model)
    comparisons = ["Blue vs Red", "Green vs Red", "10 more", "1 year later"]
    assert table["comparison"].unique(maintain_order=True).to_list() == comparisons
    for name, row in zip(comparisons, expected, strict=True):
        assert_allclose(table.filter(comparison=name).sort("topic")["effect"], row, atol=3e-4)


def test_passages_and_copies_of_one_document_are_not_more_evidence():
    whole = treated(120, 80, 2)
    rows = np.repeat(np.arange(120), 8)
    copies = whole.take(rows)
    copies = replace(copies, documents=replace(copies.documents, ids=Documents.numbered(960).ids))
    passages = replace(copies, parents=Parents(whole.documents, rows, np.zeros(960, np.int64)))
    once, cut, copied = (
        in_planted_order(fit(corpus, "treated"), "treated") for corpus in (whole, passages, copies)
    )
    assert cut["documents"][0] == once["documents"][0]
    assert_allclose(cut["error"], once["error"], rtol=0.1)
    assert_allclose(copied["error"], once["error"], rtol=0.1)


def test_a_level_with_one_document_is_never_clear_and_an_empty_document_may_be_blank():
    corpus = treated(200, 50, 3)
    corpus = corpus.keep_tokens(corpus.token_rows() != 1)
    model = fit(with_columns(corpus, kind=["rare", None] + ["a", "b"] * 99), "kind")
    rare = covariate_effects(model).filter(pl.col("comparison").str.starts_with("rare"))
    assert rare["documents"].to_list() == [1] * 4
    assert rare["high"].is_finite().all() and not rare["clear"].any()


def test_what_has_no_effects_says_why():
    corpus = treated(60, 20, 0)
    with pytest.raises(themery.ThemeryError, match="no covariates"):
        covariate_effects(fit(corpus))
    with pytest.raises(themery.ThemeryError, match="Try 'treated'"):
        covariate_effects(fit(corpus, "treated"), "age")
    with pytest.raises(themery.ThemeryError, match="needs a correlated model"):
        covariate_effects(themery.AnchorWords(4).fit(corpus).model_)


def test_rounding_is_no_effect_on_an_only_topic():
    corpus = drawn(TOPICS, np.zeros((60, 4)), COVARIANCE, 20, metadata={"side": [*"aab"] * 20})[0]
    model = themery.CorrelatedTopics(1, covariates="side", n_jobs=1).fit(corpus).model_
    assert not covariate_effects(model)["clear"].any()
