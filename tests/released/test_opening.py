"""What earlier releases saved still opens, whole. Never regenerate these files to pass."""

import json
import shutil

import numpy as np
import pytest

import themery
from tests.released.keeping import HERE, described
from themery.core.errors import ProjectError
from themery.models.registry import KINDS
from themery.store import errors
from themery.store.errors import FORMAT
from themery.views.report import report_html

KEPT = sorted(HERE.glob("format-*/*.zip"))


def test_this_format_has_a_project_of_every_kind():
    assert {path.stem for path in KEPT if path.parent.name == f"format-{FORMAT}"} >= set(KINDS)


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_it_opens_and_goes_on_working(kept, tmp_path):
    shutil.unpack_archive(kept, tmp_path)
    project = themery.Project.open(tmp_path / "project")
    assert described(project) == json.loads((tmp_path / "expected.json").read_text("utf-8"))
    assert np.array_equal(themery.load(tmp_path / "model").topic_word, project.model.topic_word)
    inferred = project.infer(project.corpus).model
    np.testing.assert_allclose(inferred.doc_topic, project.model.doc_topic, atol=0.03)
    project.redo()
    assert project.model.name(1) == "Undone" and "Undone" in report_html(project)


def test_an_earlier_release_refuses_a_project_once_it_has_been_changed(tmp_path, monkeypatch):
    shutil.unpack_archive(HERE / "format-2" / "lda.zip", tmp_path)
    project = themery.Project.open(tmp_path / "project")
    monkeypatch.setattr(errors, "FORMAT", 2)
    assert themery.Project.open(project.path).model.name(0) == "Kept"
    monkeypatch.undo()
    project.edit(themery.edits.MergeTopics(0, 1))
    monkeypatch.setattr(errors, "FORMAT", 2)
    with pytest.raises(ProjectError, match="newer Themery"):
        themery.Project.open(project.path)
