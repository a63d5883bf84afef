"""Every kind of model, from a spreadsheet through each command and each screen."""

import csv
import json
import os
import random
import shutil
from urllib.parse import urlsplit

import pytest

from tests.cli import conftest as command_line
from tests.cli.conftest import THEMES, rows_of, shares
from tests.web.serving import serving
from themery import Project
from themery.cli import run
from themery.models.registry import KINDS, estimator_class
from themery.views.panels import tables_of

themery = command_line.themery
HOSTILE = "<script>alert(1)</script>"
BLANK, COPY, N_ROWS = 5, 89, 90
SCREENS = "/ /map /structure /topics/1 /documents?q=wheat /document?id=003 /steer /label /check"
SCREENS += " /groups /parts/tree /document-map /parts/points /?q=wheat"
# tests/models/test_images.py takes pictures through the same steps.
TEXT_KINDS = [kind for kind in KINDS if kind != "images"]
# A new kind that takes edits is added here.
MERGING_KINDS = {
    "correlated",
    "dynamic",
    "supervised",
    "mixture",
    "neighbour",
    "lda",
    "anchors",
    "multilingual",
    "multilingual-anchors",
}


def write_posts(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "date", "language", "side", "score", "text"], *rows])


def posts(count, first=0, bilingual=False):
    """Three themes; a score that follows them; with `bilingual`, every other post in German."""
    rng, themes = random.Random(first), [words.split() for words in THEMES.values()]
    for row in range(first, first + count):
        german = bilingual and row % 2
        words = [word + "chen" * german for word in rng.choices(themes[row % 3], k=25)]
        text = (" und der " if german else " and the ").join(words)
        side, score = HOSTILE if row % 3 else "farm", row % 3 + rng.random()
        yield [f"{row:03}", f"{2000 + row % 7}-06-01", "de" if german else "en", side, score, text]


def flags_for(kind, folder):
    takes = estimator_class(kind)().get_params()
    pairs = "".join(f"{word},{word}chen\n" for word in " ".join(THEMES.values()).split())
    (folder / "words.csv").write_text("en,de\n" + pairs)
    flags = {
        "response": ["--response", "score"],
        "covariates": ["--covariate", "side"],
        "dictionary": ["--dictionary", str(folder / "words.csv"), "--language-column", "language"],
    }
    return ["--model", kind, *(flag for name in flags if name in takes for flag in flags[name])]


@pytest.fixture(scope="module", params=TEXT_KINDS)
def original(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    flags = flags_for(request.param, folder)
    rows = list(posts(N_ROWS, bilingual="--dictionary" in flags))
    rows[BLANK][-1], rows[COPY][1:] = "", rows[2][1:]
    write_posts(folder / "posts.csv", rows)
    line = ["fit", folder / "posts.csv", "-k", "3", "-o", folder / "posts.themery", *flags]
    assert run(list(map(os.fspath, line))) == 0
    (folder / "posts.csv").unlink()
    return folder / "posts.themery"


@pytest.fixture
def project(original, tmp_path):
    """A copy, so each test also shows that a project can be moved."""
    return Project.open(shutil.copytree(original, tmp_path / "posts.themery"))


def test_each_row_keeps_its_place_and_copies_agree(themery, project):
    rows = rows_of(themery("export posts.themery documents"))
    assert [row["id"] for row in rows] == [f"{row:03}" for row in range(N_ROWS)]
    assert [row["id"] for row in rows if not row["topic"]] == [f"{BLANK:03}"]
    assert shares(rows[COPY]) == shares(rows[2])


def test_new_documents_are_inferred_and_added(themery, project, tmp_path):
    new = list(posts(6, first=300))
    new[1][-1] = "zeppelin"
    write_posts(tmp_path / "new.csv", new)
    inferred = rows_of(themery("infer posts.themery new.csv"))
    assert [bool(row["topic"]) for row in inferred] == [True, False, True, True, True, True]
    assert inferred[0]["topic"] != inferred[2]["topic"] or project.model.signed
    themery("add posts.themery new.csv")
    rows = rows_of(themery("export posts.themery documents"))
    assert len(rows) == N_ROWS + 6 and rows[N_ROWS]["topic"] == inferred[0]["topic"]
    themery("undo posts.themery")
    assert len(rows_of(themery("export posts.themery documents"))) == N_ROWS


def test_a_name_reaches_every_result_as_text(themery, project, tmp_path):
    themery("edit posts.themery rename 1", HOSTILE)
    assert json.loads(themery("topics posts.themery --json").out)[1]["name"] == HOSTILE
    assert json.loads(themery("evaluate posts.themery --json").out)["topics"][1]["name"] == HOSTILE
    for table in ("topics", "words", "trends", "groups --by side", *tables_of(project.model)):
        rows = rows_of(themery(f"export posts.themery {table}"))
        assert "nan" not in {value.lower() for row in rows for value in row.values()}
    assert themery("documents posts.themery --like 003").out
    for flags in ("", "--no-text"):
        themery(f"report posts.themery -o report.html {flags}")
        html = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert "&lt;script&gt;alert(1)" in html and "<script" not in html


def test_an_edit_is_made_or_clearly_refused(themery, project):
    offered = project.model.kind in MERGING_KINDS
    assert ("merge" in [kind.verb for kind in project.offered_edits()]) == offered
    result = themery("edit posts.themery merge 0 1", status=0 if offered else 1)
    assert offered or "cannot take merge" in result.err
    assert Project.open(project.path).model.n_topics == project.model.n_topics - offered


def test_every_screen_and_its_parts_are_drawn(project, tmp_path):
    with serving(tmp_path) as client:
        for screen in (*SCREENS.split(), "/share", "/history"):
            page = client.get(f"/p/posts{screen}")
            parts = [f"{part}?{urlsplit(screen).query}" for part in client.parts(page)]
            for reply in (page, *map(client.get, parts)):
                assert reply.status == 200, (screen, reply.text[-600:])
                assert HOSTILE not in reply.text


@pytest.mark.parametrize("kind", TEXT_KINDS)
def test_ten_short_documents_are_fitted(kind, tmp_path, capsys):
    flags = flags_for(kind, tmp_path)
    rows = [[*row[:-1], row[-1][:60]] for row in posts(10, bilingual="--dictionary" in flags)]
    write_posts(tmp_path / "few.csv", rows)
    status = run(["fit", str(tmp_path / "few.csv"), "-o", str(tmp_path / "few"), *flags])
    out, err = capsys.readouterr()
    assert status == 0, err
    assert out and "nan" not in out.split()
    model = Project.open(tmp_path / "few").model
    assert model.n_topics >= 2 and (model.main_topics >= 0).all() and len(model.main_topics) == 10
