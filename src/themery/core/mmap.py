"""Arrays that live in memory-mapped files when memory is short.

A file has no name, so nobody else can open it, and the system removes it when its last array is
dropped or the process ends, however it ends. On Windows it has a name, but goes in the same way.
"""

import ctypes
import errno
import math
import mmap
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from themery.core.arrays import Array
from themery.core.errors import LimitError
from themery.core.memory import memory_budget
from themery.core.sizes import SIZES

FOLDER_VARIABLE = "THEMERY_TMPDIR"


class _Shared(mmap.mmap):
    """A mapping whose changes go to its file, so that its pages can be dropped at any time."""


def is_small(needed: float) -> bool:
    """Whether this many bytes are held in memory whatever the budget."""
    return bool(needed <= SIZES.always_in_memory_bytes)


def spills(needed: float) -> bool:
    """Whether a job that would hold `needed` bytes should keep its large arrays on disk."""
    return not is_small(needed) and needed > memory_budget()


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike, on_disk: bool) -> Array:
    """An ordinary writable array of zeros, in memory or in a temporary file."""
    size = math.prod(map(int, np.atleast_1d(shape))) * np.dtype(dtype).itemsize
    if not on_disk or not size:
        return np.zeros(shape, dtype)
    with disk_errors(), temporary_file(size) as file:
        # A mapped page that the disk has no room for would end the process, so take the room now.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            for start in range(0, size, 1 << 24):
                file.write(bytes(min(1 << 24, size - start)))
        return mapped(file, dtype).reshape(shape)


def table_by_batches(n_rows: int, width: int, rows_at: Callable[[slice], Array]) -> Array:
    """A table of float64, from stretches of its rows. A large one is on disk, to be released."""
    table = zeros((n_rows, width), np.float64, 8 * n_rows * width >= SIZES.large_array_bytes)
    step = max(1, SIZES.model_batch_cells // max(1, width))
    for start in range(0, n_rows, step):
        rows = slice(start, start + step)
        table[rows] = rows_at(rows)
        release(table[rows])
    return table


class GrowingArray:
    """A one-dimensional array that is written in parts, before its length is known."""

    def __init__(self, dtype: DTypeLike, on_disk: bool) -> None:
        self._dtype, self._memory = dtype, bytearray()
        self._file = temporary_file() if on_disk else None

    def append(self, part: Array) -> None:
        data = np.ascontiguousarray(part, self._dtype).data
        if self._file is None:
            self._memory += data
        else:
            with disk_errors():
                self._file.write(data)

    def finish(self) -> Array:
        if self._file is None:
            return np.frombuffer(self._memory, self._dtype)
        with disk_errors(), self._file as file:
            return mapped(file, self._dtype)

    def __del__(self) -> None:
        if file := getattr(self, "_file", None):  # Work that failed leaves its file open.
            discard(file)


def mapped(file: IO[bytes], dtype: DTypeLike) -> Array:
    """All of an open file, which may then be closed. The array is writable if the file is."""
    if not file.seek(0, os.SEEK_END):  # Seeking also writes what is buffered.
        return np.zeros(0, dtype)
    access = mmap.ACCESS_WRITE if file.writable() else mmap.ACCESS_READ
    return np.frombuffer(_Shared(file.fileno(), 0, access=access), dtype)


def mapping_of(array: Array) -> mmap.mmap | None:
    """The mapping that an array is a view of, unless dropping its pages would lose changes."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, mmap.mmap) and (isinstance(owner, _Shared) or memoryview(owner).readonly):
        return owner
    return None


def is_on_disk(array: Array) -> bool:
    return mapping_of(array) is not None


def release(*arrays: Array | None) -> None:
    """Let go of the pages under these arrays or slices. Their values stay as they are.

    It does nothing to an array in memory, and is safe while other threads use the array.
    """
    for array in arrays:
        if array is None or not array.size or (mapping := mapping_of(array)) is None:
            continue
        low, high = np.lib.array_utils.byte_bounds(array)
        low -= low % mmap.PAGESIZE
        if sys.platform == "win32":  # Unlocking pages that are not locked trims them.
            ctypes.windll.kernel32.VirtualUnlock(ctypes.c_void_p(low), ctypes.c_size_t(high - low))
        else:
            first = np.frombuffer(mapping, np.uint8).ctypes.data
            mapping.madvise(mmap.MADV_DONTNEED, low - first, high - low)


def temporary_file(size: int = 0) -> IO[bytes]:
    """An empty private file, on a disk that has room for `size` bytes."""
    with disk_errors():
        if size > shutil.disk_usage(folder()).free:
            raise OSError(errno.ENOSPC, f"it has no room for {size / 2**30:,.1f} GB more")
        return tempfile.TemporaryFile(dir=folder(), prefix="themery-")


def discard(file: IO[bytes]) -> None:
    """Close a temporary file, even if a full disk has left some of it unwritten."""
    with suppress(OSError):
        file.close()


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LimitError(
            f"This much data needs temporary files, but {str(folder())!r} cannot take them: "
            f"{error.strerror}. Free some space, or set {FOLDER_VARIABLE} to a folder on another "
            "disk."
        ) from None


def folder() -> Path:
    """Where temporary files go."""
    named = os.environ.get(FOLDER_VARIABLE)
    return Path(named).expanduser() if named else _folder_on_a_disk(tempfile.gettempdir())


@cache
def _folder_on_a_disk(usual: str) -> Path:
    """The usual temporary folder, unless its files would be held in memory."""
    import psutil

    kinds = {part.mountpoint: part.fstype for part in psutil.disk_partitions(all=True)}
    for name in (usual, "/var/tmp", "~/.cache", "~"):
        path = Path(os.path.expanduser(name)).resolve()  # noqa: PTH111 - there may be no home
        kind = next((kinds[str(at)] for at in (path, *path.parents) if str(at) in kinds), None)
        if kind not in ("tmpfs", "ramfs") and os.access(path, os.W_OK | os.X_OK):
            return path
    return Path(usual)
