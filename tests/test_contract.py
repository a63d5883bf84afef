"""What every kind of model promises. A line in the registry enrols a new kind."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import themery
from tests.kinds import COPY, EMPTY, N_TOPICS, WORDS_EACH, estimator_and_corpus
from tests.planted import disjoint_topics
from themery.models.registry import KINDS
from themery.views.exports import EXPORTS, ExportOptions


@pytest.fixture(scope="module", params=KINDS)
def fitted(request, tmp_path_factory):
    estimator, corpus = estimator_and_corpus(request.param)
    path = tmp_path_factory.mktemp(request.param) / "fit.themery"
    themery.Project.create(path, corpus, estimator)
    return estimator, corpus, themery.Project.open(path)


def test_it_is_public_and_records_its_settings(fitted):
    estimator, _, project = fitted
    assert getattr(themery, KINDS[project.model.kind].estimator) is type(estimator)
    assert json.loads(json.dumps(project.model.settings))["n_components"] == N_TOPICS


def test_it_finds_the_planted_topics(fitted):
    model = fitted[2].model
    assert model.topic_ids == list(range(model.n_topics))
    if model.signed:  # Axes may mix the topics, but together they span them.
        planted = disjoint_topics(N_TOPICS, WORDS_EACH)[:, [int(w[1:]) for w in model.vocabulary]]
        held = np.linalg.norm(planted @ model.topic_word.T, axis=1)
        assert (held / np.linalg.norm(planted, axis=1)).min() > 0.95
        return
    tops = [model.top_words(topic, 8, "en") for topic in model.topic_ids]
    themes = [{int(word[1:]) // WORDS_EACH for word in words} for words in tops]
    if "tree" in model.parts:  # Each topic has a leaf. A sentence takes one path, so some mix.
        leaves = [themes[node] for node in np.flatnonzero(model.parts["tree"]["levels"] == 2)]
        assert {frozenset(leaf) for leaf in leaves} >= {frozenset([t]) for t in range(N_TOPICS)}
    else:
        assert sorted(map(sorted, themes)) == [[theme] for theme in range(N_TOPICS)]


def test_rows_sum_to_one(fitted):
    model = fitted[2].model
    english = model.topic_word[:, model.vocabulary.of_language("en")]
    if model.signed:
        assert_allclose((english**2).sum(axis=1), 1, rtol=1e-5)
    else:
        assert_allclose(model.doc_topic.sum(axis=1), 1)
        assert_allclose(english.sum(axis=1), 1)
    assert_allclose(model.shares.sum(), 1)


def test_an_empty_document_has_no_topic_and_copies_agree(fitted):
    model = fitted[2].model
    assert model.main_topics[EMPTY] == -1
    assert_array_equal(model.doc_topic[COPY], model.doc_topic[0])


def test_threads_change_nothing(fitted):
    estimator, corpus, project = fitted
    for threads in (1, 3):
        again = clone(estimator).set_params(n_jobs=threads).fit(corpus).model_
        assert_array_equal(again.topic_word, project.model.topic_word)
        assert_array_equal(again.doc_topic, project.model.doc_topic)


def test_inference_is_the_same_in_any_batch_and_after_saving(fitted, tmp_path):
    estimator, corpus, project = fitted
    together = estimator.transform(corpus)
    assert_array_equal(project.infer(corpus.take([200, 7])).model.doc_topic, together[[200, 7]])
    estimator.model_.save(tmp_path / "model")
    assert_array_equal(themery.load(tmp_path / "model").topic_word, project.model.topic_word)


def test_it_predicts_better_than_chance(fitted):
    estimator, corpus, project = fitted
    if project.model.signed:
        assert estimator.score(corpus) > 0.5
    else:
        assert estimator.perplexity(corpus) < 40
    assert np.isfinite(estimator.score(corpus))


def test_a_name_follows_its_topic_into_exports_and_is_undone(fitted):
    project = fitted[2]
    project.edit(themery.edits.RenameTopic(2, "Harbours"))
    topics = EXPORTS["topics"](project, ExportOptions())
    assert dict(zip(topics["id"], topics["name"], strict=True))[2] == "Harbours"
    assert EXPORTS["documents"](project, ExportOptions()).height == len(project.corpus)
    project.undo()
    assert project.model.name(2) != "Harbours"


@pytest.mark.parametrize("kind", KINDS)
def test_misuse_is_a_clear_error(kind):
    estimator, corpus = estimator_and_corpus(kind)
    with pytest.raises(themery.ThemeryError, match="not fitted"):
        estimator.transform(corpus)
    with pytest.raises(themery.ThemeryError, match="number of topics"):
        estimator.set_params(n_components=0).fit(corpus)
