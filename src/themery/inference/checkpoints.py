"""Keeping a fit's state, so that it can go on after an interruption."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from themery.cluster.connection import ClusterError
from themery.core import mmap
from themery.core.arrays import Array
from themery.core.errors import Cancelled
from themery.runtime.chunks import pieces
from themery.runtime.monitor import Monitor

State = dict[str, Array]

_SECONDS_BETWEEN_SAVES = 60


def seconds_between_saves(cost: float) -> float:
    """A minute; or, for a state so large that saving it takes `cost` seconds, ten times that."""
    return _SECONDS_BETWEEN_SAVES * max(1, cost / 6)


class Checkpoints:
    """Holds the last state offered, and saves it now and then or when the fit is stopped.

    Args:
        identity: Arrays and values that fix the fit's result. Another fit's state is ignored.
    """

    def __init__(self, monitor: Monitor, *identity: object) -> None:
        digest = hashlib.sha256()
        for item in identity:
            if isinstance(item, np.ndarray):
                for (piece,) in pieces(item.ravel()):
                    digest.update(piece.data)
            else:
                digest.update(repr(item).encode())
        self._identity = np.frombuffer(digest.digest(), np.uint8)
        self._monitor = monitor
        self._saved_at = time.monotonic()
        self._cost = 0.0
        self._latest: Callable[[], State] | None = None

    def load(self) -> State | None:
        state = self._monitor.load_checkpoint()
        return (
            state if state and np.array_equal(state.get("identity", []), self._identity) else None
        )

    def offer(self, state: Callable[[], State]) -> None:
        """`state` is called only if it has to be saved."""
        self._latest = state
        if time.monotonic() - self._saved_at > seconds_between_saves(self._cost):
            self._save()

    def _save(self) -> None:
        if self._latest:
            began = time.monotonic()
            state = self._latest()
            self._monitor.save_checkpoint({**state, "identity": self._identity})
            mmap.release(*state.values())
            self._latest = None
            self._saved_at = time.monotonic()
            self._cost = self._saved_at - began

    @contextmanager
    def saving_if_stopped(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, Cancelled, ClusterError):
            self._save()
            raise
