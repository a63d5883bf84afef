"""Finding the header of a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from themery.core.advice import Advice, Setting
from themery.core.errors import InputError
from themery.core.messages import counted, listed
from themery.reading import limits
from themery.reading.columns import KNOWN_NAMES, name_key
from themery.reading.ledger import LeftOut
from themery.reading.table import Options
from themery.reading.tables.cells import Row, filled, is_prose, is_value
from themery.reading.tables.surveys import Heading, heading_at, survey_heading

MOST_ROWS_ABOVE = 30
SAMPLE_ROWS = 2 * MOST_ROWS_ABOVE
_ROWS_SEARCHED = 1000
_YEAR = re.compile(r"(?:19|20)\d\d")
# What a form asks beside its open questions, whose wording may read as prose.
_FORM_FIELDS = frozenset(("name", "age", "email", "emailaddress", "gender", "respondent"))


@dataclass
class Header:
    """The top of a table.

    Attributes:
        names: Of the columns; blank if there is no header.
        start: The position of the first document among all the rows.
        questions: The wording of each column's question, where a row under the header gave it.
        open_ended: The positions of the columns that are marked as open questions.
    """

    names: Row
    start: int
    questions: Row = field(default_factory=list)
    open_ended: tuple[int, ...] = ()
    notes: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def header_of(head: list[Row], name: str, options: Options) -> Header:
    """The header among the first rows: in the row that the user gave, or where it seems to be."""
    # Older exports from SurveyMonkey have a null character in each blank cell of the header.
    head = [[cell.strip("\0") for cell in row] for row in head]
    used = [position for position, row in enumerate(head) if filled(row)]
    if not used:
        raise InputError(f"{name} is empty.")
    heading = _heading([head[position] for position in used], used, name, options)
    if heading is None:
        width = max(map(len, head))
        header = Header([""] * width, used[0] if width > 1 else 0)
        if options.header_row is None:
            header.notes.append(f"{name} seems to have no header, so its first row is a document.")
        return header
    end = heading.position + heading.n_below
    header = Header(heading.names, used[end] + 1, heading.questions, heading.open_ended)
    for positions, place, reason in (
        (used[: heading.position], "above", "It is above the header."),
        (used[heading.position + 1 : end + 1], "under", "It describes the columns."),
    ):
        if positions:
            firsts = listed([head[position][filled(head[position])[0]] for position in positions])
            count = counted(len(positions), "row")
            header.notes.append(f"Left out {count} {place} the header of {name}: {firsts}.")
            numbers = [position + 1 for position in positions]
            header.left_out.append(LeftOut("row", reason, numbers, is_loss=False))
    return header


def _heading(rows: list[Row], used: list[int], name: str, options: Options) -> Heading | None:
    if options.header_row == 0:
        return None
    survey = survey_heading(rows, options.header_row or MOST_ROWS_ABOVE)
    if options.header_row is None:
        gap_after_first = used[1:2] != [used[0] + 1]
        position = (
            survey.position if survey else find_header(rows, options.columns, gap_after_first)
        )
    elif options.header_row - 1 in used:
        position = used.index(options.header_row - 1)
    else:
        raise InputError(f"Row {options.header_row:,} of {name} is blank, so it is no header.")
    if position is None:
        return None
    return survey if survey and survey.position == position else heading_at(rows, position)


def refuse_late_header(rows: Iterable[Row], name: str, expected: Sequence[str]) -> None:
    """Refuse a table that starts further down than a header is looked for."""
    numbered = [(n, row) for n, row in enumerate(islice(rows, _ROWS_SEARCHED), 1) if filled(row)]
    widths = [len(filled(row)) for _, row in numbered]
    widest_above = max(widths[:MOST_ROWS_ABOVE], default=0)
    position = next((at for at, width in enumerate(widths) if width > widest_above), None)
    if position is None:
        return
    number, header = numbered[position]
    below = [row for _, row in numbered[position + 1 : position + 21]]
    is_regular = all(len(row) == len(header) for row in below)
    is_full = 2 * sum(len(filled(row)) > widest_above for row in below) > len(below)
    is_named = has_known_name(header, expected) or not any(map(is_prose, header))
    if is_regular and is_full and is_named and _names_columns(header, below):
        raise InputError(
            f"The header of {name} seems to be in row {number:,}, but one is looked for under at "
            f"most {MOST_ROWS_ABOVE - 1} other rows.",
            Advice("Use {}.", Setting("header_row", number)),
        )


def first_rows(rows: Iterable[Row], name: str, header_row: int | None) -> list[Row]:
    """As many rows as it takes to find the header."""
    head = []
    count = 0
    for row in rows:
        limits.COLUMNS.check(len(row), name)
        is_used = any(map(str.strip, row))
        head.append(row if is_used else row[:1])
        count += is_used and len(head) >= (header_row or 0)
        if count == SAMPLE_ROWS:
            break
        limits.ROWS.check(len(head), name)
    return head


def has_known_name(row: Row, expected: Sequence[str]) -> bool:
    keys = {name_key(cell) for cell in row if len(cell) < 1000}
    return not (keys.isdisjoint(KNOWN_NAMES) and keys.isdisjoint(map(name_key, expected)))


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
    is_form = is_form or _asks_questions(row, columns)
    if _has_values(row) or (not is_form and any(is_prose(row[position]) for position in cells)):
        return False
    return not any(row[position] in values for position, values in columns.items())


def _asks_questions(row: Row, columns: dict[int, list[str]]) -> bool:
    """Whether several cells ask what those below them answer, beside one that is a plain name."""

    def asks(cell: str) -> bool:
        return "?" in cell or "？" in cell

    n_questions = sum(
        asks(row[position]) and len(values) > 1 and 10 * sum(map(asks, values)) <= len(values)
        for position, values in columns.items()
    )
    has_name = any(not asks(row[position]) and not is_prose(row[position]) for position in columns)
    return n_questions > 1 and has_name
