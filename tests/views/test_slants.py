"""Slants and the tree in the command line, exports, the report and the workbench."""

import json
import re

import polars as pl
import pytest
from playwright.sync_api import expect

import themery
from tests.browser import browser, page  # noqa: F401
from tests.framed import framed_corpus, framed_texts
from tests.web.serving import serving, settled
from themery import cli
from themery.views.report import ReportOptions, report_html

HOSTILE = "<b>left</b>"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home, corpus = tmp_path_factory.mktemp("slants"), framed_corpus(250)
    sides = corpus.metadata["side"].replace("left", HOSTILE)
    corpus.metadata.replace_column(1, sides)
    options = {"max_sweeps": 60, "n_jobs": 1}
    estimators = {
        "number": themery.SupervisedLDA(7, response="score", **options),
        "classes": themery.SupervisedLDA(7, response="issue", **options),
        "tree": themery.SupervisedHierarchicalLDA(3, response="side", **options),
    }
    for name, estimator in estimators.items():
        themery.Project.create(home / f"{name}.themery", corpus, estimator)
    return home


def run(capsys, *arguments):
    assert cli.run(list(map(str, arguments))) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "said"),
    [("number", "typically off by"), ("classes", "Class"), ("tree", "Words toward right: ")],
)
def test_the_command_prints_slants_with_the_test_error(home, capsys, tmp_path, name, said):
    path = home / f"{name}.themery"
    printed = run(capsys, "slants", path)
    assert said in printed and "On 125 documents whose" in printed
    rows = json.loads(run(capsys, "slants", path, "--json", "--chart", tmp_path / "slants.svg"))
    assert len(rows) == len(pl.read_csv(tmp_path / "slants.table.csv"))
    assert ("parent" in rows[0]) == (name == "tree")


def test_exports_and_infer_have_predictions(home, capsys, tmp_path):
    path, (texts, columns) = home / "tree.themery", framed_texts(20, seed=2)
    pl.DataFrame({"text": [*texts, "unheard"]}).write_csv(tmp_path / "new.csv")
    run(capsys, "infer", path, tmp_path / "new.csv", "-o", tmp_path / "out.parquet")
    predictions = pl.read_parquet(tmp_path / "out.parquet")["prediction"].to_list()
    assert predictions == [*columns["side"].replace("left", HOSTILE), None]
    for table, column in [
        ("tree", "parent"),
        ("word-weights", "weight"),
        ("slants", "slant_right"),
    ]:
        run(capsys, "export", path, table, "-o", tmp_path / f"{table}.csv")
        assert column in pl.read_csv(tmp_path / f"{table}.csv").columns


@pytest.mark.parametrize(
    ("name", "secrets"),
    [
        ("number", [r"\bscore\b(?! )|Slants on score", r'"number">(49|50)\.\d<']),
        ("classes", [r"\bissue\b", r"\bfarm\b"]),
        ("tree", [r"(#39;|response )side\b", r"\bright</bdi>"]),
    ],
)
def test_a_report_without_text_has_no_name_or_value_of_the_response(home, name, secrets):
    project = themery.Project.open(home / f"{name}.themery")
    full, bare = (report_html(project, ReportOptions(with_text=kept)) for kept in (True, False))
    for secret in secrets:
        assert re.search(secret, full) and not re.search(secret, bare)
    assert "On 125 documents whose" in bare


def test_the_tree_leads_to_a_framings_page(home, page):  # noqa: F811
    with serving(home) as client:
        page.goto(client.url("/p/tree/topics/0"))
        settled(page)
        page.locator(".tree .level-1 a").first.click()
        settled(page)
        expect(page.locator(".tree tbody tr")).to_have_count(3)
        expect(page.locator(".tree [aria-current]")).to_have_attribute("data-node", "1")
        expect(page.locator(".lean-ends bdi").first).to_have_text(HOSTILE)
