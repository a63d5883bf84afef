"""Full-text search over the same normalised words that the models see, rare ones included.

An inverted index says where each word occurs, so a search reads only its own words' places.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl

from themery.analysis.documents import Quoted, check_how_many, quoted_on, topic_scores
from themery.analysis.meaning import likeness_to, require_vectors, vector_of_matches
from themery.analysis.token_topics import TokenSpans, quote, text_of
from themery.analysis.warnings import check_same_documents
from themery.core.arrays import Array, largest, offsets_of, positions_in_runs, row_ranges
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.errors import LimitError, SettingError
from themery.core.lazy_arrays import Deferred, held
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.encoders import encoder_of
from themery.runtime.mmap_strings import release_texts, text_bytes
from themery.text import search_lines, search_words
from themery.text.languages.scripts import UNSPACED
from themery.text.recipe import Recipe
from themery.text.spans import search_streams
from themery.text.tokens.token_ids import TokenIds

HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b.
_BYTES_PER_TOKEN = 8


@dataclass(frozen=True)
class Term:
    """A word or phrase of a query, as each language of the corpus would spell it."""

    spellings: frozenset[tuple[str, ...]]
    prefix: bool
    excluded: bool


@dataclass(frozen=True, eq=False)
class Segment:
    """The index of a stretch of documents, whose words are numbered as if they lay end to end.

    Attributes:
        spelling: The distinct words in order, in UTF-8, with a space between each and the next.
        starts: Word `w` is at `positions[starts[w]:starts[w + 1]]`, in rising order.
        positions: An array, which may be `Deferred`.
        rows: The documents' places in the stretch, in the order in which they were laid.
        offsets: The position at which each of `rows` starts, and that at which the last ends.
    """

    spelling: Array
    starts: Array
    positions: Any
    rows: Array
    offsets: Array

    @classmethod
    def build(cls, corpus: Corpus, stretch: slice) -> Self:
        from themery.kernels.search_index import count_words, list_positions

        documents = corpus.documents
        if documents.has_texts:
            texts = held(documents, "texts")[stretch]
        else:
            spelt = [text_of(corpus, row) for row in range(stretch.start, stretch.stop)]
            texts = pl.Series(spelt, dtype=pl.String)
        languages = None if documents.languages is None else documents.languages[stretch]
        found = list(search_streams(texts, corpus.recipe, languages))
        del texts
        release_texts()
        rows = np.concatenate([np.zeros(0, np.int64), *(own for own, _ in found)])
        nothing = pl.Series(dtype=pl.List(pl.String))
        streams = [own for _, own in found] or [TokenIds.of(nothing)]
        stream = TokenIds.concat(streams, False) if streams[1:] else streams[0]
        order = stream.words.arg_sort().to_numpy()
        tally = np.zeros(len(order), np.int64)
        count_words(stream.rows.ids, tally)
        order = order[tally[order] > 0]
        starts = offsets_of(tally[order])
        tally[order] = starts[:-1]
        positions = np.empty(starts[-1], np.uint32)
        list_positions(stream.rows.ids, tally, positions)
        spelling = np.frombuffer(" ".join(stream.words.gather(order)).encode(), np.uint8)
        return cls(spelling, starts, positions, rows, stream.offsets)

    def _words(self) -> pl.Series:
        words = pl.Series([self.spelling.tobytes().decode()]).str.split(" ").explode()
        return words.head(len(self.starts) - 1)

    def _places_of(self, is_wanted: pl.Series) -> Array:
        ids = is_wanted.arg_true().to_numpy().astype(np.int64)
        return np.asarray(self.positions[positions_in_runs(self.starts, ids)])

    def _places(self, word: str, prefix: bool) -> Array:
        if HAS_UNSPACED.search(word):  # 北京 is in 北京大学, wherever the segmenter cut.
            return np.sort(self._places_of(self._words().str.contains(word, literal=True)))
        # The spaces before a word give its number, so the words need not be split apart.
        spelt, pattern = b" " + self.spelling.tobytes() + b" ", _pattern(word, prefix).encode()
        if (place := spelt.find(pattern)) < 0:
            return np.zeros(0, np.uint32)
        first = np.count_nonzero(self.spelling[:place] == ord(" "))
        end = first + (spelt.count(pattern, place) if prefix else 1)
        places: Array = self.positions[int(self.starts[first]) : int(self.starts[end])]
        return np.sort(places) if prefix else places

    def rows_with(self, words: list[str]) -> Array:
        """Those of `rows` that have any of these words, perhaps more than once."""
        places = self._places_of(self._words().is_in(words))
        return np.asarray(self.rows[np.searchsorted(self.offsets, places, "right") - 1])

    def counts(self, spelling: tuple[str, ...], prefix: bool) -> Array:
        """How often each of `rows` has a run of words."""
        last = len(spelling) - 1
        starts = self._places(spelling[0], prefix and not last).astype(np.int64)
        for step, word in enumerate(spelling[1:], 1):
            is_there = np.zeros(self.offsets[-1] + last, bool)
            is_there[self._places(word, prefix and step == last)] = True
            starts = starts[is_there[starts + step]]
        # A run that starts too near a document's end would go on into the next.
        if len(starts) < len(self.rows):
            owners = np.searchsorted(self.offsets, starts, "right") - 1
            fits = starts + last < self.offsets[owners + 1]
            return np.bincount(owners[fits], minlength=len(self.rows))
        ends = np.searchsorted(starts, self.offsets[1:] - last)
        return np.asarray(np.maximum(ends - np.searchsorted(starts, self.offsets[:-1]), 0))


def segment_rows(texts: Any, first: int = 0) -> Iterator[slice]:
    """The rows of each segment, for texts that start at row `first`. They may be `Deferred`."""
    if isinstance(texts, Deferred):
        sizes = np.arange(len(texts.starts)) * SIZES.search_piece_bytes
        for pieces in row_ranges(sizes, SIZES.search_segment_bytes):
            yield slice(*(first + texts.starts[[pieces.start, pieces.stop]]).tolist())
    else:
        for rows in row_ranges(offsets_of(text_bytes(texts)), SIZES.search_segment_bytes):
            yield slice(first + rows.start, first + rows.stop)


@dataclass(frozen=True, eq=False)
class SearchIndex:
    """Every word of every document: segments, each with the row at which its stretch starts."""

    n_documents: int
    segments: list[tuple[int, Segment]]

    @classmethod
    def build(cls, corpus: Corpus) -> Self:
        if corpus.documents.has_texts:
            stretches = list(segment_rows(held(corpus.documents, "texts")))
        else:
            stretches = row_ranges(corpus.offsets, SIZES.search_segment_bytes // _BYTES_PER_TOKEN)
        return cls(len(corpus), [(rows.start, Segment.build(corpus, rows)) for rows in stretches])

    @cached_property
    def _damping(self) -> Array:
        lengths = np.ones(self.n_documents)
        for first, segment in self.segments:
            lengths[first + segment.rows] = np.maximum(np.diff(segment.offsets), 1)
        relative: Array = _LENGTH_WEIGHT * lengths / lengths.mean()
        return _SATURATION * (1 - _LENGTH_WEIGHT + relative)

    def scores(self, terms: list[Term]) -> Array:
        """BM25 for each document that fits every term, and 0 for the others."""
        scores = np.zeros(self.n_documents)
        fits = np.ones(self.n_documents, bool)
        for term in terms:
            counts = np.zeros(self.n_documents, np.int64)
            for first, segment in self.segments:
                each = [segment.counts(spelling, term.prefix) for spelling in term.spellings]
                counts[first + segment.rows] = np.max(each, axis=0)
            fits &= (counts > 0) != term.excluded
            rows = np.flatnonzero(counts)
            rarity = np.log1p((self.n_documents - len(rows) + 0.5) / (len(rows) + 0.5))
            scores[rows] += rarity * counts[rows] / (counts[rows] + self._damping[rows])
        scores[~fits] = 0
        return scores


MAX_TERMS = 100
_TERM = re.compile(r'(-?)(?:["“”„«]([^"“”»]+)["“”»]|(\S+))')
_CHUNK = re.compile(rf"[{UNSPACED}]+|[^\s{UNSPACED}]+")
_STRETCH = re.compile(r".{1,200}\S*", re.DOTALL)
# Nearly every document has a trace of every topic, so a search within one asks for this much.
ON_TOPIC = 0.1
_SHORTEST_NAME = 3


def parse_query(query: str, recipe: dict[str, Any]) -> list[Term]:
    """Words must all occur. Quotes make a phrase, `word*` is a prefix and `-word` excludes."""
    found = _TERM.findall(query)
    if len(found) > MAX_TERMS:
        raise LimitError(f"A search may have {MAX_TERMS} words; this one has {len(found):,}.")
    codes = list(Recipe.from_json(recipe).scripts)
    typed = [phrase or word for _, phrase, word in found for _ in codes]
    lines = search_words(typed, recipe, codes * len(found) if codes[1:] else None)
    terms = []
    for place, (minus, _, word) in enumerate(found):
        cut = lines[place * len(codes) : (place + 1) * len(codes)]
        spellings = frozenset(tuple(words) for words in cut if words)
        if HAS_UNSPACED.search(word) and len(spellings) == 1 and not minus:
            # Where words are typed without spaces, a run of them is not meant as a phrase.
            terms += [Term(frozenset({(part,)}), False, False) for part in min(spellings)]
        elif spellings:
            terms.append(Term(spellings, word.endswith("*"), bool(minus)))
    if all(term.excluded for term in terms):
        raise SettingError(f"The search {query!r} has no word to look for.")
    return terms


def _pattern(word: str, prefix: bool) -> str:
    """What to look for in words that have a space on each side."""
    return word if HAS_UNSPACED.search(word) else f" {word}{'' if prefix else ' '}"


@dataclass(frozen=True)
class Found:
    """One page of the documents that fit a search, and how many fit in all."""

    total: int
    documents: list[Quoted]


def _chunks_near(text: str, sought: list[str]) -> Iterator[re.Match[str]]:
    """The chunks of just those stretches that hold one of `sought`: a book has too many others."""
    stretches = pl.Series(_STRETCH.findall(text), dtype=pl.String)
    starts = offsets_of(stretches.str.len_chars().to_numpy()).tolist()
    for place in stretches.str.contains_any(sought).arg_true() if sought else ():
        yield from _CHUNK.finditer(text, starts[place], starts[place + 1])


def _with_hits(corpus: Corpus, rows: list[int], terms: list[Term]) -> Iterator[TokenSpans]:
    """Each row's text, with the stretches that hold a word of the query as its tokens."""
    texts = [text_of(corpus, row) for row in rows]
    chunks = [list(set(_CHUNK.findall(" ".join(set(text.split()))))) for text in texts]
    starts = offsets_of(np.array([len(own) for own in chunks], np.int64))
    languages = corpus.documents.languages
    if languages is not None:
        languages = languages.gather(np.repeat(np.array(rows, np.int64), np.diff(starts)))
    # Cutting has a fixed cost, so all the texts' chunks are cut at once.
    lines = search_lines(list(chain.from_iterable(chunks)), corpus.recipe, languages)
    for place, text in enumerate(texts):
        yield _hits_in(text, chunks[place], lines[starts[place] : starts[place + 1]], terms)


