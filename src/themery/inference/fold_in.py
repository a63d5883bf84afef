"""The topics of documents, given fixed topics. It serves the models that Gibbs sampling fits."""

from collections.abc import Callable

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.sizes import SIZES
from themery.inference.finding import STAGE, require_room_for_documents, scale_to_peaks
from themery.kernels.fold_in import Scratch, fold_in_documents
from themery.kernels.simd import aligned_zeros, padded
from themery.runtime.chunks import run_in_spans, split_by_cost
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# A document is done when a round moves less than this share of its tokens.
_TOLERANCE = 5e-3
_MAX_ROUNDS = 50


def fold_in(
    corpus: Corpus,
    word_weights: Array,
    alpha: Array,
    workers: Workers,
    monitor: Monitor | None = None,
    pseudo_counts: Callable[[Corpus, slice], Array] | None = None,
) -> tuple[Array, Array]:
    """Each document's expected tokens of each topic, and how many of its tokens any topic has.

    `word_weights` is topics by words, at any scale for each topic. `pseudo_counts` gives what
    some rows of a corpus add to α. The tokens are then shared out as they and these are together.
    """
    n_topics, n_words = word_weights.shape
    if len(alpha) != n_topics or n_words != len(corpus.vocabulary):
        raise CorpusError("The documents and the topics have different vocabularies.")
    require_room_for_documents(12 * len(corpus) * n_topics)
    width = padded(n_topics)
    word_topic, prior = aligned_zeros((n_words, width)), aligned_zeros((1, width))
    prior[0, :n_topics] = alpha
    word_topic[:, :n_topics] = word_weights.T
    totals = word_weights.sum(axis=1, dtype=np.float64)
    word_topic[:, :n_topics] /= np.where(totals > 0, totals, 1).astype(np.float32)
    corpus = scale_to_peaks(word_topic, corpus)

    doc_weights = np.zeros((len(corpus), n_topics), np.float32)

    def fold_in_span(span: slice) -> None:
        priors = prior
        if pseudo_counts is not None:
            extra = pseudo_counts(corpus, span)
            priors = np.repeat(prior, len(extra), axis=0)
            priors[:, :n_topics] += extra
        fold_in_documents(
            corpus.offsets[span.start : span.stop + 1],
            corpus.words,
            word_topic.ravel(),
            priors,
            _MAX_ROUNDS,
            _TOLERANCE,
            Scratch.of(n_words, int(corpus.lengths[span].max()), width),
            doc_weights[span],
        )
        if pseudo_counts is not None:
            both = doc_weights[span] + extra
            totals = np.maximum(both.sum(axis=1), np.float32(1e-12))
            doc_weights[span] = both * (corpus.lengths[span] / totals).astype(np.float32)[:, None]

    spans = split_by_cost(corpus.lengths * width, SIZES.fold_in_task)
    run_in_spans(fold_in_span, spans, workers, monitor, STAGE)
    return doc_weights, corpus.lengths
