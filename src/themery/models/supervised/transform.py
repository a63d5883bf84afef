"""Predictions from a supervised model."""

from typing import TYPE_CHECKING

import numpy as np

from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.tfidf import tfidf
from themery.models.supervised.part import ResponsePart

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def pooling(documents: Array, count: int) -> "csr_matrix":
    """The matrix that adds up the rows of each document."""
    from scipy.sparse import csr_matrix

    entries = np.ones(len(documents), np.int32), (documents, np.arange(len(documents)))
    return csr_matrix(entries, shape=(count, len(documents)))


def word_features(counts: "csr_matrix", idf: Array) -> "csr_matrix":
    """(1 + ln count) times idf, in rows of length 1."""
    damped = counts.sorted_indices().astype(np.float32)
    damped.data = 1 + np.log(damped.data)
    return tfidf(damped, idf).astype(np.float64)


def softmax(log_odds: Array) -> Array:
    return normalise_rows(np.exp(log_odds - log_odds.max(axis=1, keepdims=True)))


def expected_outcomes(model: TopicModel, corpus: Corpus, passages: bool = False) -> Array:
    """Documents by columns: the predicted number, or each class's probability.

    The model's rows are the corpus's. Passages are pooled, unless `passages`. A document with no
    known word gets the average.
    """
    part, parents = ResponsePart.of(model), None if passages else corpus.parents
    shares = normalise_rows(model.rolled_up(parents).doc_weights)
    scores = np.tile(part.intercept, (len(shares), 1))
    for share, weights in zip(shares.T, part.weights, strict=True):
        scores += share[:, None] * weights  # BLAS would round differently in another batch.
    if part.word_weights is not None and part.idf is not None:
        counts = corpus.with_vocabulary(model.vocabulary).counts
        if parents is not None:
            counts = pooling(parents.rows, len(shares)) @ counts
        scores += word_features(counts, part.idf) @ part.word_weights
    return scores if part.classes is None else softmax(scores)
