"""The header of a CSV file or a sheet, and the table of the rows below it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest

import polars as pl

from themery.core.errors import InputError
from themery.core.messages import counted, listed
from themery.reading import limits
from themery.reading.columns import KNOWN_NAMES, distinct_names, name_key
from themery.reading.sharing import ShardError
from themery.reading.table import FIRST_ROWS, Options, Table, is_blank, rows_that_fit, string_series
from themery.runtime.mmap_strings import Shelf, batches_of, stacked

Row = list[str]

MOST_ROWS_ABOVE = 30
_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")
_YEAR = re.compile(r"(?:19|20)\d\d")
# What a form asks beside its open questions, whose wording may read as prose.
_FORM_FIELDS = frozenset(("name", "age", "email", "emailaddress", "gender", "respondent"))

SAMPLE_ROWS = 2 * MOST_ROWS_ABOVE
_BATCH_CELLS = 8192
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
    head = first_rows(rows, name)
    if not any(map(filled, head)):
        raise InputError(f"{name} is empty.")
    header, start, notes = split_header(head, options.columns, name)
    body = head[start:]
    names = distinct_names(header)
    gathered = None
    if read_shards is not None:
        with suppress(ShardError):
            parts = chain([gather(body, names, name, Shelf())], read_shards(names, len(head)))
            gathered = _joined(parts, name, options.shelf)
    frame, last_written = gathered or gather(chain(body, rows), names, name, options.shelf)
    spare = [
        column.name
        for column, given in zip(frame, header, strict=True)
        if not given.strip() and is_blank(column).all()
    ]
    frame = frame.drop(spare)
    if frame.width == 1:
        # Here a blank row is a blank document, and later rows must keep their numbers.
        frame = frame.head(last_written)
        is_fenced = frame.height and frame.item(-1, 0) == "```"
        return Table(name, frame.head(-1) if is_fenced else frame, notes=notes)
    return Table(name, _without_extra_rows(frame, name, notes), notes=notes)


def split_header(head: list[Row], expected: Sequence[str], name: str) -> tuple[Row, int, list[str]]:
    """The header, blank if there is none; the position of the first document; and notes."""
    used = [position for position, row in enumerate(head) if filled(row)]
    gap_after_first = used[1:2] != [used[0] + 1]
    found = find_header([head[position] for position in used], expected, gap_after_first)
    if found is None:
        width = max(map(len, head))
        note = f"{name} seems to have no header, so its first row is a document."
        return [""] * width, used[0] if width > 1 else 0, [note]
    notes = []
    if found:
        above = listed([head[position][filled(head[position])[0]] for position in used[:found]])
        notes.append(f"Left out {counted(found, 'row')} above the header of {name}: {above}.")
    start = used[found] + 1
    if start + 1 in used and head[start + 1][0].startswith('{"ImportId":'):
        notes.append(f"Left out the two rows of question details that Qualtrics put in {name}.")
        start += 2
    return head[used[found]], start, notes


def first_rows(rows: Iterable[Row], name: str) -> list[Row]:
    """As many rows as it takes to find the header."""
    head = []
    count = 0
    for row in rows:
        limits.COLUMNS.check(len(row), name)
        is_used = any(map(str.strip, row))
        head.append(row if is_used else row[:1])
        count += is_used
        if count == SAMPLE_ROWS:
            break
        limits.ROWS.check(len(head), name)
    return head


def gather(rows: Iterable[Row], names: list[str], name: str, shelf: Shelf) -> Gathered:
    """The rows as columns of strings, with only a batch held as Python lists at a time."""
    rows = iter(rows)
    width = len(names)
    most_rows = max(_BATCH_CELLS // width, _FEWEST_ROWS)
    last_written = 0

    def parts() -> Iterator[pl.DataFrame]:
        nonlocal last_written
        count = 0
        wanted = FIRST_ROWS
        while True:
            batch = []
            for row in islice(rows, wanted):
                if len(row) > width and any(map(str.strip, row[width:])):
                    raise RowTooLongError(row, width)
                batch.append(row)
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


def _joined(parts: Iterable[Gathered], name: str, shelf: Shelf) -> Gathered:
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


def _without_extra_rows(frame: pl.DataFrame, name: str, notes: list[str]) -> pl.DataFrame:
    """Drop what is no document: blank rows, the header again, and a closing total or fence."""
    if not frame.width:
        return frame
    written = pl.any_horizontal(pl.all().str.contains(r"\S").fill_null(False))
    named = pl.all_horizontal(pl.nth(at).eq_missing(name) for at, name in enumerate(frame.columns))
    blank, header = stacked(
        [rows.select(blank=~written, header=named) for rows in batches_of(frame)]
    )
    kept = ~(blank | header)
    if footnotes := _footnotes(frame, blank):
        kept = kept.scatter(footnotes, False)
        first = listed([frame.item(row, 0) for row in footnotes])
        notes.append(
            f"Left out {counted(len(footnotes), 'row')} below the table in {name}: {first}."
        )
    end = int(kept.arg_true()[-1]) + 1 if kept.any() else 0
    for mask, noun in ((blank, "wholly blank row"), (header, "repeated header")):
        if count := int(mask.head(end).sum()):
            notes.append(f"Left out {counted(count, noun)} of {name}.")
    frame = frame if kept.all() else frame.filter(kept)
    if frame.height > 1:
        first, *rest = [cell.strip() for cell in frame.row(-1) if cell and cell.strip()] or [""]
        is_total = _TOTAL.fullmatch(first) and rest and all(map(is_value, rest))
        has_gaps = len(rest) + 1 < frame.width
        if (is_total and has_gaps) or (first == "```" and not rest):
            notes.append(f"Left out the last row of {name}, {first!r}, which is not a document.")
            return frame.head(-1)
    return frame


def filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if cell.strip()]


def has_known_name(row: Row, expected: Sequence[str]) -> bool:
    keys = {name_key(cell) for cell in row if len(cell) < 1000}
    return not (keys.isdisjoint(KNOWN_NAMES) and keys.isdisjoint(map(name_key, expected)))


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, which a column's name seldom is."""
    return _VALUE.fullmatch(cell.strip()) is not None


