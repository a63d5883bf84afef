"""Least squares of several outcomes on a formula, and any contrast of its coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.columns import input_documents, metadata_column
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, LimitError, SettingError
from themery.core.messages import counted, listed
from themery.core.mmap import release, table_by_batches
from themery.inference.regression.clustered_errors import clustered_regression
from themery.inference.regression.covariates import MAX_TERMS
from themery.inference.regression.effects import source_weights
from themery.inference.regression.formula import Factor, parse_formula
from themery.inference.regression.units import AUTO, Unit, find_unit, sources_under
from themery.inference.regression.variables import (
    Category,
    Variable,
    as_named,
    has_value,
    learn_variable,
)
from themery.reading.columns import find_name
from themery.reading.values import as_numbers
from themery.runtime.blas import single_threaded_blas

# A term is redundant when those before it leave less than this share of it unexplained.
_COLLINEAR = 1e-9
_ESTIMABLE = 1e-5


class Outcomes(NamedTuple):
    """What is regressed. Each array has a row for each of `rows`.

    Attributes:
        rows: The input documents that have outcomes, in order.
        variances: How uncertain each of the `values` is.
        pulls: How far each document moves the others' values, through a prior that they lean on.
        link: The column that joins translations.
        drifts: How far each of the `values` would move under another reading that is as good.
            Every interval is stretched to cover what that reading would show.
    """

    rows: Array
    values: Array
    variances: Array | None = None
    pulls: Array | None = None
    link: str | None = None
    drifts: Array | None = None

    def kept(self, wanted: Array) -> "Outcomes":
        if wanted.all():
            return self
        places = np.flatnonzero(wanted)

        def chosen(table: Array | None) -> Any:
            if table is None:
                return None
            rows = table_by_batches(len(places), table.shape[1], lambda own: table[places[own]])
            release(table)
            return rows

        tables = map(chosen, (self.values, self.variances, self.pulls, self.drifts))
        values, variances, pulls, drifts = tables
        return Outcomes(self.rows[wanted], values, variances, pulls, self.link, drifts)


class Estimates(NamedTuple):
    """Contrasts by outcomes. A contrast that the documents do not decide is NaN throughout.

    Attributes:
        shifts: How far the outcomes' `drifts` would move each of the `values`.
    """

    values: Array
    errors: Array
    freedom: Array
    shifts: Array


@dataclass(frozen=True)
class FormulaFit:
    """A formula, made ready on some documents.

    Attributes:
        terms: The variables of each term: one, or several for an interaction.
        design: A sparse row for each document: a 1, and then the terms that are not redundant.
        kept: The places of those among all the terms.
        aliases: Kept terms by all terms: how each follows from those that were kept.
        sources, unit: For each document that is used, its source and its unit.
        n_blank: The documents that were left out for lack of a value or a weight.
        weighted_by: The column of sampling weights, if any.
    """

    formula: str
    terms: list[tuple[Variable, ...]]
    outcomes: Outcomes
    weights: Array
    design: Any
    kept: Array
    aliases: Array
    sources: Array
    unit: Unit
    n_blank: int
    weighted_by: str | None = None

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        formula: str,
        outcomes: Outcomes,
        unit: str | None = AUTO,
        weights: str | None = None,
    ) -> Self:
        """Read the formula's columns, leave out the documents that lack one, and find the unit."""
        factors, written = _factors(corpus, formula)
        columns = {each: as_named(each, metadata_column(corpus, each.column)) for each in factors}
        given = _given_weights(corpus, weights)
        complete = np.all([given > 0, *map(has_value, columns.values())], axis=0)
        n_blank = int(np.count_nonzero(~complete[outcomes.rows]))
        outcomes = outcomes.kept(complete[outcomes.rows])
        rows = outcomes.rows
        if not len(rows):
            names = listed([each.column for each in factors])
            raise CorpusError(f"No document with words has a value for each of {names}.")
        used = np.zeros(len(complete), bool)
        used[rows] = True
        variables = {each: learn_variable(each, column, used) for each, column in columns.items()}
        terms = [tuple(variables[each] for each in term) for term in written]
        design = _design(terms)
        sources = sources_under(corpus, unit, outcomes.link)
        found = _unit(corpus, sources, outcomes, list(variables.values()), unit)
        own_weights = source_weights(sources[rows]) * given[rows] / given[rows].mean()
        kept, aliases = _independent_terms(design)
        spelt = " + ".join(":".join(map(str, term)) for term in written)
        arrays = own_weights, design[:, kept], kept, aliases, sources[rows]
        units = Unit(found.column, found.numbers[rows])
        weighted_by = None if weights is None else metadata_column(corpus, weights).name
        return cls(spelt, terms, outcomes, *arrays, units, n_blank, weighted_by)

    @property
    def variables(self) -> list[Variable]:
        return [term[0] for term in self.terms if len(term) == 1]

    @property
    def n_copies(self) -> int:
        """The documents that repeat or translate an earlier one."""
        return len(self.sources) - len(np.unique(self.sources))

    @property
    def n_units(self) -> int:
        return pl.Series(self.unit.numbers).n_unique()

    def average(self, variable: Variable) -> Array:
        """The mean of each of a variable's terms."""
        return np.asarray(variable.own_terms.T @ self.weights / self.weights.sum())

    def contrast(
        self, settings: Mapping[Variable, Array], changes: Mapping[Variable, Array]
    ) -> Array:
        """The sum of coefficients that says how much the outcomes change with these `changes`.

        Every other variable's terms are as in `settings`. With no changes, it is a prediction.
        """
        pieces = [np.zeros(1) if changes else np.ones(1)]
        for term in self.terms:
            piece = reduce(np.kron, [changes.get(each, settings[each]) for each in term])
            pieces.append(piece if set(changes) <= set(term) else np.zeros(len(piece)))
        return np.concatenate(pieces)

    def lone_levels(self, variable: Variable) -> set[int]:
        """The levels that have one unit. Nothing shows how much such a level varies by chance."""
        if not isinstance(variable, Category):
            return set()
        units = self.sources if variable.column == self.unit.column else self.unit.numbers
        stride = int(units.max()) + 1
        counts = np.bincount(
            pl.Series(variable.values * stride + units).unique().to_numpy() // stride
        )
        return set(np.flatnonzero(counts == 1).tolist())

    def unclustered(self) -> Self:
        """The same with each source as a unit, for comparing the units with each other."""
        return replace(self, unit=Unit(None, self.sources))

    def estimate(self, contrasts: Array) -> Estimates:
        """Each contrast of each outcome, with its standard error and degrees of freedom."""
        from scipy.special import ndtri, stdtrit

        reduced = contrasts[:, self.kept]
        decided = np.abs(reduced @ self.aliases - contrasts).max(axis=1) < _ESTIMABLE
        estimates = np.full((4, len(contrasts), self.outcomes.values.shape[1]), np.nan)
        if not decided.any():
            return Estimates(*estimates)
        _, values, variances, pulls, _, drifts = self.outcomes
        fit = clustered_regression(
            self.design,
            values if pulls is None else values + pulls,
            self.unit.numbers,
            self.weights,
            contrasts=reduced[decided],
            variances=variances,
        )
        effects = fit.estimates
        if pulls is not None:
            effects = reduced[decided] @ self._coefficients(values)
        # A small group may by chance hold no document on a topic, and a few units may agree by
        # chance. So no 95% interval is narrower than the 90% one from the spread within units.
        freedom = fit.freedom[:, None]
        least = fit.classical_errors
        if self.unit.column is not None:
            least = fit.within_errors * ndtri(0.95) / stdtrit(freedom, 0.975)
        errors = np.sqrt(np.square(np.maximum(fit.errors, least)) + fit.added_variances)
        shifts = np.zeros(1)
        if drifts is not None:
            # What moves all the documents alike makes no difference between them.
            drifts = drifts - np.average(drifts, axis=0, weights=self.weights)
            shifts = reduced[decided] @ self._coefficients(drifts)
        estimates[:, decided] = np.broadcast_arrays(effects, errors, freedom, shifts)
        release(values, variances, pulls)
        return Estimates(*estimates)

    def _coefficients(self, values: Array) -> Array:
        weighted = self.design.multiply(self.weights[:, None]).T
        return np.linalg.solve((weighted @ self.design).toarray(), weighted @ values)


