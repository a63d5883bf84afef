"""An input that may never end, as one small table after another.

Every cell stays as it was typed, so that nothing depends on where the tables were cut.
"""

import io
import json
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from themery.core.advice import Advice, Message, Setting, without_advice
from themery.core.documents import Documents
from themery.core.errors import InputError, SettingError, ThemeryError
from themery.core.messages import listed
from themery.reading import limits
from themery.reading.assembly import Wishes, text_note
from themery.reading.columns import find_name, pick_id, pick_text, texts_of
from themery.reading.detection import format_named, format_of
from themery.reading.ledger import File, LeftOut, ledger_of
from themery.reading.line_reader import POLL_SECONDS, LineReader, LineRecords, SizedRecord
from themery.reading.sources import read_input
from themery.reading.streams import STANDARD_INPUT, Stream
from themery.reading.table import Options, Table, as_text
from themery.reading.tables.csv import CsvRecords, dialect_of
from themery.reading.tables.json import JsonRecords
from themery.runtime.mmap_strings import release_texts

# No user's column starts with a space.
ID, TEXT, LANGUAGE = OWN_COLUMNS = " id", " text", " language"

_MOST_CHARACTERS = 8_000_000
_MOST_NOTED = 100
_BINARY_STARTS = (b"PK\x03\x04", b"PAR1\x15", b"%PDF-", b"\xd0\xcf\x11\xe0")
_ROLES = {"text": "text", "id": "id", "date": "date", "language": "language_column"}


@dataclass
class Layout:
    """What a stream's first input settled.

    Attributes:
        columns: The input's columns in each role.
        metadata: The other columns, which every later row has too.
        header: Of the last CSV input.
    """

    columns: dict[str, list[str]] = field(default_factory=dict)
    metadata: list[str] | None = None
    header: list[str] = field(default_factory=list)


def rows_of(documents: Documents) -> pl.DataFrame:
    """Documents as a feed gives them. Row numbers are no ids: a stream has its own."""
    blank = pl.Series([None] * len(documents), dtype=pl.String)
    own = {
        ID: documents.ids if documents.ids.dtype == pl.String else blank,
        TEXT: blank.fill_null("") if documents.texts is None else documents.texts,
        LANGUAGE: blank if documents.languages is None else documents.languages,
    }
    metadata = map(as_text, documents.metadata)
    return pl.DataFrame([*(values.alias(name) for name, values in own.items()), *metadata])


