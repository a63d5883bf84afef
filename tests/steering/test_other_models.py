"""Edits of the models that keep only weights, and fits that start from edited topics."""

import runpy
import sys

import numpy as np
import pytest

import themery
from tests.manual_files import posts
from themery import Project
from themery.analysis import covariate_effects
from themery.core.errors import EditError
from themery.edits import DeleteTopic, MergeTopics, RenameTopic, RestoreWord, StopWord
from themery.inference.transform import infer
from themery.models.dynamic.part import TimePart
from themery.models.supervised.part import ResponsePart
from themery.steering.applying import apply_edit
from themery.steering.switching import switch

ESTIMATORS = {
    "correlated": lambda: themery.CorrelatedTopics(10, covariates=["party"], max_iter=20),
    "dynamic": lambda: themery.DynamicTopics(10, period="year", max_iter=5),
    "supervised": lambda: themery.SupervisedLDA(10, response="rating", unit="none"),
    "variational": lambda: themery.LDA(10, learning_method="batch"),
    "mixture": lambda: themery.MixtureOfUnigrams(10),
}


@pytest.fixture(scope="module")
def corpus():
    return themery.read(posts(400, 0), phrases=False)


@pytest.fixture(scope="module")
def fitted(corpus):
    return {kind: make().fit(corpus).model_ for kind, make in ESTIMATORS.items()}


def topic_of(model, word):
    return model.topic_ids[model.topic_word[:, model.vocabulary.words.index(word)].argmax()]


def merged(model, corpus, first="orbit", second="cipher"):
    keep, absorb = topic_of(model, first), topic_of(model, second)
    return keep, absorb, apply_edit(model, corpus, MergeTopics(keep, absorb)).model


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_edits_hold_for_old_and_new_documents(kind, fitted, corpus):
    before = fitted[kind]
    keep, absorb, model = merged(before, corpus)
    both = before.proportions_of(keep) + before.proportions_of(absorb)
    assert np.abs(model.proportions_of(keep) - both).mean() < 0.03
    stopped = apply_edit(model, corpus, StopWord("goal")).model
    word = model.vocabulary.words.index("goal")
    assert stopped.doc_lengths.sum() == corpus.n_tokens - corpus.word_counts[word]
    gone = topic_of(model, "wheat")
    model = apply_edit(stopped, corpus, DeleteTopic(gone)).model
    assert set(model.topic_ids) == set(before.topic_ids) - {absorb, gone}
    for part in model.parts.values():
        part.check(model)
    new = infer(model, themery.Corpus.from_tokens([["cipher", "privacy", "key"] * 5, ["goal"]]))
    assert new.main_topics.tolist() == [keep, -1]
    restored = apply_edit(model, corpus, RestoreWord("goal")).model
    assert "goal" in restored.top_words(topic_of(before, "goal"))
    assert restored.doc_lengths.sum() == corpus.n_tokens


def test_a_merged_topics_effect_is_the_sum_of_its_parts(fitted, corpus):
    before = fitted["correlated"]
    keep, absorb, model = merged(before, corpus)
    expected = covariate_effects(before, topics=[keep, absorb])["effect"].sum()
    assert abs(expected) > 0.2
    assert covariate_effects(model, topics=[keep])["effect"][0] == pytest.approx(expected, abs=0.02)


def test_a_merged_topic_is_the_mixture_of_its_parts_in_each_period(fitted, corpus):
    before = fitted["dynamic"]
    keep, absorb, model = merged(before, corpus)
    tokens = TimePart.of(before).tokens
    expected = sum(TimePart.drift(before).history(k) * tokens[:, [k]] for k in (keep, absorb))
    found = TimePart.drift(model).history(model.position(keep))
    # The words that neither topic uses share one path, and so are only near.
    assert np.allclose(found, expected / expected.sum(axis=1, keepdims=True), 0.01, 1e-5)


def test_a_merged_slant_lies_between_and_is_tested_on_the_same_documents(fitted, corpus):
    keep, absorb, model = merged(fitted["supervised"], corpus, "orbit", "wheat")
    before, after = ResponsePart.of(fitted["supervised"]), ResponsePart.of(model)
    assert before.slants[keep] + 0.5 < after.slants[model.position(keep)] < before.slants[absorb]
    assert after.test["baseline"] == before.test["baseline"]
    assert after.test["error"] > before.test["error"]


def test_slants_are_withdrawn_when_the_responses_are_not_known(corpus):
    estimator = themery.SupervisedLDA(10).fit(corpus, posts(400, 0)["rating"].to_numpy())
    part = ResponsePart.of(merged(estimator.model_, corpus)[2])
    assert estimator.has_slants_
    assert not part.has_slants
    assert "were edited" in part.no_slants_reason()


@pytest.mark.parametrize("kind", [*ESTIMATORS, "gibbs"])
def test_a_fit_from_edited_topics_keeps_them(kind, fitted, corpus):
    keep, _, start = merged(fitted["variational"], corpus)
    for edit in (RenameTopic(keep, "Technology"), StopWord("goal")):
        start = apply_edit(start, corpus, edit).model
    model = switch(start, corpus, ESTIMATORS.get(kind, themery.LDA)())
    assert model.topic_ids == start.topic_ids
    assert model.name(keep) == "Technology"
    for word in ("orbit", "cipher", "wheat", "moscow"):
        assert topic_of(model, word) == topic_of(start, word)
    assert not model.word_weights[:, model.vocabulary.words.index("goal")].any()
    assert apply_edit(model, corpus, MergeTopics(*model.topic_ids[-2:])).model.n_topics == 8


def test_topics_that_saw_a_response_start_nothing(fitted, corpus):
    with pytest.raises(EditError, match="fitted to predict"):
        switch(fitted["supervised"], corpus, themery.LDA())


def test_a_switch_is_stored_and_repeated_by_the_script(corpus, tmp_path, monkeypatch):
    project = Project.create(tmp_path / "p.themery", corpus, themery.LDA(10))
    project.edit(StopWord("goal"))
    project.switch(ESTIMATORS["correlated"]())
    project.edit(MergeTopics(1, 2))
    assert Project.open(project.path).model.constraints.stopped_weights.shape == (1, 9)
    (tmp_path / "script.py").write_text(project.script())
    monkeypatch.setattr(sys, "argv", ["script.py", str(tmp_path / "again.themery")])
    runpy.run_path(str(tmp_path / "script.py"))
    assert Project.open(tmp_path / "again.themery").model.kind == "correlated"
