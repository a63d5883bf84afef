"""Documents as runs of ids into a table of distinct strings.

Strings are touched once for each distinct value. Whatever is done once for each token is done on
integers, by kernels, which are imported when called because Numba is slow to load. The ids of a
large corpus lie in memory-mapped files, so each pass takes a batch of rows and then lets it go.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from themery.core import mmap
from themery.core.arrays import Array, offsets_of, positions_in_runs, row_ranges
from themery.core.sizes import SIZES
from themery.runtime.mmap_strings import split_by_bytes, text_bytes

if TYPE_CHECKING:
    from themery.kernels.text_tokens import Rows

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


def split_among_threads(texts: pl.Series, most: int | None = None) -> list[pl.Series]:
    """A stretch of the texts for each thread that they are worth, or stretches of `most` bytes."""
    share = int(text_bytes(texts).sum()) // _n_threads() + 1
    return split_by_bytes(texts, int(np.clip(share, SIZES.tokenize_task_bytes, most)))


def _window(rows: "Rows", chosen: slice) -> "Rows":
    """Some of the rows, whose tokens keep their places."""
    return rows._replace(offsets=rows.offsets[chosen.start : chosen.stop + 1])


def release_rows(rows: "Rows") -> None:
    tokens = slice(rows.offsets[0], rows.offsets[-1])
    mmap.release(rows.ids[tokens], rows.follows[tokens])


def strings(values: Iterable[str]) -> pl.Series:
    return pl.Series("word", list(values), pl.String)


def index_in(values: pl.Series, table: pl.Series) -> Array:
    """Each value's position in a table of distinct values, or -1."""
    positions = table.to_frame("key").with_row_index("position")
    if 4 * len(values) < len(table):  # Hash the smaller side.
        positions = positions.filter(table.is_in(values.implode()))
    found = values.to_frame("key").join(positions, "key", "left", maintain_order="left")
    return found["position"].cast(pl.Int32).fill_null(-1).to_numpy()


def _numbers(codes: pl.Series) -> Array:
    return codes.to_physical().to_numpy().view(np.int32)


def _categories(categorical: pl.Categorical, count: int) -> pl.Series:
    numbers = pl.int_range(count, dtype=pl.UInt32, eager=True)
    return numbers.cat.to(categorical).cast(pl.String).alias("word")


