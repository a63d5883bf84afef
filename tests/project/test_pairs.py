import numpy as np
import pytest

from tests.bilingual import theme_pairs, theme_rows, themed
from themery import LDA, Corpus, MultilingualLDA, Project, edits
from themery.analysis.refit import estimator_of
from themery.core.errors import EditError, UnknownError
from themery.project.pairs import change_pairs, pairs_table

PAIRS = theme_pairs("en", "de")[1:]


def project_of(tmp_path, method="auto", n_topics=2):
    link = "story" if method == "polylingual" else None
    lda = MultilingualLDA(n_topics, dictionary=PAIRS, link=link, method=method, max_sweeps=60)
    return Project.create(tmp_path / "p", themed(), lda)


def listed(project):
    return set(pairs_table(project.model).select("word", "translation").iter_rows())


@pytest.mark.parametrize("method", ["polylingual", "joint", "tree", "mcta"])
def test_pairs_are_added_removed_saved_and_undone(tmp_path, method):
    project = project_of(tmp_path, method)
    before, fitted = listed(project), project.model
    change_pairs(project, add=[("DOG", "de:hund")], remove=[("cat", "katze")])
    reopened = Project.open(project.path)
    assert listed(reopened) == before - {("katze", "cat")} | {("hund", "dog")}
    assert np.array_equal(reopened.model.main_topics, fitted.main_topics)
    reopened.undo()
    assert listed(reopened) == before
    assert np.array_equal(reopened.model.word_weights, fitted.word_weights)


def test_a_new_pair_ties_its_words_in_every_topic(tmp_path):
    project = project_of(tmp_path, "joint")
    dog, hund = (project.model.vocabulary.ids(word)[0] for word in ("dog", "hund"))
    assert not np.allclose(*project.model.word_weights[:, [dog, hund]].T, rtol=0.01)
    change_pairs(project, add=[("dog", "hund")])
    assert np.allclose(*project.model.word_weights[:, [dog, hund]].T, rtol=0.01, atol=0.1)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"add": [("cat", "katze")]}, EditError, "linked already"),
        ({"remove": [("dog", "hund")]}, EditError, "not linked"),
        ({"add": [("dog", "cat")]}, EditError, "one language"),
        ({"add": ("dog", "hund")}, EditError, "must be a word and its translation"),
        ({"add": [("dog", "hund"), ("dogs", "hund")]}, UnknownError, "Did you mean dog"),
        ({}, EditError, "Give a pair"),
    ],
)
def test_a_refused_change_saves_nothing(tmp_path, change, error, words):
    project = project_of(tmp_path)
    with pytest.raises(error, match=words):
        change_pairs(project, **change)
    assert len(project.history()) == 1


def test_a_word_of_two_languages_must_say_which(tmp_path):
    corpus = Corpus.from_tokens([["chat", "pain"], ["chat", "pain"]], language=["en", "fr"])
    project = Project.create(tmp_path / "p", corpus, MultilingualLDA(2, max_sweeps=5))
    with pytest.raises(EditError, match="as in en:chat"):
        change_pairs(project, add=[("chat", "pain")])
    change_pairs(project, add=[("fr:chat", "pain")], remove=[("chat", "chat"), ("pain", "pain")])
    assert listed(project) == {("pain", "chat")}


def test_plain_lda_has_no_pairs():
    with pytest.raises(EditError, match="links no languages"):
        pairs_table(LDA(2, max_sweeps=5).fit(themed()).model_)


@pytest.mark.parametrize("method", ["polylingual", "joint", "tree", "mcta"])
def test_edits_work_in_each_language_and_outlast_a_change_of_pairs(tmp_path, method):
    project = project_of(tmp_path, method)
    animals, law = project.model.main_topics[:2].tolist()
    project.edit(edits.RemoveWord(animals, "maus"))
    project.edit(edits.AddWord(law, "pferd", language="de"))
    project.edit(edits.StopWord("bank"))
    change_pairs(project, add=[("dog", "hund")])
    assert "maus" not in project.model.top_words(animals, 12, "de")
    assert project.model.top_words(law, 1, "de") == ["pferd"]
    assert "bank" not in project.model.top_words(law, 12, "en")
    project.edit(edits.SplitTopic(law, ["tax", "money"]))
    assert {"tax", "money"} <= set(project.model.top_words(2, 4, "en"))
    project.edit(edits.MergeTopics(law, 2))
    project.edit(edits.CreateTopic(["bird", "vogel"]))
    assert "vogel" in project.model.top_words(3, 3, "de")
    project.edit(edits.MustLink(["judge", "richter"]))
    project.edit(edits.DeleteTopic(3))
    project.edit(edits.CannotLink(["gericht", "anwalt"]))
    project.edit(edits.RemoveDocument(animals, 0))
    project.edit(edits.Refine(10))
    assert project.model.topic_ids == [0, 1]
    assert project.model.main_topics[0] == law


@pytest.mark.parametrize("link", [None, "story"])
def test_a_refit_has_the_pairs_as_they_are_now(tmp_path, link):
    rows = [row | {"text": row["text"] + " hotel taxi"} for row in theme_rows()]
    tokens, codes = [row["text"].split() for row in rows], [row["lang"] for row in rows]
    corpus = Corpus.from_tokens(tokens, {"story": [row["story"] for row in rows]}, codes)
    project = Project.create(tmp_path / "p", corpus, MultilingualLDA(2, link=link, max_sweeps=20))
    assert estimator_of(project.model).dictionary is None
    change_pairs(project, add=[("dog", "hund")], remove=[("en:taxi", "de:taxi")])
    again = Project.create(tmp_path / "again", corpus, estimator_of(project.model))
    assert listed(again) == listed(project) == {("hund", "dog"), ("hotel", "hotel")}
    assert again.model.parts["languages"]["method"] == project.model.parts["languages"]["method"]
