"""The project folder: its revisions, their head, and the tables that features keep beside them."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from safetensors.numpy import save

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import ProjectError
from themery.core.model import TopicModel
from themery.runtime.files import PARTIAL, check_writable, file_errors_explained
from themery.store import database, refreshes
from themery.store.database import Rows, Tables
from themery.store.errors import RESTORE, StaleError, damaged
from themery.store.files import Arrays, Files
from themery.store.packs import Pack, write_pack
from themery.store.repair import advice_for
from themery.store.revisions import Revision, Snapshot, files_of
from themery.store.uploads import in_this_project, inputs_of, remove_uploads
from themery.store.values import weight_arrays

DATABASE = "project.sqlite"
CHECKPOINT = "checkpoint.safetensors"
LOCK = "themery.lock"
DATA = "data"
_REVISIONS_REMEMBERED = 4096


def is_project(path: Path) -> bool:
    """Whether Themery made this folder. Its fit may be unfinished, or its files damaged."""
    if (path / LOCK).is_file():
        return True
    try:  # A copy may have left the empty lock file behind.
        with database.reading(path / DATABASE):
            return True
    except ProjectError:
        return False


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a place where a new project cannot be saved, or would replace what it may not."""
    _check_replaceable(path, overwrite)
    check_writable(path)
    if (path / DATA).exists():
        check_writable(path / DATA)


def _check_replaceable(path: Path, overwrite: bool) -> None:
    with file_errors_explained("use", path):
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return
    if not is_project(path):
        raise ProjectError(f"{path} exists and is not a Themery project. Choose another name.")
    if (path / DATABASE).exists() and not overwrite:
        raise ProjectError(
            f"The project {path} already exists. Choose another name.",
            Advice(
                "Or replace it, and lose its edits and labels, with {}.", Setting("overwrite", True)
            ),
        )


def refuse_project_files(path: Path) -> None:
    """Refuse to write a user's file where a project keeps its own."""
    target = path.resolve()
    own = target.name.lower().startswith((DATABASE, CHECKPOINT, LOCK))
    if (own and is_project(target.parent)) or (
        target.parent.name.lower() == DATA and is_project(target.parent.parent)
    ):
        raise ProjectError(f"{path} is among a project's own files. Choose another place.")


@lru_cache(maxsize=_REVISIONS_REMEMBERED)
def _files_named_in(record: bytes) -> tuple[str, ...]:
    """Every commit asks this of every revision, and parsing them all would soon outweigh it."""
    return tuple(files_of(json.loads(record)))


def _files(path: Path) -> Files:
    def in_use() -> set[str]:
        if not (path / DATABASE).exists():
            return set()
        with database.reading(path / DATABASE) as tables:
            names = set(tables.rows("arrays").values())
            for table in ("revisions", refreshes.TABLE):
                names.update(*map(_files_named_in, tables.rows(table).encoded()))
            return names

    def advice(name: str) -> str:
        with suppress(ProjectError), database.reading(path / DATABASE) as tables:
            records = dict(tables.rows("revisions"))
            head = tables.rows("state")["head"]
            return advice_for(path / DATA / name, records, tables.rows(refreshes.TABLE), head)
        return RESTORE

    return Files(path / DATA, in_use, advice)


def _drafts(path: Path) -> list[Path]:
    """What broken-off writes left beside the database."""
    return [*path.glob(f".*{PARTIAL}"), *path.glob(".tmp??????")]


def _tidy(path: Path) -> None:
    with suppress(OSError, ProjectError):  # What is left now is collected by a later write.
        for draft in _drafts(path):
            draft.unlink()
        _files(path).collect()


