"""Dates as people type them, with one reading for a whole column."""

import re
from datetime import date, datetime

import numpy as np
import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.errors import InputError, SettingError
from themery.core.ledger import RowNamer, rows_where
from themery.core.messages import listed

# English, German, French, Spanish, Portuguese, Italian and Dutch. Any clear prefix will do.
_MONTHS = (
    "january januar janvier enero janeiro gennaio januari",
    "february februar février fevrier febrero fevereiro febbraio februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dezembro dicembre",
)
_MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_TIME = (
    r"(?:t|\s)\s*(?:at )?(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?)?\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?:z|utc?|gmt|msk|(?:[a-z]|a[ecwk]|nz)[sd]t|[cew]es?t|[ecmp]t)?"
    r"\s*(?:[+-][01]?\d:?(?:\d\d)?(?: \([a-z ]+\))?)?"
)
_FILLER = re.compile(
    r"\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b|\b(of|de)\b|(?<=\d)(st|nd|rd|th|er)\b"
)
_DAY_NUMBER = r"^(\d{5}(\.\d+)?|\d{9,10}(\.\d+)?|\d{12,13})$"
_MOST_SLIPS = 0.1
_DAY_FIRST, _MONTH_FIRST = "day-first", "month-first"

Readings = tuple[date | None, date | None]


class AmbiguousDatesError(InputError):
    """More than one order of day, month and year fits every value."""


def parse_dates(
    values: pl.Series,
    date_format: str | None,
    *,
    partial: bool,
    rows_where: RowNamer = rows_where,
    notes: list[str] | None = None,
) -> pl.Series:
    """Dates or times from trimmed strings, or an `InputError` that names the rows at fault.

    A time stays as it was on the writer's clock, so that it keeps its day: its zone is dropped.

    Args:
        partial: Allows what is a date only in a column known to hold dates: a bare year, a month,
            20240131, a spreadsheet's day number or Unix time.
        notes: If given, a few values that are no dates become blank, and are noted here.
    """
    if partial:  # pandas saves a column of years that has blanks as 2024.0.
        values = values.str.replace(r"^(\d{4}|\d{6}|\d{8})\.0+$", "$1")
    is_number = values.str.contains(_DAY_NUMBER)
    if date_format not in (None, _DAY_FIRST, _MONTH_FIRST):
        times = _with_format(values, str(date_format))
    elif partial and 2 * is_number.sum() >= values.count():
        times = _from_numbers(
            values.set(~is_number.fill_null(True), None).cast(pl.Float64, strict=False)
        )
    else:
        distinct = values.unique(maintain_order=True)
        times = _from_spellings(distinct, date_format, partial)
        if len(distinct) < len(values):
            times = values.replace_strict(distinct, times, return_dtype=times.dtype)
    if (wrong := times.is_null() & values.is_not_null()).any():
        fit = f"do not fit {date_format!r}" if date_format else "are not dates"
        fault = (
            f"The column {values.name!r} has values that {fit}, in {rows_where(wrong)}: "
            f"{listed(values.filter(wrong).head(3))}."
        )
        if notes is None or not _are_slips(values.filter(wrong), times.count(), partial):
            raise InputError(
                fault,
                "Correct them, or choose another column.",
                Advice("Or describe them, as with {}.", Setting("date_format", "%d/%m/%Y")),
            )
        notes.append(f"{fault} They were left blank.")
    days = times.dt.date()
    return (days if (days == times).all() else times).alias(values.name)


def _are_slips(wrong: pl.Series, n_right: int, partial: bool) -> bool:
    """Whether the values are few, and are no sign that the others were read in the wrong order."""
    if len(wrong) >= n_right or len(wrong) > max(1, _MOST_SLIPS * (n_right + len(wrong))):
        return False
    readings = [_readings(day, partial) for day in _days(_plain(wrong)).unique()]
    is_alone = len(wrong) == 1 and n_right * _MOST_SLIPS >= 1
    return is_alone or all(first == second for first, second in readings)


def _plain(values: pl.Series) -> pl.Series:
    return values.str.normalize("NFKC").str.to_lowercase()


def _days(plain: pl.Series) -> pl.Series:
    return plain.str.replace(_TIME, " ").str.strip_chars()


def _with_format(values: pl.Series, date_format: str) -> pl.Series:
    def parse(value: str) -> datetime | None:
        try:
            time = datetime.strptime(value, date_format)
        except ValueError:
            return None
        if "%y" in date_format:
            time = time.replace(year=_full_year(time.year % 100))
        return time.replace(tzinfo=None)

    if "%" not in date_format or re.search(r"(%[^%]).*\1", date_format):
        raise SettingError(
            f"{date_format!r} is not a date format. Give one such as %d/%m/%Y, or "
            f"{_DAY_FIRST} or {_MONTH_FIRST}."
        )
    distinct = values.drop_nulls().unique()
    times = pl.Series([parse(value) for value in distinct], dtype=pl.Datetime("us"))
    return values.replace_strict(distinct, times, default=None, return_dtype=times.dtype)


def _from_numbers(numbers: pl.Series) -> pl.Series:
    number = pl.lit(numbers)
    seconds = (
        pl.when(number < 1e5)
        .then(((number - 25569) * 86400).round())  # Spreadsheets count days from 1899-12-30.
        .when(number < 1e10)
        .then(number)
        .when(number < 5e12)
        .then(number / 1000)
    )
    return pl.select((seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))).to_series()