def _hits_in(text: str, distinct: list[str], lines: pl.Series, terms: list[Term]) -> TokenSpans:
    """`lines` has the words of each of the text's `distinct` chunks."""
    sought = sorted(
        {(word, term.prefix) for term in terms for words in term.spellings for word in words}
    )
    hits: dict[str, list[int]] = {}
    for number, (word, prefix) in enumerate(sought):
        pattern = _pattern(word, prefix)
        for place in (" " + lines + " ").str.contains(pattern, literal=True).arg_true():
            hits.setdefault(distinct[place], []).append(number)
    spans = []
    for chunk in _chunks_near(text, list(hits)):
        for number in hits.get(chunk[0], ()):
            exact = re.finditer(re.escape(sought[number][0]), chunk[0], re.IGNORECASE)
            parts = [match.span() for match in exact] or [(0, len(chunk[0]))]
            spans += [(chunk.start() + start, chunk.start() + end, number) for start, end in parts]
    return TokenSpans(text, *np.array(sorted(spans), np.int64).reshape(-1, 3).T)


def is_about(model: TopicModel, topic: int) -> Array:
    """True for each document that the topic leads, or makes up a tenth of."""
    enough = model.interpretation.has_share(model, topic, ON_TOPIC)
    return np.asarray(enough | (model.main_topics == topic))


