"""The topic of each word in a text, and the passage that says most about a topic."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from themery.analysis.pictures import PatchTopics, patch_topics
from themery.analysis.warnings import check_same_documents
from themery.core.arrays import Array, largest, normalise_rows
from themery.core.corpus import Corpus
from themery.core.documents import DocumentId
from themery.core.errors import UnknownError
from themery.core.lazy_arrays import cell, held
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.models.dynamic.part import TimePart
from themery.models.dynamic.timeline import UNDATED


class PeriodTopics(NamedTuple):
    """A model's topics in one period, or over all time. Only what is asked for is worked out."""

    model: TopicModel
    period: int = UNDATED

    def topic_word(self, words: Array | slice = slice(None)) -> Array:
        """These columns of the model's `topic_word`."""
        if self.period == UNDATED:
            return self.model.topic_word[:, words]
        return TimePart.drift(self.model).word_probabilities(self.period, words).T

    def top_word_ids(self, topic: int, n: int, language: str | None = None) -> Array:
        if self.period == UNDATED:
            return self.model.top_word_ids(topic, n, language)
        history = TimePart.drift(self.model).history(
            self.model.position(topic), periods=[self.period]
        )
        return largest(history[0], n)


def own_topics(
    model: TopicModel, corpus: Corpus, rows: Sequence[int] | Array
) -> list[PeriodTopics]:
    """For each of these rows, its topics. Those of one period are equal."""
    if not model.part(TimePart):
        return [PeriodTopics(model)] * len(rows)
    periods = TimePart.drift(model).timeline.periods_of(corpus)[np.asarray(rows, np.int64)]
    return [PeriodTopics(model, period) for period in periods.tolist()]


# A run of text, and the id of the topic that it belongs to, if any.
Piece = tuple[str, int | None]

QUOTE_LENGTH = 280
_SENTENCE_END = re.compile(r"[.!?؟।][\"'”’)]*\s+|[。！？]\s*|\n\s*\n")
_SPACE = re.compile(r"\s+")


@dataclass(frozen=True)
class ColouredDocument:
    """A document whose `pieces`, joined, are its text.

    Attributes:
        mix: The share of each topic that has a word here, largest first.
        painted: For a picture, its thumbnail and its patches' topics. `pieces` is its caption.
        scores: A signed model's score on each axis of `mix`, which divides their squares.
    """

    id: DocumentId
    pieces: list[Piece]
    mix: dict[int, float]
    metadata: dict[str, object]
    painted: PatchTopics | None = field(default=None, repr=False)
    scores: dict[int, float] = field(default_factory=dict)

    def amount(self, topic: int) -> str:
        """How much of a topic it has, in writing: a percentage, or a signed score."""
        return f"{self.scores[topic]:+.2f}" if self.scores else f"{self.mix[topic]:.0%}"


@dataclass(frozen=True)
class TokenSpans:
    """A text, and the start, end and word id of each of its tokens."""

    text: str
    starts: Array
    ends: Array
    words: Array

    def pieces(self, tokens: Array, topics: Sequence[int], start: int, end: int) -> list[Piece]:
        """The text from `start` to `end`, with these tokens given these topics."""
        pieces: list[Piece] = []
        spans = zip(self.starts[tokens].tolist(), self.ends[tokens].tolist(), topics, strict=True)
        for first, last, topic in spans:
            if start <= first and last <= end:
                pieces += [(self.text[start:first], None), (self.text[first:last], topic)]
                start = last
        return [piece for piece in (*pieces, (self.text[start:end], None)) if piece[0]]


def text_of(corpus: Corpus, row: int) -> str:
    """A document's text, or its words where it has none."""
    if not corpus.documents.has_texts:
        return " ".join(corpus.tokens(row))
    return str(cell(corpus.documents, "texts", row))


def locate_tokens(
    model: TopicModel, corpus: Corpus, rows: Sequence[int] | Array
) -> list[TokenSpans]:
    """Find the model's words in these documents. One with no text is its words in a row."""
    from themery.text.spans import span_tables

    distinct, places = np.unique(np.asarray(rows, np.int64), return_inverse=True)
    chosen = corpus.take(distinct).with_vocabulary(model.vocabulary)
    texts, languages = chosen.documents.texts, chosen.documents.languages
    if texts is None or not len(chosen):
        return [_joined_tokens(chosen, place) for place in places.tolist()]
    tables = span_tables(texts, chosen.recipe, chosen.vocabulary, languages)
    located = []
    for row, (text, table) in enumerate(zip(texts, tables, strict=True)):
        # An edit may have taken a word out of the corpus since it was read.
        kept = np.isin(table[:, 2], chosen.words[chosen.offsets[row] : chosen.offsets[row + 1]])
        located.append(TokenSpans(text, *table[kept].T))
    return [located[place] for place in places]


def _joined_tokens(corpus: Corpus, row: int) -> TokenSpans:
    tokens = corpus.tokens(row)
    lengths = np.array([len(token) for token in tokens], np.int64)
    ends = np.cumsum(lengths + 1) - 1
    words = corpus.words[corpus.offsets[row] : corpus.offsets[row + 1]]
    return TokenSpans(" ".join(tokens), ends - lengths, ends, words)


def likeliest_topics(own: PeriodTopics, row: int, words: Array) -> Array:
    """For each word, the place of the topic that best explains it in this document; else -1."""
    model = own.model
    distinct = np.flatnonzero(uses := np.bincount(words))
    mix = model.interpretation.token_weights(model, np.array([row]))[0]
    best = np.empty(len(uses), np.int64)
    for first in range(0, len(distinct), SIZES.token_topic_batch_words):
        block = distinct[first : first + SIZES.token_topic_batch_words]
        joint = own.topic_word(block) * mix[:, None]
        best[block] = np.where(joint.max(axis=0) > 0, joint.argmax(axis=0), -1)
    return np.asarray(best[words])


