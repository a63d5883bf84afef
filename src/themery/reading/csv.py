"""CSV and TSV files, as people save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import polars as pl

from themery.core.errors import InputError
from themery.reading import limits
from themery.reading.columns import distinct_names
from themery.reading.header import (
    MOST_ROWS_ABOVE,
    Gathered,
    Row,
    RowTooLongError,
    filled,
    find_header,
    gather,
    has_known_name,
    is_prose,
    is_remark,
    table_of_rows,
)
from themery.reading.line_reader import RECORD, Lines, Sized
from themery.reading.sharing import ShardError, read_stretches
from themery.reading.streams import Stream
from themery.reading.table import Options, Table, listed, string_series
from themery.runtime.shelf import Shelf, batches_of

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = "\t,;|"
_NO_SEPARATOR = "\ud800"  # Decoded text never holds half of a surrogate pair.
_SAMPLE_CHARACTERS = 500_000
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    spaced: bool = False
    skipped_lines: int = 0
    quoted: bool = True
    escape: str | None = None

    def reader(self, lines: Iterator[str], strict: bool = True) -> "Reader":
        csv.field_size_limit(limits.LINE.most)
        return csv.reader(
            islice(lines, self.skipped_lines, None),
            delimiter=self.separator,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            escapechar=self.escape,
            strict=strict,
        )


class _QuoteError(InputError):
    """The quotation marks do not pair up; `unclosed` when one runs to the end of the file."""

    unclosed = False


def read_delimited(stream: Stream, options: Options) -> Table:
    sample = stream.read_text(_SAMPLE_CHARACTERS)
    dialect = find_dialect(sample, options.columns)
    if options.format == "tsv":
        dialect = replace(dialect, separator="\t")
    try:
        table = _read(stream, dialect, options)
    except _QuoteError as error:
        # Other writers escape quotes with a backslash, or give them no meaning at all.
        others = [replace(dialect, escape="\\")] if _has_escapes(stream) else []
        if dialect.separator == "\t" or not error.unclosed:
            others.append(replace(dialect, quoted=False))
        for other in others:
            if _is_regular(stream, other):
                return _read(stream, other, options)
        raise InputError(str(error)) from None
    # Where quotes mean nothing, one that opens a text and one that ends a later text still pair up.
    unquoted = replace(dialect, quoted=False)
    if dialect.separator == "\t" and _has_rows_in_a_cell(table) and _is_regular(stream, unquoted):
        return _read(stream, unquoted, options)
    return table


def _has_escapes(stream: Stream) -> bool:
    with stream.lines() as lines:
        return any('\\"' in line for line in lines)


def _has_rows_in_a_cell(table: Table) -> bool:
    columns = (column for rows in batches_of(table.frame) for column in rows)
    return any(column.str.contains(r"\n[^\t\n]+\t").any() for column in columns)


def _is_regular(stream: Stream, dialect: Dialect) -> bool:
    """Whether every row has the same number of fields when it is read this way."""
    with stream.lines() as lines:
        try:
            return len({len(row) for row in dialect.reader(lines) if row}) == 1
        except csv.Error:
            return False


def _parse_stretch(
    lines: Iterator[str], is_first: bool, dialect: Dialect, names: list[str], n_read: int
) -> Gathered:
    rows = (dialect if is_first else replace(dialect, skipped_lines=0)).reader(lines)
    try:
        if is_first and sum(1 for _ in islice(rows, n_read)) < n_read:
            raise ShardError
        return gather(rows, names, "", Shelf())
    except (csv.Error, RowTooLongError):
        raise ShardError from None


def _read(stream: Stream, dialect: Dialect, options: Options) -> Table:
    def shared_out(names: list[str], n_read: int) -> Iterator[Gathered]:
        shared = (dialect, names, n_read)
        return read_stretches(_parse_stretch, stream, options, *shared, quoted=dialect.quoted)

    try:
        with stream.lines() as lines:
            rows = dialect.reader(lines)
            table = table_of_rows(rows, stream.name, options, options.shards.client and shared_out)
    except RowTooLongError as error:
        raise InputError(
            f"Line {_line_of(stream, dialect, error.row):,} of {stream.name} has "
            f"{len(error.row):,} fields, but the header has {error.width:,}; the first extra one "
            f"is {listed([error.row[error.width]])}. Put text that holds {dialect.separator!r} "
            "in double quotes, or name every column."
        ) from None
    except csv.Error as error:
        problem = _QuoteError(
            f"The row at line {_line_of(stream, dialect, None):,} of {stream.name} has a double "
            "quote that is not closed at the end of its field. Close it, and write each quote "
            'inside a field twice ("").'
        )
        problem.unclosed = "end of data" in str(error) or "field limit" in str(error)
        raise problem from None
    if not dialect.quoted:
        table.notes.append(f"Read the quotation marks in {stream.name} as text.")
    table.point_is_decimal = dialect.separator != ";"
    return table


def _line_of(stream: Stream, dialect: Dialect, wanted: Row | None) -> int:
    """The line on which this row starts, or else the row that cannot be parsed."""
    start = 0
    with stream.lines() as lines:
        reader = dialect.reader(lines)
        try:
            for row in reader:
                if row == wanted:
                    break
                start = reader.line_num
        except csv.Error:
            pass
    return start + dialect.skipped_lines + 1


def find_dialect(sample: str, expected: Sequence[str] = ()) -> Dialect:
    """The separator that best makes the start of a file a table, or none for one column."""
    if stated := _SEPARATOR_LINE.match(sample):
        return Dialect(stated[1], skipped_lines=1)
    lines = re.findall(r"[^\n]*\n|[^\n]+", sample)
    if len(sample) == _SAMPLE_CHARACTERS and len(lines) > 1:
        lines.pop()
    fits = [_fit(lines, separator, expected) for separator in _SEPARATORS]
    score, dialect = max(fits, key=lambda fit: fit[0])
    return dialect if score else Dialect(_NO_SEPARATOR)


def is_table(sample: str, expected: Sequence[str]) -> bool:
    """Whether text of no stated format has columns, rather than a document on each line."""
    dialect = find_dialect(sample, expected)
    if dialect.separator == _NO_SEPARATOR:
        return False
    rows = _sample_rows(dialect, sample.splitlines(keepends=True))
    if dialect.skipped_lines or any(_is_header(row, expected) for row in rows[:5]):
        return True
    if dialect.spaced:  # Lines of keywords or of clauses, with no sign of a header.
        return False
    widths = {len(row) for row in rows[:-1] or rows}
    return len(widths) == 1 and (dialect.separator == "\t" or not any(map(is_prose, rows[0])))


def _sample_rows(dialect: Dialect, lines: list[str]) -> list[Row]:
    rows = dialect.reader(iter(lines), strict=False)
    return list(islice((row for row in rows if filled(row) and not is_remark(row)), 200))


def _is_header(row: Row, expected: Sequence[str]) -> bool:
    plain = 2 * sum(map(is_prose, row)) < len(row) or has_known_name(row[:1], expected)
    return len(row) > 1 and plain and has_known_name(row, expected)


def _fit(lines: list[str], separator: str, expected: Sequence[str]) -> tuple[float, Dialect]:
    """How well this separator explains the lines; 0 when it is only punctuation in the text."""
    dialect = Dialect(separator)
    rows = _sample_rows(dialect, lines)
    top = rows[:MOST_ROWS_ABOVE]
    wide = [position for position, row in enumerate(top) if len(row) > 1]
    if not wide:
        return 0, dialect
    named = [position for position in wide if _is_header(top[position], expected)]
    start = named[0] if named else max(wide, key=lambda at: _regularity(rows[at:]) / (1 + at / 99))
    header = rows[start]
    if separator != "\t" and all(cell.startswith(" ") for cell in header[1:]):
        dialect = replace(dialect, spaced=True)
        rows = _sample_rows(dialect, lines)
    regularity = _regularity(rows[start:]) if rows[start:] else 0
    is_plain = not any(map(is_prose, header))
    is_named_column = any(len(row) == 1 and has_known_name(row, expected) for row in top[:start])
    if is_named_column and not (named and is_plain and regularity > 0.9):
        return 0, dialect
    if named and (is_plain or not dialect.spaced):
        return 2 + regularity + len(header) / 1e5, dialect
    # In prose, a space follows a comma; between fields it seldom does.
    if dialect.spaced and (start or not is_plain):
        return 0, dialect
    if regularity < 0.9 and (start or not is_plain or dialect.spaced):
        return 0, dialect
    return regularity + len(header) / 1e5, dialect


def _regularity(rows: list[Row]) -> float:
    """The share of rows as wide as the first; a short row counts half."""
    width = len(rows[0])
    return sum(1 if len(row) == width else (1 < len(row) < width) / 2 for row in rows) / len(rows)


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
