"""The periods of a dynamic model, and the period of any document."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from themery.core import periods as calendar
from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.columns import input_documents, metadata_column
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, InputError, LimitError, SettingError, UnknownError
from themery.reading.values import as_dates, as_numbers, is_textual, is_written

MAX_PERIODS = 5000
UNDATED = -1

_UNITS = (*calendar.PERIODS, "century")
_LENGTH = re.compile(rf"(\d{{1,6}})?\s*({'|'.join(_UNITS)}|centurie)s?")
_YEARS_IN = {"year": 1, "decade": 10}
_LAST_YEAR = 9999
_FORMS = (
    f"A period is one of {', '.join(_UNITS)}; a multiple, such as '20 years'; a length, "
    "for a column of numbers or years; or a list of the periods' starts"
)


def _as_numbers(column: pl.Series) -> pl.Series | None:
    """The column as floats, if it holds nothing but numbers and blanks."""
    if not (column.dtype.is_numeric() or is_textual(column)):
        return None
    numbers = as_numbers(column)
    return numbers if numbers.count() == is_written(column).sum() else None


def moments(column: pl.Series, dated: bool, date_format: str | None = None) -> Array:
    """Days from 1970 if `dated`, or else numbers, which for dates are years. A blank is NaN."""
    if not is_written(column).any():
        return np.full(len(column), np.nan)
    numbers = None if dated else _as_numbers(column)
    if numbers is None:
        days = as_dates(column, date_format).dt.date()
        numbers = days.to_physical() if dated else days.dt.year()
    found = numbers.cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(found), found, np.nan)


def _check_count(count: float) -> None:
    if not count <= MAX_PERIODS:
        raise LimitError(
            f"That would be {count:,.0f} periods; the limit is {MAX_PERIODS:,}. Lengthen them."
        )


def _span(first: str, last: str) -> str:
    return first if first == last else f"{first}{' to ' if '-' in first + last else '–'}{last}"


def _date_labels(edges: Array, unit: str) -> list[str]:
    days = edges.astype("M8[D]")
    firsts, lasts = (calendar.period_names(ends, unit) for ends in (days[:-1], days[1:] - 1))
    return list(map(_span, firsts, lasts))


def _number_labels(edges: Array, whole: bool) -> list[str]:
    if whole and np.all(edges % 1 == 0):
        return [_span(f"{start:.0f}", f"{stop - 1:.0f}") for start, stop in pairwise(edges)]
    return [f"{start:.12g} to {stop:.12g}" for start, stop in pairwise(edges)]


def _calendar_edges(times: Array, count: int, unit: str) -> tuple[Array, list[str]]:
    ends = np.array([times.min(), times.max()], np.int64).astype("M8[D]")
    first, last = calendar.period_numbers(ends, unit)
    # Years are counted from 1970, but twenty of them should start in 1980 or 2000.
    origin = -1970 // _YEARS_IN[unit] if unit in _YEARS_IN else 0
    first -= (first - origin) % count
    _check_count((last - first) // count + 1)
    edges = calendar.period_starts(np.arange(first, last + count + 1, count), unit).astype(np.int64)
    if unit == "decade":
        names = _date_labels(edges, "year")
        return edges, [f"{name[:4]}s" for name in names] if count == 1 else names
    return edges, _date_labels(edges, unit)


def _even_edges(times: Array, length: float) -> Array:
    first, last = np.floor(np.array([times.min(), times.max()]) / length)
    _check_count(last - first + 1)
    # Rounded as they are written, so that 0.3 lies in the period that starts at 0.3.
    return np.array([float(f"{step * length:.14g}") for step in np.arange(first - 1, last + 3)])


def _fitting_length(times: Array) -> float:
    """The shortest round length that the numbers can tell apart and that leaves enough in each."""
    distinct = np.unique(times)
    if len(distinct) < 2:
        return 1
    finest = 1 if np.all(distinct % 1 == 0) else float(np.diff(distinct).min())
    least = max(finest, float(np.ptp(distinct)) / calendar.MOST_PERIODS)
    lengths = 10 ** np.floor(np.log10(least)) * np.outer([1, 10, 100], [1, 2, 5]).ravel()
    chosen = lengths[lengths <= least][-1] if (lengths <= least).any() else lengths[0]
    for length in lengths[lengths >= chosen]:
        numbers = np.floor(times / length)
        count, filled = np.ptp(numbers) + 1, len(np.unique(numbers))
        if filled < calendar.FEWEST_PERIODS:
            break
        chosen = length
        if count <= calendar.MOST_PERIODS and len(times) >= calendar.DOCUMENTS_EACH * filled:
            break
    return float(chosen)


def _listed_edges(
    times: Array, starts: list[Any], dated: bool, whole: bool
) -> tuple[Array, list[str]]:
    _check_count(len(starts))
    given = moments(pl.Series("period", [str(start) for start in starts], pl.String), dated)
    if not len(given) or np.isnan(given).any() or np.any(np.diff(given) <= 0):
        raise SettingError(f"The periods' starts must rise, with no blank; these are {starts!r}.")
    first, stop = times.min(), times.max() + 1 if whole else np.nextafter(times.max(), np.inf)
    if dated:
        days = given.astype(np.int64).astype("M8[D]")
        unit = next(
            unit
            for unit in ("year", "month", "day")
            if np.all(calendar.period_starts(calendar.period_numbers(days, unit), unit) == days)
        )
        numbers = calendar.period_numbers(np.array([first, stop - 1], int).astype("M8[D]"), unit)
        first, stop = calendar.period_starts(numbers + np.arange(2), unit).astype(np.int64)
    edges = np.unique([min(first, given[0]), *given, max(stop, given[-1])])
    return edges, _date_labels(edges.astype(int), unit) if dated else _number_labels(edges, whole)


def _edges(times: Array, period: Any, dated: bool) -> tuple[Array, list[str]]:
    """Where each period starts and the last one ends, and their names. The ends may be empty."""
    whole, asked = bool(np.all(times % 1 == 0)), period
    if period is None:
        days = times.astype(np.int64).astype("M8[D]") if dated else times
        period = calendar.fitting_period(days) if dated else _fitting_length(times)
    if isinstance(period, str):
        if named := _LENGTH.fullmatch(period.strip().lower()):
            count, unit = int(named[1] or 1), named[2]
            if unit.startswith("centur"):
                count, unit = 100 * count, "year"
            if dated and count:
                return _calendar_edges(times, count, unit)
            period = count * _YEARS_IN.get(unit, 0)
        elif "," in period:
            period = period.split(",")
        else:
            period = pl.Series([period.strip()]).cast(pl.Float64, strict=False)[0]
    if isinstance(period, Iterable):
        return _listed_edges(times, list(period), dated, whole)
    if dated and isinstance(period, Real) and float(period) >= 1 and float(period).is_integer():
        # A file's bare years were read as dates, but their owner still counts in years.
        days = times.astype(np.int64).astype("M8[D]")
        if np.all(days == days.astype("M8[Y]")):
            return _calendar_edges(times, min(int(float(period)), _LAST_YEAR), "year")
    if dated or not isinstance(period, Real) or not 0 < float(period) < np.inf:
        kind = "dates" if dated else "numbers"
        raise SettingError(f"{_FORMS}. {asked!r} does not suit a column of {kind}.")
    edges = _even_edges(times, float(period))
    return edges, _number_labels(edges, whole)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Periods end to end. The first and the last have documents; others may not.

    Attributes:
        dated: Whether times are days from 1970, rather than plain numbers.
        edges: Where each period starts, and where the last ends.
    """

    column: str
    dated: bool
    edges: Array
    labels: list[str]

    @classmethod
    def of(cls, corpus: Corpus, time: str | None, period: Any) -> Self:
        """The periods that span a corpus's documents that have words."""
        if time is not None and not isinstance(time, str):
            raise SettingError("time is the name of a metadata column of the corpus.")
        if (name := time or calendar.date_column(corpus)) is None:
            raise CorpusError(
                "These documents have no dates.",
                Advice("Name their column with {} or {}.", Setting("date"), Setting("time")),
            )
        column = metadata_column(corpus, name)
        numbers = _as_numbers(column)
        # Numbers too large for years, with a calendar period, are dates such as 19140728.
        by_calendar = isinstance(period, str) and _LENGTH.fullmatch(period.strip().lower())
        dated = numbers is None or bool(by_calendar and (numbers > _LAST_YEAR).any())
        times = moments(column, dated, corpus.recipe.get("date_format"))
        rows = np.flatnonzero(corpus.lengths)
        times = times[rows if corpus.parents is None else np.unique(corpus.parents.rows[rows])]
        if not len(times := times[~np.isnan(times)]):
            raise CorpusError(f"Every date in {column.name!r} is blank.")
        edges, labels = _edges(times, period, dated)
        first, last = np.searchsorted(edges, [times.min(), times.max()], "right") - 1
        if first == last:
            raise CorpusError(
                f"By {column.name!r}, all the documents are in one period ({labels[first]}), so "
                "nothing can drift. Choose a shorter period, or plain LDA."
            )
        return cls(column.name, dated, edges[first : last + 2] * 1.0, labels[first : last + 1])

    @cached_property
    def middles(self) -> Array:
        """Each period's middle, in units of the usual period."""
        lengths = np.diff(self.edges)
        return np.asarray((self.edges[:-1] - self.edges[0] + lengths / 2) / np.median(lengths))

    def times_of(self, corpus: Corpus) -> Array:
        """The time of each input document; NaN where it, or the whole column, is missing."""
        documents, names = input_documents(corpus), [self.column]
        if self.column in (corpus.recipe.get("columns") or {}).get("date", ()):
            # New documents may have their dates under another name, which `add` then files here.
            names += documents.columns.get("date", ())
        for name in names:
            with suppress(UnknownError):
                column = metadata_column(corpus, name)
                return moments(column, self.dated, corpus.recipe.get("date_format"))
        return np.full(len(documents), np.nan)

    def periods_at(self, times: Array) -> Array:
        """The period of each time, or the nearest; `UNDATED` for NaN."""
        nearest = np.searchsorted(self.edges[1:-1], times, "right")
        return np.where(np.isnan(times), UNDATED, nearest)

    def periods_of(self, corpus: Corpus) -> Array:
        """The period of each row. A passage has that of its document."""
        periods = self.periods_at(self.times_of(corpus))
        return periods if corpus.parents is None else periods[corpus.parents.rows]

    def find(self, period: Any) -> int:
        """The position of the period that has this name, or that holds this date or number."""
        if str(period) in self.labels:
            return self.labels.index(str(period))
        try:
            time = moments(pl.Series("period", [str(period)]), self.dated)
        except InputError:
            time = np.full(1, np.nan)
        if not self.edges[0] <= time[0] < self.edges[-1]:
            first, last = self.labels[0], self.labels[-1]
            raise UnknownError(f"There is no period {period!r}. They run from {first} to {last}.")
        return int(self.periods_at(time)[0])

    def as_part(self) -> dict[str, Any]:
        return asdict(self)
