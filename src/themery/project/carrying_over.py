"""What a new fit takes from an earlier project: its documents, its choices and its labels."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from themery.analysis.warnings import stopped_words
from themery.core.columns import input_documents
from themery.core.errors import CorpusError
from themery.core.messages import counted
from themery.labelling.ledger import Event
from themery.project.label_log import LabelLog
from themery.project.project import Project
from themery.project.scripts import reading_arguments
from themery.text.recipe import Recipe

_LABEL_TABLES = ("labels", "passage_labels")
# The other arguments chose the rows and the text, which the written table has as they came out.
_KEPT_ARGUMENTS = (
    *("split", "stop_words", "keep_words", "lemmas", "keep_boilerplate"),
    *("min_docs", "max_share", "max_words", "language"),
)
_KEPT_COLUMNS = ("date", "language_column", "across")


def write_documents(project: Project, path: Path) -> dict[str, Any]:
    """Write every document, added ones too, to a Parquet file.

    Returns the arguments of `themery.read` that give the project's words from it, less those that
    edits have stopped.
    """
    documents, model = input_documents(project.corpus), project.model
    if documents.texts is None:
        raise CorpusError("This project has only counts of words, and no text to read again.")
    columns = documents.metadata.to_dict()
    earlier = reading_arguments(Recipe.from_json(model.recipe), None)
    arguments = {name: earlier[name] for name in _KEPT_ARGUMENTS if name in earlier}
    arguments |= {name: earlier[name] for name in _KEPT_COLUMNS if earlier.get(name) in columns}
    own = {"id": documents.ids, "text": documents.texts, "vectors": documents.vectors}
    for role, values in own.items():
        if values is not None:
            name = role
            while name in map(str.casefold, columns):
                name += "_"
            columns[name], arguments[role] = values, name
    pl.DataFrame(columns).write_parquet(path)
    stopped = model.vocabulary.spelt(np.flatnonzero(stopped_words(model)))
    typed = [word.replace("_", " ") for word in stopped]
    return arguments | {"stop_words": [*(arguments.get("stop_words") or ()), *typed]}


def label_events(project: Project) -> dict[str, list[Event]]:
    """The changes to the labels that are in force, as JSON values."""
    return {table: list(LabelLog(project.store, table).read().done) for table in _LABEL_TABLES}


def take_labels(project: Project, events: Mapping[str, list[Event]]) -> str:
    """Give a new project another's `label_events`, and say how many answers still hold.

    An answer holds for the document that has the same id and text.
    """
    logs = {table: LabelLog(project.store, table) for table in _LABEL_TABLES}
    for table, log in logs.items():
        log.extend(events[table])
    if not (given := len(logs["labels"].read().ledger.answers)):
        return ""
    kept = project.labels.progress().labelled
    if kept == given:
        return f"Kept your labels for {counted(kept, 'document')}."
    return (
        f"Kept your labels for {kept:,} of {given:,} documents. The others are left out or read "
        "differently now; the earlier project still has their labels."
    )
