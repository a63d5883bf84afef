"""A table becomes documents: each column gets its role, and the rest are typed."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.documents import Documents
from themery.core.errors import InputError, SettingError
from themery.core.messages import counted, listed
from themery.reading import limits
from themery.reading.columns import (
    column_named,
    columns_like,
    find_name,
    ids_of,
    is_question,
    open_questions,
    pick_id,
    pick_text,
    texts_of,
)
from themery.reading.date_columns import pick_date, read_date_column
from themery.reading.ledger import LeftOut, ledger_of, without_shared_folder
from themery.reading.table import Table, is_blank
from themery.reading.tables.selection import split_answers, unwanted_rows
from themery.reading.tables.vectors import column_vectors, given_vectors
from themery.reading.values import as_categories, typed_columns
from themery.runtime.mmap_strings import map_batches, release_texts, text_bytes

_MOST_BLANK_NOTES = 5


@dataclass(frozen=True)
class Wishes:
    """What the user asked of a table. `read_input` describes the settings.

    Attributes:
        named: The columns that were named for each role.
        like: Those of an earlier reading.
        vectors: An array or a file of them, with a row for each row of the table.
    """

    named: dict[str, list[str]]
    like: dict[str, list[str]] = field(default_factory=dict)
    date_format: str | None = None
    questions: list[str] = field(default_factory=list)
    where: str | None = None
    drop_duplicates: bool = False
    vectors: Any = None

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
    """The table's documents, and its notes with more added. The table is used up."""
    notes = table.notes
    if table.frame.is_empty():
        names = table.frame.columns
        held = f"has a header ({listed(names)}) but no rows" if names else "is empty"
        raise InputError(f"There are no documents: {table.name} {held}.")
    limits.check_table(table.frame.height, table.frame.width, table.name)
    vectors, vector_columns = _vectors(table, wishes)
    if wishes.questions:
        wishes = _with_answers_split(table, wishes)
    columns = _roles(table, wishes) | {"vectors": vector_columns}
    texts = _texts(table, columns["text"])
    taken = columns["text"] + columns["id"]
    rest = pl.DataFrame([column for column in table.frame if column.name not in taken])
    metadata, columns["date"] = _metadata(rest, columns["date"], table, wishes)

    if wishes.where is not None or wishes.drop_duplicates:
        unwanted = unwanted_rows(table, texts, metadata, wishes.where, wishes.drop_duplicates)
        table.remove(unwanted)
        texts = texts.filter(~unwanted)
        vectors = None if vectors is None else vectors.filter(~unwanted)
        metadata = metadata.filter(~unwanted) if metadata.width else metadata
    if (blank := is_blank(texts)).any():
        count = counted(int(blank.sum()), "document")
        notes.append(f"No text in {count}: {table.rows_where(blank)}.")
        table.record(blank, "There is no text.", is_loss=False)
    ids = ids_of(table, columns["id"][0]) if columns["id"] else Documents.numbered(len(texts)).ids
    languages = None
    if columns["language"]:
        languages = as_categories(table.frame[columns["language"][0]]).alias("language")
    notes.extend(_blank_notes(table, metadata, columns["date"] + columns["language"]))
    columns = {role: names for role, names in columns.items() if names}
    release_texts()
    return Documents(ids, texts, metadata, languages, columns, vectors=vectors), notes


def _vectors(table: Table, wishes: Wishes) -> tuple[pl.Series | None, list[str]]:
    """The rows' vectors, and the column that they were taken out of."""
    columns = wishes.columns("vectors", table, table.notes) if wishes.vectors is None else []
    if not columns and wishes.vectors is None:
        return None, []
    if wishes.questions:
        raise SettingError("A row has one vector, so its answers cannot each be a document.")
    if not columns:
        return given_vectors(wishes.vectors, table.frame.height), []
    vectors = column_vectors(table.frame[columns[0]])
    table.frame = table.frame.drop(columns)
    return vectors, columns


def with_ledger(documents: Documents, table: Table) -> Documents:
    """The documents of this table, with where each came from and what was left out."""
    without_shared_folder(table.files)
    return replace(documents, origins=table.origins(), ledger=ledger_of(table.files))


def _with_answers_split(table: Table, wishes: Wishes) -> Wishes:
    """Make each answer a row. The respondent's id then repeats, so it is metadata."""
    if "text" in wishes.named:
        raise SettingError(Advice("Use {} or {}, not both.", Setting("text"), Setting("questions")))
    if wishes.questions == ["all"] and find_name("all", table.frame.columns) is None:
        columns = open_questions(table) or [pick_text(table)[0]]
    else:
        columns = list(dict.fromkeys(column_named(name, table) for name in wishes.questions))
    for name in columns:
        table.frame = table.frame.with_columns(_without_na(table, table.frame[name]))
    named_id = wishes.columns("id", table, [])
    others = table.frame.drop(columns)
    respondent = find_name("respondent_id", others.columns) or pick_id(others)
    split_answers(table, columns, named_id[0] if named_id else respondent)
    return replace(wishes, named={role: own for role, own in wishes.named.items() if role != "id"})