class Store:
    """An open project folder. It shows one revision, `snapshot`, until it writes or refreshes.

    Attributes:
        identity: Tells this fit from any other that has had, or will have, the folder.
    """

    def __init__(self, path: Path) -> None:
        if not (path / DATABASE).is_file():
            raise _why_not_a_project(path)
        self.path = path.absolute()
        self._files = _files(self.path)
        self.snapshot = Snapshot(self._files, {}, 0)
        with database.reading(self.path / DATABASE) as tables:
            self.identity: str = tables.rows("state")["identity"]
            self._show_head(tables)

    @classmethod
    def create(
        cls,
        path: Path,
        corpus: Corpus,
        fit: Callable[[], TopicModel],
        action: Mapping[str, Any],
        overwrite: bool = False,
    ) -> "Store":
        """Reserve the folder, call `fit`, and save. Any old project stays until the last step."""
        with _reserved(path, overwrite):
            model = fit()
            record = Snapshot(_files(path), {}, 0).write_next(1, action, model, corpus)
            with database.creating(path / DATABASE) as tables:
                tables.put("revisions", 1, record)
                for key, value in {"identity": secrets.token_hex(16), "head": 1, "last": 1}.items():
                    tables.put("state", key, value)
            with suppress(OSError):
                (path / CHECKPOINT).unlink()
            if overwrite:
                remove_uploads(path, inputs_of([action]))
            store = cls(path)
        store.snapshot.remember(model, corpus)
        return store

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """The tables as they are at one moment."""
        with database.reading(self.path / DATABASE) as tables:
            yield self._ours(tables)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        """A transaction: on disk when the block ends, dropped if it raises. Do not nest them."""
        with self._locked(), self._transaction() as tables:
            yield tables

    def put_arrays(self, tables: Tables, key: str, arrays: Mapping[str, Array]) -> None:
        """Within `writing`, keep arrays under a key, in place of any that it had."""
        tables.put("arrays", key, self._files.add_arrays(arrays))

    def arrays(self, tables: Tables, key: str) -> Arrays | None:
        name = tables.rows("arrays").get(key)
        return None if name is None else self._files.arrays(name)

    def put_pack(self, tables: Tables, key: str, pieces: Mapping[str, Arrays]) -> None:
        """`put_arrays` for named sets of arrays, which can then be read one at a time."""
        name = write_pack(self._files, lambda piece: (piece, save(pieces[piece])), pieces)
        tables.put("arrays", key, name)

    def pack(self, tables: Tables, key: str) -> Pack | None:
        name = tables.rows("arrays").get(key)
        return None if name is None else Pack(self._files, name)

    def refresh(self) -> None:
        """Catch up with what other processes have committed."""
        with self.reading() as tables:
            self._show_head(tables)

    def commit(
        self,
        model: TopicModel,
        action: Mapping[str, Any],
        corpus: Corpus | None,
        base: int,
        *,
        renaming: bool = False,
        forget: bool = False,
    ) -> int:
        """Add a revision after `base`, which must be the head. What could be redone is dropped.

        With `renaming`, only the topics' names have changed. With `forget`, the revision is stored
        whole, and all the others are dropped.
        """
        with self._locked():
            with self._transaction() as tables:
                previous = self._head_at(tables, base)
                number: int = tables.rows("state")["last"] + 1
                if forget:
                    corpus = previous.corpus if corpus is None else corpus
                    previous = previous.at(0)
                record = previous.write_next(number, action, model, corpus, renaming)
                next_topic = max(self._next_topic(tables), max(model.topic_ids) + 1)
                tables.put("state", "next_topic", next_topic)
                for undone in tables.rows("revisions"):
                    if forget or undone > base:
                        _delete_revision(tables, undone)
                tables.put("revisions", number, record)
                tables.put("state", "head", number)
                tables.put("state", "last", number)
                snapshot = self._snapshot(tables, number)
            snapshot.share_corpus(previous)
            if renaming:
                snapshot.remember_renamed(model, previous)
            else:
                snapshot.remember(model, corpus)
            self.snapshot = snapshot
            _tidy(self.path)
        return number

    def catch_up(self) -> None:
        """Save the documents' weights, if the revision was committed without them."""
        snapshot = self.snapshot
        if snapshot.is_caught_up:
            return
        number = snapshot.record["refresh"][1]
        weight_arrays(snapshot.model)  # Other writers need not wait for this.
        with self.writing() as tables:
            rows = tables.rows(refreshes.TABLE)
            if number not in rows and number in tables.rows("revisions"):
                tables.put(refreshes.TABLE, number, snapshot.write_weights(rows))
            rows = tables.rows(refreshes.TABLE)
        snapshot.remember_weights(rows)

    def next_topic(self) -> int:
        """An id above that of every topic that a change has made, even one that was undone."""
        with self.reading() as tables:
            return self._next_topic(tables)

    def _next_topic(self, tables: Tables) -> int:
        state = tables.rows("state")
        if "next_topic" in state:
            return int(state["next_topic"])
        # Where no count was kept, the undone revisions have the ids that the model does not know.
        records = tables.rows("revisions")
        highest = -1
        for number in records:
            if number > state["head"]:
                with suppress(ProjectError):
                    highest = max(highest, *self._snapshot(tables, number).model.topic_ids)
        return highest + 1

    def move_head(self, step: int, base: int) -> Revision:
        """Undo (-1) or redo (+1). Returns the revision that was undone or redone."""
        with self._locked():
            with self._transaction() as tables:
                self._head_at(tables, base)
                records = tables.rows("revisions")
                numbers = list(records)
                place = numbers.index(base) + step
                if not 0 <= place < len(numbers):
                    raise ProjectError(f"There is nothing to {'undo' if step < 0 else 'redo'}.")
                tables.put("state", "head", numbers[place])
            self.refresh()
        return _entry(records, max(base, numbers[place]), numbers[place])

    def tidy(self) -> None:
        """Delete now the files that nothing names, as every commit does."""
        with self._locked():
            _tidy(self.path)

    def purge(self, base: int, clean: Callable[[Tables], None]) -> list[Revision]:
        """Erase the undone revisions, and every file and page that the others do not need.

        `clean` deletes, in the same transaction, what features' tables hold of them. Returns the
        revisions that were erased.
        """
        with self._locked():
            with self._transaction() as tables:
                self._head_at(tables, base)
                records = tables.rows("revisions")
                undone = [_entry(records, number, base) for number in records if number > base]
                for revision in undone:
                    _delete_revision(tables, revision.number)
                clean(tables)
                snapshot = self._snapshot(tables, base)
            snapshot.share_corpus(self.snapshot)
            self.snapshot = snapshot
            database.vacuum(self.path / DATABASE)
            for file in (self.path / CHECKPOINT, *_drafts(self.path), *self._files.unused()):
                with file_errors_explained("delete", file):
                    file.unlink(missing_ok=True)
            sources = inputs_of(records[number]["action"] for number in records if number <= base)
            kept = [place for source in sources for place in in_this_project(self.path, source)]
            remove_uploads(self.path, kept)
        return undone

    def history(self) -> list[Revision]:
        with self.reading() as tables:
            records = tables.rows("revisions")
            head = tables.rows("state")["head"]
        return [_entry(records, number, head) for number in records]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with database.locked(self.path / LOCK, database.WAIT_SECONDS):
            yield

    @contextmanager
    def _transaction(self) -> Iterator[Tables]:
        with database.writing(self.path / DATABASE) as tables:
            yield self._ours(tables)

    def _ours(self, tables: Tables) -> Tables:
        if tables.rows("state")["identity"] != self.identity:
            raise StaleError(f"{self.path} has been replaced by a new fit. Open it again.")
        return tables

    def _snapshot(self, tables: Tables, number: int) -> Snapshot:
        return Snapshot(self._files, tables.rows("revisions"), number, tables.rows(refreshes.TABLE))

    def _show_head(self, tables: Tables) -> Snapshot:
        snapshot, head = self.snapshot, tables.rows("state")["head"]
        if head != snapshot.number:
            snapshot = self._snapshot(tables, head)
            snapshot.share_corpus(self.snapshot)
            self.snapshot = snapshot
        return snapshot

    def _head_at(self, tables: Tables, base: int) -> Snapshot:
        head = tables.rows("state")["head"]
        if head != base:
            raise StaleError(
                f"This change was made on revision {base}, but the project has since moved to "
                f"revision {head}. Nothing was saved. Reload the project and make it again."
            )
        return self._show_head(tables)


