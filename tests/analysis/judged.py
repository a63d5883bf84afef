"""Models built by hand, for the tests of the measures."""

from dataclasses import replace

import numpy as np

from themery.core.model import TopicModel
from themery.inference.transform import infer


def model_of(corpus, word_weights, alpha=0.1, topic_ids=None, **parts):
    """These topics, with the corpus's documents folded in."""
    weights = np.asarray(word_weights, np.float32)
    n_topics = len(weights)
    model = TopicModel(
        corpus.vocabulary,
        list(topic_ids or range(n_topics)),
        weights,
        np.zeros((len(corpus), n_topics), np.float32),
        np.full(n_topics, float(alpha)),
        corpus.lengths,
        corpus.word_counts,
        kind="lda",
    )
    return replace(infer(model, corpus, n_jobs=1), parts=parts)


def assigned(corpus, topics, topic_ids=None, beta=0.01, alpha=0.1):
    """The model in which each token has this topic position."""
    topics = np.asarray(topics)
    ids = list(topic_ids or range(topics.max() + 1))
    weights = np.full((len(ids), len(corpus.vocabulary)), beta)
    np.add.at(weights, (topics, corpus.words), 1)
    state = {"topics": np.array(ids, np.uint16)[topics], "beta": beta}
    return model_of(corpus, weights, alpha, ids, assignments=state)