@dataclass(frozen=True, eq=False)
class TokenIds:
    """Row `r` is the strings `words[ids[offsets[r]:offsets[r + 1]]]`.

    The order of `words` depends on how threads ran, so no result may depend on it.

    Attributes:
        follows: For each token but a row's first, whether it stood straight after the one before
            it in the text. None until a token has been dropped.
        spans: For each token, its start and end in the text, when they were asked for.
    """

    words: pl.Series
    ids: Array
    offsets: Array
    follows: Array | None = None
    spans: Array | None = None

    @staticmethod
    def of(rows: pl.Series, split: Split | None = None) -> "TokenIds":
        """Lists of strings, or what `split` makes of strings."""
        categorical = pl.Categorical(pl.Categories.random())
        turn = Lock()

        def encode(batch: pl.Series) -> tuple[pl.Series, Array]:
            values = split(batch) if split else batch
            lengths = np.ones(len(values), np.uint32)
            if values.dtype != pl.String:
                lengths = values.list.len().fill_null(0).cast(pl.UInt32).to_numpy()
                values = values.explode(empty_as_null=False, keep_nulls=False)
            with turn:  # Threads that fill the same categories at once are several times slower.
                return values.cast(categorical), lengths

        # A large pattern takes milliseconds to warm up in each call, so there are few batches.
        batches = split_among_threads(rows, 8 * SIZES.tokenize_task_bytes) if split else [rows]
        codes, lengths = zip(*in_parallel(encode, batches), strict=True)
        ids = np.concatenate([_numbers(own) for own in codes])
        words = _categories(categorical, int(ids.max(initial=-1)) + 1)
        return TokenIds(words, ids, offsets_of(np.concatenate(lengths)))

    @staticmethod
    def concat(streams: Iterable["TokenIds"], on_disk: bool) -> "TokenIds":
        """The rows of streams that have `follows` and no `spans`, in one table of words.

        Each stream is dropped before the next is made, and may be changed.
        """
        from themery.kernels.text_tokens import renumber

        categorical = pl.Categorical(pl.Categories.random())
        n_words = 0
        ids = mmap.GrowingArray(np.int32, on_disk)
        follows = mmap.GrowingArray(bool, on_disk)
        lengths = []
        alive = pl.Series(dtype=categorical)  # Polars forgets categories that no series has.
        for stream in streams:
            # Most of a batch's words are scraps that were dropped, and need no number.
            used = np.zeros(len(stream.words), bool)
            used[stream.ids] = True
            alive = stream.words.filter(used).cast(categorical)
            numbers = np.zeros(len(used), np.int32)
            numbers[used] = _numbers(alive)
            n_words = max(n_words, int(numbers.max(initial=-1, where=used)) + 1)
            renumber(stream.rows.ids, numbers)
            ids.append(stream.rows.ids)
            follows.append(stream.rows.follows)
            lengths.append(stream.lengths)
            del stream
        words = _categories(categorical, n_words)
        return TokenIds(words, ids.finish(), offsets_of(np.concatenate(lengths)), follows.finish())

    @cached_property
    def rows(self) -> "Rows":
        """The arrays, always of the same types, so that each kernel is compiled once."""
        from themery.kernels.text_tokens import Rows

        return Rows(
            np.require(self.ids, np.int32, ["C", "W"]),
            np.require(self.offsets, np.int64, ["C", "W"]),
            np.empty(0, bool) if self.follows is None else self.follows,
        )

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def on_disk(self) -> bool:
        return mmap.is_on_disk(self.ids)

    def batches(self) -> Iterator[tuple[slice, "Rows"]]:
        """Ranges of rows, each as kernels take it. Those on disk are let go after their turn."""
        for rows in row_ranges(self.offsets, 32 * SIZES.tokenize_task_tokens):
            yield rows, (batch := _window(self.rows, rows))
            release_rows(batch)

    def take(self, chosen: Array) -> "TokenIds":
        """The rows where `chosen` is true, in memory. No spans."""
        ids, follows = [], []
        for rows, batch in self.batches():
            places = positions_in_runs(batch.offsets, np.flatnonzero(chosen[rows]))
            ids.append(batch.ids[places])
            follows.append(
                np.ones(len(places), bool) if self.follows is None else batch.follows[places]
            )
        offsets = offsets_of(self.lengths[chosen])
        return TokenIds(self.words, np.concatenate(ids), offsets, np.concatenate(follows))

    def respelt(self, spell: Split) -> "TokenIds":
        """Each of `words` spelt anew; those that are now spelt alike become one."""
        merged = TokenIds.of(self.words, spell)
        return replace(self, words=merged.words, ids=merged.ids[self.ids])

    def renumbered(self, new_ids: Array) -> "TokenIds":
        """Each word's tokens with its new id, or dropped where that is negative. No spans."""
        return expanded([self], TokenIds(self.words, new_ids, np.arange(len(new_ids) + 1)))

    def keep_tokens(self, kept: Array) -> "TokenIds":
        """Only the tokens where `kept` is true."""
        places = np.arange(len(kept))
        left = replace(self, ids=places).renumbered(np.where(kept, places, -1))
        spans = None if self.spans is None else self.spans[left.ids]
        return replace(left, ids=self.ids[left.ids], spans=spans)

    def keep_words(self, kept: Array) -> "TokenIds":
        """Only the tokens of the words where `kept` is true."""
        if self.spans is not None:
            return self.keep_tokens(kept[self.ids])
        return self.renumbered(np.where(kept, np.arange(len(kept)), -1))

    def counts_in(self, chosen: Array) -> tuple[Array, Array]:
        """For each word, its tokens in the rows where `chosen` is true, and the rows with it."""
        from themery.kernels.text_tokens import tally

        table = np.zeros((len(self.words), 3), np.int64)
        for rows, batch in self.batches():
            table[:, 2] = 0
            tally(batch, np.require(chosen[rows], bool, ["C", "W"]), table)
        return table[:, 0].copy(), table[:, 1].copy()

    @cached_property
    def _counts(self) -> tuple[Array, Array]:
        return self.counts_in(self.lengths > 0)

    @property
    def token_counts(self) -> Array:
        """The number of tokens of each word."""
        return self._counts[0]

    def document_counts(self) -> Array:
        """The number of rows that have each word."""
        return self._counts[1]

    def lists(self) -> pl.Series:
        """The strings of each row."""
        if len(self.offsets) == 1:
            return pl.Series(dtype=pl.List(pl.String))
        rows = pl.DataFrame({"start": self.offsets[:-1], "length": self.lengths})
        tokens = pl.lit(self.words.gather(self.ids)).implode()
        return rows.select(tokens.list.slice("start", "length")).to_series()

    def lines(self) -> pl.Series:
        """The strings of each row, joined by spaces."""

        def join(rows: slice) -> pl.Series:
            offsets = self.offsets[rows.start : rows.stop + 1]
            batch = TokenIds(self.words, self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])
            return batch.lists().list.join(" ")

        return pl.concat(in_parallel(join, row_ranges(self.offsets, SIZES.tokenize_task_tokens)))


def expanded(streams: Sequence[TokenIds], parts: TokenIds) -> TokenIds:
    """The rows of all the streams, with each token replaced by its word's row of `parts`.

    Parts with a negative id are dropped.
    """
    from themery.kernels.text_tokens import expand, sum_rows

    table = parts.rows
    sizes = np.empty(len(parts.offsets) - 1, np.int64)
    is_kept = table._replace(ids=(table.ids >= 0).astype(np.int32))
    sum_rows(is_kept, np.arange(2, dtype=np.int64), sizes)
    tasks, n_rows = [], 0
    for stream in streams:
        for rows in row_ranges(stream.offsets, 8 * SIZES.tokenize_task_tokens):
            tasks.append(
                (_window(stream.rows, rows), slice(n_rows + rows.start, n_rows + rows.stop))
            )
        n_rows += len(stream.offsets) - 1

    def count(task: tuple["Rows", slice]) -> None:
        sum_rows(task[0], sizes, lengths[task[1]])
        release_rows(task[0])

    def write(task: tuple["Rows", slice]) -> None:
        expand(task[0], table, written := _window(out, task[1]))
        release_rows(task[0])
        release_rows(written)

    # Counting first lets every thread write straight into the result.
    lengths = np.empty(n_rows, np.int64)
    in_parallel(count, tasks)
    out = room_for(offsets_of(lengths), any(stream.on_disk for stream in streams))
    in_parallel(write, tasks)
    return TokenIds(parts.words, out.ids, out.offsets, out.follows)


def room_for(offsets: Array, on_disk: bool) -> "Rows":
    from themery.kernels.text_tokens import Rows

    size = int(offsets[-1])
    return Rows(mmap.zeros(size, np.int32, on_disk), offsets, mmap.zeros(size, bool, on_disk))
