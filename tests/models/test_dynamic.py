"""The dynamic model: its Newton step against an optimiser, and planted drift."""

from dataclasses import replace
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.model_selection import GridSearchCV

import themery
from tests.drifting import FALLS, RISES, YEARS, drifting_corpus, topic_with
from tests.sampled import Interrupter
from themery import LDA, Corpus, DynamicTopics, ThemeryError
from themery.analysis import colour_document, left_to_right, quote_documents
from themery.analysis.statistics.drift import changing_words, in_period, period_words, word_history
from themery.core.errors import Cancelled, DamagedError, EditError
from themery.models.dynamic.fit import smooth_paths, step_precisions
from themery.models.dynamic.part import TimePart
from themery.models.dynamic.timeline import Timeline

SLICES = np.array([[8.0, 1, 1], [4, 4, 2], [1, 8, 1]])
TRAIN, TEST = drifting_corpus(600), drifting_corpus(300, seed=1)


@pytest.fixture(scope="module")
def fitted():
    return DynamicTopics(3, n_jobs=1).fit(TRAIN)


def improved(counts, variance, middles=None, n_steps=200):
    middles = np.arange(len(counts)) if middles is None else middles
    links, paths = step_precisions(middles, variance), np.zeros(counts.shape)
    return smooth_paths(counts, np.zeros(counts.shape[1]), links, paths, n_steps)


def with_column(corpus, **columns):
    return replace(corpus, documents=replace(corpus.documents, metadata=pl.DataFrame(columns)))


def test_the_worked_example():
    found = improved(SLICES, 0.5)
    assert found.log_posterior == pytest.approx(-25.906641, abs=1e-6)
    expected = [
        [0.659174, 0.211488, 0.129338],
        [0.416403, 0.421036, 0.162561],
        [0.205987, 0.671777, 0.122237],
    ]
    assert_allclose(found.chances, expected, atol=1e-6)


def test_with_no_variance_all_periods_agree():
    assert np.ptp(improved(SLICES, 1e-8).chances, axis=0).max() < 1e-6


def test_uneven_periods_reach_an_optimisers_maximum_and_never_fall():
    counts = np.random.default_rng(0).poisson([300, 0.3, 5, 0, 20], (4, 5)).astype(float)
    middles, variance = np.array([0, 1, 5, 5.5]), 0.3

    def loss(flat):
        paths = flat.reshape(counts.shape)
        steps = (np.diff(paths, axis=0) ** 2).sum(axis=1) / (variance * np.diff(middles))
        return (steps.sum() + paths[0] @ paths[0] / 5) / 2 - np.sum(counts * log_softmax(paths, 1))

    scores = [improved(counts, variance, middles, n).log_posterior for n in (1, 2, 3, 5, 9, 500)]
    assert scores == sorted(scores)
    assert scores[-1] == pytest.approx(-minimize(loss, np.zeros(20)).fun, abs=1e-5)


def test_an_empty_period_is_the_same_as_a_longer_step():
    gapped = improved(np.insert(SLICES, 2, 0, axis=0), 0.5).chances
    assert_allclose(
        gapped[[0, 1, 3]], improved(SLICES, 0.5, np.array([0, 1, 3])).chances, atol=1e-7
    )


def test_the_steps_that_the_counts_determine_match_a_dense_inverse():
    found, differences = improved(SLICES, 0.5), np.diff(np.eye(3), axis=0)
    prior = differences.T @ differences / 0.5 + np.diag([1 / 5, 0, 0])
    spreads = [np.linalg.inv(prior + np.diag(10 * chances)) for chances in found.chances.T]
    left = sum(np.trace(differences @ spread @ differences.T) for spread in spreads) / 0.5
    assert found.freedom == pytest.approx(6 - left)


def test_one_topic_shows_the_planted_crossing(fitted):
    model = fitted.model_
    topic = topic_with(model, RISES)
    history = word_history(model, topic, [RISES, FALLS])["probability"].to_numpy().reshape(2, -1)
    assert fitted.periods_ == list(map(str, YEARS))
    assert_allclose(history, [np.linspace(0.02, 0.38, 6), np.linspace(0.38, 0.02, 6)], atol=0.05)
    assert changing_words(model, topic, 1) == ([FALLS], [RISES])
    assert period_words(model, topic, 1)["word"].gather([0, -1]).to_list() == [FALLS, RISES]
    assert in_period(model, 2005).top_words(topic, 1) == [RISES]
    assert_allclose(TimePart.drift(model).word_probabilities(2).sum(axis=0), 1, rtol=1e-6)
    assert model.parts["fit"]["converged"]


def test_it_beats_static_topics_unless_the_dates_are_shuffled(fitted):
    static = LDA(3).fit(TRAIN).perplexity(TEST)
    assert fitted.perplexity(TEST) < 0.98 * static
    train, test = (
        with_column(corpus, year=corpus.metadata["year"].shuffle(0)) for corpus in (TRAIN, TEST)
    )
    shuffled = DynamicTopics(3).fit(train)
    assert shuffled.perplexity(test) == pytest.approx(static, rel=0.01)
    assert shuffled.drift_ < fitted.drift_ / 10


