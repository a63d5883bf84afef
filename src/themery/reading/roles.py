"""Which columns hold the text, the ids and the dates."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import polars as pl

from themery.core.errors import InputError, UnknownError
from themery.reading import names
from themery.reading.dates import parse_dates
from themery.reading.frames import as_text
from themery.reading.names import find_name, name_key
from themery.reading.table import Table, is_blank, listed, rows_where
from themery.reading.values import tidied, without_missing
from themery.runtime.shelf import by_batches, taken

_SAMPLE_ROWS = 500
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{2}"


def column_named(wanted: str, table: Table) -> str:
    columns = table.frame.columns
    if (found := find_name(str(wanted), columns)) is not None:
        return found
    near = get_close_matches(str(wanted), columns, n=1)
    raise UnknownError(
        f"There is no column {wanted!r} in {table.name}. "
        + (f"Did you mean {near[0]!r}? " if near else "")
        + f"The columns are {listed(columns)}."
    )


def columns_like(earlier: Sequence[str], table: Table) -> list[str]:
    """Those of an earlier reading's columns that this table has."""
    found = (find_name(name, table.frame.columns) for name in earlier)
    return [name for name in found if name is not None]


def pick_text(table: Table, in_use: Sequence[str] = ()) -> tuple[str, list[str]]:
    """The column that is most like documents, and the others that hold running text."""
    frame = table.frame
    if frame.width == 1 and not frame.dtypes[0].is_numeric():
        return frame.columns[0], []
    sample = np.arange(0, frame.height, max(frame.height // _SAMPLE_ROWS, 1))
    words = {
        column.name: _words_per_row(taken(column, sample))
        for column in frame
        if column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)
        and column.name not in in_use
    }

    def score(name: str) -> float:
        key = name_key(name.rpartition(".")[2])
        if key in names.MAIN_TEXT_NAMES:
            return 10 * (words[name] + 0.3)
        if key in names.ID_NAMES + names.DATE_NAMES:
            return 0
        return words[name] * (3 if key in names.TEXT_NAMES else 1)

    best = max(words, key=score, default=None)
    if best is None or not score(best):
        raise InputError(
            f"No column of {table.name} holds text. The columns are {listed(frame.columns)}; "
            "name one with --text."
        )
    return best, [name for name in words if name != best and words[name] >= 4]


def _words_per_row(column: pl.Series) -> float:
    """Repeated values count once, so that a long label or question does not pass for text."""
    values = column.cast(pl.String).str.head(5000).unique()
    values = values.str.replace_all(r"\S*[/@_]\S*", "")
    return float(values.str.count_matches(rf"(?:^|\s)\p{{L}}|{_UNSPACED}").sum()) / len(column)


def texts_of(frame: pl.DataFrame, columns: list[str]) -> pl.Series:
    first = frame[columns[0]]
    if len(columns) == 1 and first.dtype == pl.String and not first.has_nulls():
        return first.alias("text")
    return by_batches(_joined_text, pl.DataFrame([frame[name] for name in columns]))


def _joined_text(frame: pl.DataFrame) -> pl.Series:
    parts = list(map(as_text, frame))
    if len(parts) > 1:
        written = pl.DataFrame([part.set(is_blank(part), None) for part in parts])
        joined = pl.concat_str(pl.all(), separator="\n\n", ignore_nulls=True)
        parts = [written.select(joined).to_series()]
    return (parts[0].fill_null("") if parts[0].has_nulls() else parts[0]).alias("text")


def _trimmed(column: pl.Series) -> pl.Series:
    return by_batches(lambda batch: as_text(batch).str.strip_chars(), column).rechunk()


def pick_id(frame: pl.DataFrame, only_sound: bool = False) -> str | None:
    """A column called id; or one such as post_id, if it does tell the rows apart.

    With `only_sound`, a column called id has to tell them apart too.
    """
    for key in names.ID_NAMES + names.LIKELY_ID_NAMES:
        if (name := find_name(key, frame.columns)) is not None:
            blank = is_blank(frame[name])
            if key in names.ID_NAMES and not only_sound and not blank.all():
                return name
            if not blank.any() and _trimmed(frame[name]).is_unique().all():
                return name
    return None


def ids_of(column: pl.Series) -> pl.Series:
    ids = _trimmed(column)
    advice = "Correct them, name another column with --id, or number the rows with --id none."
    if (blank := is_blank(ids)).any():
        raise InputError(f"The id column {column.name!r} is blank in {rows_where(blank)}. {advice}")
    if ids.n_unique() < len(ids):
        repeated = ids.is_duplicated()
        raise InputError(
            f"The id column {column.name!r} repeats "
            f"{listed(ids.filter(repeated).unique(maintain_order=True))}, in "
            f"{rows_where(repeated)}. {advice}"
        )
    return ids.alias("id")


def dates_of(column: pl.Series, date_format: str | None) -> pl.Series:
    """The column that is known to hold dates, as dates."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    return parse_dates(without_missing(tidied(as_text(column))), date_format, partial=True)


def date_candidates(frame: pl.DataFrame) -> list[str]:
    """The columns whose names say that they hold dates, the likeliest first."""
    found = (find_name(key, frame.columns) for key in names.DATE_NAMES + names.YEAR_NAMES)
    return [name for name in found if name is not None and not is_blank(frame[name]).all()]
