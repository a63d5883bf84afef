"""The regression of documents' scores on covariates, which is their prior."""

from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.inference.regression.effects import source_weights
from themery.models.correlated.e_step import Moments
from themery.runtime.blas import single_threaded_blas


class Prevalence:
    """The design of one fit.

    Args:
        design: A sparse row for each input document: a 1, and then its terms.
        parents, lengths: For each row that is fitted, its input document and its tokens.
        sources: Each input document's source. Its copies share one document's weight.

    Attributes:
        used: The input documents that have a row.
        design: Their rows of the design.
    """

    def __init__(self, design: Any, parents: Array, lengths: Array, sources: Array) -> None:
        self.used, self._parents = np.unique(parents, return_inverse=True)
        self.design, self._of_rows = design[self.used], design[parents]
        self.n_columns = design.shape[1]
        self.passage_weights = lengths / np.bincount(self._parents, lengths)[self._parents]
        weights = source_weights(sources[self.used])[self._parents]
        self._weighted = self._of_rows.multiply(weights[:, None]).tocsr()
        products = (self._weighted.T @ self._of_rows).toarray()
        # A ridge of 1 on standardised terms. The intercept's variance, and so its ridge, is 0.
        variances = np.diag(products) / weights.sum() - np.square(products[0] / weights.sum())
        with single_threaded_blas():
            self._ridge = np.linalg.inv(products + np.diag(variances))

    def means(self, coefficients: Array) -> Array:
        """Each row's expected scores."""
        return np.asarray(self._of_rows @ coefficients)

    def regress(self, scores: Array) -> Array:
        return np.asarray(self._ridge @ (self._weighted.T @ scores))

    def _summed(self, values: Array, weights: Array) -> Array:
        """The weighted sum of each input document's rows."""
        from scipy.sparse import csr_array

        return np.asarray(csr_array((weights, (self._parents, np.arange(len(values))))) @ values)

    def document_shares(self, shares: Array) -> Array:
        """The input documents' shares, from those of their rows."""
        return self._summed(shares, self.passage_weights)

    def response(self, precision: Array, sums: Moments) -> Array:
        """Topics by topics: how the mean shares answer a pull on the prior's mean.

        When that moves by δ, a mode moves by H⁻¹Pδ. The mean is fitted to the modes, so a pull on
        it echoes: 1 + M + M² + ..., where M is the average H⁻¹P.
        """
        leaning = sums.spread @ precision / len(self._parents)
        # The scores' sum follows its prior wholly, and moves no share: it is taken out of M.
        echo = np.linalg.inv(np.eye(len(leaning)) - (leaning - leaning.mean(axis=0)))
        return np.asarray(sums.response @ precision @ echo / len(self.used))

    def pulls(self, scores: Array, coefficients: Array, response: Array) -> Array:
        """How far each input document moves the others' shares.

        A document moves an effect twice: by its own shares, and through the prior, towards which
        all the other documents lean. The error counts both, so short texts widen it.
        """
        residuals = scores - self.means(coefficients)
        residuals -= residuals.mean(axis=1, keepdims=True)
        weights = np.full(len(scores), len(self.used) / len(scores))
        return np.asarray(self._summed(residuals, weights) @ response.T)
