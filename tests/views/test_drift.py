"""A dynamic model's drift in the command line, exports, the report and the workbench."""

import json

import docx
import polars as pl
import pytest
from playwright.sync_api import expect

import themery
from tests.browser import browser, page  # noqa: F401
from tests.drifting import FALLS, RISES, drifting_corpus, topic_with
from tests.web.serving import serving, settled
from themery import views
from themery.cli import run
from themery.views.panels import View, panels_of
from themery.views.panels.time import drift_chart


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, corpus = tmp_path_factory.mktemp("drift"), drifting_corpus(300)
    texts = [" ".join(tokens) for tokens in corpus]
    days = [f"14/03/{year}" for year in corpus.metadata["year"]]
    pl.DataFrame({"text": texts, "sent": days}).write_csv(folder / "posts.csv")
    path = folder / "posts.themery"
    line = [
        "fit",
        folder / "posts.csv",
        "-o",
        path,
        "-k",
        3,
        "--period",
        "year",
        "--language",
        "en",
    ]
    assert run([*map(str, line), "--max-share", "1"]) == 0
    return themery.Project.open(path)


@pytest.fixture
def command(project, capsys):
    def call(name, *arguments, status=0):
        assert run([name, str(project.path), *map(str, arguments)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return call


def test_the_command_lists_changes_periods_and_chosen_words(project, command, tmp_path):
    topic = topic_with(project.model, RISES)
    changes = json.loads(command("drift", "--json", "-n", 1))[topic]
    assert (changes["falling"], changes["rising"]) == ([FALLS], [RISES])
    assert RISES in command("drift")
    assert "2003" in command("drift", "--topic", topic)
    assert "%" in command("drift", "--topic", topic, "--word", "Engine")
    rows = json.loads(command("drift", "--topic", topic, "--word", RISES, "--json"))
    assert [row["start"] for row in rows[:2]] == ["2000-01-01", "2001-01-01"]
    command("drift", "--topic", topic, "--chart", tmp_path / "chart.svg")
    assert RISES in (tmp_path / "chart.svg").read_text(encoding="utf-8")
    assert "one --topic" in command("drift", "--word", RISES, status=1)
    assert RISES in command("drift", "--topic", topic, "--word", "enginee", status=1)


def test_exports_have_every_period_and_the_one_that_read_each_document(command, tmp_path):
    command("export", "drift", "-o", tmp_path / "drift.parquet")
    table = pl.read_parquet(tmp_path / "drift.parquet")
    assert table.filter(rank=1).height == 3 * 6
    new = pl.DataFrame({"text": [RISES] * 3, "sent": ["20/01/1990", None, "20/01/2004"]})
    new.write_csv(tmp_path / "new.csv")
    command("infer", tmp_path / "new.csv", "-o", tmp_path / "new.parquet")
    assert pl.read_parquet(tmp_path / "new.parquet")["period"].to_list() == ["2000", None, "2004"]


def test_a_view_without_text_shows_no_date(project):
    for with_text in (True, False):
        history, periods = panels_of(View(project.model, with_text=with_text), 0)
        assert (">2003<" in history.chart.svg()) == (">2003<" in periods.html) == with_text
        assert ("2003" in history.chart.table["period"]) == with_text


def test_a_chart_takes_few_enough_words_to_tell_apart(project):
    with pytest.raises(themery.ThemeryError, match="from 1 to 8 words"):
        drift_chart(project.model, 0, project.model.vocabulary[:9])


def test_the_workbench_follows_the_words_that_are_typed(project, page):  # noqa: F811
    topic = topic_with(project.model, RISES)
    with serving(project.path.parent) as client:
        page.goto(client.url(f"/p/{project.path.stem}/topics/{topic}"))
        settled(page)
        expect(page.locator("#panel-periods tbody tr")).to_have_count(6)
        picture = page.locator("#panel-drift .picture")
        expect(picture).to_contain_text(FALLS)
        for typed, shown in (("Engine", RISES), ("<b>enginee", FALLS)):
            page.locator("#asked").fill(typed)
            page.locator("#asked").press("Enter")
            expect(page.locator(".drift-problem")).to_have_count(int(shown == FALLS))
            expect(picture).to_contain_text(shown)
            if shown == RISES:
                expect(picture).not_to_contain_text(FALLS)
        expect(page.locator(".drift-problem")).to_contain_text("<b>enginee")


def test_the_word_report_has_the_panels_that_have_no_chart(project, tmp_path):
    views.write_report(project, tmp_path / "report.docx")
    tables = docx.Document(tmp_path / "report.docx").tables
    cells = [[[cell.text for cell in row.cells] for row in table.rows] for table in tables]
    (changes,) = (rows for rows in cells if rows[0] == ["Topic", "Fell", "Rose"])
    assert any(RISES in row[2] for row in changes)
    periods = [rows for rows in cells if rows[0][0] == "Period"]
    assert [len(rows) for rows in periods] == [1 + 6] * 3
