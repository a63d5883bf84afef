"""Independent tasks, dealt out among the workers that are fit for them."""

import pickle
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from typing import Any, NamedTuple, TypeVar

from themery.cluster.connection import (
    MOST_LOSSES,
    WATCH_SECONDS,
    ClusterError,
    begun,
    checked_workers,
    submitted,
)

Result = TypeVar("Result")


class _Task(NamedTuple):
    packed: bytes
    address: str
    future: Any


class _Pending:
    """The tasks that are out, in order."""

    def __init__(
        self,
        client: Any,
        function: Callable[..., Any],
        shared: tuple[Any, ...],
        meanwhile: Callable[[], object] | None,
    ) -> None:
        from distributed.protocol.pickle import dumps

        self._client, self._function, self._meanwhile = client, function, meanwhile
        self._dumps, self._shared = dumps, dumps((function, shared))
        self.workers = checked_workers(client, meanwhile)
        self.tasks: deque[_Task] = deque()
        self._losses, self._watched_at = 0, time.monotonic()
        self._share()

    def _share(self) -> None:
        call = pickle.loads, self._shared
        self._common = submitted(self._client, pickle.loads, call, list(self.workers))

    def add(self, task: Any) -> None:
        self._send(self._dumps(task))

    def _send(self, packed: bytes) -> None:
        """To the least busy worker. Dask would favour the one that holds what is shared."""
        busy = Counter(task.address for task in self.tasks if not task.future.done())
        address = min(self.workers, key=lambda at: (busy[at] + 1) / self.workers[at])
        call = _called, packed, self._common
        future = submitted(self._client, self._function, call, [address])
        self.tasks.append(_Task(packed, address, future))

    def _watch(self) -> None:
        """After a worker is lost or paused, all that is out is sent again to the others."""
        before, self.workers = self.workers, checked_workers(self._client, self._meanwhile)
        self._watched_at = time.monotonic()
        if before.keys() <= self.workers.keys():
            return
        self._losses += 1
        if self._losses >= MOST_LOSSES:
            raise ClusterError(
                "Workers were lost again and again on the same work. They may need more memory."
            )
        self.release()
        self._share()
        unfinished, self.tasks = self.tasks, deque()
        for task in unfinished:
            self._send(task.packed)

    def first_result(self) -> Any:
        first = None
        while True:
            if first is not self.tasks[0]:
                first = self.tasks[0]
                result = begun(first.future.result)
            is_done = wait([result], WATCH_SECONDS).done
            if time.monotonic() - self._watched_at >= WATCH_SECONDS:
                self._watch()
            if self._meanwhile:
                self._meanwhile()
            if is_done:
                self.tasks.popleft()
                self._losses = 0
                return result.result()

    def release(self) -> None:
        for task in self.tasks:
            task.future.release()
        self._common.release()


def mapped(
    client: Any,
    function: Callable[..., Result],
    tasks: Iterable[Any],
    *shared: Any,
    meanwhile: Callable[[], object] | None = None,
) -> Iterator[Result]:
    """Yield `function(task, *shared)` for each task, in order, as the workers work them out.

    `shared` is sent once. Only a few tasks are out at a time, and those of a worker that is lost or
    paused are done again. `meanwhile` is called while they are out, and may raise.
    """
    pending = _Pending(client, function, shared, meanwhile)
    try:
        for task in tasks:
            pending.add(task)
            if len(pending.tasks) >= 2 * sum(pending.workers.values()):
                yield pending.first_result()
        while pending.tasks:
            yield pending.first_result()
    finally:
        pending.release()


def _called(task: bytes, common: tuple[Callable[..., Result], tuple[Any, ...]]) -> Result:
    function, shared = common
    return function(pickle.loads(task), *shared)
