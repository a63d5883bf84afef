"""Several inputs become one table."""

from dataclasses import replace

import polars as pl

from themery.core.messages import counted
from themery.reading import limits
from themery.reading.assembly import Wishes
from themery.reading.columns import columns_like, distinct_names, find_name, pick_text
from themery.reading.table import Table, as_text


def join_tables(tables: list[Table], wishes: Wishes) -> Table:
    """The tables' rows in order, with columns matched by name and a column for the source."""
    if len(tables) == 1:
        return tables[0]
    name = f"the {len(tables):,} inputs"
    notes = [note for table in tables for note in table.notes]
    files = [file for table in tables for file in table.files]
    if len({file.path for file in files}) < len(files):
        _name_files_by_folder(tables)
    for table in tables:
        if table.frame.is_empty() and not table.files[0].failure:
            table.files[0].failure = "It has no rows."
            notes.append(f"There are no rows in {table.name}.")
    tables = [table for table in tables if not table.frame.is_empty()] or tables[:1]
    if len(tables) == 1 and tables[0].roles.get("id") == ["path"]:
        return replace(tables[0], notes=notes, files=files)
    names: list[str] = []
    text_names: list[str] = []
    frames = []
    for table in tables:
        own_text = wishes.columns("text", table, []) or [pick_text(table)[0]]
        text_names = text_names or own_text
        renames = matched_names(table.frame.columns, names)
        # Otherwise the rows of an input that calls its text something else would be blank.
        if not columns_like(text_names, table):
            renames[own_text[0]] = text_names[0]
            notes.append(f"Using the column {own_text[0]!r} of {table.name} as its text.")
        names.extend(name for name in renames.values() if name not in names)
        frames.append(table.frame.rename(renames))
    limits.check_table(sum(map(len, frames)), len(names), name)
    sources = [
        pl.repeat(table.plain_name, table.frame.height, dtype=pl.String, eager=True)
        for table in tables
    ]
    source = pl.concat(sources).alias(distinct_names([*names, "source"])[-1])
    frame = pl.concat(with_shared_types(frames), how="diagonal_relaxed", rechunk=False)
    shared = {
        role: columns
        for role, columns in tables[0].roles.items()
        if all(table.roles.get(role) == columns for table in tables)
    }
    if "id" not in shared and any("id" in table.roles for table in tables):
        shared["id"] = []  # Files have their paths, and no column can serve for rows as well.
    if shared.get("id") == ["path"] and frame["path"].is_duplicated().any():
        frame = frame.with_columns((source + "/" + frame["path"]).alias("path"))
    notes.append(
        f"Joined {counted(len(tables), 'input')}; {source.name!r} says which file each row came "
        "from."
    )
    typed = all(table.typed for table in tables)
    point_is_decimal = all(table.point_is_decimal for table in tables)
    rows = pl.concat([table.row_numbers() for table in tables])
    frame = frame.with_columns(source)
    joined = Table(name, frame, typed, notes, shared, point_is_decimal, rows, files)
    joined.questions = {key: words for table in tables for key, words in table.questions.items()}
    joined.open_ended = [name for table in tables for name in table.open_ended]
    joined.na_is_text = all(table.na_is_text for table in tables)
    joined.is_extracted = all(table.is_extracted for table in tables)
    return joined


def _name_files_by_folder(tables: list[Table]) -> None:
    for table in tables:
        if table.roles.get("id") == ["path"] and table.files[0].path != table.plain_name:
            for file in table.files:
                file.path = f"{table.plain_name}/{file.path}"


def matched_names(columns: list[str], known: list[str]) -> dict[str, str]:
    """Each column's name as the earlier tables spell it."""
    renames: dict[str, str] = {}
    for column in columns:
        match = find_name(column, known)
        is_free = match not in columns and match not in renames.values()
        renames[column] = match if match is not None and is_free else column
    return renames


def with_shared_types(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Columns whose types differ between inputs, other than as numbers or dates do, become text.

    A column that is blank in one input takes the type that it has in the others.
    """
    types: dict[str, set[pl.DataType]] = {}
    filled: dict[str, set[pl.DataType]] = {}
    for column in (column for frame in frames for column in frame):
        types.setdefault(column.name, set()).add(column.dtype)
        if column.count():
            filled.setdefault(column.name, set()).add(column.dtype)
    mixed = {name for name, found in (types | filled).items() if not _go_together(found)}

    def shared(column: pl.Series) -> pl.Series:
        if column.name in filled and not column.count():
            return pl.Series(column.name, dtype=pl.Null).clear(len(column))
        return as_text(column) if column.name in mixed else column

    return [frame.with_columns(map(shared, frame)) for frame in frames]


def _go_together(types: set[pl.DataType]) -> bool:
    types = types - {pl.Null()}
    dates = all(dtype in (pl.Date, pl.Datetime) for dtype in types)
    zones = {getattr(dtype, "time_zone", None) for dtype in types}
    numbers = all(dtype.is_numeric() for dtype in types)
    return len(types) == 1 or numbers or (dates and len(zones) == 1)
