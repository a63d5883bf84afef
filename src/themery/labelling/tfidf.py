"""A document's words as TF-IDF weights, and as a few latent dimensions of those."""

# Ours for the same bits, since a project's predictions follow from these rows.
# scikit-learn's tf-idf has no squared idf, and would add its import to every `label` command.

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from themery.core.arrays import Array
from themery.core.vocabulary import Vocabulary
from themery.inference.randomized_svd import leading_subspace

STEM_LENGTH = 5
IDF_POWER = 2.0
DIMENSIONS = 50

_MOST_DECOMPOSED = 20_000


def indicator(rows: Array, columns: Array, shape: tuple[int, int]) -> csr_matrix:
    return csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape)


def _unit_rows(matrix: csr_matrix) -> csr_matrix:
    squares = csr_matrix((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
    lengths = np.sqrt(squares @ np.ones(matrix.shape[1], np.float32))
    matrix.data /= np.repeat(np.maximum(lengths, 1e-12), np.diff(matrix.indptr))
    return matrix


def _stems(vocabulary: Vocabulary) -> csr_matrix:
    """Words by terms. A term is the start of a word, or of each word in a phrase.

    With a few dozen examples, *educate* must count for *education*, and *care* for *health_care*.
    """
    terms: dict[tuple[str, str], int] = {}
    entries = []
    languages = vocabulary.languages or ("",) * len(vocabulary)
    for number, (word, language) in enumerate(zip(vocabulary, languages, strict=True)):
        is_code = any(map(str.isdigit, word))
        for stem in [word] if is_code else [part[:STEM_LENGTH] for part in word.split("_")]:
            entries.append((number, terms.setdefault((language, stem), len(terms))))
    words, columns = np.array(entries).T
    return indicator(words, columns, (len(vocabulary), len(terms)))


def _translations(stems: csr_matrix, pairs: Array) -> csr_matrix:
    """Terms by terms: each one's translations, which share its weight."""
    links = indicator(pairs[:, 0], pairs[:, 1], (stems.shape[0],) * 2)
    return _unit_rows((stems.T @ (links + links.T) @ stems).tocsr())


def _leading_directions(matrix: csr_matrix, count: int) -> Array:
    """Right singular vectors."""
    rng = np.random.default_rng(0)
    if matrix.shape[0] > _MOST_DECOMPOSED:
        matrix = matrix[np.sort(rng.choice(matrix.shape[0], _MOST_DECOMPOSED, replace=False))]
    basis = leading_subspace(lambda z: matrix.T @ (matrix @ z), matrix.shape[1], count, 4, rng)
    return np.ascontiguousarray(basis[:, :count])


def _weighted(terms: csr_matrix, idf: Array, translations: csr_matrix | None) -> csr_matrix:
    terms.data = (1 + np.log(terms.data)) * idf[terms.indices]
    terms = _unit_rows(terms)
    return terms if translations is None else _unit_rows(terms + terms @ translations)


@dataclass(frozen=True, eq=False)
class Tfidf:
    """How counts of words become unit rows. It does not depend on the topics."""

    stems: csr_matrix
    idf: Array
    translations: csr_matrix | None
    directions: Array

    @classmethod
    def fit(
        cls, counts: csr_matrix, vocabulary: Vocabulary, pairs: Array
    ) -> tuple["Tfidf", csr_matrix]:
        """The tf-idf of these documents, and their rows. `pairs` are words and translations."""
        stems = _stems(vocabulary)
        terms = counts @ stems
        document_frequency = np.bincount(terms.indices, minlength=terms.shape[1])
        idf = np.log((2 + terms.shape[0]) / (1 + document_frequency)) ** IDF_POWER
        idf = idf.astype(np.float32)
        translations = _translations(stems, pairs) if len(pairs) else None
        rows = _weighted(terms, idf, translations)
        return cls(stems, idf, translations, _leading_directions(rows, DIMENSIONS)), rows

    def transform(self, counts: csr_matrix) -> csr_matrix:
        return _weighted(counts @ self.stems, self.idf, self.translations)
