"""The user's own table, with the row of it that each document came from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.columns import input_documents
from themery.core.documents import Documents
from themery.core.errors import ThemeryError
from themery.project import Project
from themery.reading.sources import whole_table
from themery.reading.table import Table, as_text
from themery.store.uploads import in_this_project, inputs_of

_FILE_OPTIONS = ("format", "encoding", "sheet", "header_row")
# Not 007, nor a number too long for Excel, nor 1.234, which may mean a thousand.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
_DECIMAL = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?"
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?"


@dataclass(frozen=True)
class OwnTable:
    """`places` has each document's row of `frame`, in which blank rows are all null."""

    frame: pl.DataFrame
    places: Array
    is_from_file: bool


def question_column(documents: Documents) -> str | None:
    """The column that says which open question each document answers, if there are several."""
    text = documents.columns.get("text", [""])[0]
    first = next(iter(documents.metadata.columns), "")
    is_answers = text.startswith("answer") and first.startswith("question")
    return first if is_answers and documents.origins is not None else None


def _spread_out(frame: pl.DataFrame, places: Array) -> pl.DataFrame:
    """The frame's rows at these places, with blank rows between them."""
    sources = pl.repeat(None, int(places.max()) + 1, dtype=pl.Int64, eager=True)
    return frame.select(pl.all().gather(sources.scatter(places, np.arange(len(places)))))


def _with_numbers(column: pl.Series, point_is_decimal: bool) -> pl.Series:
    if column.dtype != pl.String:
        return column
    given = column.replace("", None)
    if given.str.contains(f"^{_WHOLE}$").all():
        return given.cast(pl.Int64)
    is_decimal = point_is_decimal and given.str.contains(f"^{_DECIMAL}$").all()
    return given.cast(pl.Float64) if is_decimal else given


def _with_dates(column: pl.Series) -> pl.Series:
    """Dates that can be read in only one way, which is how those of a workbook's cells arrive."""
    if column.dtype != pl.String or not column.str.contains(f"^{_DAY}(?: {_TIME})?$").all():
        return column
    days = column.str.to_date("%Y-%m-%d", strict=False)
    times = column.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    dates = days if times.is_null().all() else times.fill_null(days.cast(pl.Datetime("us")))
    return dates if dates.null_count() == column.null_count() else column


def _holds(table: Table, documents: Documents, positions: Array) -> bool:
    """Whether each document's text is in its row, so that the file has not changed since."""
    if documents.texts is None:
        return False
    names = documents.columns.get("text", [])
    is_there = (documents.texts.str.strip_chars() == "").to_numpy()
    for name in names if set(names) <= set(table.frame.columns) else table.frame.columns:
        cells = as_text(table.frame[name]).gather(positions).str.strip_chars()
        texts = documents.texts.str.strip_chars()
        same = texts == cells
        if names[1:]:  # The columns were joined.
            same = pl.select(pl.lit(texts).str.starts_with(pl.lit(cells))).to_series()
            same &= cells != ""
        is_there = is_there | same.fill_null(False).to_numpy()
    return bool(is_there.all())


def _read_again(project: Project, documents: Documents) -> OwnTable | None:
    """Only the file has the columns' order, and the rows of people who gave no answer."""
    action = project.history()[0].action
    paths, reading = inputs_of([action]), action.get("reading", {})
    if len(paths) != 1 or documents.origins is None or "file" in documents.origins.columns:
        return None
    path = next(filter(Path.exists, [*in_this_project(project.path, paths[0]), *paths]), None)
    if path is None or not _is_one_file(path):
        return None
    try:
        table = whole_table(path, **{name: reading.get(name) for name in _FILE_OPTIONS})
    except (ThemeryError, OSError):
        return None
    rows, wanted = table.row_numbers().to_numpy(), documents.origins["row"].to_numpy()
    if "text" in table.roles or not np.isin(wanted, rows).all():
        return None
    if not _holds(table, documents, np.searchsorted(rows, wanted)):
        return None
    frame, first = table.frame, rows[0]
    if not table.typed:
        columns = (_with_numbers(column, table.point_is_decimal) for column in frame)
        frame = pl.DataFrame([_with_dates(column) for column in columns])
    if reading.get("where"):  # Rows that the user left out, perhaps for want of consent, stay out.
        kept = np.isin(rows, wanted)
        frame, rows = frame.filter(kept), rows[kept]
    return OwnTable(_spread_out(frame, rows - first), wanted - first, True)


def _is_one_file(path: Path) -> bool:
    return path.is_file() or len(list(path.iterdir())) == 1


def _rebuilt(documents: Documents) -> OwnTable:
    """From what the project keeps: the ids, the other columns, and then the texts."""
    origins, question = documents.origins, question_column(documents)
    places = np.arange(len(documents))
    if origins is not None:
        is_new = origins.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
        rows = origins["row"].to_numpy()
        if "file" not in origins.columns and (np.diff(rows) >= (0 if question else 1)).all():
            places = rows - rows[0]
        elif question:
            places = np.cumsum(is_new) - 1
    frame = documents.metadata
    if "id" in documents.columns or not frame.width:
        name = documents.columns.get("id", ["id"])[0]
        frame = pl.DataFrame([documents.ids.alias(name), *frame.drop(name, strict=False)])
    if question is None or documents.texts is None:
        if documents.texts is not None:
            name = " + ".join(documents.columns.get("text", ["text"]))
            frame = frame.with_columns(documents.texts.alias(unused_name(name, frame.columns)))
        return OwnTable(_spread_out(frame, places), places, False)

    respondents, firsts = np.unique(places, return_index=True)
    wide = _spread_out(frame.drop(question)[firsts], respondents)
    for name in frame[question].unique(maintain_order=True):
        own = (frame[question] == name).to_numpy()
        answers = pl.repeat(None, wide.height, dtype=pl.String, eager=True)
        answers = answers.scatter(places[own], documents.texts.filter(own))
        wide = wide.with_columns(answers.alias(unused_name(str(name), wide.columns)))
    return OwnTable(wide, places, False)


def unused_name(name: str, taken: list[str]) -> str:
    """The name, or else with the first number after it that sets it apart in any letter case."""
    folded = {each.casefold() for each in taken}
    numbered = (f"{name} {number}" for number in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each.casefold() not in folded)


def own_table(project: Project) -> OwnTable:
    """The table that was read, if its file is still there unchanged; otherwise, rebuilt."""
    documents = input_documents(project.corpus)
    return _read_again(project, documents) or _rebuilt(documents)
