"""One writer for every table: the file appears whole, and a user's text stays text in it."""

import json
import math
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from themery.core.errors import LimitError, SettingError
from themery.store import refuse_project_files, replacing

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CHARACTERS = 32_767
_EXCEL_DIGITS = 15
_EXCEL_FIRST_DAY = (1900, 3, 1)  # Before this, Excel's calendar is absent or a day out.

_FORMULA = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)$"


def _flat(column: pl.Series) -> pl.Series:
    """A column as values that fit in a spreadsheet's cell."""
    kind = column.dtype
    if kind == pl.List(pl.String):
        return column.list.join(", ")
    if kind.is_nested() or kind == pl.Object:
        cells = [
            None if value is None else json.dumps(value, ensure_ascii=False, default=str)
            for value in column.to_list()
        ]
        return pl.Series(column.name, cells, pl.String)
    if kind == pl.Binary:
        return column.bin.encode("hex")
    if kind in (pl.Duration, pl.Time) or getattr(kind, "time_zone", None):
        return column.dt.to_string("iso")
    return column.cast(pl.String) if kind in (pl.Categorical, pl.Enum, pl.Null) else column


def _defused(texts: pl.Series) -> pl.Series:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    if texts.dtype != pl.String:
        return texts
    live = texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER)
    return ("'" + texts).zip_with(live, texts).alias(texts.name) if live.any() else texts


def write_delimited(
    table: pl.DataFrame, file: BinaryIO, separator: str = ",", bom: bool = True
) -> None:
    """CSV or TSV. Excel needs the byte order mark to read the file as UTF-8."""
    options: dict[str, Any] = {
        "separator": separator,
        "include_header": False,
        "quote_style": "non_numeric",  # Where Excel splits at semicolons, text stays in one cell.
        "datetime_format": "%Y-%m-%d %H:%M:%S%.f",
    }
    # The header goes out as a row of text, so that it is made safe like any other.
    header = pl.DataFrame([_defused(pl.Series(table.columns)).to_list()], orient="row")
    header.write_csv(file, include_bom=bom, **options)
    cells = [_defused(_flat(column)).alias(str(place)) for place, column in enumerate(table)]
    pl.DataFrame(cells).write_csv(file, **options)


def _check_excel_limits(columns: list[pl.Series], height: int) -> None:
    advice = "Write .csv or .parquet instead."
    for count, limit, things in (
        (height, EXCEL_ROWS - 1, "rows"),
        (len(columns), EXCEL_COLUMNS, "columns"),
    ):
        if count > limit:
            raise LimitError(f"Excel holds {limit:,} {things}; this table has {count:,}. {advice}")
    for column in columns:
        if column.dtype == pl.String:
            # Excel counts a character beyond the basic plane, such as an emoji, as two.
            lengths = column.str.len_chars() + column.str.count_matches(r"[^\x00-\uFFFF]")
            if len(long := (lengths > EXCEL_CHARACTERS).arg_true()):
                raise LimitError(
                    f"An Excel cell holds {EXCEL_CHARACTERS:,} characters; {column.name!r} has "
                    f"{lengths[long[0]]:,} in row {long[0] + 1:,}. {advice}"
                )


def _write_excel(table: pl.DataFrame, file: BinaryIO) -> None:
    import xlsxwriter

    columns = [_flat(column) for column in table]
    _check_excel_limits(columns, table.height)
    book = xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True})
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 1)
    calendar = {
        date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    bold = book.add_format({"bold": True})
    for place, column in enumerate(columns):
        sheet.set_column(place, place, 20 if column.dtype in (pl.String, pl.Datetime) else 12)
        sheet.write_string(0, place, column.name, bold)
    for row, values in enumerate(pl.DataFrame(columns).iter_rows(), 1):
        for place, value in enumerate(values):
            kind = type(value)
            if (kind is float and math.isfinite(value)) or _is_exact_in_excel(value):
                sheet.write_number(row, place, value)
            elif kind is bool:
                sheet.write_boolean(row, place, value)
            elif kind in calendar and value.timetuple()[:3] >= _EXCEL_FIRST_DAY:
                sheet.write_datetime(row, place, value, calendar[kind])
            elif value is not None and value == value:  # NaN is a blank.
                sheet.write_string(row, place, str(value))
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from error


def _is_exact_in_excel(value: Any) -> bool:
    return type(value) in (int, Decimal) and len(str(abs(value))) <= _EXCEL_DIGITS


def _write_json_lines(table: pl.DataFrame, file: BinaryIO) -> None:
    columns = [_flat(column) if column.dtype == pl.Binary else column for column in table]
    pl.DataFrame(columns).write_ndjson(file)


WRITERS: dict[str, Callable[[pl.DataFrame, BinaryIO], None]] = {
    ".csv": write_delimited,
    ".tsv": lambda table, file: write_delimited(table, file, "\t"),
    ".xlsx": _write_excel,
    ".parquet": lambda table, file: table.write_parquet(file),
    ".jsonl": _write_json_lines,
}


def check_table_path(path: Path) -> None:
    """Refuse a place where no table can go. Call it before long work."""
    if path.suffix.lower() not in WRITERS:
        raise SettingError(f"Cannot tell what to write to {path}. End it in {', '.join(WRITERS)}.")
    if not path.parent.is_dir():
        raise SettingError(f"Cannot write {path}: there is no folder {path.parent}.")
    refuse_project_files(path)


def write_table(table: pl.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table in the format that the file's name ends in."""
    path = Path(path)
    check_table_path(path)
    with replacing(path) as draft, draft.open("wb") as file:
        try:
            WRITERS[path.suffix.lower()](table, file)
        except pl.exceptions.PolarsError as error:  # How Parquet reports a full disk.
            raise OSError(str(error)) from error
