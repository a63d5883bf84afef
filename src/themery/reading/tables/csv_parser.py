"""The one parser of CSV rows, for whole files and for streams.

A stream cannot look ahead or start again, so stray quotes are dealt with row by row, and the
rows never depend on how the lines were cut into blocks.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from themery.core.errors import InputError
from themery.reading import limits
from themery.reading.tables.cells import Row, is_value

if TYPE_CHECKING:
    from _csv import Reader

# This many lines that each look like a row show that the quote before them is only text.
_LINES_CHECKED = 20
# An address or a verse may have a comma on each of a few lines. Tabs are much rarer in text.
_FEWEST_LINES_WITHOUT_TABS = 5
_BACKSLASHES = re.compile(r'(\\+)("?)')


@dataclass(frozen=True)
class Dialect:
    """How a file writes its rows.

    Attributes:
        spaced: Whether a space follows each separator.
        skipped_lines: The lines at the start that are no rows, such as `sep=;`.
        quoted: Whether quotes enclose fields; None where the start of the file does not show.
        width: The number of columns.
        bare_na: Whether NA is a blank unless it is in quotes, as R writes it.
    """

    separator: str
    spaced: bool = False
    skipped_lines: int = 0
    quoted: bool | None = None
    width: int = 1
    bare_na: bool = False

    def reader(
        self, lines: Iterable[str], strict: bool = True, escape: str | None = None
    ) -> "Reader":
        csv.field_size_limit(limits.LINE.most)
        return csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_NONE if self.quoted is False else csv.QUOTE_MINIMAL,
            escapechar=escape,
            strict=strict,
        )


class Place(NamedTuple):
    """A row's number in a spreadsheet, and the line on which it starts in an editor."""

    row: int
    line: int

    def named(self, name: str) -> str:
        row = "" if self.line == self.row else f" (row {self.row:,} in a spreadsheet)"
        return f"{self.line:,} of {name}{row}"


class _OpenRowError(Exception):
    """The lines end inside a quoted field."""


