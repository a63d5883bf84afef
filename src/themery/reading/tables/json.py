"""JSON and JSON Lines."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import polars as pl

from themery.core.errors import InputError
from themery.core.sizes import SIZES
from themery.reading import limits
from themery.reading.columns import (
    KNOWN_NAMES,
    MAIN_TEXT_NAMES,
    TEXT_NAMES,
    distinct_names,
    name_key,
)
from themery.reading.line_reader import LineRecords, SizedRecord
from themery.reading.sharing import ShardError, read_stretches
from themery.reading.streams import Stream
from themery.reading.table import (
    FIRST_ROWS,
    Options,
    Table,
    cell_text,
    encodable,
    rows_that_fit,
    string_series,
)
from themery.runtime.mmap_strings import MappedStrings, map_batches, stacked

_BETWEEN_VALUES = re.compile(r"[\s,]*")
# Not strict: people leave raw tabs and line ends inside strings.
_DECODER = json.JSONDecoder(strict=False)


def read(stream: Stream, options: Options) -> Table:
    notes: list[str] = []
    try:
        is_array = stream.read_text(1000).lstrip().startswith("[") and options.format == "json"
        if is_array:
            limits.WHOLE_BYTES.check(stream.size, stream.name)
        with stream.text() as lines:
            values = _values(
                lines, stream.name, stream.size if is_array else SIZES.json_window_characters
            )
            first = list(islice(values, 2))
            if not first:
                raise InputError(f"{stream.name} is empty.")
            if len(first) == 1:
                records = _under_header(_records_in(first.pop(), options, stream.name, notes))
            else:
                records = chain(first, values)
                with suppress(ShardError):
                    parts = read_stretches(_parse_stretch, stream, options)
                    return Table(stream.name, _frame_of(parts, stream.name, options.shelf))
            frame = frame_of_records(records, stream.name, options.shelf)
            return Table(stream.name, frame, notes=notes)
    except RecursionError:
        raise limits.JSON_DEPTH.error(stream.name) from None


def _parse_stretch(lines: Iterator[str], _: bool) -> pl.DataFrame:
    return stacked(
        list(_parts(_values(io.StringIO("".join(lines)), "", SIZES.json_window_characters), ""))
    )


def _values(lines: IO[str], name: str, window: int) -> Iterator[Any]:
    """The file's JSON values: a line at a time while that works, then a window at a time."""
    for number, line in enumerate(iter(partial(lines.readline, limits.WHOLE_BYTES.most), ""), 1):
        try:
            yield _DECODER.decode(line)
        except ValueError:
            if line.strip():
                yield from _values_from(line, lines, number, name, window)


def _values_from(
    text: str, lines: IO[str], first_line: int, name: str, window: int
) -> Iterator[Any]:
    """The values in `text` and the lines after it. The window grows for one that is larger."""
    while True:
        limits.WHOLE_BYTES.check(len(text), f"A value in {name}")
        before = len(text)
        text += lines.read(max(window, 3 * before)) + lines.readline()
        is_last, position = len(text) - before < window, 0
        while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
            try:
                value, position = _DECODER.raw_decode(text, gap.end())
            except ValueError as error:
                at = getattr(error, "pos", gap.end())
                reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
                if not is_last and (at >= len(text) or reason.startswith("Unterminated")):
                    break
                line = first_line + text.count("\n", 0, at)
                start = first_line + text.count("\n", 0, gap.end())
                within = f", in the value that starts on line {start:,}" if start < line else ""
                message = f"{name} is not valid JSON at line {line:,}{within}: {reason}."
                raise InputError(message) from None
            yield value
        if is_last:
            return
        first_line, text = first_line + text.count("\n", 0, position), text[position:]


