"""What the cells of a row look like."""

import re

Row = list[str]

_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*(?i:[ap]m)?")


def cell_at(row: Row, position: int) -> str:
    """A trimmed cell, which is blank past the end of a short row."""
    return row[position].strip() if position < len(row) else ""


def filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if cell.strip()]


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
