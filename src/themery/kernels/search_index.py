"""The inverted index of a stream of words."""

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import kernel


@kernel
def count_words(ids: Array, counts: Array) -> None:
    for token in range(len(ids)):
        counts[at(ids[token])] += 1


@kernel
def list_positions(ids: Array, places: Array, positions: Array) -> None:
    """A counting sort. Each word's positions are written from its entry of `places` on."""
    for token in range(len(ids)):
        word = at(ids[token])
        positions[at(places[word])] = token
        places[word] += 1
