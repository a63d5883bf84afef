"""The topics of documents, given fixed topics. It serves the models that Gibbs sampling fits."""

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.kernels.fold_in import fold_in_documents
from themery.kernels.lanes import aligned_zeros, padded
from themery.runtime.memory import require_memory
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# A document is done when a round moves less than this share of its tokens.
_TOLERANCE = 2e-3
_MAX_ROUNDS = 50

# Tokens times topics in one task: a few hundredths of a second, so that Ctrl-C is prompt.
_TASK_SIZE = 4_000_000


def fold_in(
    corpus: Corpus,
    word_weights: Array,
    alpha: Array,
    workers: Workers,
    monitor: Monitor | None = None,
) -> tuple[Array, Array]:
    """Each document's expected tokens of each topic, and how many of its tokens any topic has.

    `word_weights` is topics by words, at any scale for each topic.
    """
    n_topics, n_words = word_weights.shape
    if len(alpha) != n_topics or n_words != len(corpus.vocabulary):
        raise CorpusError("The documents and the topics have different vocabularies.")
    require_memory(
        12 * len(corpus) * n_topics, "Finding these documents' topics", "Give fewer at a time."
    )
    width = padded(n_topics)
    word_topic, prior = aligned_zeros((n_words, width)), aligned_zeros(width)
    prior[:n_topics] = alpha
    word_topic[:, :n_topics] = word_weights.T
    totals = word_weights.sum(axis=1, dtype=np.float64)
    word_topic[:, :n_topics] /= np.where(totals > 0, totals, 1).astype(np.float32)
    # Only a word's relative weights matter, and at this scale none of them underflows.
    peaks = word_topic.max(axis=1, keepdims=True)
    np.divide(word_topic, peaks, out=word_topic, where=peaks > 0)
    if not peaks.all():
        corpus = corpus.keep_tokens((peaks[:, 0] > 0)[corpus.words])

    doc_weights = np.zeros((len(corpus), n_topics), np.float32)
    tasks = offsets_of(corpus.lengths * width)[:-1] // _TASK_SIZE
    cuts = np.append(np.flatnonzero(np.diff(tasks, prepend=-1)), len(corpus)).tolist()

    def fold_in_task(task: int) -> None:
        start, stop = cuts[task], cuts[task + 1]
        room = min(n_words, int(corpus.lengths[start:stop].max()))
        fold_in_documents(
            corpus.offsets[start : stop + 1],
            corpus.words,
            word_topic.ravel(),
            prior,
            _MAX_ROUNDS,
            _TOLERANCE,
            np.full(n_words, -1, np.int32),
            np.empty((room, 2), np.int64),
            aligned_zeros((room + 3) * width),
            doc_weights[start:stop],
        )

    n_tasks, step = len(cuts) - 1, 8 * workers.count
    for first in range(0, n_tasks, step):
        last = min(first + step, n_tasks)
        workers.run(fold_in_task, range(first, last))
        if monitor:
            monitor.advance("Finding each document's topics", last, n_tasks)
    return doc_weights, corpus.lengths
