import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from themery.runtime.blas import _libraries, single_threaded_blas


def blas_threads():
    return {library["num_threads"] for library in _libraries().select(user_api="blas").info()}


def test_overlapping_fits_keep_blas_serial_until_the_last_has_ended():
    np.ones((2, 2)) @ np.ones((2, 2))
    if not blas_threads():
        pytest.skip("this BLAS has no thread limit")
    first, second = single_threaded_blas(), single_threaded_blas()
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        during = blas_threads()
        second.__exit__(None, None, None)
        assert (during, blas_threads()) == ({1}, before)