def test_a_grid_search_keeps_the_dates_in_its_folds():
    search = GridSearchCV(DynamicTopics(3), {"drift": [1e-6, 0.3]}, cv=2, error_score="raise")
    assert search.fit(TRAIN).best_params_ == {"drift": 0.3}


def test_the_learnt_variance_is_the_planted_one():
    rng = np.random.default_rng(0)
    chances = np.exp(log_softmax(np.cumsum(rng.normal(0, 0.2**0.5, (8, 150)), axis=0), 1))
    counts = rng.multinomial(400, np.repeat(chances, 10, axis=0))
    corpus = Corpus.from_counts(counts, map(str, range(150)), {"wave": np.repeat(range(8), 10)})
    assert DynamicTopics(1, time="wave").fit(corpus).drift_ == pytest.approx(0.2, rel=0.15)
    assert DynamicTopics(1, time="wave", drift=0.01).fit(corpus).drift_ == 0.01


def test_threads_change_no_bit(fitted):
    again = DynamicTopics(3, n_jobs=3).fit(TRAIN).model_
    assert_array_equal(again.parts["time"]["shifts"], fitted.model_.parts["time"]["shifts"])
    assert_array_equal(again.doc_topic, fitted.transform(TRAIN))


def test_a_stopped_fit_resumes_to_the_same_result(fitted):
    monitor = Interrupter(2, stage="Following the topics")
    with pytest.raises(Cancelled):
        DynamicTopics(3).fit(TRAIN, monitor=monitor)
    resumed = DynamicTopics(3).fit(TRAIN, monitor=monitor).model_
    assert "after 2 passes" in monitor.notes[-1]
    assert_array_equal(resumed.doc_topic, fitted.model_.doc_topic)


def test_a_new_document_is_read_with_its_own_period(fitted):
    tokens = [[RISES, FALLS, "mibx", "zubx"]]
    rows = Corpus.from_tokens([[RISES] * 8] * 5)

    def score(year):
        return fitted.score(with_column(rows, year=pl.Series([year] * 5)))

    assert score(1800) == score(2000) < score(None) < score(2005) == score(2100)
    assert score(date(2003, 7, 1)) == score("2003") == score(2003.0) == score(2003)
    assert fitted.score(rows) == score(None)
    assert fitted.transform(tokens).shape == (1, 3)


def test_a_gap_keeps_its_place_and_takes_words_from_both_sides():
    model = DynamicTopics(3).fit(TRAIN.take(np.flatnonzero(TRAIN.metadata["year"] != 2002))).model_
    history = word_history(model, topic_with(model, RISES), RISES)
    assert (history["tokens"] == 0).to_list() == [False, False, True, False, False, False]
    assert history["probability"].is_sorted()
    assert len(model.parts["time"]["shifts"]) == 5


def test_blank_dates_are_named_and_no_row_shifts(fitted):
    years = TRAIN.metadata["year"].clone().scatter([4, 9], None)
    with pytest.warns(UserWarning, match=r"'year' is blank for 2 documents \(id 4, 9\)"):
        model = DynamicTopics(3).fit(with_column(TRAIN, year=years)).model_
    assert np.mean(model.main_topics == fitted.model_.main_topics) > 0.98


@pytest.mark.parametrize(
    ("values", "period", "labels"),
    [
        ([date(2023, 11, 30), date(2024, 1, 1)], "month", ["2023-11", "2023-12", "2024-01"]),
        ([datetime(2024, 3, 31, 23), datetime(2024, 4, 1)], "Quarters", ["2024-Q1", "2024-Q2"]),
        (["2024-01-07", " 2024-01-08"], "week", ["2024-W01", "2024-W02"]),
        ([date(1799, 1, 1), date(1800, 1, 1)], "20 years", ["1780–1799", "1800–1819"]),
        ([date(1969, 1, 1), date(1970, 1, 1)], "decade", ["1960s", "1970s"]),
        (
            [date(2024, 6, 1), date(2024, 7, 1)],
            "6 months",
            ["2024-01 to 2024-06", "2024-07 to 2024-12"],
        ),
        (
            [date(1850, 5, 1), date(1920, 5, 1)],
            "1861, 1914",
            ["1850–1860", "1861–1913", "1914–1920"],
        ),
        ([1850, 1920], [1700, 1800, 1914, 2000], ["1800–1913", "1914–1999"]),
        ([date(1949, 1, 1), date(1950, 1, 1)], "5", ["1945–1949", "1950–1954"]),
        ([date(1799, 5, 1), date(1800, 1, 1)], "century", ["1700–1799", "1800–1899"]),
        ([850, 1010], "2 centuries", ["800–999", "1000–1199"]),
        ([19140728, 19150101], "year", ["1914", "1915"]),
        ([1995, 2001], "decade", ["1990–1999", "2000–2009"]),
        (["1", "3"], None, ["1", "2", "3"]),
        ([-5, 5], "10", ["-10 to -1", "0–9"]),
        ([0.2, 0.3, float("nan")], 0.1, ["0.2 to 0.3", "0.3 to 0.4"]),
    ],
)
def test_periods(values, period, labels):
    corpus = Corpus.from_tokens([["a"]] * len(values), {"when": values})
    timeline = Timeline.of(corpus, "When", period)
    assert timeline.labels == labels
    assert timeline.periods_of(corpus)[:2].tolist() == [0, len(labels) - 1]


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        ([1, 2], {"time": None}, "no dates"),
        ([1, 2], {"time": "wen"}, "Try 'when'"),
        ([1, 2], {"time": [1, 2]}, "name of a metadata column"),
        ([None, None], {}, "is blank"),
        (["red", "blue"], {}, "not dates"),
        ([2001, 2002], {"period": "decade"}, "one period"),
        ([2001, 2002], {"period": "month"}, "column of numbers"),
        ([2001, 2002], {"period": 0}, "A period is"),
        ([2001, 2002], {"period": [2002, 2001]}, "must rise"),
        ([date(2001, 1, 1), date(2002, 3, 1)], {"period": 12}, "column of dates"),
        ([date(1001, 1, 1), date(2002, 1, 1)], {"period": "day"}, "limit is 5,000"),
        ([0, 1e300], {"period": 1}, "limit is 5,000"),
        ([1, 2], {"drift": 0}, "drift"),
        ([1, 2], {"max_iter": 0}, "max_iter"),
    ],
)
def test_what_cannot_work_is_named(values, settings, message):
    corpus = Corpus.from_tokens([["a"], ["b"]], {"when": values})
    with pytest.raises(ThemeryError, match=message):
        DynamicTopics(2, **{"time": "when", **settings}).fit(corpus)


