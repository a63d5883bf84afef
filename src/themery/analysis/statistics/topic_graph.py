"""Which topics come together in the same documents."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import polars as pl

from themery.analysis.warnings import check_same_documents
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.inference.structure import lacks_structure
from themery.models.validation import non_negative, one_of
from themery.runtime.blas import single_threaded_blas
from themery.text.copies import rows_without_copies

# The sparse form's lasso penalty, and the correlation that a simple link must pass.
CUTOFFS = {"sparse": 0.1, "simple": 0.01}
# The chance that a graph of unrelated topics has any link at all.
_LEVEL = 0.01
_LEAST_SHARE = 1e-12
_ROUNDING = 1e-10
_MAX_ROUNDS, _SETTLED = 200, 1e-7


def _correlations(blocks: Iterable[Array]) -> Array:
    """Between the columns of some blocks of rows. One that never varies correlates with nothing."""
    count = 0
    sums = np.zeros(1)
    products = np.zeros((1, 1))
    with single_threaded_blas():
        for block in blocks:
            count, sums = count + len(block), sums + block.sum(axis=0)
            products = products + block.T @ block
    scatter = products - np.outer(sums, sums) / max(count, 1)
    varies = np.diag(scatter) > _ROUNDING * np.diag(products) + _ROUNDING**2
    sizes = np.sqrt(np.where(varies, np.diag(scatter), np.inf))
    return np.asarray(scatter / np.outer(sizes, sizes))


def _significant_pairs(blocks: Callable[[], Iterable[Array]]) -> Array:
    """True for each two columns that covary more than the luckiest unrelated pair would.

    Each error comes from the pair's own products, so a few rows that have much of both topics
    prove nothing. The level is shared between all the pairs (Bonferroni).
    """
    from scipy.special import ndtri

    count = 0
    sums = np.zeros(1)
    for block in blocks():
        count, sums = count + len(block), sums + block.sum(axis=0)
    products = squares = np.zeros((1, 1))
    with single_threaded_blas():
        for block in blocks():
            centred = block - sums / max(count, 1)
            products = products + centred.T @ centred
            squares = squares + np.square(centred).T @ np.square(centred)
    n_pairs = max(len(sums) * (len(sums) - 1) // 2, 1)
    return np.asarray(products > -ndtri(_LEVEL / n_pairs) * np.sqrt(squares))


def _shares(model: TopicModel, counted: Array) -> Iterator[Array]:
    """Of the rows where `counted` is true, a block at a time."""
    for rows, batch in model.batches():
        yield batch.proportions(np.flatnonzero(counted[rows]))


def _scores(model: TopicModel, counted: Array) -> Iterator[Array]:
    """The centred logs of `_shares`."""
    for shares in _shares(model, counted):
        logs = np.log(np.maximum(shares, _LEAST_SHARE))
        yield logs - logs.mean(axis=1, keepdims=True)


def _counted_rows(model: TopicModel, corpus: Corpus | None) -> Array:
    """True for each row that is evidence: it has a known word, and is no copy."""
    counted = np.full(len(model.doc_lengths), corpus is None)
    if corpus is not None:
        check_same_documents(model, corpus)
        # Topics of random words share their words by accident, and so their documents too.
        if not lacks_structure(corpus):
            counted[rows_without_copies(corpus, model.settings.get("link"))] = True
    elif model.fit.lacks_structure:
        counted[:] = False
    return np.asarray(counted & (model.doc_lengths > 0))


def neighbourhoods(blocks: Iterable[Array], penalty: float = CUTOFFS["sparse"]) -> Array:
    """Row k is the lasso of topic k's standardised score on the others' (Meinshausen and Bühlmann
    2006). Coefficients may not be negative: scores that sum to zero would fake such links."""
    targets = _correlations(scores - scores.mean(axis=1, keepdims=True) for scores in blocks)
    weights = np.zeros_like(targets)
    # Coordinate descent, on every topic's regression at once.
    with single_threaded_blas():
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
    return _correlations(_shares(model, model.doc_lengths > 0))


def topic_graph(
    model: TopicModel,
    form: str = "sparse",
    cutoff: float | None = None,
    corpus: Corpus | None = None,
) -> pl.DataFrame:
    """The pairs of topics that come together, strongest first, with their shares' `correlation`.

    A link must be beyond chance, allowing for the number of pairs. Documents with no structure
    have none.

    Args:
        form: "sparse" links two topics when each helps to predict the other, given all the rest;
            its `strength` is the geometric mean of the two coefficients. "simple" links any whose
            shares correlate, if only through a third topic; its `strength` is the correlation.
        cutoff: The lasso's penalty (0.1) or the least correlation (0.01). More gives fewer links.
        corpus: The model's own documents. With them, copies count once.
    """
    usual = CUTOFFS[one_of("The graph's form", form, list(CUTOFFS))]
    cutoff = usual if cutoff is None else non_negative("The cutoff", cutoff)
    if cutoff >= 1:
        raise SettingError(f"The cutoff must be less than 1, not {cutoff}.")
    model.require_probabilities("graph of topics that come together")
    counted = _counted_rows(model, corpus)
    strengths = correlations = _correlations(_shares(model, counted))
    evidence = partial(_scores if form == "sparse" else _shares, model, counted)
    if form == "sparse":
        weights = neighbourhoods(evidence(), cutoff)
        strengths = np.sqrt(weights * weights.T)
        cutoff = 0
    left, right = np.nonzero(np.triu((strengths > cutoff) & _significant_pairs(evidence), 1))
    ids = np.array(model.topic_ids)
    names = pl.Series(map(model.name, model.topic_ids))
    columns = {
        "topic": ids[left],
        "name": names.gather(left),
        "other": ids[right],
        "other_name": names.gather(right),
        "strength": strengths[left, right],
        "correlation": correlations[left, right],
    }
    return pl.DataFrame(columns).sort("strength", descending=True, maintain_order=True)