def _factors(corpus: Corpus, formula: str) -> tuple[list[Factor], list[tuple[Factor, ...]]]:
    """The formula's factors and terms, with each column spelt as the documents spell it."""
    documents = input_documents(corpus)
    if find_name(formula, documents.metadata.columns):  # A name alone needs no backticks.
        terms: list[tuple[Factor, ...]] = [(Factor(formula.strip()),)]
    else:
        terms = parse_formula(formula)
    terms = [
        tuple(replace(each, column=metadata_column(corpus, each.column).name) for each in term)
        for term in terms
    ]
    terms = list(dict.fromkeys(terms))
    factors = [term[0] for term in terms if len(term) == 1]
    names = [each.column for each in factors]
    for name in names:
        if name in documents.columns.get("id", []) + documents.columns.get("text", []):
            raise CorpusError(
                f"The column {name!r} is the documents' id or text. Choose another to compare by."
            )
        if names.count(name) > 1:
            raise SettingError(f"The formula has {name!r} in two ways. Write it alike each time.")
    return factors, terms


def _given_weights(corpus: Corpus, name: str | None) -> Array:
    if name is None:
        return np.ones(len(input_documents(corpus)))
    column = metadata_column(corpus, name)
    weights = as_numbers(column).fill_nan(None) if column.dtype.is_numeric() else pl.Series([-1.0])
    if not weights.fill_null(0).is_between(0, np.inf, "left").all():
        raise CorpusError(f"The weights in {column.name!r} must be numbers, and none below zero.")
    return weights.fill_null(0).to_numpy()


