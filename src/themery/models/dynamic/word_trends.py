"""Which words of a dynamic model's topics truly rise or fall: a test against shuffled dates.

Each word's count in a topic is regressed on time, given the topic's count in the same document.
A trend stands if its robust z beats the largest of any word in any topic, in every one of 99
shuffles of the documents' dates (Westfall and Young 1993). So with random dates, one model in a
hundred has any.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from themery.core.arrays import Array, largest, normalise_rows, spread_sample
from themery.core.batches import bare_documents
from themery.core.columns import parent_rows
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError, SettingError
from themery.core.model import TopicModel
from themery.inference.fold_in import fold_in
from themery.models.dynamic.part import TimePart
from themery.models.dynamic.timeline import UNDATED
from themery.runtime.blas import single_threaded_blas
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.copies import rows_without_copies

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_SHUFFLES = 99
_WORDS_TRIED = 500
_MOST_TOKENS, _MOST_ROWS = 2_000_000, 50_000
# Smaller parts of a token tell nothing, and would make every topic as costly as the whole corpus.
_LEAST_PART = 0.02
# A document with fewer tokens of a topic does not speak of it.
_LEAST_SIZE = 0.5


def word_trends(model: TopicModel, position: int) -> Array:
    """For each of a topic's `own_words`: 1 if it rose beyond chance, -1 if it fell, or else 0."""
    paths = TimePart.drift(model).paths
    trends = TimePart.of(model).trends
    if trends is None:
        raise SettingError(
            "This model was saved before changes were tested against shuffled dates. Test them "
            "with themery.analysis.with_tested_changes(model, corpus), and use what it returns."
        )
    if np.shape(trends) != paths.words.shape:
        raise DamagedError("The model's rising and falling words do not match its topics.")
    start = paths.offsets[position] - position
    return np.asarray(trends[start : start + paths.counts[position]])


def with_word_trends(model: TopicModel, corpus: Corpus, workers: Workers) -> TopicModel:
    """The model, with `word_trends` in its "time" part. Copies and passages count once."""
    drift = TimePart.drift(model)
    periods = drift.timeline.periods_of(corpus)
    rows = _sampled_rows(corpus, periods)
    _, firsts, documents = np.unique(
        parent_rows(corpus)[rows], return_index=True, return_inverse=True
    )
    scores, chance = np.zeros(len(drift.paths.words)), 0.0
    if len(firsts) > 1:
        times = _with_shuffles(drift.timeline.middles[periods[rows[firsts]]])
        sample = bare_documents(corpus, rows).with_vocabulary(model.vocabulary)
        start = 0
        for position, counts in enumerate(_topic_counts(model, sample, documents, workers)):
            words = drift.own_words(position)
            tried = largest(model.word_weights[position, words], _WORDS_TRIED)
            found = _robust_z(counts, words[tried], times)
            scores[start + tried] = found[:, 0]
            chance = max(chance, np.abs(found[:, 1:]).max(initial=0))
            start += len(words)
    trends = (np.sign(scores) * (np.abs(scores) > chance)).astype(np.int8)
    return model.with_parts(TimePart.of(model) | {"trends": trends})


def _sampled_rows(corpus: Corpus, periods: Array) -> Array:
    rows = rows_without_copies(corpus)
    rows = rows[(periods[rows] != UNDATED) & (corpus.lengths[rows] > 0)]
    size = len(rows) * _MOST_TOKENS // max(int(corpus.lengths[rows].sum()), 1)
    return np.asarray(rows[spread_sample(len(rows), min(max(size, 1), _MOST_ROWS))])


def _with_shuffles(times: Array) -> Array:
    """Documents by orders: the true times, and then the shuffles."""
    rng = np.random.default_rng(0)
    return np.column_stack([times, *(rng.permutation(times) for _ in range(_SHUFFLES))])


def _topic_counts(
    model: TopicModel, sample: Corpus, documents: Array, workers: Workers
) -> Iterator["csr_matrix"]:
    """For each topic, documents by words: the expected tokens. `documents` has each row's.

    They are found with the topics over all time, as each period's own would bring the dates in.
    """
    from scipy.sparse import csr_matrix

    weights, _ = fold_in(sample, model.word_weights, model.doc_prior, workers, Monitor())
    mixes = np.ascontiguousarray((weights + model.doc_prior).T)
    topics, cells = normalise_rows(model.word_weights), sample.counts.tocoo()
    totals = np.full(cells.nnz, 1e-300)
    for mix, topic in zip(mixes, topics, strict=True):
        totals += mix[cells.row] * topic[cells.col]
    shape = documents.max() + 1, len(model.vocabulary)
    for mix, topic in zip(mixes, topics, strict=True):
        parts = mix[cells.row] * topic[cells.col] / totals
        kept = np.flatnonzero(parts >= _LEAST_PART)
        places = documents[cells.row[kept]], cells.col[kept]
        yield csr_matrix((parts[kept] * cells.data[kept], places), shape)


def _robust_z(counts: "csr_matrix", words: Array, times: Array) -> Array:
    """Words by columns of `times`: the score test of a trend, with a sandwich error."""
    sizes = np.asarray(counts.sum(axis=1)).ravel()
    used = np.flatnonzero(sizes >= _LEAST_SIZE)
    if len(used) < 2:
        return np.zeros((len(words), times.shape[1]))
    # Words come in bursts, so a long document counts for only the root of its length.
    sizes, times = np.sqrt(sizes[used]), times[used]
    counts = counts[used][:, words].multiply(1 / sizes[:, None]).T.tocsr()
    shares = np.asarray(counts.sum(axis=1)) / sizes.sum()
    with single_threaded_blas():
        times = times - sizes @ times / sizes.sum()
        squares = np.square(times)
        # Σ (count - share × size)² time², opened out so that only the words in use are visited.
        variances = np.square(shares) * (np.square(sizes) @ squares)
    expected = np.repeat(shares[:, 0], np.diff(counts.indptr)) * sizes[counts.indices]
    excess = counts.copy()
    excess.data *= counts.data - 2 * expected
    variances += excess @ squares
    return np.asarray(counts @ times / np.sqrt(np.maximum(variances, 1e-9)))
