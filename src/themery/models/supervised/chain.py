"""One Markov chain of supervised LDA (Blei and McAuliffe 2007), collapsed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.sizes import SIZES
from themery.inference.gibbs.chain import Chain
from themery.kernels.simd import aligned_zeros, padded
from themery.kernels.supervised import Regression
from themery.models.supervised.slants import SLANTS_EVERY, likeliest_slants
from themery.models.supervised.transform import pooling
from themery.runtime.blas import single_threaded_blas


class SupervisedChain(Chain):
    """LDA's chain, in which each document's topics also have to predict its response.

    At a checkpoint the slants follow from the assignments, so there is no other state to keep.

    Args:
        targets: Documents by columns, standardised; NaN for an unlabelled document.
        documents: For each row of the corpus, its document.
        noise, spread: ρ, the response's variance about its prediction, and σ, a slant's.
    """

    def __init__(
        self,
        corpus: Corpus,
        *arguments: Any,
        targets: Array,
        documents: Array,
        noise: float,
        spread: float,
        **options: Any,
    ) -> None:
        options["sparse"] = False
        super().__init__(corpus, *arguments, **options)
        self._targets, self._noise, self._spread = targets, noise, spread
        self._lengths = np.bincount(documents, corpus.lengths, len(targets))
        one_each = np.array_equal(documents, np.arange(len(targets)))
        self._pool = None if one_each else pooling(documents, len(targets))

        # Passages in different blocks run at once, so each block has its own entry for a document.
        keys = self.document_blocks * len(targets) + documents
        keys, entries = np.unique(keys, return_inverse=True)
        self._owners = keys % len(targets)
        self._has_split_documents = len(np.unique(self._owners)) < len(keys)
        columns = targets.shape[1]
        self._fitted = np.zeros((self.n_topics, columns))
        self._shares = np.where(np.isnan(targets[:, 0]), 0, 1 / np.maximum(self._lengths, 1))
        self._slants = aligned_zeros((columns, padded(self.n_topics)))
        self._residuals = np.zeros((len(keys), 1 + columns), np.float32)
        self._residuals[:, 0] = self._shares[self._owners]
        starts = (entries * (1 + columns)).astype(np.int32)
        self.regression = Regression(self._slants.ravel(), starts, self._residuals.ravel())

    def slants_for(self, counts: Array) -> Array:
        """Topics by columns: the likeliest slants, given the documents' counts."""
        penalty = self._noise / self._spread
        return likeliest_slants(counts, self._lengths, self._targets, penalty, self._workers)

    def sweep(self, between_diagonals: Callable[[], None] | None = None) -> None:
        if self.sweeps % SLANTS_EVERY == 0:
            self._fitted = self.slants_for(self._document_counts())
        # The kernel keeps the residuals, but a document's entries do not see each other's moves.
        if self.sweeps % SLANTS_EVERY == 0 or self._has_split_documents:
            self._set_regression()
        super().sweep(between_diagonals)

    def _document_counts(self) -> Array:
        counts = self.group_counts.table[:, : self.n_topics]
        return np.asarray(counts if self._pool is None else self._pool @ counts)

    def _set_regression(self) -> None:
        counts, slants = self._document_counts(), self._fitted
        unit = (2 * self._noise * np.log(2)) ** -0.5
        step = max(1, SIZES.supervised_batch_cells // self.n_topics)
        with single_threaded_blas():
            sums = [counts[row : row + step] @ slants for row in range(0, len(counts), step)]
        residuals = np.nan_to_num(self._targets) - np.concatenate(sums) * self._shares[:, None]
        self._slants[:, : self.n_topics] = slants.T * unit
        self._residuals[:, 1:] = residuals[self._owners] * unit
