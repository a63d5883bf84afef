"""The unit, in the commands and in the workbench."""

import csv
import io

import numpy as np
import pytest
from playwright.sync_api import expect

import themery
from tests.correlated import drawn, overlapping_topics
from tests.web.serving import settled
from themery.cli import run

CLUSTERED = "Documents with the same 'country' may be alike"


@pytest.fixture
def speeches(tmp_path):
    countries = np.repeat(np.arange(14), 20)
    means = np.random.default_rng(0).normal(size=(14, 4))[countries]
    columns = {"side": np.where(countries < 7, "a", "b"), "year": 2001 + countries % 2}
    columns["country"] = [f"c{each}" for each in countries]
    corpus = drawn(overlapping_topics(4), means, np.eye(4) / 4, 80, metadata=columns)[0]
    estimator = themery.CorrelatedTopics(4, covariates="side", n_jobs=1)
    return themery.Project.create(tmp_path / "speeches.themery", corpus, estimator)


def test_commands_say_the_unit_and_export_both_counts(speeches, capsys):
    path = str(speeches.path)
    for command in (["groups", "--by", "side"], ["trends", "--date", "year"], ["effects"]):
        assert run([*command, path]) == 0
        assert CLUSTERED in " ".join(capsys.readouterr().err.split())
        assert run([*command, path, "--unit", "none"]) == 0
        assert "may be alike" not in capsys.readouterr().err
        assert run(["export", path, *command, "--unit", "country"]) == 0
        rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
        assert {row["unit"] for row in rows} == {"country"}
    assert run(["export", path, "groups", "--by", "side"]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert "documents" not in rows[0] and rows[0]["group_documents"] == "140"
    assert sum(int(row["topic_documents"]) for row in rows) == 280


def test_the_workbench_says_the_unit_and_takes_another(speeches, client, page):
    page.goto(client.url(f"/p/speeches/topics/{speeches.model.topic_ids[0]}") + "&across=side")
    for place in ("#groups", "#trend", "#panel-effects"):
        expect(page.locator(place)).to_contain_text(CLUSTERED)
    settled(page)
    page.get_by_label("Count as independent").select_option("none")
    for place in ("#groups", "#trend", "#panel-effects"):
        expect(page.locator(place)).not_to_contain_text(CLUSTERED)
    settled(page)
