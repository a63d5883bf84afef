"""How much input is accepted. docs/reference/limits.md states these limits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from themery.core.errors import LimitError
from themery.core.memory import require_memory


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def check(self, amount: float, subject: str) -> None:
        if amount > self.most:
            raise self.error(subject)

    def error(self, subject: str) -> LimitError:
        return LimitError(f"{subject} is past the limit of {self.most:,} {self.unit}.")


BYTES = Limit(2_000_000_000_000, "bytes")
WHOLE_BYTES = Limit(8_000_000_000, "bytes for a format that is read whole")
LINE = Limit(250_000_000, "characters")
ROWS = Limit(500_000_000, "documents")
COUNTED_ROWS = Limit(50_000_000, "documents in a count format")
COLUMNS = Limit(10_000, "columns")
CELLS = Limit(10_000_000_000, "cells")
SHEET_CELLS = Limit(100_000_000, "cells in a sheet")
FILES = Limit(10_000_000, "files")
MESSAGE_BYTES = Limit(250_000_000, "bytes for an e-mail")
PAGES = Limit(50_000, "pages")
JSON_DEPTH = Limit(100, "levels of nesting")
HTML_DEPTH = Limit(10_000, "levels of nesting")
TOKENS = Limit(2_000_000_000, "tokens")
WORDS = Limit(10_000_000, "distinct words")

# What stays in memory even when the text is on disk, with room for the copies made on the way.
_BYTES_PER_ROW, _BYTES_PER_CELL = 150, 32
_ALWAYS_FITS = 1_000_000
_ALWAYS_UNPACKED = 64_000_000
_MOST_EXPANSION = 200  # Text packs 3 to 20 times, and the most repetitive XML under 100.


def check_table(rows: int, columns: int, subject: str) -> None:
    COLUMNS.check(columns, subject)
    ROWS.check(rows, subject)
    CELLS.check(rows * columns, subject)
    if rows * columns > _ALWAYS_FITS:
        require_memory(
            rows * (_BYTES_PER_ROW + _BYTES_PER_CELL * columns),
            f"With {rows:,} rows and {columns:,} columns, {subject}",
            "Leave out some columns. Or fit a sample, and then infer the topics of the rest as "
            "new documents, a part at a time.",
        )


def checked(parts: Iterable[pl.DataFrame], subject: str) -> Iterator[pl.DataFrame]:
    """The parts of a table, for as long as it is within the limits."""
    rows, columns = 0, set()
    for part in parts:
        rows += part.height
        columns.update(part.columns)
        check_table(rows, len(columns), subject)
        yield part


def check_unpacked(unpacked: int, packed: int, subject: str) -> None:
    BYTES.check(unpacked, f"{subject}, once unpacked,")
    if unpacked > max(_ALWAYS_UNPACKED, _MOST_EXPANSION * packed):
        raise LimitError(
            f"{subject} unpacks to more than the limit of {_MOST_EXPANSION} times its size. "
            "If you trust it, unpack it first."
        )
