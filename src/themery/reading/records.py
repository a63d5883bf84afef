"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from themery.core.errors import InputError
from themery.reading import limits
from themery.reading.frames import cell_text
from themery.reading.names import KNOWN_NAMES, MAIN_TEXT_NAMES, TEXT_NAMES, distinct_names, name_key
from themery.reading.streams import Stream
from themery.reading.table import Options, Table, encodable, string_series

_BATCH_ROWS = 512
_BETWEEN_VALUES = re.compile(r"[\s,]*")
# Not strict: people leave raw tabs and line ends inside strings.
_DECODER = json.JSONDecoder(strict=False)


def read_json(stream: Stream, options: Options) -> Table:
    notes: list[str] = []
    try:
        with stream.text() as lines:
            values = _values(lines, stream.name)
            first = list(islice(values, 2))
            if not first:
                raise InputError(f"{stream.name} is empty.")
            if len(first) == 1:
                records = _under_header(_records_in(first.pop(), options, stream.name, notes))
            else:
                records = chain(first, values)
            return Table(stream.name, frame_of_records(records, stream.name), notes=notes)
    except RecursionError:
        raise limits.JSON_DEPTH.error(stream.name) from None


def _values(lines: Iterator[str], name: str) -> Iterator[Any]:
    """The file's JSON values: a line at a time while that works, then the rest as a whole."""
    for number, line in enumerate(lines, 1):
        try:
            yield _DECODER.decode(line)
        except ValueError:
            if line.strip():
                yield from _values_in("".join(chain([line], lines)), number, name)


def _values_in(text: str, first_line: int, name: str) -> Iterator[Any]:
    position = 0
    while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
        try:
            value, position = _DECODER.raw_decode(text, gap.end())
        except ValueError as error:
            line = first_line + text.count("\n", 0, getattr(error, "pos", gap.end()))
            start = first_line + text.count("\n", 0, gap.end())
            within = f", in the value that starts on line {start:,}" if start < line else ""
            reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
            message = f"{name} is not valid JSON at line {line:,}{within}: {reason}."
            raise InputError(message) from None
        yield value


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
    if found and all(isinstance(part, list) and len(part) == len(found) for part in parts):
        if not isinstance(found[0], dict if len(parts) > 1 else dict | list):
            return (dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True))
    elif parts and all(isinstance(part, dict) for part in parts):
        if named and all(part.keys() == parts[0].keys() for part in parts):
            return ({column: value[column][row] for column in value} for row in parts[0])
        if len(parts) > 1 and any(all(key in part for part in parts) for key in parts[0]):
            return ({"key" if "id" in part else "id": key} | part for key, part in value.items())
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


def _lists_in(value: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, part in value.items():
        if isinstance(part, list):
            yield prefix + key, part
        elif isinstance(part, dict) and prefix.count(".") < 3:
            yield from _lists_in(part, f"{prefix}{key}.")


def frame_of_records(records: Iterable[Any], name: str) -> pl.DataFrame:
    """A row of strings for each record. Nested objects become columns such as `user.name`."""
    records = iter(records)
    keys: dict[str, None] = {}
    parts, count = [], 0
    while batch := [_flat(record, name) for record in islice(records, _BATCH_ROWS)]:
        count += len(batch)
        present = dict.fromkeys(chain.from_iterable(batch))
        keys.update(present)
        limits.check_table(count, len(keys), name)
        columns = {
            encodable(key): string_series("", [row.get(key) for row in batch]) for key in present
        }
        parts.append(pl.DataFrame(columns, height=len(batch)))
    if not keys:
        return pl.DataFrame({"text": string_series("", [None] * count)})
    frame = pl.concat(parts, how="diagonal", rechunk=False)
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
            columns[key] = columns[key].zip_with(column.is_null(), column)
        else:
            columns[f" {column.name}"] = column
    return pl.DataFrame(list(columns.values()))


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
