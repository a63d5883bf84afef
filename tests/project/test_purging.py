"""Text that was taken out of a project leaves its files."""

import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from tests.cli.conftest import fitted, posts, themery  # noqa: F401
from themery import Project
from themery.core.errors import ProjectError
from themery.core.sizes import SIZES
from themery.project import search
from themery.project.intrusion import IntrusionTests

SECRET = "zorblatt"


def holding_secret(folder):
    """The files that hold the secret, as it is or compressed."""
    found = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        content = path.read_bytes()
        if path.suffix == ".parquet":
            content = pl.read_parquet(path).write_csv().encode()
        if SECRET.encode() in content:
            found.append(path.name)
    return found


def upload(project, batch, text):
    path = project / "uploads" / batch / "more.csv"
    path.parent.mkdir(parents=True)
    path.write_text("id,body\n" + "".join(f"{batch}{n},{text}\n" for n in range(20)))
    return path


def test_purge_erases_undone_text_from_every_file(themery, posts, monkeypatch):  # noqa: F811
    monkeypatch.setattr(SIZES, "stored_index_min_tokens", 0)
    themery("fit posts.csv -k 5")
    project = Project.open(folder := posts.with_suffix(".themery"))
    project.labels.assign("000", "Farming")
    project.add(upload(folder, "new-1", "wheat barley harvest"))
    project.add(upload(folder, "new-2", f"{SECRET} wheat {SECRET} barley"))
    project.labels.assign("001", SECRET)
    project.labels.undo()
    search.search(project, SECRET)
    IntrusionTests(project).prepare(documents=100)
    (folder / "checkpoint.safetensors").write_text(SECRET)
    with closing(sqlite3.connect(folder / "project.sqlite")) as connection:
        connection.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE old (text);"
            f"INSERT INTO old VALUES ('{SECRET * 9000}'); DROP TABLE old"
        )
    assert "themery purge posts.themery" in themery("undo posts.themery").err
    endings = {name.rpartition(".")[2] for name in holding_secret(folder)}
    assert endings == {"csv", "sqlite", "parquet", "pack", "safetensors"}

    moved = shutil.copytree(folder, folder.with_name("moved.themery"))
    assert "Erased 1 undone change" in themery("purge moved.themery").out
    assert holding_secret(moved) == []
    assert [path.name for path in (moved / "uploads").iterdir()] == ["new-1"]
    purged = Project.open(moved)
    assert len(purged.corpus) == 80
    assert "Farming" in themery("export moved.themery given-labels").out
    assert search.search(purged, "wheat").total > 20
    with pytest.raises(ProjectError, match="nothing to redo"):
        purged.redo()
    purged.undo()
    assert len(purged.corpus) == 60


def test_a_new_fit_removes_the_old_uploads_but_not_its_own_input(themery, fitted):  # noqa: F811
    upload(fitted, "documents", SECRET)
    own = shutil.copy("posts.csv", fitted / "uploads" / "documents")
    themery("fit -k 3 -o posts.themery --overwrite", own)
    assert holding_secret(fitted) == []
    assert (fitted / "uploads" / "documents" / "posts.csv").exists()
    themery("fit posts.csv -k 3 --overwrite")
    assert not (fitted / "uploads").exists()
