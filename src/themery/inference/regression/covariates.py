"""Metadata columns as the terms of a regression."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.columns import (
    BLANK,
    column_as_written,
    input_documents,
    metadata_column,
    parent_rows,
)
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, InputError, LimitError, UnknownError
from themery.core.ledger import rows_where
from themery.core.messages import counted, listed
from themery.core.spellings import spelt_as
from themery.reading.table import as_text
from themery.reading.values import as_categories, as_dates, as_numbers, is_date, is_textual
from themery.runtime.monitor import Monitor

MAX_TERMS = 500

_DAY = 86_400_000  # Milliseconds.
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4375, "year": 365.25}
_DAYS_IN |= {"decade": 3652.5, "century": 36525}
# A term is redundant when the others leave less than this share of its variance unexplained.
_COLLINEAR = 1e-7


def covariate_values(column: pl.Series, kind: str) -> pl.Series:
    """A column as this kind of covariate: numbers or days, null where it has none; or names."""
    if kind == "category":
        return as_categories(column).fill_null(BLANK)
    if kind == "date":
        return as_dates(column).dt.epoch("ms") / _DAY
    numbers = as_numbers(column)
    return numbers.set(numbers.is_infinite().fill_null(False), None)


def covariate_kind(column: pl.Series) -> str:
    if is_textual(column) or column.dtype == pl.Boolean:
        return "category"
    if is_date(column) or column.dtype.is_numeric():
        return "date" if is_date(column) else "number"
    raise CorpusError(
        f"The column {column.name!r} cannot be compared by. It must hold one number, name, date, "
        "or yes or no, for each document."
    )


def _numbers_the_rows(column: pl.Series) -> bool:
    if not column.dtype.is_integer() or column.n_unique() < len(column):
        return False
    counts_rows = column.min() in (0, 1) and column.max() in (len(column) - 1, len(column))
    return counts_rows or column.name.casefold().replace(" ", "_").split("_")[-1] == "id"


@dataclass(frozen=True)
class Covariate:
    """How one column becomes terms. Its fields are JSON values.

    Attributes:
        kind: "category" has a term for each level but the first; "number" and "date" have one.
        levels: A category's values, the baseline first.
        documents: How many have each level; for a number or date, how many there are.
        centre, scale, least, most: A number's mean, standard deviation and range. Dates are days.
        step, unit: The rise whose effect is reported, and its name.
    """

    column: str
    kind: str
    documents: list[int]
    levels: list[str] = field(default_factory=list)
    centre: float = 0.0
    scale: float = 1.0
    least: float = 0.0
    most: float = 0.0
    step: float = 1.0
    unit: str = ""

    @classmethod
    def learnt(cls, column: pl.Series, used: Array, origins: pl.DataFrame | None) -> Self:
        """From a column of the input documents, of which those with words are `used`."""
        name = column.name
        kind = covariate_kind(column)
        values = covariate_values(column, kind)
        if (blank := values.is_null() & pl.Series(used)).any():
            raise CorpusError(
                f"The column {name!r} has no {kind} in {rows_where(blank, origins)}. Fill in a "
                "value, or leave out those documents or this column."
            )
        values = values.filter(used)
        distinct = values.n_unique()
        if distinct == 1:
            only = listed(as_text(column.filter(used).head(1)).fill_null(BLANK))
            raise CorpusError(
                f"The column {name!r} is {only} in every document with words, so it can explain "
                "nothing. Leave it out."
            )
        if _numbers_the_rows(column) or (kind == "category" and 2 * distinct > len(values)):
            raise CorpusError(
                f"The column {name!r} has {distinct:,} different values in {len(values):,} "
                "documents, like an id or free text. A column to compare by must hold a "
                "measurement, a date, or a name that several documents share."
            )
        if kind == "category":
            tally = values.alias("level").value_counts(name="documents").sort("level")
            # The commonest level gives the surest comparisons; true is compared with false.
            is_named = (tally["level"] != BLANK).to_numpy()
            sizes = 1 if column.dtype == pl.Boolean else tally["documents"].to_numpy()
            baseline = int(np.argmax(sizes * is_named))
            tally = tally[[baseline, *(row for row in range(distinct) if row != baseline)]]
            return cls(name, kind, tally["documents"].to_list(), tally["level"].to_list())
        numbers = values.to_numpy()
        peak = np.abs(numbers).max()  # Their squares might overflow.
        centre, scale = peak * np.mean(numbers / peak), peak * np.std(numbers / peak)
        if kind == "date":
            unit = min(_DAYS_IN, key=lambda unit: abs(np.log(_DAYS_IN[unit] / scale)))
            step, unit = _DAYS_IN[unit], f"1 {unit}"
        else:
            step = max(10.0 ** round(np.log10(scale)), column.dtype.is_integer())
            unit = f"{step:,.15g}"
        measures = map(float, (centre, scale, numbers.min(), numbers.max(), step))
        return cls(name, kind, [len(values)], [], *measures, unit)  # type: ignore[call-arg, arg-type]

    @property
    def n_terms(self) -> int:
        return len(self.levels) - 1 if self.kind == "category" else 1

    def terms(self, column: pl.Series) -> tuple[Any, Array]:
        """Sparse rows of terms, and the rows with no value that is known. Those are all zero."""
        from scipy.sparse import csr_array

        values = covariate_values(column, self.kind)
        if self.kind == "category":
            values = spelt_as(values, self.levels)
            levels = values.cast(pl.Enum(self.levels), strict=False).to_physical()
            places = levels.cast(pl.Int64).fill_null(-1).to_numpy()
            rows = np.flatnonzero(places > 0)
            unknown = places < 0
            entries = np.ones(len(rows)), (rows, places[rows] - 1)
            return csr_array(entries, (len(values), self.n_terms)), unknown
        # A straight line is no guide beyond the values that it was fitted to.
        numbers = values.fill_null(self.centre).to_numpy().clip(self.least, self.most)
        standard = (numbers[:, None] - self.centre) / self.scale
        return csr_array(standard), values.is_null().to_numpy()

    def average(self) -> Array:
        """The mean of each term over the fitted documents."""
        shares = np.array(self.documents) / sum(self.documents)
        return shares[1:] if self.kind == "category" else np.zeros(1)


def learn_design(corpus: Corpus, names: Sequence[str]) -> tuple[list[Covariate], Any]:
    """The covariates, and a sparse row for each input document: a 1, and then its terms."""
    from scipy.sparse import csr_array, hstack

    documents = input_documents(corpus)
    used = np.bincount(parent_rows(corpus), corpus.lengths, len(documents)) > 0
    for name in names:
        if name in documents.columns.get("id", []) + documents.columns.get("text", []):
            raise CorpusError(
                f"The column {name!r} is the documents' id or text. Choose another to compare by."
            )
    found = (metadata_column(corpus, name) for name in names)
    columns = list({column.name: column for column in found}.values())
    covariates = [Covariate.learnt(column, used, documents.origins) for column in columns]
    n_terms = sum(each.n_terms for each in covariates)
    n_used = int(used.sum())
    if n_terms > MAX_TERMS:
        widest = max(covariates, key=lambda each: each.n_terms)
        raise LimitError(
            f"The columns make {n_terms:,} terms, {widest.n_terms:,} of them from "
            f"{widest.column!r}; the limit is {MAX_TERMS}. Join rare values, or leave a column "
            "out."
        )
    if n_terms and n_terms + 2 > n_used:
        raise CorpusError(
            f"{counted(n_used, 'document')} cannot show the effects of "
            f"{counted(n_terms, 'term')}. Give fewer columns, or more documents."
        )
    terms = [each.terms(column)[0] for each, column in zip(covariates, columns, strict=True)]
    design = hstack([csr_array(np.ones((len(used), 1))), *terms], format="csr")
    _refuse_collinear(covariates, design[used])
    return covariates, design


def _refuse_collinear(covariates: list[Covariate], design: Any) -> None:
    if len(covariates) < 2:
        return
    products = (design.T @ design).toarray()
    scatter = products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:]) / products[0, 0]
    sizes = np.sqrt(np.diag(scatter))
    values, vectors = np.linalg.eigh(scatter / np.outer(sizes, sizes))
    involved = (np.abs(vectors[:, values < _COLLINEAR]) > 1e-3).any(axis=1)
    if involved.any():
        owners = [each.column for each in covariates for _ in range(each.n_terms)]
        names = list(dict.fromkeys(owners[term] for term in np.flatnonzero(involved)))
        raise CorpusError(
            f"The columns {listed(names)} are collinear, which means that one follows from the "
            "rest, in whole or in part. So their effects cannot be told apart. Leave one of them "
            "out."
        )


def prior_means(
    covariates: list[Covariate], coefficients: Array, corpus: Corpus, monitor: Monitor
) -> Array:
    """Each row's expected scores. A value that is missing or new counts as the average one."""
    rows = parent_rows(corpus)
    first = 1
    means = np.tile(coefficients[0], (len(corpus), 1))
    for each in covariates:
        own, first = coefficients[first : first + each.n_terms], first + each.n_terms
        average = (each.average()[:, None] * own).sum(axis=0)
        try:
            column = column_as_written(input_documents(corpus), each.column)
            terms, unknown = each.terms(column)
        except (UnknownError, InputError) as error:
            lacking = f"These documents have no column {each.column!r}."
            cause = lacking if isinstance(error, UnknownError) else error
            monitor.note(f"{cause} All the documents count as average in that respect.")
            means += average
            continue
        means += terms[rows] @ own
        means[unknown[rows]] += average
        if (wanted := rows[unknown[rows] & (corpus.lengths > 0)]).size:
            where = pl.Series(np.bincount(wanted, minlength=len(column)) > 0)
            new = as_categories(column.filter(where)).drop_nulls().unique(maintain_order=True)
            what = f"blank or new to the model ({listed(new)})" if len(new) else "blank"
            places = rows_where(where, input_documents(corpus).origins)
            monitor.note(
                f"The column {each.column!r} is {what} in {places}. Those documents "
                "count as average in that respect."
            )
    return means
