"""MALLET's diagnostics of each topic, from the topic of every token."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from themery.analysis.coherence import (
    NO_WORD,
    Cooccurrence,
    count_pairs,
    log_conditionals,
    top_word_lists,
)
from themery.analysis.warnings import check_same_documents
from themery.core.advice import Advice, Setting
from themery.core.arrays import Array, normalise_rows, row_ranges
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.lazy_arrays import whole
from themery.core.model import TopicModel
from themery.core.parts.common import AssignmentsPart
from themery.core.sizes import SIZES
from themery.core.vocabulary import Vocabulary

TOP_WORDS = 20
_TALLIES = 6


def _check_assigned(model: TopicModel, corpus: Corpus, purpose: str) -> Any:
    """Each token's topic, which may be `Deferred`."""
    if model.assignments is None:
        raise SettingError(
            f"{purpose} needs the topic of every word in every document, and this {model.kind} "
            "model keeps none.",
            Advice(
                "Only a model fitted by Gibbs sampling does, such as {} by default.",
                Setting("model", "lda", "LDA"),
            ),
        )
    check_same_documents(model, corpus)
    topics = model.assignments.stored["topics"]
    if len(topics) != corpus.n_tokens or corpus.vocabulary != model.vocabulary:
        raise CorpusError(f"{purpose} needs the very corpus that the model was fitted to.")
    return topics


def _assigned(model: TopicModel, corpus: Corpus, topics: Array) -> tuple[Corpus, Array]:
    positions = np.full(max(*model.topic_ids, int(topics.max(initial=0))) + 1, -1, np.int32)
    positions[model.topic_ids] = np.arange(model.n_topics)
    found = positions[topics]
    if found.min(initial=0) >= 0:
        return corpus, found
    return corpus.keep_tokens(found >= 0), found[found >= 0]


def assigned_tokens(model: TopicModel, corpus: Corpus, purpose: str) -> tuple[Corpus, Array]:
    """The tokens that have a topic, and its position for each. `purpose` is for the refusal."""
    return _assigned(model, corpus, whole(_check_assigned(model, corpus, purpose)))


def _batches(model: TopicModel, corpus: Corpus) -> Iterator[tuple[Corpus, Array]]:
    """`assigned_tokens`, for a stretch of documents at a time."""
    topics = _check_assigned(model, corpus, "MALLET's diagnosis")
    offsets = corpus.offsets
    for rows in row_ranges(
        offsets + model.n_topics * np.arange(len(offsets)), SIZES.document_batch_cells
    ):
        own = topics[int(offsets[rows.start]) : int(offsets[rows.stop])]
        if len((batch := _assigned(model, bare_documents(corpus, rows), own))[1]):
            yield batch


def count_table(rows: Array, columns: Array, shape: tuple[int, ...]) -> Array:
    """How often each (row, column) occurs."""
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def diagnostics(model: TopicModel, corpus: Corpus, n: int = TOP_WORDS) -> pl.DataFrame:
    """A row for each topic, with MALLET's names for the columns. An empty topic has nulls."""
    from scipy.special import rel_entr

    by_word = np.zeros(model.word_weights.shape, np.int64)
    for batch, topics in _batches(model, corpus):
        by_word += count_table(topics, batch.words, by_word.shape)
    beta = float(AssignmentsPart.of(model).beta)
    n_words = len(model.vocabulary)
    tokens = by_word.sum(axis=1)
    shares = normalise_rows(by_word)
    lists = top_word_lists(model, n, weights=by_word)
    listed = lists != NO_WORD
    together = Cooccurrence(np.zeros((*lists.shape, lists.shape[1]), np.int64), listed, 0)
    tallies = np.zeros((_TALLIES, model.n_topics))
    for batch, topics in _batches(model, corpus):
        more = _within_topics(batch, topics, lists)
        together = Cooccurrence(
            together.counts + more.counts, listed, together.contexts + more.contexts
        )
        tallies += _tallies(batch, topics, model.doc_prior)
    by_tokens = normalise_rows(np.take_along_axis(by_word, lists, axis=1) * listed)
    by_documents = normalise_rows(together.singles)
    middle = (by_tokens + by_documents) / 2
    smoothed = normalise_rows(by_word + beta)
    exclusive = np.take_along_axis(smoothed / smoothed.sum(axis=0), lists, axis=1)
    letters = np.array([[len(model.vocabulary[word]) for word in row] for row in lists.tolist()])
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = {
            "word-length": letters.sum(axis=1, where=listed) / listed.sum(axis=1),
            "coherence": log_conditionals(together, beta, beta),
            "uniform_dist": rel_entr(shares, 1 / n_words).sum(axis=1),
            "corpus_dist": rel_entr(shares, by_word.sum(axis=0) / tokens.sum()).sum(axis=1),
            "eff_num_words": 1 / (shares**2).sum(axis=1),
            "token-doc-diff": rel_entr([by_tokens, by_documents], middle).sum(axis=(0, 2)) / 2,
            "exclusivity": exclusive.sum(axis=1, where=listed) / listed.sum(axis=1),
            **_of_documents(tallies, tokens),
        }
    blanked = {name: np.where(tokens > 0, values, np.nan) for name, values in columns.items()}
    return pl.DataFrame({"topic": model.topic_ids, "tokens": tokens, **blanked}).fill_nan(None)


def _within_topics(corpus: Corpus, topics: Array, lists: Array) -> Cooccurrence:
    """Documents in which a topic's top words are assigned to that topic."""
    listed = lists != NO_WORD
    seats = np.where(listed, np.arange(lists.size).reshape(lists.shape), NO_WORD)
    seat_of = np.full((len(lists), len(corpus.vocabulary)), lists.size, np.int32)
    seat_of[np.nonzero(listed)[0], lists[listed]] = seats[listed]
    names = Vocabulary(map(str, range(lists.size + 1)))
    renamed = Corpus(names, seat_of[topics, corpus.words], corpus.offsets, corpus.documents)
    return count_pairs(renamed, seats, None)


def _tallies(corpus: Corpus, topics: Array, alpha: Array) -> list[Array]:
    """For each topic, the sums over documents that `_of_documents` needs."""
    counts = count_table(corpus.token_rows(), topics, (len(corpus), len(alpha)))
    rows, places = np.nonzero(counts)
    present = counts[rows, places]
    shares = (present + alpha[places]) / (corpus.lengths[rows] + alpha.sum())
    weights = [present * np.log(present), *(shares >= least for least in (0, 0.02, 0.3, 0.5))]
    first = np.bincount(counts.argmax(axis=1)[corpus.lengths > 0], minlength=len(alpha))
    return [first, *(np.bincount(places, each, len(alpha)) for each in weights)]


def _of_documents(tallies: Array, tokens: Array) -> dict[str, Array]:
    first, information, active, some, much, most = tallies
    return {
        "document_entropy": np.maximum(np.log(tokens) - information / tokens, 0),
        "rank_1_docs": first / active,
        "allocation_ratio": most / np.maximum(some, 1),
        "allocation_count": much / active,
    }
