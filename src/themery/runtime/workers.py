"""Our own threads. Kernels are serial and release the GIL, so any number of callers is safe."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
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

    def run(self, work: Callable[[Task], object], tasks: Sequence[Task]) -> None:
        """Call `work` on every task, in any order. An error or Ctrl-C drops those not yet begun.

        Each thread has its own stretch of the tasks, so that from one run to the next their data
        stays in its core's cache. When that is done, it takes from the far end of the others'.
        """
        threads = max(1, min(self.count, len(tasks)))
        cuts = [len(tasks) * thread // threads for thread in range(threads + 1)]
        queues = [deque(tasks[start:stop]) for start, stop in pairwise(cuts)]

        def drain(thread: int) -> None:
            try:
                for take in (queues[thread].popleft, *(queue.pop for queue in queues)):
                    for task in _until_empty(take):
                        work(task)
            except BaseException:
                for queue in queues:
                    queue.clear()
                raise

        helpers = [self._pool.submit(drain, thread) for thread in range(1, threads)]
        drain(0)
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def _until_empty(take: Callable[[], Task]) -> Iterator[Task]:
    with suppress(IndexError):
        while True:
            yield take()
