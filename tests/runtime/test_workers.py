import numpy as np
import pytest

from themery.inference.gibbs.grid import balanced_blocks, block_count
from themery.runtime.workers import Workers, thread_count


@pytest.mark.parametrize("threads", [1, 2, 8])
@pytest.mark.parametrize("n_tasks", [0, 1, 5, 200])
def test_every_task_runs_once(threads, n_tasks):
    done = []
    with Workers(threads) as workers:
        workers.run(done.append, range(n_tasks))
        assert sorted(done) == list(range(n_tasks))


@pytest.mark.parametrize("failing", [0, 9])
def test_an_error_in_any_thread_reaches_the_caller(failing):
    def work(task):
        if task == failing:
            raise IndexError("from the task")

    with Workers(3) as workers, pytest.raises(IndexError, match="from the task"):
        workers.run(work, range(10))


def test_negative_counts_leave_cores_free():
    assert thread_count(-1) == thread_count(None) >= thread_count(-2) >= thread_count(-10_000) == 1


def test_the_grid_grows_with_the_corpus():
    assert [block_count(n) for n in (0, 10_000, 2_000_000, 10**10)] == [1, 1, 8, 64]


def test_zipfian_words_are_dealt_evenly():
    sizes = 10**6 // np.arange(10, 5000)
    loads = np.bincount(balanced_blocks(sizes, 8), sizes)
    assert loads.max() / loads.min() < 1.02
