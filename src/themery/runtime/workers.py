"""Our own threads. Kernels are serial and release the GIL, so any number of callers is safe."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from numbers import Integral
from typing import Self, TypeVar

from themery.core.errors import SettingError

Task = TypeVar("Task")

MAX_THREADS = 1024


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that this process may use; -2 all but one, and so on."""
    if n_jobs is None:
        n_jobs = -1
    if not isinstance(n_jobs, Integral) or n_jobs == 0 or n_jobs > MAX_THREADS:
        raise SettingError(
            f"The number of threads must be from 1 to {MAX_THREADS}, not {n_jobs!r}."
        )
    allowed = getattr(os, "sched_getaffinity", None)
    cores = len(allowed(0)) if allowed else os.cpu_count() or 1
    return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


class Workers:
    """Runs independent tasks on the calling thread and its helpers. Use it in a `with` block."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.count = thread_count(n_jobs)
        self._pool = ThreadPoolExecutor(max(1, self.count - 1), "themery")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def run(self, work: Callable[[Task], object], tasks: Iterable[Task]) -> None:
        """Call `work` on every task, in any order. An error or Ctrl-C drops those not yet begun."""
        waiting = deque(tasks)

        def drain() -> None:
            try:
                while True:
                    try:
                        task = waiting.popleft()
                    except IndexError:
                        return
                    work(task)
            finally:
                waiting.clear()

        helpers = [self._pool.submit(drain) for _ in range(min(self.count, len(waiting)) - 1)]
        try:
            drain()
        except BaseException:
            wait(helpers)
            raise
        for helper in helpers:
            if not helper.cancel():
                helper.result()
