from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import themery
from tests.correlated import drawn, found_as, linked, overlapping_topics, with_columns
from tests.planted import corpus_of
from tests.sampled import Interrupter
from themery import CorrelatedTopics
from themery.core.errors import Cancelled
from themery.core.sizes import SIZES
from themery.inference.transform import infer
from themery.models.correlated.e_step import centred

TOPICS, N = overlapping_topics(5), 900
COVARIANCE = 2 * linked(5, [(0, 4)], 0.85)
SIDES = np.array(["left", "left", "right"] * (N // 3))
DATES = [date(2020, 1, 1) + timedelta(row) for row in range(N)]


@pytest.fixture(scope="module")
def planted():
    means = np.outer(SIDES == "right", [0, 1.5, 0, 0, 0])
    return drawn(TOPICS, means, COVARIANCE, 120, metadata={"side": SIDES, "date": DATES})


@pytest.fixture(scope="module")
def fitted(planted):
    return CorrelatedTopics(5, covariates=["side", "date"], n_jobs=1).fit(planted[0])


def documents_like(corpus, lists, **columns):
    made = themery.Corpus.from_tokens(lists, columns or None)
    return made.with_vocabulary(corpus.vocabulary)


def test_it_recovers_the_topics_shares_and_covariance(planted, fitted):
    model = fitted.model_
    order = found_as(model, TOPICS)
    assert model.parts["fit"]["converged"]
    assert np.abs(model.topic_word[order] - TOPICS).sum(axis=1).max() < 0.2
    assert np.abs(model.doc_topic[:, order] - planted[1]).mean() < 0.03
    covariance = model.parts["correlation"]["covariance"][np.ix_(order, order)]
    assert_allclose(covariance, centred(COVARIANCE), atol=0.35)
    assert_array_equal(fitted.transform(planted[0]), model.doc_topic)


def test_a_new_document_is_expected_to_hold_the_topics_that_go_with_its_own(planted, fitted):
    shares = fitted.transform([["w0", "w1", "w2", "w3"]])[0, found_as(fitted.model_, TOPICS)]
    assert shares[4] > 1.5 * max(shares[2], shares[3])


def test_full_shrinkage_forgets_the_correlations(planted):
    model = CorrelatedTopics(5, shrinkage=1, n_jobs=1).fit(planted[0]).model_
    order = found_as(model, TOPICS)
    assert model.parts["correlation"]["covariance"][order[0], order[4]] < 0


def test_one_word_names_its_topic_whatever_the_prior_expects(planted, fitted):
    part = fitted.model_.parts["correlation"]
    sure = replace(
        fitted.model_, parts={"correlation": part | {"covariance": part["covariance"] / 9}}
    )
    words = documents_like(planted[0], [[f"w{20 * k}"] for k in range(5)], side=["right"] * 5)
    assert infer(sure, words, 1).main_topics.tolist() == found_as(sure, TOPICS)


def test_new_values_and_missing_columns_count_as_average(planted, fitted):
    model, heard = fitted.model_, Interrupter()
    topic, sides = found_as(model, TOPICS)[1], ["left", " right ", "centre", None]
    new = documents_like(planted[0], [["w100", "w101"]] * 4, side=sides)
    left, right, unseen, blank = infer(model, new, 1, heard).doc_topic[:, topic]
    assert left < unseen == blank < right
    assert "'centre'" in heard.notes[0] and "rows 3, 4" in heard.notes[0]
    assert "no column 'date'" in heard.notes[1]
    assert fitted.transform([["w100", "w101"]])[0, topic] == unseen


def test_dates_may_come_as_text_and_are_not_extrapolated(planted, fitted):
    lists, last = [["w0", "w30"]] * 2, DATES[-1]
    typed = fitted.transform(
        documents_like(planted[0], lists, Date=[last.isoformat(), "2100-01-01"])
    )
    real = fitted.transform(documents_like(planted[0], lists, date=[last, DATES[0]]))
    assert_array_equal(typed, real[[0, 0]])
    assert not np.array_equal(real[0], real[1])


def test_many_small_tasks_give_the_same_bits_on_any_threads(planted, monkeypatch):
    monkeypatch.setattr(SIZES, "correlated_task", 30_000)
    one, three = (
        CorrelatedTopics(5, covariates="side", max_iter=4, n_jobs=threads).fit(planted[0]).model_
        for threads in (1, 3)
    )
    assert_array_equal(one.word_weights, three.word_weights)
    assert_array_equal(one.doc_weights, three.doc_weights)
    for name in ("covariance", "effects", "errors"):
        assert_array_equal(one.parts["correlation"][name], three.parts["correlation"][name])


def test_an_interrupted_fit_resumes_to_the_same_result(planted, fitted):
    estimator = CorrelatedTopics(5, covariates=["side", "date"], n_jobs=1)
    monitor = Interrupter(4, stage="Fitting")
    with pytest.raises(Cancelled):
        estimator.fit(planted[0], monitor=monitor)
    monitor.seen.clear()
    resumed = estimator.fit(planted[0], monitor=monitor).model_
    assert monitor.seen[0] == 4
    assert_array_equal(resumed.word_weights, fitted.model_.word_weights)
    assert_array_equal(resumed.doc_weights, fitted.model_.doc_weights)


def test_no_tolerance_runs_every_pass(planted):
    assert CorrelatedTopics(5, max_iter=7, tol=0, n_jobs=1).fit(planted[0]).n_iter_ == 7


def test_a_hundred_topics_and_short_texts():
    topics = overlapping_topics(100)
    corpus, _ = drawn(topics, np.zeros((2000, 100)), 16 * np.eye(100), 15)
    model = CorrelatedTopics(100, max_iter=5, n_jobs=1).fit(corpus).model_
    assert len({int(model.top_word_ids(topic, 1)[0]) // 20 for topic in range(100)}) > 90
    assert np.isfinite(model.doc_topic).all()


@pytest.mark.parametrize(
    ("documents", "n_topics"),
    [([[0], [1], [0], []], 2), ([[0, 1, 2]], 4), ([[0, 1], [1, 2]], 1), ([[0, 0]] * 9, 3)],
)
def test_tiny_corpora_fit(documents, n_topics):
    shares = CorrelatedTopics(n_topics, n_jobs=1).fit_transform(corpus_of(documents))
    assert_allclose(shares.sum(axis=1), [1 if document else 0 for document in documents])


COLUMNS = {
    "side": SIDES,
    "gappy": [None, " ", *SIDES[2:]],
    "amount": [1.0, 2.0, np.inf, np.nan] + [3.0] * (N - 4),
    "same": ["x"] * N,
    "is_left": SIDES == "left",
    "row": np.arange(N),
    "title": [f"Post {row}" for row in range(N)],
    "tags": [["a"]] * N,
    "score": np.sin(np.arange(N)),
    "doubled": 2 * np.sin(np.arange(N)) + 1,
    "pair": [f"p{row // 2}" for row in range(N)],
    "other_pair": [f"p{row % 400}" for row in range(N)],
}


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (["amount"], "'amount' has no number in rows 3, 4"),
        (["same"], "'same' is 'x' in every document"),
        (["side", "score", "is_left"], "'side', 'is_left' are collinear"),
        (["score", "side", "doubled"], "'score', 'doubled' are collinear"),
        (["row"], "like an id"),
        (["title"], "like an id"),
        (["tags"], "one number, name, date"),
        (["pair", "other_pair"], "the limit is 500"),
        (["sides"], "no column 'sides'. Try 'side'"),
        (np.ones((N, 2)), "names of the corpus's metadata columns"),
        (pl.DataFrame({"side": SIDES}), "names of the corpus's metadata columns"),
    ],
)
def test_unfit_covariates_are_refused(planted, covariates, message):
    with pytest.raises(themery.ThemeryError, match=message):
        CorrelatedTopics(5, covariates=covariates).fit(with_columns(planted[0], **COLUMNS))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shrinkage": 2}, "shrinkage"),
        ({"max_iter": 0}, "max_iter"),
        ({"n_components": 501}, "500"),
    ],
)
def test_bad_settings_are_refused(planted, settings, message):
    with pytest.raises(themery.ThemeryError, match=message):
        CorrelatedTopics(**settings).fit(planted[0])


def test_a_misshapen_part_never_reaches_a_kernel(planted, fitted):
    part = fitted.model_.parts["correlation"] | {"covariance": np.eye(3)}
    with pytest.raises(themery.ThemeryError, match="do not match"):
        infer(replace(fitted.model_, parts={"correlation": part}), planted[0])
