"""Which column holds the documents' dates, and the few cells in it that cannot be right."""

import re
from contextlib import suppress
from datetime import date

import polars as pl

from themery.core.advice import Message
from themery.core.errors import InputError
from themery.core.messages import listed
from themery.reading.columns import DATE_NAMES, YEAR_NAMES, name_key
from themery.reading.dates import AmbiguousDatesError
from themery.reading.table import Table, as_text, is_blank
from themery.reading.values import as_dates, is_date, is_textual

_KNOWN_NAMES = DATE_NAMES + YEAR_NAMES
_DATE_WORDS = frozenset(("date", "datum", "fecha", "timestamp", "datetime"))
_PERIOD_WORDS = frozenset(("month", "year", "quarter", "period", "monthyear", "yearmonth"))
# These date a person or the export, and not the document.
_OTHER_EVENTS = re.compile("birth|born|^dob$|geburt|naissance|nacimiento|accessed|retrieved|expir")
_SAMPLE = 200
_YEAR, _MONTH, _DAY = range(3)
# A date is stray if hardly any share it, and it lies this many years beyond all the others.
_STRAY_SHARE = 0.01
_YEARS_AHEAD = 25
_YEARS_APART = 50
_FEWEST_FOR_STRAYS = 10


def read_date_column(
    column: pl.Series, date_format: str | None, table: Table, notes: list[str]
) -> pl.Series:
    """The column as dates. The odd cell that is none, or is far from the rest, becomes blank."""
    dates = as_dates(column, date_format, table.rows_where, notes)
    stray = _strays(dates)
    if stray.any():
        values = listed(as_text(column.filter(stray).head(3)))
        notes.append(
            f"The date in {table.rows_where(stray)} of {column.name!r} ({values}) is far from all "
            "the others, so it was left blank. If it is a slip, correct it."
        )
        return dates.set(stray, None)
    return dates


def _strays(dates: pl.Series) -> pl.Series:
    years = dates.dt.year()
    known = years.drop_nulls().sort().to_numpy()
    if len(known) < _FEWEST_FOR_STRAYS:
        return pl.repeat(False, len(dates), eager=True)
    few = max(1, int(_STRAY_SHARE * len(known)))
    first, last = int(known[few]), int(known[-1 - few])
    margin = max(_YEARS_APART, 2 * (last - first))
    latest = min(last + margin, max(last, date.today().year) + _YEARS_AHEAD)
    return (~years.is_between(first - margin, latest)).fill_null(False)


def pick_date(
    frame: pl.DataFrame, date_format: str | None, table: Table
) -> tuple[pl.Series | None, list[str]]:
    """The finest dates that a column has; and the columns that were refused as dates."""
    found: list[tuple[pl.Series, list[str]]] = []
    refused = []
    for column in _candidates(frame):
        notes: list[str] = []
        is_known = name_key(column.name) in _KNOWN_NAMES
        try:
            if not is_known and not _starts_with_dates(column, date_format):
                continue
            dates = read_date_column(column, date_format, table, notes)
        except InputError as error:
            if is_known and date_format and not found:
                raise
            if is_known and not found:
                refused.append(column.name)
                table.notes.append(Message(error.message, "Until then it is not read as dates."))
            continue
        if dates.count():
            found.append((dates, notes))
            if _rank(dates) == (True, True, _DAY):
                break
    if not found:
        return None, refused
    dates, notes = max(found, key=lambda item: _rank(item[0]))
    table.notes += [f"Using the column {dates.name!r} as the dates.", *notes]
    return dates, refused


def _candidates(frame: pl.DataFrame) -> list[pl.Series]:
    """The columns that may hold dates, with the likeliest names first."""

    def place(column: pl.Series) -> int:
        key = name_key(column.name)
        return _KNOWN_NAMES.index(key) if key in _KNOWN_NAMES else len(_KNOWN_NAMES)

    columns = [column for column in frame if not _OTHER_EVENTS.search(name_key(column.name))]
    return sorted((column for column in columns if not is_blank(column).all()), key=place)


def _starts_with_dates(column: pl.Series, date_format: str | None) -> bool:
    """A month or a number such as 20240131 is a date only if the column's name says so too."""
    if is_date(column):
        return True
    if not (is_textual(column) or column.dtype.is_integer()):
        return False
    sample = as_text(column.drop_nulls().head(_SAMPLE))
    sample = sample.filter(~is_blank(sample))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower()
    words = set(re.findall(r"[^\W\d_]+", spaced))
    if words & _DATE_WORDS or name_key(column.name) in ("monthyear", "yearmonth"):
        pattern = r"\d\d"
    elif words & _PERIOD_WORDS:
        pattern = r"\d{4}[-/ ]\w|\w[-/ ]\d{4}"
    else:
        pattern = r"\d[-/年년]\s?\w+[-/月월]\s?\d|\d\.\d+\.\d{4}|\d{4}\.\d+\.\d|\d.* \d{4}\b"
    is_like_date = sample.str.contains(pattern) & (sample.str.len_bytes() < 100)
    if 2 * is_like_date.sum() <= len(sample):
        return False
    with suppress(AmbiguousDatesError):  # Later rows may settle the order.
        as_dates(sample, date_format, notes=[])
    return True


def _rank(dates: pl.Series) -> tuple[bool, bool, int]:
    """A column that is mostly blank or never changes says little, however fine it is."""
    days = dates.drop_nulls().dt.date().unique()
    precision = _DAY
    if (days.dt.day() == 1).all():
        precision = _YEAR if (days.dt.month() == 1).all() else _MONTH
    return 2 * dates.count() > len(dates), len(days) > 1, precision
