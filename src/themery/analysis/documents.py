"""The documents that stand behind a topic, each with its most telling passage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, pairwise, zip_longest

import numpy as np

from themery.analysis.coherence import languages_of
from themery.analysis.pictures import picture_of
from themery.analysis.token_topics import (
    PeriodTopics,
    Piece,
    find_document,
    likeliest_topics,
    locate_tokens,
    own_topics,
    quote,
)
from themery.analysis.warnings import check_same_documents
from themery.core.arrays import Array, largest
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.documents import DocumentId
from themery.core.errors import SettingError
from themery.core.model import NO_TOPIC, TopicModel

_CANDIDATES = 100
_FEW_TOPICS = 5
_LEADING_WORDS = 10
_MARKED_WORDS = 100


@dataclass(frozen=True)
class Quoted:
    """A document, its share of a topic, and a passage in which the words that matter are marked.

    On a signed model's axis it has a `score` too, and its `share` is of its squared scores.
    """

    id: DocumentId
    row: int
    topic: int | None
    share: float | None
    pieces: list[Piece]
    picture: bytes | None = field(default=None, repr=False)
    score: float | None = None

    @property
    def passage(self) -> str:
        return "".join(text for text, _ in self.pieces)


def quoted_on(
    model: TopicModel, corpus: Corpus, row: int, topic: int, pieces: list[Piece]
) -> Quoted:
    """A row's quotation, with how much it has of the topic, which may be `NO_TOPIC`."""
    id = corpus.ids[row]
    picture = picture_of(corpus, row)
    if topic == NO_TOPIC:
        return Quoted(id, row, None, None, pieces, picture)
    own = model.take(np.array([row]))
    place = model.position(topic)
    score = float(own.doc_topic[0, place]) if model.signed else None
    return Quoted(id, row, topic, float(own.proportions()[0, place]), pieces, picture, score)


def check_how_many(n: int) -> None:
    if n < 1:
        raise SettingError(f"Ask for at least one document, not {n}.")


def topic_scores(model: TopicModel, topic: int) -> Array:
    """How well each document shows a topic, or either end of an axis; 0 where it has none of it."""
    lengths = model.doc_lengths
    # Share alone would favour the shortest documents, which say least about the topic.
    trust = lengths / (lengths + max(lengths.mean(), 1) / 2)
    return np.asarray(model.interpretation.typicality(model, topic) * trust)


def _leading_ids(own: PeriodTopics, topic: int, n: int, language: str | None) -> Array:
    if (model := own.model).signed:
        return largest(model.word_shares[model.position(topic)], n)
    return own.top_word_ids(topic, n, language)


def best_rows(
    model: TopicModel, corpus: Corpus, topic: int, n: int, within: Array | None = None
) -> list[int]:
    """The rows that best show a topic. Of several copies of a document, only one is taken.

    A multilingual model's languages take turns, so that a reader of any of them has evidence. So
    do the two ends of an axis. `within` is true for each row that may be taken.
    """
    scores = topic_scores(model, topic)
    if within is not None:
        scores = scores * within
    if model.signed:
        signs = np.sign(model.doc_weights[:, model.position(topic)])
        lists = [_best_in(model, corpus, topic, scores * (signs == end), n) for end in (1, -1)]
    else:
        lists = [_best_in(model, corpus, topic, scores, n, code) for code in languages_of(model)]
    turns = (sorted(filter(None, turn)) for turn in zip_longest(*lists))
    return [row for _, row in chain.from_iterable(turns)][:n]