def _records_in(value: Any, options: Options, name: str, notes: list[str]) -> Iterable[Any]:
    """The records of a file that is one value, in any of the shapes that programs write."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    parts = list(value.values())
    expected = set(map(name_key, options.columns))
    known = KNOWN_NAMES | expected
    named = [part for key, part in value.items() if name_key(key) in known]
    # A wrapper often has a "message" or a "description" too, so only the plainest names count.
    text_keys = {*(TEXT_NAMES if options.format == "jsonl" else MAIN_TEXT_NAMES), *expected}
    if any(isinstance(part, str) and name_key(key) in text_keys for key, part in value.items()):
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = distinct_names(map(str, value["columns"]))
        if all(isinstance(row, list) and len(row) == len(names) for row in value["data"]):
            return (dict(zip(names, row, strict=True)) for row in value["data"])
    path, found = max(_lists_in(value, ""), key=lambda item: len(item[1]), default=("", []))
    wrapped = max(_records_by_id(value, ""), key=lambda item: len(item[1]), default=None)
    if wrapped and len(wrapped[1]) >= max(len(found), len(parts) + 1):
        notes.append(f"Read the records under {wrapped[0]!r} in {name}.")
        return _with_ids(wrapped[1])
    if found and all(isinstance(part, list) and len(part) == len(found) for part in parts):
        if not isinstance(found[0], dict if len(parts) > 1 else dict | list):
            return (dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True))
    elif parts and all(isinstance(part, dict) for part in parts):
        if named and all(part.keys() == parts[0].keys() for part in parts):
            return ({column: value[column][row] for column in value} for row in parts[0])
        if _are_records(parts):
            return _with_ids(value)
    if found and (isinstance(found[0], dict) or not any(isinstance(part, str) for part in named)):
        notes.append(f"Read the list {path!r} in {name}, which is its longest.")
        return found
    if not named and len(parts) > 1 and all(isinstance(part, str | None) for part in parts):
        return ({"id": key, "text": text} for key, text in value.items())
    return [value]


def _under_header(records: Iterable[Any]) -> Iterable[Any]:
    """Arrays below an array of column names, as spreadsheets export them, become records."""
    if not isinstance(records, list) or len(records) < 2:
        return records
    header = records[0]
    if not all(isinstance(row, list) and len(row) <= len(header) for row in records):
        return records
    names = distinct_names(map(str, header))
    # Lists of tokens look alike, but the first is seldom the longest and holds such a name.
    if KNOWN_NAMES.isdisjoint(map(name_key, names)):
        return records
    return (dict(zip(names, row, strict=False)) for row in records[1:])


def _are_records(parts: list[Any]) -> bool:
    if len(parts) < 2 or not all(isinstance(part, dict) for part in parts):
        return False
    return any(all(key in part for part in parts) for key in parts[0])


def _with_ids(records: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return ({"key" if "id" in part else "id": key} | part for key, part in records.items())


def _records_by_id(value: dict[str, Any], prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The objects inside a wrapper whose values are all records."""
    for key, part in value.items():
        if isinstance(part, dict) and _are_records(list(part.values())):
            yield prefix + key, part
        elif isinstance(part, dict) and prefix.count(".") < 3:
            yield from _records_by_id(part, f"{prefix}{key}.")


def _lists_in(value: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, part in value.items():
        if isinstance(part, list):
            yield prefix + key, part
        elif isinstance(part, dict) and prefix.count(".") < 3:
            yield from _lists_in(part, f"{prefix}{key}.")


def frame_of_records(
    records: Iterable[Any], name: str, shelf: MappedStrings | None = None
) -> pl.DataFrame:
    """A row of strings for each record. Nested objects become columns such as `user.name`."""
    return _frame_of(_parts(records, name), name, shelf or MappedStrings())


def _parts(records: Iterable[Any], name: str) -> Iterator[pl.DataFrame]:
    """The records as one or more frames, each with the keys that it has."""
    records, wanted = iter(records), FIRST_ROWS
    while True:
        batch = [_flat(record, name) for record in islice(records, wanted)]
        present = dict.fromkeys(chain.from_iterable(batch))
        limits.COLUMNS.check(len(present), name)
        columns = {
            encodable(key): string_series("", [row.get(key) for row in batch]) for key in present
        }
        part = pl.DataFrame(columns, height=len(batch))
        yield part
        if len(batch) < wanted:
            return
        wanted = min(rows_that_fit(part), SIZES.json_batch_rows)


def _frame_of(parts: Iterable[pl.DataFrame], name: str, shelf: MappedStrings) -> pl.DataFrame:
    frame = shelf.gather(limits.checked(parts, name))
    if not frame.width:
        return pl.DataFrame({"text": string_series("", [None] * frame.height)})
    frame.columns = distinct_names(frame.columns)
    return _with_spellings_merged(frame)


def _with_spellings_merged(frame: pl.DataFrame) -> pl.DataFrame:
    """Keys such as `Text` and `text` are one column, unless some record has both."""
    columns: dict[str, pl.Series] = {}
    for column in frame:
        key = name_key(column.name)
        if key not in columns:
            columns[key] = column
        elif (columns[key].is_null() | column.is_null()).all():
            columns[key] = map_batches(_either, pl.DataFrame([columns[key], column]))
        else:
            columns[f" {column.name}"] = column
    return pl.DataFrame(list(columns.values()))


def _either(pair: pl.DataFrame) -> pl.Series:
    first, second = pair
    return first.zip_with(second.is_null(), second)


def _flat(record: Any, name: str, prefix: str = "", depth: int = 1) -> dict[str, str | None]:
    if not isinstance(record, dict):
        return {} if record is None else _flat({"text": record}, name)
    if depth > 1:
        limits.JSON_DEPTH.check(depth, name)
    row: dict[str, str | None] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            row.update(_flat(value, name, f"{prefix}{key}.", depth + 1))
        else:
            if isinstance(value, list):
                limits.JSON_DEPTH.check(depth + _depth_of(value), name)
            row[f"{prefix}{key}"] = cell_text(value)
    return row


def _depth_of(value: list[Any] | dict[str, Any]) -> int:
    parts = value.values() if isinstance(value, dict) else value
    return 1 + max((_depth_of(part) for part in parts if isinstance(part, list | dict)), default=0)


class JsonRecords(LineRecords):
    def parse(self, lines: list[str], is_last: bool) -> Iterator[SizedRecord]:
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
