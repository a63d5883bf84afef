"""Files that are checked before they are believed."""

import filecmp
import hashlib
import os
import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from themery.core import mmap
from themery.core.arrays import Array
from themery.core.errors import DamagedError
from themery.core.sizes import SIZES
from themery.runtime.files import (
    PARTIAL,
    draft_in,
    file_errors_explained,
    publish,
    replacing,
    set_mode,
)
from themery.store.errors import ALTERED, FORMAT, StaleError, check_format, damaged

Arrays = dict[str, Array]
Value = TypeVar("Value")


def _write_arrays(arrays: Mapping[str, Array], path: Path) -> None:
    # safetensors writes an array's memory as it lies, which would scramble a transposed one.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    try:
        save_file(contiguous, path)
    except SafetensorError as error:
        raise OSError(str(error)) from error
    mmap.release(*contiguous.values())


def _seal(arrays: Mapping[str, Array]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        cells = np.ravel(array)
        for start in range(0, len(cells), SIZES.store_batch_cells):
            digest.update((some := cells[start : start + SIZES.store_batch_cells]).data)
            mmap.release(some)
    return digest.digest()


def write_sealed(arrays: Mapping[str, Array], path: Path) -> None:
    """Write arrays to a file that stands alone, with its format version and checksum inside."""
    content = {**arrays, ".format": np.array([FORMAT])}
    with replacing(path) as draft:
        _write_arrays({**content, ".sha256": np.frombuffer(_seal(content), np.uint8)}, draft)


def is_sealed(path: Path) -> bool:
    """Whether `write_sealed` made this safetensors file. Only its header is read."""
    with safe_open(path, "numpy") as file:
        return {".format", ".sha256"} <= set(file.keys())


def read_sealed(path: Path) -> Arrays:
    wrong = damaged(path, "it is not a whole file that Themery saved")
    with file_errors_explained("read", path):
        try:
            arrays = load_file(path)
        except (SafetensorError, TypeError, ValueError, AttributeError) as error:
            raise wrong from error
    if arrays.pop(".sha256", np.empty(0)).tobytes() != _seal(arrays) or ".format" not in arrays:
        raise wrong
    check_format(path, int(arrays.pop(".format")[0]))
    return arrays


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Files:
    """A folder of files that never change, each named by the hash of its contents.

    `in_use` gives the names that the project refers to at this moment, and `advice` says what to do
    when the file with some name is damaged.
    """

    def __init__(
        self, folder: Path, in_use: Callable[[], Collection[str]], advice: Callable[[str], str]
    ) -> None:
        self.folder = folder
        self._in_use = in_use
        self._advice = advice
        self._shared: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._sharing = threading.Lock()

    def shared(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """One object for each key, for as long as anything uses it."""
        with self._sharing:
            if (value := self._shared.get(key)) is None:
                value = self._shared[key] = make()
        return cast(Value, value)

    def add(self, suffix: str, write: Callable[[Path], str | None]) -> str:
        """`write` fills a file, and returns its hash if that is not simply of all its bytes."""
        with file_errors_explained("write to", self.folder), draft_in(self.folder) as draft:
            mode = draft.stat().st_mode
            digest = write(draft)
            set_mode(draft, mode)
            path = self.folder / ((digest or _hash_of(draft)) + suffix)
            try:
                publish({path: draft})
            except PermissionError:  # Windows cannot replace an open file, and need not if whole.
                if not (path.exists() and filecmp.cmp(draft, path, shallow=False)):
                    raise
        return path.name

    def damaged(self, name: str, detail: str = ALTERED) -> DamagedError:
        return damaged(self.folder / Path(name).name, detail, self._advice(name))

    def found(self, name: str) -> Path:
        path = self.folder / Path(name).name
        if not path.is_file():
            if name in self._in_use():
                raise self.damaged(name, "it is missing")
            raise StaleError(f"{self.folder.parent} was changed elsewhere. Open it again.")
        return path

    def checked(self, name: str) -> Path:
        """The path of a file whose contents have just been found to match its name."""
        path = self.found(name)
        with file_errors_explained("read", path):
            if _hash_of(path) != path.stem:
                raise self.damaged(name)
        return path

    def add_arrays(self, arrays: Mapping[str, Array]) -> str:
        return self.add(".safetensors", lambda draft: _write_arrays(arrays, draft))

    def arrays(self, name: str) -> Arrays:
        return load_file(self.checked(name))

    def collect(self) -> None:
        """Delete what abandoned revisions and broken-off writes left. Needs the write lock."""
        for path in self.unused():
            with suppress(OSError):  # In use by a reader on Windows: it goes next time.
                path.unlink()

    def unused(self) -> list[Path]:
        """The files that were written here, and that the project no longer refers to."""
        kept = self._in_use()
        found = []
        for name in sorted(set(os.listdir(self.folder)) - set(kept)):  # noqa: PTH208
            path = self.folder / name
            if len(path.stem) == 64 or path.suffix == PARTIAL or name.startswith(".tmp"):
                found.append(path)
        return found
