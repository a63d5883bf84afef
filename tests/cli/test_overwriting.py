"""Without --overwrite, a command replaces only an earlier copy of what it writes."""

from functools import partial
from pathlib import Path

import polars as pl
import pytest
from PIL import Image

from tests.themed import themed_project
from themery import views
from themery.core.errors import ProjectError
from themery.views.writing import WRITERS, write_table

STRANGER = pl.DataFrame({"id": ["000", "001"], "text": ["An answer", "Another"]})
LINES = [
    *(f"export posts.themery documents -o out{suffix}" for suffix in WRITERS),
    *(f"export posts.themery corpus -o out.{end}" for end in ("ldac", "uci", "mm.gz", "mallet")),
    "export posts.themery topics -o out.csv",
    "infer posts.themery posts.csv -o out.csv",
    "history posts.themery --script out.csv",
    "report posts.themery -o out.html",
    "chart posts.themery topics -o out.png",
    "groups posts.themery --chart out.svg",
    "export-mallet posts.themery -o out.gz",
]


def test_every_output_spares_a_stranger_and_replaces_itself(themery, fitted):
    for line in LINES:
        path = Path(line.split()[-1])
        if path.suffix in WRITERS:
            write_table(STRANGER, path, overwrite=True)
        else:
            path.write_text("1\t2\t3\n")
        before = path.read_bytes()
        assert "--overwrite" in themery(line, status=1).err, line
        assert path.read_bytes() == before
        themery(line, "--overwrite")
        assert path.read_bytes() != before
        themery(line)
    with Image.open("out.png") as picture:
        picture.verify()


@pytest.mark.parametrize("suffix", WRITERS)
def test_no_document_and_no_added_column_is_lost(tmp_path, suffix):
    table = pl.DataFrame({"id": [1, 2, 3], "topic_0": 0.5, "topic_1": 0.5, "tags": [["a"]] * 3})
    path = tmp_path / f"wave [2]{suffix}"
    for old, new in [(table, table.tail(2)), (table.with_columns(notes=pl.lit("mine")), table)]:
        write_table(old, path, overwrite=True)
        with pytest.raises(ProjectError, match="not an earlier copy"):
            write_table(new, path)
    write_table(table.head(2), path, overwrite=True)
    assert write_table(table.drop("topic_1"), path) == 3


def test_python_spares_a_stranger_too(tmp_path):
    project = themed_project(tmp_path / "p")
    writers = {
        "mine.model": project.model.save,
        "mine.svg": views.shares_chart(project.model).save,
        "mine.html": partial(views.write_report, project),
        "mine.csv": partial(write_table, STRANGER),
    }
    for name, write in writers.items():
        (path := tmp_path / name).write_text("my,own\n1,2\n")
        with pytest.raises(ProjectError, match="overwrite=True"):
            write(path)
        assert path.read_text() == "my,own\n1,2\n"
    project.model.save(tmp_path / "mine.model", overwrite=True)
    project.model.save(tmp_path / "mine.model")


def test_a_chart_spares_a_stranger_in_the_place_of_its_numbers(themery, fitted):
    Path("out.table.csv").write_text("my,own\n1,2\n")
    themery("chart posts.themery topics -o out.svg", status=1)
    assert not Path("out.svg").exists()
    assert "no file" in themery("export posts.themery topics --overwrite", status=1).err
