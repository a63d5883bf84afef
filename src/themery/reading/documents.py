"""What a format's reader yields, and the table of the documents of one or more files."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from themery.core.advice import Message
from themery.core.errors import InputError
from themery.core.messages import counted
from themery.core.sizes import SIZES
from themery.reading import limits
from themery.reading.ledger import File, LeftOut
from themery.reading.streams import Stream
from themery.reading.table import Options, Table, cell_text, string_series

# How much of a text's start `Format.matches` is given.
MATCHED_CHARACTERS = 20_000
COLOUR_CODE = r"\x1b\[[0-9;]*m"
_OPEN = (None, "documents")


class Document(NamedTuple):
    """One document of a file.

    Attributes:
        text: Its paragraphs are parted by a blank line.
        columns: Its other fields, which are then typed as a CSV file's are. One called "date"
            becomes the documents' date. Documents need not all have the same.
        row: Its line or record in the file. By default, the one after the document before.
    """

    text: str
    columns: Mapping[str, Any] | None = None
    row: int | None = None


Contents = Iterable[Document | LeftOut]


@dataclass(frozen=True)
class Format:
    """How one kind of file is known and read. It has either `read` or `table`.

    Attributes:
        name: What the setting `format` calls it.
        suffixes: Its extensions, in lower case.
        read: Yields the file's documents, and whatever it leaves out. It raises an `InputError`
            for a file that cannot be read.
        unit: What a file holds many of, such as "message". None if a file is one document.
        table: Reads a file of rows, in which any column may be the text.
        signature: Whether the bytes prove this format, whatever the file is called.
        matches: Whether text that starts like this is in this format. It is asked about files
            with one of `suffixes`, with a plain text's extension, or with an unknown one.
        holds: Formats that the text of its one document may be in, as a transcript is in Word.
    """

    name: str
    suffixes: tuple[str, ...] = ()
    read: Callable[[Stream, Options], Contents] | None = None
    unit: str | None = None
    table: Callable[[Stream, Options], Table] | None = None
    signature: Callable[[Stream], bool] | None = None
    matches: Callable[[str], bool] | None = None
    holds: tuple["Format", ...] = ()


def paragraphs(text: str) -> str:
    """Text in which U+2029 marks where paragraphs meet, with a blank line between them."""
    return "\n\n".join(filter(None, map(str.strip, text.split("\u2029"))))


def read_documents(stream: Stream, format: Format, options: Options) -> Table:
    """The documents of one file."""
    format, contents = contents_of(stream, format, options)
    file = File(stream.path, unit=format.unit)
    table = table_of_documents([(file, contents)], stream.name, options)
    if format.unit is None:
        return table
    if not file.n_rows:
        raise InputError(f"There is no {format.unit} in {stream.name}, read as {format.name}.")
    count = counted(file.n_rows, format.unit)
    table.notes.insert(0, f"Read {stream.name} as {format.name}: {count}, each as a document.")
    table.frame = table.frame.drop("path")
    table.roles.pop("id")
    return table


def contents_of(stream: Stream, format: Format, options: Options) -> tuple[Format, Contents]:
    """What a file holds, and its format: the one given, or one that it `holds`."""
    assert format.read is not None
    limits.WHOLE_BYTES.check(stream.size, stream.name)
    if format.unit and format.matches:  # A terminal's colours would hide the tag of a line.
        plain, n_codes = re.subn(COLOUR_CODE.encode(), b"", stream.head())
        if n_codes:
            stream.data = io.BytesIO(plain)
    contents = format.read(stream, options)
    if not format.holds or options.format == format.name:
        return format, contents
    document, *left_out = contents
    assert isinstance(document, Document)
    start = document.text[:MATCHED_CHARACTERS]
    for inner in format.holds:
        assert inner.read is not None and inner.matches is not None
        if inner.name == options.format or (options.format in _OPEN and inner.matches(start)):
            text = Stream(stream.path, io.BytesIO(document.text.encode(errors="replace")), "utf-8")
            return inner, [*inner.read(text, options), *left_out]
    return format, [document, *left_out]


def table_of_documents(
    contents: Iterable[tuple[File, Contents]], name: str, options: Options
) -> Table:
    """The columns `path`, `text` and the documents' own. Each `File` is filled in as it is read."""
    files: list[File] = []
    rows: list[int] = []

    def records() -> Iterator[dict[str, str | None]]:
        size = 0
        for file, items in contents:
            files.append(file)
            row = 0
            for item in items:
                if isinstance(item, LeftOut):
                    file.left_out.append(item)
                    continue
                row = item.row or row + 1
                rows.append(row)
                file.n_rows += 1
                size += len(item.text)
                limits.BYTES.check(size, name)
                path = f"{file.path}#{file.n_rows}" if file.unit else file.path
                columns = {key: cell_text(value) for key, value in (item.columns or {}).items()}
                yield columns | {"path": path, "text": item.text}

    frame = options.shelf.gather(limits.checked(_parts(records()), name))
    roles = {"text": ["text"], "id": ["path"]}
    table = Table(name, frame, typed=frame.width == 2, roles=roles, files=files, is_extracted=True)
    table.rows = pl.Series("row", rows, pl.Int64)
    if partly_read := [file for file in files if any(part.is_loss for part in file.left_out)]:
        table.notes.append(_losses_note(partly_read))
    return table


def _parts(records: Iterable[dict[str, str | None]]) -> Iterator[pl.DataFrame]:
    """One or more frames, with only a few megabytes as Python strings at a time."""
    batch = []
    size = 0
    for record in records:
        batch.append(record)
        size += 64 * len(record) + len(record["text"] or "")
        if size > SIZES.text_batch_bytes // 2:
            yield _frame_of(batch)
            batch = []
            size = 0
    yield _frame_of(batch)


def _frame_of(records: list[dict[str, str | None]]) -> pl.DataFrame:
    names = dict.fromkeys(["path", "text", *(name for record in records for name in record)])
    return pl.DataFrame(
        [string_series(name, [record.get(name) for record in records]) for name in names]
    )


def _losses_note(files: list[File]) -> str:
    loss = next(part for part in files[0].left_out if part.is_loss)
    first = Message(f"Left out {loss.size} of {files[0].path!r}.", loss.reason)
    if len(files) == 1:
        return first
    return Message(f"Could read only part of {counted(len(files), 'file')}.", first)
