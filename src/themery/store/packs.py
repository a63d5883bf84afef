"""A large file of named pieces. Each is checked as it is read, so none is read needlessly.

The pieces are followed by an index of their places and hashes, and the index by its length. The
file is named by the hash of its index, which thus vouches for every byte.
"""

import hashlib
import json
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from safetensors.numpy import load

from themery.core.lazy_arrays import Deferred
from themery.runtime.files import file_errors_explained
from themery.store.files import Arrays, Files

SUFFIX = ".pack"

_LENGTH_BYTES = 8
_WORTH_THREADS = 6
_THREADS = min(os.cpu_count() or 1, 4)

Item = TypeVar("Item")
Result = TypeVar("Result")
Piece = tuple[str, bytes]


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on a few threads, which never runs far ahead of its reader."""
    waiting = iter(items)
    with ThreadPoolExecutor(_THREADS) as pool:
        while some := list(islice(waiting, 8 * _THREADS)):
            yield from pool.map(work, some)


class ParallelDecoding(Deferred):
    """Checking and decoding pieces is most of the work of reading them, and can be shared."""

    def _each(self, work: Callable[[int], Any], numbers: Sequence[int]) -> Iterator[Any]:
        return in_order(work, numbers) if len(numbers) >= _WORTH_THREADS else map(work, numbers)


def write_pack(files: Files, make: Callable[[Item], Piece | None], items: Iterable[Item]) -> str:
    """Store the piece that each item makes, if it makes one. Returns the file's name."""

    def hashed(item: Item) -> tuple[str, bytes, str] | None:
        piece = make(item)
        return piece and (*piece, hashlib.sha256(piece[1]).hexdigest())

    def write(draft: Path) -> str:
        index = {}
        with draft.open("wb") as file:
            for key, content, digest in filter(None, in_order(hashed, items)):
                index[key] = file.tell(), len(content), digest
                file.write(content)
            listed = json.dumps(index, separators=(",", ":")).encode()
            file.write(listed + len(listed).to_bytes(_LENGTH_BYTES, "little"))
        return hashlib.sha256(listed).hexdigest()

    return files.add(SUFFIX, write)


class Pack:
    """A pack to read from, on any thread.

    With `held` its file stays open, so that it can still be read when a later write has tidied it
    away. Windows refuses to delete such a file, which then goes at a write after that.
    """

    def __init__(self, files: Files, name: str, held: bool = False) -> None:
        self.files = files
        self.name = name
        self.path = files.found(name)
        self._turn = threading.Lock()
        self._file = self._open() if held else None
        if self._file is not None:
            weakref.finalize(self, self._file.close)

    @classmethod
    def held(cls, files: Files, name: str) -> "Pack":
        return files.shared(name, lambda: cls(files, name, held=True))

    def _open(self) -> BinaryIO:
        with file_errors_explained("read", self.path):
            return self.files.found(self.name).open("rb")

    def _bytes(self, start: int, size: int) -> bytes:
        """A negative `start` counts from the end."""
        source = nullcontext(self._file) if self._file else self._open()
        with file_errors_explained("read", self.path), source as file:
            if start < 0 and (start := start + os.fstat(file.fileno()).st_size) < 0:
                raise self.files.damaged(self.name)
            if sys.platform != "win32":  # Forked processes would share the file's position.
                return os.pread(file.fileno(), size, start)
            with self._turn:
                file.seek(start)
                return file.read(size)

    @cached_property
    def _index(self) -> dict[str, tuple[int, int, str]]:
        size = int.from_bytes(self._bytes(-_LENGTH_BYTES, _LENGTH_BYTES), "little")
        listed = self._bytes(-_LENGTH_BYTES - size, size)
        if hashlib.sha256(listed).hexdigest() != self.path.stem:
            raise self.files.damaged(self.name)
        index: dict[str, tuple[int, int, str]] = json.loads(listed)
        return index

    def __contains__(self, key: str) -> bool:
        return key in self._index

    def read(self, key: str) -> bytes:
        start, size, digest = self._index[key]
        content = self._bytes(start, size)
        if hashlib.sha256(content).hexdigest() != digest:
            raise self.files.damaged(self.name)
        return content

    def arrays(self, key: str) -> Arrays:
        """A piece that is in the safetensors format."""
        return load(self.read(key))
