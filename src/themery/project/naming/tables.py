"""A table of topics' names and descriptions, as people save it."""

from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from themery.core.errors import InputError
from themery.core.model import TopicModel
from themery.reading.columns import find_name
from themery.reading.sources import read_frame
from themery.reading.table import as_text


def read_names(source: Any, model: TopicModel) -> tuple[dict[int, str], dict[int, str]]:
    """The names and the descriptions, by topic. Blank cells are passed over."""
    frame = read_frame(source)
    subject = Path(source).name if isinstance(source, str | PathLike) else "The table"
    ids = _column(frame, "topic", "id", "topic id", "topic number", "number")
    names, descriptions = _column(frame, "name", "label"), _column(frame, "description")
    if ids is None or (names is None and descriptions is None):
        raise InputError(
            f"{subject} needs a column called topic or id, and one called name or description. "
            f"Its columns are: {', '.join(frame.columns[:20])}."
        )
    blank = [""] * len(ids)
    rows: dict[int, tuple[str, str]] = {}
    known = {str(topic): topic for topic in model.topic_ids}
    for id, name, description in zip(ids, names or blank, descriptions or blank, strict=True):
        if not (name or description):
            continue
        topic = known.get(id.casefold().removeprefix("topic").removesuffix(".0").strip())
        if topic is None:
            raise InputError(f"{subject} names topic {id[:40]!r}, which the model does not have.")
        if rows.setdefault(topic, (name, description)) != (name, description):
            raise InputError(f"{subject} has two different rows for topic {topic}.")
    return (
        {topic: name for topic, (name, _) in rows.items() if name},
        {topic: description for topic, (_, description) in rows.items() if description},
    )


def _column(frame: pl.DataFrame, *titles: str) -> list[str] | None:
    for title in titles:
        if (found := find_name(title, frame.columns)) is not None:
            return [" ".join(cell.split()) for cell in as_text(frame[found]).fill_null("")]
    return None