def is_prose(cell: str) -> bool:
    """Whether a cell reads as a document. A survey's question is a name, however long."""
    cell = cell.strip()
    if cell.endswith(("?", ":", "？", "：")):
        return False
    words = len(cell.split()) + len(re.findall("[\u0e00-\u0eff\u3040-\u9fff]", cell)) / 2
    return words > 4 or len(cell) > 60 or (words > 1 and cell.endswith((".", "!", "。", "！")))


def find_header(rows: list[Row], expected: Sequence[str], gap_after_first: bool) -> int | None:
    """The header's position among the first rows that are not blank; None when there is none."""
    if len({position for row in rows for position in filled(row)}) == 1:
        cells = [[row[filled(row)[0]]] for row in rows]
        return _header_of_one_column(cells, expected, gap_after_first)
    below = rows[len(rows) // 2 :]
    uses = Counter(position for row in below for position in filled(row))
    # The first column is not counted: an index that a data frame saved has no name.
    usual = {position for position, count in uses.items() if position and 2 * count > len(below)}
    top = rows[:MOST_ROWS_ABOVE]
    known = [_known_names(row, rows, expected) for row in top]
    full = [filled(row) != [0] and usual <= set(filled(row)) for row in top]
    for position, row in enumerate(top):
        if not full[position] and not (known[position] and len(filled(row)) > 1):
            continue
        # Export details, such as "Author, Ana", can look like a header until the real one comes.
        enough = known[position] + 1 if full[position] else max(known[position], 1)
        for later in range(position + 1, min(position + 8, len(top))):
            is_plain = not (full[position] and any(map(is_prose, top[later])))
            if full[later] and is_plain and known[later] >= max(enough, 1 + full[position]):
                return later
        if known[position] or _names_columns(row, rows[position + 1 :]):
            return position
        above = top[position - 1] if position else []
        return (
            position - 1
            if len(filled(above)) > 1 and _names_columns(above, rows[position:])
            else None
        )
    return 0 if _names_columns(rows[0], rows[1:]) else None


def _known_names(row: Row, rows: list[Row], expected: Sequence[str]) -> int:
    """A word such as "comment" is a value, not a name, when it recurs in its column."""
    if _has_values(row):
        return 0
    others = [other for other in rows if other != row]
    return sum(
        has_known_name([cell], expected)
        and not any(other[at : at + 1] == [cell] for other in others)
        for at, cell in enumerate(row)
    )


def _header_of_one_column(
    rows: list[Row], expected: Sequence[str], gap_after_first: bool
) -> int | None:
    start = next((at for at, row in enumerate(rows) if not is_remark(row)), 0)
    if has_known_name(rows[start], expected):
        return start
    if len(rows) > start + 2 and not rows[start][0].endswith((".", "?")):
        second, rest = rows[start + 1], rows[start + 2 :]
        stands_out = not is_prose(second[0]) and 2 * sum(is_prose(row[0]) for row in rest) > len(
            rest
        )
        is_titled = gap_after_first and stands_out and " " in rows[start][0].strip()
        if is_titled or has_known_name(second, expected):
            return start + 1
    return start if _names_columns(rows[start], rows[start + 1 :]) else None


def is_remark(row: Row) -> bool:
    """Whether a row is an export's comment, or the fence of a table copied from a chat."""
    return len(row) == 1 and row[0].startswith(("# ", "```"))


def _has_values(row: Row) -> bool:
    values = [cell.strip() for cell in row if is_value(cell)]
    are_years = len(values) > 1 and all(map(_YEAR.fullmatch, values))
    return bool(values) and not are_years and 4 * len(values) >= len(filled(row))


def _names_columns(row: Row, below: list[Row]) -> bool:
    cells = filled(row)
    if [row[position].strip() for position in cells] == [str(n) for n in range(len(cells))]:
        return True  # A data frame's default names.
    columns = {
        position: [other[position] for other in below if "".join(other[position : position + 1])]
        for position in cells
    }
    for position, values in columns.items():
        if values and not is_value(row[position]) and all(map(is_value, values)):
            return True
    is_form = not _FORM_FIELDS.isdisjoint(name_key(row[position]) for position in cells)
    if _has_values(row) or (not is_form and any(is_prose(row[position]) for position in cells)):
        return False
    return not any(row[position] in values for position, values in columns.items())
