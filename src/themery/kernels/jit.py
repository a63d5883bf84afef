"""The one wrapper around Numba's compiler."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

from themery.kernels.caching import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a serial function that Python calls. It releases the GIL and is cached on disk.

    A kernel cannot allocate: callers pass its scratch space. That spares it reference counting.
    """
    compiled = njit(function, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # With no writable cache folder, each process compiles.
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def is_compiled(compiled: Any, *arguments: Any) -> bool:
    """Whether a kernel has code for such arguments, in memory or on disk."""
    signature = tuple(map(compiled.typeof_pyval, arguments))
    cache = compiled._cache
    return signature in compiled.overloads or (
        isinstance(cache, KernelCache) and cache.has(signature, compiled.targetctx)
    )


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, njit(function, error_model="numpy", _nrt=False, **options))


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, note: Callable[[str], None]) -> None:
        self._note: Callable[[str], None] | None = note

    def on_start(self, _: Any) -> None:
        note = self._note
        self._note = None
        if note:
            note("Compiling for this machine. It takes a few seconds, the first time only.")

    def on_end(self, _: Any) -> None:
        """Only the start is worth a word."""


@contextmanager
def announcing_compilation(note: Callable[[str], None]) -> Iterator[None]:
    """Call `note` once if any kernel has to be compiled, rather than loaded from the cache."""
    with event.install_listener("numba:compile", _Announcer(note)):
        yield
