"""Holding BLAS to one thread."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the libraries takes milliseconds, so it is done once. One loaded later, such as SciPy's
# own BLAS, is not held.
_libraries = cache(ThreadpoolController)

# The limit is the whole process's, so the first thread in sets it and the last one out lifts it.
_counting = threading.Lock()
_limit = ExitStack()
_n_holders = 0


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep NumPy's BLAS on the calling thread, so `n_jobs` holds and never changes a result."""
    global _n_holders
    with _counting:
        if _n_holders == 0:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _n_holders += 1
    try:
        yield
    finally:
        with _counting:
            _n_holders -= 1
            if _n_holders == 0:
                _limit.close()
