"""Dask workers that keep state from one task to the next, and send each other messages."""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, wait
from functools import partial
from typing import Any

from themery.cluster.connection import (
    WATCH_SECONDS,
    WorkerLost,
    begun,
    is_running,
    pass_over,
    submitted,
    worker_reports,
)
from themery.cluster.peer import Disconnected, Mailbox, Peer, serve

# Dask starts no task on a worker that it has paused. A shorter pause is cheaper to sit out.
PAUSE_SECONDS = 5.0


def _result(task: Any) -> Any:
    from distributed import KilledWorker

    try:
        result = task.result()
    except (KilledWorker, CancelledError) as error:
        raise WorkerLost("A worker was lost.") from error
    if isinstance(result, Disconnected):
        raise WorkerLost(f"A worker was lost{result}.")
    return result


class Ring:
    """A peer on each of these workers, until `close`. Any call may raise `WorkerLost`.

    Wherever a method takes `meanwhile`, it is called while the workers are busy, and may raise.
    """

    def __init__(self, client: Any, addresses: list[str]) -> None:
        self._client, self._addresses = client, addresses
        self._names = [f"themery-mailbox-{uuid.uuid4().hex}" for _ in addresses]
        self._actors: list[Any] = []

    def open(self, meanwhile: Callable[[], None]) -> None:
        for number, report in enumerate(self._reports(meanwhile)):
            name, address = self._names[number], self._addresses[number]
            peer = name, number, report["nthreads"], report["memory_limit"]
            actor = self._client.submit(Mailbox, *peer, actor=True, key=name, workers=[address])
            self._actors.append(actor)
        mailboxes = self._results(self._actors, meanwhile)
        self.call(Peer.join, [(mailboxes,)] * len(mailboxes), meanwhile)

    def call(
        self,
        function: Callable[..., Any],
        arguments: Sequence[tuple[Any, ...] | None],
        meanwhile: Callable[[], None],
    ) -> list[Any]:
        """A task of `function(peer, *own)` on each worker, but for those whose own are None."""
        from distributed.protocol.pickle import dumps

        tasks = []
        try:
            for name, address, own in zip(self._names, self._addresses, arguments, strict=True):
                if own is not None:
                    call = serve, name, dumps((function, own)), function is Peer.join
                    tasks.append(submitted(self._client, function, call, [address]))
            return self._results(tasks, meanwhile)
        finally:
            for task in tasks:
                task.release()

    def _reports(self, meanwhile: Callable[[], None]) -> list[dict[str, Any]]:
        reports = worker_reports(self._client, meanwhile)
        if not reports.keys() >= set(self._addresses):
            raise WorkerLost("A worker was lost.")
        return [reports[address] for address in self._addresses]

    def _results(self, tasks: list[Any], meanwhile: Callable[[], None]) -> list[Any]:
        """Dask would wait for ever for the one worker that may run a task, so they are watched."""
        results = [begun(partial(_result, task)) for task in tasks]
        paused_for = dict.fromkeys(self._addresses, 0.0)
        while True:
            done, unfinished = wait(results, WATCH_SECONDS, FIRST_EXCEPTION)
            for result in done:
                if isinstance(result.exception(), WorkerLost):
                    self._reports(meanwhile)  # It may be the scheduler that has gone.
                result.result()
            if not unfinished:
                return [result.result() for result in results]
            meanwhile()
            for address, report in zip(self._addresses, self._reports(meanwhile), strict=True):
                if is_running(report):
                    paused_for[address] = 0
                    continue
                paused_for[address] += WATCH_SECONDS
                if paused_for[address] >= PAUSE_SECONDS:
                    pass_over(self._client, address)
                    cause = "is short of memory" if report["status"] == "paused" else "is leaving"
                    raise WorkerLost(f"The worker at {address} {cause}.")

    def close(self) -> None:
        """Free the workers, which also stops any task that is running. It does not wait."""
        for actor in self._actors:
            actor.release()