def _roles(table: Table, wishes: Wishes) -> dict[str, list[str]]:
    """The columns in each role. The date is picked later, once the columns have their types."""
    notes = table.notes
    columns = {
        role: wishes.columns(role, table, notes) for role in ("text", "id", "date", "language")
    }
    if not columns["text"]:
        best, others = pick_text(table, columns["id"] + columns["date"] + columns["language"])
        columns["text"] = [best]
        questions = [name for name in others if is_question(name, table)]
        notes.append(_choice_note(best, others, questions))
        _record_unread_answers(table, questions)
    picks_id = not columns["id"] and "id" not in table.roles and not wishes.declines("id", table)
    # A fit that did without ids may have declined this very column, for its repeats.
    had_none = bool(wishes.like) and "id" not in wishes.like
    rest = pl.DataFrame([column for column in table.frame if column.name not in columns["text"]])
    if picks_id and (name := pick_id(rest, only_sound=had_none)):
        columns["id"] = [name]
        notes.append(f"Using the column {name!r} as the ids.")
    return columns


def _record_unread_answers(table: Table, questions: list[str]) -> None:
    reason = "Only one question was analysed."
    for name in questions:
        part = f"the answers to {listed([name])}"
        for file in table.files_with(~is_blank(table.frame[name])):
            file.left_out.append(LeftOut(part, reason))


def text_note(best: str, others: list[str]) -> str:
    """Which column was taken as the text, and which others might have been."""
    note = f"Using the column {listed([best])} as the text."
    if not others:
        return note
    return Message(
        f"{note} There is also text in {listed(others)}.",
        Advice("Pick or join columns with {}.", Setting("text")),
    )


def _choice_note(best: str, others: list[str], questions: list[str]) -> str:
    if not others:
        return text_note(best, [])
    advice = Advice("To make each answer a document, use {}.", Setting("questions", "all"))
    if not questions:
        return Message(text_note(best, others), advice)
    count = counted(len(questions), "other question")
    loss = f"That leaves out the answers to {count}: {listed(questions[:2])}"
    loss += ", and the rest." if len(questions) > 2 else "."
    return Message(text_note(best, []), loss, advice)


def _texts(table: Table, columns: list[str]) -> pl.Series:
    frame = pl.DataFrame([_without_na(table, table.frame[name]) for name in columns])
    # Joining chunks copies no text, but taking rows from several chunks would.
    texts = texts_of(frame, columns).rechunk()
    limits.BYTES.check(text_bytes(texts).sum(), f"The text of {table.name}")
    return texts


def _without_na(table: Table, column: pl.Series) -> pl.Series:
    """Texts of which several are just NA were saved by R, which writes that for a blank."""
    if table.typed or table.na_is_text or "text" in table.roles or column.dtype != pl.String:
        return column
    is_na = map_batches(lambda batch: batch.eq_missing("NA"), column)
    return column.set(is_na, None) if is_na.sum() > 1 else column


def _metadata(
    rest: pl.DataFrame, date_columns: list[str], table: Table, wishes: Wishes
) -> tuple[pl.DataFrame, list[str]]:
    """The typed columns, and the one among them that holds each document's date."""
    if date_columns and date_columns[0] not in rest.columns:
        raise SettingError(
            f"The column {date_columns[0]!r} cannot be both the date and the text or id."
        )
    done: dict[str, pl.Series] = {}
    dates = None
    if date_columns:
        name = date_columns[0]
        try:
            dates = read_date_column(rest[name], wishes.date_format, table, table.notes)
        except InputError as error:
            if "date" in wishes.named or wishes.date_format:
                raise
            done[name] = rest[name]
            table.notes.append(Message(error.message, "Until then it is not read as dates."))
    elif not wishes.declines("date", table):
        dates, refused = pick_date(rest, wishes.date_format, table)
        done = {name: rest[name] for name in refused}
    if dates is not None:
        done[dates.name] = dates
    untyped = [
        column
        for column in rest
        if not table.typed and column.dtype == pl.String and column.name not in done
    ]
    notes = table.notes
    if table.is_extracted:  # Nobody can tidy these columns, so a note would be of no use.
        notes = []
        untyped = [column.str.replace_all("\xa0", " ", literal=True) for column in untyped]
    typed = typed_columns(
        untyped, wishes.date_format, table.point_is_decimal, notes, table.rows_where
    )
    done |= {column.name: column for column in typed}
    metadata = pl.DataFrame([done.get(column.name, column) for column in rest]).rechunk()
    return metadata, [] if dates is None else [dates.name]


def _blank_notes(table: Table, metadata: pl.DataFrame, first: list[str]) -> list[str]:
    ordered = sorted(metadata, key=lambda column: column.name not in first)
    if table.is_extracted:  # Most messages have no attachment, and many records no keyword.
        ordered = [column for column in ordered if column.name in first]
    gaps = [blank for blank in map(is_blank, ordered) if blank.any()]
    notes = [
        f"The column {blank.name!r} is blank in {table.rows_where(blank)}."
        for blank in gaps[:_MOST_BLANK_NOTES]
    ]
    if others := [blank.name for blank in gaps[_MOST_BLANK_NOTES:]]:
        notes.append(f"There are also blanks in {listed(others)}.")
    return notes
