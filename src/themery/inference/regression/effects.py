"""Covariates' effects on topic shares, with errors that count what is independent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.inference.regression.clustered_errors import clustered_regression
from themery.inference.regression.covariates import Covariate
from themery.inference.regression.units import AUTO, Unit, find_unit, sources_under


class Effects(NamedTuple):
    """The change of share for a unit of each term.

    Attributes:
        effects, errors, freedom: Terms by topics: the change, its standard error, and that error's
            degrees of freedom.
        units: For each covariate, the column that its errors are clustered by, or None.
        n_copies: The documents that are another's source over again.
    """

    effects: Array
    errors: Array
    freedom: Array
    units: list[str | None]
    n_copies: int


def source_weights(sources: Array) -> Array:
    """A weight for each document, so that each source's add up to 1."""
    return np.asarray(1 / np.bincount(sources)[sources])


def _compared(covariate: Covariate, terms: Any) -> Array:
    """A covariate's values again, from its terms: a category's number, or a measurement."""
    values: Array = terms @ np.arange(1, covariate.n_terms + 1)
    return values.astype(np.int64) if covariate.kind == "category" else values


def regress_shares(
    corpus: Corpus,
    covariates: Sequence[Covariate],
    design: Any,
    rows: Array,
    shares: Array,
    pulls: Array | float = 0.0,
    unit: str | None = AUTO,
) -> Effects:
    """Least squares of input documents' shares. Each source counts once, and units are clustered.

    Args:
        corpus: The documents, with their metadata.
        covariates: What the design's terms stand for.
        design: A sparse row for each of `rows`: a 1, and then its terms.
        rows: The input documents that are used, in order.
        shares: A row for each of those.
        pulls: How far each of them moves the others' shares, through a prior that they lean on.
        unit: A column, "auto" or "none".
    """
    sources = sources_under(corpus, unit)
    ends = np.cumsum([1, *(each.n_terms for each in covariates)]).tolist()
    spans = list(map(slice, ends[:-1], ends[1:]))

    def shares_of(documents: Array) -> Array:
        return np.asarray(shares[np.searchsorted(rows, documents)])

    units = []
    for each, span in zip(covariates, spans, strict=True):
        compared = _compared(each, design[:, span])
        found = find_unit(corpus, sources, rows, compared, shares_of, unit=unit, column=each.column)
        units.append(found)
    # A unit that one covariate reveals holds for the rest, but no column is its own unit.
    lone = Unit(None, sources)
    revealed = next((found for found in units if found.column), lone)
    units = [found if found.column else revealed for found in units]
    units = [
        lone if found.column == each.column and each.kind == "category" else found
        for each, found in zip(covariates, units, strict=True)
    ]
    weights = source_weights(sources[rows])
    outcomes = shares + pulls
    fits = {
        column: clustered_regression(design, outcomes, numbers[rows], weights)
        for column, numbers in dict(units).items()
    }
    weighted = design.multiply(weights[:, None]).T
    effects = np.linalg.solve((weighted @ design).toarray(), weighted @ shares)
    errors, freedom = np.zeros((2, *effects.shape))
    for span, found in zip(spans, units, strict=True):
        fit = fits[found.column]
        # A small group may by chance hold no document on a topic, and so seem very sure.
        errors[span] = np.maximum(fit.errors, fit.classical_errors)[span]
        freedom[span] = fit.freedom[span, None]
    n_copies = len(rows) - len(np.unique(sources[rows]))
    return Effects(effects[1:], errors[1:], freedom[1:], [each.column for each in units], n_copies)
