"""Rows of counts without their zeros, to send from one machine to another.

The packed form is 16-bit numbers: for each row, how many counts it has, and then for each count
its topic, its low half and its high half.
"""

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import kernel


def packed_room(n_rows: int, width: int) -> int:
    return n_rows * (1 + 3 * width)


@kernel
def pack_rows(table: Array, rows: Array, topics: Array, packed: Array) -> int:
    """Returns how much of `packed` was used. `topics` is scratch space as long as a row."""
    end = 0
    for row in rows:
        counts = table[row]
        size = 0
        for topic in range(len(counts)):
            topics[at(size)] = topic
            size += counts[at(topic)] != 0
        packed[at(end)] = size
        for place in range(size):
            entry, count = end + 1 + 3 * place, counts[at(topics[at(place)])]
            packed[at(entry)] = topics[at(place)]
            packed[at(entry + 1)], packed[at(entry + 2)] = count & 0xFFFF, count >> 16
        end += 1 + 3 * size
    return end


@kernel
def unpack_rows(table: Array, rows: Array, packed: Array) -> int:
    """Replace these rows. Returns how much of `packed` was used."""
    start = 0
    for row in rows:
        counts, end = table[row], start + 1 + 3 * int(packed[at(start)])
        for topic in range(len(counts)):
            counts[at(topic)] = 0
        for entry in range(start + 1, end, 3):
            counts[at(packed[at(entry)])] = packed[at(entry + 1)] + (packed[at(entry + 2)] << 16)
        start = end
    return start
