"""Dask workers that keep state between calls, and send each other messages directly.

A task through the scheduler takes longer than a diagonal of the grid does. So each worker gets a
seat, which holds an open Dask connection to every other: the cluster's own ports and its own TLS.
"""

import asyncio
import pickle
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any
from weakref import WeakValueDictionary

from themery.runtime.cluster import (
    CONNECT_SECONDS,
    WorkerLost,
    ask,
    awaited,
    living_workers,
)

_HANDLER = "themery_listen"
_WATCH_SECONDS = 0.25

# Dask owns each seat, as an actor, and so drops it when its client goes, however that happens.
_SEATS: "WeakValueDictionary[str, Seat]" = WeakValueDictionary()


class _Broken(Exception):
    """Another seat has gone, or this one has."""


class Seat:
    """One worker's place in a ring. `state` is for the functions that are called on it."""

    bytes_sent = 0  # By all the seats that this process has had.

    def __init__(self, name: str, number: int, addresses: list[str]) -> None:
        from distributed import get_worker

        self.name, self.number, self.addresses = name, number, addresses
        self.others = [other for other in range(len(addresses)) if other != number]
        self.worker, self.state = get_worker(), dict[str, Any]()
        self.thread = ThreadPoolExecutor(1, "themery-seat")
        self.inboxes: list[SimpleQueue[bytes | None]] = [SimpleQueue() for _ in addresses]
        self._lines: dict[int, Any] = {}
        self._loop, self._is_broken = self.worker.loop.asyncio_loop, False
        self.worker.handlers[_HANDLER] = _listen
        _SEATS[f"{name}-{number}"] = self

    async def connect(self) -> None:
        from distributed.comm import connect

        for other in self.others:
            line = self._lines[other] = await connect(
                self.addresses[other], 2 * CONNECT_SECONDS, **self.worker.connection_args
            )
            seat = f"{self.name}-{other}"
            await line.write({"op": _HANDLER, "seat": seat, "sender": self.number, "reply": False})

    def send(self, others: Sequence[int], message: bytes) -> None:
        """Messages arrive in the order in which they were sent. It does not wait."""
        Seat.bytes_sent += len(others) * len(message)
        asyncio.run_coroutine_threadsafe(self._write(others, message), self._loop)

    async def _write(self, others: Sequence[int], message: bytes) -> None:
        try:
            await asyncio.gather(*(self._lines[other].write(message) for other in others))
        except OSError:
            self.leave()

    def receive(self, other: int) -> bytes:
        if (message := self.inboxes[other].get()) is None:
            raise _Broken
        return message

    def check(self) -> None:
        if self._is_broken:
            raise _Broken

    def leave(self) -> None:
        """Stop this seat's work. The others see its connections close, and stop as well."""
        self._is_broken = True
        for inbox in self.inboxes:
            inbox.put(None)
        for line in self._lines.values():
            self._loop.call_soon_threadsafe(line.abort)

    def __del__(self) -> None:
        with suppress(AttributeError, RuntimeError):  # It was never whole, or the loop has closed.
            self.leave()


async def _listen(comm: Any, seat: str, sender: int) -> None:
    """Fill an inbox until the connection closes. It must not keep the seat itself alive."""
    if seat in _SEATS:
        inbox = _SEATS[seat].inboxes[sender]
        with suppress(OSError):
            while True:
                inbox.put(await comm.read())
        inbox.put(None)
    comm.abort()


async def _serve(name: str, call: bytes) -> bytes:
    """Work on the seat's own thread, so that the worker goes on answering. Errors are results."""

    def work(seat: Seat) -> bytes:
        function, arguments = pickle.loads(call)
        return pickle.dumps(function(seat, *arguments))

    if (seat := _SEATS.get(name)) is None:
        return pickle.dumps(_Broken())
    try:
        return await asyncio.get_running_loop().run_in_executor(seat.thread, work, seat)
    except Exception as error:
        seat.leave()
        return pickle.dumps(error)


async def _connect(name: str) -> bytes:
    try:
        await _SEATS[name].connect()
    except (KeyError, OSError) as error:
        return pickle.dumps(_Broken(f" ({error})"))
    return pickle.dumps(None)


def _leave(name: str) -> None:
    for seat in [seat for seat in _SEATS.values() if seat.name == name]:
        seat.leave()


class Ring:
    """A seat on each of these workers, until `close`. Any call may raise `WorkerLost`.

    Wherever a method takes `meanwhile`, it is called while the workers are busy, and may raise.
    """

    def __init__(self, client: Any, addresses: list[str]) -> None:
        self._client, self._addresses = client, addresses
        self._name, self._actors = f"themery-{uuid.uuid4().hex}", list[Any]()

    def open(self, meanwhile: Callable[[], None]) -> None:
        async def seated(actor: Any) -> bytes:
            await actor
            return pickle.dumps(None)

        for number, address in enumerate(self._addresses):
            seat = Seat, self._name, number, self._addresses
            place = {"key": f"{self._name}-{number}", "workers": [address]}
            self._actors.append(self._client.submit(*seat, actor=True, **place))
        self._results([seated(actor) for actor in self._actors], meanwhile)
        self._results([self._ask(n, _connect) for n in range(len(self._addresses))], meanwhile)

    def call(
        self,
        function: Callable[..., Any],
        arguments: Sequence[tuple[Any, ...] | None],
        meanwhile: Callable[[], None],
    ) -> list[Any]:
        """`function(seat, *own)` on all seats at once, but for those whose arguments are None."""
        from distributed.protocol.pickle import dumps

        calls = {n: dumps((function, a)) for n, a in enumerate(arguments) if a is not None}
        return self._results([self._ask(n, _serve, call) for n, call in calls.items()], meanwhile)

    async def _ask(self, number: int, function: Callable[..., Any], *arguments: Any) -> Any:
        address, seat = self._addresses[number], f"{self._name}-{number}"
        return (await ask(self._client, [address], function, seat, *arguments))[address]

    def _results(self, work: list[Any], meanwhile: Callable[[], None]) -> list[Any]:
        answers = awaited(self._client, self._watched(work), meanwhile)
        results = [pickle.loads(a) if isinstance(a, bytes) else a for a in answers]
        # One seat's own error breaks the others too, and it is the one to report.
        errors = [result for result in results if isinstance(result, Exception)]
        for error in errors:
            if not isinstance(error, _Broken | OSError):
                raise error
        if errors:
            cause = next((str(e) for e in errors if isinstance(e, _Broken) and e.args), "")
            raise WorkerLost(f"A worker was lost{cause}.")
        return results

    async def _watched(self, work: list[Any]) -> list[Any]:
        """Dask would go on trying a dead worker's address for half a minute."""
        tasks = [asyncio.ensure_future(each) for each in work]
        try:
            while (await asyncio.wait(tasks, timeout=_WATCH_SECONDS))[1]:
                if not set(self._addresses) <= set(await living_workers(self._client)):
                    raise WorkerLost("A worker was lost.")
            return [task.result() for task in tasks]
        finally:
            for task in tasks:
                if not task.cancel() and not task.cancelled():
                    task.exception()  # Or asyncio would log every error but the first.

    def close(self) -> None:
        """Free the workers. It does not wait for them."""

        async def leave() -> None:
            await ask(self._client, list(await living_workers(self._client)), _leave, self._name)

        if self._client.status == "running":
            with suppress(Exception):  # The seats go with their actors anyhow.
                left = asyncio.run_coroutine_threadsafe(leave(), self._client.loop.asyncio_loop)
                left.result(_WATCH_SECONDS)
            for actor in self._actors:
                actor.release()
