import csv
import re
import zipfile
from datetime import datetime

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

import themery
from tests.labelling.themed import TrueTopics, project_of, themed_texts
from themery import Project, ThemeryError, edits
from themery.views import words_table, write_workbook

LIKED, LIKED_THEMES = themed_texts(60)
DISLIKED, DISLIKED_THEMES = (part[::-1] for part in themed_texts(60, seed=1))
HEADER = ["case", "liked", "region", "disliked", "weight"]
CODED = [f"{what}: {q}" for q in ("liked", "disliked") for what in ("Code", "Source", "Confidence")]


def sheets_of(path):
    book = CalamineWorkbook.from_path(str(path))
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
    return {sheet.name: sheet.to_python() for sheet in sheets}


@pytest.fixture
def survey(tmp_path):
    """Row 10 is empty, the person in row 20 answered nothing, and row 30 has only one answer."""
    rows = [
        [f"{row:03}", LIKED[row], ("=North", "South")[row % 2], DISLIKED[row], (1.5, 0.5)[row % 2]]
        for row in range(60)
    ]
    rows[10] = [""] * 5
    rows[20][1] = rows[20][3] = rows[30][1] = ""
    path = tmp_path / "survey.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *rows])
    corpus = themery.read(path, questions="all", phrases=False, language="en")
    return Project.create(tmp_path / "p", corpus, TrueTopics(), inputs=[path]), rows, path


def test_the_first_sheet_is_the_users_table_with_each_questions_codes(survey, tmp_path):
    project, rows, _ = survey
    for document in range(4):
        project.labels.assign(2 * document, LIKED_THEMES[document])
    while project.labels.progress().audited < 12:
        asked = project.labels.audit()
        themes = dict(zip(LIKED + DISLIKED, LIKED_THEMES + DISLIKED_THEMES, strict=True))
        project.labels.assign(asked.document, themes[asked.text])
    notes = write_workbook(project, tmp_path / "coded.xlsx")
    assert notes == ("The percentages are weighted by weight.",)
    sheets = sheets_of(tmp_path / "coded.xlsx")
    assert list(sheets) == ["Answers", "Codebook", "Counts", "By region", "Method"]
    header, *answers = sheets["Answers"]
    assert header == HEADER + CODED
    assert [row[:5] for row in answers] == rows
    for place, themes in ((1, LIKED_THEMES), (3, DISLIKED_THEMES)):
        given = [row[header.index(f"Code: {header[place]}")] for row in answers]
        assert given == [
            theme if row[place] else "" for row, theme in zip(rows, themes, strict=True)
        ]
    assert (answers[0][6], answers[0][7]) == ("by hand", "")

    liked = [(row[4], theme) for row, theme in zip(rows, LIKED_THEMES, strict=True) if row[1]]
    weighted = sum(w for w, theme in liked if theme == "music") / sum(w for w, _ in liked)
    _, count, percentage, share, low, high = next(r for r in sheets["Counts"] if r[0] == "music")
    assert (count, percentage) == (13, pytest.approx(weighted))
    assert low <= weighted <= high
    assert low <= share <= high
    assert ["Answers", "=North", "South"] in [row[:3] for row in sheets["By region"]]
    with zipfile.ZipFile(tmp_path / "coded.xlsx") as archive:
        assert sum(name.startswith("xl/charts/chart") for name in archive.namelist()) == 4
        assert not any(b"<f>" in archive.read(n) for n in archive.namelist() if "sheets/sheet" in n)


def test_the_chart_of_groups_plots_the_corrected_shares(tmp_path):
    texts, themes = themed_texts(200)
    sides = pl.DataFrame({"side": ["a", "b"] * 99 + ["few"] * 2})
    project, path = project_of(tmp_path / "p", texts, sides), tmp_path / "coded.xlsx"
    for number in range(40):  # The words do not show the odd ones, so the predictions miss them.
        document = project.labels.audit().document
        project.labels.assign(document, themes[document] if number % 4 else "odd")
    write_workbook(project, path, by="side")
    rows, shares = sheets_of(path)["By side"], project.labels.shares("side")
    with zipfile.ZipFile(path) as archive:
        chart = archive.read("xl/charts/chart2.xml").decode()
    assert "Corrected share of the commonest codes, by side (where 5 or more" in chart
    series = re.findall(r"<c:val><c:numRef><c:f>[^!]+!\$(\w)\$(\d+):\$\w\$(\d+)", chart)
    assert [column for column, _, _ in series] == ["B", "C"]
    for place, (_, first, last) in enumerate(series, 1):
        plotted = {row[0]: row[place] for row in rows[int(first) - 1 : int(last)]}
        own = shares.filter(group="ab"[place - 1]).select("label", "share")
        assert plotted == pytest.approx(dict(own.iter_rows()))


