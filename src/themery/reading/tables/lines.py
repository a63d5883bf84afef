"""Text files that hold many documents: one on each line, or one in each paragraph."""

import re
from collections.abc import Iterator
from itertools import groupby

import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.errors import InputError
from themery.core.ledger import rows_where
from themery.reading import limits
from themery.reading.ledger import File
from themery.reading.sharing import ShardError, read_stretches
from themery.reading.streams import Stream
from themery.reading.table import Options, Table, is_blank, string_parts
from themery.reading.tables.header import has_known_name
from themery.runtime.mmap_strings import batches_of, map_batches, stacked

_MALLET_LINE = r"^\s*(?P<id>\S+)[\s,]+(?P<label>[^\s,]+)[\s,]*(?P<text>.*)$"
_MALLET_TABS = r"^(?P<id>[^\t]*)\t(?P<label>[^\t]*)\t(?P<text>.*)$"


def _parts(lines: Iterator[str]) -> Iterator[pl.DataFrame]:
    return string_parts("text", (line.removesuffix("\n") for line in lines))


def _parse_stretch(lines: Iterator[str], _: bool) -> pl.DataFrame:
    return stacked(list(_parts(lines)))


def _column(parts: Iterator[pl.DataFrame], stream: Stream, options: Options) -> pl.Series:
    return options.shelf.gather(limits.checked(parts, stream.name)).to_series()


def read_line_series(stream: Stream, options: Options) -> pl.Series:
    """Every line, up to the last that is not blank."""
    with stream.lines() as file:
        try:
            lines = _column(read_stretches(_parse_stretch, stream, options), stream, options)
        except ShardError:
            lines = _column(_parts(file), stream, options)
    written = (~is_blank(lines)).arg_true()
    if written.is_empty():
        raise InputError(f"{stream.name} is empty.")
    return lines.head(written[-1] + 1)


def read_lines(stream: Stream, options: Options) -> Table:
    note = f"Read each line of {stream.name} as a document."
    frame = read_line_series(stream, options).to_frame()
    return _table(stream, frame, "line", note)


def _table(stream: Stream, frame: pl.DataFrame, unit: str, note: str) -> Table:
    files = [File(stream.path, frame.height, unit)]
    return Table(stream.name, frame, notes=[note], roles={"text": ["text"]}, files=files)


def read_paragraphs(stream: Stream, options: Options) -> Table:
    with stream.lines() as lines:
        runs = groupby(lines, str.isspace)
        paragraphs = ("".join(run).removesuffix("\n") for is_gap, run in runs if not is_gap)
        frame = _column(string_parts("text", paragraphs), stream, options).to_frame()
    if frame.is_empty():
        raise InputError(f"{stream.name} is empty.")
    note = Message(
        f"Read each paragraph of {stream.name} as a document.",
        Advice("{} reads each line.", Setting("format", "lines")),
    )
    return _table(stream, frame, "paragraph", note)


def read_mallet(stream: Stream, options: Options) -> Table:
    """MALLET's text: a name, a label and then the words, with tabs or spaces between them."""
    lines = read_line_series(stream, options)
    blank = is_blank(lines)
    has_tabs = (map_batches(lambda batch: batch.str.contains(_MALLET_TABS), lines) | blank).all()
    pattern = _MALLET_TABS if has_tabs else _MALLET_LINE
    fields = (batch.str.extract_groups(pattern).struct.unnest() for batch in batches_of(lines))
    frame = options.shelf.gather(fields)
    if (broken := frame["id"].is_null() & ~blank).any():
        raise InputError(f"{stream.name} lacks a name and a label in {rows_where(broken)}.")
    note = f"Read {stream.name} as MALLET text: a name, a label and the words on each line."
    table = _table(stream, frame, "line", note)
    table.roles["id"] = ["id"]
    table.record(blank, "It is blank.", is_loss=False)
    table.remove(blank)
    return table


def is_mallet(lines: list[str], options: Options) -> bool:
    """Whether lines start with a distinct name and one of a few labels."""
    has_tabs = all(line.count("\t") == 2 for line in lines)
    fields = [line.split("\t") if has_tabs else line.split(maxsplit=2) for line in lines]
    if len(fields) < (2 if has_tabs else 20) or min(map(len, fields)) < 2:
        return False
    names, labels = ({row[position] for row in fields} for position in (0, 1))
    return (
        len(names) == len(fields)
        and len(labels) <= len(fields) / 2
        and (has_tabs or not any("\t" in line for line in lines))
        and all(re.fullmatch(r"[^\s,;|]*\d[^\s,;|]*(?<![.):])", name) for name in names)
        and not has_known_name(fields[0][:1], options.columns)
    )


def is_wrapped_prose(lines: list[str]) -> bool:
    """Whether blank lines part the paragraphs, and the other line ends only wrap them."""
    lengths = sorted(len(line) for line in lines if line.strip())
    if len(lengths) < 20 or len(lines) - len(lengths) < len(lines) / 25:
        return False
    margin = lengths[len(lengths) * 95 // 100]
    ended = sum(line.rstrip().endswith(tuple(".!?。！？")) for line in lines)
    is_even = 40 <= margin <= 120 and lengths[len(lengths) // 2] > 0.8 * margin
    return is_even and ended < len(lengths) / 2
