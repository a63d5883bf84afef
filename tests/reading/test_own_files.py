"""What Themery wrote beside the documents is not read as more of them."""

import shutil
import zipfile
from pathlib import Path

import pytest

from tests.reading.samples import noted, texts
from themery import views
from themery.core.errors import InputError, ThemeryError
from themery.project import Project
from themery.reading import read_input
from themery.views.exports import EXPORTS, ExportOptions, export_named
from themery.views.panels import tables_of
from themery.views.report import write_report
from themery.views.writing import WRITERS, write_table

RELEASED = Path(__file__).parents[1] / "released" / "format-2"
LETTERS = ["Roses need water", "Tulips need sun"]


def unpacked_project(archive, folder):
    zipfile.ZipFile(archive).extractall(folder)
    (folder / "expected.json").unlink()
    return Project.open(next(folder.rglob("project.sqlite")).parent)


def add_letters(folder):
    for number, letter in enumerate(LETTERS):
        (folder / f"{number}.txt").write_text(letter)


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    project = unpacked_project(RELEASED / "lda.zip", folder / "project")
    (project.path / "uploads").mkdir(exist_ok=True)
    (project.path / "uploads" / "old.txt").write_text("An earlier upload")
    write_report(project, folder / "findings.html")
    write_report(project, folder / "findings.docx")
    views.shares_chart(project.model).save(folder / "shares.png")
    (folder / "rebuild").write_text(project.script(), encoding="utf-8")
    for ending in WRITERS:
        table = EXPORTS["documents"](project, ExportOptions(with_text=True))
        write_table(table, folder / f"results{ending}")
    return folder


@pytest.mark.parametrize("zipped", [False, True])
def test_only_the_documents_are_read(outputs, tmp_path, zipped):
    source = shutil.copytree(outputs, tmp_path / "work")
    add_letters(source)
    if zipped:
        source = shutil.make_archive(tmp_path / "work", "zip", source)
    reading = read_input(source)
    assert texts(reading) == LETTERS
    assert "Left out 11 files that Themery wrote" in noted(reading)


def test_a_shell_pattern_does_not_bring_in_the_report_or_the_project(outputs, tmp_path):
    add_letters(tmp_path)
    letters = sorted(tmp_path.iterdir())
    reading = read_input([*letters, outputs / "findings.html", outputs / "project" / "project"])
    assert texts(reading) == LETTERS
    assert "Left out 2 files that Themery wrote" in noted(reading)


def test_a_table_is_not_joined_to_its_own_export(outputs, tmp_path):
    source = shutil.copytree(outputs, tmp_path / "work")
    (source / "posts.csv").write_text("id,topic,text\n1,a,Roses need water\n2,b,Tulips need sun\n")
    assert texts(read_input(source)) == LETTERS


def test_an_export_is_read_when_there_is_nothing_else(outputs, tmp_path):
    shutil.copy(outputs / "findings.html", tmp_path)
    with pytest.raises(InputError, match="only what Themery wrote"):
        read_input(tmp_path)
    shutil.copy(outputs / "results.csv", tmp_path)
    assert texts(read_input(tmp_path)) == texts(read_input(outputs / "results.csv"))


def test_a_page_about_themery_is_a_document(saved, tmp_path):
    saved('<!doctype html><body><p>Its body is &lt;body class="themery"&gt;.', "page.html")
    assert texts(read_input(tmp_path)) == ['Its body is <body class="themery">.']


@pytest.mark.parametrize("archive", sorted(RELEASED.glob("*.zip")), ids=lambda path: path.stem)
def test_every_export_is_known(archive, tmp_path):
    """A new export, or new leading columns, needs its line in `reading/own_files.py`."""
    project = unpacked_project(archive, tmp_path / "project")
    written = ["the saved model"]
    # The given labels are just `id` and `label`, which anyone's own table could be.
    for name in {*EXPORTS, *tables_of(project.model)} - {"given-labels"}:
        try:
            table = export_named(project, name)(project, ExportOptions())
            write_table(table, tmp_path / f"{name}.csv")
        except ThemeryError:
            continue  # This project has no such table.
        written.append(name)
    add_letters(tmp_path)
    assert f"Left out {len(written)} files that Themery wrote" in noted(read_input(tmp_path))
