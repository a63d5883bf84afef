"""What every reader returns, the options that it is given, and columns of strings."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from themery.core.errors import InputError
from themery.runtime import shelf
from themery.runtime.shards import Shards
from themery.runtime.shelf import Shelf, by_batches

_MOST_NAMED = 10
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
    shelf: Shelf = field(default_factory=Shelf)
    shards: Shards = field(default_factory=Shards)


@dataclass
class Table:
    """Named columns, before any has a role.

    Attributes:
        name: What messages call the input.
        typed: Whether the source had real types. If not, its cells are strings as people typed.
        roles: The columns whose role the format fixes, such as a folder's paths and texts.
        point_is_decimal: False where 1.234 may well mean a thousand, as in a semicolon file.
    """

    name: str
    frame: pl.DataFrame
    typed: bool = False
    notes: list[str] = field(default_factory=list)
    roles: dict[str, list[str]] = field(default_factory=dict)
    point_is_decimal: bool = True


def listed(values: Sequence[object] | pl.Series) -> str:
    """The first few values, quoted so that control characters cannot act on a terminal."""
    shown = [repr(_shortened(value)) for value in values[:_MOST_NAMED]]
    more = f" and {len(values) - _MOST_NAMED:,} more" if len(values) > _MOST_NAMED else ""
    return ", ".join(shown) + more


def _shortened(value: object) -> object:
    return value[:117] + "..." if isinstance(value, str) and len(value) > 120 else value


def rows_where(mask: pl.Series) -> str:
    """Such as "rows 3, 7", counting from 1 as people do."""
    rows = mask.arg_true() + 1
    return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)}"


def is_blank(values: pl.Series) -> pl.Series:
    if values.dtype == pl.String:
        return by_batches(lambda batch: ~batch.str.contains(r"\S").fill_null(False), values)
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
    return max(1, int(earlier.height * shelf.BATCH_BYTES / (2 * earlier.estimated_size() + 1)))


def string_parts(name: str, values: Iterable[str | None]) -> Iterator[pl.DataFrame]:
    """One column in one or more parts, with only a few megabytes as Python strings at a time."""
    batch, size, most = [], 0, shelf.BATCH_BYTES // 2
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
