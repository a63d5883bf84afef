"""Columns of text whose bytes lie in memory-mapped files, and passes over them in batches.

Such a column is an ordinary Polars series. Taking rows from it copies no text, and only the pages
that are read take memory, until `release_texts` lets go of them.
"""

import mmap
from collections.abc import Callable, Iterable, Iterator
from threading import Lock
from typing import TypeVar
from weakref import WeakSet

import numpy as np
import polars as pl

from themery.core import mmap as spill
from themery.core.arrays import Array, offsets_of, row_ranges
from themery.core.sizes import SIZES

# A string this short lies in its row's own 16 bytes, or takes little more.
_SHORT = 24

Columns = TypeVar("Columns", pl.Series, pl.DataFrame)

_mappings: WeakSet[mmap.mmap] = WeakSet()
_mappings_lock = Lock()


def text_bytes(columns: pl.Series | pl.DataFrame) -> Array:
    """The bytes of text in each row. No text is read."""
    sizes = np.zeros(len(columns), np.int64)
    for column in [columns] if isinstance(columns, pl.Series) else columns:
        if column.dtype == pl.String:
            own = column.str.len_bytes()
            sizes += (own.fill_null(0) if own.has_nulls() else own).to_numpy()
    return sizes


def _is_short(column: pl.Series) -> bool:
    """Whether a column has too little text to be worth a place on disk."""
    return column.dtype != pl.String or column.estimated_size() <= _SHORT * len(column)


def packed(texts: pl.Series) -> tuple[Array, Array]:
    """A batch of texts as their bytes, end to end, and the offsets of each. A null is empty."""
    data = texts.str.join("").cast(pl.Binary).item()
    return np.frombuffer(data, np.uint8), offsets_of(text_bytes(texts))


def from_buffer(data: Array, offsets: Array, name: str = "text") -> pl.Series:
    """The strings `data[offsets[r]:offsets[r + 1]]`, with no copy of `data`, which must not change.

    Raises a ValueError if the offsets are out of order or range, or the bytes are not UTF-8.
    """
    import nanoarrow

    if (
        not len(offsets)
        or offsets[0] < 0
        or offsets[-1] > len(data)
        or np.any(np.diff(offsets) < 0)
    ):
        raise ValueError("The offsets do not fit the texts.")
    if (mapping := spill.mapping_of(data)) is not None:
        with _mappings_lock:
            _mappings.add(mapping)
    parts = []
    for rows in row_ranges(offsets, 8 * SIZES.text_batch_bytes):
        own = offsets[rows.start : rows.stop + 1].astype(np.int64)
        buffers = [None, own - own[0], data[own[0] : own[-1]]]
        array = nanoarrow.c_array_from_buffers(nanoarrow.large_binary(), len(own) - 1, buffers)
        try:
            parts.append(pl.Series(array).cast(pl.String).alias(name))
        except pl.exceptions.PolarsError:
            raise ValueError("The texts are not UTF-8.") from None
        spill.release(buffers[2])
    return pl.concat(parts, rechunk=False)


def release_texts() -> None:
    """Let go of the pages of every mapped text that has been read."""
    if not _mappings:
        return
    with _mappings_lock:
        mappings = list(_mappings)
    spill.release(*(np.frombuffer(mapping, np.uint8) for mapping in mappings))


def batches_of(columns: Columns, size: int | None = None) -> Iterator[Columns]:
    """The `split_by_bytes` of the rows, each of which is let go after its turn."""
    for batch in split_by_bytes(columns, size or SIZES.text_batch_bytes):
        yield batch
        release_texts()


def split_by_bytes(columns: Columns, size: int) -> list[Columns]:
    """The rows in even stretches of about `size` bytes of text at most; at least one."""
    offsets = offsets_of(text_bytes(columns))
    n_stretches = offsets[-1] // size + 1
    return [columns[rows] for rows in row_ranges(offsets, offsets[-1] // n_stretches + 1)]


def take_rows(texts: pl.Series, rows: Array) -> pl.Series:
    """The texts at these distinct, rising positions, laid end to end if they are mapped.

    Reading one text maps megabytes around it, so a pass over scattered ones would hold them all.
    """
    if len(rows) == len(texts):
        return texts
    if not _mappings or not len(rows) or _is_short(texts):
        return texts.gather(rows)

    def parts() -> Iterator[pl.DataFrame]:
        start = 0
        for batch in batches_of(texts, 4 * SIZES.text_batch_bytes):
            first, end = np.searchsorted(rows, [start, start + len(batch)])
            if first < end:
                yield (batch.gather(rows[first:end] - start) + "").to_frame()
            start += len(batch)

    return MappedStrings(int(text_bytes(texts)[rows].sum())).gather(parts()).to_series().rechunk()


def map_batches(work: Callable[[Columns], pl.Series], columns: Columns) -> pl.Series:
    """What `work`, which looks at each row alone, makes of all the rows."""
    if not _mappings or columns.estimated_size() <= SIZES.text_batch_bytes // 8:
        return work(columns)
    return (
        MappedStrings()
        .gather(work(batch).to_frame() for batch in batches_of(columns, 2 * SIZES.text_batch_bytes))
        .to_series()
    )


class MappedStrings:
    """Keeps the text of frames: in memory while there is little, and otherwise on disk."""

    def __init__(self, expected: int = 0, advance: Callable[[int, int], None] | None = None):
        """`expected` is an estimate of the bytes to come, and `advance` is told how many have."""
        self._expected, self._advance = expected, advance
        self._seen = 0
        self._room = np.zeros(0, np.uint8)

    def expect(self, size: int) -> None:
        self._expected += size

    def gather(self, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """The rows of one or more frames, of which only a batch is held at a time."""
        kept: list[pl.DataFrame] = []
        for group, size in _grouped(parts):
            self._seen += size
            if self._advance is not None:
                self._advance(self._seen, max(self._seen, self._expected))
            is_large = max(self._seen, self._expected) > SIZES.text_bytes_in_memory
            kept += self._written(group) if is_large and size else group
        return stacked(kept)

    def _written(self, parts: list[pl.DataFrame]) -> list[pl.DataFrame]:
        return [
            pl.DataFrame([self._shelved(column) for column in batch], height=batch.height)
            for batch in split_by_bytes(stacked(parts), 2 * SIZES.text_batch_bytes)
        ]

    def _shelved(self, column: pl.Series) -> pl.Series:
        if _is_short(column):
            return column
        data, offsets = packed(column)
        if len(data) > len(self._room):
            # Each file holds a descriptor open, so the files grow and stay few.
            size = max(len(data), min(SIZES.text_bytes_in_memory, 4 * self._seen), self._seen // 4)
            self._room = spill.zeros(size, np.uint8, on_disk=True)
        place, self._room = self._room[: len(data)], self._room[len(data) :]
        place[:] = data
        texts = from_buffer(place, offsets, column.name)
        return texts.set(column.is_null(), None) if column.has_nulls() else texts


def _grouped(parts: Iterable[pl.DataFrame]) -> Iterator[tuple[list[pl.DataFrame], int]]:
    """Runs of the parts that make a batch together, each with its bytes."""
    group, size = [], 0
    for part in parts:
        group.append(part)
        size += int(part.estimated_size())
        if size > SIZES.text_batch_bytes:
            yield group, size
            group, size = [], 0
    yield group, size


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """The rows of one or more frames, with nulls where one lacks a column."""
    return frames[0] if len(frames) == 1 else pl.concat(frames, how="diagonal", rechunk=False)
