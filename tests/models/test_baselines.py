"""The mixture of unigrams and LSI, against scikit-learn and dense algebra."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.naive_bayes import MultinomialNB

import themery
from tests.planted import disjoint_topics, drawn_from
from tests.sampled import Interrupter
from themery.analysis import best_documents, similar_documents, topic_graph
from themery.analysis.intrusion import topic_items
from themery.analysis.search import search_documents
from themery.analysis.stability import compare_fits
from themery.analysis.token_topics import colour_document
from themery.core.errors import Cancelled
from themery.models.mixture.estimator import Mixture, responsibilities
from themery.views import pyldavis_arguments, words_table
from themery.views.report import report_html


@pytest.fixture(scope="module")
def corpus():
    return drawn_from(disjoint_topics(4), 200, 30, 0.3)[0]


def test_one_step_from_labels_is_naive_bayes(corpus):
    counts, labels = corpus.counts.astype(float), np.arange(len(corpus)) % 3
    mixture = Mixture(counts, 0.1)
    mixture.m_step(np.eye(3)[labels])
    sizes = 1 + np.bincount(labels)
    bayes = MultinomialNB(alpha=0.1, class_prior=sizes / sizes.sum()).fit(counts, labels)
    log_words = np.log(mixture.word_weights / mixture.word_weights.sum(axis=0))
    assert_allclose(log_words.T, bayes.feature_log_prob_)
    chances, _ = responsibilities(counts, log_words, mixture.sizes)
    assert_allclose(chances, bayes.predict_proba(counts))


def test_the_log_posterior_never_falls(corpus):
    mixture = Mixture(corpus.counts.astype(float), 0.1)
    mixture.m_step(np.random.default_rng(0).dirichlet(np.ones(6), len(corpus)))
    for _ in range(25):
        mixture.step()
    assert np.diff(mixture.trace).min() > -1e-8
    assert mixture.trace[-1] > mixture.trace[0] + 100


def test_one_topic_is_the_smoothed_unigram_model(corpus):
    smoothed = corpus.word_counts + 0.1
    model = themery.MixtureOfUnigrams(1).fit(corpus).model_
    assert_allclose(model.topic_word[0], smoothed / smoothed.sum(), rtol=1e-6)


def test_the_mixture_sorts_very_short_texts_even_when_they_come_sorted():
    rng, themes = np.random.default_rng(0), np.repeat(np.arange(8), 60)
    tokens = [[f"w{20 * theme + word}" for word in rng.integers(20, size=4)] for theme in themes]
    model = themery.MixtureOfUnigrams(8).fit(tokens).model_
    assert adjusted_rand_score(themes, model.main_topics) == 1
    assert model.doc_topic.max(axis=1).min() > 0.99


@pytest.mark.parametrize(("stage", "at"), [("Finding topics", 70), ("Refining the topics", 2)])
def test_a_stopped_mixture_resumes_to_the_same_result_on_other_threads(corpus, stage, at):
    make = partial(themery.MixtureOfUnigrams, 7, max_iter=5, tol=0)
    with pytest.raises(Cancelled):
        make(n_jobs=1).fit(corpus, monitor=(stopping := Interrupter(at, stage=stage)))
    resumed = make(n_jobs=2).fit(corpus, monitor=(resuming := Interrupter(state=stopping.state)))
    assert min(resuming.seen, default=60) == 60
    assert_array_equal(resumed.components_, make(n_jobs=1).fit(corpus).components_)


def test_lsi_is_the_svd_of_tf_idf(corpus):
    rows = TfidfTransformer().fit_transform(corpus.counts).toarray()
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    signs = np.sign(right[np.arange(len(right)), np.abs(right).argmax(axis=1)])
    lsi = themery.LSI(4).fit(corpus)
    assert_allclose(lsi.singular_values_, values[:4], rtol=1e-4)
    assert_allclose(lsi.components_, (right * signs[:, None])[:4], atol=2e-3)
    assert_allclose(lsi.transform(corpus), (left * values * signs)[:, :4], atol=2e-3)
    residual = rows - rows @ lsi.components_.T @ lsi.components_
    assert_allclose((residual**2).sum(), (values[4:] ** 2).sum(), rtol=1e-4)
    assert_allclose(lsi.score(corpus), (values[:4] ** 2).sum() / len(corpus), rtol=1e-4)


def test_lsi_refuses_more_components_than_there_are():
    with pytest.raises(themery.ThemeryError, match="only 2 independent"):
        themery.LSI(3).fit([["cat", "dog"], ["tax", "law"]] * 4)
    with pytest.raises(themery.ThemeryError, match="at most 2 independent"):
        themery.LSI(9000).fit([["cat", "dog"], ["tax", "law"]])


def test_loadings_are_never_shown_as_probabilities(corpus, tmp_path):
    project = themery.Project.create(tmp_path / "lsi", corpus, lsi := themery.LSI(4))
    model = project.model
    assert model.topic_word.min() < 0 and model.doc_topic.min() < 0
    assert "probability" not in words_table(model).columns
    assert_allclose(model.shares.sum(), 1)
    html = report_html(project)
    assert "ikeliest" not in html and "Below zero" in html
    assert "on this axis" in html and "% on this topic" not in html
    for needs_probabilities in (
        lambda: lsi.perplexity(corpus),
        lambda: pyldavis_arguments(model),
        lambda: topic_graph(model),
        lambda: topic_items(model, corpus, 3),
        lambda: themery.choose_k(corpus, lsi),
    ):
        with pytest.raises(themery.ThemeryError, match=r"signed loadings|are axes"):
            needs_probabilities()


def test_similar_documents_under_lsi_point_the_same_way(corpus):
    model = themery.LSI(4).fit(corpus).model_
    units = model.doc_topic / np.linalg.norm(model.doc_topic, axis=1, keepdims=True)
    expected = np.argsort(np.linalg.norm(units - units[7], axis=1))[1:4]
    assert similar_documents(model, corpus, 7, 3)["id"].to_list() == expected.tolist()


def test_documents_at_both_ends_of_an_axis_are_shown_with_their_scores(corpus):
    model = themery.LSI(4).fit(corpus).model_
    quoted = best_documents(model, corpus, 1, 4)
    assert [each.score for each in quoted] == [model.doc_topic[each.row, 1] for each in quoted]
    assert sorted(np.sign(each.score) for each in quoted) == [-1, -1, 1, 1]
    (opposite,) = model.opposite_words(1, 1)
    assert opposite in model.name(1).partition(" vs ")[2]
    assert min(each.score for each in search_documents(model, corpus, opposite, 1).documents) < 0
    lowest = int(model.doc_topic[:, 1].argmin())
    assert colour_document(model, corpus, lowest).amount(1) == f"{model.doc_topic[lowest, 1]:+.2f}"


def test_an_axis_turned_round_is_the_same_axis(corpus):
    model = themery.LSI(4).fit(corpus).model_
    turned = replace(model, word_weights=-model.word_weights, doc_weights=-model.doc_weights)
    assert_allclose(compare_fits(model, [turned]).overlaps(model), 1)


@pytest.mark.parametrize("kind", [themery.LSI, themery.MixtureOfUnigrams])
def test_unknown_words_alone_and_a_huge_document_give_finite_results(corpus, kind):
    estimator = kind(4).fit(corpus)
    for documents in ([["zeppelin"]], [corpus.tokens(0) * 10_000, []]):
        assert np.isfinite(estimator.transform(documents)).all()
