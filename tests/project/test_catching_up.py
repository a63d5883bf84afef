"""An edit that leaves its documents' shares for later gives just what one that waits does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks.random_edits import KINDS, random_edit
from tests.steering.themes import CORPUS
from tests.store.small_pieces import keep_in_pieces
from themery import NeighbourLDA, Project, edits
from themery.core.errors import DamagedError
from themery.core.sizes import SIZES
from themery.inference import refreshed_weights
from themery.project.scripts import digest
from themery.steering.applying import apply_edit


@pytest.fixture(params=["in pieces", "whole"])
def project(request, tmp_path, monkeypatch):
    if request.param == "in pieces":
        keep_in_pieces(monkeypatch, 1024)
    monkeypatch.setattr(SIZES, "late_refresh_min_tokens", 0)
    monkeypatch.setattr(SIZES, "refresh_piece_tokens", CORPUS.n_tokens // 3)
    return Project.create(tmp_path / "p", CORPUS, NeighbourLDA(6, prior_strength=1))


def test_the_shares_are_the_same_whenever_they_are_found(project):
    rng, expected = np.random.default_rng(0), [project.model]
    for number, verb in enumerate(KINDS):
        edit = random_edit(verb, expected[-1], CORPUS, rng)
        next_topic = project.store.next_topic()
        expected.append(apply_edit(expected[-1], CORPUS, edit, next_topic=next_topic).model)
        project.edit(edit, wait=False)
        assert not project.is_caught_up or verb == "rename"
        if number % 4 == 1:
            project.catch_up()
            assert project.is_caught_up and Project.open(project.path).is_caught_up
        if number % 3 == 2:
            project = Project.open(project.path)
    project.edit(edits.DescribeTopic(project.model.topic_ids[0], "Words."))
    assert not project.is_caught_up
    rows = np.array([200, 3, 3, 100])
    assert_array_equal(project.model.weights_of(rows), expected[-1].doc_weights[rows])
    for model in reversed(expected):
        project.undo()
        assert digest(project.model) == digest(model)
        assert_array_equal(project.model.shares, model.shares)
        assert_array_equal(project.model.main_topics, model.main_topics)
        assert_array_equal(project.model.doc_lengths, model.doc_lengths)


def test_nothing_is_folded_in_until_it_is_read_nor_once_it_is_saved(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(refreshed_weights, "folded_in_again")
        assert project.edit(edits.DeleteTopic(2), wait=False).model.top_words(0)
    project.catch_up()
    monkeypatch.delattr(refreshed_weights, "folded_in_again")
    assert digest(Project.open(project.path).model) == digest(project.model)


def test_shares_that_are_read_and_never_saved_do_not_pile_up(project, monkeypatch):
    monkeypatch.setattr(SIZES, "max_edits_behind", 2)
    were_saved = []
    for number in range(6):
        project.edit(edits.StopWord(f"w{number}"), wait=False)
        weights = project.model.doc_weights
        were_saved.append(project.is_caught_up)
    assert were_saved == [False, False, True] * 2
    assert_array_equal(Project.open(project.path).model.doc_weights, weights)


def test_the_shares_of_an_edit_that_was_dropped_leave_no_file(project):
    files = set((project.path / "data").iterdir())
    project.edit(edits.DeleteTopic(2), wait=False)
    project.catch_up()
    project.edit(edits.DeleteTopic(3), wait=False)
    late = Project.open(project.path)
    late.model.top_words(0)
    project.undo()
    project.undo()
    project.purge()
    late.catch_up()
    assert set((project.path / "data").iterdir()) <= files


def test_damaged_shares_are_reported_with_the_way_back(project):
    project.edit(edits.DeleteTopic(2), wait=False)
    files = set((project.path / "data").iterdir())
    project.catch_up()
    for file in set((project.path / "data").iterdir()) - files:
        file.write_bytes(b"damaged")
    with pytest.raises(DamagedError, match="themery undo"):
        digest(Project.open(project.path).model)
