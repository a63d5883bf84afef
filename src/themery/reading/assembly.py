"""A table becomes documents: each column gets its role, and the rest are typed."""

from dataclasses import dataclass, field

import polars as pl

from themery.core.documents import Documents
from themery.core.errors import InputError, SettingError
from themery.core.ledger import rows_where
from themery.core.messages import counted, listed
from themery.reading import limits
from themery.reading.columns import (
    column_named,
    columns_like,
    date_candidates,
    find_name,
    ids_of,
    pick_id,
    pick_text,
    texts_of,
)
from themery.reading.table import Table, is_blank
from themery.reading.values import as_categories, as_dates, is_date, typed_columns
from themery.runtime.mmap_strings import release_texts, text_bytes

_MOST_BLANK_NOTES = 5


@dataclass(frozen=True)
class Wishes:
    """The columns that the user named for each role, and those of an earlier reading."""

    named: dict[str, list[str]]
    like: dict[str, list[str]] = field(default_factory=dict)
    date_format: str | None = None

    def declines(self, role: str, table: Table) -> bool:
        """Whether the role was switched off, as with `--id none`."""
        given = [name.lower() for name in self.named.get(role, ())]
        return given == ["none"] and find_name("none", table.frame.columns) is None

    def columns(self, role: str, table: Table, notes: list[str]) -> list[str]:
        """The columns that have this role without any guessing."""
        if role != "text" and self.declines(role, table):
            return []
        if role in self.named:
            return list(dict.fromkeys(column_named(name, table) for name in self.named[role]))
        if role in table.roles:
            return table.roles[role]
        earlier = self.like.get(role, [])
        found = columns_like(earlier, table)
        if absent := [name for name in earlier if find_name(name, found) is None]:
            notes.append(f"The earlier {role} column {listed(absent)} is not in {table.name}.")
        return found


def assemble(table: Table, wishes: Wishes) -> tuple[Documents, list[str]]:
    frame, notes = table.frame, list(table.notes)
    if frame.is_empty():
        held = f"has a header ({listed(frame.columns)}) but no rows" if frame.width else "is empty"
        raise InputError(f"There are no documents: {table.name} {held}.")
    limits.check_table(frame.height, frame.width, table.name)
    columns = {
        role: wishes.columns(role, table, notes) for role in ("text", "id", "date", "language")
    }
    if not columns["text"]:
        best, others = pick_text(table, columns["id"] + columns["date"] + columns["language"])
        columns["text"] = [best]
        advice = f" There is also text in {listed(others)}; --text picks or joins columns."
        notes.append(f"Using the column {best!r} as the text.{advice if others else ''}")
    rest = pl.DataFrame([column for column in frame if column.name not in columns["text"]])
    # Joining chunks copies no text, but taking rows from several chunks would.
    texts = texts_of(frame, columns["text"]).rechunk()
    limits.BYTES.check(text_bytes(texts).sum(), f"The text of {table.name}")
    if (blank := is_blank(texts)).any():
        notes.append(f"No text in {counted(int(blank.sum()), 'document')}: {rows_where(blank)}.")

    picks_id = not columns["id"] and "id" not in table.roles and not wishes.declines("id", table)
    # A fit that did without ids may have declined this very column, for its repeats.
    had_none = bool(wishes.like) and "id" not in wishes.like
    if picks_id and (name := pick_id(rest, only_sound=had_none)):
        columns["id"] = [name]
        notes.append(f"Using the column {name!r} as the ids.")
    ids = ids_of(frame[columns["id"][0]]) if columns["id"] else Documents.numbered(len(texts)).ids
    rest = pl.DataFrame([column for column in rest if column.name not in columns["id"]])

    metadata, columns["date"] = _metadata(rest, columns["date"], table, wishes, notes)
    languages = None
    if columns["language"]:
        languages = as_categories(frame[columns["language"][0]]).alias("language")
    notes.extend(_blank_notes(metadata, columns["date"] + columns["language"]))
    columns = {role: names for role, names in columns.items() if names}
    release_texts()
    return Documents(ids, texts, metadata, languages, columns), notes


def _metadata(
    rest: pl.DataFrame, date_columns: list[str], table: Table, wishes: Wishes, notes: list[str]
) -> tuple[pl.DataFrame, list[str]]:
    """The typed columns, and the one among them that holds each document's date."""
    if date_columns and date_columns[0] not in rest.columns:
        raise SettingError(
            f"The column {date_columns[0]!r} cannot be both the date and the text or id."
        )
    picks_date = not wishes.declines("date", table)
    done: dict[str, pl.Series] = {}
    dates = []
    for name in date_columns or (date_candidates(rest) if picks_date else []):
        try:
            done[name] = as_dates(rest[name], wishes.date_format)
        except InputError as error:
            if "date" in wishes.named or wishes.date_format:
                raise
            done[name] = rest[name]
            notes.append(f"{error} Until then it is not read as dates.")
        else:
            dates = [name]
            break
    untyped = [
        column
        for column in rest
        if not table.typed and column.dtype == pl.String and column.name not in done
    ]
    typed = typed_columns(untyped, wishes.date_format, table.point_is_decimal, notes)
    done |= {column.name: column for column in typed}
    metadata = pl.DataFrame([done.get(column.name, column) for column in rest]).rechunk()
    if picks_date and not dates:
        dates = [column.name for column in metadata if is_date(column)][:1]
    if dates and dates != date_columns:
        notes.append(f"Using the column {dates[0]!r} as the dates.")
    return metadata, dates


def _blank_notes(metadata: pl.DataFrame, first: list[str]) -> list[str]:
    ordered = sorted(metadata, key=lambda column: column.name not in first)
    gaps = [blank for blank in map(is_blank, ordered) if blank.any()]
    notes = [
        f"The column {blank.name!r} is blank in {rows_where(blank)}."
        for blank in gaps[:_MOST_BLANK_NOTES]
    ]
    if others := [blank.name for blank in gaps[_MOST_BLANK_NOTES:]]:
        notes.append(f"There are also blanks in {listed(others)}.")
    return notes
