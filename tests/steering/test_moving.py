"""Moving documents to a topic."""

import numpy as np
import pytest

from tests.models.neighbour.short_texts import short_texts, word
from themery import LDA, NeighbourLDA, edits
from themery.core.errors import EditError, UnknownError
from themery.inference.transform import infer
from themery.steering.applying import apply_edit


def fitted(estimator, noise=None):
    corpus, themes = short_texts(noise=noise)
    model = estimator.fit(corpus).model_
    rows = np.flatnonzero(themes == 0)[:5]
    target = int(np.bincount(model.main_topics[themes == 1]).argmax())
    return corpus, themes, model, rows, target


def after(model, corpus, *made):
    for edit in made:
        model = apply_edit(model, corpus, edit).model
    return model


@pytest.mark.parametrize("noise", [None, 0.2], ids=["words", "vectors"])
def test_similar_documents_follow_now_and_later_and_the_rest_stay(noise):
    corpus, themes, model, rows, target = fitted(NeighbourLDA(6), noise)
    moved = after(model, corpus, edits.MoveDocuments(target, rows.tolist()))
    assert set(moved.main_topics[rows]) == {target}
    assert np.sum(moved.main_topics[themes == 0] == target) >= 20
    assert np.mean((moved.main_topics == model.main_topics)[themes != 0]) > 0.98
    new, new_themes = short_texts(600, seed=1, noise=noise)
    before, now = (infer(each, new).main_topics[new_themes == 0] for each in (model, moved))
    assert np.mean(now == target) > np.mean(before == target) + 0.15


@pytest.mark.parametrize("estimator", [NeighbourLDA(6), LDA(6, max_sweeps=60)])
def test_a_move_outlasts_other_edits_but_not_its_topic(estimator):
    corpus, _, model, rows, target = fitted(estimator)
    home, (first, second) = model.main_topics[rows[0]], rows[:2].tolist()
    other = next(topic for topic in range(6) if topic not in (home, target))
    barring = edits.RemoveDocument(target, first), edits.RemoveWord(target, word(0, 0))
    barred = after(model, corpus, *barring)
    change = apply_edit(barred, corpus, edits.MoveDocuments(target, rows.tolist()))
    assert (target, first) not in change.model.document_bans
    assert any("stays elsewhere" in note for note in change.notes)
    moved = after(model, corpus, edits.MoveDocuments(target, rows.tolist()))
    assert set(after(moved, corpus, edits.Refine(20)).main_topics[rows]) == {target}
    assert set(after(moved, corpus, edits.MergeTopics(other, target)).main_topics[rows]) == {other}
    assert after(moved, corpus, edits.MoveDocuments(other, [second])).main_topics[second] == other
    assert after(moved, corpus, edits.DeleteTopic(target)).document_bans == []


def test_mistakes_are_named():
    corpus, _, model, _, _ = fitted(NeighbourLDA(6))
    with pytest.raises(UnknownError, match="no document 'nope'"):
        after(model, corpus, edits.MoveDocuments(0, ["nope"]))
    with pytest.raises((EditError, UnknownError), match="no topic 9"):
        after(model, corpus, edits.MoveDocuments(9, [0]))