def _delete_revision(tables: Tables, number: int) -> None:
    tables.delete("revisions", number)
    tables.delete(refreshes.TABLE, number)


@lru_cache(maxsize=_REVISIONS_REMEMBERED)
def _action_and_time(record: bytes) -> tuple[str, datetime]:
    """Most of a record is the places of its arrays, which a history has no use for."""
    parsed = json.loads(record)
    return json.dumps(parsed["action"]), datetime.fromisoformat(parsed["time"])


def _entry(records: Rows, number: int, head: int) -> Revision:
    action, time = _action_and_time(records.encoded_row(number))
    return Revision(number, json.loads(action), time, number > head)


@contextmanager
def _reserved(path: Path, overwrite: bool) -> Iterator[None]:
    """Hold the folder for a fit. If the fit leaves nothing worth keeping, no folder is left."""
    check_destination(path, overwrite)
    existed = path.exists()
    with file_errors_explained("create", path):
        path.mkdir(parents=True, exist_ok=True)
    abandoned = False
    try:
        with database.locked(path / LOCK, 0):
            _check_replaceable(path, overwrite)  # Another fit may have finished meanwhile.
            try:
                with file_errors_explained("create", path):
                    (path / DATA).mkdir(exist_ok=True)
                yield
            finally:
                _tidy(path)
                abandoned = not (path / DATABASE).exists() and not (path / CHECKPOINT).exists()
    finally:
        if abandoned:
            with suppress(OSError):
                (path / DATA).rmdir()
                (path / LOCK).unlink()
                if not existed:
                    path.rmdir()


def _why_not_a_project(path: Path) -> ProjectError:
    if not path.exists():
        return ProjectError(
            f"There is no project at {path}. Check its name, or make one with `themery fit` in a "
            "terminal."
        )
    if not is_project(path):
        return ProjectError(
            f"{path} is not a Themery project. Check its name, or make one with `themery fit` in "
            "a terminal."
        )
    if any((path / DATA).glob("*.parquet")) and not (path / CHECKPOINT).exists():
        return damaged(path / DATABASE, "it is missing, or the fit was stopped while saving")
    return ProjectError(f"The fit of {path} has not finished. Run the same fit again to resume it.")