class CsvParser:
    """Turns lines into rows as they come.

    Attributes:
        pending: The lines of a row that is not complete yet.
        quoted: Whether quotes enclose fields, as far as the rows so far show.
        stray_quotes: The rows in which a quote at the edge of a field was kept as text.
        rows_in_a_cell: Each row with a quoted cell that may have swallowed others, and its lines.
        has_escapes: Whether any row escaped its quotes with a backslash.
    """

    def __init__(self, dialect: Dialect, name: str) -> None:
        self.dialect = dialect
        self.name = name
        self.pending: list[str] = []
        self.quoted = dialect.quoted
        self.stray_quotes: list[int] = []
        self.rows_in_a_cell: list[tuple[int, int]] = []
        self.has_escapes = False
        self._has_odd_rows = False
        self._row = 0
        self._line = 0
        self._lines_done = 0
        is_sign_of_prose = not dialect.spaced and dialect.separator != "\t"
        self._prose_mark = f"{dialect.separator} " if is_sign_of_prose else None
        separator = re.escape(dialect.separator)
        start = separator + " *" if dialect.spaced else separator
        self._field = re.compile(
            rf'{start}(?:"((?:[^"]|"")*+)"(?={separator}|$)|([^{separator}]*))'
        )

    @property
    def place(self) -> Place:
        """That of the latest row."""
        return Place(self._row, self._line)

    @property
    def _next_place(self) -> Place:
        return Place(self._row + 1, self._line)

    def parse_block(self, lines: list[str]) -> Iterable[Row]:
        """Like `parse`, and quicker where each line is a plain row. It does not keep `place`."""
        is_simple = not (self.pending or self.dialect.bare_na or self._has_odd_rows)
        if is_simple and self._lines_done >= self.dialect.skipped_lines:
            with suppress(csv.Error):
                rows = list(self.dialect.reader(lines))
                if len(rows) == len(lines) and set(map(len, rows)) == {self.dialect.width}:
                    self._row += len(rows)
                    self._lines_done += len(rows)
                    return rows
            self._has_odd_rows = True
        return self.parse(lines, is_last=False)

    def parse(self, lines: list[str], is_last: bool) -> Iterator[Row]:
        """The rows that these lines complete. An empty list is a line with nothing on it."""
        is_long_cell = len(self.pending) >= _LINES_CHECKED
        if is_long_cell and not is_last and not any('"' in line for line in lines):
            self.pending += lines
            return
        lines = self.pending + lines
        width = self.dialect.width
        bare_na = self.dialect.bare_na
        start = min(max(self.dialect.skipped_lines - self._lines_done, 0), len(lines))
        try:
            while start < len(lines):
                offset = start
                reader = self.dialect.reader(_lines_from(lines, start))
                row = None
                is_open = False
                try:
                    for row in reader:
                        stop = offset + reader.line_num
                        is_plain = len(row) == width and (stop == start + 1 or self.quoted)
                        if not is_plain and self._is_doubtful(row, lines[start:stop]):
                            break
                        is_long = stop - start >= _FEWEST_LINES_WITHOUT_TABS
                        if is_long and self._may_be_row(lines[start + 1]):
                            self._note_rows_in_a_cell(lines[start:stop])
                        if bare_na and "NA" in row:
                            row = self._without_na(row, lines[start:stop])
                        self._line = self._lines_done + start + 1
                        self._row += 1
                        yield row
                        start = stop
                    else:
                        break
                except csv.Error as error:
                    row = None
                    is_open = "end of data" in str(error) or "field limit" in str(error)
                self._line = self._lines_done + start + 1
                stop = offset + reader.line_num
                row, n_lines = self._mended(row, lines, start, stop, is_open, is_last)
                self._row += 1
                yield row
                start += n_lines
        except _OpenRowError:
            size = sum(map(len, lines[start:]))
            limits.LINE.check(size, f"Line {self._next_place.named(self.name)}")
        self.pending = lines[start:]
        self._lines_done += start

    def _may_be_row(self, line: str) -> bool:
        """A quick look at one line within quotes, which clears most cells of prose."""
        if self.dialect.separator not in line:
            return line.isspace()
        return self._prose_mark is None or self._prose_mark not in line

    def _note_rows_in_a_cell(self, lines: list[str]) -> None:
        n_separators = self.dialect.width - 1
        is_possible = n_separators and lines[-1].count(self.dialect.separator) >= n_separators
        if is_possible and self._look_like_rows(lines):
            self.rows_in_a_cell.append((self._row + 1, len(lines)))

    def _without_na(self, row: Row, lines: list[str]) -> Row:
        fields = self._field.findall(self.dialect.separator + "".join(lines).removesuffix("\n"))
        if len(fields) != len(row):
            return row
        return ["" if bare == "NA" else cell for cell, (_, bare) in zip(row, fields, strict=True)]

    def _is_doubtful(self, row: Row, lines: list[str]) -> bool:
        """Whether a row that follows the standard may be a misreading all the same."""
        width = self.dialect.width
        if self.quoted is False:
            return len(row) < width and '"' in lines[0]
        if self._joins_rows(lines):
            return True
        if len(row) > width and any('\\"' in line for line in lines):
            return True
        if len(lines) > 1:
            self.quoted = True
        return False

    def _joins_rows(self, lines: list[str]) -> bool:
        """Whether two stray quotes have paired up, around what are really several fields."""
        if self.quoted or self.dialect.width == 1 or '"' not in lines[0]:
            return False
        return self._look_like_rows(lines)

    def _look_like_rows(self, lines: list[str]) -> bool:
        """Whether lines within quotes are more like rows than like a text with commas."""
        separator = self.dialect.separator
        if separator == "\t":
            return self._are_rows(lines)
        if self._prose_mark and self._prose_mark in "".join(lines[1:-1]):
            return False
        # A few lines are rows only if each starts with a number or a date, as ids do.
        written = list(filter(str.strip, lines))
        has_ids = all(is_value(line.partition(separator)[0]) for line in written)
        is_enough = len(written) >= (2 if has_ids else _FEWEST_LINES_WITHOUT_TABS)
        return is_enough and self._are_rows(lines)

    def _are_rows(self, lines: list[str]) -> bool:
        written = filter(str.strip, lines[:_LINES_CHECKED])
        return all(len(self._split(line)) == self.dialect.width for line in written)

    def _mended(
        self, row: Row | None, lines: list[str], start: int, stop: int, is_open: bool, is_last: bool
    ) -> tuple[Row, int]:
        """Another reading of the row at `start`, and the number of lines that it takes.

        The standard reading gave `row`, or else failed, and took the lines up to `stop`.
        """
        taken = lines[start:stop]
        has_tabs = self.dialect.separator == "\t"
        if is_open and not is_last:
            # Until the quote closes, a live stream would hold back every row after it.
            is_stray = has_tabs and len(taken) >= _LINES_CHECKED and self._joins_rows(taken)
            if not is_stray:
                raise _OpenRowError
        if self.quoted is False:
            raise self._quote_error()
        has_backslash = any('\\"' in line for line in taken)
        if has_backslash and (found := self._with_escapes(lines, start, is_last)):
            self.has_escapes = True
            return found
        if row is not None and not self._joins_rows(taken):
            return row, len(taken)
        literal = self._split(taken[0])
        is_short_row = len(taken) == 1 and len(literal) < self.dialect.width
        if (is_open and not has_tabs) or not (is_short_row or self._are_rows(taken)):
            raise self._quote_error()
        self.stray_quotes.append(self._row + 1)
        if len(taken) > 1 and not is_open:
            self.stray_quotes.append(self._row + len(taken))
        return literal, 1

    def _with_escapes(self, lines: list[str], start: int, is_last: bool) -> tuple[Row, int] | None:
        """The row, if it fits when a backslash escapes a quote. Other backslashes stay text."""

        def protected(run: re.Match[str]) -> str:
            return run[0] if run[2] else 2 * run[1]

        escaped = (_BACKSLASHES.sub(protected, line) for line in _lines_from(lines, start))
        reader = self.dialect.reader(escaped, escape="\\")
        try:
            row = next(reader)
        except csv.Error as error:
            if "end of data" in str(error) and not is_last:
                raise _OpenRowError from None
            return None
        taken = lines[start : start + reader.line_num]
        is_too_long = any(map(str.strip, row[self.dialect.width :]))
        if is_too_long or (len(taken) > 1 and self._joins_rows(taken)):
            return None
        return row, len(taken)

    def _split(self, line: str) -> Row:
        """One line's fields, in which quotes are text unless they enclose a whole field."""
        line = line.removesuffix("\n")
        separator = self.dialect.separator
        fields = self._field.findall(separator + line)
        if separator == "\t" and len(fields) < self.dialect.width:
            return line.split(separator)
        return [bare or enclosed.replace('""', '"') for enclosed, bare in fields]

    def _quote_error(self) -> InputError:
        return InputError(
            f"The row at line {self._next_place.named(self.name)} has a double quote that is not "
            "closed at the end of its field. Close it, and write each quote inside a field "
            'twice ("").'
        )


def _lines_from(lines: list[str], start: int) -> Iterator[str]:
    """Neither copies nor steps over lines, since each odd row starts a new reader."""
    return map(lines.__getitem__, range(start, len(lines))) if start else iter(lines)
