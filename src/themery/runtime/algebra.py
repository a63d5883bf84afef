"""Holding BLAS to one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the libraries takes milliseconds, so it is done once. One loaded later, such as SciPy's
# own BLAS, is not held.
_libraries = cache(ThreadpoolController)


@contextmanager
def serial_algebra() -> Iterator[None]:
    """Keep NumPy's BLAS on the calling thread, so `n_jobs` holds and never changes a result."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield
