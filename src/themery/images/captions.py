"""Pictures as documents: their ids, their captions, and whatever else a table says of them."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.documents import Documents
from themery.core.errors import InputError, SettingError
from themery.core.messages import counted, listed
from themery.images.sources import Found
from themery.reading.assembly import Wishes, assemble
from themery.reading.columns import TEXT_NAMES, column_named, distinct_names, name_key, texts_of
from themery.reading.detection import format_of, read_table
from themery.reading.ledger import File, ledger_of, without_shared_folder
from themery.reading.picture_names import is_picture
from themery.reading.streams import open_path, suffix_of
from themery.reading.table import Options, Table, as_text, cell_text, is_blank, string_series
from themery.reading.tables.frames import table_of_frame

# Tags are kept as one caption, with this between them.
TAG_SEPARATOR = "; "

_NAMES = "caption captions tags keywords description alt alt_text title label labels"
_CAPTION_NAMES = (*map(name_key, _NAMES.split()), *TEXT_NAMES)
_AMBIGUOUS = -1
_FILE_HEADER = re.compile("file|image|img|photo|picture", re.IGNORECASE)
_RESULT_COLUMNS = ["id", "topic", "tokens"]
# Flickr's lists number each picture's captions, as in a.jpg#0.
_CAPTION_NUMBER = re.compile(r"(?<=\.)(\w+)#\d+$")


class _Index:
    """Finds a picture by its path, by the end of it, or by its name without the extension."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.count = len(ids)
        self._exact = {name: row for row, name in enumerate(ids)}
        self._whole: dict[str, int] = {}
        self._partial: dict[str, int] = {}
        for row, name in enumerate(ids):
            ends = self._ends(name)
            self._whole[ends[0]] = _AMBIGUOUS if ends[0] in self._whole else row
            stems = [end.rpartition(".")[0] for end in ends]
            # A spreadsheet makes the number 7 of 007.
            bare = [stems[-1].lstrip("0") or "0"] * stems[-1].isdecimal()
            for key in {*ends, *stems, *bare} - {""}:
                self._partial[key] = _AMBIGUOUS if key in self._partial else row

    @staticmethod
    def _ends(name: str) -> list[str]:
        parts = unicodedata.normalize("NFC", name).casefold().strip().replace("\\", "/").split("/")
        return ["/".join(parts[first:]) for first in range(len(parts))]

    def row(self, name: str | None) -> int | None:
        if name is None or name in self._exact:
            return self._exact.get(name or "")
        ends = self._ends(_CAPTION_NUMBER.sub(r"\1", name))
        places = (self._whole.get(ends[0]), self._partial.get(ends[0]), *map(self._whole.get, ends))
        return next((row for row in places if row is not None), None)

    def rows(self, names: Sequence[str | None], subject: str) -> list[int | None]:
        rows = list(map(self.row, names))
        if unclear := [name for name, row in zip(names, rows, strict=True) if row == _AMBIGUOUS]:
            raise InputError(
                f"In {subject}, {listed(unclear)} could each be several pictures. Give each one's "
                "folder and extension too."
            )
        return rows


def _are_tags(caption: Any) -> bool:
    return isinstance(caption, Iterable) and not isinstance(caption, str | bytes)


def given_captions(captions: Any, ids: Sequence[str]) -> tuple[list[str | None], bool]:
    """Captions in a list or by name, and whether they are lists of tags."""
    if isinstance(captions, Mapping):
        names = [os.fspath(n) if isinstance(n, os.PathLike) else str(n) for n in captions]
        rows = _Index(ids).rows(names, "the captions")
        if strangers := [name for name, row in zip(names, rows, strict=True) if row is None]:
            raise InputError(f"There are captions for {listed(strangers)}, but no such pictures.")
        by_row = dict(zip(rows, captions.values(), strict=True))
        captions = [by_row.get(row) for row in range(len(ids))]
    values = list(captions) if _are_tags(captions) else []
    if len(values) != len(ids):
        raise InputError(
            f"There are {counted(len(ids), 'picture')}, but {counted(len(values), 'caption')}. "
            "Give one for each picture, and None where it has none."
        )
    texts = [
        TAG_SEPARATOR.join(map(str, value)) if _are_tags(value) else cell_text(value)
        for value in values
    ]
    return texts, any(map(_are_tags, values))