def _from_spellings(values: pl.Series, order: str | None, partial: bool) -> pl.Series:
    plain = _plain(values)
    # Even a million times fall on few days, so only the distinct days are parsed in Python.
    days = _days(plain)
    distinct = days.drop_nulls().unique(maintain_order=True)
    readings = [_readings(day, partial) for day in distinct]
    day_first, month_first = (
        pl.Series([pair[side] for pair in readings], dtype=pl.Date) for side in (0, 1)
    )
    if order is None:
        both_fit = (day_first.is_null() == month_first.is_null()).all()
        if both_fit and (differ := day_first != month_first).any():
            raise AmbiguousDatesError(
                f"Dates in the column {values.name!r}, such as {distinct.filter(differ)[0]!r}, can "
                "be read day first or month first.",
                Advice(
                    "Say which with {} or {}.",
                    Setting("date_format", _DAY_FIRST),
                    Setting("date_format", _MONTH_FIRST),
                ),
            )
        order = _DAY_FIRST if day_first.null_count() <= month_first.null_count() else _MONTH_FIRST
        _refuse_year_first(distinct, day_first if order == _DAY_FIRST else month_first, values.name)
    chosen = day_first if order == _DAY_FIRST else month_first
    midnights = days.replace_strict(distinct, chosen, default=None, return_dtype=pl.Date)
    return midnights.cast(pl.Datetime("us")) + _times_of_day(plain)


def _refuse_year_first(days: pl.Series, read: pl.Series, name: str) -> None:
    """24-01-15 and 24-02-20 fit day first, but are weeks apart if they start with the year."""
    if len(days) < 2 or not days.str.contains(r"^[0-9]{2}[-/.][0-9]{2}[-/.][0-9]{2}$").all():
        return
    other = pl.Series([_date(day[:2], day[3:5], day[6:]) for day in days], dtype=pl.Date)
    if other.has_nulls() or read.has_nulls():
        return
    spans = [np.ptp(dates.to_numpy()) for dates in (other, read)]
    if spans[0] < spans[1]:
        raise AmbiguousDatesError(
            f"Dates in the column {name!r}, such as {days[0]!r}, may start with the year.",
            Advice(
                "If they do, use {}.", Setting("date_format", f"%y{days[0][2]}%m{days[0][2]}%d")
            ),
            Advice(
                "If they end with it, use {} or {}.",
                Setting("date_format", _DAY_FIRST),
                Setting("date_format", _MONTH_FIRST),
            ),
        )


def _times_of_day(plain: pl.Series) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    half, hour = pl.col("half"), number("hour")
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    minutes = number("minute")
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
    total = ((hours * 60 + minutes) * 60 + number("second")) * 1_000_000 + fraction.fill_null(0)
    parts = plain.str.extract_groups(_TIME).struct.unnest()
    return parts.select(pl.when(hour <= 24).then(total).cast(pl.Duration("us"))).to_series()


def _readings(text: str, partial: bool) -> Readings:
    """A day's date when read day first, and when read month first."""
    if len(text) > 60 or not re.fullmatch(r"[\w\s./,'-]+", text):
        return None, None
    parts = re.findall(r"[0-9]+|[^\W0-9]+", re.sub("[年月日년월일]", " ", _FILLER.sub(" ", text)))
    numbers = [part for part in parts if part.isascii() and part.isdigit()]
    words = [part for part in parts if part not in numbers]
    lengths = [len(number) for number in numbers]
    found = None
    if len(words) == 1 and (month := _MONTH_NUMBERS.get(words[0])):
        if len(numbers) == 2:
            year, day = numbers if lengths[0] == 4 else numbers[::-1]
            found = _date(year, month, day)
        elif partial and lengths == [4]:
            found = _date(numbers[0], month, 1)
    elif partial and words == ["q"] and sorted(lengths) == [1, 4]:
        quarter, year = sorted(numbers, key=len)
        found = _date(year, 3 * int(quarter) - 2, 1)
    elif words:
        pass
    elif len(numbers) == 3 and (lengths[0] == 4 or re.match(r"\d+ ?[年년]", text)):
        found = _date(*numbers)
    elif len(numbers) == 3 and (partial or lengths[2] == 4 or "/" in text):
        first, second, year = numbers
        return _date(year, second, first), _date(year, first, second)
    elif partial and lengths in ([4], [6], [8]):
        found = _date(numbers[0][:4], numbers[0][4:6] or 1, numbers[0][6:] or 1)
    elif partial and len(numbers) == 2 and max(lengths) == 4:
        month_number, year = sorted(numbers, key=len)
        found = _date(year, month_number, 1)
    return found, found


def _full_year(digits: int) -> int:
    """The latest year with these last two digits that is not in the future."""
    now = date.today().year
    return now - (now - digits) % 100


def _date(year: str, month: str | int, day: str | int) -> date | None:
    if len(year) not in (2, 4) or max(len(str(month)), len(str(day))) > 2:
        return None
    try:
        found = date(int(year) if len(year) == 4 else _full_year(int(year)), int(month), int(day))
    except ValueError:
        return None
    return found if 1000 <= found.year < 2500 else None
