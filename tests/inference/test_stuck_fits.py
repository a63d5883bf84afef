"""Small fits that would end far from the planted topics."""

import numpy as np
import pytest

import themery


def planted(seed, n_topics=8, n_words=160):
    rng = np.random.default_rng(seed)
    topics, width = np.full((n_topics, n_words), 1e-4), n_words // n_topics
    for k in range(n_topics):
        topics[k, k * width : (k + 1) * width] = rng.dirichlet(np.full(width, 2.0))
    topics /= topics.sum(axis=1, keepdims=True)
    mixes = (rng.dirichlet(np.full(n_topics, 0.02)) for _ in range(300))
    return np.array([rng.multinomial(20, mix @ topics) for mix in mixes]), topics


def worst_overlap(topics, model):
    return (np.sqrt(topics) @ np.sqrt(model.topic_word).T).max(axis=1).min()


@pytest.mark.parametrize("seed", [3, 11, 15])
def test_a_chain_that_empties_a_topic_starts_again(seed):
    counts, topics = planted(seed)
    assert worst_overlap(topics, themery.LDA(8, random_state=seed).fit(counts).model_) > 0.95


@pytest.mark.parametrize("method", ["batch", "online"])
def test_variational_bayes_finds_the_topics_of_a_small_corpus(method):
    counts, topics = planted(0)
    model = themery.LDA(8, learning_method=method).fit(counts).model_
    assert worst_overlap(topics, model) > 0.95
