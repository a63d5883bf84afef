"""Corpora drawn from the logistic-normal model, with known correlations and effects."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import softmax

import themery
from tests.planted import disjoint_topics
from themery.core.topic_matching import match_topics


def linked(n_topics, pairs, correlation=0.7):
    """The covariance of independent scores, but for these pairs."""
    covariance = np.eye(n_topics)
    for left, right in pairs:
        covariance[left, right] = covariance[right, left] = correlation
    return covariance


def overlapping_topics(n_topics):
    """Each topic has its own words, and a fifth of it is words that all of them use."""
    own = disjoint_topics(n_topics)
    return np.hstack([0.8 * own, np.full((n_topics, 20), 0.01)])


def drawn(topic_word, means, covariance, length, seed=0, metadata=None):
    """A corpus with a document for each row of `means`, and its true shares."""
    rng = np.random.default_rng(seed)
    noise = rng.multivariate_normal(np.zeros(len(covariance)), covariance, len(means))
    shares = softmax(means + noise, axis=1)
    words = [f"w{word}" for word in range(topic_word.shape[1])]
    counts = rng.multinomial(length, shares @ topic_word)
    return themery.Corpus.from_counts(counts, words, metadata), shares


def found_as(model, topic_word):
    """The model's id for each planted topic."""
    return match_topics(topic_word, model.topic_word)[1].tolist()


def with_columns(corpus, **columns):
    return replace(corpus, documents=replace(corpus.documents, metadata=pl.DataFrame(columns)))
