"""Long work in parts: rows cut into tasks with reports between, and token arrays in chunks."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from themery.core import mmap
from themery.core.arrays import Array, offsets_of, row_ranges
from themery.core.sizes import SIZES
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# For each thread, between two reports. A report is also when a job can be cancelled.
_TASKS_EACH = 8


def split_by_cost(costs: Array, size: int) -> list[slice]:
    """Runs of rows that cost about `size` each. They never depend on the number of threads."""
    tasks = offsets_of(costs)[:-1] // size
    cuts = np.append(np.flatnonzero(np.diff(tasks, prepend=-1)), len(costs)).tolist()
    return [slice(*ends) for ends in pairwise(cuts)]


def run_in_spans(
    work: Callable[[slice], object],
    spans: Sequence[slice],
    workers: Workers,
    monitor: Monitor | None = None,
    stage: str = "",
) -> None:
    """Call `work` on each span, and report progress between times."""
    step = _TASKS_EACH * workers.count if monitor else max(len(spans), 1)
    for first in range(0, len(spans), step):
        workers.run(work, spans[first : first + step])
        if monitor:
            monitor.advance(stage, min(first + step, len(spans)), len(spans))


def run_in_blocks(
    work: Callable[[slice], object],
    count: int,
    size: int,
    workers: Workers,
    monitor: Monitor | None = None,
    stage: str = "",
) -> None:
    """`run_in_spans`, on each `size` of `count` things."""
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    run_in_spans(work, blocks, workers, monitor, stage)


def pieces(*arrays: Array) -> Iterator[tuple[Array, ...]]:
    """Like slices of each array, as far as the first goes. Their pages are let go after use."""
    for start in range(0, len(arrays[0]), SIZES.array_chunk_items):
        views = tuple(array[start : start + SIZES.array_chunk_items] for array in arrays)
        yield views
        mmap.release(*views)


def copied(array: Array, on_disk: bool) -> Array:
    copy = mmap.zeros(len(array), array.dtype, on_disk)
    for source, target in pieces(array, copy):
        target[:] = source
    return copy


def drawn_topics(
    words: Array, offsets: Array, on_disk: bool, draw: Callable[[Array, Array], Array]
) -> Array:
    """A topic for each token, from `draw(words, lengths)` of one run of documents after another."""
    topics = mmap.zeros(len(words), np.uint16, on_disk)
    for rows in row_ranges(offsets, SIZES.start_draw_tokens):
        own = offsets[rows.start : rows.stop + 1]
        span = slice(own[0], own[-1])
        topics[span] = draw(words[span], np.diff(own))
        mmap.release(words[span], topics[span])
    return topics
