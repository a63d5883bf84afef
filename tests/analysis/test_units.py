"""Documents that are not independent make no findings, and real differences are still found."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import themery
from tests.correlated import drawn, overlapping_topics, with_columns
from tests.themed import themed_corpus, themed_frame, true_model
from themery import ThemeryError, analysis
from themery.analysis.statistics.intervals import Sums, intervals
from themery.core.corpus import Corpus
from themery.inference.regression.units import find_unit
from themery.views.charts.topics import trend_chart
from themery.views.summaries import spark_path

TOPICS = overlapping_topics(4)
COUNTRIES = np.repeat(np.arange(14), 20)


def fitted(corpus):
    return themery.LDA(4, max_sweeps=30, n_jobs=1).fit(corpus).model_


def missed(found):
    truth = found.table["topic"].replace_strict(found.overall)
    return ((found.table["low"] > truth) | (found.table["high"] < truth)).mean()


@pytest.fixture(scope="module")
def panel():
    means = np.random.default_rng(0).normal(size=(14, 4))[COUNTRIES]
    corpus = drawn(TOPICS, means, np.eye(4) / 4, 80)[0]
    return corpus, fitted(corpus)


def tossed(corpus, seed):
    ranks = np.random.default_rng(seed).permutation(14)[COUNTRIES]
    columns = {"side": np.where(ranks < 7, "a", "b"), "year": 2001 + ranks % 2}
    return with_columns(corpus, country=[f"c{each}" for each in COUNTRIES], **columns)


@pytest.mark.parametrize("compare, column", [(analysis.groups, "side"), (analysis.trends, "year")])
def test_countries_split_by_a_coin_do_not_differ(panel, compare, column):
    corpus, model = panel
    draws = [tossed(corpus, seed) for seed in range(15)]
    found = [compare(model, each, column) for each in draws]
    assert np.mean([missed(each) for each in found]) <= 0.08
    assert found[0].clustered_by == "country" and "'country'" in found[0].note
    assert np.mean([missed(compare(model, each, column, unit="none")) for each in draws]) > 0.25


def test_effects_are_clustered_by_the_country(panel):
    corpus = tossed(panel[0], 0)
    model = themery.CorrelatedTopics(4, covariates="side", n_jobs=1).fit(corpus).model_
    found = analysis.covariate_effects(model)
    named = analysis.covariate_effects(model, corpus=corpus, unit="country")
    apart = analysis.covariate_effects(model, corpus=corpus, unit="none")
    assert found["unit"].to_list() == ["country"] * 4 and not found["clear"].any()
    assert named["error"].to_list() == pytest.approx(found["error"].to_list(), rel=0.1)
    assert (apart["error"] < found["error"] / 2).all()


def test_a_column_that_explains_nothing_is_no_unit_and_a_planted_difference_is_found():
    means = np.outer(COUNTRIES < 7, [1, 0, 0, 0])
    columns = {"side": COUNTRIES < 7, "country": COUNTRIES.astype(str)}
    corpus = drawn(TOPICS, means, np.eye(4) / 4, 80, metadata=columns)[0]
    model = fitted(corpus)
    assert analysis.groups(model, corpus, "side").clustered_by is None
    assert missed(analysis.groups(model, corpus, "side", unit="country")) >= 0.25
    with pytest.raises(ThemeryError, match="both the groups and the unit"):
        analysis.groups(model, corpus, "side", unit="side")


def test_copies_change_neither_a_share_nor_its_interval():
    frame = themed_frame()
    copies = frame[[0] * 50].with_columns(
        id=pl.format("copy{}", pl.int_range(50)), text=pl.format("RT @a: {}", "text")
    )
    once, copied = (
        analysis.trends(true_model(corpus), corpus, period="month").table.drop_nulls("share")
        for corpus in map(themed_corpus, [frame, pl.concat([frame, copies])])
    )
    assert copied["sources"].equals(once["sources"])
    assert copied["documents"][0] == once["documents"][0] + 50
    for name in ("share", "low", "high"):
        assert copied[name].to_list() == pytest.approx(once[name].to_list())


def test_translations_are_one_source():
    corpus = themed_corpus(themed_frame().with_columns(story=pl.int_range(100) // 2))
    model = true_model(corpus)
    model = replace(model, settings={**model.settings, "link": "story"})
    trend = analysis.trends(model, corpus, period="year")
    assert trend.of(7).select("documents", "sources").row(0) == (99, 50)
    assert "49 documents repeat or translate another, wholly or in large part" in trend.note


def test_a_topic_that_has_long_been_absent_has_a_narrow_band():
    years = np.repeat(np.arange(60), 3)
    shares = np.where((years < 20) & (np.arange(180) % 3 == 0), 0.42, 0.00004)
    (sums := Sums(60, 1)).add(shares[:, None], years)
    high = intervals(sums.spread(), 0.95, in_time=True)[1]
    peak, unrelated = shares[:3].mean(), intervals(sums.spread(), 0.95)[1]
    assert high[30:].max() < peak < unrelated[30:].min()
    assert high[30:].max() < unrelated[30:].min() / 3
    assert high[:20] == pytest.approx(unrelated[:20])


def test_a_thin_first_day_shapes_neither_sparkline_nor_chart():
    days = [date(2024, 1, 1) + timedelta(0 if row < 1 else 1 + row % 4) for row in range(100)]
    corpus = themed_corpus(themed_frame().with_columns(day=pl.Series(days)))
    model = true_model(corpus)
    trend = analysis.trends(model, corpus, period="day")
    assert trend.of(7)["thin"].to_list() == [True] + [False] * 4
    assert spark_path(trend.of(7)).startswith("M25.5 ")
    chart = trend_chart(model, trend, [7])
    assert chart.figure.data["point"][0] == trend.of(7)["high"][1:].max() < trend.of(7)["share"][0]
    assert "<svg" in chart.svg()


def test_three_thousand_years_of_days_are_refused():
    days = pl.Series([date(1, 1, 1), date(3000, 1, 1)] * 50)
    corpus = with_columns(themed_corpus(), day=days)
    with pytest.raises(ThemeryError, match="longer period"):
        analysis.trends(true_model(corpus), corpus, "day", "day")


def test_blanks_in_another_column_do_not_hide_the_unit():
    towns = [town for town in "abcdef" for _ in range(5)]
    corpus = Corpus.from_tokens([["word"]] * 30, {"note": [""] * 30, "town": towns})
    assert find_unit(corpus, np.arange(30), np.arange(30), np.arange(30) // 15).column == "town"
