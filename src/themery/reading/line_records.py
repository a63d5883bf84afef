"""Lines, JSON Lines and CSV, parsed as they come. A record is whole before it is handed on."""

import csv
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from themery.core.errors import InputError
from themery.reading import limits
from themery.reading.delimited import Dialect
from themery.reading.header import MOST_ROWS_ABOVE, Row, filled, find_header
from themery.reading.names import distinct_names
from themery.reading.records import frame_of_records
from themery.reading.table import string_series
from themery.reading.tap import RECORD

# A record, and its size in characters.
Sized = tuple[Any, int]


class Lines:
    """A document on each line. The other formats override this."""

    def __init__(self, name: str) -> None:
        self.name, self.line = name, 0

    def parse(self, lines: list[str], is_last: bool) -> Iterator[Sized]:
        """The records that these lines complete."""
        return ((line[:-1], len(line)) for line in lines)

    def frame(self, records: list[Any]) -> pl.DataFrame:
        return string_series("text", records).to_frame()


class JsonLines(Lines):
    def parse(self, lines: list[str], is_last: bool) -> Iterator[Sized]:
        for line in lines:
            self.line += 1
            if not line.strip():
                continue
            try:
                yield json.loads(line, strict=False), len(line)
            except RecursionError:
                raise limits.JSON_DEPTH.error(self.name) from None
            except ValueError as error:
                reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
                raise InputError(
                    f"{self.name} is not valid JSON at line {self.line:,}: {reason}. A stream "
                    "needs one whole record on each line."
                ) from None

    def frame(self, records: list[Any]) -> pl.DataFrame:
        return frame_of_records(records, self.name)


class Delimited(Lines):
    """CSV or TSV. `earlier` is the header to use if there is none, as after a new `tail -f`."""

    def __init__(
        self, name: str, dialect: Dialect, expected: Sequence[str], earlier: Sequence[str]
    ) -> None:
        super().__init__(name)
        self.header: list[str] = []
        self._skip, self._dialect = dialect.skipped_lines, replace(dialect, skipped_lines=0)
        self._expected, self._earlier, self._typed = expected, list(earlier), self.header
        self._open_lines: list[str] = []

    def parse(self, lines: list[str], is_last: bool) -> Iterator[Sized]:
        skipped, lines = lines[: self._skip], lines[self._skip :]
        self._skip, self.line = self._skip - len(skipped), self.line + len(skipped)
        may_close = not self._open_lines or is_last or any('"' in line for line in lines)
        self._open_lines += lines
        if not self.header:
            self._find_header()
        if self.header and may_close:
            yield from self._rows(is_last)
        RECORD.check(sum(map(len, self._open_lines)), self.name)

    def _find_header(self) -> None:
        reader, rows, ends = self._dialect.reader(iter(self._open_lines), strict=False), [], []
        for row in reader:
            if filled(row):
                rows.append(row)
                ends.append(reader.line_num)
            if len(rows) == 2 * MOST_ROWS_ABOVE:
                break
        if not rows:
            return
        found = find_header(rows, self._expected, ends[1:2] != [ends[0] + 1])
        width = max(map(len, rows))
        limits.COLUMNS.check(width, self.name)
        if found is None:
            fits = width == len(self._earlier)
            self.header = self._earlier if fits else distinct_names([""] * width)
        else:
            self._typed, self.header = rows[found], distinct_names(rows[found])
            self.line += ends[found]
            del self._open_lines[: ends[found]]

    def _rows(self, is_last: bool) -> Iterator[Sized]:
        width = len(self.header)
        while self._open_lines:
            lines, used = self._open_lines, 0
            reader = self._dialect.reader(iter(lines))
            try:
                for row in reader:
                    if any(map(str.strip, row[width:])):
                        raise InputError(
                            f"Line {self.line + used + 1:,} of {self.name} has {len(row):,} "
                            f"fields, but the header has {width:,}. Put text that holds "
                            f"{self._dialect.separator!r} in double quotes."
                        )
                    used = reader.line_num
                    if row != self._typed and (width == 1 or filled(row)):
                        yield row, sum(map(len, row)) + 1
            except csv.Error as error:
                if (is_open := "end of data" in str(error)) and not is_last:
                    return
                row = self._oddly_quoted(lines[used], self.line + used + 1, is_open)
                yield row, len(lines[used])
                used += 1
            finally:
                self._open_lines, self.line = lines[used:], self.line + used

    def _oddly_quoted(self, line: str, number: int, is_open: bool) -> Row:
        """Other writers escape quotes with a backslash, or give them no meaning at all."""
        others = [replace(self._dialect, escape="\\")]
        if self._dialect.separator == "\t" or not is_open:
            others.append(replace(self._dialect, quoted=False))
        for other in others:
            try:
                if len(row := next(other.reader(iter([line])))) == len(self.header):
                    return row
            except csv.Error:
                continue
        raise InputError(
            f"The row at line {number:,} of {self.name} has a double quote that is not closed at "
            'the end of its field. Close it, and write each quote inside a field twice ("").'
        )

    def frame(self, records: list[Any]) -> pl.DataFrame:
        return pl.DataFrame(
            [
                string_series(name, [row[place] if place < len(row) else None for row in records])
                for place, name in enumerate(self.header)
            ]
        )
