from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.themed import themed_corpus, themed_frame, true_model
from themery import ThemeryError, analysis
from themery.analysis.statistics.shares import mean_intervals
from themery.core.columns import parent_rows
from themery.views.tables import documents_table

CORPUS = themed_corpus()
MODEL = true_model(CORPUS)


def having(**columns):
    return replace(CORPUS, documents=replace(CORPUS.documents, metadata=pl.DataFrame(columns)))


@pytest.mark.parametrize("split", [None, "paragraphs"])
def test_a_trend_with_a_gap_and_an_incomplete_last_period(split):
    corpus = themed_corpus(split=split)
    model = true_model(corpus)
    trend = analysis.trends(model, corpus, period="month")
    rows = trend.of(2)
    assert rows["period"].to_list() == [f"2024-0{month}" for month in range(1, 6)]
    assert rows["documents"].to_list() == [28, 29, 0, 29, 13] and trend.left_out == 1
    assert rows["partial"].to_list() == [False] * 4 + [True]
    assert rows.row(2)[-3:] == (None, None, None)
    totals = trend.table.drop_nulls("share").group_by("period").agg(pl.sum("share"))
    assert totals["share"].to_list() == pytest.approx([1] * 4)
    may = documents_table(model, corpus).filter(pl.col("day").dt.month() == 5)
    behind = trend.documents(2, "2024-05")
    assert set(behind["id"]) == set(may["id"])
    assert [behind["contribution"].sum(), may["topic_2"].mean()] == pytest.approx(
        [rows["share"][4]] * 2
    )


@pytest.mark.parametrize(
    ("period", "first", "start"),
    [
        ("week", "1961-W52", date(1961, 12, 25)),
        ("quarter", "1961-Q4", date(1961, 10, 1)),
        ("decade", "1960s", date(1960, 1, 1)),
    ],
)
def test_periods_follow_the_calendar(period, first, start):
    corpus = having(day=[date(1961, 12, 31) + timedelta(row) for row in range(100)])
    row = analysis.trends(MODEL, corpus, period=period).table.row(0, named=True)
    assert (row["period"], row["start"], analysis.period_of(first)) == (first, start, period)


def test_years_are_never_cut_finer_and_blank_dates_shift_nothing():
    trend = analysis.trends(MODEL, having(year=[None, *[2001, 2002, 2003] * 33]))
    assert trend.unit == "year" and not trend.table["partial"].any() and trend.left_out == 2
    assert trend.of(2)["share"][0] > 0.7
    with pytest.raises(ThemeryError, match="no dates"):
        analysis.trends(MODEL, having(other=range(100)))


def test_groups_of_names_measurements_and_lists():
    by_desk = analysis.groups(MODEL, CORPUS).of(40)
    assert by_desk["group"].to_list() == ["farm", "sea", "stage"]
    assert by_desk["share"][2] == pytest.approx(np.delete(MODEL.doc_topic[2::3, 2], 1).mean())
    corpus = having(
        **{"size": np.arange(100.0), "^.*$": ["a", " "] * 50, "tags": [["a", "b"], []] * 50}
    )
    assert analysis.groups(MODEL, corpus, "SIZE").of(2)["group"][1] == "20.0 to 39.0"
    counted = {name: analysis.groups(MODEL, corpus, name).of(2) for name in ("^.*$", "tags")}
    assert counted["^.*$"].select("group", "documents").rows() == [("a", 50), (None, 49)]
    assert counted["tags"]["documents"].to_list() == [50, 50, 49]
    with pytest.raises(ThemeryError, match="Try 'size'"):
        analysis.groups(MODEL, corpus, "sise")


@pytest.mark.parametrize("size", [5, 30, 200])
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_intervals_cover_the_truth(size, level):
    rng, alpha, n_sets = np.random.default_rng(0), np.geomspace(0.03, 0.5, 10), 400
    sets = np.repeat(np.arange(n_sets), size)
    _, low, high = mean_intervals(rng.dirichlet(alpha, len(sets)), sets, n_sets, level)
    truth = alpha / alpha.sum()
    covered = ((low <= truth) & (truth <= high)).mean()
    assert level - 0.015 < covered < level + (0.09 if size == 5 else 0.04)


def test_more_passages_of_the_same_documents_are_no_more_evidence():
    frame = themed_frame()
    longer = frame.with_columns(pl.concat_str([pl.col("text")] * 8, separator="\n\n"))
    widths = []
    for corpus in (themed_corpus(frame), themed_corpus(longer, split="paragraphs", min_docs=9)):
        rows = analysis.trends(true_model(corpus), corpus, period="month").of(7)
        widths.append((rows["high"] - rows["low"]).drop_nulls().to_list())
    assert widths[1] == pytest.approx(widths[0], rel=0.02)


@pytest.mark.parametrize("split", [None, "paragraphs"])
def test_a_trend_within_some_rows_is_their_own_mean(split):
    corpus = themed_corpus(split=split)
    model = true_model(corpus)
    table = documents_table(model, corpus)
    fits = (table["desk"] == "sea") & (table["day"].dt.month() > 1)
    within = fits.fill_null(False).to_numpy()[parent_rows(corpus)]
    rows = analysis.trends(model, corpus, period="month", within=within).of(2).drop_nulls("share")
    means = table.filter(fits).group_by(pl.col("day").dt.month()).agg(pl.mean("topic_2"))
    assert rows["period"][0] == "2024-02"
    assert rows["share"].to_list() == pytest.approx(means.sort("day")["topic_2"].to_list())
    grouped = analysis.groups(model, corpus, "desk", within=within).of(2).drop_nulls("share")
    assert grouped["group"].to_list() == ["sea"]
