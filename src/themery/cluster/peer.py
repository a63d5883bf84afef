"""A worker's place in a ring: the state that its tasks share, and its messages.

A step through the scheduler takes a good part of a diagonal of the grid. So a task lasts for whole
sweeps, and within them it calls the other workers' actors, which Dask reaches directly.
"""

import pickle
import threading
import traceback
import weakref
from collections import Counter, deque
from typing import Any

from themery.cluster.connection import SILENT_SECONDS

_LOOK_UP_SECONDS = 0.25

# A task that was given an actor could only call it, so the tasks find their peers here.
_PEERS: "weakref.WeakValueDictionary[str, Peer]" = weakref.WeakValueDictionary()


class Disconnected(Exception):
    """Another peer cannot be reached, or the ring has been closed."""


class Mailbox:
    """The Dask actor that owns a peer. Dask drops it when its client goes, however that happens."""

    def __init__(self, name: str, number: int, threads: int, memory_limit: int | None) -> None:
        self._peer = _PEERS[name] = Peer(number, threads, memory_limit)
        weakref.finalize(self, self._peer.stop)

    async def deliver(self, sender: int, place: int, message: bytes) -> None:
        """As a coroutine it needs no thread, so it runs however busy the worker is."""
        self._peer.accept(sender, place, message)


class Peer:
    """`state` is for the functions that are called on it, one at a time."""

    bytes_sent = 0  # By all the peers that this process has had.

    def __init__(self, number: int, threads: int, memory_limit: int | None) -> None:
        self.number, self.threads, self.memory_limit = number, threads, memory_limit
        self.state: dict[str, Any] = {}
        self.others: list[int] = []
        self._mailboxes: list[Any] = []
        self._n_sent: Counter[int] = Counter()
        self._n_received: Counter[int] = Counter()
        self._unconfirmed: deque[Any] = deque()
        self._inbox: dict[tuple[int, int], bytes] = {}
        self._arrival = threading.Condition()
        self._is_stopped = self._has_seceded = False

    @property
    def ring_size(self) -> int:
        return len(self._mailboxes)

    def join(self, mailboxes: list[Any]) -> None:
        """Take every peer's actor, and make sure that each can be reached."""
        self._mailboxes = mailboxes
        # Peers keep in step, so the answers to all but the latest messages show that they arrived.
        self._unconfirmed = deque(maxlen=4 * len(mailboxes))
        self.others = [other for other in range(len(mailboxes)) if other != self.number]
        self.send(self.others, b"")
        for other in self.others:
            self.receive(other)

    def send(self, others: list[int], message: bytes) -> None:
        """Messages are received in the order in which they were sent. It does not wait."""
        Peer.bytes_sent += len(others) * len(message)
        for other in others:
            sent = self._mailboxes[other].deliver(self.number, self._n_sent[other], message)
            self._n_sent[other] += 1
            self._unconfirmed.append(sent)

    def accept(self, sender: int, place: int, message: bytes) -> None:
        with self._arrival:
            self._inbox[sender, place] = message
            self._arrival.notify()

    def receive(self, sender: int) -> bytes:
        key = sender, self._n_received[sender]
        while True:
            with self._arrival:
                if self._arrival.wait_for(lambda: key in self._inbox, _LOOK_UP_SECONDS):
                    self._n_received[sender] += 1
                    return self._inbox.pop(key)
            self._give_way()
            self._confirm()

    def check(self) -> None:
        if self._is_stopped:
            raise Disconnected

    def stop(self) -> None:
        self._is_stopped = True

    def run(self, call: bytes) -> Any:
        """The body of a task."""
        self._has_seceded = False
        function, arguments = pickle.loads(call)
        result = function(self, *arguments)
        self._confirm()
        return result

    def _give_way(self) -> None:
        """Or two fits could each hold the thread that the other's next task is waiting for."""
        from distributed import secede

        if not self._has_seceded:
            self._has_seceded = True
            secede()

    def _confirm(self) -> None:
        while self._unconfirmed:
            self._wait_for(self._unconfirmed.popleft())
        self.check()

    def _wait_for(self, sent: Any) -> None:
        for _ in range(int(SILENT_SECONDS / _LOOK_UP_SECONDS)):
            self.check()
            try:
                sent.result(_LOOK_UP_SECONDS)
            except (OSError, KeyError) as error:  # The latter, if its actor has gone.
                if sent.done():
                    raise Disconnected(" (another could not reach it)") from error
            else:
                return
        raise Disconnected(" (it did not answer another)")


def serve(name: str, call: bytes, is_first: bool) -> Any:
    """A task. `Disconnected` is a result, since Dask would log an error as a fault of the task."""
    peer = _PEERS.get(name)
    # Where a worker starts again at its old address, Dask makes a new actor, which knows nothing.
    if peer is None or not (is_first or peer.ring_size):
        return Disconnected()
    try:
        return peer.run(call)
    except Disconnected as error:
        return Disconnected(*error.args)  # Without the traceback, which holds the peer.
    except Exception as error:
        # Dask keeps the traceback, whose frames would keep all that the peer holds.
        traceback.clear_frames(error.__traceback__)
        del peer
        raise