def test_from_topics_alone_and_after_the_file_has_changed(survey, tmp_path):
    project, rows, path = survey
    for topic in range(4):
        project.edit(edits.RenameTopic(topic, LIKED_THEMES[topic]))
    lines = path.read_text().splitlines()
    path.write_text("\n".join([lines[0], *lines[:0:-1]]))
    assert "rebuilt" in write_workbook(project, tmp_path / "coded.xlsx", by=[])[0]
    header, *answers = sheets_of(tmp_path / "coded.xlsx")["Answers"]
    table = dict(zip(header, zip(*answers, strict=True), strict=True))
    assert list(table["disliked"]) == [row[3] for row in rows]
    expected = [theme if row[1] else "" for row, theme in zip(rows, LIKED_THEMES, strict=True)]
    assert list(table["Code: liked"]) == expected
    assert set(table["Source: liked"]) == {"main topic", ""}


def test_the_method_claims_hand_coding_only_once_there_is_some(survey, tmp_path):
    project, _, _ = survey
    project.labels.from_topics()
    write_workbook(project, tmp_path / "before.xlsx")
    assert "learnt from the codebook alone" in str(sheets_of(tmp_path / "before.xlsx")["Method"])
    project.labels.assign(0, project.labels.names[0])
    write_workbook(project, tmp_path / "after.xlsx")
    assert "learnt from the hand coding" in str(sheets_of(tmp_path / "after.xlsx")["Method"])


def test_rows_that_were_left_out_stay_out(survey, tmp_path):
    reading = {"text": "liked", "where": "region = South"}
    corpus = themery.read(survey[2], phrases=False, **reading)
    options = {"inputs": [survey[2]], "details": {"reading": reading}}
    write_workbook(
        Project.create(tmp_path / "q", corpus, TrueTopics(), **options), tmp_path / "c.xlsx"
    )
    header, *answers = sheets_of(tmp_path / "c.xlsx")["Answers"]
    assert header == [*HEADER, "Code", "Source", "Confidence"]
    assert [row[2] for row in answers] == ["", "South"] * 30


def test_only_an_unedited_workbook_is_replaced(tmp_path):
    project, path = project_of(tmp_path / "p", LIKED), tmp_path / "coded.xlsx"
    pl.DataFrame({"mine": [1]}).write_excel(path)
    with pytest.raises(ThemeryError, match="workbook"):
        write_workbook(project, path)
    write_workbook(project, path, overwrite=True)
    write_workbook(project, path)
    assert [row[1] for row in sheets_of(path)["Answers"]] == ["text", *LIKED]


def test_exports_name_their_topics(tmp_path):
    project = project_of(tmp_path / "p", LIKED)
    project.edit(edits.RenameTopic(1, "Sailing"))
    assert set(words_table(project.model).filter(topic=1)["name"]) == {"Sailing"}


def test_dates_stay_dates_on_the_first_sheet(tmp_path):
    sent = [datetime(2024, 3, 1 + row % 20, 9, 30, 15) for row in range(60)]
    table = {"sent": sent, "day": [time.date() for time in sent], "part": "2024-13-45"}
    path = tmp_path / "survey.xlsx"
    pl.DataFrame(table | {"text": LIKED}).write_excel(path)
    corpus = themery.read(path, phrases=False, language="en")
    project = Project.create(tmp_path / "p", corpus, TrueTopics(), inputs=[path])
    write_workbook(project, tmp_path / "coded.xlsx", by=[])
    first = sheets_of(tmp_path / "coded.xlsx")["Answers"][1]
    assert first[:3] == [sent[0], sent[0].date(), "2024-13-45"]


def test_the_method_says_when_unsure_predictions_were_kept(survey, tmp_path):
    project = survey[0]
    project.labels.from_topics()
    project.labels.set_unclear_below(0)
    write_workbook(project, tmp_path / "coded.xlsx")
    coding = dict(sheets_of(tmp_path / "coded.xlsx")["Method"])["Coding"]
    assert "Every prediction was kept" in coding and "unclear" not in coding
