import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import Lasso
from sklearn.preprocessing import scale

import themery
from tests.correlated import drawn, found_as, linked, overlapping_topics
from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery.analysis.statistics.topic_graph import neighbourhoods, topic_graph

PAIRS = [(0, 1), (2, 5), (7, 9)]


def with_scores(scores):
    corpus = corpus_of([[0]] * len(scores))
    n_topics = scores.shape[1]
    model = themery.TopicModel.without_proportions(
        corpus, np.ones((n_topics, 1), np.float32), np.full(n_topics, 1e-9), {}
    )
    return model.with_documents(softmax(scores, axis=1).astype(np.float32), corpus.lengths)


def noisy_scores(covariance, seed=0):
    noisy = covariance + 0.25 * np.eye(len(covariance))
    return np.random.default_rng(seed).multivariate_normal(np.zeros(len(noisy)), noisy, 2000)


def pairs_of(graph):
    return sorted(graph.select("topic", "other").rows())


@pytest.mark.parametrize("seed", range(3))
def test_the_sparse_graph_is_exactly_the_planted_pairs(seed):
    assert pairs_of(topic_graph(with_scores(noisy_scores(linked(10, PAIRS), seed)))) == PAIRS


def test_the_pairs_are_found_from_the_words_too():
    topics = overlapping_topics(10)
    corpus, _ = drawn(topics, np.zeros((2000, 10)), linked(10, PAIRS), 150)
    model = themery.CorrelatedTopics(10, n_jobs=1).fit(corpus).model_
    ids = found_as(model, topics)
    expected = sorted(tuple(sorted((ids[left], ids[right]))) for left, right in PAIRS)
    assert pairs_of(topic_graph(model)) == pairs_of(topic_graph(model, "simple", 0.1)) == expected


def test_the_lasso_is_scikit_learns():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(500, 4)) @ rng.normal(size=(4, 9)) + rng.normal(size=(500, 9))
    standard = scale(scores - scores.mean(axis=1, keepdims=True))
    for topic, row in enumerate(neighbourhoods(np.split(scores, [0, 120]))):
        lasso = Lasso(0.1, positive=True, tol=1e-10)
        lasso.fit(np.delete(standard, topic, 1), standard[:, topic])
        assert_allclose(np.delete(row, topic), lasso.coef_, atol=1e-5)


def test_only_the_simple_graph_links_topics_through_a_third():
    chain = linked(30, [(0, 1), (1, 2)], 0.8)
    chain[0, 2] = chain[2, 0] = 0.5
    model = with_scores(noisy_scores(chain))
    assert pairs_of(topic_graph(model)) == [(0, 1), (1, 2)]
    simple = topic_graph(model, "simple")
    expected = np.corrcoef(model.doc_topic.T)
    assert pairs_of(simple) == [(0, 1), (0, 2), (1, 2)]
    assert simple.filter(topic=0, other=2)["correlation"][0] == pytest.approx(expected[0, 2])


@pytest.mark.parametrize("form", ["sparse", "simple"])
def test_unrelated_topics_have_no_links_even_with_copies(form):
    for seed in range(5):
        scores = np.random.default_rng(seed).normal(size=(150, 20))
        assert topic_graph(with_scores(scores), form).is_empty()
    texts = list(drawn_from(disjoint_topics(20), 150, 30, 0.1)[0])
    rows = [*range(150), *[0, 1] * 100]
    model, corpus = with_scores(scores[rows]), themery.Corpus.from_tokens(texts[r] for r in rows)
    assert topic_graph(model, form).height
    assert topic_graph(model, form, corpus=corpus).is_empty()


@pytest.mark.parametrize("shape", [(1, 3), (5, 1), (5, 2)])
def test_shares_that_never_vary_have_no_links(shape):
    model = with_scores(np.zeros(shape))
    assert topic_graph(model).is_empty() and topic_graph(model, "simple").is_empty()


def test_bad_settings_are_named():
    with pytest.raises(themery.ThemeryError, match="'sparse' or 'simple'"):
        topic_graph(with_scores(np.zeros((3, 3))), "dense")
