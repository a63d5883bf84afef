"""Which words share documents (Arora et al. 2013, section 4), without the words-by-words matrix.

Q is the chance that two tokens of one document are a given pair of words. A word's *context* is its
row of Q, scaled to sum to 1.
"""

from functools import cached_property
from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.inference.randomized_svd import orthonormal
from themery.kernels.anchors import multiply_strip
from themery.kernels.simd import LANES, aligned_zeros
from themery.runtime.chunks import run_in_blocks
from themery.runtime.workers import Workers


class Cooccurrence:
    """The contexts of one language's words. A subclass multiplies by Q.

    Attributes:
        mass: The row sums of Q. A word with none has no context.
    """

    mass: Array

    def strip_product(self, strip: Array) -> Array:
        """Q times at most 16 columns, on the calling thread."""
        raise NotImplementedError

    def product(self, block: Array, workers: Workers) -> Array:
        """Q times a words-by-anything block."""
        result = np.empty(block.shape, np.float32)

        def multiply(columns: slice) -> None:
            result[:, columns] = self.strip_product(block[:, columns])

        run_in_blocks(multiply, block.shape[1], LANES, workers)
        return result

    @cached_property
    def inverse_mass(self) -> Array:
        """What turns the rows of a product with Q into those of a product with the contexts."""
        inverse = np.zeros(len(self.mass), np.float32)
        return np.asarray(np.divide(1, self.mass, out=inverse, where=self.mass > 0))

    def contexts(self, words: Array) -> Array:
        """The contexts of at most 16 words, as rows."""
        picks = np.zeros((len(self.mass), len(words)), np.float32)
        picks[words, np.arange(len(words))] = 1
        rows = np.maximum(self.strip_product(picks).T, 0, order="C")
        sums = rows.sum(axis=1, keepdims=True)
        return np.asarray(rows / np.where(sums > 0, sums, 1))


class ImplicitCooccurrence(Cooccurrence):
    """Q as the documents give it: a product takes one pass over their counts.

    Attributes:
        documents: How many documents have two tokens or more. The others are left out.
        document_counts: In how many of those each word is.
    """

    def __init__(self, counts: Any) -> None:
        lengths = np.asarray(counts.sum(axis=1), float).ravel()
        if np.any(lengths < 2):
            counts, lengths = counts[lengths >= 2], lengths[lengths >= 2]
        self.documents = len(lengths)
        self.document_counts = np.bincount(counts.indices, minlength=counts.shape[1])
        self.mass = counts.T @ (1 / (self.documents * lengths))
        self._table = (
            counts.indptr.astype(np.int64),
            counts.indices.astype(np.int32, copy=False),
            counts.data.astype(np.float32),
            (1 / (self.documents * lengths * (lengths - 1))).astype(np.float32),
        )

    def strip_product(self, strip: Array) -> Array:
        given, product = aligned_zeros((2, len(strip), LANES))
        given[:, : strip.shape[1]] = strip
        multiply_strip(*self._table, given.ravel(), product.ravel())
        return np.asarray(product[:, : strip.shape[1]])


class LowRankCooccurrence(Cooccurrence):
    """Q = Y Yᵀ, for a thin factor Y such as rectification gives."""

    def __init__(self, factor: Array) -> None:
        self.factor = np.ascontiguousarray(factor)
        self.mass = np.maximum(factor @ factor.sum(axis=0, dtype=np.float64), 0)

    @cached_property
    def basis(self) -> Array:
        """Orthonormal columns that span the contexts."""
        return orthonormal(self.factor)

    def strip_product(self, strip: Array) -> Array:
        return np.asarray(self.factor @ (self.factor.T @ strip))
