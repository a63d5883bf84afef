"""Texts become *pieces*: what stands between their blanks. Few are distinct, so few are read."""

import secrets

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of
from themery.core.sizes import SIZES
from themery.runtime.mmap_strings import split_by_bytes
from themery.text.tokens.markup import without_markup
from themery.text.tokens.token_ids import TokenIds, in_parallel, split_among_threads

# The table starts with room for most texts, since growing means hashing its pieces again.
_BYTES_PER_SLOT = 16
_MOST_FIRST_SLOTS = 1 << 20


def _grown(array: Array, used: int, more: int) -> Array:
    """The array or a larger copy. Room that is never written to takes no memory."""
    if used + more <= len(array):
        return array
    larger = np.empty(2 * (used + more), array.dtype)
    larger[:used] = array[:used]
    return larger


class _Scanner:
    """Numbers the pieces of the texts that one thread is given."""

    def __init__(self, n_slots: int, expected: int = 0) -> None:
        from themery.kernels.text_scanning import PieceTable

        self._table = PieceTable(
            slots=np.full(n_slots, -1, np.int32),
            spellings=np.empty(0, np.uint8),
            starts=np.zeros(n_slots // 2 + 1, np.int64),
            secret=np.array([secrets.randbits(64) | 1], np.uint64),
        )
        self._ids, self._edges = np.empty(expected, np.int32), np.empty(0, np.int64)
        self._n_ids = self._n_known = 0

    @property
    def ids(self) -> Array:
        """The number of every piece so far."""
        return self._ids[: self._n_ids]

    @property
    def known(self) -> bytes:
        """The distinct pieces in order, each followed by a space."""
        return self._table.spellings[: self._table.starts[self._n_known]].tobytes()

    def scan(self, text: bytes) -> Array:
        """Add the pieces of a text to `ids`. Returns where each starts and ends in it."""
        from themery.kernels.text_scanning import PADDING, find_edges, number_pieces

        padded = np.frombuffer(text + b" " * PADDING, np.uint8)
        self._edges = _grown(self._edges, 0, len(padded))
        edges = rest = self._edges[: find_edges(padded, self._edges)]
        self._ids = _grown(self._ids, self._n_ids, len(edges) // 2)
        while len(rest):
            used = self._table.starts[self._n_known]
            spellings = _grown(self._table.spellings, used, len(padded) + 1)
            self._table = self._table._replace(spellings=spellings)
            ids = self._ids[self._n_ids :][: len(rest) // 2]
            done, self._n_known = number_pieces(padded, rest, self._table, self._n_known, ids)
            self._n_ids += done
            if len(rest := rest[2 * done :]):
                self._grow()
        return edges

    def _grow(self) -> None:
        larger = _Scanner(4 * len(self._table.slots))
        larger.scan(self.known)  # In the same order, they get the same numbers.
        self._table = larger._table

    def numbers_of(self, other: "_Scanner") -> Array:
        """The number here of each of another's distinct pieces, which are added if they are new."""
        before = self._n_ids
        self.scan(other.known)
        numbers = self.ids[before:].copy()
        self._n_ids = before
        return numbers


def _scan(texts: pl.Series) -> tuple[_Scanner, Array]:
    """A scanner that has read the texts, and the number of pieces in each."""
    size = int(texts.str.len_bytes().sum())
    n_slots = min(16 << (size // (16 * _BYTES_PER_SLOT)).bit_length(), _MOST_FIRST_SLOTS)
    scanner = _Scanner(n_slots, size // 4)
    lengths = []
    for batch in map(without_markup, split_by_bytes(texts, SIZES.split_batch_bytes)):
        edges = scanner.scan(batch.str.join(" ").cast(pl.Binary).item())
        starts = offsets_of(batch.str.len_bytes().to_numpy() + 1)
        lengths.append(np.diff(np.searchsorted(edges, starts) // 2))
    return scanner, np.concatenate(lengths)


def pieces_of(texts: pl.Series) -> list[TokenIds]:
    """The pieces of the texts, without markup, in stretches of rows that share their `words`."""
    from themery.kernels.text_tokens import renumber

    scans = in_parallel(
        _scan, split_among_threads(texts.fill_null("") if texts.has_nulls() else texts)
    )
    first = scans[0][0]
    for scanner, _ in scans[1:]:
        renumber(scanner.ids, first.numbers_of(scanner))
    words = pl.Series("word", [first.known]).cast(pl.String).str.split(" ").explode()[:-1]
    return [TokenIds(words, scanner.ids, offsets_of(lengths)) for scanner, lengths in scans]
