"""Trends by group, wording, robustness and effects on labels, where the truth was planted."""

import json

import numpy as np
import polars as pl
import pytest

import themery
from tests.analysis.planted_shares import debate, panel, with_shares
from themery import ThemeryError, analysis, views
from themery.cli import run
from themery.core.lazy_arrays import replaced
from themery.core.sizes import SIZES


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    path = tmp_path_factory.mktemp("debate") / "debate.themery"
    return themery.Project.create(path, debate(), themery.LDA(3, max_sweeps=60, n_jobs=1))


def topic_of(model, letter):
    return next(topic for topic in model.topic_ids if model.top_words(topic)[0][0] == letter)


def test_planted_words_are_found_and_quoted_and_pet_words_are_not(project):
    model, corpus = project.model, project.corpus
    wording = analysis.wording_by_group(model, corpus, topic_of(model, "a"), "side")
    assert wording.clustered_by == "speaker"
    clear = wording.table.filter("clear", group="left")
    assert set(clear["word"]) == {f"a{place}" for place in range(10, 15)}
    assert (clear["low"] < np.log(3)).all() and (clear["low"] > 0).all()
    for side, quoted in wording.quotations.items():
        assert corpus.metadata["side"][quoted.row] == side
        marked = {text for text, topic in quoted.pieces if topic is not None}
        assert marked and marked <= set(wording.leading().filter(group=side)["word"])
    assert "a10" in views.wording_chart(model, wording).svg()
    # The sides differ in how much they say about b, but not in its words.
    other = analysis.wording_by_group(model, corpus, topic_of(model, "b"), "side")
    assert not other.table["clear"].any()
    naive = analysis.wording_by_group(model, corpus, topic_of(model, "b"), "side", unit="none")
    assert naive.table["error"].mean() < other.table["error"].mean()


def test_a_very_large_corpus_is_worded_from_a_sample(project, monkeypatch):
    model, corpus = project.model, project.corpus
    monkeypatch.setattr(SIZES, "wording_sample_tokens", 0.45 * corpus.n_tokens)
    wording = analysis.wording_by_group(model, corpus, topic_of(model, "a"), "side")
    assert wording.n_sampled == pytest.approx(0.45 * len(corpus), abs=2)
    assert f"a sample of {wording.n_sampled:,} documents" in wording.note
    clear = set(wording.table.filter("clear", group="left")["word"])
    assert clear and clear <= {f"a{place}" for place in range(10, 15)}
    other = analysis.wording_by_group(model, corpus, topic_of(model, "b"), "side")
    assert not other.table["clear"].any()


def test_a_trend_by_group_is_each_groups_own_mean(project):
    model, corpus = project.model, project.corpus
    trend = analysis.trends(model, corpus, by="side")
    countries = with_shares(*panel(np.random.default_rng(0), n_units=14, n_each=20))
    assert analysis.trends(*countries, by="bloc").clustered_by == "country"
    shares = corpus.metadata.with_columns(share=model.proportions_of(0))
    means = shares.group_by("side", "year").agg(pl.col("share").mean()).sort("side", "year")
    np.testing.assert_allclose(trend.of(0)["share"], means["share"], rtol=1e-5)
    behind = trend.documents(0, "2001, left")
    assert behind["contribution"].sum() == pytest.approx(means["share"][0])
    # With a term for each year, the smooth curve passes through the same means.
    smooth = analysis.smooth_trends(model, corpus, by="side").predictions().filter(topic=0)
    np.testing.assert_allclose(smooth["share"], means["share"], rtol=1e-4)
    assert "right" in views.trend_chart(model, trend).svg()


def test_a_planted_effect_holds_in_other_fits_and_one_of_a_made_up_topic_does_not(project):
    model, corpus = project.model, project.corpus
    effects = analysis.estimate_effects(model, corpus, "side")
    checked = analysis.robustness(model, corpus, effects, seeds=2, sizes=[4], n_jobs=1)
    planted = checked.claims.filter(topic=topic_of(model, "a")).row(0, named=True)
    assert (planted["verdict"], planted["runs"]) == ("holds", 3)
    assert planted["least"] == pytest.approx(planted["effect"], rel=0.3)
    assert "holds" in views.robustness_chart(model, checked).table["verdict"]
    swapped = replaced(model, word_weights=model.word_weights[[1, 2, 0]])
    effects = analysis.estimate_effects(swapped, corpus, "side")
    checked = analysis.robustness(swapped, corpus, effects, seeds=1, sizes=[], n_jobs=1)
    assert checked.table.filter(topic=topic_of(model, "a"))["verdict"].item() == "fragile"


def test_a_response_that_shaped_the_topics_is_refused(project):
    estimator = themery.SupervisedLDA(3, response="side", max_sweeps=10, n_jobs=1)
    with pytest.raises(ThemeryError, match="fitted to predict 'side'"):
        analysis.estimate_effects(estimator.fit(project.corpus).model_, project.corpus, "side")


def test_the_random_check_corrects_what_the_classifier_cannot_see(project):
    labels, sides = project.labels, project.corpus.metadata["side"]
    # Only the right's speeches are ever "hostile", and their words hardly show it.
    truth = np.where((sides == "right").to_numpy() & (np.arange(400) % 4 > 0), "hostile", "calm")
    for row in (0, 11):
        labels.assign(project.corpus.ids[row], str(truth[row]))
    with pytest.raises(ThemeryError, match="checked at random"):
        labels.effects("side")
    for _ in range(60):
        document = labels.audit().document
        labels.assign(document, str(truth[project.corpus.documents.row(document)]))
    found = labels.effects("side").table.filter(name="hostile").row(0, named=True)
    assert 0 < found["low"] < 0.75 < found["high"]


@pytest.mark.parametrize(
    ("line", "column"),
    [
        (["effects", "--formula", "side * s(year, df=3)"], "discovery"),
        (["effects", "--formula", "side * year", "--curves"], "share"),
        (["effects", "--formula", "side", "--robustness", "--seeds", "1"], "verdict"),
        (["trends", "--by", "side"], "group"),
        (["trends", "--by", "side", "--smooth"], "group"),
        (["words", "--topic", "0", "--by", "side"], "log_odds"),
    ],
)
def test_each_command_prints_a_table_and_json(project, capsys, line, column):
    arguments = [line[0], str(project.path), *line[1:]]
    assert not run(arguments)
    assert "left" in capsys.readouterr().out
    assert not run([*arguments, "--json"])
    assert column in json.loads(capsys.readouterr().out)[0]
