"""One writer for every table: the file appears whole, and a user's text stays text in it."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from queue import Full, Queue
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from themery.core import mmap
from themery.core.errors import LimitError, SettingError
from themery.runtime.files import refuse_other_file
from themery.store import refuse_project_files, replacing
from themery.views.earlier_tables import is_same_table
from themery.views.tables import Table

Frames = Iterable[pl.DataFrame]

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CHARACTERS = 32_767
_EXCEL_DIGITS = 15
_EXCEL_FIRST_DAY = (1900, 3, 1)  # Before this, Excel's calendar is absent or a day out.

_NOT_EXCEL = "Write .csv or .parquet instead."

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


def _escape_formulas(texts: pl.Series) -> pl.Series:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    if texts.dtype != pl.String:
        return texts
    live = texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER)
    return ("'" + texts).zip_with(live, texts).alias(texts.name) if live.any() else texts


def write_delimited(
    frames: Frames, file: BinaryIO, separator: str = ",", bom: bool = True, header: bool = True
) -> None:
    """CSV or TSV. Excel needs the byte order mark to read the file as UTF-8."""
    options: dict[str, Any] = {
        "separator": separator,
        "include_header": False,
        "quote_style": "non_numeric",  # Where Excel splits at semicolons, text stays in one cell.
        "datetime_format": "%Y-%m-%d %H:%M:%S%.f",
    }
    for number, frame in enumerate(frames):
        if header and number == 0:  # As a row of text, it is made safe like any other.
            names = pl.DataFrame(
                [_escape_formulas(pl.Series(frame.columns)).to_list()], orient="row"
            )
            names.write_csv(file, include_bom=bom, **options)
        cells = [
            _escape_formulas(_flat(column)).alias(str(place)) for place, column in enumerate(frame)
        ]
        pl.DataFrame(cells).write_csv(file, **options)


def _check_excel_size(count: int, limit: int, things: str, exact: bool = True) -> None:
    if count > limit:
        size = f"{count:,}" if exact else "more"
        raise LimitError(f"Excel holds {limit:,} {things}; this table has {size}. {_NOT_EXCEL}")


def _check_excel_cells(columns: pl.DataFrame, first_row: int) -> None:
    for column in columns:
        if column.dtype == pl.String:
            # Excel counts a character beyond the basic plane, such as an emoji, as two.
            lengths = column.str.len_chars() + column.str.count_matches(r"[^\x00-\uFFFF]")
            if len(long := (lengths > EXCEL_CHARACTERS).arg_true()):
                raise LimitError(
                    f"An Excel cell holds {EXCEL_CHARACTERS:,} characters; {column.name!r} has "
                    f"{lengths[long[0]]:,} in row {first_row + long[0] + 1:,}. {_NOT_EXCEL}"
                )


def fit_for_excel(frames: Frames) -> Iterator[pl.DataFrame]:
    """Flat frames, all of which are checked first: writing them takes far longer."""
    sizes, height = [], 0
    with mmap.temporary_file() as waiting:
        for frame in frames:
            _check_excel_size(height + frame.height, EXCEL_ROWS - 1, "rows", exact=False)
            _check_excel_size(frame.width, EXCEL_COLUMNS, "columns")
            _check_excel_cells(flat := pl.DataFrame(list(map(_flat, frame))), height)
            sizes.append(waiting.write(flat.write_ipc(None, compression="lz4").getvalue()))
            height += frame.height
        waiting.seek(0)
        for size in sizes:
            yield pl.read_ipc(waiting.read(size))


class _DetachableFile:
    """A file for XlsxWriter's zip archive, which it leaves open when writing fails.

    Python closes that archive later, and would print a traceback as it failed to write once more.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file: BinaryIO | None = file
        self._position = file.tell()

    def write(self, data: bytes) -> int:
        if self._file:
            self._file.write(data)
        self._position += len(data)
        return len(data)

    def seek(self, position: int) -> None:
        if self._file:
            self._file.seek(position)
        self._position = position

    def tell(self) -> int:
        return self._position

    def flush(self) -> None:
        """The file's owner flushes it."""

    def close(self) -> None:
        """Discard whatever is written from now on."""
        self._file = None