def _row_products(left: Any, right: Any) -> Any:
    """Each column of `left` times each column of `right`, in the order of `np.kron`."""
    from scipy.sparse import csr_array

    entries = left.tocoo()
    partners = right[entries.row].tocoo()
    columns = entries.col[partners.row] * right.shape[1] + partners.col
    products = entries.data[partners.row] * partners.data
    shape = left.shape[0], left.shape[1] * right.shape[1]
    return csr_array((products, (entries.row[partners.row], columns)), shape)


def _design(terms: list[tuple[Variable, ...]]) -> Any:
    from scipy.sparse import csr_array, hstack

    n_terms = sum(prod(each.n_terms for each in term) for term in terms)
    n_documents = len(terms[0][0].values)
    advice = "Use fewer columns, join rare values, or give a curve a lower df."
    if n_terms > MAX_TERMS:
        raise LimitError(f"The formula makes {n_terms:,} terms; the limit is {MAX_TERMS}. {advice}")
    if n_terms + 2 > n_documents:
        raise CorpusError(
            f"{counted(n_documents, 'document')} cannot show the effects of "
            f"{counted(n_terms, 'term')}. {advice}"
        )
    blocks = [reduce(_row_products, [each.own_terms for each in term]) for term in terms]
    return hstack([csr_array(np.ones((n_documents, 1))), *blocks], format="csr")


def _independent_terms(design: Any) -> tuple[Array, Array]:
    """The terms that do not follow from those before them, and how all follow from those."""
    products = (design.T @ design).toarray()
    rest, kept = products.copy(), []
    for term in range(len(products)):
        if rest[term, term] > _COLLINEAR * max(products[term, term], 1):
            kept.append(term)
            rest -= np.outer(rest[term], rest[term]) / rest[term, term]
    with single_threaded_blas():
        return np.array(kept), np.linalg.solve(products[np.ix_(kept, kept)], products[kept])


def _unit(
    corpus: Corpus, sources: Array, outcomes: Outcomes, variables: list[Variable], unit: str | None
) -> Unit:
    """The unit that was asked for, or else the coarsest that any of the variables reveals."""
    rows = outcomes.rows

    def values_of(documents: Array) -> Array:
        return np.asarray(outcomes.values[np.searchsorted(rows, documents)])

    found = [
        find_unit(corpus, sources, rows, each.values, values_of, unit=unit, column=each.column)
        for each in (variables if unit == AUTO else variables[:1])
    ]
    revealed = [each for each in found if each.column is not None]
    return min(revealed, key=lambda each: len(np.unique(each.numbers[rows])), default=found[0])
