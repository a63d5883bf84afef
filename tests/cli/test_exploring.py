import json

import polars as pl
import pytest

from tests.themed import THEMES, themed_corpus, themed_frame, themed_project
from themery import Corpus, analysis, edits
from themery.models.lda.estimator import LDA
from themery.project import Project


@pytest.fixture
def project(themery, tmp_path):
    return themed_project(tmp_path / "p")


def test_a_topic_keeps_its_number_and_name_everywhere(themery, tmp_path):
    project = Project.create(tmp_path / "p", themed_corpus(), LDA(4, max_sweeps=40, n_jobs=1))
    project.edit(edits.RenameTopic(3, "Chosen"))
    for edit in (None, edits.MergeTopics(keep=0, absorb=1)):
        if edit:
            project.edit(edit)
        word = analysis.ranked_words(project.model, 3)[0]
        assert "Topic 3: Chosen" in themery("documents p --topic 3").out
        assert f"3  Chosen: {word}" in themery("words p --topic 3").out
        for command in ("trends", "groups"):
            assert "Topic 3: Chosen" in themery(f"{command} p").out
            themery(f"export p {command} -o out.parquet --overwrite")
            assert set(pl.read_parquet("out.parquet").filter(name="Chosen")["topic"]) == {3}
        themery("chart p topics -o c.svg")
        assert "3 · \u200eChosen" in (tmp_path / "c.svg").read_text("utf-8")
        themery("report p")
        section = (tmp_path / "p-report.html").read_text("utf-8").partition('id="topic-3"')[2]
        assert ">3</span> <bdi>Chosen<" in section[:200]


def test_finding_documents(themery, project):
    def listed(line, *more):
        return json.loads(themery(f"documents p --json {line}", *more).out)

    [hit] = listed("--search", "SecretBA")
    assert (hit["id"], hit["topic"]) == ("doc001", 2) and "Secretba" in hit["passage"]
    assert {each["topic"] for each in listed("--like doc002 -n 5")} == {40}
    point = json.loads(themery("trends p --period month --topic 7 --json").out)[1]
    behind = listed("--topic 7 --in 2024-02 -n 99")
    assert sum(each["contribution"] for each in behind) == pytest.approx(point["share"])
    assert len(listed("--topic 7 --by desk --in sea -n 99")) == 33
    assert "Found 0 documents" in themery("documents p --search zebra").err
    assert "Distance" in themery("documents p --like doc002").out


def test_labels_are_exported_in_input_order(themery, project):
    project.labels.assign("doc001", "Boats")
    themery("export p labels -o labels.csv")
    labels = pl.read_csv("labels.csv")
    assert labels["id"].to_list() == project.corpus.ids.to_list()
    assert labels.row(1)[:3] == ("doc001", "Boats", "user")


def test_one_topic_and_no_text_or_metadata(themery, tmp_path):
    corpus = Corpus.from_tokens([["Tide", "keel"], [], ["keel", "mast"]])
    Project.create(tmp_path / "p", corpus, LDA(1, max_sweeps=10, n_jobs=1))
    themery("report p -o r.html")
    assert "<mark>keel</mark>" in (tmp_path / "r.html").read_text("utf-8")
    assert "Tide keel" in themery("documents p --search tide").out
    assert "keel[0] mast[0]" in themery("show p 2").out
    themery("chart p map -o map.svg")


def test_showing_a_document(themery, project):
    shown = themery("show p --text", "The violin \x1b[2J at the harbour").out
    assert "The violin[40] \\x1b[2J at the harbour[2]" in shown and "Topic 2: Sailing" in shown
    pieces = json.loads(themery("show p doc001 --json").out)["pieces"]
    assert pieces[0]["topic"] == 2 and pieces[0]["text"].lower() in THEMES[2]


@pytest.mark.parametrize(
    "line",
    [
        "chart p map -o",
        "chart p words --topic 2 -o",
        "trends p --chart",
        "groups p --topic 2 --chart",
        "compare p p --chart",
    ],
)
def test_charts_come_with_tables(themery, project, tmp_path, line):
    themery(line, "c.svg")
    assert "Sailing" in (tmp_path / "c.svg").read_text("utf-8")
    assert pl.read_csv("c.table.csv").height >= 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trends p --period fortnight", "day, week"),
        ("trends p --date desk", "neither dates nor years"),
        ("trends p --level 95", "between 0 and 1"),
        ("groups p --by dsk", "Try 'desk'"),
        ("documents p --like nobody", "no document"),
        ("documents p --topic 2 --in 1999-01", "no period"),
        ("show p", "either"),
        ("chart p map -o map.gif", ".png, .svg or .pdf"),
        ("report p -o r.pdf", ".html"),
    ],
)
def test_mistakes(themery, project, line, message):
    assert message in themery(line, status=1).err


def test_whole_documents_and_blank_groups_behind_a_point(themery, tmp_path):
    frame = themed_frame().with_columns(pl.col("desk").replace("sea", None))
    themed_project(tmp_path / "p", themed_corpus(frame, split="paragraphs"))
    [found] = json.loads(themery("documents p --topic 2 --by desk --in (blank) -n 1 --json").out)
    row = frame.row(by_predicate=pl.col("id") == found["id"], named=True)
    assert row["desk"] is None and found["text"] == row["text"]
