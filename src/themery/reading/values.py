"""The one parser of metadata: a column's cells as categories, numbers or dates."""

import re
from contextlib import suppress
from functools import partial

import polars as pl

from themery.core.advice import Message
from themery.core.errors import InputError
from themery.core.ledger import RowNamer, rows_where
from themery.core.messages import listed
from themery.reading.dates import AmbiguousDatesError, parse_dates
from themery.reading.table import as_text, is_blank
from themery.runtime.mmap_strings import map_batches

# These mean "missing" only in a column of numbers, booleans or dates: NA is also a country.
_MISSING = r"(?i)^(n/?a|n\.a\.|nan|nat|null|none|[-–—.?]|#(n/a|div/0!|value!|ref!|num!|name\?))$"
_BOOLEANS = {"true": True, "false": False}
_WHOLE = "(0|[1-9][0-9]*)"
_PLAIN_WHOLE = "^(0|-?[1-9][0-9]{0,14})$"
_POINT_STYLE = rf"^-?(({_WHOLE}|[1-9][0-9]{{0,2}}([, '][0-9]{{3}})+)(\.[0-9]+)?|\.[0-9]+)$"
_COMMA_STYLE = rf"^-?({_WHOLE}|[1-9][0-9]{{0,2}}([. '][0-9]{{3}})+)(,[0-9]+)?$"
_EXPONENT = r"^-?([0-9](\.[0-9]+[eE][+-]?|[eE][+-])[0-9]{1,3}|(?i:inf(inity)?))$"
_SAMPLE = 200


def is_textual(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)


def is_date(column: pl.Series) -> bool:
    return column.dtype in (pl.Date, pl.Datetime)


def as_categories(column: pl.Series) -> pl.Series:
    """A column of any type as names, which are null where it is blank."""
    return tidied(as_text(column))


def as_numbers(column: pl.Series) -> pl.Series:
    """A column as floats, however they are written; null for what is not a number."""
    if is_textual(column):
        text = as_categories(column)
        typed = typed_columns([text], None, True, [])[0]
        column = typed if typed.dtype.is_numeric() else text
    return column.cast(pl.Float64, strict=False).fill_nan(None)


def as_dates(
    column: pl.Series,
    date_format: str | None = None,
    rows_where: RowNamer = rows_where,
    notes: list[str] | None = None,
) -> pl.Series:
    """A column that is known to hold dates, as dates. A bare year is its first day.

    If there are `notes` to tell of it, the odd cell that is no date becomes blank.
    """
    if is_date(column):
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"The column {column.name!r} holds neither dates nor numbers.")
    values = without_missing(as_categories(column))
    return parse_dates(values, date_format, partial=True, rows_where=rows_where, notes=notes)


def is_written(column: pl.Series) -> pl.Series:
    """Whether each cell has a value: it is not blank, and is no mark such as NA."""
    if is_textual(column):
        return without_missing(as_categories(column)).is_not_null()
    return ~is_blank(column)


def tidied(values: pl.Series) -> pl.Series:
    """Strings without the differences that nobody can see; a blank one is null."""
    return map_batches(
        lambda batch: batch.str.strip_chars().str.normalize("NFC").replace("", None), values
    )


def is_missing_mark(cell: str) -> bool:
    return re.match(_MISSING, cell) is not None


def without_missing(values: pl.Series) -> pl.Series:
    return values.set(values.str.contains(_MISSING).fill_null(False), None)


def typed_columns(
    columns: list[pl.Series],
    date_format: str | None,
    point_is_decimal: bool,
    notes: list[str],
    rows_where: RowNamer = rows_where,
) -> list[pl.Series]:
    """Each column in the type that fits all its values; otherwise as text."""
    columns = [tidied(column) for column in columns]
    readings = [_number_readings(column) for column in columns]
    # A column such as 1,200 fits both decimal marks, so the file's other columns decide.
    proven = {next(iter(found)) for found in readings if len(found) == 1}
    result = []
    for column, numbers in zip(columns, readings, strict=True):
        if not numbers:
            result.append(_other_type(column, date_format, notes, rows_where))
            continue
        has_comma = column.str.contains(",", literal=True).any()
        if len(numbers) == 1 or numbers["."].equals(numbers[","]):
            result.append(next(iter(numbers.values())))
        elif point_is_decimal and not has_comma and proven != {","}:
            result.append(numbers["."])
        elif len(proven) == 1:
            result.append(numbers[next(iter(proven))])
        else:
            example = column.filter(numbers["."] != numbers[","])[0]
            notes.append(
                f"The column {column.name!r} stays text: in {example!r} the comma or point could "
                "mark either decimals or thousands. Save the numbers without thousands separators."
            )
            result.append(column)
    return result


def _number_text(values: pl.Series) -> pl.Series:
    plain = without_missing(values).str.normalize("NFKC").str.replace_many(["−", "’"], ["-", "'"])
    # A scale may run from -2 to +2, but a long number with a plus is a telephone's.
    plain = plain.str.replace(r"^\+([0-9]{1,4}([.,][0-9]+)?)$", "$1")
    return plain.str.replace(r"^\((.*[0-9])\)$", "-$1").str.replace(r"^([0-9.,]+)-$", "-$1")


