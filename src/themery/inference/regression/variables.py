"""The columns of a formula: each one's terms, and the comparisons that a reader wants of it."""

from abc import ABC, abstractmethod
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.errors import CorpusError, UnknownError
from themery.core.messages import listed
from themery.inference.regression.covariates import Covariate, covariate_kind, covariate_values
from themery.inference.regression.formula import Factor
from themery.reading.columns import find_name
from themery.reading.table import as_text

# A spline has as many terms as stm's, unless that would leave few documents for each.
_SPLINE_TERMS, _DOCUMENTS_A_TERM = 10, 20
_SPLINE_STEPS = 6
_CURVE_POINTS = 60
_YEAR, _MONTH = 365.25, 30.4375


class Comparison(NamedTuple):
    """One value of a column against another.

    Attributes:
        change: How the column's terms differ between the two.
        rows: Whether each document is on the side that is named first.
        levels: The places of the two levels, if the column has levels.
    """

    name: str
    change: Array
    rows: Array
    levels: tuple[int, ...] = ()


class Variable(ABC):
    """One column of a formula, in the documents that are used.

    Attributes:
        column: The column's name.
        values: For each document, the place of its level, or its measurement. Dates are days.
        n_terms: How many terms stand for the column.
    """

    column: str
    values: Array
    n_terms: int
    is_curved = False

    @abstractmethod
    def terms(self, values: Array) -> Any:
        """A sparse row of terms for each of these values."""

    @abstractmethod
    def comparisons(self) -> list[Comparison]:
        """What the table of effects says about this column."""

    @abstractmethod
    def points(self) -> Array:
        """The values at which to predict."""

    @abstractmethod
    def shown(self, values: Array) -> pl.Series:
        """These values as the column has them."""

    @abstractmethod
    def read(self, value: object) -> Array:
        """A value that the user gave, as an array of one."""

    @cached_property
    def own_terms(self) -> Any:
        return self.terms(self.values)


class Category(Variable):
    """Groups, each compared with the first of the `levels`."""

    def __init__(self, covariate: Covariate, names: pl.Series, reference: str | None) -> None:
        self.column = covariate.column
        self.levels = covariate.levels
        first = self.levels[0 if reference is None else self.read(reference)[0]]
        self.levels = [first, *sorted(set(covariate.levels) - {first}, key=_natural_order)]
        self.values = names.cast(pl.Enum(self.levels)).to_physical().to_numpy().astype(np.int64)
        self.n_terms = len(self.levels) - 1

    def terms(self, values: Array) -> Any:
        from scipy.sparse import csr_array

        rows = np.flatnonzero(values > 0)
        entries = np.ones(len(rows)), (rows, values[rows] - 1)
        return csr_array(entries, (len(values), self.n_terms))

    def comparisons(self) -> list[Comparison]:
        changes = np.eye(self.n_terms)
        return [
            Comparison(f"{level} vs {self.levels[0]}", changes[at - 1], self.values == at, (at, 0))
            for at, level in enumerate(self.levels)
            if at > 0
        ]

    def points(self) -> Array:
        places = range(len(self.levels))
        return np.array(sorted(places, key=lambda place: _natural_order(self.levels[place])))

    def shown(self, values: Array) -> pl.Series:
        return pl.Series(self.levels).gather(values)

    def read(self, value: object) -> Array:
        if (level := find_name(str(value), self.levels)) is None:
            raise UnknownError(
                f"No document has {value!r} as its {self.column!r}. Try {listed(self.levels)}."
            )
        return np.array([self.levels.index(level)])


def _natural_order(level: str) -> tuple[int, str]:
    """Whole numbers by size, and then names by the alphabet."""
    return (len(level) if level.isdecimal() else 1000, level)