def _table_at(path: Path, options: Options, index: _Index) -> Table:
    with open_path(path, options.encoding) as stream:
        found = "csv" if suffix_of(path.name) == ".txt" else format_of(stream, options)
        table = read_table(stream, options.format or found, options)
    first = table.frame.columns
    if table.typed or not any("." in name and index.row(name) is not None for name in first):
        return table
    # What was taken for its header names a picture, so it has none.
    names = distinct_names([""] * len(first))
    frames = pl.DataFrame([first], first, orient="row"), table.frame
    return replace(table, frame=pl.concat(frames).rename(dict(zip(first, names, strict=True))))


def _file_column(table: Table, index: _Index, named: str | None, nearby: bool) -> str | None:
    """The column that names the most pictures.

    Bare numbers may match by chance. So they come last and, in a table that only lies `nearby`,
    they must name most of the pictures or have a header that says what they are.
    """
    if named:
        return column_named(named, table)
    scores = {}
    for column in table.frame:
        if column.dtype == pl.String or column.dtype.is_integer():
            names = [name for name in set(as_text(column)) if index.row(name) is not None]
            few = all(map(str.isdecimal, names)) and 2 * len(names) <= index.count
            if not (nearby and few) or _FILE_HEADER.search(column.name):
                scores[column.name] = sum(map(is_picture, names)), len(names)
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best][1] else None


def _named_columns(table: Table, file_column: str, wishes: Wishes) -> list[str]:
    if "text" in wishes.named:
        return [] if wishes.declines("text", table) else wishes.columns("text", table, [])
    by_key = {name_key(name): name for name in table.frame.columns if name != file_column}
    known = [*map(name_key, wishes.like.get("text", ())), *_CAPTION_NAMES]
    return [by_key[key] for key in known if key in by_key][:1]


def _guessed_columns(table: Table, file_column: str) -> list[str]:
    others = [column for column in table.frame if column.name != file_column]
    wordy = [c for c in others if c.dtype == pl.String and c.str.contains(r"\p{L}{2}").any()]
    if len(wordy) > 1:
        raise InputError(
            f"The captions in {table.name} could be in {listed([c.name for c in wordy])}.",
            Advice(
                "Name their column with {}, or use {}.", Setting("text"), Setting("text", "none")
            ),
        )
    return [column.name for column in wordy]


def _caption_columns(tables: list[tuple[Table, str]], wishes: Wishes) -> list[list[str]]:
    """For each table. They are guessed from their values only if no table's header says."""
    named = [_named_columns(*each, wishes) for each in tables]
    return named if any(named) or "text" in wishes.named else [_guessed_columns(*t) for t in tables]


def _lined_up(
    table: Table, file_column: str, columns: list[str], index: _Index, notes: list[str]
) -> tuple[pl.DataFrame, bool]:
    """A row for each picture, in which `file_column` holds its captions; and if they are tags."""
    frame, count = table.frame, index.count
    names = as_text(frame[file_column]).to_list()
    rows = index.rows(names, table.name)
    if strangers := [name for name, row in zip(names, rows, strict=True) if name and row is None]:
        notes.append(f"{table.name} has rows for pictures that are not here: {listed(strangers)}.")
    tagged = len(columns) == 1 and isinstance(frame[columns[0]].dtype, pl.List)
    if tagged:
        texts = frame[columns[0]].cast(pl.List(pl.String)).list.join(TAG_SEPARATOR).to_list()
    else:
        texts = texts_of(frame, columns).to_list() if columns else [""] * len(frame)
    lines: dict[int | None, list[int]] = defaultdict(list)
    for line, row in enumerate(rows):
        lines[row].append(line)
    joiner = TAG_SEPARATOR if tagged else "\n"
    captions = [joiner.join(texts[n] for n in lines[row] if texts[n]) for row in range(count)]
    firsts = pl.Series([next(iter(lines[row]), None) for row in range(count)], dtype=pl.UInt32)
    rest = [c.gather(firsts) for c in frame if c.name not in (file_column, *columns)]
    if columns:
        notes.append(f"Using {listed(columns)} in {table.name} as the captions.")
    else:
        notes.append(f"No column of {table.name} is used as captions.")
    return pl.DataFrame([string_series(file_column, captions), *rest]), tagged


