"""Finding the header among the first rows of a CSV file or a sheet."""

import re
from collections.abc import Sequence

from themery.reading.names import KNOWN_NAMES, name_key

Row = list[str]

MOST_ROWS_ABOVE = 30
_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")
_YEAR = re.compile(r"(?:19|20)\d\d")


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


def find_header(rows: list[Row], expected: Sequence[str]) -> int | None:
    """The header's position among the first rows that are not blank; None when there is none."""
    below = rows[len(rows) // 2 :]
    uses = [position for row in below for position in filled(row)]
    usual = {position for position in set(uses) if 2 * uses.count(position) > len(below)}
    top = rows[:MOST_ROWS_ABOVE]
    if len(set(uses)) == 1 and all(len(filled(row)) == 1 for row in rows):
        return _header_of_one_column(top, expected)
    for position, row in enumerate(top):
        cells = filled(row)
        named = has_known_name(row, expected) and not _has_values(row)
        if named and len(cells) > 1 and (len(cells) > 2 or len(usual) < 5):
            return position
        # An index column that a data frame saved has no name.
        if cells and usual - {0} <= set(cells) and (len(cells) > 1 or cells != [0]):
            if _names_columns(row, rows[position + 1 :]) or named:
                return position
            return _header_near(top, position, expected)
    return 0 if _names_columns(rows[0], rows[1:]) else None


def _header_of_one_column(top: list[Row], expected: Sequence[str]) -> int | None:
    if has_known_name(top[0], expected):
        return 0
    if len(top) > 2 and has_known_name(top[1], expected) and not top[0][0].endswith("."):
        return 1
    return 0 if _names_columns(top[0], top[1:]) else None


def _header_near(top: list[Row], full: int, expected: Sequence[str]) -> int | None:
    """The first full row holds values: export details above the header, or the first document."""
    for position in range(full + 1, min(full + 5, len(top))):
        row = top[position]
        if sum(has_known_name([cell], expected) for cell in row) > 1 and not _has_values(row):
            return position
    if full and len(filled(top[full - 1])) > 1 and _names_columns(top[full - 1], top[full:]):
        return full - 1
    return None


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
    if _has_values(row) or any(is_prose(row[position]) for position in cells):
        return False
    return not any(row[position] in values for position, values in columns.items())
