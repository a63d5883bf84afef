"""Labels that come from elsewhere: a codebook's table, the topics, or a column."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from themery.core.errors import InputError, LimitError, SettingError
from themery.core.model import TopicModel
from themery.labelling.ledger import MAX_LABELS, label_key, tidy_name
from themery.reading.columns import find_name, name_key
from themery.reading.sources import read_frame
from themery.reading.table import as_text
from themery.reading.values import without_missing

Entry = dict[str, Any]

MAX_TEXT_LENGTH, MAX_EXAMPLES = 2000, 20

_TITLES = {
    "name": ("name", "label", "code name", "code label", "code", "theme", "category", "topic"),
    "description": ("description", "definition", "meaning", "notes"),
    "group": ("group", "net", "parent", "category", "theme"),
}


def entry_of(
    name: object,
    description: str | None = None,
    examples: str | list[str] | None = None,
    group: str | None = None,
) -> Entry:
    """An entry as it is kept, with only the fields that are given.

    In one text, examples are parted by line breaks, bars or semicolons.
    """
    entry: Entry = {"name": tidy_name(name)}
    if description is not None:
        entry["description"] = " ".join(description.split())
    if examples is not None:
        parts = re.split(r"[\n|;]", examples) if isinstance(examples, str) else examples
        entry["examples"] = list(dict.fromkeys(filter(None, (" ".join(p.split()) for p in parts))))
    if group is not None:
        entry["group"] = tidy_name(group) if group.strip() else ""
    texts = [entry.get("description", ""), *entry.get("examples", [])]
    if len(texts) > 1 + MAX_EXAMPLES or max(map(len, texts)) > MAX_TEXT_LENGTH:
        raise LimitError(
            f"A label can have {MAX_EXAMPLES} examples, and each text {MAX_TEXT_LENGTH:,} "
            f"characters. {entry['name']!r} has more."
        )
    return entry


def _cells(column: pl.Series) -> list[str]:
    if isinstance(column.dtype, pl.List):
        column = column.cast(pl.List(pl.String)).list.join("\n")
    return [cell.strip() for cell in as_text(column).fill_null("")]


def _listed(column: pl.Series) -> list[str]:
    """A plain list of names. Its first line may be a title, or the first name."""
    titles = {name_key(title) + end for title in (*_TITLES["name"], "text") for end in ("", "s")}
    cells = _cells(column)
    if name_key(column.name) not in titles and not re.fullmatch(r"column.?\d+", column.name):
        return [column.name, *cells]
    is_titled = column.name == "text" and cells and name_key(cells[0]) in titles
    return cells[1:] if is_titled else cells


def _columns(frame: pl.DataFrame) -> dict[str, list[str]]:
    """The cells of each field that the table has. A lone column is the names."""
    found, left = {}, list(frame.columns)
    for field, titles in _TITLES.items():
        columns = [column for title in titles if (column := find_name(title, left))]
        if field == "name":  # Codes may be numbered in one column, and named in another.
            columns.sort(
                key=lambda column: all(map(str.isdigit, filter(None, _cells(frame[column]))))
            )
        if columns:
            found[field] = _cells(frame[columns[0]])
            left.remove(columns[0])
    quoted = [
        _cells(frame[name]) for name in left if name_key(name).startswith(("example", "quot"))
    ]
    if quoted:
        found["examples"] = list(map("\n".join, zip(*quoted, strict=True)))
    return {"name": _listed(frame.to_series())} if frame.width == 1 else found


def read_codebook(source: Any) -> list[Entry]:
    """The rows of a file or data frame, or a list of names. Blank cells change nothing."""
    is_file = isinstance(source, str | PathLike)
    subject = Path(source).name if is_file else "The codebook"
    if isinstance(source, list | tuple) and not any(isinstance(row, dict) for row in source):
        source = pl.DataFrame({"name": list(map(tidy_name, source))}, {"name": pl.String})
    frame = read_frame(source)
    if frame.height > MAX_LABELS * MAX_EXAMPLES:
        raise LimitError(f"{subject} has {frame.height:,} rows, which is too many for a codebook.")
    columns = _columns(frame)
    if "name" not in columns:
        raise InputError(
            f"{subject} needs a column called name, and may have description, examples and group. "
            f"Its columns are: {', '.join(frame.columns[:20])}."
        )
    entries: dict[str, Entry] = {}
    for cells in zip(*columns.values(), strict=True):
        row = {field: cell for field, cell in zip(columns, cells, strict=True) if cell.strip()}
        if "name" not in row:
            continue
        # A code may have a row for each of its examples.
        entry = entry_of(**row)
        earlier = entries.setdefault(label_key(entry["name"]), entry)
        if earlier.get("group", entry.get("group")) != entry.get("group", earlier.get("group")):
            raise InputError(
                f"{subject} has {entry['name']!r} in two groups. Give each a name of its own."
            )
        examples = earlier.get("examples", []) + entry.get("examples", [])
        earlier |= entry_of(**(entry | earlier | {"examples": examples or None}))
    if not entries:
        raise InputError(f"{subject} has no names of labels.")
    return list(entries.values())


def topic_entries(model: TopicModel, by_group: bool) -> list[Entry]:
    """A code for each topic that is not set aside, the largest first, or one for each group."""
    from themery.analysis.hierarchy import group_names, shown_topics

    groups = group_names(model)
    if by_group and not groups:
        raise SettingError("The topics have no groups yet. Group them, or start from the topics.")
    entries: dict[str, Entry] = {}
    for topic in sorted(shown_topics(model), key=lambda own: -model.shares[model.position(own)]):
        if by_group and topic in groups:
            entry = entry_of(groups[topic])
        else:
            description = model.description(topic)[:MAX_TEXT_LENGTH] or None
            entry = entry_of(model.name(topic), description, group=groups.get(topic))
        entries.setdefault(label_key(entry["name"]), entry | {"topics": []})["topics"].append(topic)
    return list(entries.values())


def note_on_blank_marks(names: Iterable[str]) -> str:
    """What to say of imported labels that another program may have written for a blank."""
    labels = pl.Series(list(names), dtype=pl.String)
    marks = labels.filter(without_missing(labels).is_null())
    if marks.is_empty():
        return ""
    return (
        f"Cells that say {' or '.join(marks)} were taken as labels. If they stand for blanks, "
        "delete those labels, and their documents will be predicted."
    )
