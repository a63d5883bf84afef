"""The regressions on covariates: of the scores, for the prior; and of the shares, for effects."""

from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.inference.laplace import Moments
from themery.runtime.algebra import serial_algebra

_DOCUMENTS_AT_ONCE = 4096


class Prevalence:
    """The design of one fit.

    Args:
        design: A sparse row for each input document: a 1, and then its terms.
        parents, lengths: For each row that is fitted, its input document and its tokens.
    """

    def __init__(self, design: Any, parents: Array, lengths: Array) -> None:
        used, self._parents = np.unique(parents, return_inverse=True)
        self._of_documents, self._of_rows = design[used], design[parents]
        self.n_columns = design.shape[1]
        self.passage_weights = lengths / np.bincount(self._parents, lengths)[self._parents]
        products = (self._of_rows.T @ self._of_rows).toarray()
        # A ridge of 1 on standardised terms. The intercept's variance, and so its ridge, is 0.
        variances = np.diag(products) / len(parents) - np.square(products[0] / len(parents))
        with serial_algebra():
            self._ridge = np.linalg.inv(products + np.diag(variances))

    def means(self, coefficients: Array) -> Array:
        """Each row's expected scores."""
        return np.asarray(self._of_rows @ coefficients)

    def regress(self, scores: Array) -> Array:
        return np.asarray(self._ridge @ (self._of_rows.T @ scores))

    def _summed(self, values: Array, weights: Array) -> Array:
        """The weighted sum of each input document's rows."""
        from scipy.sparse import csr_array

        return np.asarray(csr_array((weights, (self._parents, np.arange(len(values))))) @ values)

    def effects(self, shares: Array, residuals: Array, precision: Array, sums: Moments) -> Array:
        """Least squares of the input documents' shares: estimates, errors and degrees of freedom.

        A document moves an estimate twice: by its own shares, and through the prior, towards which
        all the other documents lean. The error is a sandwich of both, so short texts widen it.

        Args:
            residuals: Each row's scores less their expected values.
        """
        design, ones = self._of_documents, np.ones(len(shares))
        n_documents, n_topics = design.shape[0], shares.shape[1]
        # When the prior's mean moves by δ, a mode moves by H⁻¹Pδ. The mean is fitted to the modes,
        # so a pull on it echoes: 1 + M + M² + ..., where M is the average H⁻¹P.
        # The scores' sum follows its prior wholly, and moves no share: it is taken out of M.
        leaning = sums.spread @ precision / len(shares)
        echo = np.linalg.inv(np.eye(n_topics) - (leaning - leaning.mean(axis=0)))
        response = sums.response @ precision @ echo / n_documents
        pulls = self._summed(residuals, ones) @ response.T

        shares = self._summed(shares, self.passage_weights)
        inverse = np.linalg.inv((design.T @ design).toarray())
        estimates = inverse @ (design.T @ shares)
        misses = shares - design @ estimates
        robust, fourths = np.zeros((2, self.n_columns, n_topics))
        for first in range(0, n_documents, _DOCUMENTS_AT_ONCE):
            span = slice(first, first + _DOCUMENTS_AT_ONCE)
            direct, indirect = design[span] @ inverse, design[span] @ self._ridge
            leverage = (design[span].toarray() * direct).sum(axis=1)
            inflation = 1 / np.maximum(1 - leverage, 0.1)
            for term in range(1, self.n_columns):
                influence = direct[:, [term]] * misses[span] + indirect[:, [term]] * pulls[span]
                robust[term] += inflation @ np.square(influence)
            fourths += np.power(direct, 4).sum(axis=0)[:, None]
        # A small group may by chance hold no document on a topic, and so seem very sure.
        spare, reach = n_documents - self.n_columns, np.diag(inverse)[:, None]
        both = misses + pulls * n_documents / len(ones)
        pooled = reach * np.square(both).sum(axis=0) / spare
        freedom = np.minimum(np.square(reach) / fourths, spare)
        return np.stack([estimates, np.sqrt(np.maximum(robust, pooled)), freedom])[:, 1:]
