"""Groups of topics, and topics that are set aside."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.planted import drawn_from
from tests.steering.themes import CORPUS, edited, fitted, home
from themery import LSI, AnchorWords, NeighbourLDA, Project, analysis, edits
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


@cache
def families():
    """Three families of three topics. Half of a topic's text is its family's words."""
    topics = np.zeros((9, 120))
    for topic in range(9):
        topics[topic, 10 * topic : 10 * topic + 10] = 0.05
        topics[topic, 90 + 10 * (topic // 3) : 100 + 10 * (topic // 3)] = 0.05
    corpus, _ = drawn_from(topics, 450, 40, 0.01)
    return NeighbourLDA(9, n_jobs=1).fit(corpus).model_, corpus


def planted_families(model):
    return {frozenset(home(model, f"w{30 * f + 10 * t}") for t in range(3)) for f in range(3)}


def test_the_tree_finds_planted_families_and_names_them_by_their_shared_words():
    model, _ = families()
    tree = analysis.topic_tree(model)
    assert {frozenset(branch.topics) for branch in tree.cut(3)} == planted_families(model)
    assert tree.share == pytest.approx(1)
    for branch in tree.cut(3):
        assert all(int(word[1:]) >= 90 for word in branch.name.split(", "))
    leaves = [branch.topics[0] for _, branch in tree.outline() if not branch.children]
    assert sorted(leaves) == model.topic_ids


def test_proposed_groups_and_reduced_topics_follow_the_tree():
    model, corpus = families()
    grouped = edited(model, edits.ProposeGroups(3), corpus=corpus)
    groups = analysis.topic_groups(grouped)
    assert {frozenset(group.topics) for group in groups} == planted_families(model)
    reduced = edited(model, edits.ReduceTopics(3), corpus=corpus)
    assert sorted(reduced.topic_ids) == sorted(group.topics[0] for group in groups)
    assert_allclose(sorted(reduced.shares), sorted(group.share for group in groups), atol=0.02)
    with pytest.raises(EditError, match="Ask for fewer"):
        edited(model, edits.ReduceTopics(9), corpus=corpus)


def test_reducing_leaves_alone_what_is_set_aside():
    model = edited(fitted(), edits.SetAside(2), edits.ReduceTopics(1))
    assert len(model.topic_ids) == 2 and set_aside_topics(model) == [2]


def test_an_anchor_model_is_reduced_too():
    model = AnchorWords(4).fit(CORPUS).model_
    assert apply_edit(model, CORPUS, edits.ReduceTopics(2)).model.n_topics == 2


def test_looking_inside_finds_the_topics_that_were_merged():
    model, corpus = families()
    model = edited(model, edits.ReduceTopics(3), corpus=corpus)
    topic = home(model, "w0")
    changes = edits.RenameTopic(topic, "First"), edits.LookInside(topic, 3)
    opened = edited(model, *changes, corpus=corpus)
    (group,) = analysis.topic_groups(opened)
    assert group.name == "First" and not opened.names
    assert {home(opened, word) for word in ("w0", "w10", "w20")} == set(group.topics)
    assert len(group.topics) == 3
    assert group.share == pytest.approx(model.shares[model.position(topic)], abs=0.02)
