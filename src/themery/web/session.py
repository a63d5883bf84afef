"""An open project, shared by every tab, with what has been worked out about its revision."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast
from weakref import WeakSet

import polars as pl

from themery.analysis.hierarchy import at_level, group_names, set_aside_topics
from themery.analysis.statistics.groups import group_columns, groups
from themery.analysis.statistics.shares import Breakdown
from themery.analysis.statistics.trends import date_column, trends
from themery.analysis.warnings import TopicWarning
from themery.core.arrays import Array
from themery.core.columns import input_documents, unread_rows
from themery.core.corpus import Corpus
from themery.core.errors import Cancelled, ThemeryError
from themery.core.memory import release_freed_memory
from themery.core.messages import row_noun
from themery.core.model import TopicModel
from themery.inference.regression.units import AUTO
from themery.project import Project, Revision, StaleError
from themery.project.filters import DocumentFilter
from themery.project.judging import project_warnings
from themery.runtime.monitor import Monitor
from themery.steering.changes import Change, WordChange
from themery.views.summaries import TopicSummary, summarise_topics

if TYPE_CHECKING:
    from themery.analysis.selection import SizeChoice

Value = TypeVar("Value")

NO_FILTER = DocumentFilter()
_KEPT = 128
# What is slow to work out and names no topic, so that it is still true after a rename.
_NAMELESS = ("warnings", "quotes", "related", "documents", "diagnostics", "group columns")
# What stays as it is through every edit, for as long as the documents do.
_LASTING = ("document map", "filter choices")


class Cache:
    """The latest results, by key. Requests that want the same one at once work it out once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()

    def __call__(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            lock, held = self._entries.setdefault(key, (threading.Lock(), []))
            self._entries.move_to_end(key)
            if len(self._entries) > _KEPT:
                self._entries.popitem(last=False)
        with lock:
            if not held:
                held.append(make())
            return cast(Value, held[0])

    def take_from(self, other: "Cache", kinds: Collection[str]) -> None:
        """Share the results whose keys are, or start with, one of these names."""
        with other._lock:
            for key, entry in other._entries.items():
                if (key[0] if isinstance(key, tuple) else key) in kinds:
                    self._entries[key] = entry


@dataclass(frozen=True)
class LastChange:
    """How the topics came to be as they are, for highlighting.

    Attributes:
        topics: Each is a `TopicChange` if the change `has_documents`.
        words: Those that it named.
        unfinished: The change, while its documents' shares are awaited.
    """

    text: str
    topics: Mapping[int, WordChange]
    words: frozenset[str] = frozenset()
    has_documents: bool = False
    unfinished: Change | None = None

    def finished(self) -> "LastChange":
        if self.unfinished is None:
            return self
        topics = {each.topic: each for each in self.unfinished.topics}
        return replace(self, topics=topics, has_documents=True, unfinished=None)


class NamedTopic(NamedTuple):
    id: int
    name: str


class ShownRevision:
    """One revision. A page reads only this, so an edit in another tab cannot tear it.

    Attributes:
        source: The open project that this is a revision of. It has the labels.
        caught_up: Set once a page can use the documents' shares without waiting long for them.
    """

    def __init__(self, project: Project) -> None:
        self.source, self.project = project, Project(copy(project.store))
        self.kept = Cache()
        self.last_change: LastChange | None = None
        self.caught_up = threading.Event()

    @property
    def additions(self) -> list[str]:
        """Names the fit, and each revision in force that brought documents."""
        done = (each for each in self.history if each.number <= self.project.revision)
        numbers = [0, *(each.number for each in done if each.action.get("action") == "add")]
        return [f"{self.project.store.identity}-{number}" for number in numbers]

    def require_documents(self, seen: str) -> None:
        """Refuse a page on which an id may have meant another document than it does now."""
        if seen in self.additions:
            return
        if seen.startswith(self.project.store.identity):
            cause = "Added documents were taken out elsewhere"
        else:
            cause = "This project was replaced by a new fit"
        raise StaleError(
            f"{cause} since this page was drawn, so nothing was done. The page now shows the "
            "project as it is."
        )

    @property
    def model(self) -> TopicModel:
        return self.project.model

    @property
    def corpus(self) -> Corpus:
        return self.project.corpus

    @property
    def unit(self) -> str:
        return row_noun(self.corpus)

    @property
    def n_read(self) -> int:
        """How many of the `unit` there are. The blanks that stand for unread files do not count."""
        return self.kept("read", lambda: len(self.corpus) - int(unread_rows(self.corpus).sum()))

    @property
    def history(self) -> list[Revision]:
        return self.kept("history", self.project.history)

    @property
    def topics(self) -> list[TopicSummary]:
        """Largest first. A page ranks the words of only the topics that it shows."""
        return self.kept("topics", lambda: summarise_topics(self.model, n_words=0))

    @property
    def named_topics(self) -> list[NamedTopic]:
        """In order of number. Unlike `topics`, these never wait for the documents' shares."""
        model = self.model
        ids = sorted(model.topic_ids)
        return self.kept("names", lambda: [NamedTopic(id, model.name(id)) for id in ids])

    @property
    def group_names(self) -> dict[int, str]:
        """The name of the group of each topic that is in one."""
        return self.kept("group names", lambda: group_names(self.model))

    @property
    def set_aside(self) -> list[int]:
        return self.kept("set aside", lambda: set_aside_topics(self.model))

    @property
    def offered(self) -> list[str]:
        """The verbs of the edits that the model takes."""
        return self.kept("offered", lambda: [kind.verb for kind in self.project.offered_edits()])

    @property
    def warnings(self) -> dict[int, list[TopicWarning]]:
        return self.kept("warnings", lambda: project_warnings(self.project))

    @property
    def dated(self) -> bool:
        return date_column(self.corpus) is not None

    @property
    def group_columns(self) -> list[str]:
        return self.kept("group columns", lambda: group_columns(self.corpus))

    @property
    def columns(self) -> list[str]:
        return input_documents(self.corpus).metadata.columns

    @property
    def document_map(self) -> pl.DataFrame:
        """An edit changes the dots' colours, but their places stay where the user knows them."""
        from themery.analysis.maps.documents import document_map

        return self.kept("document map", lambda: document_map(self.model, self.corpus))

    def at_level(self, roll_up: bool) -> TopicModel:
        """The model; or, with `roll_up`, one that has a topic for each group of topics."""
        return self.kept(("model", roll_up), lambda: at_level(self.model, roll_up))

    def rows_of(self, chosen: DocumentFilter) -> Array | None:
        """True for each row that fits; None if the filter asks nothing."""
        return self.kept(("filter", chosen), lambda: chosen.rows(self.project)) if chosen else None

    def trend(
        self,
        period: str | None = None,
        unit: str = AUTO,
        roll_up: bool = False,
        chosen: DocumentFilter = NO_FILTER,
    ) -> Breakdown:
        model, within = self.at_level(roll_up), self.rows_of(chosen)
        find = partial(trends, model, self.corpus, period=period, unit=unit, within=within)
        return self.kept(("trend", period, unit, roll_up, chosen), find)

    def groups(
        self,
        by: str | None,
        unit: str = AUTO,
        roll_up: bool = False,
        chosen: DocumentFilter = NO_FILTER,
    ) -> Breakdown:
        model, within = self.at_level(roll_up), self.rows_of(chosen)
        find = partial(groups, model, self.corpus, by, unit=unit, within=within)
        return self.kept(("groups", by, unit, roll_up, chosen), find)


class _GivingWay(Monitor):
    """Work on a revision that pauses for each change, and ends if it is no longer the one shown."""

    def __init__(self, is_idle: threading.Event, is_shown: Callable[[], bool]) -> None:
        self._is_idle, self._is_shown = is_idle, is_shown

    def advance(self, stage: str, done: int, total: int) -> None:
        self._is_idle.wait()
        if not self._is_shown():
            raise Cancelled("Another revision is shown.")


class Session:
    """An open project, shared by every tab. Changes take turns, and pages never wait for one."""

    def __init__(self, path: Path) -> None:
        self.project = Project.open(path)
        self.size_choice: SizeChoice | None = None
        self._shown = ShownRevision(self.project)
        self._former: WeakSet[ShownRevision] = WeakSet()
        self._lock = threading.RLock()
        self._is_idle = threading.Event()
        self._is_idle.set()
        self._find_shares(self._shown)

    def _find_shares(self, shown: ShownRevision) -> None:
        """An edit of a large project leaves the documents' shares to be found behind the scenes."""
        monitor = _GivingWay(self._is_idle, lambda: self._shown is shown)

        def find() -> None:
            try:
                with suppress(ThemeryError, MemoryError):  # A page that needs them will say why.
                    monitor.advance("", 0, 0)
                    shown.project.catch_up(monitor)
                    shown.last_change = shown.last_change and shown.last_change.finished()
            finally:
                shown.caught_up.set()
                release_freed_memory()

        if shown.project.is_caught_up:
            shown.caught_up.set()
        else:
            threading.Thread(target=find, daemon=True).start()

    def _refresh(self) -> ShownRevision:
        from themery.project.labels import let_go_of_former_revision

        try:
            self.project.refresh()
        except StaleError:  # A new fit has replaced it.
            self.project, self.size_choice = Project.open(self.project.path), None
        if self.project.store.snapshot is not self._shown.project.store.snapshot:
            before, self._shown = self._shown, ShownRevision(self.project)
            self._former.add(before)
            if self.project.store.snapshot.is_large:
                let_go_of_former_revision(self.project.labels)
            self._find_shares(self._shown)
            if self.project.store.snapshot.only_renames(before.project.store.snapshot):
                self._shown.kept.take_from(before.kept, _NAMELESS)
            if self.project.store.snapshot.has_corpus_of(before.project.store.snapshot):
                self._shown.kept.take_from(before.kept, _LASTING)
        return self._shown

    def shown(self) -> ShownRevision:
        """The current revision, whoever made it; during a change, the one before."""
        if self._lock.acquire(blocking=False):
            try:
                self._refresh()
            finally:
                self._lock.release()
        return self._shown

    @contextmanager
    def changing(self, monitor: Monitor) -> Iterator[Project]:
        """The project, up to date, for one change at a time."""
        while not self._lock.acquire(timeout=0.2):
            monitor.advance("Waiting for the change before", 0, 0)
        try:
            self._is_idle.clear()
            self._refresh()
            if self._former and self.project.store.snapshot.is_large:
                # A page that failed may keep its revision in a cycle, which is seldom looked for.
                gc.collect()
            yield self.project
        finally:
            try:
                self._refresh()
            finally:
                self._is_idle.set()
                self._lock.release()
                release_freed_memory()

    def highlight(self, change: LastChange) -> None:
        """Within `changing`, say what has just changed."""
        shown = self._refresh()
        shown.last_change = change.finished() if shown.caught_up.is_set() else change
