"""What a supervised model predicts: a number or a class for each document, or a blank."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.documents import Parents
from themery.core.errors import CorpusError, InputError, LimitError
from themery.core.ledger import rows_where
from themery.core.messages import counted, listed
from themery.reading.table import is_blank
from themery.reading.values import tidied, typed_columns, without_missing

MAX_CLASSES = 100
RESPONSE_TYPES = ("auto", "number", "class")

_LARGEST, _FEW_EXAMPLES = 1e100, 5
_FEW_CODES, _DIGITS = 20, "^[0-9]+$"


@dataclass(frozen=True, eq=False)
class Response:
    """One value for each document.

    Attributes:
        values: A number, or a position in `classes`; NaN where the document is unlabelled.
        documents: For each row of the corpus, its document. Passages share their parent's.
        notes: What the user should know about how the values were read.
    """

    name: str
    values: Array
    classes: list[Any] | None
    documents: Array
    notes: tuple[str, ...] = ()

    @cached_property
    def outcomes(self) -> Array:
        """Documents by columns: the number, or a 1 under the document's class. NaN if blank."""
        if self.classes is None:
            return self.values[:, None]
        marks = self.values[:, None] == np.arange(len(self.classes))
        return np.where(np.isnan(self.values[:, None]), np.nan, marks)

    def standardised(self, known: Array) -> tuple[Array, Array, float]:
        """The outcomes that samplers and regressions aim at, their centre and their scale.

        Those outside the mask `known` are NaN. Two classes need only one column.
        """
        outcomes = self.outcomes[:, 1:] if self.outcomes.shape[1] == 2 else self.outcomes
        centre = outcomes[known].mean(axis=0)
        # More classes stand as far apart as two of equal size do.
        scale = float(outcomes[known].std()) or 1.0 if len(centre) == 1 else 0.5**0.5
        return np.where(known[:, None], (outcomes - centre) / scale, np.nan), centre, scale

    def pooled(self, parents: Parents | None) -> "Response":
        """Passages that all repeat their document's value count as that one document."""
        if parents is None or self.documents is parents.rows:
            return self
        values = np.full(len(parents.documents), np.nan)
        values[parents.rows] = self.values
        repeated = np.array_equal(values[parents.rows], self.values, equal_nan=True)
        return replace(self, values=values, documents=parents.rows) if repeated else self

    def usable(self, corpus: Corpus) -> Array:
        """A mask of the documents that have both a response and a word."""
        lengths = np.bincount(self.documents, corpus.lengths, len(self.values))
        usable: Array = ~np.isnan(self.values) & (lengths > 0)
        if len(np.unique(self.values[usable])) < 2:
            found = "the same value" if usable.any() else "no value"
            raise CorpusError(
                f"The column {self.name!r} has {found} for the documents that have words, so "
                "there is nothing to predict. It needs at least two different values."
            )
        return usable


def as_column(y: Any) -> pl.Series:
    """A list, array or series of responses. NaN, None and pandas's NA are blanks."""
    if isinstance(y, pl.Series):
        return y.alias(y.name or "y")
    name = getattr(y, "name", None)
    y = y.tolist() if isinstance(y, np.ma.MaskedArray) else y
    name, values = name if isinstance(name, str) and name else "y", np.asarray(y, object)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim != 1:
        raise InputError(
            "y must hold one number or class for each document. To name a column, use response=."
        )
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    plain = [None if str(v) in ("nan", "<NA>") and not isinstance(v, str) else v for v in plain]
    if not all(value is None or isinstance(value, int | float) for value in plain):
        plain = [None if value is None else str(value) for value in plain]
    return pl.Series(name, plain, strict=False)


def _has_few_codes(numbers: pl.Series) -> bool:
    distinct = numbers.drop_nulls().unique()
    return len(distinct) <= _FEW_CODES and bool((distinct == distinct.round()).all())


