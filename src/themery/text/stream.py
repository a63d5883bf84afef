"""Documents as runs of ids into a table of distinct strings.

Strings are touched once for each distinct value. Whatever is done once for each token is done on
integers, in batches that fit the processor's cache: fresh memory costs more than the arithmetic.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of

BATCH_BYTES = 1 << 19
BATCH_TOKENS = 1 << 17
_MAX_THREADS = 8

Item = TypeVar("Item")
Result = TypeVar("Result")
Split = Callable[[pl.Series], pl.Series]


def _n_threads() -> int:
    return min(pl.thread_pool_size(), _MAX_THREADS)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(_n_threads()) as pool:
        return list(pool.map(work, items))


def row_ranges(offsets: Array, size: int) -> list[slice]:
    """Ranges of rows that hold about `size` items each; at least one."""
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size)).tolist()
    bounds = sorted({0, *cuts, len(offsets) - 1})
    return [slice(*pair) for pair in pairwise(bounds)] or [slice(0, 0)]


def strings(values: Iterable[str]) -> pl.Series:
    return pl.Series("word", list(values), pl.String)


def index_in(values: pl.Series, table: pl.Series) -> Array:
    """Each value's position in a table of distinct values, or -1."""
    positions = table.to_frame("key").with_row_index("position")
    if 4 * len(values) < len(table):  # Hash the smaller side.
        positions = positions.filter(table.is_in(values.implode()))
    found = values.to_frame("key").join(positions, "key", "left", maintain_order="left")
    return found["position"].cast(pl.Int32).fill_null(-1).to_numpy()


