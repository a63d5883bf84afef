"""The id of a topic or a label is never given to another, even after an undo."""

import sys

import pytest

import themery
from tests.themed import themed_corpus, themed_project
from themery.edits import CreateTopic, RenameTopic, SplitTopic


@pytest.mark.parametrize("estimator", [themery.LDA, themery.AnchorWords])
def test_an_undone_topic_s_id_is_not_used_again(tmp_path, monkeypatch, estimator):
    project = themery.Project.create(tmp_path / "p", themed_corpus(), estimator(3, n_jobs=1))
    project.edit(CreateTopic(["wheat"]))
    project.undo()
    project.purge()
    project = themery.Project.open(project.path)
    project.edit(RenameTopic(0, "Kept"))
    project.edit(CreateTopic(["violin"]))
    assert project.model.topic_ids == [0, 1, 2, 4]
    project.undo()
    project.edit(SplitTopic(0, project.model.top_words(0, 4)[2:]))
    assert project.model.topic_ids == [0, 1, 2, 5]

    monkeypatch.setattr(sys, "argv", ["script", str(tmp_path / "again")])
    exec(project.script(), {})
    assert themery.load(tmp_path / "again").topic_ids == [0, 1, 2, 5]


def test_a_project_that_kept_no_count_uses_no_id_again(tmp_path):
    project = themery.Project.create(tmp_path / "p", themed_corpus(), themery.LDA(3, n_jobs=1))
    project.edit(CreateTopic(["wheat"]))
    project.undo()
    with project.store.writing() as tables:
        tables.delete("state", "next_topic")
    project.edit(RenameTopic(0, "Kept"))
    project.edit(CreateTopic(["violin"]))
    assert project.model.topic_ids == [0, 1, 2, 4]


def test_a_label_keeps_its_id_and_no_other_gets_it(tmp_path):
    project = themed_project(tmp_path / "p")
    labels = project.labels
    labels.add("Farm")
    first = labels.ids["Farm"]
    labels.rename("Farm", "Land")
    labels.assign("doc000", "Farm")
    second = labels.ids["Farm"]
    labels.undo()
    project.purge()
    labels.add("Sea")
    assert themery.Project.open(project.path).labels.ids["Land"] == first
    assert len({first, second, labels.ids["Sea"]}) == 3
