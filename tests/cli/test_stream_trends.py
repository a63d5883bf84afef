"""A stream's trends cover all of it, and whatever covers only its latest documents says so."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.streams import stream_of, texts_of
from tests.web.serving import serving
from themery import Project, analysis
from themery.analysis.statistics.findings import findings

FLAGS = "-k 4 --batch-size 20 --warm-up 100 --threads 1 --keep 100"
LINES = [
    json.dumps({"id": f"{row:04}", "text": text, "date": f"2024-{1 + row // 100:02}-01"}) + "\n"
    for row, text in enumerate(texts_of(stream_of(600, change_at=450)))
]


def follow(themery, project, stop):
    Path("feed.jsonl").write_text("".join(LINES[:stop]))
    themery(f"stream {project} feed.jsonl {FLAGS} -o {project}.csv")
    return Project.open(project)


def test_trends_are_the_means_of_every_row_that_the_stream_wrote(themery):
    follow(themery, "p", 250)
    project = follow(themery, "p", 600)
    themery("export p trends -o trends.parquet")
    table = pl.read_parquet("trends.parquet").filter(topic=1)
    written = pl.read_csv("p.csv").group_by("date", maintain_order=True)
    counts = analysis.trends(project.model, project.corpus).of(1)["documents"]
    assert counts.to_list() == [100] * 6
    assert_allclose(table["share"], written.agg(pl.col("topic_1").mean())["topic_1"], atol=1e-6)
    mains = written.agg((pl.col("topic") == 1).sum())["topic"]
    assert table["topic_documents"].to_list() == mains.to_list()
    assert (table["low"] < table["share"]).all()
    assert (table["share"] < table["high"]).all()

    inferred = project.infer("feed.jsonl")
    assert "days" not in inferred.model.parts


def test_a_part_is_never_given_as_the_whole(themery, tmp_path):
    follow(themery, "p.themery", 600)
    for line in ("topics p.themery", "export p.themery documents", "report p.themery -o r.html"):
        assert "only 100 of the stream's 600" in " ".join(themery(line).err.split())
    themery("export p.themery documents -o held.csv")
    assert pl.read_csv("held.csv")["coverage"].str.contains("only 100 of the stream's 600").all()
    assert "only 100 of the stream" in Path("r.html").read_text()
    with serving(tmp_path) as client:
        assert "only 100 of the stream" in client.get("/p/p/").text
    gone = themery("documents p.themery --topic 1 --in 2024-01", status=1).err
    assert "no longer holds" in gone
    themery("export p.themery documents -o p.themery.csv", status=1)


@pytest.mark.parametrize("stop", [400, 600])
def test_a_stream_that_kept_no_sums_counts_from_what_it_holds(themery, stop):
    project = follow(themery, "p", 400)
    parts = {name: part for name, part in project.model.parts.items() if name != "days"}
    action = {key: value for key, value in project.history()[0].action.items() if key != "summed"}
    project.commit(replace(project.model, parts=parts), action, forget=True)
    project = follow(themery, "p", stop)
    trend = analysis.trends(project.model, project.corpus, period="month")
    assert trend.of(0)["documents"].sum() == stop - 300
    assert f"Trends cover the latest {stop - 300}" in project.coverage


def long_tailed_posts(planted):
    """Twelve like months of posts, half of whose words are rare. A theme may grow in the last."""
    rng = np.random.default_rng(0)
    words = np.array(["zq" + "".join(rng.choice(list("bcdfgklmnprt"), 6)) for _ in range(30_000)])
    for row in range(2400):
        theme = 0 if planted and row >= 2200 and row % 3 == 0 else row % 4
        own = rng.choice([theme, 4], 20, p=[0.4, 0.6]) * 30 + rng.integers(30, size=20)
        text = " ".join(words[[*own, *rng.integers(150, 30_000, 20)]])
        yield json.dumps({"text": text, "date": f"2024-{1 + row // 200:02}-01"}) + "\n"


@pytest.mark.parametrize("planted", [False, True])
@pytest.mark.parametrize("keep", [100, 3000])
def test_topics_that_move_make_no_trend_and_hide_none(themery, keep, planted):
    Path("feed.jsonl").write_text("".join(long_tailed_posts(planted)))
    themery(f"stream p feed.jsonl -k 5 --warm-up 400 --threads 1 --keep {keep} -o p.csv")
    project = Project.open("p")
    trend = analysis.trends(project.model, project.corpus, period="month")
    overall = pl.col("topic").replace_strict(trend.overall)
    if planted:
        assert "2024-12" in trend.table.filter(pl.col("low") > overall)["period"]
    else:
        assert trend.table.filter(~overall.is_between("low", "high")).height <= 0.08 * 60
    if keep == 100:
        return
    curves = analysis.smooth_trends(project.model, project.corpus).predictions()
    if planted:
        assert curves.filter(pl.col("low") > overall)["value"].max() == curves["value"].max()
    else:
        assert curves.filter(~overall.is_between("low", "high")).height <= 0.08 * curves.height
        assert not findings(project.model, project.corpus, [trend], "auto", 1)[0].found