def _is_number(text: pl.Series) -> pl.Series:
    return text.str.contains(f"{_POINT_STYLE}|{_COMMA_STYLE}|{_EXPONENT}")


def _number_readings(column: pl.Series) -> dict[str, pl.Series]:
    """The column as numbers, for each decimal mark that fits all of it."""
    sample = column.drop_nulls().head(_SAMPLE)
    if (sample.str.len_bytes() > 100).any() or not _is_number(_number_text(sample)).all():
        return {}
    if column.count() and column.str.contains(_PLAIN_WHOLE).all():  # The usual case, and quick.
        return dict.fromkeys(".,", column.cast(pl.Int64))
    text = _number_text(column)
    if text.null_count() == len(text):
        return {}
    readings = {}
    for mark, style, groups in (
        (".", f"{_POINT_STYLE}|{_EXPONENT}", "[, ']"),
        (",", _COMMA_STYLE, "[. ']"),
    ):
        if text.str.contains(style).all():
            digits = text.str.replace_all(groups, "").str.replace(",", ".", literal=True)
            if (numbers := _exact_numbers(digits)) is not None:
                readings[mark] = numbers
    return readings


def _exact_numbers(digits: pl.Series) -> pl.Series | None:
    """Whole numbers where all are whole; None where a long code would lose digits."""
    whole = digits.str.replace(r"\.0+$", "").cast(pl.Int64, strict=False)
    if whole.null_count() == digits.null_count():
        # Past this, spreadsheets and browsers round a number, and it is surely a code.
        return whole if whole.is_between(-(2**53), 2**53).all() else None
    if digits.str.contains(r"^-?[0-9]{16}").any():
        return None
    # Where 1.1 and 1.10 both occur among codes with no other decimals, they are two sections.
    distinct = digits.drop_nulls().unique()
    if distinct.str.contains(r"^[0-9]{1,2}\.[1-9][0-9]?$").all() and _has_twins(distinct):
        return None
    return digits.cast(pl.Float64, strict=False)


def _has_twins(distinct: pl.Series) -> bool:
    return distinct.cast(pl.Float64).n_unique() < len(distinct)


def _other_type(
    column: pl.Series, date_format: str | None, notes: list[str], rows_where: RowNamer
) -> pl.Series:
    sample = without_missing(column.drop_nulls().head(_SAMPLE)).drop_nulls()
    if sample.is_empty() or (sample.str.len_bytes() > 100).any():
        return column
    values = without_missing(column)
    if sample.str.to_lowercase().is_in(list(_BOOLEANS)).all():
        truths = values.str.to_lowercase().replace_strict(_BOOLEANS, default=None)
        if truths.null_count() == values.null_count():
            return truths
    if 2 * sample.str.contains(r"\d\D.*\d").sum() > len(sample):
        dates = _dates_if_any(values, sample, date_format, notes, rows_where)
        if dates is not None:
            return dates
    notes.extend(_why_not_numbers(values, sample, rows_where) or _near_repeats(column))
    return column


def _dates_if_any(
    values: pl.Series,
    sample: pl.Series,
    date_format: str | None,
    notes: list[str],
    rows_where: RowNamer,
) -> pl.Series | None:
    parse = partial(parse_dates, partial=False, rows_where=rows_where)
    try:
        with suppress(AmbiguousDatesError):  # Later rows may settle the order.
            parse(sample, None, notes=[])
        return parse(values, None, notes=notes)
    except AmbiguousDatesError as error:
        with suppress(InputError):
            return parse(values, date_format, notes=notes)
        notes.append(Message(error.message, "Until then they stay text."))
    except InputError:
        pass  # The column holds something else.
    return None


def _why_not_numbers(values: pl.Series, sample: pl.Series, rows_where: RowNamer) -> list[str]:
    """Names the few values that keep a column from being numbers."""
    with_unit = r"^[$€£¥] ?-?[0-9][0-9., ]*$|^-?[0-9][0-9., ]*\s?[$€£¥%]$"
    if sample.str.contains(with_unit).all():
        return [f"The column {values.name!r} stays text: it has units, as in {sample[0]!r}."]
    if 4 * _is_number(_number_text(sample)).sum() < 3 * len(sample):
        return []
    wrong = ~(_is_number(_number_text(values)) | values.str.contains("^[0-9]+$")).fill_null(True)
    if not wrong.any():
        return []
    return [
        f"The column {values.name!r} stays text: it is not a number in {rows_where(wrong)}, "
        f"which has {listed(values.filter(wrong).head(3))}."
    ]


def _near_repeats(column: pl.Series) -> list[str]:
    """Categories that may be one, but are not merged: US and us can differ."""
    distinct = column.drop_nulls().unique(maintain_order=True)
    if len(distinct) > 1000:
        return []
    keys = distinct.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    repeated = keys.filter(keys.is_duplicated()).unique(maintain_order=True)
    if repeated.is_empty():
        return []
    alike = distinct.filter(keys == repeated[0])
    more = f" So do {len(repeated) - 1:,} other sets of values." if len(repeated) > 2 else ""
    if len(repeated) == 2:
        more = f" So do {listed(distinct.filter(keys == repeated[1]))}."
    return [
        (
            f"In the column {column.name!r}, {listed(alike)} differ only in case, in the width of "
            f"letters or in a full stop.{more} They stay separate values."
        )
    ]
