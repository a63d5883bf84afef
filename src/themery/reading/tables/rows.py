"""The table in the rows of a CSV file or a sheet."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest

import polars as pl

from themery.core.errors import InputError
from themery.core.messages import counted, listed
from themery.core.sizes import SIZES
from themery.reading import limits
from themery.reading.columns import distinct_names
from themery.reading.sharing import ShardError
from themery.reading.table import FIRST_ROWS, Options, Table, is_blank, rows_that_fit, string_series
from themery.reading.tables.cells import Row, filled, is_value
from themery.reading.tables.header import MOST_ROWS_ABOVE, first_rows, header_of
from themery.runtime.mmap_strings import MappedStrings, batches_of, stacked

_FEWEST_ROWS = 256
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|итого|合计|合計", re.IGNORECASE)
_FOOTNOTE = re.compile(r"\s*(sources?|notes?|quelle|fuente|fonte|来源|注)\s*[:：]", re.IGNORECASE)


# Rows as columns, and how many of them there are before the empty lines at the end.
Gathered = tuple[pl.DataFrame, int]


class RowTooLongError(Exception):
    """A row has a value beyond the header's last column."""

    def __init__(self, row: Row, width: int) -> None:
        self.row = row
        self.width = width


def table_of_rows(
    rows: Iterable[Row],
    name: str,
    options: Options,
    read_shards: Callable[[list[str], int], Iterable[Gathered]] | None = None,
) -> Table:
    """Find the header, and gather what is below it. An empty list is a line with nothing on it.

    `read_shards(names, n)` is tried first for the rows after the first `n`.
    """
    rows = iter(rows)
    head = first_rows(rows, name, options.header_row)
    if not any(map(filled, head)):
        raise InputError(f"{name} is empty.")
    header = header_of(head, name, options)
    body = head[header.start :]
    names = distinct_names(header.names)
    gathered = None
    if read_shards is not None:
        with suppress(ShardError):
            parts = chain(
                [gather(body, names, name, MappedStrings())], read_shards(names, len(head))
            )
            gathered = _joined(parts, name, options.shelf)
    frame, last_written = gathered or gather(chain(body, rows), names, name, options.shelf)
    spare = [
        column.name
        for column, given in zip(frame, header.names, strict=True)
        if not given.strip() and is_blank(column).all()
    ]
    frame = frame.head(last_written).drop(spare)

    table = Table(name, frame, notes=header.notes)
    first = header.start + 1
    table.rows = pl.int_range(first, first + frame.height, eager=True).alias("row")
    table.files[0].left_out += header.left_out
    table.questions = dict(zip(names, header.questions, strict=False))
    table.open_ended = [names[position] for position in header.open_ended]
    if frame.width > 1:  # In a table of one column, a blank row is a blank document.
        _drop_extra_rows(table)
    if frame.width:
        _drop_closing_row(table)
    return table


def gather(rows: Iterable[Row], names: list[str], name: str, shelf: MappedStrings) -> Gathered:
    """The rows as columns of strings, with only a batch held as Python lists at a time."""
    rows = iter(rows)
    width = len(names)
    most_rows = max(SIZES.table_batch_cells // width, _FEWEST_ROWS)
    last_written = 0

    def parts() -> Iterator[pl.DataFrame]:
        nonlocal last_written
        count = 0
        wanted = FIRST_ROWS
        while True:
            batch: list[Row] = []
            try:
                batch.extend(islice(rows, wanted))
            finally:  # Of two faults, the earlier is named.
                _check_widths(batch, width)
            if any(batch):
                n_empty_at_end = next(at for at, row in enumerate(reversed(batch)) if row)
                last_written = count + len(batch) - n_empty_at_end
            count += len(batch)
            limits.check_table(count, width, name)
            part = frame_of_rows(batch, names)
            yield part
            if len(batch) < wanted:
                return
            wanted = min(rows_that_fit(part), most_rows)

    return shelf.gather(parts()), last_written


def _check_widths(rows: list[Row], width: int) -> None:
    if max(map(len, rows), default=0) <= width:
        return
    for row in rows:
        if any(map(str.strip, row[width:])):
            raise RowTooLongError(row, width)


def _joined(parts: Iterable[Gathered], name: str, shelf: MappedStrings) -> Gathered:
    frames = []
    count = last_written = 0
    for frame, written in parts:
        last_written = count + written if written else last_written
        count += frame.height
        limits.check_table(count, frame.width, name)
        frames.append(shelf.gather([frame]))
    return stacked(frames), last_written


def frame_of_rows(rows: list[Row], names: list[str]) -> pl.DataFrame:
    """A column of strings for each name. Short rows are padded, and long ones cut."""
    # The names go first so that every column is there, even with no rows.
    columns = islice(zip_longest(names, *rows), len(names))
    return pl.DataFrame([string_series(cells[0], cells[1:]) for cells in columns])


def _footnotes(frame: pl.DataFrame, blank: pl.Series) -> list[int]:
    """The rows after the last gap, if they are lone cells that start as "Source: ..." does."""
    written = (~blank).arg_true()
    gaps = blank.head(written[-1] if len(written) else 0).arg_true()
    if gaps.is_empty() or not 0 < written[-1] - gaps[-1] <= MOST_ROWS_ABOVE:
        return []
    rows = list(range(gaps[-1] + 1, written[-1] + 1))
    alone = all(filled([cell or "" for cell in frame.row(row)]) == [0] for row in rows)
    return rows if alone and _FOOTNOTE.match(frame.item(rows[0], 0)) else []


def _drop_extra_rows(table: Table) -> None:
    """Drop what is no document: blank rows, the header again, and footnotes."""
    frame = table.frame
    written = pl.any_horizontal(pl.all().str.contains(r"\S").fill_null(False))
    named = pl.all_horizontal(pl.nth(at).eq_missing(name) for at, name in enumerate(frame.columns))
    blank, header = stacked(
        [rows.select(blank=~written, header=named) for rows in batches_of(frame)]
    )
    below = pl.repeat(False, frame.height, eager=True)
    if footnotes := _footnotes(frame, blank):
        below = below.scatter(footnotes, True)
        firsts = listed([frame.item(row, 0) for row in footnotes])
        count = counted(len(footnotes), "row")
        table.notes.append(f"Left out {count} below the table in {table.name}: {firsts}.")
        table.record(below, "It is a note below the table.", is_loss=False)
    extra = blank | header | below
    kept = (~extra).arg_true()
    end = kept[-1] + 1 if len(kept) else 0
    for mask, noun, reason in (
        (blank.head(end), "wholly blank row", "It is blank."),
        (header, "repeated header", "It repeats the header."),
    ):
        if mask.any():
            table.notes.append(f"Left out {counted(int(mask.sum()), noun)} of {table.name}.")
            table.record(mask, reason, is_loss=False)
    table.remove(extra)


def _drop_closing_row(table: Table) -> None:
    """Drop a row of totals, or the fence of a table that was copied from a chat."""
    frame = table.frame
    if frame.height < 2:
        return
    first, *rest = [cell.strip() for cell in frame.row(-1) if cell and cell.strip()] or [""]
    is_total = _TOTAL.fullmatch(first) and rest and all(map(is_value, rest))
    has_gaps = len(rest) + 1 < frame.width
    if (is_total and has_gaps) or (first == "```" and not rest):
        note = f"Left out the last row of {table.name}, {first!r}, which is not a document."
        table.notes.append(note)
        last = pl.int_range(frame.height, eager=True) == frame.height - 1
        table.record(last, "It closes the table.", is_loss=False)
        table.remove(last)
