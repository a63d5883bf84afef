"""Passes over rows of token ids. An optional array is empty when it is not given."""

from typing import Any, NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel

SIEVE_BITS = 18


class Rows(NamedTuple):
    """Row `r` is `ids[offsets[r]:offsets[r + 1]]`."""

    ids: Array
    offsets: Array
    # Optional: whether each token stood straight after the one before it in its row.
    follows: Array


class Pairs(NamedTuple):
    """A sorted set of pairs of ids, which most pairs that are looked up are not in."""

    starts: Array  # For each first id, where its pairs start.
    seconds: Array
    sieve: Array  # True at the `sieve_place` of every pair.


def sieve_place(first: Any, second: Any) -> Any:
    """For two ids, or two arrays of them."""
    return (first * 40503 + second) & ((1 << SIEVE_BITS) - 1)


_sieve_place = inline(sieve_place)


@inline
def _follows(rows: Rows, token: int) -> bool:
    return len(rows.follows) == 0 or rows.follows[at(token)]


@kernel
def renumber(ids: Array, numbers: Array) -> None:
    for token in range(len(ids)):
        ids[token] = numbers[at(ids[token])]


@kernel
def sum_rows(rows: Rows, values: Array, sums: Array) -> None:
    """Add up the value of each token of each row."""
    for row in range(len(sums)):
        total = 0
        for token in range(rows.offsets[row], rows.offsets[row + 1]):
            total += values[at(rows.ids[at(token)])]
        sums[row] = total


@kernel
def expand(rows: Rows, parts: Rows, out: Rows) -> None:
    """Replace each token by its row of `parts`, without the negative ones. Needs `out.offsets`."""
    for row in range(len(rows.offsets) - 1):
        token, place, end = rows.offsets[row], out.offsets[row], out.offsets[row + 1]
        follows = False
        while place < end:
            word = rows.ids[at(token)]
            follows &= _follows(rows, token)
            part, last = parts.offsets[at(word)], parts.offsets[at(word + 1)]
            while part < last and place < end:
                # A dropped part is written too, and then overwritten, which spares a branch.
                new = parts.ids[at(part)]
                out.ids[at(place)], out.follows[at(place)] = new, follows
                follows = new >= 0
                place += follows
                part += 1
            token += 1


@kernel
def tally(rows: Rows, chosen: Array, table: Array) -> None:
    """For each word in the chosen rows: its tokens, its rows, and 1 + the last of those rows."""
    for row in range(len(chosen)):
        if chosen[row]:
            for token in range(rows.offsets[row], rows.offsets[row + 1]):
                word = at(rows.ids[at(token)])
                table[word, 0] += 1
                table[word, 1] += table[word, 2] <= row
                table[word, 2] = row + 1


@kernel
def list_neighbours(rows: Rows, chosen: Array, usable: Array, keys: Array) -> int:
    """List each two usable words that touch in a chosen row, as `first << 32 | second`."""
    listed = 0
    for row in range(len(chosen)):
        if chosen[row]:
            for token in range(rows.offsets[row] + 1, rows.offsets[row + 1]):
                first, second = rows.ids[at(token - 1)], rows.ids[at(token)]
                keys[at(listed)] = np.int64(first) << 32 | second
                listed += _follows(rows, token) & usable[at(first)] & usable[at(second)]
    return listed


@inline
def _pair_at(pairs: Pairs, first: np.int64, rows: Rows, token: int) -> int:
    """The position among the pairs of `first` and this token, or -1 if it does not follow."""
    second = rows.ids[at(token)]
    if not pairs.sieve[at(_sieve_place(first, second))] or not _follows(rows, token):
        return -1
    low, high = pairs.starts[first], pairs.starts[first + 1]
    while low < high:
        middle = (low + high) >> 1
        if pairs.seconds[middle] == second:
            return int(middle)
        if pairs.seconds[middle] < second:
            low = middle + 1
        else:
            high = middle
    return -1


@kernel
def find_pairs(rows: Rows, chosen: Array, pairs: Pairs, found: Array) -> int:
    """List the token, pair and row wherever one of the pairs ends in a chosen row."""
    listed = 0
    for row in range(len(chosen)):
        if chosen[row]:
            for token in range(rows.offsets[row] + 1, rows.offsets[row + 1]):
                pair = _pair_at(pairs, np.int64(rows.ids[at(token - 1)]), rows, token)
                if pair >= 0:
                    found[listed, 0], found[listed, 1], found[listed, 2] = token, pair, row
                    listed += 1
    return listed


@kernel
def join(rows: Rows, edges: Pairs, names: Array, out: Rows, sources: Array) -> None:
    """Replace the leftmost longest phrases by their names.

    `edges` is a trie whose nodes are the words, and then the edges themselves. `names` has the
    phrase that ends with each edge, or -1. `sources` (optional) gets each new token's first token.
    Writing starts at `out.offsets[0]`.
    """
    place, n_words = out.offsets[0], len(edges.starts) - 1 - len(names)
    for row in range(len(rows.offsets) - 1):
        token, end = rows.offsets[row], rows.offsets[row + 1]
        while token < end:
            word = rows.ids[at(token)]
            out.follows[at(place)] = _follows(rows, token)
            if len(sources):
                sources[place] = token
            token += 1
            node, ahead = np.int64(word), token
            while ahead < end:
                edge = _pair_at(edges, node, rows, ahead)
                if edge < 0:
                    break
                node, ahead = np.int64(n_words + edge), ahead + 1
                if names[edge] >= 0:
                    word, token = names[edge], ahead
            out.ids[at(place)] = word
            place += 1
        out.offsets[row + 1] = place
