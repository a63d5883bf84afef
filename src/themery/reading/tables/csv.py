"""CSV and TSV files as people save them: finding the dialect, and reading a file or a stream."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import polars as pl

from themery.core.errors import InputError
from themery.core.messages import counted, listed
from themery.core.sizes import SIZES
from themery.reading.columns import distinct_names
from themery.reading.ledger import LeftOut
from themery.reading.line_reader import RECORD, LineRecords, SizedRecord
from themery.reading.sharing import ShardError, read_stretches
from themery.reading.streams import Stream
from themery.reading.table import Options, Table
from themery.reading.tables.cells import Row, filled, is_prose
from themery.reading.tables.csv_parser import CsvParser, Dialect, Place
from themery.reading.tables.header import (
    MOST_ROWS_ABOVE,
    SAMPLE_ROWS,
    first_rows,
    has_known_name,
    header_of,
    is_remark,
    refuse_late_header,
)
from themery.reading.tables.rows import (
    Gathered,
    RowTooLongError,
    frame_of_rows,
    gather,
    table_of_rows,
)
from themery.reading.tables.surveys import survey_heading
from themery.runtime.mmap_strings import MappedStrings

_SEPARATORS = "\t,;|"
_NO_SEPARATOR = "\ud800"  # Decoded text never holds half of a surrogate pair.
_SAMPLE_CHARACTERS = 500_000
# A stream has at least this much of a file in hand too, so both judge its quotes alike.
_QUOTING_CHARACTERS = 60_000
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t ]*\n', re.IGNORECASE)


def read(stream: Stream, options: Options) -> Table:
    """The table in a CSV or TSV file."""
    sample = stream.read_text(_SAMPLE_CHARACTERS)
    dialect = dialect_of(sample, options)
    if options.header_row is None:
        _refuse_late_header(sample, dialect, stream.name, options.columns)
    parser = CsvParser(dialect, stream.name)

    def read_shards(names: list[str], n_read: int) -> Iterator[Gathered]:
        shared = (dialect, names, n_read)
        quoted = dialect.quoted is not False
        return read_stretches(_parse_shard, stream, options, *shared, quoted=quoted)

    try:
        with stream.lines() as lines:
            rows = _rows(parser, lines)
            table = table_of_rows(rows, stream.name, options, options.shards.client and read_shards)
    except RowTooLongError as error:
        parser = CsvParser(dialect, stream.name)
        with stream.lines() as lines:
            rows = _rows(parser, lines, with_places=True)
            place = next(parser.place for row in rows if row == error.row)
        raise _too_many_fields(parser, place, error.row, error.width) from None
    table.notes += _quote_notes(parser)
    table.point_is_decimal = dialect.separator != ";"
    # Where every field is in quotes, they do not tell the letters NA from a blank.
    table.na_is_text = dialect.bare_na and bool(_bare_words(sample, r"\w+"))
    return table


def _refuse_late_header(sample: str, dialect: Dialect, name: str, expected: Sequence[str]) -> None:
    lines = _lines_of(sample[: SIZES.csv_block_characters])[dialect.skipped_lines :]
    if len(sample) > SIZES.csv_block_characters:
        lines = lines[:-1]
    for separator in _SEPARATORS if dialect.separator == _NO_SEPARATOR else dialect.separator:
        refuse_late_header(Dialect(separator).reader(lines, strict=False), name, expected)


def _quote_notes(parser: CsvParser) -> list[str]:
    notes = []
    if parser.stray_quotes or parser.dialect.quoted is False:
        rows = sorted(set(parser.stray_quotes))
        where = f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)} of " if rows else ""
        notes.append(f"Read the quotation marks in {where}{parser.name} as text.")
    for row, n_lines in parser.rows_in_a_cell[:3]:
        notes.append(
            f"A cell in row {row:,} of {parser.name} has {n_lines:,} lines that each look like a "
            "row. If they are rows, remove the double quotes at its start and its end."
        )
    return notes


def _rows(parser: CsvParser, lines: Iterator[str], with_places: bool = False) -> Iterator[Row]:
    def blocks() -> Iterator[Iterable[Row]]:
        # An open row is parsed again with each block, so the blocks grow with it.
        while block := _block(lines, SIZES.csv_block_characters + sum(map(len, parser.pending))):
            yield parser.parse(block, is_last=False) if with_places else parser.parse_block(block)
        yield parser.parse([], is_last=True)

    return chain.from_iterable(blocks())


def _block(lines: Iterator[str], size: int) -> list[str]:
    if isinstance(lines, io.TextIOBase):
        return lines.readlines(size)
    block = []
    for line in lines:
        block.append(line)
        size -= len(line)
        if size <= 0:
            break
    return block


def _parse_shard(
    lines: Iterator[str], is_first: bool, dialect: Dialect, names: list[str], n_read: int
) -> Gathered:
    parser = CsvParser(dialect if is_first else replace(dialect, skipped_lines=0), "")
    rows = _rows(parser, lines)
    if is_first and len(list(islice(rows, n_read))) < n_read:
        raise ShardError
    try:
        gathered = gather(rows, names, "", MappedStrings())
    except RowTooLongError:
        raise ShardError from None
    if parser.stray_quotes or parser.has_escapes or parser.rows_in_a_cell:
        # The shard may have been cut inside a row, and it does not know its rows' numbers.
        raise ShardError
    return gathered


def _too_many_fields(parser: CsvParser, place: Place, row: Row, width: int) -> InputError:
    return InputError(
        f"Line {place.named(parser.name)} has {len(row):,} fields (cells), but the header has "
        f"{width:,}; the first extra one is {listed([row[width]])}. Put text that holds "
        f"{parser.dialect.separator!r} in double quotes, or name every column."
    )


class CsvRecords(LineRecords):
    """A stream's rows. `earlier` is the header to use if there is none, as after `tail -f`."""

    def __init__(
        self, name: str, dialect: Dialect, options: Options, earlier: Sequence[str]
    ) -> None:
        super().__init__(name)
        self.header: list[str] = []
        self._header_as_typed: Row = []
        self._parser = CsvParser(dialect, name)
        self._options = options
        self._earlier = list(earlier)
        self._about_header: list[LeftOut] = []
        # They are counted and not listed, since a stream may never end.
        self._n_blank = 0
        self._n_headers = 0

    def left_out(self) -> list[LeftOut]:
        counts = (
            (self._n_blank, "blank row", "There is nothing there."),
            (self._n_headers, "repeated header", "A header is no document."),
        )
        extra = [LeftOut(counted(n, noun), why, is_loss=False) for n, noun, why in counts if n]
        return self._about_header + extra

    def parse(self, lines: list[str], is_last: bool) -> Iterator[SizedRecord]:
        numbered = []
        try:
            for row in self._parser.parse(lines, is_last):
                numbered.append((self._parser.place, row))
        except InputError:
            yield from self._records(numbered)  # A fault is raised after the rows before it.
            raise
        yield from self._records(numbered)
        RECORD.check(sum(map(len, self._parser.pending)), self.name)

    def _records(self, numbered: list[tuple[Place, Row]]) -> Iterator[SizedRecord]:
        if not self.header:
            head = first_rows((row for _, row in numbered), self.name, self._options.header_row)
            if not any(map(filled, head)):
                return
            header = header_of(head, self.name, self._options)
            self._header_as_typed = header.names
            self._about_header = header.left_out
            self.header = distinct_names(self._header_as_typed)
            if not filled(self._header_as_typed) and len(self.header) == len(self._earlier):
                self.header = self._earlier
            numbered = numbered[header.start :]
        width = len(self.header)
        for place, row in numbered:
            if any(map(str.strip, row[width:])):
                raise _too_many_fields(self._parser, place, row, width)
            if width > 1 and not filled(row):
                self._n_blank += 1
            elif row == self._header_as_typed:
                self._n_headers += 1
            else:
                yield row, sum(map(len, row)) + 1

    def frame(self, records: list[Any]) -> pl.DataFrame:
        return frame_of_rows(records, self.header)


