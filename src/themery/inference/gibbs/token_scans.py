"""Passes over every token of a corpus, in batches.

In a large corpus, a fresh array with a value for each token costs more than the pass itself.
"""

from collections.abc import Callable, Iterator

import numpy as np

from themery.core import mmap
from themery.core.arrays import Array
from themery.core.sizes import SIZES

NO_TOKENS = np.zeros(0, np.int64)
# Comparing with so many words, one after another, is still quicker than a table.
_FEW_WORDS = 4


def _spans(n_tokens: int) -> Iterator[slice]:
    size = SIZES.assignment_batch_tokens
    return (slice(start, start + size) for start in range(0, n_tokens, size))


def looked_up(table: Array, keys: Array, out: Array | None = None) -> Array:
    """`table[keys]`. `out` may be `keys` itself."""
    if out is None:
        out = mmap.zeros(len(keys), table.dtype, mmap.is_on_disk(keys))
    for span in _spans(len(keys)):
        out[span] = table.take(keys[span], mode="clip")
    return out


def tokens_where(test: Callable[..., Array], *arrays: Array) -> Array:
    """`np.flatnonzero(test(*arrays))`."""
    found = [NO_TOKENS]
    for span in _spans(len(arrays[0])):
        found.append(span.start + np.flatnonzero(test(*(array[span] for array in arrays))))
    return np.concatenate(found)


def tokens_among(ids: Array, words: list[int], n_words: int) -> Array:
    """The positions in `ids` of these words."""
    if not words:
        return NO_TOKENS
    if len(words) <= _FEW_WORDS:
        return tokens_where(lambda some: np.any([some == word for word in words], axis=0), ids)
    wanted = np.zeros(n_words, bool)
    wanted[words] = True
    return tokens_where(wanted.take, ids)
