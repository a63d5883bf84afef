import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.bilingual import Planted, theme_pairs, themed
from tests.planted import disjoint_topics, drawn_from
from themery import LDA, AnchorWords, MultilingualAnchors, Project, ThemeryError, edits
from themery.cli import run
from themery.inference.transform import infer
from themery.models.anchors.words import anchor_words
from themery.project.pairs import change_pairs
from themery.steering.anchored_polish import polish
from themery.steering.applying import apply_edit

CORPUS = drawn_from(disjoint_topics(4), 400, 30, 0.1)[0]
ANCHORS = [["w0"], ["w20"], ["w40"], ["w60"]]


@pytest.fixture(scope="module")
def model():
    return AnchorWords(4, anchors=ANCHORS).fit(CORPUS).model_


@pytest.fixture(scope="module")
def chosen():
    return AnchorWords(4).fit(CORPUS).model_


def edited(model, *changes, corpus=CORPUS):
    for change in changes:
        model = apply_edit(model, corpus, change).model
    return model


def themes(model):
    return (model.topic_word.argmax(axis=1) // 20).tolist()


def test_setting_anchors_equals_a_fit_with_them(model):
    fresh = AnchorWords(4, anchors=[["w1", "w2"], *ANCHORS[1:]]).fit(CORPUS).model_
    after = edited(model, edits.SetAnchors(0, ["w1", "w2"]))
    assert_allclose(after.topic_word, fresh.topic_word, atol=1e-5)
    assert anchor_words(model, 0) == ["w0"]


def test_a_merge_is_the_sum_and_a_split_takes_it_back(model):
    merged = edited(model, edits.MergeTopics(1, 3))
    assert merged.topic_ids == [0, 1, 2]
    assert_allclose(merged.word_weights[1], model.word_weights[[1, 3]].sum(axis=0), atol=1e-2)
    split = edited(merged, edits.SplitTopic(1, ["w60"]))
    assert split.topic_ids == [0, 1, 2, 4]
    assert_allclose(split.topic_word, model.topic_word, atol=1e-5)


def test_a_new_topic_finds_a_theme_that_the_fit_had_no_room_for():
    small = AnchorWords(2).fit(CORPUS).model_
    anchored = {int(anchor_words(small, topic)[0][1:]) // 20 for topic in (0, 1)}
    theme = min({0, 1, 2, 3} - anchored)
    after = edited(small, edits.CreateTopic([f"w{20 * theme}", f"w{20 * theme + 1}"]))
    assert set(after.top_word_ids(2, 5) // 20) == {theme}
    assert edited(small, edits.SplitTopic(0)).topic_ids == [0, 1, 2]


def test_word_edits(chosen):
    first, second, *_, last = chosen.top_words(0, 8)
    assert edited(chosen, edits.AddWord(0, last)).top_words(0, 1) == [last]
    order = edited(chosen, edits.PromoteWord(0, last, second)).top_words(0)
    assert order[:3] == [first, last, second]
    for word in (first, *anchor_words(chosen, 0)):
        removed = edited(chosen, edits.RemoveWord(0, word), edits.DeleteTopic(3))
        assert word not in removed.top_words(0, 80)
        stopped = edited(chosen, edits.StopWord(word))
        assert not stopped.word_weights[:, CORPUS.vocabulary.ids(word)].any()
        assert themes(stopped) == themes(chosen)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([edits.SetAnchors(0, ["w20"])], "same anchor"),
        ([edits.StopWord("w5"), edits.CreateTopic(["w5"])], "is a stop word"),
        ([edits.DeleteTopic(topic) for topic in range(4)], "last one"),
        ([edits.SplitTopic(0, ["w0"])], "whole anchor"),
    ],
)
def test_impossible_edits_are_refused(model, changes, message):
    with pytest.raises(ThemeryError, match=message):
        edited(model, *changes)


def test_an_edit_is_the_same_after_reopening(tmp_path):
    project = Project.create(tmp_path / "p", CORPUS, AnchorWords(4))
    change = edits.SetAnchors(1, ["w21", "w22"])
    warm = apply_edit(project.model, project.corpus, change).model
    assert_array_equal(
        Project.open(tmp_path / "p").edit(change).model.word_weights, warm.word_weights
    )


def test_languages_are_edited_apart_and_polished_together():
    corpus = themed()
    fitted = MultilingualAnchors(2, dictionary=theme_pairs("en", "de"), anchors=[["dog"], ["tax"]])
    before = fitted.fit(corpus).model_
    after = edited(before, edits.SetAnchors(0, ["cat", "bird"]), corpus=corpus)
    assert anchor_words(after, 0) == ["hund", "cat", "bird"]
    german = corpus.vocabulary.of_language("de")
    assert_allclose(after.topic_word[:, german], before.topic_word[:, german], atol=1e-6)
    created = edited(after, edits.CreateTopic(["judge"]), corpus=corpus)
    assert anchor_words(created, 2, "de") == ["richter"]
    polished = polish(after, corpus, max_sweeps=20)
    assert polished.kind == "multilingual"
    assert polished.main_topics.tolist() == [0, 1] * 30


def test_polishing_keeps_ids_names_and_lasting_edits(model):
    changes = [edits.DeleteTopic(1), edits.CreateTopic(["w21"]), edits.RenameTopic(4, "Second")]
    changes += [edits.CreateTopic(["w7"]), edits.DeleteTopic(5)]
    before = edited(model, *changes, edits.RemoveWord(0, "w3"), edits.StopWord("w45"))
    polished = polish(before, CORPUS, max_sweeps=40)
    assert (polished.topic_ids, polished.names) == ([0, 2, 3, 4], {4: "Second"})
    assert themes(polished) == [0, 2, 3, 1]
    assert np.mean(polished.parts["assignments"]["topics"][CORPUS.words == 20] == 4) > 0.9
    assert not polished.word_weights[0, 3]
    assert not polished.word_weights[:, 45].any()
    assert edited(polished, edits.CreateTopic(["w8"])).topic_ids[-1] == 6


def test_the_commands(tmp_path, capsys):
    path = str(Project.create(tmp_path / "p", CORPUS, AnchorWords(4, anchors=ANCHORS)).path)
    assert run(["anchors", path, "--json"]) == 0
    assert [topic["anchors"] for topic in json.loads(capsys.readouterr().out)] == ANCHORS
    assert run(["polish", path, "--sweeps", "20"]) == 0
    assert Project.open(path).model.kind == "lda"
    assert run(["polish", path]) != 0
    assert "Only an anchor model" in capsys.readouterr().err
    Project.open(path).undo()
    assert Project.open(path).model.kind == "anchors"


def test_aligned_anchors_stay_where_they_are_through_saving_and_edits(tmp_path, monkeypatch):
    monkeypatch.setattr("themery.models.anchors.alignment._AGREED", 1)
    planted = Planted(0)
    dictionary = planted.dictionary(1) + planted.dictionary(0.5, scrambled=True)
    estimator = MultilingualAnchors(5, dictionary=dictionary)
    before = Project.create(tmp_path / "p", planted.corpus, estimator).model
    assert len(before.parts["anchors"]["placed"]) == 10
    change = edits.SetAnchors(0, before.top_words(0, 2, "en"))
    after = Project.open(tmp_path / "p").edit(change).model
    german = planted.corpus.vocabulary.of_language("de")
    assert_allclose(after.topic_word[:, german], before.topic_word[:, german], atol=1e-5)


def test_an_aligned_anchor_that_loses_a_word_stays_near_its_place(monkeypatch):
    monkeypatch.setattr("themery.models.anchors.alignment._AGREED", 1)
    planted = Planted(0)
    dictionary = planted.dictionary(1) + planted.dictionary(0.5, scrambled=True)
    before = MultilingualAnchors(5, dictionary=dictionary).fit(planted.corpus).model_
    topic = max(before.topic_ids, key=lambda topic: len(anchor_words(before, topic, "en")))
    rest = anchor_words(before, topic, "en")[1:]
    after = edited(before, edits.SetAnchors(topic, rest, language="en"), corpus=planted.corpus)
    part = after.parts["anchors"]
    assert all(anchor["words"] in part["placed"] for anchor in part["anchors"])
    assert anchor_words(after, topic, "en") == rest
    assert np.minimum(before.topic_word[topic], after.topic_word[topic]).sum() > 0.9


def test_borrowing_obeys_removals_and_follows_the_dictionary(tmp_path):
    anchors = [["dog", "hund"], ["court", "geld"]]
    estimator = MultilingualAnchors(2, dictionary=[("cat", "steuer")], anchors=anchors, borrow=0.5)
    project = Project.create(tmp_path / "p", themed(), estimator)
    assert "cat" in project.model.top_words(1, 7, "en")
    assert "cat" not in project.edit(edits.RemoveWord(1, "cat")).model.top_words(1, 12, "en")
    change_pairs(project, add=[("bird", "anwalt")])
    assert "bird" in project.model.top_words(1, 7, "en")


def test_polishing_takes_a_method():
    fitted = MultilingualAnchors(2, dictionary=theme_pairs("en", "de")).fit(corpus := themed())
    polished = polish(fitted.model_, corpus, max_sweeps=10, method="mcta")
    assert polished.parts["languages"]["method"] == "mcta"
    assert_array_equal(infer(polished, corpus).doc_weights, polished.doc_weights)


def with_anchor(model, topic, word):
    return edited(model, edits.SetAnchors(topic, [*anchor_words(model, topic), word]))


@pytest.mark.parametrize("merges", [[], [edits.MergeTopics(0, 1)]])
def test_a_topic_leans_towards_a_new_anchor_and_stays_itself(chosen, merges):
    before = edited(chosen, *merges)
    stranger = before.top_words(2, 8)[-1]
    after = with_anchor(before, 0, stranger)
    assert anchor_words(after, 0) == [*anchor_words(before, 0), stranger]
    assert stranger in after.top_words(0, 10)
    assert len(set(before.top_words(0, 12)) & set(after.top_words(0, 12))) >= 8
    companions = before.top_word_ids(2, 5)
    assert (after.word_weights[0, companions] > before.word_weights[0, companions]).all()
    back = edited(after, edits.SetAnchors(0, anchor_words(before, 0)))
    assert_allclose(back.topic_word, before.topic_word, atol=1e-5)


def test_adding_a_word_keeps_the_anchors_and_removing_it_ends_the_leaning(chosen):
    word = chosen.top_words(2, 8)[-1]
    added = edited(chosen, edits.AddWord(0, word))
    assert anchor_words(added, 0) == [*anchor_words(chosen, 0), word]
    assert word in anchor_words(edited(added, edits.MergeTopics(1, 0)), 1)
    assert anchor_words(edited(added, edits.RemoveWord(0, word)), 0) == anchor_words(chosen, 0)


@pytest.mark.parametrize("estimator", [AnchorWords(4), LDA(2, n_jobs=1)])
def test_move_up_is_one_place_and_a_stopped_word_comes_back(estimator):
    model = estimator.fit(CORPUS).model_
    words = model.top_words(0, 12)
    for place in (2, 6, 11):
        moved = edited(model, edits.PromoteWord(0, words[place], words[place - 1]))
        assert moved.top_words(0, 12).index(words[place]) == place - 1
    restored = edited(model, edits.StopWord(words[1]), edits.RestoreWord(words[1]))
    assert words[1] in restored.top_words(0, 5)
    with pytest.raises(ThemeryError, match="No edit has made"):
        edited(restored, edits.RestoreWord(words[1]))


@pytest.mark.parametrize(
    "setting",
    [
        {"must_link": [["w0", "w20"]]},
        {"cannot_link": [["w0", "w1"]]},
        {"seed_words": [["w0"]]},
        {"max_iter": 5},
        {"learning_method": "batch"},
    ],
)
def test_polishing_refuses_what_it_would_not_obey(model, setting):
    with pytest.raises(ThemeryError, match=f"Polishing does not take {min(setting)},"):
        polish(model, CORPUS, **setting)