def dialect_of(sample: str, options: Options) -> Dialect:
    """The separator, the number of columns and the use of quotes, from the start of a file."""
    lines = _lines_of(sample)
    if options.header_row and not _SEPARATOR_LINE.match(sample):
        dialect = find_separator("".join(lines[options.header_row - 1 :]), options.columns)
    else:
        dialect = find_separator(sample, options.columns)
    if options.format == "tsv":
        dialect = replace(dialect, separator="\t")
    rows = dialect.reader(lines[dialect.skipped_lines :], strict=False)
    head = first_rows(rows, "The input", options.header_row)
    try:
        names = header_of(head, "", options).names if any(map(filled, head)) else [""]
    except InputError:
        return dialect  # It is raised again, with the file's name, when the rows are read.
    width = len(names)
    dialect = replace(dialect, width=width, bare_na=_is_from_r(lines[:SAMPLE_ROWS]))

    lines = _lines_of(sample[:_QUOTING_CHARACTERS])
    if len(sample) > _QUOTING_CHARACTERS:
        lines.pop()
    parser = CsvParser(dialect, "")
    with suppress(InputError):
        list(parser.parse(lines, is_last=False))
    if parser.quoted:
        return replace(dialect, quoted=True)
    # Many programs write tabs and never quote. Then the quotes around a whole text are its own.
    if dialect.separator == "\t" and parser.stray_quotes:
        is_regular = all(line.count("\t") == width - 1 for line in lines if line.strip())
        if is_regular and (not filled(names) or not lines[0].startswith('"')):
            return replace(dialect, quoted=False)
    return dialect


def _is_from_r(lines: list[str]) -> bool:
    """R quotes all text, the header too, so that a bare NA can only be a blank."""
    if not lines or not lines[0].startswith('"'):
        return False
    words = _bare_words("".join(lines), r"[^\W\d]+")
    return words <= {"NA", "NaN", "Inf", "TRUE", "FALSE", "e", "T", "Z"}


def _bare_words(sample: str, pattern: str) -> set[str]:
    """What matches outside quotes, in the whole lines at the start of a file."""
    bare = re.sub(r'"[^"]*(?:"|$)', "", sample[:_QUOTING_CHARACTERS].rpartition("\n")[0])
    return set(re.findall(pattern, bare))


def _lines_of(sample: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", sample)


def find_separator(sample: str, expected: Sequence[str] = ()) -> Dialect:
    """The separator that best makes the start of a file a table, or none for one column."""
    if stated := _SEPARATOR_LINE.match(sample):
        return Dialect(stated[1], skipped_lines=1)
    lines = _lines_of(sample)
    if len(sample) == _SAMPLE_CHARACTERS and len(lines) > 1:
        lines.pop()
    fits = [_fit(lines, separator, expected) for separator in _SEPARATORS]
    score, dialect = max(fits, key=lambda fit: fit[0])
    return dialect if score else Dialect(_NO_SEPARATOR)


def is_table(sample: str, expected: Sequence[str]) -> bool:
    """Whether text of no stated format has columns, rather than a document on each line."""
    dialect = find_separator(sample, expected)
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
    rows = dialect.reader(lines[dialect.skipped_lines :], strict=False)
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
    if named and (is_plain or not dialect.spaced or survey_heading(rows, MOST_ROWS_ABOVE)):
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
