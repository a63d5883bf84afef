"""Documents as sequences of word ids: the input of every model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import polars as pl

from themery.core.arrays import Array, chosen_rows, offsets_of, positions_in_runs, row_ranges
from themery.core.documents import Documents, Parents
from themery.core.errors import CorpusError
from themery.core.lazy_arrays import Deferred, deferrable, held, replaced
from themery.core.ledger import sources_table
from themery.core.mmap import GrowingArray, release, spills
from themery.core.sizes import SIZES
from themery.core.vectors import as_vectors
from themery.core.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# A job holds a few copies of its tokens, so they go to disk well before they fill the memory.
_BYTES_PER_TOKEN = 12


@deferrable("words")
@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """A collection of documents, cut into words. Make one with `themery.read` or a `from_` method.

    Every input row keeps its place, even when none of its words is left.

    Attributes:
        vocabulary: The word types.
        words: The int32 word id of every token, document after document, in reading order.
            In a corpus too large for memory, they lie in a memory-mapped file.
        offsets: Document `d` is `words[offsets[d]:offsets[d + 1]]`; int64.
        documents: Ids, texts, metadata and languages, in line with the rows.
        parents: The input documents, when the rows are passages cut from them.
        recipe: How text became words, as JSON values, so that new text is treated identically.
        notes: What a user should know about how the input was understood.
    """

    vocabulary: Vocabulary
    words: Array
    offsets: Array
    documents: Documents
    parents: Parents | None = None
    recipe: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # Kernels check no bounds, so nothing out of range may get past this point.
        words, offsets = held(self, "words"), self.offsets
        if (
            words.dtype != np.int32
            or offsets.dtype != np.int64
            or {words.ndim, offsets.ndim} != {1}
        ):
            raise CorpusError("A corpus needs int32 word ids and int64 offsets.")
        if len(offsets) != len(self.documents) + 1 or offsets[0] != 0 or offsets[-1] != len(words):
            raise CorpusError("The corpus's offsets do not match its documents and tokens.")
        if np.any(self.lengths < 0):
            raise CorpusError("The corpus's offsets are out of order.")
        if not isinstance(words, Deferred):  # Stored pieces are checked as they are read.
            for _, ids in self.token_batches():
                # A negative id is a very large one to an unsigned eye.
                if len(ids) and ids.view(np.uint32).max() >= len(self.vocabulary):
                    raise CorpusError("The corpus has a word id that is not in its vocabulary.")

    @staticmethod
    def from_texts(
        texts: Iterable[str | None],
        metadata: Any = None,
        language: Any = None,
        vectors: Any = None,
        **options: Any,
    ) -> "Corpus":
        """Clean, cut and filter strings. `options` are the word settings of `themery.read`.

        `vectors` has a row of numbers for each text, such as a sentence encoder gives.
        """
        from themery.text import from_texts

        return from_texts(texts, metadata, language, vectors, **options)

    @staticmethod
    def from_tokens(
        lists: Iterable[Sequence[str]], metadata: Any = None, language: Any = None
    ) -> "Corpus":
        """Take each document's tokens as given: nothing is changed or dropped."""
        from themery.text import from_tokens

        return from_tokens(lists, metadata, language)

    @staticmethod
    def from_counts(matrix: Any, vocabulary: Iterable[str], metadata: Any = None) -> "Corpus":
        """Take a documents-by-words matrix of whole counts, dense or sparse."""
        from themery.text import from_counts

        return from_counts(matrix, vocabulary, metadata)

    def __len__(self) -> int:
        return len(self.documents)

    @overload
    def __getitem__(self, index: int) -> list[str]: ...
    @overload
    def __getitem__(self, index: slice | Array | tuple[Any, ...]) -> "Corpus": ...
    def __getitem__(self, index: Any) -> "list[str] | Corpus":
        """A corpus is a sequence of token lists. Several of its rows are a corpus again."""
        if isinstance(index, tuple) and index[1:] == (...,):
            index = index[0]
        return (
            self.take(index) if isinstance(index, slice) or np.ndim(index) else self.tokens(index)
        )

    @property
    def shape(self) -> tuple[int]:
        """With this, scikit-learn cuts folds as `corpus[rows, ...]`, which keep their metadata."""
        return (len(self),)

    def _repr_html_(self) -> str:
        from themery.views.notebook import corpus_html

        return corpus_html(self)

    def __repr__(self) -> str:
        return (
            f"<Corpus of {len(self):,} documents, {self.n_tokens:,} tokens, "
            f"{len(self.vocabulary):,} words>"
        )

    @property
    def ids(self) -> pl.Series:
        return self.documents.ids

    @property
    def metadata(self) -> pl.DataFrame:
        return self.documents.metadata

    @property
    def sources(self) -> pl.DataFrame:
        """What became of each file of the input, and of the pages and rows that were left out.

        The columns are `source`, `status` ("read", "partly read" or "left out"), `reason` and
        `documents`. There are no rows for a corpus that was not made by `themery.read`.
        """
        return sources_table((self.parents or self).documents.ledger)

    @property
    def has_vectors(self) -> bool:
        """Whether there are `vectors`, without reading those that are on disk."""
        return held(self.documents, "vectors") is not None

    @property
    def vectors(self) -> Array | None:
        """Rows by numbers, in float32: what each row means. None if the corpus has none."""
        column = self.documents.vectors
        return None if column is None else column.rechunk().to_numpy()

    def with_vectors(self, vectors: Any) -> "Corpus":
        """The same documents with other vectors: a row of numbers for each row, or None."""
        column = None if vectors is None else as_vectors(vectors, len(self))
        return replaced(self, documents=replaced(self.documents, vectors=column, encoder=None))

    @property
    def n_tokens(self) -> int:
        return int(self.offsets[-1])

    def token_batches(self, size: int | None = None) -> Iterator[tuple[slice, Array]]:
        """Ranges of rows, each with its word ids. Those on disk are let go after their turn."""
        words = held(self, "words")
        for rows in row_ranges(self.offsets, size or SIZES.corpus_batch_tokens):
            ids = words[int(self.offsets[rows.start]) : int(self.offsets[rows.stop])]
            yield rows, ids
            release(ids)

    @cached_property
    def lengths(self) -> Array:
        """The number of tokens in each document."""
        return np.diff(self.offsets)

    @cached_property
    def word_counts(self) -> Array:
        """The number of tokens of each word."""
        counts = np.zeros(len(self.vocabulary), np.int64)
        for _, ids in self.token_batches():
            counts += np.bincount(ids, minlength=len(counts))
        return counts

    @cached_property
    def counts(self) -> "csr_matrix":
        """The documents-by-words count matrix."""
        from scipy.sparse import csr_matrix

        columns, counts = (GrowingArray(np.int32, _spills(self.n_tokens)) for _ in range(2))
        n_distinct = np.empty(len(self), np.int64)
        for rows, ids in self.token_batches():
            block = _counted(ids, self.lengths[rows], len(self.vocabulary))
            columns.append(block.indices)
            counts.append(block.data)
            n_distinct[rows] = np.diff(block.indptr)
        entries = (counts.finish(), columns.finish(), offsets_of(n_distinct))
        matrix = csr_matrix(entries, shape=(len(self), len(self.vocabulary)))
        matrix.has_canonical_format = True
        return matrix

    def tokens(self, row: int) -> list[str]:
        """The kept words of the document at this position, in reading order."""
        row = range(len(self))[row]
        ids = held(self, "words")[int(self.offsets[row]) : int(self.offsets[row + 1])]
        return [self.vocabulary.words[word] for word in ids.tolist()]

    def token_rows(self) -> Array:
        """For each token, the position of its document."""
        return _joined(
            self.n_tokens,
            (
                np.repeat(np.arange(rows.start, rows.stop, dtype=np.int32), self.lengths[rows])
                for rows in row_ranges(self.offsets, SIZES.corpus_batch_tokens)
            ),
        )

    def take(self, rows: Sequence[int] | Array | slice) -> "Corpus":
        """The documents at these positions, with the same vocabulary."""
        words, chosen = held(self, "words"), chosen_rows(rows, len(self))
        offsets = offsets_of(self.lengths[chosen])

        def gathered(positions: Array) -> Iterator[Array]:
            for batch in row_ranges(offsets, SIZES.corpus_batch_tokens):
                yield words[positions_in_runs(self.offsets, positions[batch])]
                release(None if isinstance(words, Deferred) else words)

        if isinstance(chosen, slice):
            taken = words[int(self.offsets[chosen.start]) : int(self.offsets[chosen.stop])]
        else:
            taken = _joined(int(offsets[-1]), gathered(chosen))
        parents = self.parents and replace(
            self.parents, rows=self.parents.rows[chosen], starts=self.parents.starts[chosen]
        )
        documents = self.documents.take(chosen)
        return replaced(
            self, words=taken, offsets=offsets, documents=documents, parents=parents, notes=()
        )

    def keep_tokens(self, kept: Array) -> "Corpus":
        """The same documents with only the tokens where `kept` is true."""
        if len(kept) != self.n_tokens:
            raise IndexError(f"There are {len(kept):,} choices for {self.n_tokens:,} tokens.")
        return self._filtered(lambda start, ids: (ids, kept[start : start + len(ids)]))

    def keep_words(self, kept: Array) -> "Corpus":
        """The same documents and vocabulary, with only the words where `kept` is true."""
        return self._filtered(lambda _, ids: (ids, kept[ids]))

    def with_vocabulary(self, vocabulary: Vocabulary) -> "Corpus":
        """The same documents in another vocabulary; the words that it lacks are dropped."""
        if vocabulary is self.vocabulary or vocabulary == self.vocabulary:
            return self
        new_ids = self.vocabulary.ids_in(vocabulary)
        return self._filtered(lambda _, ids: (new := new_ids[ids], new >= 0), vocabulary=vocabulary)

    def _filtered(
        self, choose: Callable[[int, Array], tuple[Array, Array]], **changes: Any
    ) -> "Corpus":
        """`choose` takes a batch's first position and ids, and gives new ids and a mask of them."""
        lengths = self.lengths.copy()

        def remaining() -> Iterator[Array]:
            for rows, ids in self.token_batches():
                offsets = self.offsets[rows.start : rows.stop + 1]
                new, kept = choose(int(offsets[0]), ids)
                dropped = np.searchsorted(np.flatnonzero(~kept), offsets - offsets[0])
                lengths[rows] -= np.diff(dropped)
                yield new[kept]

        words = _joined(self.n_tokens, remaining())
        return replaced(self, words=words, offsets=offsets_of(lengths), **changes)


def _spills(n_tokens: int) -> bool:
    return spills(_BYTES_PER_TOKEN * n_tokens)


def _joined(most: int, parts: Iterable[Array]) -> Array:
    """Int32 arrays with at most this many values in all, end to end; on disk if they are many."""
    spool = GrowingArray(np.int32, _spills(most))
    for part in parts:
        spool.append(part)
    return spool.finish()


def _counted(ids: Array, lengths: Array, n_words: int) -> "csr_matrix":
    from scipy.sparse import csr_matrix

    # NumPy sorts a block of rows at once several times faster than SciPy sorts each row.
    n_words, ids, offsets = max(n_words, 1), ids.copy(), offsets_of(lengths)
    step = min(2048, (2**31 - 1) // n_words)
    for first in range(0, len(lengths), step):
        own = lengths[first : first + step]
        shifts = np.repeat(np.arange(len(own), dtype=np.int32) * n_words, own)
        block = ids[offsets[first] : offsets[first + len(own)]]
        block += shifts
        block.sort()
        block -= shifts
    matrix = csr_matrix((np.ones(len(ids), np.int32), ids, offsets), shape=(len(lengths), n_words))
    matrix.has_sorted_indices = True
    matrix.sum_duplicates()
    return matrix