class Line(Variable):
    """A number or a date, whose effect is a straight line."""

    def __init__(self, covariate: Covariate, numbers: pl.Series) -> None:
        self.column = covariate.column
        self.covariate = covariate
        self.values = numbers.to_numpy().astype(float)
        self.n_terms = 1

    def terms(self, values: Array) -> Any:
        from scipy.sparse import csr_array

        return csr_array((values[:, None] - self.covariate.centre) / self.covariate.scale)

    def comparisons(self) -> list[Comparison]:
        covariate = self.covariate
        way = "later" if covariate.kind == "date" else "more"
        change = np.array([covariate.step / covariate.scale])
        return [Comparison(f"{covariate.unit} {way}", change, np.ones(len(self.values), bool))]

    @cached_property
    def distinct(self) -> Array:
        return np.unique(self.values)

    def _nearest(self, count: int) -> Array:
        """Values that documents have, nearest to this many even steps from least to most."""
        wanted = np.linspace(self.distinct[0], self.distinct[-1], count)
        middles = self.distinct[:-1] + np.diff(self.distinct) / 2
        return np.unique(self.distinct[np.searchsorted(middles, wanted)])

    def points(self) -> Array:
        return (
            self.distinct if len(self.distinct) <= _CURVE_POINTS else self._nearest(_CURVE_POINTS)
        )

    def shown(self, values: Array) -> pl.Series:
        if self.covariate.kind == "date":
            moments = pl.Series([_moment(day) for day in values.tolist()], dtype=pl.Datetime)
            return moments.dt.date() if (self.distinct % 1 == 0).all() else moments
        whole = (self.distinct % 1 == 0).all() and np.abs(self.distinct).max() < 2**53
        return pl.Series(values).cast(pl.Int64 if whole else pl.Float64)

    def read(self, value: object) -> Array:
        number = covariate_values(pl.Series([str(value)]), self.covariate.kind)[0]
        if number is None or not self.distinct[0] <= number <= self.distinct[-1]:
            first, last = self.shown(self.distinct[[0, -1]])
            raise UnknownError(
                f"{self.column!r} runs from {first} to {last}; {value!r} is outside."
            )
        return np.array([number], float)

    def written(self, value: float) -> str:
        """A value in a sentence. A date is only as exact as the whole span calls for."""
        if self.covariate.kind != "date":
            return f"{value:.0f}" if value % 1 == 0 else f"{value:.4g}"
        span = np.ptp(self.distinct)
        spellings = ((12 * _YEAR, "%Y"), (12 * _MONTH, "%Y-%m"), (12, "%Y-%m-%d"))
        spelling = next((text for least, text in spellings if span >= least), "%Y-%m-%d %H:%M")
        return _moment(value).strftime(spelling)


def _moment(days: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(days=days)


class Logarithm(Line):
    """A positive number, each doubling of which has the same effect."""

    def __init__(self, covariate: Covariate, numbers: pl.Series) -> None:
        super().__init__(covariate, numbers)
        if covariate.kind == "date" or covariate.least <= 0:
            raise CorpusError(f"log({self.column}) needs numbers that are all above zero.")

    def terms(self, values: Array) -> Any:
        from scipy.sparse import csr_array

        return csr_array(np.log2(values[:, None] / self.covariate.centre))

    def comparisons(self) -> list[Comparison]:
        return [Comparison("twice as much", np.ones(1), np.ones(len(self.values), bool))]


class Spline(Line):
    """A number or a date whose effect is a curve: cubic B-splines with knots at the quantiles."""

    is_curved = True

    def __init__(self, covariate: Covariate, numbers: pl.Series, df: int | None) -> None:
        super().__init__(covariate, numbers)
        most = len(self.distinct) - 1
        if df is not None and df > most:
            raise CorpusError(
                f"The column {self.column!r} has {most + 1:,} different values, so its curve can "
                f"have a df of at most {most:,}."
            )
        df = df or min(_SPLINE_TERMS, max(3, len(self.values) // _DOCUMENTS_A_TERM), most)
        self.degree = min(3, df)
        quantiles = np.linspace(0, 1, df - self.degree + 2)
        knots = np.quantile(self.values, quantiles)
        if len(np.unique(knots)) < len(knots) or 2 * df > most:
            knots = np.quantile(self.distinct, quantiles)
        self.knots = np.pad(knots, self.degree, mode="edge")
        self.n_terms = df

    def terms(self, values: Array) -> Any:
        from scipy.interpolate import BSpline

        return BSpline.design_matrix(values, self.knots, self.degree, extrapolate=True)[:, 1:]

    def comparisons(self) -> list[Comparison]:
        """A spline's coefficients mean nothing, so these are the curve's rises, step by step."""
        points = self._nearest(min(self.n_terms, _SPLINE_STEPS) + 1)
        changes = np.diff(self.terms(points).toarray(), axis=0)
        return [
            Comparison(
                f"{self.written(last)} vs {self.written(first)}",
                change,
                (first <= self.values) & (self.values <= last),
            )
            for (first, last), change in zip(pairwise(points.tolist()), changes, strict=True)
        ]


def as_named(factor: Factor, column: pl.Series) -> pl.Series:
    """The column as the factor takes it: C() makes names of numbers and dates."""
    covariate_kind(column)
    if factor.form == "category" and column.dtype != pl.Boolean:
        return as_text(column).alias(column.name)
    return column


def has_value(column: pl.Series) -> Array:
    return covariate_values(column, covariate_kind(column)).is_not_null().to_numpy()


def learn_variable(factor: Factor, column: pl.Series, used: Array) -> Variable:
    """The variable for a factor, from a column that has a value in every row that is `used`."""
    covariate = Covariate.learnt(column, used, None)
    values = covariate_values(column, covariate.kind).filter(used)
    if covariate.kind == "category":
        if factor.form in ("spline", "log"):
            raise CorpusError(f"{factor} needs numbers or dates, but {column.name!r} holds names.")
        return Category(covariate, values, factor.reference)
    if factor.form == "spline":
        return Spline(covariate, values, factor.df)
    return Logarithm(covariate, values) if factor.form == "log" else Line(covariate, values)
