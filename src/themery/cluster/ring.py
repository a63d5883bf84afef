"""Dask workers that keep state between calls, and send each other messages directly.

A task through the scheduler takes longer than a diagonal of the grid does. So each worker hosts a
peer, which holds a connection to every other. Dask opens them, so they use the cluster's own ports
and its own TLS.
"""

import asyncio
import pickle
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from themery.cluster.connection import (
    CONNECT_SECONDS,
    ClusterError,
    WorkerLost,
    ask,
    awaited,
    living_workers,
)
from themery.cluster.transport import Channels, Disconnected, taken_over

_HANDLER = "themery_listen"
_WATCH_SECONDS = 0.25

# Dask owns each peer, as an actor, and so drops it when its client goes, however that happens.
_PEERS: "WeakValueDictionary[str, Peer]" = WeakValueDictionary()


class Peer:
    """One worker's place in a ring. `state` is for the functions that are called on it."""

    bytes_sent = 0  # By all the peers that this process has had.

    def __init__(self, name: str, number: int, addresses: list[str]) -> None:
        from distributed import get_worker

        self.name, self.number, self.addresses = name, number, addresses
        self.others = [other for other in range(len(addresses)) if other != number]
        self.worker = get_worker()
        self.state: dict[str, Any] = {}
        self.thread = ThreadPoolExecutor(1, "themery-peer")
        self.channels = Channels()
        self.worker.handlers[_HANDLER] = _listen
        _PEERS[f"{name}-{number}"] = self

    async def connect(self) -> None:
        """It returns once Dask has let go of every socket, so that it reads no message of ours."""
        from distributed.comm import connect

        async with asyncio.timeout(4 * CONNECT_SECONDS):
            for other in self.others:
                address, peer = self.addresses[other], f"{self.name}-{other}"
                comm = await connect(address, 2 * CONNECT_SECONDS, **self.worker.connection_args)
                await comm.write(
                    {"op": _HANDLER, "peer": peer, "sender": self.number, "reply": False}
                )
                self.channels.outward[other] = taken_over(comm)
            while len(self.channels.inward) < len(self.others):
                await asyncio.sleep(0.002)

    def send(self, others: list[int], message: bytes) -> None:
        Peer.bytes_sent += len(others) * len(message)
        self.channels.send(others, message)


async def _listen(comm: Any, peer: str, sender: int) -> None:
    if peer in _PEERS:
        _PEERS[peer].channels.inward[sender] = taken_over(comm)


async def _serve(name: str, call: bytes) -> bytes:
    """Work on the peer's own thread, so that the worker goes on answering. Errors are results."""

    def work(peer: Peer) -> bytes:
        function, arguments = pickle.loads(call)
        result = function(peer, *arguments)
        peer.channels.flush()
        return pickle.dumps(result)

    if (peer := _PEERS.get(name)) is None:
        return pickle.dumps(Disconnected())
    try:
        return await asyncio.get_running_loop().run_in_executor(peer.thread, work, peer)
    except Exception as error:
        peer.channels.cut()  # So that the others stop as well.
        return pickle.dumps(error)


async def _connect(name: str) -> bytes:
    try:
        await _PEERS[name].connect()
    except (KeyError, OSError) as error:
        return pickle.dumps(Disconnected(f" ({str(error) or 'no connection from another'})"))
    return pickle.dumps(None)


def _leave(name: str) -> None:
    for peer in [peer for peer in _PEERS.values() if peer.name == name]:
        peer.channels.cut()


class Ring:
    """A peer on each of these workers, until `close`. Any call may raise `WorkerLost`.

    Wherever a method takes `meanwhile`, it is called while the workers are busy, and may raise.
    """

    def __init__(self, client: Any, addresses: list[str]) -> None:
        self._client, self._addresses = client, addresses
        self._name = f"themery-{uuid.uuid4().hex}"
        self._actors: list[Any] = []

    def open(self, meanwhile: Callable[[], None]) -> None:
        async def started(actor: Any) -> bytes:
            await actor
            return pickle.dumps(None)

        for number, address in enumerate(self._addresses):
            if not address.startswith(("tcp://", "tls://")):
                raise ClusterError(f"A fit needs workers that use tcp or tls, not {address}.")
            peer = Peer, self._name, number, self._addresses
            place = {"key": f"{self._name}-{number}", "workers": [address]}
            self._actors.append(self._client.submit(*peer, actor=True, **place))
        self._results([started(actor) for actor in self._actors], meanwhile)
        self._results([self._ask(n, _connect) for n in range(len(self._addresses))], meanwhile)

    def call(
        self,
        function: Callable[..., Any],
        arguments: Sequence[tuple[Any, ...] | None],
        meanwhile: Callable[[], None],
    ) -> list[Any]:
        """`function(peer, *own)` on all peers at once, but for those whose arguments are None."""
        from distributed.protocol.pickle import dumps

        calls = {n: dumps((function, a)) for n, a in enumerate(arguments) if a is not None}
        return self._results([self._ask(n, _serve, call) for n, call in calls.items()], meanwhile)

    async def _ask(self, number: int, function: Callable[..., Any], *arguments: Any) -> Any:
        address, peer = self._addresses[number], f"{self._name}-{number}"
        return (await ask(self._client, [address], function, peer, *arguments))[address]

    def _results(self, work: list[Any], meanwhile: Callable[[], None]) -> list[Any]:
        answers = awaited(self._client, self._watched(work), meanwhile)
        results = [pickle.loads(a) if isinstance(a, bytes) else a for a in answers]
        # One peer's own error breaks the others too, and it is the one to report.
        errors = [result for result in results if isinstance(result, Exception)]
        for error in errors:
            if not isinstance(error, Disconnected | OSError):
                raise error
        if errors:
            cause = next((str(e) for e in errors if isinstance(e, Disconnected) and e.args), "")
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
            with suppress(Exception):  # The peers go with their actors anyhow.
                left = asyncio.run_coroutine_threadsafe(leave(), self._client.loop.asyncio_loop)
                left.result(_WATCH_SECONDS)
            for actor in self._actors:
                actor.release()
