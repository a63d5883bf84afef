"""What earlier releases saved still opens, whole. Never regenerate these files to pass."""

import json
import shutil

import numpy as np
import pytest

import themery
from tests.released.keeping import HERE, described
from themery.models.registry import KINDS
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
