"""The workbook: the user's table with its codes, the codebook, counts, charts and the method."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby
from os import PathLike
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.columns import input_documents
from themery.core.errors import SettingError
from themery.core.messages import one_line
from themery.core.periods import date_column
from themery.project import Project
from themery.project.coding.sets import survey_weights
from themery.runtime.files import refuse_other_file
from themery.store import replacing
from themery.views.methods import describe_methods
from themery.views.workbook import sheets
from themery.views.workbook.codes import Codes, codes_of
from themery.views.workbook.counts import questions_of, tallies_of, usual_columns
from themery.views.workbook.method import coding_method
from themery.views.workbook.own_table import OwnTable, own_table, unused_name
from themery.views.writing import check_table_path, excel_book, fit_for_excel

_AUTHOR = "Themery"
_REBUILT = (
    "The table that was read is gone, has changed or was not one file, so the first sheet was "
    "rebuilt from the project. Its columns may be in another order."
)


def _with_codes(own: OwnTable, codes: Codes, questions: dict[str | None, Array]) -> pl.DataFrame:
    ours = {"Code": codes.names, "Source": codes.sources, "Confidence": codes.confidences.round(2)}
    table = own.frame
    if len(np.unique(own.places)) == len(own.places) and not set(questions) & set(table.columns):
        questions = {None: np.ones(len(own.places), bool)}  # Each answer has a row of its own.
    for question, is_asked in questions.items():
        documents = pl.repeat(None, table.height, dtype=pl.Int64, eager=True)
        documents = documents.scatter(own.places[is_asked], np.flatnonzero(is_asked))
        for name, values in ours.items():
            heading = name if question is None else f"{name}: {one_line(question, 250)}"
            column = values.gather(documents).alias(unused_name(heading, table.columns))
            table = table.with_columns(column)
    return table


def _is_as_written(path: Path) -> bool:
    """A spreadsheet program puts its user's name here, so a workbook that was edited is kept."""
    with ZipFile(path) as archive:
        return f"<cp:lastModifiedBy>{_AUTHOR}<".encode() in archive.read("docProps/core.xml")


def write_workbook(
    project: Project,
    path: str | PathLike[str],
    *,
    by: Sequence[str] | str | None = None,
    period: str | None = None,
    weights: str | None = "auto",
    overwrite: bool = False,
) -> tuple[str, ...]:
    """Write the coded answers as an Excel workbook that is ready to send.

    The codes are the project's labels or, until those can be predicted, its topics.

    Args:
        by: The columns to count by. Left out, the first two that make groups, and the date.
        period: What the dates are counted by, such as "month".
        weights: The column of survey weights; "auto" to look for one, or "none".
        overwrite: Replace a file that is not an earlier, unedited workbook.

    Returns:
        Notes on anything that the sender should know.

    Example:
        `write_workbook(project, "coded.xlsx", by=["region", "age"])`
    """
    path = Path(path)
    if path.suffix.lower() != ".xlsx":
        raise SettingError(f"The workbook is an Excel file, so end {path} in .xlsx.")
    check_table_path(path)
    project.check_output(path)
    if not overwrite:
        refuse_other_file(path, "workbook", _is_as_written)
    corpus = project.corpus
    columns = usual_columns(corpus) if by is None else [by] if isinstance(by, str) else by
    weighting = survey_weights(input_documents(corpus), weights)[0]
    codes = codes_of(project)
    if not codes.entries:
        raise SettingError("Every topic is set aside, so the workbook would have no codes.")
    tallies = tallies_of(corpus, codes, columns, period, weights)
    own = own_table(project)
    table = _with_codes(own, codes, questions_of(corpus))
    paragraphs = coding_method(codes, tallies[0].shares, weighting)
    paragraphs["Topic model"] = describe_methods(project).paragraph
    paragraphs["Date"] = date.today().isoformat()

    with replacing(path) as draft, draft.open("wb") as file, excel_book(file) as book:
        book.set_properties({"author": _AUTHOR})
        sheets.add_answers(book, fit_for_excel([table]), table, own.frame.width)
        sheets.add_codebook(book, codes.entries, np.asarray(codes.given.sum(axis=0)).ravel())
        for column, same in groupby(tallies, lambda tally: tally.by):
            sheets.add_counts(book, list(same), in_time=column == date_column(corpus))
        sheets.add_method(book, paragraphs)

    notes = []
    if not own.is_from_file and project.history()[0].action.get("inputs"):
        notes.append(_REBUILT)
    if codes.view is None:
        notes.append("There are no labels to predict from yet, so the codes are the topics.")
    elif tallies[0].shares is None and codes.view.progress.left:
        notes.append("It has no shares to quote. For those, answer a random check first.")
    if weighting:
        notes.append(f"The percentages are weighted by {weighting}.")
    return tuple(notes)
