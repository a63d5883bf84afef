"""One state of a project, read when it is first needed, and how the next one is written."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import ProjectError
from themery.core.lazy_arrays import Deferred
from themery.core.model import TopicModel
from themery.store.deltas import Deltas
from themery.store.documents import StoredColumn, files_in, read_documents, write_documents
from themery.store.files import Arrays, Files
from themery.store.packs import Pack
from themery.store.values import (
    Values,
    corpus_arrays,
    corpus_from,
    model_arrays,
    model_from,
    packed,
    unpacked,
)

Record = dict[str, Any]

_TOPIC_AXES = {"word_weights": 0, "doc_weights": 1}
_NO_FILES: Record = {"file": None, "pack": None}
_NOTHING: Record = {"model": {}, "corpus": {}, "documents": None, "parents": None, "rows": 0}


@dataclass(frozen=True)
class Revision:
    """An entry of a project's log.

    Attributes:
        number: 1 for the fit. A number is never used twice, even after an undo.
        action: The JSON description that was committed with it.
        time: When it was committed, in UTC.
        undone: Whether it lies after the head, where `redo` can reach it.
    """

    number: int
    action: dict[str, Any]
    time: datetime
    undone: bool


def files_of(record: Record) -> Iterator[str]:
    for section in (record["model"], record["corpus"]):
        yield from filter(None, map(section.get, _NO_FILES))
    for table in filter(None, (record["documents"], record["parents"])):
        yield from files_in(table)


def _copies(arrays: Values) -> Values:
    """What is deferred needs no copy: it is compared with what is on disk."""
    return {name: a if isinstance(a, Deferred) else a.copy() for name, a in arrays.items()}


def _topic_orders(old: Values, topic_ids: list[int]) -> dict[str, Array]:
    old_ids = unpacked(old["topic_ids.json"]) if old else topic_ids
    if old_ids == topic_ids:
        return {}
    places = {topic: place for place, topic in enumerate(old_ids)}
    order = [places.get(topic, -1) for topic in topic_ids]
    return {name: np.array([axis, *order], np.int64) for name, axis in _TOPIC_AXES.items()}


class Snapshot:
    """The model and corpus of one revision; number 0 is the nothing before the first.

    It keeps the stored arrays apart from those that it hands out. Otherwise a caller who changed
    one in place would commit a model that seemed to have no differences.
    """

    def __init__(self, files: Files, records: Mapping[int, Record], number: int) -> None:
        self.number = number
        self.record = records[number] if number else _NOTHING
        self._files = files
        self._records = records
        self._stored: dict[str, Values] = {}

    @property
    def is_large(self) -> bool:
        """Whether the model has arrays so large that they are stored in blocks."""
        return bool(self.record["model"].get("layouts"))

    def at(self, number: int) -> "Snapshot":
        """Another revision of the same history."""
        return Snapshot(self._files, self._records, number)

    def _arrays(self, section: str) -> Values:
        if section not in self._stored:
            chains = Deltas(**self.record[section])
            self._stored[section] = chains.read(self._files, self._records, section)
        return self._stored[section]

    @cached_property
    def model(self) -> TopicModel:
        return model_from(_copies(self._arrays("model")))

    @cached_property
    def corpus(self) -> Corpus:
        documents = read_documents(self._files, self.record["documents"])
        parents = self.record["parents"] and read_documents(self._files, self.record["parents"])
        corpus = corpus_from(self._arrays("corpus"), documents, parents)
        # A corpus seldom changes, so it is cheaper to read it again then than to keep a copy.
        self._stored.pop("corpus", None)
        return corpus

    def text_files(self) -> list[tuple[str, Any]]:
        """The name of each file of the corpus's texts, in order, and its rows."""
        names = self.record["documents"]["files"]["texts"]
        if isinstance(names, str):
            return [(names, self.corpus.documents.texts)]
        return [(name, StoredColumn(Pack.held(self._files, name), False)) for name in names]

    def has_corpus_of(self, other: "Snapshot") -> bool:
        """Whether two revisions hold the same documents, cut into the same words."""
        return all(
            self.record[key] == other.record[key] for key in ("documents", "parents")
        ) and self.record["corpus"].get("steps") == other.record["corpus"].get("steps")

    def only_renames(self, other: "Snapshot") -> bool:
        """Whether two revisions of one project differ in nothing but their topics' names."""
        ours, theirs = (
            s.record["model"].get("steps", {}) | {"names.json": 0} for s in (self, other)
        )
        return self._files is other._files and self.has_corpus_of(other) and ours == theirs

    def share_corpus(self, other: "Snapshot") -> None:
        """Take over a corpus that is already loaded, if it is this revision's too."""
        if self.has_corpus_of(other) and "corpus" in vars(other):
            self.corpus = other.corpus

    def _documents_record(self, documents: Documents | None) -> Record | None:
        loaded: Corpus | None = vars(self).get("corpus")
        if documents is None:
            return None
        if loaded is not None and documents is loaded.documents:
            return dict(self.record["documents"])
        if loaded is not None and loaded.parents and documents is loaded.parents.documents:
            return dict(self.record["parents"])
        return write_documents(self._files, documents)

    def _extended(self, section: str, number: int, new: Values, orders: Arrays) -> Record:
        chains = Deltas(**self.record[section])
        return asdict(chains.extended(self._files, number, self._arrays(section), new, orders))

    def _with_names(self, model: TopicModel) -> Values:
        return self._arrays("model") | packed({"names": list(model.names.items())})

    def write_next(
        self,
        number: int,
        action: Mapping[str, Any],
        model: TopicModel,
        corpus: Corpus | None,
        renaming: bool = False,
    ) -> Record:
        """Write the files of a revision made on this one, and return its record.

        With `renaming`, only the topics' names have changed, and nothing else is compared.
        """
        rows = self.record["rows"] if corpus is None else len(corpus)
        if len(model.doc_lengths) != rows:
            raise ProjectError(
                f"The model has {len(model.doc_lengths):,} documents, but the corpus has {rows:,}."
            )
        record: Record = self.record | {"action": dict(action), "rows": rows}
        record["time"] = datetime.now(UTC).isoformat()
        orders = _topic_orders(self._arrays("model"), model.topic_ids)
        new = self._with_names(model) if renaming else model_arrays(model)
        record["model"] = self._extended("model", number, new, orders)
        if corpus is None:
            record["corpus"] = record["corpus"] | _NO_FILES
        else:
            record["corpus"] = self._extended("corpus", number, corpus_arrays(corpus), {})
            record["documents"] = self._documents_record(corpus.documents)
            parents = None if corpus.parents is None else corpus.parents.documents
            record["parents"] = self._documents_record(parents)
        return record

    def remember_renamed(self, model: TopicModel, previous: "Snapshot") -> None:
        self.model, self._stored["model"] = model, previous._with_names(model)

    def remember(self, model: TopicModel, corpus: Corpus | None) -> None:
        """Keep what was just committed as this revision, so that it need not be read back."""
        self.model = model
        if corpus is not None:
            self.corpus = corpus
        if self.number > 1:  # More edits are likely after an edit; after a fit, save the memory.
            large = Deltas(**self.record["model"]).large(self._files, self._records, "model")
            self._stored["model"] = _copies(model_arrays(model) | large)