def test_passages_take_their_documents_dates():
    texts = [" ".join(tokens) for tokens in TRAIN[:120]]
    frame = pl.DataFrame({"text": texts, "year": TRAIN.metadata["year"][:120]})
    corpus = themery.read(frame, language="en", split=10)
    periods = Timeline.of(corpus, None, None).periods_of(corpus)
    assert len(corpus) > 120
    assert_array_equal(periods + 2000, frame["year"].gather(corpus.parents.rows))


def test_a_project_adds_documents_and_refuses_a_split(tmp_path):
    project = themery.Project.create(tmp_path / "p", TRAIN, DynamicTopics(3))
    with pytest.raises(EditError):
        project.edit(themery.edits.SplitTopic(0))
    project.add(TRAIN[:6])
    assert_array_equal(project.model.doc_topic[-6:], project.model.doc_topic[:6])


def test_new_dates_count_under_any_name(tmp_path):
    texts = [" ".join(tokens) for tokens in TRAIN[:200]]
    frame = pl.DataFrame({"text": texts, "year": TRAIN.metadata["year"][:200]})
    corpus = themery.read(frame, language="en", max_share=1)
    project = themery.Project.create(tmp_path / "p", corpus, DynamicTopics(3))
    renamed, fitted = frame[:1].rename({"year": "written"}), project.model.doc_topic[:1]
    assert_array_equal(project.infer(renamed, date="written").model.doc_topic, fitted)
    project.add(renamed, date="written")
    assert_array_equal(project.model.doc_topic[-1:], fitted)


@pytest.fixture(scope="module")
def moved():
    """`cell` belongs to prisons in the first year, and to phones in the second."""
    rng, documents = np.random.default_rng(0), []
    themes = [["guard", "jail", "bars", "inmate"], ["call", "ring", "dial", "signal"]]
    for year, theme in np.ndindex(2, 2):
        documents += rng.choice(themes[theme] + ["cell"] * 2 * (year == theme), (60, 20)).tolist()
    documents += [["guard", "jail", "cell", "call", "ring"]] * 2
    corpus = Corpus.from_tokens(documents, {"year": [1900] * 120 + [1901] * 120 + [1900, 1901]})
    return DynamicTopics(2).fit(corpus).model_, corpus


def test_words_are_coloured_and_quoted_by_their_own_periods_topics(moved):
    model, corpus = moved
    for document, theme in ((240, "jail"), (241, "ring")):
        topic = topic_with(model, theme)
        assert ("cell", topic) in colour_document(model, corpus, document).pieces
        assert ("cell", topic) in quote_documents(model, corpus, [document], topic)[0].pieces


def test_the_left_to_right_estimate_reads_each_period_with_its_own_topics(moved):
    model, corpus = moved
    early, late = corpus[:120], corpus[120:240]
    for year, some in ((1900, early), (1901, late)):
        wanted = left_to_right(in_period(model, year), some).log_likelihood
        assert left_to_right(model, some).log_likelihood == pytest.approx(wanted, rel=1e-4)


def test_a_damaged_part_or_a_static_model_is_refused(fitted):
    part = fitted.model_.parts["time"]
    for change in ({"words": part["words"] + 1000}, {"shifts": part["shifts"][1:]}):
        with pytest.raises(DamagedError):
            period_words(replace(fitted.model_, parts={"time": part | change}))
    with pytest.raises(ThemeryError, match="DynamicTopics"):
        period_words(in_period(fitted.model_, "2001"))
    with pytest.raises(ThemeryError, match="from 2000 to 2005"):
        in_period(fitted.model_, 1999)
