"""Documents as runs of ids into a table of distinct strings.

Strings are touched once for each distinct value; whatever is done once for each token is done
on integers, a batch at a time.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of

BATCH_BYTES = 1 << 20
BATCH_TOKENS = 1 << 18
_MAX_THREADS = 8

Result = TypeVar("Result")


def in_batches(work: Callable[[int, int], Result], offsets: Array, size: int) -> list[Result]:
    """Call `work(first, stop)` on ranges of rows that hold about `size` items each, in order."""
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    ranges = list(pairwise(np.unique([0, *cuts, len(offsets) - 1]).tolist())) or [(0, 0)]
    if len(ranges) == 1:
        return [work(*ranges[0])]
    with ThreadPoolExecutor(min(pl.thread_pool_size(), _MAX_THREADS)) as pool:
        return list(pool.map(work, *zip(*ranges, strict=True)))


def strings(values: Iterable[str]) -> pl.Series:
    return pl.Series("word", list(values), pl.String)


def index_in(values: pl.Series, table: pl.Series) -> Array:
    """Each value's position in a table of distinct strings, or -1."""
    positions = table.to_frame("word").with_row_index("position")
    found = values.to_frame("word").join(positions, "word", "left", maintain_order="left")
    return found["position"].cast(pl.Int32).fill_null(-1).to_numpy()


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
    def of(rows: pl.Series, split: Callable[[pl.Series], pl.Series] | None = None) -> "Stream":
        """The stream of lists of strings, or of strings that `split` turns into such lists."""
        categorical = pl.Categorical(pl.Categories.random())

        def encode(first: int, stop: int) -> tuple[pl.Series, Array]:
            lists = split(rows[first:stop]) if split else rows[first:stop]
            flat = lists.explode(empty_as_null=False, keep_nulls=False)
            return flat.cast(categorical), lists.list.len().fill_null(0).to_numpy()

        sizes = rows.str.len_bytes() if split else rows.list.len().fill_null(0)
        batches = in_batches(encode, offsets_of(sizes.to_numpy()), BATCH_BYTES)
        offsets = offsets_of(np.concatenate([lengths for _, lengths in batches]))
        ids = np.concatenate([codes.to_physical().to_numpy() for codes, _ in batches])
        every_code = pl.int_range(
            int(ids.max()) + 1 if len(ids) else 0, dtype=pl.UInt32, eager=True
        )
        words = every_code.cat.to(categorical).cast(pl.String).alias("word")
        return Stream(words, ids.view(np.int32), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def expanded(self, parts: "Stream") -> "Stream":
        """Each token replaced by its parts; `parts` has a row for each of `words`."""
        part_starts = parts.offsets[:-1].astype(np.int32)
        part_counts = np.diff(parts.offsets).astype(np.int32)

        def expand(first: int, stop: int) -> tuple[Array, Array]:
            ids = self.ids[self.offsets[first] : self.offsets[stop]].astype(np.intp)
            counts = part_counts[ids]
            packed = offsets_of(counts)
            positions = np.repeat(part_starts[ids] - packed[:-1], counts)
            positions += np.arange(len(positions))
            row_starts = packed[self.offsets[first : stop + 1] - self.offsets[first]]
            return parts.ids[positions], np.diff(row_starts)

        ids, lengths = zip(*in_batches(expand, self.offsets, BATCH_TOKENS), strict=True)
        return Stream(parts.words, np.concatenate(ids), offsets_of(np.concatenate(lengths)))

    def respelt(self, spellings: pl.Series) -> "Stream":
        """Each of `words` spelt anew; those that are now spelt alike become one."""
        merged = Stream.of(spellings.reshape((-1, 1)).arr.to_list()) if len(spellings) else self
        return replace(self, words=merged.words, ids=merged.ids[self.ids])

    def touches_next(self) -> Array:
        if self.touching is not None:
            return self.touching
        touching = np.ones(len(self.ids), bool)
        touching[self.offsets[self.offsets > 0] - 1] = False
        return touching

    def keep(self, kept: Array) -> "Stream":
        """Only the tokens where `kept` is true."""
        touching = self.touches_next().copy()
        touching[:-1] &= kept[1:]

        def select(first: int, stop: int) -> tuple[Array, Array, Array]:
            start = self.offsets[first]
            positions = np.flatnonzero(kept[start : self.offsets[stop]])
            positions += start
            lengths = np.diff(np.searchsorted(positions, self.offsets[first : stop + 1]))
            return self.ids[positions], touching[positions], lengths

        batches = in_batches(select, self.offsets, BATCH_TOKENS)
        ids, still_touching, lengths = map(np.concatenate, zip(*batches, strict=True))
        spans = None if self.spans is None else self.spans[kept]
        return Stream(self.words, ids, offsets_of(lengths), still_touching, spans)

    def token_counts(self) -> Array:
        """The number of tokens of each word."""
        counts = np.zeros(len(self.words), np.int64)
        np.add.at(counts, self.ids, 1)
        return counts

    def document_counts(self, rows: Array | None = None) -> Array:
        """The number of rows that have each word; `rows` is a mask of those to count."""
        lengths = np.diff(self.offsets)

        def distinct(first: int, stop: int) -> Array:
            pairs = np.repeat(np.arange(stop - first) << 32, lengths[first:stop])
            pairs |= self.ids[self.offsets[first] : self.offsets[stop]]
            if rows is not None:
                pairs = pairs[np.repeat(rows[first:stop], lengths[first:stop])]
            pairs.sort()
            return pairs[np.diff(pairs, prepend=-1) != 0].astype(np.int32)

        counts = np.zeros(len(self.words), np.int64)
        for ids in in_batches(distinct, self.offsets, BATCH_TOKENS):
            np.add.at(counts, ids, 1)
        return counts

    def lists(self) -> pl.Series:
        """The strings of each row."""
        rows = pl.DataFrame({"start": self.offsets[:-1], "stop": self.offsets[1:]})
        tokens = pl.lit(self.words.gather(self.ids)).implode()
        return rows.select(tokens.list.slice("start", pl.col("stop") - pl.col("start"))).to_series()

    def lines(self) -> pl.Series:
        """The strings of each row, joined by spaces."""

        def join(first: int, stop: int) -> pl.Series:
            offsets = self.offsets[first : stop + 1]
            batch = Stream(self.words, self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])
            return batch.lists().list.join(" ")

        return pl.concat(in_batches(join, self.offsets, BATCH_TOKENS))
