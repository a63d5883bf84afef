"""Messages over sockets that Dask opened, sent and received by the thread that computes.

Dask's own messages pass through an event loop on another thread at each end. That took a fifth of
the time of a sweep on a corpus of ten million tokens.
"""

import selectors
import socket
import ssl
import struct
from collections import deque
from contextlib import suppress
from typing import Any

from themery.core.sizes import SIZES

_LENGTH = struct.Struct("!Q")
_NOT_NOW = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_LOOK_UP_SECONDS = 0.1


class Disconnected(Exception):
    """The other end of a channel has gone, or this one was told to stop."""


def taken_over(comm: Any) -> socket.socket:
    """The socket of an idle Dask connection, with its TLS if it has any. Dask forgets it."""
    stream = comm.stream
    taken: socket.socket = stream.socket
    stream.io_loop.remove_handler(taken)
    stream.socket = socket.socket(taken.family)  # For Dask to close.
    comm.abort()
    return taken


class Channels:
    """A socket to and a socket from each peer. None blocks, and one thread at a time uses them.

    What cannot be sent at once is sent while waiting, so peers that all send cannot deadlock.
    """

    def __init__(self) -> None:
        self.outward: dict[int, socket.socket] = {}
        self.inward: dict[int, socket.socket] = {}
        self._unsent: dict[int, deque[memoryview]] = {}
        self._is_cut = False

    def send(self, peers: list[int], message: bytes) -> None:
        """Messages arrive in the order in which they were sent. It does not wait."""
        framed = memoryview(_LENGTH.pack(len(message)) + message)
        for peer in peers:
            self._unsent.setdefault(peer, deque()).append(framed)
        self._send_some()

    def receive(self, peer: int) -> bytes:
        (length,) = _LENGTH.unpack(self._read(peer, _LENGTH.size))
        return self._read(peer, length)

    def flush(self) -> None:
        while self._unsent:
            self._wait(None)

    def check(self) -> None:
        if self._is_cut:
            raise Disconnected

    def cut(self) -> None:
        """Any thread may call this. The peers see their channels end."""
        self._is_cut = True
        for channel in [*self.outward.values(), *self.inward.values()]:
            with suppress(OSError):
                socket.socket.shutdown(
                    channel, socket.SHUT_RDWR
                )  # A TLS socket's own drops its TLS.

    def __del__(self) -> None:
        for channel in [*self.outward.values(), *self.inward.values()]:
            channel.close()

    def _read(self, peer: int, size: int) -> bytes:
        channel = self.inward[peer]
        parts = []
        while size:
            try:
                parts.append(part := channel.recv(min(size, SIZES.socket_chunk_bytes)))
            except _NOT_NOW:
                self._wait(channel)
                continue
            except OSError as error:
                raise Disconnected from error
            if not part:
                raise Disconnected
            size -= len(part)
        return b"".join(parts)

    def _send_some(self) -> None:
        for peer, queue in list(self._unsent.items()):
            try:
                while queue:
                    queue[0] = queue[0][self.outward[peer].send(queue[0]) :]
                    if not queue[0]:
                        queue.popleft()
            except _NOT_NOW:
                continue
            except OSError as error:
                raise Disconnected from error
            del self._unsent[peer]

    def _wait(self, wanted: socket.socket | None) -> None:
        with selectors.DefaultSelector() as selector:
            if wanted:
                selector.register(wanted, selectors.EVENT_READ)
            for peer in self._unsent:
                selector.register(self.outward[peer], selectors.EVENT_WRITE)
            selector.select(_LOOK_UP_SECONDS)
        self.check()
        self._send_some()
