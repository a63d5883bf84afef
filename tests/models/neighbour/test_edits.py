"""An edit changes the prior too, so it holds for new documents and leaves the others alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.models.neighbour.short_texts import short_texts, word
from themery import Corpus, NeighbourLDA, Project, edits
from themery.core.errors import InputError
from themery.inference.transform import infer
from themery.steering.applying import apply_edit


class Fitted:
    """Five topics for six themes, so the themes in `pair` share one."""

    def __init__(self, noise):
        self.corpus, self.themes = short_texts(noise=noise)
        self.new, self.new_themes = short_texts(300, seed=1, noise=noise)
        self.model = NeighbourLDA(5).fit(self.corpus).model_
        self.topics = [np.bincount(self.model.main_topics[theme::6]).argmax() for theme in range(6)]
        self.pair = [theme for theme in range(6) if self.topics.count(self.topics[theme]) == 2]
        self.alone = [theme for theme in range(6) if theme not in self.pair]

    def edited(self, edit, model=None):
        model = apply_edit(model or self.model, self.corpus, edit).model
        assert_allclose(infer(model, self.corpus).doc_topic, model.doc_topic, atol=0.06)
        return model

    def share_in(self, model, theme, topic):
        """Of the theme's new documents."""
        return np.mean(infer(model, self.new).main_topics[self.new_themes == theme] == topic)


@pytest.fixture(scope="module", params=[None, 0.2], ids=["words", "vectors"])
def fitted(request):
    return Fitted(request.param)


def test_merge_and_delete(fitted):
    first, second = fitted.alone[:2]
    keep, absorb = fitted.topics[first], fitted.topics[second]
    merged = fitted.edited(edits.MergeTopics(keep, absorb))
    assert fitted.share_in(merged, second, keep) == 1
    deleted = fitted.edited(edits.DeleteTopic(keep), merged)
    assert_allclose(deleted.doc_weights.sum(axis=1), 7, rtol=0.02)
    other = fitted.alone[2]
    assert fitted.share_in(deleted, other, fitted.topics[other]) == 1


@pytest.mark.parametrize("how", ["split", "create"])
def test_a_new_topic_takes_its_theme_in_documents_without_the_seeds_too(fitted, how):
    stays, goes = fitted.pair
    seeds, old = [word(goes, rank) for rank in range(5)], fitted.topics[goes]
    model = fitted.edited(
        edits.SplitTopic(old, seeds) if how == "split" else edits.CreateTopic(seeds)
    )
    assert fitted.share_in(model, goes, 5) > 0.9
    assert fitted.share_in(model, stays, old) > 0.9
    others = np.isin(fitted.themes, fitted.alone)
    assert np.mean(model.main_topics[others] == fitted.model.main_topics[others]) > 0.99
    refined = fitted.edited(edits.Refine(10), model)
    assert fitted.share_in(refined, goes, 5) > 0.9


def test_a_word_takes_its_documents_along(fitted):
    theme, other = fitted.alone[:2]
    home, target, moved = fitted.topics[theme], fitted.topics[other], word(theme, 1)
    alone = Corpus.from_tokens([[moved]])
    assert infer(fitted.model, alone).main_topics[0] == home
    removed = fitted.edited(edits.RemoveWord(home, moved))
    assert infer(removed, alone).doc_weights[0, home] == 0
    added = fitted.edited(edits.AddWord(target, moved), removed)
    assert infer(added, alone).main_topics[0] == target


def test_a_removed_document_has_none_of_the_topic(fitted):
    topic = int(fitted.model.main_topics[7])
    model = apply_edit(fitted.model, fitted.corpus, edits.RemoveDocument(topic, 7)).model
    assert model.doc_topic[7, topic] == model.doc_weights[7, topic] == 0
    assert model.doc_weights[7].sum() == pytest.approx(7)


def test_a_project_keeps_vectors_and_grows(tmp_path):
    corpus, themes = short_texts(noise=0.2)
    Project.create(tmp_path / "p", corpus, NeighbourLDA(6))
    project = Project.open(tmp_path / "p")
    assert_array_equal(project.corpus.vectors, corpus.vectors)
    before = project.model
    project.edit(edits.CreateTopic(["x1", "x2"]))
    project.undo()
    new, new_themes = short_texts(60, seed=1, noise=0.2)
    lists = [[*tokens, "fresh"] for tokens in new]
    with pytest.raises(InputError, match="vectors of 12 numbers"):
        project.add(lists)
    project.add(Corpus.from_tokens(lists).with_vectors(new.vectors))
    project.edit(edits.SplitTopic(0, before.top_words(0)[1:2]))
    project.undo()
    grown = Project.open(tmp_path / "p")
    assert_array_equal(grown.corpus.vectors[len(themes) :], new.vectors)
    assert_array_equal(grown.model.main_topics[len(themes) :], before.main_topics[new_themes])