def encode(rows: pl.Series, split: Split | None, batch_size: int | None = None) -> list["Stream"]:
    """Lists of strings, or what `split` makes of strings, as batches that share their `words`."""
    categorical = pl.Categorical(pl.Categories.random())

    def encode_batch(batch: slice) -> tuple[pl.Series, Array]:
        lists = split(rows[batch]) if split else rows[batch]
        if lists.dtype == pl.String:
            return lists.cast(categorical), np.arange(len(lists) + 1)
        flat = lists.explode(empty_as_null=False, keep_nulls=False)
        return flat.cast(categorical), offsets_of(lists.list.len().fill_null(0).to_numpy())

    sizes = rows.str.len_bytes() if split else rows.list.len().fill_null(0)
    offsets = offsets_of(sizes.to_numpy())
    # A large pattern takes milliseconds to warm up in each call, so the default is few batches.
    shared_out = int(np.clip(offsets[-1] // _n_threads() + 1, BATCH_BYTES // 2, 8 * BATCH_BYTES))
    batches = in_parallel(encode_batch, row_ranges(offsets, batch_size or shared_out))
    ids = [codes.to_physical().to_numpy().view(np.int32) for codes, _ in batches]
    n_words = max(int(batch.max(initial=-1)) for batch in ids) + 1
    codes = pl.int_range(n_words, dtype=pl.UInt32, eager=True)
    words = codes.cat.to(categorical).cast(pl.String).alias("word")
    return [Stream(words, own, offsets) for own, (_, offsets) in zip(ids, batches, strict=True)]


@dataclass(frozen=True, eq=False)
class Stream:
    """Row `r` is the strings `words[ids[offsets[r]:offsets[r + 1]]]`.

    The order of `words` depends on how threads ran, so no result may depend on it.

    Attributes:
        touching: For each token, whether the next stood straight after it in the text. None
            until a token has been dropped.
        spans: For each token, its start and end in the text, when they were asked for.
    """

    words: pl.Series
    ids: Array
    offsets: Array
    touching: Array | None = None
    spans: Array | None = None

    @staticmethod
    def of(rows: pl.Series, split: Split | None = None) -> "Stream":
        return Stream.concat(encode(rows, split))

    @staticmethod
    def concat(batches: Sequence["Stream"]) -> "Stream":
        """The rows of several streams that have the same `words`."""
        if len(batches) == 1:
            return batches[0]

        def joined(arrays: list[Array | None]) -> Array | None:
            present = [array for array in arrays if array is not None]
            return np.concatenate(present) if present else None

        return Stream(
            batches[0].words,
            np.concatenate([batch.ids for batch in batches]),
            offsets_of(np.concatenate([batch.lengths for batch in batches])),
            joined([batch.touching for batch in batches]),
            joined([batch.spans for batch in batches]),
        )

    def map(self, work: Callable[["Stream"], Result]) -> list[Result]:
        """What `work` makes of each batch of rows, in order."""

        def run(rows: slice) -> Result:
            offsets = self.offsets[rows.start : rows.stop + 1]
            own = slice(offsets[0], offsets[-1])
            touching, spans = (a if a is None else a[own] for a in (self.touching, self.spans))
            return work(Stream(self.words, self.ids[own], offsets - offsets[0], touching, spans))

        return in_parallel(run, row_ranges(self.offsets, BATCH_TOKENS))

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def expanded(self, parts: "Stream") -> "Stream":
        """Each token replaced by its parts; `parts` has a row for each of `words`."""
        ids = self.ids.astype(np.intp)
        starts = parts.offsets.take(ids)
        counts = parts.offsets[1:].take(ids)
        counts -= starts
        packed = offsets_of(counts)
        starts -= packed[:-1]
        positions = np.repeat(starts, counts)
        positions += np.arange(len(positions))
        return Stream(parts.words, parts.ids.take(positions), packed[self.offsets])

    def respelt(self, spell: Split) -> "Stream":
        """Each of `words` spelt anew; those that are now spelt alike become one."""
        merged = Stream.of(self.words, spell)
        return replace(self, words=merged.words, ids=merged.ids[self.ids])

    def touches_next(self) -> Array:
        if self.touching is not None:
            return self.touching
        touching = np.ones(len(self.ids), bool)
        touching[self.offsets[self.offsets > 0] - 1] = False
        return touching

    def keep_tokens(self, kept: Array) -> "Stream":
        """Only the tokens where `kept` is true."""
        positions = np.flatnonzero(kept)
        return Stream(
            self.words,
            self.ids.take(positions),
            np.searchsorted(positions, self.offsets),
            (self.touches_next() & np.roll(kept, -1)).take(positions),
            None if self.spans is None else self.spans[positions],
        )

    def keep_words(self, kept: Array) -> "Stream":
        """Only the tokens of the words where `kept` is true."""
        return Stream.concat(self.map(lambda batch: batch.keep_tokens(kept.take(batch.ids))))

    def keep_rows(self, kept: Array) -> "Stream":
        """Only the rows where `kept` is true."""
        tokens = np.repeat(kept, self.lengths)
        offsets = offsets_of(self.lengths[kept])
        return Stream(self.words, self.ids[tokens], offsets, self.touches_next()[tokens])

    @cached_property
    def token_counts(self) -> Array:
        """The number of tokens of each word."""
        counts = np.zeros(len(self.words), np.int64)
        np.add.at(counts, self.ids, 1)
        return counts

    def document_counts(self) -> Array:
        """The number of rows that have each word."""

        def distinct(batch: "Stream") -> Array:
            rows = np.repeat(np.arange(len(batch.lengths)), batch.lengths)
            return once_in_each_row(batch.ids, rows)

        counts = np.zeros(len(self.words), np.int64)
        for ids in self.map(distinct):
            np.add.at(counts, ids, 1)
        return counts

    def lists(self) -> pl.Series:
        """The strings of each row."""
        if len(self.offsets) == 1:
            return pl.Series(dtype=pl.List(pl.String))
        rows = pl.DataFrame({"start": self.offsets[:-1], "length": self.lengths})
        tokens = pl.lit(self.words.gather(self.ids)).implode()
        return rows.select(tokens.list.slice("start", "length")).to_series()

    def lines(self) -> pl.Series:
        """The strings of each row, joined by spaces."""
        return pl.concat(self.map(lambda batch: batch.lists().list.join(" ")))


def pair_keys(first: Array, second: Array) -> Array:
    """One int64 for each pair of ids; `>> 32` gives the first back, and int32 the second."""
    keys = first.astype(np.int64)
    keys <<= 32
    keys |= second
    return keys


def once_in_each_row(ids: Array, rows: Array) -> Array:
    """The ids without their repeats within a row."""
    pairs = pair_keys(rows, ids)
    pairs.sort()
    first = np.ones(len(pairs), bool)
    np.not_equal(pairs[1:], pairs[:-1], out=first[1:])
    return pairs.astype(np.int32).compress(first)


def spread_sample(n_rows: int, size: int) -> Array:
    """About `size` positions, or all. Golden-ratio steps never keep time with a pattern in rows."""
    if size >= n_rows:
        return np.arange(n_rows)
    places = np.arange(size) * 0.6180339887498949 % 1 * n_rows
    return np.flatnonzero(np.bincount(places.astype(np.intp)))
