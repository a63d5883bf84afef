import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery import ThemeryError, TopicModel
from themery.inference.held_out import completion, halves
from themery.inference.transform import infer


def model_of(topic_word, alpha):
    n_topics, n_words = topic_word.shape
    return TopicModel(
        corpus_of([[0]], n_words).vocabulary,
        list(range(n_topics)),
        topic_word.astype(np.float32),
        np.zeros((0, n_topics), np.float32),
        np.broadcast_to(alpha, n_topics).astype(float),
        np.zeros(0, np.int64),
        np.ones(n_words, np.int64),
        "lda",
    )


@pytest.fixture(scope="module")
def topics():
    return np.random.default_rng(0).dirichlet(np.full(60, 0.2), 19)


def test_one_token_gives_the_exact_posterior_mean(topics):
    alpha = np.linspace(0.05, 0.6, 19)
    shares = alpha * topics[:, 7] / (alpha @ topics[:, 7])
    inferred = infer(model_of(topics, alpha), corpus_of([[7]], 60))
    assert_allclose(inferred.doc_topic[0], (alpha + shares) / (alpha.sum() + 1), atol=1e-6)


def test_disjoint_topics_get_their_words_counts():
    corpus, _ = drawn_from(disjoint_topics(5), 30, 40, 0.3)
    weights = infer(model_of(disjoint_topics(5), 0.1), corpus).doc_weights
    assert_allclose(weights, corpus.counts.toarray().reshape(30, 5, 20).sum(axis=2), atol=1e-4)


def test_overlapping_topics_are_recovered(topics):
    corpus, truth = drawn_from(topics, 50, 3000, 0.1)
    assert np.abs(infer(model_of(topics, 0.1), corpus).doc_topic - truth).sum(axis=1).mean() < 0.1


@pytest.mark.parametrize("length", [5, 40, 400])
def test_the_shares_are_near_the_fixed_point_of_the_expected_draw(topics, length):
    corpus, _ = drawn_from(topics, 20, length, 0.3)
    words = corpus.words.reshape(20, length)
    shares = np.zeros((20, length, 19))
    for _ in range(300):
        weights = topics.T[words] * (0.5 + shares.sum(axis=1, keepdims=True) - shares)
        shares = (shares + weights / weights.sum(axis=2, keepdims=True)) / 2
    found = infer(model_of(topics, 0.5), corpus).doc_weights
    assert np.abs(found - shares.sum(axis=1)).sum(axis=1).mean() / 2 < 0.02 * length


def test_a_document_depends_on_nothing_but_its_words(topics):
    model, (corpus, _) = model_of(topics, 0.1), drawn_from(topics, 4000, 80, 0.2)
    before, together = model.word_weights.copy(), infer(model, corpus, n_jobs=1).doc_topic
    assert_array_equal(infer(model, corpus, n_jobs=3).doc_topic, together)
    assert_array_equal(infer(model, corpus.take([9, 3, 9])).doc_topic, together[[9, 3, 9]])
    assert_array_equal(model.word_weights, before)


def test_unknown_and_weightless_words_are_skipped():
    model = model_of(np.array([[1.0, 0, 0], [0, 1, 0]]), np.array([3.0, 0.1]))
    inferred = infer(model, corpus_of([[2, 3], [], [1, 2, 3]], 4))
    assert inferred.doc_lengths.tolist() == [0, 0, 1]
    # The last is topic 1's although topic 0's prior is the larger share.
    assert inferred.main_topics.tolist() == [-1, -1, 1]


def test_uniform_topics_have_the_vocabulary_size_as_perplexity(topics):
    corpus, _ = drawn_from(topics, 20, 31, 0.2)
    held_out = completion(model_of(np.ones((3, 60)), 0.1), corpus)
    assert (held_out.tokens, held_out.perplexity) == (20 * 15, pytest.approx(60))
    assert completion(model_of(topics, 0.2), corpus).perplexity < held_out.perplexity


def test_halves_share_out_every_token(topics):
    corpus, _ = drawn_from(topics, 20, 31, 0.2)
    first, second = halves(corpus)
    assert_array_equal((first.counts + second.counts).toarray(), corpus.counts.toarray())
    assert set(first.lengths) == {16}


def test_nothing_to_score_is_an_error(topics):
    with pytest.raises(ThemeryError, match="nothing to score"):
        completion(model_of(topics, 0.1), corpus_of([[1], [2]], 60))
