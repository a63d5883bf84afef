"""Least squares whose errors allow for rows that come in clusters.

The errors are CR2 (Bell and McCaffrey 2002), with their degrees of freedom. Unlike the usual
clustered errors, they hold for a dozen clusters of unequal size (Imbens and Kolesár 2016).
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.core.sizes import SIZES
from themery.runtime.blas import single_threaded_blas

_ROUNDING = 1e-9
# Exact degrees of freedom take clusters × contrasts × terms² steps. Past this many steps or
# clusters, the covariances between clusters' residuals are left out, which adds about one degree.
_MOST_STEPS = 500_000_000
_MOST_CLUSTERS = 2_000


class Regression(NamedTuple):
    """Estimates and their standard errors, terms by outcomes; and each term's degrees of freedom.

    With contrasts, each array has a row for each contrast in place of each term.

    Attributes:
        classical_errors: Those of independent rows with one variance, a weight of 1 being a row.
        within_errors: The same, from the variance within clusters alone: the errors if the
            clusters did not differ at all. They are 0 if no cluster has two rows.
        added_variances: What the outcomes' own `variances` add to those of the estimates.
    """

    estimates: Array
    errors: Array
    freedom: Array
    classical_errors: Array
    within_errors: Array
    added_variances: Array


def _stacks(clusters: Array, n_terms: int, n_outcomes: int) -> Iterator[Array]:
    """Tables of rows, with a line for each cluster. Clusters of one size are worked on together."""
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)
    starts = offsets_of(sizes)[:-1]
    for size in np.unique(sizes[sizes > 0]).tolist():
        own = starts[sizes == size]
        step = max(1, SIZES.regression_batch_cells // ((size + n_terms) * (n_terms + n_outcomes)))
        for first in range(0, len(own), step):
            yield order[own[first : first + step, None] + np.arange(size)]


def _inflation(leverage: Array) -> Array:
    """1 / √(1 − h). Where a cluster alone decides a term, it has no residual to inflate."""
    rest = 1 - leverage
    return np.where(rest > _ROUNDING, 1 / np.sqrt(rest.clip(_ROUNDING)), 0)


def _adjusted(basis: Array) -> Array:
    """(I − QQᵀ)^(−1/2) Q, for each cluster's rows Q of an orthonormal basis of the design."""
    if basis.shape[1] == 1:
        return np.asarray(basis * _inflation(np.square(basis).sum(axis=2, keepdims=True)))
    left, values, right = np.linalg.svd(basis, full_matrices=False)
    return np.asarray((left * (values * _inflation(values**2))[:, None]) @ right)


def _times(stack: Array, matrix: Array) -> Array:
    """Each table of a stack times one matrix, as one product: many small ones are far slower."""
    return np.asarray((stack.reshape(-1, stack.shape[2]) @ matrix).reshape(*stack.shape[:2], -1))


def clustered_regression(
    design: Any,
    outcomes: Array,
    clusters: Array,
    weights: Array | None = None,
    *,
    contrasts: Array | None = None,
    variances: Array | None = None,
) -> Regression:
    """Regress each outcome on the design, with errors that are robust within clusters.

    Args:
        design: Rows by terms, dense or sparse, with no term that follows from the others.
        outcomes: Rows by outcomes.
        clusters: A number from 0 for each row. Rows with different numbers are independent.
        weights: Each row's weight; 1 if left out.
        contrasts: Contrasts by terms: the sums of coefficients to estimate, in place of each one.
        variances: Rows by outcomes: how uncertain each outcome is, if it is itself an estimate.

    Returns:
        A `Regression`. An interval is the estimate ± the error × Student's t for its freedom.

    Example:
        >>> outcomes = np.array([[1.0], [1.0], [3.0], [3.0]])
        >>> fit = clustered_regression(np.ones((4, 1)), outcomes, np.array([0, 0, 1, 1]))
        >>> [round(each.item(), 6) for each in (fit.estimates, fit.errors, fit.freedom)]
        [2.0, 1.0, 1.0]
    """
    from scipy.sparse import csr_array

    weights = np.ones(len(outcomes)) if weights is None else weights
    roots, n_terms = np.sqrt(weights)[:, None], design.shape[1]
    design = csr_array(csr_array(design, dtype=float).multiply(roots))
    contrasts = np.eye(n_terms) if contrasts is None else contrasts
    n_contrasts, n_outcomes = len(contrasts), outcomes.shape[1]
    n_clusters = int(np.count_nonzero(np.bincount(clusters)))
    exact = n_clusters <= _MOST_CLUSTERS and n_clusters * n_contrasts * n_terms**2 <= _MOST_STEPS
    robust, added = np.zeros((2, n_contrasts, n_outcomes))
    squares, within = np.zeros(n_outcomes), np.zeros(n_outcomes)
    # The degrees of freedom are tr(G)² / tr(G²), where G is the covariance of the clusters'
    # influences if all rows are independent. `between` gathers what is off its diagonal.
    trace, trace_of_square = np.zeros((2, n_contrasts))
    between = np.zeros((n_contrasts, n_terms, n_terms) if exact else (n_contrasts, 0, 0))
    with single_threaded_blas():
        whitening = np.linalg.inv(np.linalg.cholesky((design.T @ design).toarray()))
        estimates = whitening.T @ whitening @ (design.multiply(roots).T @ outcomes)
        to_contrasts = whitening @ contrasts.T
        for rows in _stacks(clusters, max(n_terms, n_contrasts), n_outcomes):
            flat, size = rows.ravel(), rows.shape[1]
            own = design[flat]
            basis = (own @ whitening.T).reshape(*rows.shape, n_terms)
            residuals = roots[flat] * outcomes[flat] - own @ estimates
            own_squares = np.einsum("ij,ij->j", residuals, residuals)
            squares += own_squares
            levers = _times(_adjusted(basis), to_contrasts).transpose(0, 2, 1)
            if size == 1:
                robust += np.square(levers[:, :, 0]).T @ np.square(residuals)
            else:
                residuals = residuals.reshape(*rows.shape, n_outcomes)
                influences = levers @ residuals
                robust += np.einsum("gcj,gcj->cj", influences, influences)
                sums = (roots[rows].transpose(0, 2, 1) @ residuals)[:, 0]
                within += own_squares - (1 / weights[rows].sum(axis=1)) @ np.square(sums)
            plain = np.square(_times(basis, to_contrasts))
            if variances is not None:
                added += (plain.reshape(len(flat), -1) * weights[flat, None]).T @ variances[flat]
            diagonal = plain.sum(axis=1)
            trace += diagonal.sum(axis=0)
            trace_of_square += np.square(diagonal).sum(axis=0)
            if exact:
                shared = (levers @ basis).transpose(1, 0, 2)
                between += shared.transpose(0, 2, 1) @ shared
                trace_of_square -= np.square(np.square(shared).sum(axis=2)).sum(axis=1)
    trace_of_square += np.square(between).sum(axis=(1, 2))
    freedom = (np.square(trace) / trace_of_square).clip(1, max(n_clusters - 1, 1))
    classical = trace[:, None] * squares / max(weights.sum() - n_terms, 1)
    inner = trace[:, None] * within.clip(0) / max(len(outcomes) - n_clusters, 1)
    return Regression(
        contrasts @ estimates, np.sqrt(robust), freedom, np.sqrt(classical), np.sqrt(inner), added
    )
