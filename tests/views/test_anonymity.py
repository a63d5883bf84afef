"""A report without text shows nothing that fewer than five documents are behind."""

import random
from dataclasses import replace
from datetime import date

import polars as pl
import pytest

import themery
from tests.themed import THEMES
from tests.web.serving import serving
from themery.analysis.anonymity import without_small_periods
from themery.cli import run
from themery.views.report import ReportOptions, report_html

RARE = ("okonkwo", "zabrowski", "lindqvist")


def letters():
    """Each of `RARE` fills too few letters: one, four, and six copies of one. Two are alone in
    their years, and one has no desk."""
    rng, themes = random.Random(0), [words.split() for words in THEMES.values()]
    texts = [" ".join(rng.choices(themes[row % 3], k=40)) for row in range(60)]
    texts[0] = "\n\n".join([f"{texts[0]}{' okonkwo' * 60}"] * 6)
    for row in range(56, 60):
        texts[row] += " zabrowski" * 30
    for row in range(20, 25):
        texts[row] += " gardener" * 30
    texts[10:16] = [texts[10] + " lindqvist" * 30] * 6
    years = [1987, *[2001] * 19, *[2002] * 19, 2003, *[2004] * 20]
    return pl.DataFrame(
        {
            "text": texts,
            "day": [date(year, 1, 1) for year in years],
            "desk": [None, *["north", "south"] * 29, "north"],
            "score": [row % 3 + rng.random() / 9 for row in range(60)],
        }
    )


def fitted(path, estimator, **options):
    settings = {"phrases": False, "min_docs": 1, "max_share": 1.0} | options
    corpus = themery.read(letters(), "text", None, "day", "en", **settings)
    return themery.Project.create(path, corpus, estimator)


def bare(project, **options):
    return report_html(project, ReportOptions(with_text=False, **options))


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """A chart's words are all in its data, so these tests need not wait for it to be drawn."""

    def spec(chart, **_):
        return chart.figure.to_json(validate=False)

    monkeypatch.setattr(themery.views.Chart, "svg", spec)


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (themery.LDA(6, random_state=0), {}),
        (themery.LDA(6, random_state=0), {"split": "paragraphs"}),
        (themery.LSI(12), {}),
    ],
)
def test_no_rare_word_is_shown(tmp_path, estimator, options):
    project = fitted(tmp_path / "p", estimator, **options)
    whole, private = report_html(project, ReportOptions(quotes=0)), bare(project)
    for word in RARE:
        assert word in whole and word not in private
    assert "gardener" in private


def test_a_name_goes_if_it_has_a_rare_word(tmp_path):
    project = fitted(tmp_path / "p", themery.LDA(3, random_state=0))
    project.commit(replace(project.model, names={0: "Dr Okonkwo’s", 1: "Farming"}), {})
    private = bare(project)
    assert "Okonkwo" not in private and "Farming" in private


def test_no_small_period_or_group_is_shown(tmp_path):
    project = fitted(tmp_path / "p", themery.LDA(3, random_state=0))
    options = {"period": "year", "by": "desk"}
    whole, private = report_html(project, ReportOptions(**options)), bare(project, **options)
    for secret in ("1987", "(blank)", "With this main topic"):
        assert secret in whole and secret not in private
    lone = themery.analysis.trends(project.model, project.corpus, period="year").table
    for share in lone.filter(period="2003")["share"]:
        assert repr(share) in whole and repr(share) not in private
    assert "2001 to 2004" in private and "north" in private


def test_drift_has_no_rare_word_and_no_small_period(tmp_path):
    project = fitted(tmp_path / "p", themery.DynamicTopics(6, period="year", random_state=0))
    private = bare(project)
    assert "Its words in each period" in private
    assert not any(word in private for word in RARE)
    assert project.model.parts["time"]["tokens"][-2].sum() > 0
    shown = without_small_periods(project.model, project.corpus, 5)
    tokens = themery.analysis.period_words(shown, n=1).group_by("period").agg(pl.sum("tokens"))
    assert set(tokens.filter(pl.col("tokens") > 0)["period"]) == {"2001", "2002", "2004"}
    assert "time" not in without_small_periods(project.model, project.corpus, 20).parts


def test_no_rare_word_is_shown_as_rising(tmp_path):
    project = fitted(tmp_path / "p", themery.StreamingLDA(3, random_state=0))
    figures = {"topic": 0, "rise": 9.0, "share": 0.1, "evidence": 20.0, "documents": 60}
    rises = [figures | {"word": word} for word in ("zabrowski", "gardener", "departed")]
    part = project.model.parts["stream"] | {"rising": rises, "risen": rises}
    project.commit(replace(project.model, parts=project.model.parts | {"stream": part}), {})
    private = bare(project)
    assert "When words rose" in private
    assert "zabrowski" not in private and "departed" not in private


def test_no_rare_word_is_shown_as_telling(tmp_path):
    project = fitted(
        tmp_path / "p", themery.SupervisedHierarchicalLDA(3, response="score", max_sweeps=60)
    )
    part = project.model.parts["response"]
    weights = part["word_weights"].copy()
    weights[project.model.vocabulary.ids("okonkwo")[0]] = 99
    parts = project.model.parts | {"response": part | {"word_weights": weights}}
    project.commit(replace(project.model, parts=parts), {})
    private = bare(project)
    assert "Telling words" in private and "okonkwo" not in private


def test_a_collection_that_is_too_small_is_refused(tmp_path):
    corpus = themery.Corpus.from_tokens([["one", "two"], ["two", "three"], ["one", "three"]])
    project = themery.Project.create(tmp_path / "p", corpus, themery.LDA(2))
    with pytest.raises(themery.ThemeryError, match="No word is in 5 different documents"):
        bare(project)


def test_the_command_and_the_workbench_keep_the_floor(tmp_path):
    path, report = tmp_path / "p.themery", tmp_path / "r.html"
    fitted(path, themery.LDA(3, random_state=0))
    assert run(["report", str(path), "--no-text", "-o", str(report)]) == 0
    with serving(tmp_path) as client:
        downloaded = client.get(client.act("/p/p/report").json["download"]).text
    for page in (report.read_text("utf-8"), downloaded):
        assert "gardener" in page and "okonkwo" not in page and "1987" not in page
