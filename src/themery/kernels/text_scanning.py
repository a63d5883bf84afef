"""UTF-8 becomes *pieces*, the runs of bytes between blanks, each numbered by a hash table."""

from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.random import mix
from themery.kernels.simd import prefetch

# Bytes are read eight at a time, so this many must follow the last piece of any buffer.
PADDING = 8
_IS_BLANK = np.isin(np.arange(256), list(b" \t\r\n"))
# How many pieces ahead the table is fetched into the cache.
_AHEAD = 8


class PieceTable(NamedTuple):
    """Distinct pieces, numbered from 0 in the order in which they were met."""

    slots: Array  # A piece's number, or -1. A power of two of them, never more than half taken.
    spellings: Array  # The bytes of each piece, and a space after it.
    starts: Array  # Where each piece starts in `spellings`, and where the next one will.
    secret: Array  # One random key, so that nobody can write a text whose pieces all collide.


@kernel
def find_edges(text: Array, edges: Array) -> int:
    """List where each piece starts and ends, and return the number of these edges."""
    n_edges, was_blank = 0, True
    for place in range(len(text)):
        blank = _IS_BLANK[text[at(place)]]
        # Always writing, and moving on only at an edge, leaves no branch to mispredict.
        edges[at(n_edges)] = place
        n_edges += blank != was_blank
        was_blank = blank
    return n_edges


@inline
def _chunk(text: Array, start: int, length: int) -> np.uint64:
    """The first `length` bytes from `start`, or the first eight. It compiles to one load."""
    bits = np.uint64(0)
    for byte in range(8):
        bits |= np.uint64(text[at(start + byte)]) << np.uint64(8 * byte)
    return bits << np.uint64(64 - 8 * length if length < 8 else 0)


@kernel
def number_pieces(
    text: Array, edges: Array, table: PieceTable, n_known: int, ids: Array
) -> tuple[int, int]:
    """Write each piece's number to `ids`, adding new ones to the table until it is full.

    Returns how many pieces were numbered, and how many the table now has.
    """
    slots, spellings, starts, secret = table
    mask, key = len(slots) - 1, secret[0]
    # Until a piece is numbered, its place in `ids` holds the first slot to try.
    for piece in range(len(ids)):
        start = edges[at(2 * piece)]
        length = edges[at(2 * piece + 1)] - start
        code = mix(key * np.uint64(2 * length + 1) ^ _chunk(text, start, length))
        for done in range(8, length, 8):
            code = mix(code ^ _chunk(text, start + done, length - done))
        ids[at(piece)] = np.int64(code) & mask

    for piece in range(len(ids)):
        if piece + 3 * _AHEAD < len(ids):
            prefetch(slots, ids[at(piece + 3 * _AHEAD)])
            prefetch(starts, slots[at(ids[at(piece + 2 * _AHEAD)])])
            prefetch(spellings, starts[at(max(slots[at(ids[at(piece + _AHEAD)])], 0))])
        start = edges[at(2 * piece)]
        length = edges[at(2 * piece + 1)] - start
        head, slot = _chunk(text, start, length), np.int64(ids[at(piece)])
        while True:
            known = slots[at(slot)]
            if known < 0:
                break
            stored = starts[at(known)]
            if starts[at(known + 1)] - stored == length + 1:
                difference = head ^ _chunk(spellings, stored, length)
                for done in range(8, length, 8):
                    own = _chunk(text, start + done, length - done)
                    difference |= own ^ _chunk(spellings, stored + done, length - done)
                if not difference:
                    break
            slot = (slot + 1) & mask
        if known < 0:
            if 2 * n_known >= len(slots):
                return piece, n_known
            stored = starts[n_known]
            for done in range(length):
                spellings[at(stored + done)] = text[at(start + done)]
            spellings[stored + length] = 32
            slots[slot] = n_known
            n_known += 1
            starts[n_known] = stored + length + 1
        ids[at(piece)] = slots[at(slot)]
    return len(ids), n_known
