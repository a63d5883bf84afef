"""The main journey in Firefox, from a workbook that LibreOffice saved to a report on disk."""

from pathlib import Path

import pytest

import themery
from tests.firefox import CONTROL, ENTER, eventually, firefox
from tests.web.serving import topic_of
from tests.web.tabs import in_force

# The rows of `themed_frame`, under a title and a blank row.
WORKBOOK = Path(__file__).parent / "files" / "saved_by_libreoffice.xlsx"


@pytest.fixture
def tab(client, tmp_path):
    with firefox(tmp_path / "downloads") as opened:
        yield opened


def test_from_a_workbook_to_a_report(tab, client, tmp_path):
    tab.go(client.address)
    tab.choose_file("[data-upload=start]", WORKBOOK)
    tab.click("[name=topics]")
    tab.type("a", holding=CONTROL)
    tab.type("3")
    tab.click("button", "Find the topics")
    tab.find(".card .spark")
    project = themery.Project.open(tmp_path / f"{WORKBOOK.stem}.themery")
    assert len(project.corpus) == 100
    farm, sea, stage = (topic_of(project, each) for each in ("wheat", "mast", "violin"))
    assert len({farm, sea, stage}) == project.model.n_topics == 3

    tab.click("nav a", "Steer")
    tab.click(f"#name-{farm}")
    tab.type("Farming")
    tab.click(f"#topic-{sea} summary")
    tab.find("#messages", "Farming")
    tab.click("button", "Merge with another")
    tab.click("#merge .primary")
    tab.find("#messages", f"into topic {sea}")
    tab.type("z", holding=CONTROL)
    tab.find("#messages", "Undone: Merge")
    assert in_force(project) == [f"Name topic {farm} “Farming”"]

    tab.click("nav a", "Label")
    tab.click("[data-key=n]")
    for label in ("Prices", "Taxes"):
        tab.type(label + ENTER)
        tab.find("#messages", f"as {label}")
    tab.click("#label-1", times=2)
    tab.find("#messages", "as Prices")
    assert len(project.labels.history()) == 3

    tab.click("nav a", "Share")
    tab.click("button", "Download the report")
    report = tmp_path / "downloads" / f"{WORKBOOK.stem}-report.html"
    eventually(lambda: report.exists() and "</html>" in report.read_text("utf-8", "replace"))
    tab.go(report.as_uri())
    tab.find(f"#topic-{farm}", "Farming")
    tab.find(f"#topic-{farm} svg")