def query_scores(
    model: TopicModel,
    corpus: Corpus,
    query: str,
    index: SearchIndex | None = None,
    meaning: bool = False,
) -> Array:
    """How well each document fits a query; 0 if it does not. See `search_documents`."""
    return _scores(model, corpus, query, parse_query(query, corpus.recipe), index, meaning)


def _scores(
    model: TopicModel,
    corpus: Corpus,
    query: str,
    terms: list[Term],
    index: SearchIndex | None,
    meaning: bool,
) -> Array:
    if meaning:
        require_vectors(corpus)
    if meaning and (encoder := encoder_of(model)):
        return likeness_to(corpus, encoder.encode([query])[0])
    index = index or SearchIndex.build(corpus)
    if not meaning:
        return index.scores(terms)
    matches = np.sum([index.scores([term]) for term in terms if not term.excluded], axis=0)
    vector = vector_of_matches(corpus, matches)
    return np.zeros(len(corpus)) if vector is None else likeness_to(corpus, vector)


def search_documents(
    model: TopicModel,
    corpus: Corpus,
    query: str,
    topic: int | None = None,
    n: int = 10,
    skip: int = 0,
    index: SearchIndex | None = None,
    within: Array | None = None,
    meaning: bool = False,
) -> Found:
    """The documents with every word of the query, best first, quoted where the words are.

    With a `topic`, only those that it leads or makes up a tenth of; more of it ranks higher. To
    search more than once, pass `SearchIndex.build(corpus)`, or use `themery.project.search`.
    `within` is true for each row that may be found.

    With `meaning`, those whose vectors are near the query's are found, whatever their words. The
    model's encoder reads the query; where the vectors are the user's own, those of the best
    matches of its words stand in for it.
    """
    check_same_documents(model, corpus)
    check_how_many(n)
    terms = parse_query(query, corpus.recipe)
    on_topic = 1 if topic is None else topic_scores(model, topic) * is_about(model, topic)
    scores = _scores(model, corpus, query, terms, index, meaning) * on_topic
    if within is not None:
        scores *= within
    fitting = np.flatnonzero(scores)
    wanted = [term for term in terms if not term.excluded]
    documents = []
    rows = fitting[largest(scores[fitting], skip + n)[skip:]].tolist()
    for row, located in zip(rows, _with_hits(corpus, rows, wanted), strict=True):
        shown = int(model.main_topics[row]) if topic is None else topic
        hits = np.arange(len(located.words))
        pieces = quote(located, hits, np.ones(len(hits)), shown)
        documents.append(quoted_on(model, corpus, row, shown, pieces))
    return Found(len(fitting), documents)


