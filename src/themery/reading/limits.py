"""How much input is accepted. docs/inputs.md states these limits."""

from dataclasses import dataclass

from themery.core.errors import LimitError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def check(self, amount: float, subject: str) -> None:
        if amount > self.most:
            raise self.error(subject)

    def error(self, subject: str) -> LimitError:
        return LimitError(f"{subject} is past the limit of {self.most:,} {self.unit}.")


BYTES = Limit(8_000_000_000, "bytes")
ROWS = Limit(50_000_000, "documents")
COLUMNS = Limit(10_000, "columns")
CELLS = Limit(500_000_000, "cells")
SHEET_CELLS = Limit(100_000_000, "cells in a sheet")
FILES = Limit(2_000_000, "files")
PAGES = Limit(50_000, "pages")
JSON_DEPTH = Limit(100, "levels of nesting")
HTML_DEPTH = Limit(10_000, "levels of nesting")
TOKENS = Limit(2_000_000_000, "tokens")
WORDS = Limit(10_000_000, "distinct words")

_ALWAYS_UNPACKED = 64_000_000
_MOST_EXPANSION = 200  # Text packs 3 to 20 times, and the most repetitive XML under 100.


def check_table(rows: int, columns: int, subject: str) -> None:
    COLUMNS.check(columns, subject)
    ROWS.check(rows, subject)
    CELLS.check(rows * columns, subject)


def check_unpacked(unpacked: int, packed: int, subject: str) -> None:
    BYTES.check(unpacked, f"{subject}, once unpacked,")
    if unpacked > max(_ALWAYS_UNPACKED, _MOST_EXPANSION * packed):
        raise LimitError(
            f"{subject} unpacks to more than the limit of {_MOST_EXPANSION} times its size. "
            "If you trust it, unpack it first."
        )
