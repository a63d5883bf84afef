"""Rows under a header that describe its columns, as survey tools and data catalogues write them."""

import re
from itertools import groupby
from typing import NamedTuple

from themery.reading.columns import name_key
from themery.reading.tables.cells import Row, cell_at, filled, is_prose, is_value
from themery.reading.values import is_missing_mark

_MOST_ROWS = 3
_FEWEST_VALUES = 3
_IMPORT_ID = re.compile(r"""\s*\{\s*['"]+ImportId['"]""")
_QUESTION_CODE = re.compile(r"(?i)[qv]\d+\S*")
_NUMBERED_FIELD = re.compile(r"(?i)v\d+")
_DASHES = re.compile(r"\s*[-–—]+\s*")
_UNNAMED = re.compile(r"Unnamed: \d+")
_OPEN_ENDED = "Open-Ended Response"
_ONE_ANSWER = ("Response", _OPEN_ENDED)


class Heading(NamedTuple):
    """A header and the rows that belong to it.

    Attributes:
        position: That of the header, among the rows that are not blank.
        n_below: How many rows under it are no documents.
        questions: The wording of each column's question, where the header has only a code.
        open_ended: The positions of the columns that are marked as open questions.
    """

    position: int
    names: Row
    n_below: int
    questions: Row
    open_ended: tuple[int, ...] = ()


def survey_heading(rows: list[Row], most_above: int) -> Heading | None:
    """The heading of an export from Qualtrics or SurveyMonkey."""
    for position, row in enumerate(rows[: min(most_above, len(rows) - 1)]):
        below = rows[position + 1 :]
        if any(map(is_value, row)):
            continue
        if _is_qualtrics(row, below):
            return heading_at(rows, position, at_least=1 + _has_import_ids(below[1:2]))
        # A sheet that was turned on its side has the same marks, further down.
        is_in_table = any(
            len(filled(above)) >= max(len(filled(row)), 3) for above in rows[:position]
        )
        row = ["" if _UNNAMED.fullmatch(cell) else cell for cell in row]
        if not is_in_table and _is_survey_monkey(row, below):
            open_ended = tuple(at for at, cell in enumerate(below[0]) if cell == _OPEN_ENDED)
            return Heading(position, _questions_and_choices(row, below[0]), 1, [], open_ended)
    return None


def heading_at(rows: list[Row], position: int, at_least: int = 0) -> Heading:
    """This header, with the rows under it that do not fit their columns."""
    header = rows[position]
    below = rows[position + 1 :]
    count = at_least
    while count < min(_MOST_ROWS, len(below)) and _describes(below[count], header, below[count:]):
        count += 1
    if not count or _has_import_ids(below[:1]) or _is_dashes(below[0]):
        return Heading(position, header, count, [])
    wording = [cell_at(below[0], place) for place in range(len(header))]
    # Old exports from Qualtrics call their own fields V1 to V10, and name them underneath.
    names = [
        words if _NUMBERED_FIELD.fullmatch(name.strip()) and words and not is_prose(words) else name
        for name, words in zip(header, wording, strict=True)
    ]
    return Heading(position, names, count, wording)


def _has_import_ids(rows: list[Row]) -> bool:
    return any(_IMPORT_ID.match(cell) for row in rows for cell in row)


def _is_dashes(row: Row) -> bool:
    """Whether it is a rule under the header, or a row of units for columns that have none."""
    return all(_DASHES.fullmatch(row[place]) for place in filled(row))


def _is_qualtrics(header: Row, below: list[Row]) -> bool:
    if _has_import_ids(below[1:2]):
        return len(filled(header)) >= len(filled(below[0]))
    has_codes = any(_QUESTION_CODE.fullmatch(cell.strip()) for cell in header)
    has_wording = len(filled(header)) == len(filled(below[0])) > 1
    return has_codes and has_wording and _describes(below[0], header, below)


def _is_survey_monkey(header: Row, below: list[Row]) -> bool:
    """Its second row has nothing under the respondent's id, and names the choices of a question."""
    second, body = below[0], below[1:]
    has_index = second[0] == "0" and not header[0].strip()  # As pandas saves it.
    if (_OPEN_ENDED in second and header[0].strip()) or (has_index and _has_marks(second)):
        return True
    if len(filled(header)) < 2 or not header[0].strip() or second[0].strip():
        return False
    has_ids = bool(body) and all(is_value(row[0]) for row in body)
    fills_gaps = not set(filled(second)) <= set(filled(header))
    is_marked = name_key(header[0]).startswith("respondent") and "Response" in second
    return has_ids and (is_marked or (fills_gaps and len(filled(header)) > 2))


def _has_marks(row: Row) -> bool:
    return _OPEN_ENDED in row or row.count("Response") > 1


def _questions_and_choices(header: Row, second: Row) -> Row:
    """A question stands over its first choice only, and every choice is named after both."""
    owners = [0]
    for place in range(1, max(len(header), len(second))):
        owners.append(place if cell_at(header, place) or not cell_at(second, place) else owners[-1])
    names = []
    for owner, group in groupby(range(len(owners)), owners.__getitem__):
        question = cell_at(header, owner)
        choices = [cell_at(second, place) for place in group]
        for choice in choices:
            is_alone = len(choices) == 1 or not choice or choice in _ONE_ANSWER
            names.append(question if is_alone else f"{question} - {choice}")
    return names


def _describes(row: Row, header: Row, below: list[Row]) -> bool:
    """Whether a row has words in the columns where the later rows have numbers or dates.

    One such cell may be a respondent's "unknown", so there must be two, or another sign.
    """
    if _has_import_ids([row]) or (len(header) > 1 and _is_dashes(row)):
        return True
    misfits = set()
    for place in filled(row):
        cell = row[place].strip()
        cells = [other for later in below[1:] if (other := cell_at(later, place))]
        n_values = sum(map(is_value, cells))
        is_typed = n_values >= min(_FEWEST_VALUES, len(below) - 1) and n_values > 0.7 * len(cells)
        if is_typed and is_value(cell):
            return False
        if is_typed and not is_missing_mark(cell) and cell not in cells:
            misfits.add(cell)
    repeats_a_name = any(
        name_key(row[place]) == name_key(cell_at(header, place)) for place in filled(row)
    )
    has_codes = any(_QUESTION_CODE.fullmatch(cell.strip()) for cell in header)
    asks = has_codes and any(cell.strip().endswith(("?", "？")) for cell in row)
    is_the_header = [cell.strip() for cell in row] == [cell.strip() for cell in header]
    return not is_the_header and len(misfits) >= (1 if repeats_a_name or asks else 2)
