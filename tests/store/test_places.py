"""Saving on drives that refuse some things, and finding out before the fit when all is refused."""

import errno
import os
from pathlib import Path

import polars as pl
import pytest

from tests.store.samples import Fixed, assert_same, nudged
from tests.store.test_faults import disk_full_at, posix
from themery import Project, load
from themery.cli.app import run
from themery.core.errors import ProjectError
from themery.views.writing import write_table


@pytest.fixture
def no_chmod(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "chmod", refuse)


class NeverFitted(Fixed):
    def fit(self, *_, **__):
        pytest.fail("The fit began, though it could not have been saved.")


def test_everything_is_saved_where_chmod_is_refused(no_chmod, tmp_path, corpus, model):
    project = Project.create(tmp_path / "p.themery", corpus, Fixed(model))
    project.commit(edited := nudged(model, 1), {})
    assert_same(Project.open(project.path).model, edited)
    model.save(tmp_path / "model")
    assert_same(load(tmp_path / "model"), model)
    assert write_table(pl.DataFrame({"a": [1]}), tmp_path / "table.csv") == 1


@posix
def test_a_private_file_stays_private_where_chmod_is_refused(no_chmod, tmp_path):
    path = tmp_path / "table.csv"
    path.touch(0o600)
    write_table(pl.DataFrame({"a": [1]}), path)
    assert path.stat().st_mode & 0o777 == 0o600


@posix
@pytest.mark.parametrize("name", ["p.themery", "new/folders/p.themery"])
def test_a_full_disk_is_found_before_the_fit(tmp_path, corpus, model, name):
    with pytest.raises(ProjectError, match="Cannot write to"), disk_full_at(0):
        Project.create(tmp_path / name, corpus, NeverFitted(model))
    assert not list(tmp_path.iterdir())


def test_a_project_whose_data_is_read_only_is_not_fitted_again(project, model, monkeypatch):
    touch = Path.touch

    def refuse_in_data(path, *arguments, **options):
        if path.parent.name == "data":
            raise PermissionError(errno.EACCES, "Permission denied")
        touch(path, *arguments, **options)

    monkeypatch.setattr(Path, "touch", refuse_in_data)
    with pytest.raises(ProjectError, match="Permission denied"):
        Project.create(project.path, project.corpus, NeverFitted(model), overwrite=True)
    assert_same(Project.open(project.path).model, model)


def test_the_command_checks_the_place_before_it_reads(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert run(["fit", str(tmp_path / "absent.csv"), "-o", str(tmp_path / "file" / "p")]) == 1
    assert "Cannot write to" in capsys.readouterr().err