def _best_in(
    model: TopicModel,
    corpus: Corpus,
    topic: int,
    scores: Array,
    n: int,
    language: str | None = None,
) -> list[tuple[float, int]]:
    """Negated scores with their rows, best first."""
    codes = corpus.documents.languages
    if language is not None and codes is not None:
        scores = scores * codes.eq_missing(language).to_numpy()
    rows = largest(scores, max(_CANDIDATES, 4 * n))
    rows = rows[scores[rows] > 0]
    candidates = bare_documents(corpus, rows).with_vocabulary(model.vocabulary)
    owns = own_topics(model, corpus, rows)
    leading = {own: np.zeros(len(model.vocabulary), bool) for own in set(owns)}
    for own, marks in leading.items():
        marks[_leading_ids(own, topic, _LEADING_WORDS, language)] = True
    distinct: dict[bytes, tuple[float, int]] = {}
    for row, own, (start, end) in zip(
        rows.tolist(), owns, pairwise(candidates.offsets), strict=True
    ):
        words = candidates.words[start:end]
        # Among documents that are all on the topic, prefer those that show why it has its name.
        shown = len(set(words[leading[own][words]].tolist()))
        distinct.setdefault(words.tobytes(), (-scores[row] * (1 + shown / _LEADING_WORDS), row))
    return sorted(distinct.values())[:n]


def quote_rows(
    model: TopicModel, corpus: Corpus, rows: Sequence[int], topics: Sequence[int] | None = None
) -> list[Quoted]:
    """Quote each row on its topic: by default, its main one."""
    topics = model.main_topics[list(rows)].tolist() if topics is None else topics
    quoted = []
    owns = own_topics(model, corpus, rows)
    texts = locate_tokens(model, corpus, rows)
    leading_ids = cache(_leading_ids)
    for row, topic, own, located in zip(rows, topics, owns, texts, strict=True):
        if topic == NO_TOPIC:
            pieces = quote(located, located.words[:0], np.zeros(0), topic)
            quoted.append(quoted_on(model, corpus, row, topic, pieces))
            continue
        place = model.position(topic)
        tokens = np.flatnonzero(likeliest_topics(own, row, located.words) == place)
        # Nearly every word of such a document is on the topic, and marking them all says nothing.
        marked = [leading_ids(own, topic, _MARKED_WORDS, code) for code in languages_of(model)]
        leading = np.isin(located.words[tokens], np.concatenate(marked))
        tokens = tokens[leading] if leading.any() else tokens
        # The root lets a topic's leading words count most, but not for everything.
        worth = np.abs(own.topic_word(located.words[tokens])[place]) ** 0.25
        quoted.append(quoted_on(model, corpus, row, topic, quote(located, tokens, worth, topic)))
    return quoted


def best_documents(
    model: TopicModel, corpus: Corpus, topics: int | Iterable[int] | None = None, n: int = 10
) -> list[Quoted]:
    """The `n` documents that best show a topic; or each of several, or of all, in turn."""
    check_same_documents(model, corpus)
    check_how_many(n)
    if topics is None:
        topics = model.topic_ids
    chosen = list(topics) if isinstance(topics, Iterable) else [topics]
    if len(chosen) > _FEW_TOPICS:  # Reading all the tokens once is then quicker than picking some.
        _ = corpus.words
    pairs = [(row, topic) for topic in chosen for row in best_rows(model, corpus, topic, n)]
    return quote_rows(model, corpus, [row for row, _ in pairs], [topic for _, topic in pairs])


def quote_documents(
    model: TopicModel, corpus: Corpus, documents: Iterable[DocumentId], topic: int | None = None
) -> list[Quoted]:
    """Quote each document on a topic, or on its main one: from its best passage, if it was cut."""
    rows, topics = [], []
    for document in documents:
        row, whole = find_document(corpus, document)
        own = np.flatnonzero(corpus.parents.rows == row) if whole and corpus.parents else [row]
        weights = model.weights_of(np.asarray(own))
        together = weights.sum(axis=0, keepdims=True), model.doc_lengths[own].sum(keepdims=True)
        main = model.with_documents(*together).main_topics[0]
        topics.append(int(main) if topic is None else topic)
        place = 0 if topics[-1] == NO_TOPIC else model.position(topics[-1])
        rows.append(int(own[(weights[:, place] * np.sign(together[0][0, place])).argmax()]))
    return quote_rows(model, corpus, rows, topics)