@contextmanager
def excel_book(file: BinaryIO) -> Iterator[Any]:
    """An XlsxWriter workbook, whose rows must be written in order. It is saved at the end."""
    import xlsxwriter

    # XlsxWriter keeps the rows in named files, and leaves them behind when it is stopped.
    with (
        TemporaryDirectory("", "themery-", mmap.folder(), ignore_cleanup_errors=True) as folder,
        closing(_DetachableFile(file)) as archive,
    ):
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": folder}
        book = xlsxwriter.Workbook(archive, options)
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError that it wraps.


def write_cells(book: Any, sheet: Any, frames: Frames) -> None:
    """The rows of frames from `fit_for_excel`, under a header. Text is never a formula."""
    calendar = {
        date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    rows = (values for frame in frames for values in frame.iter_rows())
    for row, values in enumerate(rows, 1):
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


def _write_excel(frames: Frames, file: BinaryIO) -> None:
    columns = next(rest := fit_for_excel(frames))
    with excel_book(file) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 1)
        bold = book.add_format({"bold": True})
        for place, column in enumerate(columns):
            sheet.set_column(place, place, 20 if column.dtype in (pl.String, pl.Datetime) else 12)
            sheet.write_string(0, place, column.name, bold)
        write_cells(book, sheet, chain([columns], rest))


def _is_exact_in_excel(value: Any) -> bool:
    return type(value) in (int, Decimal) and len(str(abs(value))) <= _EXCEL_DIGITS


def _write_json_lines(frames: Frames, file: BinaryIO) -> None:
    for frame in frames:
        columns = [_flat(column) if column.dtype == pl.Binary else column for column in frame]
        pl.DataFrame(columns).write_ndjson(file)


def _write_parquet(frames: Frames, file: BinaryIO) -> None:
    """Polars pulls the frames on a thread of its own. They are made here, where Ctrl-C arrives."""
    first = list(islice(frames := iter(frames), 2))
    if len(first) == 1:
        first[0].write_parquet(file)
        return
    ready: Queue[pl.DataFrame | None] = Queue(1)

    def arriving(*_: object) -> Iterator[pl.DataFrame]:
        while (frame := ready.get()) is not None:
            yield frame

    def hand_over(frame: pl.DataFrame | None) -> None:
        while not writing.done():
            with suppress(Full):
                ready.put(frame, timeout=0.1)
                return
        writing.result()

    with ThreadPoolExecutor(1) as pool:
        source = register_io_source(arriving, schema=first[0].schema)
        writing = pool.submit(source.sink_parquet, file, row_group_size=max(first[0].height, 1))
        try:
            for frame in chain(first, frames):
                hand_over(frame)
        finally:
            hand_over(None)
    writing.result()


WRITERS: dict[str, Callable[[Frames, BinaryIO], None]] = {
    ".csv": write_delimited,
    ".tsv": lambda frames, file: write_delimited(frames, file, "\t"),
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
}


def frames_of(table: Table) -> Frames:
    return [table] if isinstance(table, pl.DataFrame) else table.frames


def check_table_path(path: Path) -> None:
    """Refuse a place where no table can go. Call it before long work."""
    if path.suffix.lower() not in WRITERS:
        raise SettingError(f"Cannot tell what to write to {path}. End it in {', '.join(WRITERS)}.")
    if not path.parent.is_dir():
        raise SettingError(f"Cannot write {path}: there is no folder {path.parent}.")
    refuse_project_files(path)


def write_table(table: Table, path: str | PathLike[str], *, overwrite: bool = False) -> int:
    """Write a table in the format that the file's name ends in. Returns its number of rows.

    Without `overwrite`, a file is replaced only if it holds an earlier copy of this table.
    """
    path = Path(path)
    heights = []
    check_table_path(path)
    write = WRITERS[path.suffix.lower()]
    if write is _write_excel:
        _check_excel_size(table.height or 0, EXCEL_ROWS - 1, "rows")

    def counted() -> Iterator[pl.DataFrame]:
        for frame in frames_of(table):
            heights.append(frame.height)
            yield frame

    with replacing(path) as draft:
        with draft.open("wb") as file:
            try:
                write(counted(), file)
            except pl.exceptions.PolarsError as error:  # How Parquet reports a full disk.
                raise OSError(str(error)) from error
        if not overwrite:
            suffix = path.suffix.lower()
            refuse_other_file(path, "table", lambda old: is_same_table(old, draft, suffix))
    return sum(heights)
