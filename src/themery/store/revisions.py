"""One state of a project, read when it is first needed, and how the next one is written."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import ProjectError
from themery.core.lazy_arrays import Deferred, held
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.store import refreshes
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
    named_values,
    packed,
    topic_orders,
    unpacked,
)

Record = dict[str, Any]

_REACH = "reach/"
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
    """Those that a revision's record names, or a row of the table of weights."""
    for section in ("model", "corpus", refreshes.TABLE):
        yield from filter(None, map(record.get(section, {}).get, _NO_FILES))
    for table in filter(None, map(record.get, ("documents", "parents"))):
        yield from files_in(table)


def _copies(arrays: Values) -> Values:
    """What is deferred needs no copy: it is compared with what is on disk."""
    return {name: a if isinstance(a, Deferred) else a.copy() for name, a in arrays.items()}


def _arrays_of(model: TopicModel, record: Record, number: int) -> Values:
    arrays = model_arrays(model, with_weights="refresh" not in record)
    if number in record.get("refresh", ()):
        reach = held(model, "doc_weights").reach
        arrays |= packed({_REACH + name: value for name, value in reach.items()})
    return arrays


class Snapshot:
    """The model and corpus of one revision; number 0 is the nothing before the first.

    It keeps the stored arrays apart from those that it hands out. Otherwise a caller who changed
    one in place would commit a model that seemed to have no differences.
    """

    def __init__(
        self,
        files: Files,
        records: Mapping[int, Record],
        number: int,
        weights: Mapping[int, refreshes.Row] | None = None,
    ) -> None:
        self.number = number
        self.record = records[number] if number else _NOTHING
        self._files = files
        self._records = records
        self._weights = weights or {}
        self._stored: dict[str, Values] = {}

    @property
    def is_large(self) -> bool:
        """Whether the model has arrays so large that they are stored in blocks."""
        return bool(self.record["model"].get("layouts"))

    def at(self, number: int) -> "Snapshot":
        """Another revision of the same history."""
        return Snapshot(self._files, self._records, number, self._weights)

    def _arrays(self, section: str) -> Values:
        if section not in self._stored:
            chains = Deltas(**self.record[section])
            self._stored[section] = chains.read(self._files, self._records, section)
        return self._stored[section]

    @cached_property
    def model(self) -> TopicModel:
        if "refresh" not in self.record:
            return self._model_with({})
        before, after = self.record["refresh"]
        if self.is_caught_up:
            return self._model_with(refreshes.read_weights(self._files, self._weights, after))
        from themery.inference.refreshed_weights import Reach, RefreshedWeights

        edited = self if after == self.number else self.at(after)
        stored = named_values(edited._arrays("model"))
        names = [name for name in stored if name.startswith(_REACH)]
        reach = Reach(**{name.removeprefix(_REACH): stored[name] for name in names})
        shape = self.record["rows"], len(stored["topic_ids"])
        bare = edited._model_with({"doc_weights": np.broadcast_to(np.float32(0), shape)})
        earlier = self.at(before)
        earlier.corpus = self.corpus
        weights = RefreshedWeights(earlier.model, bare, self.corpus, reach)
        return self._model_with({"doc_weights": weights})

    def _model_with(self, weights: Values) -> TopicModel:
        arrays = self._arrays("model")
        own = {name: arrays[name] for name in arrays if not name.startswith(_REACH)}
        return model_from(_copies(own) | weights)

    @property
    def is_caught_up(self) -> bool:
        """Whether the documents' weights were on disk when this was read, or were saved by it."""
        return "refresh" not in self.record or self.record["refresh"][1] in self._weights

    def write_weights(self, rows: Mapping[int, refreshes.Row]) -> refreshes.Row:
        return refreshes.write_weights(self._files, rows, self.record["refresh"][1], self.model)

    def remember_weights(self, rows: Mapping[int, refreshes.Row]) -> None:
        self._weights = rows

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

    def _refresh_of(self, model: TopicModel, number: int) -> list[int] | None:
        """If the next model's weights are not to be saved with it, the edit that gives them."""
        weights = held(model, "doc_weights")
        if "model" not in vars(self) or not isinstance(weights, Deferred):
            return None
        ours = held(self.model, "doc_weights")
        if weights is ours:
            is_intact = weights.loaded is None or not weights.loaded.flags.writeable
            return self.record.get("refresh") if is_intact else None
        may_wait = self._edits_behind() < SIZES.max_edits_behind
        is_ours_edited = getattr(weights, "base", None) is ours
        return [self.number, number] if may_wait and is_ours_edited else None

    def _edits_behind(self) -> int:
        """How many edits' weights would have to be found again, to read this revision's."""
        record, count = self.record, 0
        while "refresh" in record and record["refresh"][1] not in self._weights:
            record = self._records[record["refresh"][0]]
            count += 1
        return count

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
        old = self._arrays("model")
        orders = topic_orders(unpacked(old["topic_ids.json"]), model.topic_ids) if old else {}
        if renaming:
            new = self._with_names(model)
        else:
            record.pop("refresh", None)
            if corpus is None and (refresh := self._refresh_of(model, number)):
                record["refresh"] = refresh
            new = _arrays_of(model, record, number)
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
            arrays = _arrays_of(model, self.record, self.number)
            for name, stored in large.items():
                if isinstance(arrays[name], np.ndarray) and not arrays[name].flags.writeable:
                    stored.loaded = arrays[name]
            self._stored["model"] = _copies(arrays | large)
