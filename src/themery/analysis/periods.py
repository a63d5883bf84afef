"""Topic shares over calendar periods."""

import re

import numpy as np
import polars as pl

from themery.analysis.shares import (
    Breakdown,
    break_down,
    check_points,
    input_documents,
    metadata_column,
)
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel

# Finest first: NumPy's unit, how many of it, the shift that aligns it, and how it is written.
_PERIODS = {
    "day": ("D", 1, 0, "%Y-%m-%d"),
    "week": ("D", 7, 3, "%G-W%V"),  # Day 0 was a Thursday, and ISO weeks start on Monday.
    "month": ("M", 1, 0, "%Y-%m"),
    "quarter": ("M", 3, 0, "%Y-Q%q"),
    "year": ("Y", 1, 0, "%Y"),
    "decade": ("Y", 10, 0, "%Ys"),
}
PERIODS = tuple(_PERIODS)
_FIRST_DAY = np.datetime64("0001-01-01")
_MOST_PERIODS = 80
_FEWEST_PERIODS = 3
_DOCUMENTS_EACH = 8


def _years(column: pl.Series) -> bool:
    return column.dtype.is_integer() and column.drop_nulls().is_between(1, 9999).all()


def date_column(corpus: Corpus) -> str | None:
    """The column that dates the documents, if one does."""
    documents = input_documents(corpus)
    columns = documents.metadata.schema
    candidates = [
        *documents.columns.get("date", ()),
        *(name for name, kind in columns.items() if kind in (pl.Date, pl.Datetime)),
        *(each.name for each in documents.metadata if each.name.lower() == "year" and _years(each)),
    ]
    return next((name for name in candidates if name in columns), None)


def _days(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.date()
    if _years(column):
        return pl.select(pl.date(pl.lit(column), 1, 1)).to_series()
    raise CorpusError(
        f"The column {column.name!r} holds neither dates nor years. Name it with --date when you "
        "fit (date= in Python), so that it is read as dates."
    )


def _numbers(days: Array, period: str) -> Array:
    """The period of each day, counted from 1970."""
    unit, size, shift, _ = _PERIODS[period]
    return np.asarray((days.astype(f"M8[{unit}]").astype(np.int64) + shift) // size)


def _starts(numbers: Array, period: str) -> Array:
    unit, size, shift, _ = _PERIODS[period]
    return np.asarray((numbers * size - shift).astype(f"M8[{unit}]").astype("M8[D]"))


def _fitting_period(days: Array) -> str:
    """The finest period that the dates can tell apart, and that leaves enough documents in each."""
    coarse = [
        name for name in ("year", "month") if (_starts(_numbers(days, name), name) == days).all()
    ]
    periods = PERIODS[PERIODS.index(coarse[0]) :] if coarse else PERIODS
    chosen = periods[0]
    for period in periods:
        numbers = _numbers(days, period)
        count, filled = np.ptp(numbers) + 1, len(np.unique(numbers))
        if count < _FEWEST_PERIODS:
            break
        chosen = period
        if count <= min(_MOST_PERIODS, 2 * filled) and len(days) >= _DOCUMENTS_EACH * filled:
            break
    return chosen


def _partial(days: Array, edges: Array) -> Array:
    """Whether the dates begin well after each period does, or end well before it does."""
    distinct = np.unique(days).astype(np.int64)
    # Yearly reports cover their year, though each is dated on one day of it.
    usual_gap = 1.1 * np.median(np.diff(distinct)) if len(distinct) > 1 else 1
    bounds = edges.astype(np.int64)
    late, early = bounds[:-1] <= distinct[0] - usual_gap, bounds[1:] > distinct[-1] + usual_gap
    return np.asarray(late | early)


def trends(
    model: TopicModel,
    corpus: Corpus,
    date: str | None = None,
    period: str | None = None,
    level: float = 0.95,
) -> Breakdown:
    """Each topic's share of the documents in each calendar period, with a confidence interval.

    A period with no document keeps its row, with no share. `partial` marks a first or last period
    that the dates do not span. Left out, the `date` column and the `period` are chosen to fit.
    """
    if period is not None and period not in PERIODS:
        raise SettingError(f"A period is one of {', '.join(PERIODS)}; not {period!r}.")
    if (name := date or date_column(corpus)) is None:
        raise CorpusError(
            "These documents have no dates. Fit with --date COLUMN (date= in Python)."
        )
    column = metadata_column(corpus, name)
    dated = _days(column)
    rows, days = dated.is_not_null().arg_true().to_numpy(), dated.drop_nulls().to_numpy()
    if not len(rows):
        raise CorpusError(f"Every date in {column.name!r} is blank.")
    period = period or _fitting_period(days)
    numbers = _numbers(days, period)
    check_points(int(np.ptp(numbers)) + 1, model, "Choose a longer period.")
    edges = _starts(np.arange(numbers.min(), numbers.max() + 2), period)
    starts = pl.Series(np.maximum(edges[:-1], _FIRST_DAY))
    names = starts.dt.to_string(_PERIODS[period][3])
    labels = pl.DataFrame({"period": names, "start": starts, "partial": _partial(days, edges)})
    members = (rows, numbers - numbers.min())
    return break_down(model, corpus, members, labels, column=column.name, unit=period, level=level)


def period_of(name: str) -> str:
    """The length of the period that is written like this: 2024-03 is a month."""
    for period, (*_, written) in _PERIODS.items():
        if re.fullmatch(re.sub("%.", "[0-9]+", written), name):
            return period
    raise SettingError(
        f"{name!r} is not a period such as 2024-03-31, 2024-W13, 2024-03, 2024-Q1, 2024 or 2020s. "
        "For a group, name its column with --by."
    )
