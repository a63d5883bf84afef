"""Which topics come together in the same documents."""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from themery.core.arrays import Array
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.models.settings import non_negative, one_of

# The sparse form's lasso penalty, and the correlation that a simple link must pass.
CUTOFFS = {"sparse": 0.1, "simple": 0.01}
_LEAST_SHARE = 1e-12
_CELLS_AT_ONCE = 1_000_000
_MAX_ROUNDS, _SETTLED = 200, 1e-7


def _correlations(values: Array) -> Array:
    """Between the columns. One that never varies correlates with nothing."""
    centre = values.sum(axis=0) / max(len(values), 1)
    products, step = np.zeros((len(centre),) * 2), _CELLS_AT_ONCE // len(centre)
    with threadpool_limits(1, "blas"):
        for first in range(0, len(values), step):
            block = values[first : first + step] - centre
            products += block.T @ block
    sizes = np.sqrt(np.diag(products))
    sizes[sizes < 1e-9] = np.inf
    return np.asarray(products / np.outer(sizes, sizes))


def neighbourhoods(scores: Array, penalty: float = CUTOFFS["sparse"]) -> Array:
    """Row k is the lasso of topic k's standardised score on the others' (Meinshausen and Bühlmann
    2006). Coefficients may not be negative: scores that sum to zero would fake such links."""
    targets = _correlations(scores - scores.mean(axis=1, keepdims=True))
    weights = np.zeros_like(targets)
    # Coordinate descent, on every topic's regression at once.
    with threadpool_limits(1, "blas"):
        for _ in range(_MAX_ROUNDS):
            before = weights.copy()
            for other, row in enumerate(targets):
                weights[:, other] = (weights[:, other] + row - weights @ row - penalty).clip(0)
                weights[other, other] = 0
            if np.abs(weights - before).max() < _SETTLED:
                break
    return weights


def topic_correlations(model: TopicModel) -> Array:
    """Topics by topics: the correlation of their shares, over the rows that have a known word."""
    return _correlations(model.doc_topic[model.doc_lengths > 0])


def topic_graph(
    model: TopicModel, form: str = "sparse", cutoff: float | None = None
) -> pl.DataFrame:
    """The pairs of topics that come together, strongest first, with their shares' `correlation`.

    Args:
        form: "sparse" links two topics when each helps to predict the other, given all the rest;
            its `strength` is the geometric mean of the two coefficients. "simple" links any whose
            shares correlate, if only through a third topic; its `strength` is the correlation.
        cutoff: The lasso's penalty (0.1) or the least correlation (0.01). More gives fewer links.
    """
    usual = CUTOFFS[one_of("The graph's form", form, list(CUTOFFS))]
    cutoff = usual if cutoff is None else non_negative("The cutoff", cutoff)
    if cutoff >= 1:
        raise SettingError(f"The cutoff must be less than 1, not {cutoff}.")
    strengths = correlations = topic_correlations(model)
    if form == "sparse":
        shares = model.doc_topic[model.doc_lengths > 0]
        weights = neighbourhoods(np.log(np.maximum(shares, _LEAST_SHARE)), cutoff)
        strengths, cutoff = np.sqrt(weights * weights.T), 0
    left, right = np.nonzero(np.triu(strengths > cutoff, 1))
    ids, names = np.array(model.topic_ids), pl.Series(map(model.name, model.topic_ids))
    columns = {
        "topic": ids[left],
        "name": names.gather(left),
        "other": ids[right],
        "other_name": names.gather(right),
        "strength": strengths[left, right],
        "correlation": correlations[left, right],
    }
    return pl.DataFrame(columns).sort("strength", descending=True, maintain_order=True)
