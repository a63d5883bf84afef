"""The one wrapper around Numba's compiler."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _source_hash(file: Path) -> str:
    """A hash of a file, and of every file of this package that it imports, at any remove."""
    source = file.read_bytes()
    imported = re.findall(rb"^from themery\.kernels\.(\w+) import", source, re.MULTILINE)
    hashes = [_source_hash(Path(__file__).with_name(f"{name.decode()}.py")) for name in imported]
    return hashlib.sha256(source + "".join(hashes).encode()).hexdigest()


class _PackageCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache watches only a kernel's own file, and so misses edits to what it calls."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), _source_hash(
            Path(self._py_func.__code__.co_filename)
        )


def kernel(function: Function) -> Function:
    """Compile a serial function that Python calls. It releases the GIL and is cached on disk.

    A kernel cannot allocate: callers pass its scratch space. That spares it reference counting.
    """
    _source_hash(Path(function.__code__.co_filename))  # Now, while the files match what is loaded.
    compiled = njit(function, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # With no writable cache folder, each process compiles.
        compiled._cache = _PackageCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, njit(function, error_model="numpy", _nrt=False, **options))


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, note: Callable[[str], None]) -> None:
        self._note: Callable[[str], None] | None = note

    def on_start(self, _: Any) -> None:
        note, self._note = self._note, None
        if note:
            note("Compiling for this machine. It takes a few seconds, the first time only.")

    def on_end(self, _: Any) -> None:
        """Only the start is worth a word."""


@contextmanager
def announcing_compilation(note: Callable[[str], None]) -> Iterator[None]:
    """Call `note` once if any kernel has to be compiled, rather than loaded from the cache."""
    with event.install_listener("numba:compile", _Announcer(note)):
        yield
