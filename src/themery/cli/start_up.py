"""Shortening the start of a fit. This is for a process of our own, while it has one thread."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any


class _Postponed(ModuleType):
    """Stands in for a module, and imports it when it is first used."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


@contextmanager
def postponing(*names: str) -> Iterator[None]:
    """Within this block, `import NAME` costs nothing until the module is used."""
    wanted = [name for name in names if name not in sys.modules and find_spec(name)]
    sys.modules.update({name: _Postponed(name) for name in wanted})
    try:
        yield
    finally:
        for name in wanted:
            if isinstance(sys.modules.get(name), _Postponed):
                del sys.modules[name]


def load_scikit_learn() -> None:
    """It imports two large packages that no fit uses, which is a fifth of a small fit's time."""
    with postponing("scipy.stats", "pandas"):
        import_module("sklearn.base")


@contextmanager
def compiling_sampler_beside(estimator: Any, topics: str | None) -> Iterator[ExitStack]:
    """If a kernel has to be compiled, as on a new machine, another process compiles the sampler.

    Yields a stack. Close it when the documents are read, since it is then too late to start.
    """
    from themery.kernels.jit import announcing_compilation
    from themery.runtime.workers import thread_count

    # -P keeps files in the current folder from passing for modules.
    command = [sys.executable, "-P", "-m", "themery.models.neighbour.rehearsal"]
    if topics and topics.isdecimal():
        command.append(topics)
    nowhere = subprocess.DEVNULL

    with ExitStack() as running, ExitStack() as listening:

        def start(_: str) -> None:
            with suppress(OSError):  # This process then compiles it all.
                helper = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
                running.callback(helper.wait)
                running.callback(helper.kill)

        if hasattr(estimator, "gibbs_fit") and thread_count(estimator.n_jobs) > 1:
            listening.enter_context(announcing_compilation(start))
        yield listening