def documents_named(corpus: Corpus, name: str) -> Array:
    """The positions of the input documents whose id, or whose file's name, holds this text.

    Letter case is ignored, and an id that is just that text comes first. A row's number must match
    whole.
    """
    documents, name = input_documents(corpus), name.strip().strip('"').lower()
    ids = documents.ids.cast(pl.String).str.to_lowercase()
    fits = is_exact = ids == name
    if len(name) >= _SHORTEST_NAME:
        if not documents.ids.dtype.is_integer():
            fits = ids.str.contains(name, literal=True)
        if documents.origins is not None and "file" in documents.origins.columns:
            files = documents.origins["file"].cast(pl.String).str.to_lowercase()
            fits = fits | files.str.contains(name, literal=True).fill_null(False)
    return np.concatenate([np.flatnonzero(is_exact), np.flatnonzero(fits & ~is_exact)])


def search_topics(model: TopicModel, query: str, n: int = 5) -> pl.DataFrame:
    """The topics that use the query's words or have them in their name, best first.

    `score` is the topic's part of all the uses of those words, plus 1 for a fitting name.
    """
    terms = [term for term in parse_query(query, model.recipe) if not term.excluded]
    words = pl.Series(model.vocabulary.words, dtype=pl.String).str.to_lowercase()
    words = " " + words.str.replace_all("_", " ", literal=True) + " "
    scores = np.zeros(model.n_topics)
    for term in terms:
        # A word is also sought within phrases: revenue leads to internal_revenue_code.
        patterns = [
            _pattern(" ".join(each).replace("_", " "), term.prefix) for each in term.spellings
        ]
        ids = words.str.contains_any(patterns).arg_true().to_numpy()
        uses = model.word_shares[:, ids].sum(axis=1) * model.shares
        scores += uses / max(uses.sum(), 1e-300) / len(terms)
    for topic, name in model.names.items():
        if topic in model.topic_ids and query.strip('"* ').casefold() in name.casefold():
            scores[model.position(topic)] += 1
    best = largest(scores, n)
    best = best[scores[best] >= 0.01]
    topics = [model.topic_ids[place] for place in best]
    names = [model.name(topic) for topic in topics]
    schema = {"topic": pl.Int64, "name": pl.String, "score": pl.Float64}
    return pl.DataFrame({"topic": topics, "name": names, "score": scores[best]}, schema)
