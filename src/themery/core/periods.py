"""The calendar: which column dates the documents, and the periods that their days fall in."""

import re
from datetime import timedelta

import numpy as np
import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError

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
FIRST_DAY = np.datetime64("0001-01-01")
MOST_PERIODS = 80
FEWEST_PERIODS = 3
DOCUMENTS_EACH = 8


def holds_years(column: pl.Series) -> bool:
    return column.dtype.is_integer() and column.drop_nulls().is_between(1, 9999).all()


def date_column(corpus: Corpus) -> str | None:
    """The column that dates the documents, if one does."""
    documents = input_documents(corpus)
    columns = documents.metadata.schema
    candidates = [
        *documents.columns.get("date", ()),
        *(name for name, kind in columns.items() if kind in (pl.Date, pl.Datetime)),
        *(
            each.name
            for each in documents.metadata
            if each.name.lower() == "year" and holds_years(each)
        ),
    ]
    return next((name for name in candidates if name in columns), None)


def days_of(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.date()
    if holds_years(column):
        return pl.select(pl.date(pl.lit(column), 1, 1)).to_series()
    raise CorpusError(
        f"The column {column.name!r} holds neither dates nor years.",
        Advice("Name it with {} when you fit, so that it is read as dates.", Setting("date")),
    )


def period_numbers(days: Array, period: str) -> Array:
    """The period of each day, counted from 1970."""
    unit, size, shift, _ = _PERIODS[period]
    return np.asarray((days.astype(f"M8[{unit}]").astype(np.int64) + shift) // size)


def period_starts(numbers: Array, period: str) -> Array:
    """The first day of each of these periods."""
    unit, size, shift, _ = _PERIODS[period]
    return np.asarray((numbers * size - shift).astype(f"M8[{unit}]").astype("M8[D]"))


def period_names(starts: Array, period: str) -> pl.Series:
    """How the periods that begin on these days are written."""
    return pl.Series(np.maximum(starts, FIRST_DAY)).dt.to_string(_PERIODS[period][3])


def written_span(periods: pl.DataFrame, period: str) -> str:
    """From the first of some periods to the last, as people write it.

    The frame has each one's name in `period`, and its first day in `start`.
    """
    first, last = periods["period"][0], periods["period"][-1]
    start, end = periods["start"][0], periods["start"][-1]
    if period == "month":
        first, last = f"{start:%b %Y}", f"{end:%b %Y}"
    elif period in ("day", "week"):
        end += timedelta(days=6 if period == "week" else 0)
        first, last = f"{start.day} {start:%b %Y}", f"{end.day} {end:%b %Y}"
    return str(first) if first == last else f"{first} to {last}"


def fitting_period(days: Array) -> str:
    """The finest period that the dates can tell apart, and that leaves enough documents in each."""
    coarse = [
        name
        for name in ("year", "month")
        if (period_starts(period_numbers(days, name), name) == days).all()
    ]
    periods = PERIODS[PERIODS.index(coarse[0]) :] if coarse else PERIODS
    chosen = periods[0]
    for period in periods:
        numbers = period_numbers(days, period)
        count, filled = np.ptp(numbers) + 1, len(np.unique(numbers))
        if count < FEWEST_PERIODS:
            break
        chosen = period
        if count <= min(MOST_PERIODS, 2 * filled) and len(days) >= DOCUMENTS_EACH * filled:
            break
    return chosen


def period_of(name: str) -> str:
    """The length of the period that is written like this: 2024-03 is a month."""
    for period, (*_, written) in _PERIODS.items():
        if re.fullmatch(re.sub("%.", "[0-9]+", written), name):
            return period
    raise SettingError(
        f"{name!r} is not a period such as 2024-03-31, 2024-W13, 2024-03, 2024-Q1, 2024 or 2020s.",
        Advice("For a group, name its column with {}.", Setting("by")),
    )