def find_document(corpus: Corpus, document: DocumentId) -> tuple[int, bool]:
    """A document's position, and whether that is among `corpus.parents` and not the passages."""
    if corpus.parents is not None:
        try:
            return corpus.parents.documents.row(document), True
        except UnknownError:
            pass
    return corpus.documents.row(document), False


def colour_document(model: TopicModel, corpus: Corpus, document: DocumentId) -> ColouredDocument:
    """A document, or one passage, with each word given its likeliest topic there.

    For new text, pass the model and the corpus that `Project.infer` returns.
    """
    check_same_documents(model, corpus)
    position, whole = find_document(corpus, document)
    documents = corpus.documents
    rows = np.array([position])
    starts = [0]
    if whole and corpus.parents is not None:
        documents = corpus.parents.documents
        rows = np.flatnonzero(corpus.parents.rows == position)
        starts = corpus.parents.starts[rows].tolist()
    text = cell(documents, "texts", position) if documents.has_texts else ""
    ids = np.array(model.topic_ids)
    # Passages have their document's date.
    topics = next(iter(own_topics(model, corpus, rows[:1])), PeriodTopics(model))
    pieces: list[Piece] = []
    done = 0
    for row, start, located in zip(rows, starts, locate_tokens(model, corpus, rows), strict=True):
        places = likeliest_topics(topics, row, located.words)
        known = np.flatnonzero(places >= 0)
        pieces.append((text[done:start], None))
        pieces += located.pieces(known, ids[places[known]].tolist(), 0, len(located.text))
        done = start + len(located.text)
    pieces = [piece for piece in (*pieces, (text[done:], None)) if piece[0]]

    weights = model.weights_of(rows).sum(axis=0, dtype=np.float64)
    joined = model.with_documents(weights[None], model.doc_lengths[rows].sum(keepdims=True))
    shares = normalise_rows(joined.doc_mix() * model.doc_mix(rows).any(axis=0))[0]
    present = np.isin(ids, [topic for _, topic in pieces if topic is not None]) | (
        abs(weights) >= 1
    )
    order = [place for place in np.argsort(-shares, kind="stable") if present[place]]
    mix = {int(ids[place]): float(shares[place]) for place in order}
    own = held(documents, "metadata")[position : position + 1]
    metadata = own.row(0, named=True) if own.width else {}
    picture = None
    if held(documents, "pictures") is not None:
        patches = corpus.words[corpus.offsets[position] : corpus.offsets[position + 1]]
        picture = patch_topics(model, corpus, position, likeliest_topics(topics, position, patches))
    scores = {int(ids[at]): float(joined.doc_topic[0, at]) for at in order if model.signed}
    return ColouredDocument(documents.ids[position], pieces, mix, metadata, picture, scores)


def quote(located: TokenSpans, tokens: Array, worth: Array, topic: int) -> list[Piece]:
    """The stretch of text where these tokens are worth most, with them marked as `topic`."""
    text = located.text
    start = 0
    end = 0
    # A Chinese character says as much as several letters, and takes more bytes too.
    sample = text[:2000]
    length = QUOTE_LENGTH // 2 if len(sample.encode()) > 2.5 * len(sample) else QUOTE_LENGTH
    if len(tokens) and len(text) > length:
        starts, ends = located.starts[tokens], located.ends[tokens]
        stops = np.searchsorted(ends, starts + length * 3 // 4, "right")
        totals = np.append(
            0, np.cumsum(worth * _repeat_discount(located.words[tokens], starts, length))
        )
        first = int(np.argmax(totals[stops] - totals[:-1]))
        start, end = int(starts[first]), int(ends[max(first, stops[first] - 1)])
    start, end, opens, closes = _rounded(text, start, end, length)
    pieces = located.pieces(tokens, [topic] * len(tokens), start, end)
    pieces = [(_SPACE.sub(" ", piece), mark) for piece, mark in pieces]
    if not opens:
        pieces.insert(0, ("… ", None))
    if not closes:
        pieces.append((" …", None))
    return pieces


def _repeat_discount(words: Array, starts: Array, length: int) -> Array:
    """Little for a word that has only just been used, so that lists of repeats are not quoted."""
    order = np.argsort(words, kind="stable")
    repeats = (np.diff(words[order]) == 0) & (np.diff(starts[order]) < length)
    novelty = np.ones(len(words))
    novelty[order[1:][repeats]] = 0.1
    return novelty


def _rounded(text: str, start: int, end: int, length: int) -> tuple[int, int, bool, bool]:
    """Widen a stretch to sentences if they are near, and say whether each end reached one."""
    reach = max(0, min(start - length // 3, len(text) - length))
    before = [match.end() for match in _SENTENCE_END.finditer(text, reach, start)]
    opens = bool(before) or reach == 0
    if opens:
        start = before[-1] if before else 0
    elif space := _SPACE.search(text, max(reach, start - length // 6), start):
        start = space.end()
    limit = max(start + length, end + length // 5)
    after = [match.end() for match in _SENTENCE_END.finditer(text, end, limit)]
    closes = limit >= len(text) or (bool(after) and after[-1] - start > length // 3)
    if closes:
        end = len(text) if limit >= len(text) else after[-1]
    else:
        space_at = text.rfind(" ", end, limit)
        end = space_at if space_at > limit - 30 else limit
    stretch = text[start:end]
    return end - len(stretch.lstrip()), start + len(stretch.rstrip()), opens, closes
