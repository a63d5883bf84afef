"""Tf-idf: counts weighted by each word's inverse document frequency (IDF)."""

# Ours for the same bits: scikit-learn's `TfidfTransformer` rounds over a third of the values
# differently, which would change fits and the scores of stored models.

from typing import TYPE_CHECKING

import numpy as np

from themery.core.arrays import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def inverse_document_frequency(counts: "csr_matrix") -> Array:
    """Smoothed inverse document frequencies, as in scikit-learn's `TfidfTransformer`."""
    document_frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.asarray(np.log((1 + counts.shape[0]) / (1 + document_frequency)) + 1, np.float32)


def tfidf(counts: "csr_matrix", idf: Array) -> "csr_matrix":
    """Tf-idf, with each row scaled to length 1."""
    values = counts.data.astype(np.float32) * idf[counts.indices]
    sizes = np.diff(counts.indptr)
    squares = np.add.reduceat(values**2, counts.indptr[:-1][sizes > 0], dtype=np.float64)
    values /= np.repeat(np.sqrt(squares).astype(np.float32), sizes[sizes > 0])
    return type(counts)((values, counts.indices, counts.indptr), counts.shape)
