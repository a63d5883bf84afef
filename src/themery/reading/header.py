"""Finding the header among the first rows of a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence

from themery.reading.names import KNOWN_NAMES, name_key

Row = list[str]

MOST_ROWS_ABOVE = 30
_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")
_YEAR = re.compile(r"(?:19|20)\d\d")
# What a form asks beside its open questions, whose wording may read as prose.
_FORM_FIELDS = frozenset(("name", "age", "email", "emailaddress", "gender", "respondent"))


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
