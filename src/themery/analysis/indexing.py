"""Where each word of a corpus's texts occurs. A search reads only the places of its own words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from themery.analysis.colouring import text_of
from themery.core.arrays import Array, offsets_of, positions_in_runs, row_ranges
from themery.core.corpus import Corpus
from themery.core.deferred import Deferred, held
from themery.runtime.shelf import release_texts, text_bytes
from themery.text.locating import search_streams
from themery.text.scripts import UNSPACED
from themery.text.stream import Stream

# A segment is built in memory, which takes several times this much text.
SEGMENT_BYTES = 48 << 20

HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b.
_BYTES_PER_TOKEN = 8
_PIECE_BYTES = 1 << 20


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
        stream = Stream.concat([own for _, own in found] or [Stream.of(nothing)], False)
        order = stream.words.arg_sort().to_numpy()
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order)) << 32
        keys = ranks[stream.ids]
        keys |= np.arange(len(keys), dtype=np.uint32)
        keys.sort()
        starts = np.searchsorted(keys, np.arange(len(order) + 1) << 32)
        spelling = np.frombuffer(" ".join(stream.words.gather(order)).encode(), np.uint8)
        return cls(spelling, starts, keys.astype(np.uint32), rows, stream.offsets)

    @cached_property
    def _words(self) -> pl.Series:
        words = pl.Series([self.spelling.tobytes().decode()]).str.split(" ").explode()
        return words.head(len(self.starts) - 1)

    def _places(self, word: str, prefix: bool) -> Array:
        words = self._words
        if HAS_UNSPACED.search(word):  # 北京 is in 北京大学, wherever the segmenter cut.
            ids = words.str.contains(word, literal=True).arg_true().to_numpy().astype(np.int64)
            return np.sort(self.positions[positions_in_runs(self.starts, ids)])
        first = words.search_sorted(word)
        last = words.search_sorted(word + "\U0010ffff" if prefix else word, "right")
        places: Array = self.positions[int(self.starts[first]) : int(self.starts[last])]
        return np.sort(places) if prefix else places

    def counts(self, spelling: tuple[str, ...], prefix: bool) -> Array:
        """How often each of `rows` has a run of words."""
        last = len(spelling) - 1
        starts = self._places(spelling[0], prefix and not last).astype(np.int64)
        for step, word in enumerate(spelling[1:], 1):
            is_there = np.zeros(self.offsets[-1] + last, bool)
            is_there[self._places(word, prefix and step == last)] = True
            starts = starts[is_there[starts + step]]
        # A run that starts too near a document's end would go on into the next.
        ends = np.searchsorted(starts, self.offsets[1:] - last)
        return np.asarray(np.maximum(ends - np.searchsorted(starts, self.offsets[:-1]), 0))


def stretches_of(texts: Any, first: int = 0) -> Iterator[slice]:
    """The rows of each segment, for texts that start at row `first`. They may be `Deferred`."""
    if isinstance(texts, Deferred):
        sizes = np.arange(len(texts.starts)) * _PIECE_BYTES
        for pieces in row_ranges(sizes, SEGMENT_BYTES):
            yield slice(*(first + texts.starts[[pieces.start, pieces.stop]]).tolist())
    else:
        for rows in row_ranges(offsets_of(text_bytes(texts)), SEGMENT_BYTES):
            yield slice(first + rows.start, first + rows.stop)


@dataclass(frozen=True, eq=False)
class SearchIndex:
    """Every word of every document: segments, each with the row at which its stretch starts."""

    n_documents: int
    segments: list[tuple[int, Segment]]

    @classmethod
    def build(cls, corpus: Corpus) -> Self:
        if corpus.documents.has_texts:
            stretches = list(stretches_of(held(corpus.documents, "texts")))
        else:
            stretches = row_ranges(corpus.offsets, SEGMENT_BYTES // _BYTES_PER_TOKEN)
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
        scores, fits = np.zeros(self.n_documents), np.ones(self.n_documents, bool)
        for term in terms:
            counts = np.zeros(self.n_documents, np.int64)
            for first, segment in self.segments:
                each = [segment.counts(spelling, term.prefix) for spelling in term.spellings]
                counts[first + segment.rows] = np.max(each, axis=0)
            fits &= (counts > 0) != term.excluded
            having = np.count_nonzero(counts)
            rarity = np.log1p((self.n_documents - having + 0.5) / (having + 0.5))
            scores += rarity * counts / (counts + self._damping)
        return np.where(fits, scores, 0)