class Feed:
    """The rows of one input: `OWN_COLUMNS`, then the layout's metadata, all as strings.

    Args:
        reading: The reading options of `themery.read`.
        layout: That of the stream. What it has not yet settled is filled in.
        stopping: Says when to give up waiting, and hand over whatever has come.

    Attributes:
        source: What the ledger calls the input. The folders above it are private.
    """

    def __init__(
        self,
        path: Path,
        reading: dict[str, Any],
        layout: Layout,
        note: Callable[[str], None],
        stopping: Callable[[], bool],
    ) -> None:
        for option in ("questions", "where", "drop_duplicates"):
            if reading.get(option):
                advice = Advice("Leave out {}.", Setting(option))
                raise SettingError("A stream takes every row as it comes.", advice)
        self._path, self._reading, self._layout = path, reading, layout
        self._note, self._stopping = note, stopping
        given = {role: reading.get(option) for role, option in _ROLES.items()}
        named = {role: [v] if isinstance(v, str) else list(v) for role, v in given.items() if v}
        self._wishes = Wishes(named, dict(layout.columns))
        self._reader = None if path.is_dir() else LineReader(path, reading.get("encoding"))
        self.name = self._reader.name if self._reader else repr(str(path))
        self.source = self.name if path == STANDARD_INPUT else path.resolve().name
        self.is_pipe = bool(self._reader and self._reader.is_pipe)
        self._parser: LineRecords | None = None
        self._whole: Documents | None = None
        self._position = 0
        self._records: deque[SizedRecord] = deque()
        self._columns: dict[str, list[str]] = {}
        self._left_out: set[str] = set()
        self._problem: ThemeryError | None = None
        self._finished = False
        self._is_cut_short = False

    def close(self) -> None:
        if self._reader:
            self._reader.close()

    @property
    def is_read(self) -> bool:
        """Whether every row of the input has been handed out."""
        if self._whole is not None:
            return self._position >= len(self._whole)
        return self._finished and not (self._records or self._problem or self._is_cut_short)

    def ledger(self, n_rows: int) -> pl.DataFrame:
        """The input's entries as they stand, if the stream has taken so many rows from it."""
        if self._whole is not None and self._whole.ledger is not None and self.is_read:
            entries = self._whole.ledger
            if self._reader and entries["file"].n_unique() == 1:
                return entries.with_columns(file=pl.lit(self.source))
            paths = f"{self.source}/" + pl.col("file")
            return entries.with_columns(file=paths.fill_null(self.source))
        left_out = self._parser.left_out() if self._parser else []
        if self._problem:
            reason = without_advice(self._problem.message).replace(self.name, repr(self.source))
            left_out.append(LeftOut("the rest", reason))
        elif not self.is_read and not self.is_pipe:
            left_out.append(LeftOut("the rest", "The stream has not come to it yet."))
        return ledger_of([File(self.source, n_rows, left_out=left_out)])

    def read(self, most: int, wait: float) -> pl.DataFrame | None:
        """Up to `most` rows, within `wait` seconds of the first; none if a pipe is idle.

        Returns None at the end. A fault in the input is raised once the rows before it are out.
        """
        if self._parser is None and self._whole is None:
            self._open(wait)
        if self._whole is not None:
            first, self._position = self._position, self._position + most
            if first >= len(self._whole) or self._stopping():
                self._position = first
                return None
            release_texts()
            return self._conformed(rows_of(self._whole.take(slice(first, self._position))))
        assert self._parser is not None
        records = list(self._gather(most, wait))
        if records:
            return self._conformed(self._with_roles(self._parser.frame(records)))
        if self._problem:
            raise self._problem
        return None if self._finished else pl.DataFrame()

    def _gather(self, most: int, wait: float) -> Iterator[Any]:
        count, size, deadline = 0, 0, time.monotonic() + wait
        while count < most and size < _MOST_CHARACTERS:
            if self._records:
                record, length = self._records.popleft()
                deadline = deadline if count else time.monotonic() + wait
                count, size = count + 1, size + length
                yield record
            elif self._finished or (self.is_pipe and time.monotonic() > deadline):
                return
            else:
                self._parse_more(min(wait, POLL_SECONDS))

    def _parse_more(self, wait: float) -> None:
        reader, parser = self._reader, self._parser
        assert reader is not None and parser is not None
        if self._stopping():
            reader.close()
            if not self.is_pipe or reader.drained:
                self._finished = self._is_cut_short = True
                return
        try:
            lines = reader.lines(wait, self._stopping)
            self._finished = reader.ended and reader.drained
            for record in parser.parse(lines, self._finished and not self._stopping()):
                self._records.append(record)
        except ThemeryError as problem:
            self._problem, self._finished = problem, True

    def _open(self, wait: float) -> None:
        """Choose a parser; or, for a format that has no lines, read the whole input."""
        reader = self._reader
        start = reader.peek(wait / 2, self._stopping) if reader else b""
        expected = [name for name in chain(*self._wishes.named.values()) if name != "none"]
        expected += chain(*self._layout.columns.values())
        if reader and not start.startswith(_BINARY_STARTS):
            try:
                text = reader.decoder().decode(start).removeprefix("\ufeff")
            except UnicodeError:  # UTF-16 without its opening mark.
                raise InputError(
                    f"{self.name} is not text in the {reader.encoding} encoding.",
                    Advice("Give its encoding with {}.", Setting("encoding")),
                ) from None
            sample = text if reader.ended or "\n" not in text else text[: text.rindex("\n") + 1]
            self._parser = self._parser_for(sample, expected)
            if self._parser and not (
                self._reading.get("encoding") or "utf" in f"{reader.encoding}".lower()
            ):
                self._note(
                    Message(
                        f"Read {self.name} as {reader.encoding}.",
                        Advice("If letters look wrong, set {}.", Setting("encoding")),
                    )
                )
        if self._parser is None:
            self._whole = self._read_whole()

    def _parser_for(self, sample: str, expected: Sequence[str]) -> LineRecords | None:
        given = self._reading.get("format") and format_named(self._reading["format"])
        if not sample.strip() and not given:
            return LineRecords(self.name)
        stream = Stream(str(self._path), io.BytesIO(sample.encode(errors="replace")), "utf-8")
        options = Options(
            given, columns=tuple(expected), header_row=self._reading.get("header_row")
        )
        format = format_of(stream, options)
        dialect = dialect_of(sample, replace(options, format=format))
        if self.is_pipe and not given and format in ("lines", "paragraphs", "mallet"):
            # A few lines of a log pass for either of the last two; a CSV may have lost its header.
            first = next(dialect.reader(sample.splitlines(), strict=False), [])
            format = "csv" if len(first) == len(self._layout.header) > 1 else "lines"
        if format in ("csv", "tsv"):
            return CsvRecords(self.name, dialect, options, self._layout.header)
        if format == "jsonl" or (format == "json" and not given and self._has_json_lines(sample)):
            return JsonRecords(self.name)
        return LineRecords(self.name) if format == "lines" else None

    def _has_json_lines(self, sample: str) -> bool:
        first, _, rest = sample.strip().partition("\n")
        with suppress(ValueError, RecursionError):
            return isinstance(json.loads(first, strict=False), dict) and (
                self.is_pipe or bool(rest)
            )
        return False

    def _read_whole(self) -> Documents:
        options = {name: value for name, value in self._reading.items() if name != "language"}
        with tempfile.TemporaryFile() as copy:
            reader = self._reader
            while reader and self.is_pipe and not (reader.ended and reader.drained):
                if self._stopping():
                    return Documents.numbered(0)
                copy.write(reader.block(POLL_SECONDS))
                limits.BYTES.check(copy.tell(), self.name)
            copy.seek(0)
            source = getattr(copy, "file", copy) if self.is_pipe else self._path
            reading = read_input(source, like=self._layout.columns or None, **options)
        documents = reading.documents
        if documents.texts is None:
            raise InputError(f"{self.name} has no text. A stream reads documents as text.")
        for message in reading.notes:
            self._note(message)
        self._columns = documents.columns
        return documents

    def _with_roles(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self._columns:
            self._columns = self._pick_roles(frame)
        if isinstance(self._parser, CsvRecords):
            self._layout.header = self._parser.header

        def column(name: str) -> pl.Series:
            found = find_name(name, frame.columns)  # A JSON record may lack any of its keys.
            return frame[found] if found else pl.Series(name, [None] * frame.height, pl.String)

        named = {
            role: pl.DataFrame(list(map(column, names))) for role, names in self._columns.items()
        }
        own = [texts_of(named["text"], named["text"].columns).alias(TEXT)]
        for role, name in (("id", ID), ("language", LANGUAGE)):
            if role in named:
                own.append(named[role].to_series().str.strip_chars().alias(name))
        taken = [name for role in ("text", "id") if role in named for name in named[role].columns]
        return pl.DataFrame([*own, *frame.drop(taken, strict=False)])

    def _pick_roles(self, frame: pl.DataFrame) -> dict[str, list[str]]:
        is_lines, is_first = type(self._parser) is LineRecords, self._layout.metadata is None
        table = Table(self.name, frame, roles={"text": ["text"]} if is_lines else {})
        notes: list[str] = []
        columns = {role: self._wishes.columns(role, table, notes) for role in _ROLES}
        if is_lines:
            notes.append(f"Reading each line of {self.name} as a document.")
        elif not columns["text"]:
            best, others = pick_text(table, list(chain(*columns.values())))
            columns["text"] = [best]
            notes.append(text_note(best, others))
        picks_id = is_first and not columns["id"] and not self._wishes.declines("id", table)
        if picks_id and (name := pick_id(frame.drop(columns["text"]))):
            columns["id"] = [name]
            notes.append(f"Using the column {name!r} as the ids.")
        for message in notes:
            self._note(message)
        return {role: names for role, names in columns.items() if names}

    def _conformed(self, frame: pl.DataFrame) -> pl.DataFrame:
        layout, others = self._layout, [name for name in frame.columns if name not in OWN_COLUMNS]
        if layout.metadata is None:
            layout.columns, layout.metadata = self._columns, others
        found = {name: name if name in frame.columns else None for name in OWN_COLUMNS}
        found |= {name: find_name(name, others) for name in layout.metadata}
        extra = sorted(set(others) - set(found.values()) - self._left_out)
        if extra and len(self._left_out) < _MOST_NOTED:
            self._left_out.update(extra)
            self._note(f"Left out {listed(extra)}: a stream keeps the columns that it began with.")
        blank = pl.Series([None] * frame.height, dtype=pl.String)
        return pl.DataFrame(
            [(frame[own] if own else blank).alias(name) for name, own in found.items()]
        )