def _tables(
    found: Found,
    captions: Any,
    index: _Index,
    named: str | None,
    options: Options,
    notes: list[str],
) -> list[tuple[Table, str]]:
    """The tables about these pictures, each with its column of file names."""
    paths = [Path(captions)] if isinstance(captions, str | os.PathLike) else found.given_tables
    given = [_table_at(path, options, index) for path in paths]
    if hasattr(captions, "columns") and (frame := table_of_frame(captions)):
        given = [frame]
    tables, unused = [], []
    for table in given:
        if (column := _file_column(table, index, named, nearby=False)) is None:
            raise InputError(f"No column of {table.name} has the names of these pictures.")
        tables.append((table, column))
    for path in () if given else found.nearby_tables:
        try:
            table = _table_at(path, options, index)
        except InputError as error:
            notes.append(Message(error.message, "It was left out."))
            continue
        if table.frame.columns[:3] == _RESULT_COLUMNS:
            notes.append(f"Left out {table.name}, which holds an earlier model's results.")
        elif column := _file_column(table, index, named, nearby=True):
            tables.append((table, column))
        else:
            unused.append(path.name)
    if unused:
        notes.append(f"Left out {listed(unused)}, where no column names these pictures.")
    return tables


def picture_documents(
    found: Found, captions: Any, wishes: Wishes, options: Options
) -> tuple[Documents, bool, list[str]]:
    """The documents, whose texts are their captions; whether those are tags; and notes.

    Captions that are given replace those that are found. A table and a text file both count.
    """
    count, notes = len(found.pictures), list(found.notes)
    ids = found.ids or list(map(str, range(count)))
    index = _Index(ids)
    is_table = isinstance(captions, str | os.PathLike) or hasattr(captions, "columns")
    file_column = next(iter(wishes.named.get("id", ())), None)
    tables = _tables(found, captions, index, file_column, options, notes)
    if not tables and (flags := [role for role in wishes.named if wishes.named[role] != ["none"]]):
        raise SettingError(f"--{flags[0]} names a column, but there is no table of captions.")

    parts: list[Sequence[str | None]] = []
    metadata: dict[str, pl.Series] = {}
    text_columns: list[str] = []
    tagged = False
    for (table, column), own in zip(tables, _caption_columns(tables, wishes), strict=True):
        frame, are_tags = _lined_up(table, column, own, index, notes)
        text_columns, tagged = own or text_columns, tagged or are_tags
        parts.append(frame[column].to_list())
        for more in frame.drop(column):
            held = metadata.get(more.name)
            if held is not None and held.dtype != more.dtype:
                held, more = as_text(held), as_text(more)
            metadata[more.name] = more if held is None else held.fill_null(more)
    if captions is not None and not is_table:
        given, tagged = given_captions(captions, ids)
        parts = [given]
    elif not is_table and any(found.caption_files):
        parts.append([_text_at(path, options) if path else None for path in found.caption_files])
    texts = ["\n".join(filter(None, (part[row] for part in parts))) for row in range(count)]
    if any(found.folders):
        metadata.setdefault("folder", string_series("folder", found.folders))

    caption = distinct_names([*metadata, "caption"])[-1]
    frame = pl.DataFrame([string_series(caption, texts), *metadata.values()])
    typed = all(table.typed for table, _ in tables)
    points = all(table.point_is_decimal for table, _ in tables)
    whole = Table("the captions", frame, typed, [], {"text": [caption]}, points)
    roles_left = {role: names for role, names in wishes.named.items() if role != "text"}
    like = {role: names for role, names in wishes.like.items() if role == "date" and tables}
    documents, remarks = assemble(
        whole, Wishes(roles_left | {"id": ["none"]}, like, wishes.date_format)
    )
    notes += [remark for remark in remarks if not remark.startswith("No text in")]
    columns = {role: names for role, names in documents.columns.items() if role != "text"}
    documents = replace(
        documents, columns=columns | ({"text": text_columns} if text_columns else {})
    )
    if found.ids is not None:
        files = [File(name, 1, None) for name in found.ids] + found.left_out
        without_shared_folder(files)
        documents = replace(documents, ids=string_series("id", found.ids), ledger=ledger_of(files))
    assert documents.texts is not None
    captioned = count - int(is_blank(documents.texts).sum())
    share = f"{captioned:,} with a caption" if captioned else "with no captions"
    return documents, tagged, [f"Read {counted(count, 'picture')}, {share}.", *notes]


def _text_at(path: Path, options: Options) -> str:
    with open_path(path, options.encoding) as stream:
        return stream.read_text().strip()
