"""Which topics come together in the same documents."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.models.settings import non_negative, one_of
from themery.runtime.algebra import serial_algebra

# The sparse form's lasso penalty, and the correlation that a simple link must pass.
CUTOFFS = {"sparse": 0.1, "simple": 0.01}
_LEAST_SHARE = 1e-12
_ROUNDING = 1e-10
_MAX_ROUNDS, _SETTLED = 200, 1e-7


def _correlations(blocks: Iterable[Array]) -> Array:
    """Between the columns of some blocks of rows. One that never varies correlates with nothing."""
    count, sums, products = 0, np.zeros(1), np.zeros((1, 1))
    with serial_algebra():
        for block in blocks:
            count, sums = count + len(block), sums + block.sum(axis=0)
            products = products + block.T @ block
    scatter = products - np.outer(sums, sums) / max(count, 1)
    varies = np.diag(scatter) > _ROUNDING * np.diag(products) + _ROUNDING**2
    sizes = np.sqrt(np.where(varies, np.diag(scatter), np.inf))
    return np.asarray(scatter / np.outer(sizes, sizes))


def _shares(model: TopicModel) -> Iterator[Array]:
    """Of the rows that have a known word, a block at a time."""
    for _, batch in model.batches():
        yield batch.proportions(np.flatnonzero(batch.doc_lengths))


def neighbourhoods(blocks: Iterable[Array], penalty: float = CUTOFFS["sparse"]) -> Array:
    """Row k is the lasso of topic k's standardised score on the others' (Meinshausen and Bühlmann
    2006). Coefficients may not be negative: scores that sum to zero would fake such links."""
    targets = _correlations(scores - scores.mean(axis=1, keepdims=True) for scores in blocks)
    weights = np.zeros_like(targets)
    # Coordinate descent, on every topic's regression at once.
    with serial_algebra():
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
    model.require_probabilities("graph of topics that come together")
    return _correlations(_shares(model))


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
        scores = (np.log(np.maximum(shares, _LEAST_SHARE)) for shares in _shares(model))
        weights = neighbourhoods(scores, cutoff)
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
