"""The table that holds every change to the labels. Only a purge takes rows out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import takewhile

from themery.core.errors import ProjectError
from themery.labelling.ledger import Event, Ledger
from themery.store import Store, Tables


@dataclass(frozen=True)
class LabelState:
    """The log at one moment.

    Attributes:
        version: The table's version.
        length: Its rows, with those that say `undo` and `redo`.
        done, undone: The events in force, and those that `redo` can bring back, the next last.
    """

    version: int = 0
    length: int = 0
    done: tuple[Event, ...] = ()
    undone: tuple[Event, ...] = ()
    ledger: Ledger = field(default_factory=Ledger)

    def after(self, events: Iterable[Event]) -> "LabelState":
        done = list(self.done)
        undone = list(self.undone)
        length = self.length
        applied, ledger = len(done), self.ledger
        for event in events:
            length += 1
            action = event["action"]
            if action not in ("undo", "redo"):
                done.append(event)
                undone.clear()
                continue
            source, target = (done, undone) if action == "undo" else (undone, done)
            if not source:
                raise ProjectError(f"There is no change to the labels to {action}.")
            target.append(source.pop())
            if len(done) < applied:
                applied, ledger = 0, Ledger()
        return LabelState(0, length, tuple(done), tuple(undone), ledger.after(done[applied:]))


class LabelLog:
    """Each call sees what any other thread or process has written, so none overwrites another."""

    def __init__(self, store: Store, table: str) -> None:
        self._store, self._table = store, table
        self._state = LabelState()

    def _caught_up(self, tables: Tables) -> LabelState:
        state, version = self._state, tables.version(self._table)
        if version != state.version:
            state = replace(LabelState().after(tables.rows(self._table).values()), version=version)
            self._state = state
        return state

    def read(self) -> LabelState:
        with self._store.reading() as tables:
            return self._caught_up(tables)

    def read_as_of(self, time: datetime) -> LabelState:
        """The log as it stood then, less whatever has been purged since."""
        with self._store.reading() as tables:
            events = tables.rows(self._table).values()
        return LabelState().after(
            takewhile(lambda event: datetime.fromisoformat(event["time"]) <= time, events)
        )

    def extend(self, events: Iterable[Event]) -> None:
        """Append events from another project's log, with the times that they have."""
        with self._store.writing() as tables:
            state, events = self._caught_up(tables), list(events)
            state.after(events)
            for place, event in enumerate(events, state.length + 1):
                tables.put(self._table, place, event)

    def purge(self, tables: Tables) -> None:
        """Within a transaction, erase the events that were undone."""
        state = self._caught_up(tables)
        for place in range(1, state.length + 1):
            tables.delete(self._table, place)
        for place, event in enumerate(state.done, 1):
            tables.put(self._table, place, event)

    def append(self, event: Event) -> LabelState:
        """Check an event against the log as it is now, and return once it is on disk."""
        with self._store.writing() as tables:
            event = event | {"time": datetime.now(UTC).isoformat(timespec="milliseconds")}
            state = self._caught_up(tables).after([event])
            tables.put(self._table, state.length, event)
            state = replace(state, version=tables.version(self._table))
        self._state = state
        return state
