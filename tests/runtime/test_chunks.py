import numpy as np

from tests.sampled import Interrupter
from themery.runtime.chunks import run_in_blocks, split_by_cost
from themery.runtime.workers import Workers


def test_spans_cover_every_row_and_none_is_empty():
    spans = split_by_cost(np.array([4, 4, 4, 35, 0, 1, 9]), 10)
    assert spans == [slice(0, 3), slice(3, 4), slice(4, 7)]
    assert split_by_cost(np.zeros(0, np.int64), 10) == []


def test_blocks_are_each_done_once_with_reports_in_between():
    visits, monitor = np.zeros(100), Interrupter(stage="Working")

    def visit(block):
        visits[block] += 1

    with Workers(2) as workers:
        run_in_blocks(visit, 100, 3, workers, monitor, "Working")
    assert (visits == 1).all()
    assert monitor.seen == [16, 32, 34]
