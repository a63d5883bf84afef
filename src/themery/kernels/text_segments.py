"""The lines and sentences of valid UTF-8, each with a hash of its letters.

Recipes store these hashes, so the cutting and the hash are part of the saved format.
"""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel

FEWEST_LETTERS = 6
COPYRIGHT = 1  # The hash of every short segment that starts with ©, whoever it names.

_LONGEST_COPYRIGHT = 80
_FEED, _PAGE, _BLANK, _STOP, _BANG, _ASK, _A, _Z, _BRACKET, _ANGLE = b"\n\f .!?az[<"
_LOWER_CASE = 32
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_SPARE_BITS = np.uint64(11)  # JSON holds whole numbers of 53 bits.


@inline
def _is_copyright(text: Array, place: int, end: int) -> bool:
    return bool(place + 1 < end and text[at(place)] == 0xC2 and text[at(place + 1)] == 0xA9)


@inline
def _follows_wide_stop(text: Array, place: int) -> bool:
    """Whether the three bytes before this place are a Chinese full stop."""
    first, second, third = text[at(place - 3)], text[at(place - 2)], text[at(place - 1)]
    return bool(first == 0xE3 and second == 0x80 and third == 0x82)


@inline
def _segment(text: Array, start: int, end: int) -> tuple[int, np.int64, int]:
    """The end of the segment that starts here, its hash, and how many bytes of letters it has."""
    value = _FNV_START
    size = 0
    place = start
    while place < end:
        byte = text[at(place)]
        place += 1
        if _A <= byte | _LOWER_CASE <= _Z or byte in (_BRACKET, _ANGLE):
            value = (value ^ np.uint64(byte | _LOWER_CASE)) * _FNV_PRIME
            size += 1
        elif byte >= 0x80:
            if size and _is_copyright(text, place - 1, end):
                place -= 1
                break
            value = (value ^ np.uint64(byte)) * _FNV_PRIME
            size += 1
            if size >= 3 and _follows_wide_stop(text, place):
                break
        elif byte != _BLANK:
            if byte in (_FEED, _PAGE):
                place -= 1
                break
            if byte in (_STOP, _BANG, _ASK) and place < end and text[at(place)] <= _BLANK:
                break
    return place, np.int64(value >> _SPARE_BITS), size


@kernel
def find_segments(text: Array, offsets: Array, found: Array) -> int:
    """Fill rows of `found` with a segment's start, end, hash and size. Returns how many there are.

    Text `r` is `text[offsets[r]:offsets[r + 1]]`. Digits, spaces, case and punctuation do not
    change a hash. `found` needs a row for every `FEWEST_LETTERS` bytes.
    """
    n_found = 0
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1]
        while start < end:
            if text[at(start)] <= _BLANK:
                start += 1
                continue
            stop, value, size = _segment(text, start, end)
            if size <= _LONGEST_COPYRIGHT and _is_copyright(text, start, end):
                value = np.int64(COPYRIGHT)
            if size >= FEWEST_LETTERS:
                found[n_found, 0] = start
                found[n_found, 1] = stop
                found[n_found, 2] = value
                found[n_found, 3] = size
                n_found += 1
            start = stop
    return n_found
