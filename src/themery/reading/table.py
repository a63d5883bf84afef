"""What every reader returns, the options that it is given, and columns of strings."""

import ast
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from themery.cluster.shards import Shards
from themery.core.arrays import Array
from themery.core.errors import InputError
from themery.core.ledger import rows_where
from themery.core.messages import counted
from themery.core.sizes import SIZES
from themery.reading.ledger import ANSWER, File, LeftOut
from themery.runtime.mmap_strings import MappedStrings, map_batches

# Rows may be whole books, so a reader starts with a few, and then takes `rows_that_fit`.
FIRST_ROWS = 128


@dataclass(frozen=True)
class Options:
    """The settings that change how a file becomes a table; `columns` are the names expected.

    `shelf` keeps the text that has been read, and `shards` says who reads. Neither changes a table.
    """

    format: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    columns: tuple[str, ...] = ()
    shelf: MappedStrings = field(default_factory=MappedStrings)
    shards: Shards = field(default_factory=Shards)
    header_row: int | None = None
    ocr: bool = False
    ocr_language: str | None = None


@dataclass
class Table:
    """Named columns, before any has a role.

    Attributes:
        name: What messages call the input.
        typed: Whether the source had real types. If not, its cells are strings as people typed.
        roles: The columns whose role the format fixes, such as a folder's paths and texts.
        point_is_decimal: False where 1.234 may well mean a thousand, as in a semicolon file.
        rows: The number that each row has in its file. By default they count from 1.
        files: What became of each file. By default there is one, which has all the rows.
        questions: The wording of a survey's questions, for columns that are named by a code.
        open_ended: The columns that a survey marks as open questions.
        na_is_text: Whether the reader has already told R's blanks from the letters NA.
        is_sheet: Whether it is from a workbook.
        is_extracted: Whether a reader made the columns, as for mail. The user cannot tidy them.
    """

    name: str
    frame: pl.DataFrame
    typed: bool = False
    notes: list[str] = field(default_factory=list)
    roles: dict[str, list[str]] = field(default_factory=dict)
    point_is_decimal: bool = True
    rows: pl.Series | None = None
    files: list[File] = field(default_factory=list)
    questions: dict[str, str] = field(default_factory=dict)
    open_ended: list[str] = field(default_factory=list)
    na_is_text: bool = False
    is_sheet: bool = False
    is_extracted: bool = False

    def __post_init__(self) -> None:
        self.files = self.files or [File(self.plain_name, self.frame.height)]

    @property
    def plain_name(self) -> str:
        """`name` without its quotes."""
        return str(ast.literal_eval(self.name)) if self.name[:1] in ("'", '"') else self.name

    def row_numbers(self) -> pl.Series:
        if self.rows is not None:
            return self.rows
        return pl.int_range(1, self.frame.height + 1, eager=True).alias("row")

    def origins(self) -> pl.DataFrame:
        """Each row's number, and its file if there are several."""
        files = [file for file in self.files if file.n_rows]
        if len(files) < 2:
            return self.row_numbers().to_frame()
        paths = string_series("file", [file.path for file in files])
        places = np.repeat(np.arange(len(files)), [file.n_rows for file in files])
        return pl.DataFrame([paths.gather(places), self.row_numbers()])

    def rows_where(self, mask: pl.Series) -> str:
        files = [file for file in self.files if self.is_extracted and file.n_rows]
        units = {file.path: file.unit for file in files if file.unit and file.unit != ANSWER}
        return rows_where(mask, self.origins(), units)

    def record(self, mask: pl.Series, reason: str, is_loss: bool = True) -> None:
        """Enter these rows in the ledger as left out."""
        rows = self.row_numbers()
        for file, positions in self._by_file(mask):
            if file.unit is None:
                file.failure = file.failure or reason
            elif file.unit == ANSWER:  # A row has several, so its number would say too much.
                part = counted(len(positions), ANSWER)
                file.left_out.append(LeftOut(part, reason, is_loss=is_loss))
            else:
                numbers = rows.gather(positions).to_numpy()
                file.left_out.append(LeftOut(file.unit, reason, numbers, is_loss))

    def remove(self, mask: pl.Series) -> None:
        """Take these rows out of the table."""
        if not mask.any():
            return
        for file, positions in self._by_file(mask):
            file.n_rows -= len(positions)
        self.rows = self.row_numbers().filter(~mask)
        self.frame = self.frame.filter(~mask)

    def files_with(self, mask: pl.Series) -> list[File]:
        """The files that have some of these rows."""
        return [file for file, _ in self._by_file(mask)]

    def _by_file(self, mask: pl.Series) -> list[tuple[File, Array]]:
        """Each file that has some of these rows, with their positions."""
        positions = mask.arg_true().to_numpy()
        if not len(positions):
            return []
        ends = np.cumsum([file.n_rows for file in self.files])
        owners, starts = np.unique(np.searchsorted(ends, positions, "right"), return_index=True)
        files = [self.files[owner] for owner in owners]
        return list(zip(files, np.split(positions, starts[1:]), strict=True))


def is_blank(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String:
        return map_batches(lambda batch: ~batch.str.contains(r"\S").fill_null(False), values)
    return values.fill_nan(None).is_null() if values.dtype.is_float() else values.is_null()


def string_series(name: str, values: Sequence[str | None]) -> pl.Series:
    """A column of strings. Half of a surrogate pair, as in a cut emoji, becomes U+FFFD."""
    try:
        return pl.Series(name, values, pl.String)
    except (UnicodeEncodeError, TypeError, ValueError):
        return pl.Series(name, [value and encodable(value) for value in values], pl.String)


def encodable(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def rows_that_fit(earlier: pl.DataFrame) -> int:
    """How many rows like these make a batch."""
    return max(1, int(earlier.height * SIZES.text_batch_bytes / (2 * earlier.estimated_size() + 1)))


def string_parts(name: str, values: Iterable[str | None]) -> Iterator[pl.DataFrame]:
    """One column in one or more parts, with only a few megabytes as Python strings at a time."""
    batch, size, most = [], 0, SIZES.text_batch_bytes // 2
    for value in values:
        batch.append(value)
        size += 64 + len(value or "")
        if size > most:
            yield string_series(name, batch).to_frame()
            batch, size = [], 0
    yield string_series(name, batch).to_frame()


def string_column(name: str, values: Iterable[str | None]) -> pl.Series:
    """Like `string_series`, for values that are not all held at once."""
    return pl.concat(string_parts(name, values), rechunk=False).to_series()


def is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def cell_text(value: Any) -> str | None:
    """A cell of any type, as it would be typed."""
    if type(value) is str:
        return value
    if is_missing(value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "; ".join(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_text(values: pl.Series) -> pl.Series:
    """A column of any type as strings, with whole numbers written without a point."""
    if values.dtype == pl.Binary:
        try:
            return values.cast(pl.String)
        except pl.exceptions.PolarsError:
            raise InputError(f"The column {values.name!r} holds bytes, not text.") from None
    if (
        values.dtype.is_nested()
        or values.dtype.is_float()
        or values.dtype in (pl.Object, pl.Duration)
    ):
        return string_column(values.name, map(cell_text, values.to_list()))
    return values.cast(pl.String)
