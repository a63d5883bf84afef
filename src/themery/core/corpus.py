"""Documents as sequences of word ids: the input of every model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of, positions_in_runs
from themery.core.documents import Documents, Parents
from themery.core.errors import CorpusError
from themery.core.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """A collection of documents, cut into words. Make one with `themery.read` or a `from_` method.

    Every input row keeps its place, even when none of its words is left.

    Attributes:
        vocabulary: The word types.
        words: The int32 word id of every token, document after document, in reading order.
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
        words, offsets = self.words, self.offsets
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
        if len(words) and not 0 <= words.min() <= words.max() < len(self.vocabulary):
            raise CorpusError("The corpus has a word id that is not in its vocabulary.")

    @staticmethod
    def from_texts(
        texts: Iterable[str | None], metadata: Any = None, language: Any = None, **options: Any
    ) -> "Corpus":
        """Clean, cut and filter strings. `options` are the word settings of `themery.read`."""
        from themery.text import from_texts

        return from_texts(texts, metadata, language, **options)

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
    def __getitem__(self, index: slice) -> "Corpus": ...
    def __getitem__(self, index: int | slice) -> "list[str] | Corpus":
        """A corpus is a sequence of token lists, which lets scikit-learn cut it into folds."""
        if isinstance(index, slice):
            return self.take(np.arange(len(self))[index])
        return self.tokens(index)

    def _repr_html_(self) -> str:
        from themery.views.notebook import corpus_html

        return corpus_html(self)

    def __repr__(self) -> str:
        return (
            f"<Corpus of {len(self):,} documents, {len(self.words):,} tokens, "
            f"{len(self.vocabulary):,} words>"
        )

    @property
    def ids(self) -> pl.Series:
        return self.documents.ids

    @property
    def metadata(self) -> pl.DataFrame:
        return self.documents.metadata

    @cached_property
    def lengths(self) -> Array:
        """The number of tokens in each document."""
        return np.diff(self.offsets)

    @cached_property
    def word_counts(self) -> Array:
        """The number of tokens of each word."""
        counts = np.zeros(len(self.vocabulary), np.int64)
        np.add.at(counts, self.words, 1)  # Unlike bincount, this makes no int64 copy of the tokens.
        return counts

    @cached_property
    def counts(self) -> "csr_matrix":
        """The documents-by-words count matrix."""
        from scipy.sparse import csr_matrix

        # NumPy sorts a block of rows at once several times faster than SciPy sorts each row.
        n_words, words = max(len(self.vocabulary), 1), self.words.copy()
        step = min(2048, (2**31 - 1) // n_words)
        for first in range(0, len(self), step):
            lengths = self.lengths[first : first + step]
            shifts = np.repeat(np.arange(len(lengths), dtype=np.int32) * n_words, lengths)
            block = words[self.offsets[first] : self.offsets[first + len(lengths)]]
            block += shifts
            block.sort()
            block -= shifts
        entries = (np.ones(len(words), np.int32), words, self.offsets.copy())
        matrix = csr_matrix(entries, shape=(len(self), len(self.vocabulary)))
        matrix.has_sorted_indices = True
        matrix.sum_duplicates()
        return matrix

    def tokens(self, row: int) -> list[str]:
        """The kept words of the document at this position, in reading order."""
        row = range(len(self))[row]
        ids = self.words[self.offsets[row] : self.offsets[row + 1]]
        return [self.vocabulary.words[word] for word in ids.tolist()]

    def token_rows(self) -> Array:
        """For each token, the position of its document."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    def take(self, rows: Sequence[int] | Array) -> "Corpus":
        """The documents at these positions, with the same vocabulary."""
        chosen = np.arange(len(self))[rows]
        parents = self.parents and replace(
            self.parents, rows=self.parents.rows[chosen], starts=self.parents.starts[chosen]
        )
        return replace(
            self,
            words=self.words[positions_in_runs(self.offsets, chosen)],
            offsets=offsets_of(self.lengths[chosen]),
            documents=self.documents.take(chosen),
            parents=parents,
            notes=(),
        )

    def keep_tokens(self, kept: Array) -> "Corpus":
        """The same documents with only the tokens where `kept` is true."""
        offsets = self.offsets - np.searchsorted(np.flatnonzero(~kept), self.offsets)
        return replace(self, words=self.words[kept], offsets=offsets)

    def with_vocabulary(self, vocabulary: Vocabulary) -> "Corpus":
        """The same documents in another vocabulary; the words that it lacks are dropped."""
        if vocabulary is self.vocabulary or vocabulary == self.vocabulary:
            return self
        new_ids = self.vocabulary.ids_in(vocabulary)
        known = self.keep_tokens((new_ids >= 0)[self.words])
        return replace(known, vocabulary=vocabulary, words=new_ids[known.words])
