"""A corpus, its model and their history, kept in a folder."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, ProjectError, UnknownError
from themery.core.lazy_arrays import Inserted, held
from themery.core.model import TopicModel
from themery.project.batching import ByBatch, batches_like, with_work_options
from themery.project.checkpoints import Checkpointer
from themery.project.inputs import describe_inputs, refuse_input
from themery.project.revision_text import paths_in
from themery.runtime.monitor import Monitor
from themery.store import Revision, Store, check_destination, refuse_project_files

if TYPE_CHECKING:
    from themery.project.labels import Labels
    from themery.project.naming.names import Names
    from themery.steering.add_documents import Added
    from themery.steering.changes import Change
    from themery.steering.edits import Edit
    from themery.steering.suggestions import Suggestion


@dataclass(frozen=True)
class Inferred:
    """New documents, and the project's topics over them."""

    model: TopicModel
    corpus: Corpus


class Project:
    """A fitted model with its documents. Every change is on disk before the call returns.

    Make one with `create` or `open`. It shows one revision: what another process commits is seen
    after `refresh`, and until then a change made here is refused with `StaleError`.
    """

    def __init__(self, store: Store) -> None:
        self.store = store

    @classmethod
    def create(
        cls,
        path: str | PathLike[str],
        corpus: Corpus,
        estimator: Any,
        *,
        overwrite: bool = False,
        monitor: Monitor | None = None,
        inputs: Iterable[str | PathLike[str]] = (),
        details: Mapping[str, Any] | None = None,
    ) -> Self:
        """Fit `estimator` to `corpus` and save both in a new folder.

        An interrupted fit leaves a checkpoint there, and the same call resumes from it.

        Args:
            overwrite: Replace a Themery project at `path`, once the new one is whole.
            monitor: Receives notes and progress, and may cancel.
            inputs: The files that `corpus` was read from. No export will be written over them.
            details: JSON values to add to the fit's entry in the history.
        """
        from themery.project.search import prepare_index

        if not isinstance(corpus, Corpus):
            raise CorpusError("A project needs a Corpus. Make one with themery.read(...).")
        folder = Path(path)
        check_destination(folder, overwrite)
        corpus = estimator.prepared(corpus, monitor)

        def fit() -> TopicModel:
            checkpointer = Checkpointer(folder, monitor or Monitor())
            model: TopicModel = estimator.fit(corpus, monitor=checkpointer).model_
            return model

        action = {"action": "fit", "inputs": describe_inputs(map(Path, inputs)), **(details or {})}
        project = cls(Store.create(folder, corpus, fit, action, overwrite))
        prepare_index(project, monitor or Monitor())
        return project

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        """Open a project. Its model and its documents are each read when first used."""
        return cls(Store(Path(path)))

    def __repr__(self) -> str:
        return f"<Project {self.path}, revision {self.revision}>"

    @property
    def path(self) -> Path:
        return self.store.path

    @property
    def revision(self) -> int:
        """The number of the revision that `model` and `corpus` belong to."""
        return self.store.snapshot.number

    @property
    def model(self) -> TopicModel:
        return self.store.snapshot.model

    @property
    def corpus(self) -> Corpus:
        return self.store.snapshot.corpus

    @property
    def coverage(self) -> str | None:
        """A sentence on what the results cover, if the project holds only part of a stream."""
        record = self.store.snapshot.record
        first = self.history()[0].action
        taken = first["rows"] if first.get("action") == "stream" else 0
        parents = self.corpus.parents if taken and record["parents"] else None
        held = len(parents.documents) if parents else record["rows"]
        if taken <= held:
            return None
        summed = first.get("summed", held)
        trends = "all of them" if summed == taken else f"the latest {summed:,}"
        return (
            f"This project holds only {held:,} of the stream's {taken:,} documents. Trends cover "
            f"{trends}; every other share, count and table of documents covers the {held:,}."
        )

    @cached_property
    def labels(self) -> "Labels":
        """The user's labels for documents, and those predicted from them."""
        from themery.project.labels import Labels

        return Labels(self)

    @property
    def names(self) -> "Names":
        """Ways to name many topics at once: from a table, or by a language model."""
        from themery.project.naming.names import Names

        return Names(self)

    def refresh(self) -> None:
        """Move to the revision that is current on disk."""
        self.store.refresh()

    def infer(
        self,
        source: Any,
        *,
        n_jobs: int | None = None,
        monitor: Monitor | None = None,
        cluster: Any = None,
        **reading_options: Any,
    ) -> Inferred:
        """Find the topics of new documents. The project is unchanged.

        `source` is a `Corpus`, or anything that `themery.read` takes; its text is cut into words
        just as the project's was. `cluster` is a Dask client or address.
        """
        from themery.inference.new_documents import matched_to, read_for

        model = self.model
        if isinstance(source, Corpus):
            corpus = matched_to(model, source)
        else:
            options = with_work_options(model, reading_options, n_jobs, monitor)
            corpus = read_for(model, source, **options)
        return self._inferred(corpus, n_jobs, monitor, cluster)

    def infer_in_batches(
        self,
        source: Any,
        *,
        n_jobs: int | None = None,
        monitor: Monitor | None = None,
        cluster: Any = None,
        **reading_options: Any,
    ) -> Iterator[Inferred]:
        """`infer`, for more documents than fit in memory. The last batch has the input's notes."""
        from themery.cluster.connection import connected

        progress = ByBatch(monitor or Monitor())
        options = with_work_options(self.model, reading_options, n_jobs, progress)
        with nullcontext() if cluster is None else connected(cluster) as client:
            for corpus in batches_like(self.model, source, progress, client, options):
                with progress.standing_still():
                    inferred = self._inferred(corpus, n_jobs, progress, client)
                yield inferred

    def _inferred(
        self, corpus: Corpus, n_jobs: int | None, monitor: Monitor | None, cluster: Any
    ) -> Inferred:
        from themery.encoders import encoded_like
        from themery.inference.refresh import infer_with_bans
        from themery.inference.transform import infer

        corpus = encoded_like(self.model, corpus, n_jobs, monitor, cluster)
        inferred = infer(self.model, corpus, n_jobs, monitor, cluster)
        if self.model.document_bans:
            inferred = infer_with_bans(self.model, self.corpus, corpus, inferred, n_jobs)
        return Inferred(inferred, corpus)

    def edit(
        self,
        edit: "Edit",
        *,
        base: int | None = None,
        n_jobs: int | None = None,
        monitor: Monitor | None = None,
        next_topic: int = 0,
        wait: bool = True,
    ) -> "Change":
        """Make one of `themery.edits`, save it as the next revision, and say what changed.

        An edit that cannot be met raises `EditError`, and changes nothing. `base` is `commit`'s.
        A new topic gets an id that the project has never used, and at least `next_topic`.

        In a large project, most of an edit's time goes on the documents' shares. With `wait=False`
        it returns as soon as the topics are saved, and the shares are found when they are read.
        They are the same either way. `catch_up` finds and saves them all.
        """
        from themery.steering.applying import apply_edit
        from themery.steering.edits import RenameTopic

        base = self._base(base)
        next_topic = max(next_topic, self.store.next_topic())
        change = apply_edit(self.model, self.corpus, edit, n_jobs, monitor, next_topic, wait)
        action: dict[str, Any] = {
            "action": "edit",
            "edit": edit.to_json(),
            "text": str(change.edit),
        }
        created = set(change.model.topic_ids) - set(self.model.topic_ids)
        if created and min(created) > max(self.model.topic_ids) + 1:
            action["next_topic"] = min(created)  # A script has no undone edits to push it there.
        renaming = isinstance(edit, RenameTopic)
        if not renaming and (topics := edit.named("topic")):
            # The topics may be renamed or gone by the time that the history is read.
            action["named"] = change.edit.worded({id: self.model.name(id) for id in topics})
        self.store.commit(change.model, action, None, base, renaming=renaming)
        return change

    @property
    def is_caught_up(self) -> bool:
        """Whether the documents' shares are saved. Only an edit with `wait=False` leaves them."""
        return self.store.snapshot.is_caught_up

    def catch_up(self, monitor: Monitor | None = None) -> None:
        """Find and save the documents' shares that an edit with `wait=False` left for later.

        Args:
            monitor: Receives progress, and may cancel.

        Example:
            >>> project.edit(themery.edits.DeleteTopic(3), wait=False)
            >>> project.model.top_words(4)
            >>> project.catch_up()
        """
        if not self.is_caught_up:
            held(self.model, "doc_weights").find_all(monitor)
            self.store.catch_up()

    def offered_edits(self) -> list[type["Edit"]]:
        """The kinds of edit that this project's model takes."""
        from themery.steering.applying import offered_edits

        return offered_edits(self.model)

    def suggest_edits(self) -> list["Suggestion"]:
        """Edits that would mend the topics' usual faults, the most promising first."""
        from themery.steering.suggestions import suggest_edits

        return suggest_edits(self.model, self.corpus)

    def add(
        self,
        source: Any,
        *,
        base: int | None = None,
        n_jobs: int | None = None,
        monitor: Monitor | None = None,
        **reading_options: Any,
    ) -> "Added":
        """Bring in new documents, and their new words. Topics keep their ids, names and edits.

        `source` is what `infer` takes.
        """
        from themery.project.search import rows_that_may_have
        from themery.steering.add_documents import add_documents

        if any(entry.action.get("action") == "stream" for entry in self.history()):
            raise ProjectError(
                "This project keeps only the latest documents of a stream. To give it more, use "
                "`themery stream` in a terminal."
            )
        base = self._base(base)
        finder = partial(rows_that_may_have, self)
        added = add_documents(
            self.model, self.corpus, source, n_jobs, monitor, finder, **reading_options
        )
        action: dict[str, Any] = {"action": "add", "inputs": describe_inputs(paths_in(source))}
        given = {name: value for name, value in reading_options.items() if value is not None}
        if all(isinstance(value, str | int | list) for value in given.values()):
            action["reading"] = given  # Without it, no script could read the files again.
        self.commit(added.model, {**action, "text": str(added)}, corpus=added.corpus, base=base)
        if isinstance(held(added.corpus, "words"), Inserted):
            # The stored arrays take the place of those that lean on the former revision's.
            self.store.snapshot = self.store.snapshot.at(self.revision)
        return added

    def documents_of(self, revision: int) -> Corpus:
        """The documents that the fit, or one `add`, brought into the project."""
        numbers = [entry.number for entry in self.history() if not entry.undone]
        if revision not in numbers:
            raise UnknownError(f"There is no revision {revision!r} in the project's history.")
        corpus, place = self.store.snapshot.at(revision).corpus, numbers.index(revision)
        if place == 0:
            return corpus
        earlier = self.store.snapshot.at(numbers[place - 1]).record["rows"]
        return corpus.take(np.arange(earlier, len(corpus)))

    def script(self) -> str:
        """A Python script that reads the source, fits it and repeats the history."""
        from themery.project.scripts import script_of

        return script_of(self)

    def commit(
        self,
        model: TopicModel,
        action: Mapping[str, Any],
        *,
        corpus: Corpus | None = None,
        base: int | None = None,
        forget: bool = False,
    ) -> int:
        """Save a changed model as the next revision, and return its number.

        Args:
            action: What was done, as JSON values, for the history.
            corpus: The new corpus, if that changed too.
            base: The revision that the change was made on; by default, the one shown. If it is
                no longer the current one, nothing is saved and `StaleError` is raised.
            forget: Drop every other revision, so that the project does not grow with its history.
        """
        return self.store.commit(model, action, corpus, self._base(base), forget=forget)

    def switch(self, estimator: Any, *, monitor: Monitor | None = None) -> TopicModel:
        """Fit another kind of model from these topics, which keep their ids and names.

        Args:
            estimator: An unfitted LDA, correlated, dynamic, supervised or mixture model.

        Returns:
            The project's new model. `undo` goes back to the old one.

        Example:
            `project.switch(themery.CorrelatedTopics(covariates=["party"]))`
        """
        from themery.steering.switching import switch

        base = self.revision
        model = switch(self.model, self.corpus, estimator, monitor)
        text = f"Fit the {model.kind} model from these topics"
        self.commit(model, {"action": "switch", "text": text}, base=base)
        return model

    def undo(self, *, base: int | None = None) -> Revision:
        """Go back one revision. Returns the one that was undone, which stays until `purge`."""
        return self.store.move_head(-1, self._base(base))

    def redo(self, *, base: int | None = None) -> Revision:
        """Take back an undo. Returns the revision that was redone."""
        return self.store.move_head(+1, self._base(base))

    def purge(self, *, base: int | None = None) -> list[Revision]:
        """Erase from the project's files whatever `undo` took out. It can then not be redone.

        The undone revisions go, with their documents, uploads and intrusion tests; so do undone
        changes to the labels, the search index and any unfinished fit's checkpoint.

        Args:
            base: As for `commit`.

        Returns:
            The revisions that were erased.

        Example:
            >>> project.add("private.csv")
            >>> project.undo()
            >>> project.purge()
        """
        from themery.project.purging import purge

        return purge(self, self._base(base))

    def history(self) -> list[Revision]:
        """The fit and each change since, oldest first, with those that can be redone."""
        return self.store.history()

    def check_output(self, path: Path, also_read: Iterable[Path] = ()) -> None:
        """Refuse a place for a result where it would replace an input or a project's own file."""
        refuse_project_files(path)
        refuse_input(path, describe_inputs(also_read), math.inf)
        for revision in self.history():
            refuse_input(path, revision.action.get("inputs", ()), revision.time.timestamp())

    def _base(self, base: int | None) -> int:
        return self.revision if base is None else base
