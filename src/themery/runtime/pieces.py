"""Passing over arrays that have an entry for each token, without holding one whole."""

from collections.abc import Callable, Iterator

import numpy as np

from themery.core.arrays import Array, row_ranges
from themery.runtime import spill

# A few hundredths of a second of work, and temporaries of a few tens of megabytes.
PIECE = 1 << 22

# A start is drawn this many tokens at a time. Another size would give large corpora other draws.
_DRAWN_AT_ONCE = 1 << 25


def pieces(*arrays: Array) -> Iterator[tuple[Array, ...]]:
    """Like slices of each array, as far as the first goes. Their pages are let go after use."""
    for start in range(0, len(arrays[0]), PIECE):
        views = tuple(array[start : start + PIECE] for array in arrays)
        yield views
        spill.release(*views)


def copied(array: Array, on_disk: bool) -> Array:
    copy = spill.zeros(len(array), array.dtype, on_disk)
    for source, target in pieces(array, copy):
        target[:] = source
    return copy


def drawn_topics(
    words: Array, offsets: Array, on_disk: bool, draw: Callable[[Array, Array], Array]
) -> Array:
    """A topic for each token, from `draw(words, lengths)` of one run of documents after another."""
    topics = spill.zeros(len(words), np.uint16, on_disk)
    for rows in row_ranges(offsets, _DRAWN_AT_ONCE):
        own = offsets[rows.start : rows.stop + 1]
        span = slice(own[0], own[-1])
        topics[span] = draw(words[span], np.diff(own))
        spill.release(words[span], topics[span])
    return topics
