"""MALLET's diagnostics of each topic, from the topic of every token."""

import numpy as np
import polars as pl

from themery.analysis.coherence import log_conditionals
from themery.analysis.cooccurrence import NO_WORD, Cooccurrence, count_pairs, top_word_lists
from themery.analysis.faults import check_same_documents
from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel
from themery.core.vocabulary import Vocabulary

TOP_WORDS = 20


def assigned_tokens(model: TopicModel, corpus: Corpus, purpose: str) -> tuple[Corpus, Array]:
    """The tokens that have a topic, and its position for each. `purpose` is for the refusal."""
    if "assignments" not in model.parts:
        raise SettingError(
            f"{purpose} needs the topic of every token, and this {model.kind} model keeps none. "
            "Only a model fitted by Gibbs sampling does, such as --model lda."
        )
    check_same_documents(model, corpus)
    topics = model.parts["assignments"]["topics"]
    if len(topics) != len(corpus.words) or corpus.vocabulary != model.vocabulary:
        raise CorpusError(f"{purpose} needs the very corpus that the model was fitted to.")
    positions = np.full(max(*model.topic_ids, int(topics.max(initial=0))) + 1, -1, np.int32)
    positions[model.topic_ids] = np.arange(model.n_topics)
    found = positions[topics]
    return corpus.keep_tokens(found >= 0), found[found >= 0]


def count_table(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    """How often each (row, column) occurs."""
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def diagnostics(model: TopicModel, corpus: Corpus, n: int = TOP_WORDS) -> pl.DataFrame:
    """A row for each topic, with MALLET's names for the columns. An empty topic has nulls."""
    from scipy.special import rel_entr

    corpus, topics = assigned_tokens(model, corpus, "MALLET's diagnosis")
    beta, n_words = float(model.parts["assignments"]["beta"]), len(model.vocabulary)
    by_word = count_table(topics, corpus.words, (model.n_topics, n_words))
    tokens, shares = by_word.sum(axis=1), normalise_rows(by_word)
    lists = top_word_lists(model, n, weights=by_word)
    listed = lists != NO_WORD
    together = _within_topics(corpus, topics, lists)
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
            **_of_documents(corpus, topics, model.doc_prior),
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


def _of_documents(corpus: Corpus, topics: Array, alpha: Array) -> dict[str, Array]:
    from scipy.special import entr

    counts = count_table(corpus.token_rows(), topics, (len(corpus), len(alpha)))
    counts = counts[corpus.lengths > 0]
    active = np.count_nonzero(counts, axis=0)
    shares = normalise_rows(counts + alpha) * (counts > 0)
    above = {least: (shares >= least).sum(axis=0) for least in (0.02, 0.3, 0.5)}
    return {
        "document_entropy": entr(normalise_rows(counts.T)).sum(axis=1),
        "rank_1_docs": np.bincount(counts.argmax(axis=1), minlength=len(alpha)) / active,
        "allocation_ratio": above[0.5] / np.maximum(above[0.02], 1),
        "allocation_count": above[0.3] / active,
    }
