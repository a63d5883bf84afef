"""Intrusion questions as a spreadsheet, and the answers that people put in it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from themery.analysis.intrusion import LETTERS, Question
from themery.core.errors import InputError
from themery.reading.columns import name_key
from themery.reading.detection import format_of, read_table
from themery.reading.streams import open_path
from themery.reading.table import Options

_SHOWN = ("id", "question", "text", *LETTERS)
_NAMES = ("judge", "name", "yourname", "rater", "annotator")
_REMARKS = re.compile("comment|note|remark|confidence|reason|why|time|date")

# For each judge, the place of the option picked for each question's id.
Answers = dict[str, dict[str, int]]


def sheet(questions: Sequence[Question]) -> pl.DataFrame:
    """A row for each question, with an empty `answer`. It holds nothing that tells the answers."""
    rows = [
        [q.id, q.prompt, q.text or None, *q.options, *[None] * (len(LETTERS) - len(q.options) + 1)]
        for q in questions
    ]
    table = pl.DataFrame(rows, dict.fromkeys((*_SHOWN, "answer"), pl.String), orient="row")
    return table if table["text"].count() else table.drop("text")


def read_answers(
    path: Path, questions: Mapping[str, Question], judge: str
) -> tuple[Answers, list[str]]:
    """A filled sheet's answers, and notes. One that cannot be understood refuses the whole sheet.

    The answers are `judge`'s, unless a column names the judge of each row, or several judges have
    each filled a column of their own.
    """
    options = Options(columns=("id", "question", "answer"))
    with open_path(path) as stream:
        table = read_table(stream, format_of(stream, options), options)
    frame = table.frame.select(pl.all().cast(pl.String).str.strip_chars().fill_null(""))
    id_column = max(frame, key=lambda column: column.str.to_lowercase().is_in([*questions]).sum())
    ids = id_column.str.to_lowercase().to_list()
    if questions.keys().isdisjoint(ids):
        raise InputError(
            f"{table.name} has none of this project's questions. Was it made for another project, "
            "or has its id column been removed?"
        )
    names = next((column for column in frame if name_key(column.name) in _NAMES), None)
    columns, notes = _answer_columns(frame.drop(id_column.name), ids, questions)
    answers: Answers = {}
    named = judge
    for row, id in enumerate(ids):
        named = (names is not None and names[row]) or named  # Often typed in the first row only.
        for column in columns:
            if not column[row]:
                continue
            if id not in questions:
                raise InputError(
                    f"{table.name} answers {id_column[row]!r}, which is no question of this "
                    "project. Check the sheet's id column."
                )
            who = named if len(columns) == 1 else f"{named}: {column.name}"
            try:
                picked = questions[id].choice(column[row])
            except InputError as error:
                raise InputError(f"{table.name}: {error}") from None
            if picked is not None and answers.setdefault(who, {}).setdefault(id, picked) != picked:
                raise InputError(
                    f"{table.name} has two different answers to {id}. If several people filled "
                    "it, name each in a `judge` column."
                )
    if not answers:
        raise InputError(f"{table.name} has no answers. Put a letter in each row's `answer` cell.")
    return answers, notes


def _answer_columns(
    frame: pl.DataFrame, ids: list[str], questions: Mapping[str, Question]
) -> tuple[list[pl.Series], list[str]]:
    """The filled `answer` columns, and added ones that mostly hold answers; and notes."""
    own = {*map(name_key, _SHOWN), *_NAMES}
    columns = []
    notes = []
    for column in frame:
        key = name_key(column.name)
        cells = [
            (questions[id], cell)
            for id, cell in zip(ids, column, strict=True)
            if cell and id in questions
        ]
        if key in own or not cells or _REMARKS.search(key):
            continue
        if "answer" in key or (_are_answers(cells) and not _is_numbering(column)):
            columns.append(column)
        else:
            notes.append(f"Left out the column {column.name!r}, which does not hold answers.")
    return columns, notes


def _are_answers(cells: list[tuple[Question, str]]) -> bool:
    understood = 0
    for question, cell in cells:
        try:
            understood += question.choice(cell) is not None
        except InputError:
            continue
    return 2 * understood > len(cells)


def _is_numbering(column: pl.Series) -> bool:
    numbers = column.cast(pl.Int64, strict=False)
    return len(column) > 2 and bool((numbers.diff().slice(1) == 1).fill_null(False).all())