def _numbers(column: pl.Series, insist: bool, origins: pl.DataFrame | None) -> pl.Series | None:
    """The column as numbers; None if it names classes."""
    values = column
    if column.dtype == pl.String:
        values = without_missing(column)
        if (typed := typed_columns([column], None, True, [])[0]).dtype.is_numeric():
            return _numbers(typed, insist, origins) if insist or not _has_few_codes(typed) else None
        numbers = values.cast(pl.Float64, strict=False)
        # A few words among numbers are slips, and must not turn each number into a class.
        alike = int(values.str.contains(r"^[-+−$€£¥(]* ?[0-9]*[.,]?[0-9][0-9., ']*[%)]?$").sum())
        are_codes = values.str.contains(_DIGITS).all()  # Such as 007.
        if not insist and (are_codes or 2 * alike <= values.count()):
            return None
    elif column.dtype.is_numeric() or insist:
        numbers = column.cast(pl.Float64)
    else:
        return None
    wrong = values.is_not_null() & ~(numbers.abs() <= _LARGEST).fill_null(False)
    if wrong.any():
        raise InputError(
            f"The column {column.name!r} is not a usable number in {rows_where(wrong, origins)}, "
            f"which has {listed(values.filter(wrong).head(3))}. Correct it, or leave it blank.",
            Advice("If these are classes, say so with {}.", Setting("response_type", "class")),
        )
    return numbers


def _classes(column: pl.Series) -> tuple[Array, list[Any]]:
    classes = column.drop_nulls().unique().sort()
    if len(classes) > MAX_CLASSES:
        raise LimitError(
            f"The column {column.name!r} has {len(classes):,} classes, such as "
            f"{listed(classes.head(3))}; the limit is {MAX_CLASSES}."
        )
    places = classes.search_sorted(column).to_numpy() if len(classes) else 0
    return np.where(column.is_null().to_numpy(), np.nan, places), classes.to_list()


def read_response(
    column: pl.Series, corpus: Corpus, response_type: str, of_inputs: bool = False
) -> Response:
    """`column` has a value for each row of the corpus, or else for each input document."""
    parents, name = corpus.parents, column.name
    if len(column) == len(corpus) and not (of_inputs and parents):
        documents = np.arange(len(corpus))
        origins = corpus.documents.origins
    elif parents is not None and len(column) == len(parents.documents):
        documents = parents.rows
        origins = parents.documents.origins
    else:
        raise InputError(
            f"There are {counted(len(input_documents(corpus)), 'document')} but "
            f"{counted(len(column), 'response')}. Give one for each, with None for a blank."
        )
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        response_type = "class" if response_type == "auto" else response_type
        column = column.cast(pl.String)
    if column.dtype.is_decimal():
        column = column.cast(pl.Float64)
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean)):
        raise InputError(f"The column {name!r} holds neither numbers nor names of classes.")
    column = tidied(column) if column.dtype == pl.String else column.set(is_blank(column), None)

    if column.dtype == pl.String and without_missing(column).str.contains(_DIGITS).all():
        column = without_missing(column)

    notes = []
    numbers = (
        None if response_type == "class" else _numbers(column, response_type == "number", origins)
    )
    values, classes = _classes(column) if numbers is None else (numbers.to_numpy(), None)
    if (blank := pl.Series(np.isnan(values))).any():
        notes.append(
            f"The column {name!r} is blank in {rows_where(blank, origins)}. Such documents shape "
            "the topics and get a prediction, but do not help the model to predict."
        )
    if response_type == "auto" and numbers is not None and _has_few_codes(numbers):
        notes.append(
            Message(
                f"The column {name!r} was taken as a number.",
                Advice(
                    "If its values stand for classes, such as codes for parties, use {}.",
                    Setting("response_type", "class"),
                ),
            )
        )
    sizes = np.bincount(values[~np.isnan(values)].astype(np.int64)) if classes else np.zeros(0)
    if (rare := np.flatnonzero((sizes < _FEW_EXAMPLES) & (10 * sizes < sizes.max(initial=0)))).size:
        notes.append(
            f"The column {name!r} has fewer than {_FEW_EXAMPLES} documents of "
            f"{listed(pl.Series(classes).gather(rare))}: too few to learn from. If that is a slip "
            "of typing, correct it."
        )
    return Response(name, values, classes, documents, tuple(notes))
