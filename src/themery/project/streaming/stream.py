"""A project that follows a stream: log, learn, answer, and now and then a checkpoint."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.columns import input_documents
from themery.core.errors import CorpusError, InputError, LimitError, ProjectError
from themery.core.memory import release_freed_memory
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.core.naming import with_wording_of
from themery.core.parts.common import DaysPart
from themery.core.sizes import SIZES
from themery.inference.naming.names import with_names_renewed
from themery.inference.transform import with_proportions
from themery.models.streaming.estimator import StreamingLDA
from themery.models.streaming.part import StreamPart
from themery.project.inputs import describe_inputs
from themery.project.project import Project
from themery.project.streaming.daily_sums import DailySums
from themery.project.streaming.journal import Journal, documents_of, numbered, typed_documents
from themery.project.streaming.offsets import Offsets, RepeatFilter
from themery.project.streaming.options import Listener, StreamOptions, refuse_changes
from themery.project.streaming.sources import Sources
from themery.reading.feed import LANGUAGE, Feed, Layout, rows_of
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.store import BusyError, StaleError, Store
from themery.store.database import locked
from themery.store.folder import DATABASE
from themery.text import read_like
from themery.text.languages.codes import given_languages
from themery.text.open_vocabulary import opening_options, read_opening, read_unbounded

LOCK = "stream.lock"
_LEAST_OPENING = 1000
_MOST_LOG_BYTES, _INPUTS_REMEMBERED = 32_000_000, 1000
# The opening is worth waiting for longer, and a checkpoint with no new minibatch less often.
_OPENING_PATIENCE, _IDLE_PATIENCE = 3, 10


def is_started(path: Path) -> bool:
    """Whether there is a project to carry on."""
    return (path / DATABASE).exists()


class Follower:
    """Takes inputs into a project, which it makes if need be. Use it in a `with` block.

    Args:
        stopping: Says when to stop. What has come from a pipe by then is still taken in.
    """

    def __init__(
        self,
        path: Path,
        options: StreamOptions,
        listener: Listener,
        stopping: Callable[[], bool],
    ) -> None:
        self._path = path
        self._options = options
        self._listener = listener
        self._stopping = stopping
        self._layout, self._offsets = Layout(), Offsets()
        self._held, self._is_locked = ExitStack(), False
        self._inputs: list[dict[str, Any]] = []
        self.project: Project | None = None

    def __enter__(self) -> "Follower":
        self._workers = self._held.enter_context(Workers(self._options.n_jobs))
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def open(self) -> None:
        """Carry on an existing project: catch up with its log, and answer what was not answered."""
        project = Project.open(self._path)
        if not project.model.part(StreamPart):
            raise ProjectError(
                f"The {project.model.kind} model in {self._path} cannot follow a stream. "
                "Name a new project, or give it documents with `themery add`."
            )
        self._lock()
        project.refresh()
        self.project = project
        self._stream = StreamingLDA.from_model(project.model).stream_
        start, window = project.history()[0].action, pl.DataFrame()
        self._remember_inputs(start.get("inputs", []), self._inputs)
        self._is_fitted = start["action"] != "stream"
        if self._is_fitted:
            start, window = self._adopted(project)
        self._words = start["words"]
        refuse_changes(self._options.settings, project.model.settings)
        refuse_changes(self._options.words, self._words)
        self._keep = self._options.keep or start["keep"]
        self._sums = DailySums(project.model, project.corpus, start["rows"])
        self._journal = Journal(project.store, start["rows"], window, self._keep)
        counts = self._journal.state.get("counts", {})
        self._sources = Sources(input_documents(project.corpus).ledger, start["rows"], counts)
        vars(self._layout).update(self._journal.state.get("layout", start["layout"]))
        with project.store.reading() as tables:
            self._offsets = Offsets(tables)
        self._saved()
        self._learnt_rows = self._journal.rows
        for first, rows in self._journal.replay():
            if unanswered := first >= self._journal.state.get("answered", 0):
                self._listener.rewind(self._journal.state["mark"])
                with project.store.writing() as tables:
                    self._journal.put(tables, mark=self._listener.mark())
            self._learn(rows, unanswered)

    def _adopted(self, project: Project) -> tuple[dict[str, Any], pl.DataFrame]:
        """A project that `fit` made, as a stream's start and first window."""
        corpus, keep = project.corpus, self._options.keep
        documents = input_documents(corpus)
        if not documents.has_texts:
            raise ProjectError(
                f"{self._path} was fitted on words or counts, and a stream reads text. Name a new "
                "project, or carry its model on with StreamingLDA.from_model."
            )
        if keep is None:
            raise ProjectError(
                f"{self._path} was made by a fit, and holds all of its "
                f"{counted(len(documents), 'document')}. A stream would drop its history and, as "
                "more come, its oldest documents.",
                Advice("To agree, say how many to hold with {}.", Setting("keep")),
                "To keep everything, use `themery add`.",
            )
        layout = Layout(documents.columns, documents.metadata.columns)
        start = {"rows": len(documents), "layout": asdict(layout), "keep": keep, "words": {}}
        return start, numbered(rows_of(documents), 0, layout)

    def _remember_inputs(self, earlier: list[dict[str, Any]], later: list[dict[str, Any]]) -> None:
        """No result is written over a file that the history names."""
        by_path = {each["path"]: each for each in (*earlier, *later)}
        self._inputs = list(by_path.values())[-_INPUTS_REMEMBERED:]

    def follow(self, inputs: Sequence[Path]) -> None:
        """Take in each input to its end, or until told to stop. Ends with a checkpoint."""
        files = describe_inputs(path for path in inputs if path != Path("-"))
        self._remember_inputs(self._inputs, files)
        try:
            for path in inputs:
                if not self._stopping():
                    self._follow_one(path)
        except (InputError, LimitError) as problem:
            if self.project is None or self._learnt_rows < self._journal.rows:
                raise
            self._checkpoint()
            raise type(problem)(problem.message, "The documents before it were taken in.") from None
        if self.project is None and not self._stopping():
            raise CorpusError("There are no documents with text: the input is empty.")
        self._checkpoint()

    def _follow_one(self, path: Path) -> None:
        options = self._options
        feed = Feed(path, options.reading, self._layout, self._listener.note, self._stopping)
        has_new_rows = False
        with closing(feed):
            rows = self._begin(feed) if self.project is None else pl.DataFrame()
            repeat_filter = RepeatFilter(self._offsets, feed, options.as_new, self._listener.note)
            try:
                while rows is not None:
                    if rows.height and (new := repeat_filter.unseen(rows)).height:
                        self._take(new, feed)
                        has_new_rows = True
                    self._checkpoint_if_due()
                    is_over = self._stopping() and not feed.is_pipe
                    rows = None if is_over else feed.read(SIZES.stream_read_rows, options.wait)
            finally:
                # An input that is read again after a crash may have nothing new.
                is_known = self.project is not None and feed.source in self._sources.counts
                if has_new_rows or (is_known and feed.is_read):
                    self._sources.enter(feed)
        repeat_filter.finish(self._stopping())

    def _begin(self, feed: Feed) -> pl.DataFrame | None:
        """Make the project from the stream's opening, whose rows are then taken in like any."""
        options, words = self._options, opening_options(**self._options.words)
        estimator = StreamingLDA(**options.settings)
        most, opening = max(estimator.warm_up, _LEAST_OPENING), pl.DataFrame()
        while True:
            rows = feed.read(most, _OPENING_PATIENCE * options.wait)
            if self._stopping() and (rows is None or not feed.is_pipe):
                return None
            if rows is None and not opening.height:
                return None
            if rows is not None and not rows.height:
                continue
            opening = opening if rows is None else pl.concat([opening, rows], how="diagonal")
            typed = self._prepared(opening, 0)
            try:
                documents = documents_of(typed, self._layout)
                corpus = read_opening(replace(documents, ledger=feed.ledger(len(documents))), words)
                break
            except CorpusError:  # There is no word yet.
                if rows is None or opening.height > 10 * most:
                    raise
        for message in corpus.notes:
            self._listener.note(message)
        recipe = corpus.recipe | {"date_format": options.reading.get("date_format")}
        corpus = replace(corpus, recipe=recipe)
        self._keep, self._words = options.keep, options.words
        if is_started(self._path):
            self._lock()

        def fit() -> TopicModel:
            stream = estimator.begin(corpus, self._workers, Monitor())
            topics = stream.topics(self._workers, corpus.vocabulary)
            return with_proportions(topics, corpus, self._workers, Monitor())

        Store.create(self._path, corpus, fit, self._action(0), options.overwrite)
        self.open()
        return opening

    def _lock(self) -> None:
        if self._is_locked:
            return
        try:
            self._held.enter_context(locked(self._path / LOCK, 0))
        except BusyError:
            raise BusyError(f"Another `themery stream` is following {self._path}.") from None
        self._is_locked = True

    def _prepared(self, rows: pl.DataFrame, first: int) -> pl.DataFrame:
        languages = given_languages(self._options.reading.get("language"), rows.height)
        if languages is not None:
            rows = rows.with_columns(languages.alias(LANGUAGE))
        return numbered(rows, first, self._layout)

    def _take(self, rows: pl.DataFrame, feed: Feed) -> None:
        assert self.project is not None
        if self._is_fitted:  # From here on `add` is refused: a checkpoint would lose its documents.
            self._save()
            self._is_fitted = False
        rows = self._prepared(rows, self._journal.rows)
        self._sources.count(feed, rows.height)
        self._sources.enter(feed)
        with self.project.store.writing() as tables:
            self._journal.log(tables, rows)
            self._journal.put(tables, counts=self._sources.counts)
            self._journal.put(tables, mark=self._listener.mark(), layout=asdict(self._layout))
            self._offsets.save(tables)
        self._learn(rows, answer=True)

    def _learn(self, rows: pl.DataFrame, answer: bool) -> None:
        assert self.project is not None
        corpus = read_unbounded(documents_of(rows, self._layout), self._stream.recipe)
        before = self._stream.learner.documents
        arrived, common = self._stream.take_in_reading_twice(corpus, self._workers)
        self._sums.arrive(rows, arrived.rolled_up(corpus.parents), common.rolled_up(corpus.parents))
        self._learnt_rows = self._journal.rows
        if answer:
            self._listener.write(arrived, corpus)
            with self.project.store.writing() as tables:
                self._journal.put(tables, answered=self._journal.rows)
            new = (rise for rise in self._stream.learner.risen if rise["documents"] > before)
            for (count, topic), rises in groupby(new, itemgetter("documents", "topic")):
                words = [rise["word"] for rise in rises]
                self._listener.rose(count, topic, self._stream.label(topic), words)

    def _action(self, rows: int) -> dict[str, Any]:
        return {
            "action": "stream",
            "text": f"Stream of {counted(rows, 'document')}",
            "inputs": self._inputs,
            "rows": rows,
            "keep": self._keep,
            "words": self._words,
            "layout": asdict(self._layout),
        }

    def _saved(self) -> None:
        self._saved_rows, self._saved_steps = self._journal.rows, self._stream.learner.steps
        self._saved_at = time.monotonic()
        self._sources.is_saved = True

    def _checkpoint_if_due(self) -> None:
        has_learnt = self._stream.learner.steps > self._saved_steps
        seconds = self._options.checkpoint * (1 if has_learnt else _IDLE_PATIENCE)
        if (
            time.monotonic() - self._saved_at >= seconds
            or self._journal.log_bytes > _MOST_LOG_BYTES
        ):
            self._checkpoint()

    def _checkpoint(self) -> None:
        if self.project is None:
            return
        if self._journal.rows != self._saved_rows or not self._sources.is_saved:
            self._save()
            self._listener.note(f"Saved after {counted(self._journal.rows, 'document')}.")

    def _save(self) -> None:
        project = self.project
        assert project is not None
        topics, window = self._stream.topics(self._workers), None
        # A document that is about to leave may be labelled while this is being done.
        while window is None or self._journal.lacks_labelled(window):
            window = self._journal.window()
            documents = typed_documents(window, self._layout, topics.recipe.get("date_format"))
            ledger = self._sources.ledger(self._journal.rows - window.height)
            documents = replace(documents, ledger=ledger)
            corpus = replace(read_like(documents, topics.recipe, topics.vocabulary), notes=())
            model = with_proportions(topics, corpus, self._workers, Monitor())
        self._sums.settle(window, corpus, self._layout)
        model = model.with_parts(DaysPart(**self._sums.part))
        action = self._action(self._journal.rows) | {"summed": self._sums.part["summed"]}
        self._journal.save_window(window)
        while True:
            model = with_names_renewed(with_wording_of(project.model, model), corpus)
            try:
                project.commit(model, action, corpus=corpus, forget=True)
                break
            except StaleError:  # A topic was renamed meanwhile.
                project.refresh()
        self._journal.drop_log()
        self._saved()
        self._stream.names = model.names
        release_freed_memory()
