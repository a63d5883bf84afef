"""Documents as rows of numbers, whose dot products say how alike they are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from themery.core.arrays import Array, spread_sample
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.vocabulary import Vocabulary
from themery.inference.tfidf import inverse_document_frequency, tfidf
from themery.kernels.neighbour_graph import keep_largest
from themery.models.neighbour.algebra import centred, unit, with_values
from themery.text.languages.dictionaries import language_numbers

# Documents of fewer tokens than this say less by their words than by their vectors.
_TELLING_LENGTH = 15
_STEM_LETTERS = 5
_MOST_WORDS = 64
# More copies than this would be each other's only neighbours.
_MOST_COPIES = 3
# The mean of fewer documents says more of their themes than of their language.
_FEWEST_TO_CENTRE = 20


@dataclass(frozen=True)
class Sample:
    """Documents that have words, spread over a corpus, with few copies of any one.

    Attributes:
        rows: Their positions in the corpus, in order.
        counts: Documents by words.
        vectors: Their vectors at length 1, if the corpus has any.
        languages: A number for each one's language, if they have vectors and several languages.
    """

    rows: Array
    counts: csr_matrix
    vectors: Array | None
    languages: Array | None = None

    @classmethod
    def of(cls, corpus: Corpus, size: int) -> Self:
        """About `size` documents, or all."""
        filled = np.flatnonzero(corpus.lengths)
        rows = filled[spread_sample(len(filled), 2 * size)]
        documents = bare_documents(corpus, rows)
        codes = np.random.PCG64(0).random_raw(len(corpus.vocabulary))
        fingerprints = np.add.reduceat(codes[documents.words], documents.offsets[:-1])
        vectors = None if documents.vectors is None else unit(documents.vectors)
        if vectors is not None:
            fingerprints += vectors.view(np.uint32).sum(axis=1, dtype=np.uint64)
        order = np.argsort(fingerprints, kind="stable")
        is_spare = np.zeros(len(order), bool)
        is_spare[order[_MOST_COPIES:]] = (
            fingerprints[order[_MOST_COPIES:]] == fingerprints[order[:-_MOST_COPIES]]
        )
        kept = np.flatnonzero(~is_spare)
        kept = kept[spread_sample(len(kept), size)]
        counts = bare_documents(documents, kept).counts
        if vectors is None:
            return cls(rows[kept], counts, None)
        languages = None
        if len(corpus.vocabulary.by_language) > 1:
            first_words = documents.words[documents.offsets[kept]]
            languages = language_numbers(corpus.vocabulary)[first_words]
        return cls(rows[kept], counts, vectors[kept], languages)

    @cached_property
    def idf(self) -> Array:
        return inverse_document_frequency(self.counts)

    @cached_property
    def words(self) -> csr_matrix:
        """Their `sublinear_tfidf`."""
        return sublinear_tfidf(self.counts, self.idf)

    @cached_property
    def mean_length(self) -> float:
        return float(self.counts.data.sum() / len(self.rows))

    @property
    def word_trust(self) -> float:
        """How much the words count beside the vectors, from 0 to 1."""
        return 1.0 if self.vectors is None else min(1.0, self.mean_length / _TELLING_LENGTH)

    @property
    def meanings(self) -> Array | None:
        """The vectors, less what all those of one language have in common."""
        if self.vectors is None:
            return None
        meanings = centred(self.vectors)
        if self.languages is not None:
            for language in np.flatnonzero(np.bincount(self.languages) >= _FEWEST_TO_CENTRE):
                rows = self.languages == language
                meanings[rows] = centred(self.vectors[rows])
        return meanings


def sublinear_tfidf(counts: csr_matrix, idf: Array) -> csr_matrix:
    """Tf-idf of 1 + ln(count), with each row at length 1."""
    return tfidf(with_values(counts, 1 + np.log(counts.data, dtype=np.float32)), idf)


def with_stems(counts: csr_matrix, vocabulary: Vocabulary) -> csr_matrix:
    """Tf-idf of each document's most telling words, and of their stems, with rows at length 1.

    A stem is a word's first letters, or each of its Chinese characters. That joins *tax* to
    *taxes* less often than a stemmer would, but needs no knowledge of the language.
    """
    words = sublinear_tfidf(counts, inverse_document_frequency(counts))
    keep_largest(words.indptr, words.data, _MOST_WORDS)
    kept = with_values(
        counts.copy(), (words.data > 0) * (1 + np.log(counts.data, dtype=np.float32))
    )
    kept.eliminate_zeros()
    parts = _word_parts(vocabulary)
    # A word in a document counts as one document for each of its stems. That is near enough.
    spread = parts.T @ np.bincount(counts.indices, minlength=counts.shape[1])
    idf = np.log((1 + counts.shape[0]) / (1 + np.minimum(spread, counts.shape[0]))) + 1
    return tfidf(kept @ parts, idf.astype(np.float32))


def _word_parts(vocabulary: Vocabulary) -> csr_matrix:
    """Words by features: each word is itself and its stems, in equal parts."""
    word = pl.col("word")
    is_ideographic = word.str.contains(r"^\p{Han}+$")
    first_letters = pl.concat_list(word.str.head(_STEM_LETTERS))
    stems = pl.when(is_ideographic).then(word.str.split("")).otherwise(first_letters)
    table = pl.DataFrame({"word": vocabulary.words}, {"word": pl.String}).with_row_index("id")
    table = table.select("id", stem=stems).explode("stem")
    words = table["id"].to_numpy().astype(np.int64)
    stem_ids = table["stem"].rank("dense").to_numpy().astype(np.int64) - 1
    n_words, n_stems = len(vocabulary), int(stem_ids.max()) + 1
    shares = 1 / np.bincount(words)[words]
    # A stem that only one word has is folded into that word, which halves the work.
    is_shared = np.bincount(stem_ids)[stem_ids] > 1
    own = 1 + np.bincount(words, shares * ~is_shared)
    values = np.sqrt(np.concatenate([own, shares[is_shared]]), dtype=np.float32)
    rows = np.concatenate([np.arange(n_words), words[is_shared]])
    columns = np.concatenate([np.arange(n_words), n_words + stem_ids[is_shared]])
    return csr_matrix((values, (rows, columns)), (n_words, n_words + n_stems))
