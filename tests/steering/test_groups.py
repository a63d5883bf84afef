"""Groups of topics, and topics that are set aside."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.steering.themes import CORPUS, edited, fitted, home
from themery import LSI, Project, analysis, edits
from themery.analysis.hierarchy import group_names, set_aside_topics
from themery.core.errors import EditError
from themery.steering.applying import apply_edit


def test_topics_move_between_groups_whose_names_ignore_case():
    model = edited(
        fitted(),
        edits.GroupTopics(" Farm  life", [0, 1]),
        edits.GroupTopics("Rail", [1, 2]),
        edits.GroupTopics("farm life", [3]),
    )
    assert group_names(model) == {0: "Farm life", 3: "Farm life", 1: "Rail", 2: "Rail"}
    model = edited(model, edits.LeaveGroup(1), edits.RenameGroup("rail", "RAIL"))
    assert group_names(model) == {0: "Farm life", 3: "Farm life", 2: "RAIL"}
    assert group_names(edited(model, edits.Ungroup("Farm life"))) == {2: "RAIL"}
    assert set(group_names(edited(model, edits.RenameGroup("Farm life", "rail"))).values()) == {
        "RAIL"
    }


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda: edits.GroupTopics(" ", [0]), "needs a name"),
        (lambda: edits.Ungroup("Rail"), "no group called"),
        (lambda: edits.LeaveGroup(0), "in no group"),
        (lambda: edits.BringBack(0), "not set aside"),
    ],
)
def test_what_cannot_be_done_is_refused(edit, cause):
    with pytest.raises(EditError, match=cause):
        edited(fitted(), edit())


@pytest.mark.parametrize("make", [fitted, lambda: LSI(4).fit(CORPUS).model_])
def test_a_group_s_share_of_each_document_is_the_sum_of_its_topics(make):
    model = apply_edit(make(), CORPUS, edits.GroupTopics("Both", [3, 1])).model
    rolled = analysis.by_group(model)
    shares = model.proportions()
    summed = np.column_stack([shares[:, 0], shares[:, 1] + shares[:, 3], shares[:, 2]])
    assert rolled.topic_ids == [0, 1, 2]
    assert [rolled.name(topic) for topic in (0, 1)] == [model.name(0), "Both"]
    assert_allclose(rolled.doc_topic, summed, atol=1e-6)
    assert analysis.topic_groups(model)[0].share == pytest.approx(rolled.shares[1])


def test_a_topic_set_aside_leaves_its_group_s_share_until_it_is_brought_back():
    grouped = edited(fitted(), edits.GroupTopics("Three", [0, 1, 2]))
    model = edited(grouped, edits.SetAside(1))
    assert analysis.shown_topics(model) == [0, 2, 3]
    assert analysis.shown_topics(analysis.by_group(model)) == [0, 3]
    assert sorted(analysis.topic_groups(model)[0].topics) == [0, 2]
    assert f"{model.shares[1]:.1%}" in analysis.set_aside_note(model)
    assert_allclose(model.doc_topic, fitted().doc_topic)
    back = edited(model, edits.BringBack(1))
    assert analysis.topic_groups(back) == analysis.topic_groups(grouped)
    assert analysis.set_aside_note(back) is None
    with pytest.raises(EditError, match="last topic"):
        edited(model, *map(edits.SetAside, (0, 2, 3)))


def test_groups_follow_splits_merges_and_deletions():
    topic = home(fitted(), "w0")
    other, third, _ = (each for each in range(4) if each != topic)
    model = edited(fitted(), edits.GroupTopics("First", [topic]), edits.SetAside(other))
    split = edited(model, edits.SplitTopic(topic, ["w0", "w1"]))
    assert group_names(split) == {topic: "First", 4: "First"}
    merged = edited(model, edits.MergeTopics(other, topic))
    assert group_names(merged) == {other: "First"} and not set_aside_topics(merged)
    assert not group_names(edited(model, edits.DeleteTopic(topic)))
    assert set_aside_topics(edited(model, edits.DeleteTopic(third))) == [other]


def test_groups_are_stored_and_undone(tmp_path):
    project = Project.create(tmp_path / "p", CORPUS, LSI(4))
    project.edit(edits.GroupTopics("Both", [0, 1]))
    project.edit(edits.SetAside(2))
    opened = Project.open(project.path)
    assert group_names(opened.model) == {0: "Both", 1: "Both"}
    assert set_aside_topics(opened.model) == [2]
    opened.undo()
    opened.undo()
    assert not group_names(opened.model)
