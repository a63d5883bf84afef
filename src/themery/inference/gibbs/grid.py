"""The grid of (document block, word block) cells over which a sweep is shared out.

Cells on one diagonal have no document and no word in common, so they may run in any order, on
any number of threads or machines. The grid depends on the corpus alone, and so does the result.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from themery.core import mmap
from themery.core.arrays import Array, offsets_of
from themery.core.corpus import Corpus
from themery.core.errors import LimitError
from themery.kernels.gibbs_layout import form_batches, sort_tokens
from themery.kernels.gibbs_tables import BATCH, Tokens
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# Smaller cells would spend their time waiting for each other.
_CELL_TOKENS = 16_000
# Only a cluster can use more blocks than this, and its cells wait longer, so they are larger.
_MACHINE_BLOCKS, _CLUSTER_CELL_TOKENS = 64, 1_000_000
# A cell's changes to the topic totals must fit in 32 bits, beside the totals themselves.
MAX_CELL_TOKENS = 2**30
_ROWS_IN_MEMORY = 8

# A token is drawn without seeing the rest of its batch. They may be at most this share of its
# document, of its word and of an average topic; so a tiny corpus is drawn token by token, exactly.
_UNSEEN_SHARE = 1 / 256


def block_count(n_tokens: int) -> int:
    """A power of two, so that the cells of a diagonal divide evenly among most machines' cores."""
    blocks = 1
    while n_tokens >= (2 * blocks) ** 2 * (
        _CELL_TOKENS if blocks < _MACHINE_BLOCKS else _CLUSTER_CELL_TOKENS
    ):
        blocks *= 2
    return blocks


def balanced_blocks(sizes: Array, blocks: int) -> Array:
    """Deal items into blocks of about equal total size, the largest first."""
    by_size = np.argsort(-sizes, kind="stable")
    block_of = np.empty(len(sizes), np.int64)
    block_of[by_size] = np.arange(len(sizes)) % blocks
    loads = [(0, block) for block in range(blocks)]
    # Past the largest few, items are so alike that dealing in turn is as good.
    for item in by_size[: 64 * blocks].tolist():
        load, block_of[item] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[item]), loads[0][1]))
    return block_of


def room_in_batch(sizes: Array) -> Array:
    room: Array = np.minimum(1 + sizes * _UNSEEN_SHARE, BATCH).astype(np.uint8)
    return room


class Assigned(NamedTuple):
    """Documents with a topic for each token, in corpus order.

    Attributes:
        groups: Each document's group, counted from the first of these documents' groups.
        choices: Each token's route. Empty when all words are plain.
        free: True for the tokens to visit. Empty when that is all of them.
        pseudo_counts: Documents by topics: whole numbers that each document adds to α.
    """

    words: Array
    offsets: Array
    groups: Array
    topics: Array
    choices: Array
    free: Array
    pseudo_counts: "csr_matrix | None" = None


@dataclass(frozen=True)
class Plan:
    """The cell of every token. With it, any rows of the grid can be laid out without the rest.

    Attributes:
        first_groups, first_tokens: Where each row starts, in the groups and in visiting order.
        columns: Each word's block.
        keys: `keys[1 if the group is set apart else 0, word]` sorts a row's tokens.
        first_keys: The first key of each kind of token in each column.
        batched_kinds: The first this many kinds are dealt into batches, for the dense kernel.
        stripes: The largest batch.
    """

    first_groups: Array
    first_tokens: Array
    columns: Array
    keys: Array
    first_keys: Array
    batched_kinds: int
    stripes: int
    word_room: Array

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        assigned: Assigned,
        families: Array,
        kinds: Array,
        batched_kinds: int,
        n_topics: int,
        blocks: int | None,
    ) -> "Plan":
        """Share out the free tokens. A group stays in one block.

        Args:
            families: Each word's family: those that share counts, and so must share a block.
            kinds: Which kernel call takes a word's tokens; a second row is for groups set apart.
            blocks: The grid's side; None to suit the number of tokens.
        """
        n_tokens = len(corpus.words)
        n_words = kinds.shape[1]
        n_kinds = int(kinds.max()) + 1
        free_sizes = sizes = np.bincount(assigned.groups, corpus.lengths)
        if len(assigned.free):
            lengths = np.diff(np.searchsorted(np.flatnonzero(assigned.free), corpus.offsets))
            free_sizes = np.bincount(assigned.groups, lengths)
        blocks = blocks or block_count(int(free_sizes.sum()))

        middles = np.cumsum(sizes) - sizes / 2
        rows = np.minimum(middles * blocks // max(1, n_tokens), blocks - 1)
        first_groups = np.searchsorted(rows, np.arange(blocks + 1))
        columns = balanced_blocks(np.bincount(families, corpus.word_counts), blocks)[families]

        segments = columns * n_kinds + kinds
        sorted_keys, keys = np.unique(segments * n_words + np.arange(n_words), return_inverse=True)
        stripes = int(room_in_batch(np.array(n_tokens / n_topics)))
        return cls(
            first_groups,
            offsets_of(free_sizes.astype(np.int64))[first_groups],
            columns,
            keys.reshape(kinds.shape),
            np.searchsorted(sorted_keys, np.arange(blocks * n_kinds + 1) * n_words),
            batched_kinds if stripes > 1 else 0,
            stripes,
            room_in_batch(corpus.word_counts),
        )

    @property
    def blocks(self) -> int:
        return len(self.first_groups) - 1


class Grid:
    """The free tokens of some rows, in visiting order: by row, column, kind and word.

    Rows are counted from the first of them.

    Attributes:
        positions: Where each token is in the documents that were given.
        bounds: `bounds[row, column, kind]` is the (start, stop) of a cell's tokens of one kind.
    """

    def __init__(self, plan: Plan, rows: range, assigned: Assigned, on_disk: bool) -> None:
        self._plan, self._on_disk = plan, on_disk
        ends = slice(rows.start, rows.stop + 1)
        self._first_groups = plan.first_groups[ends] - plan.first_groups[rows.start]
        self._first_tokens = plan.first_tokens[ends] - plan.first_tokens[rows.start]
        count = int(self._first_tokens[-1])
        wide = len(assigned.words) > 2**32
        self.positions = mmap.zeros(count, np.int64 if wide else np.uint32, on_disk)
        self.tokens = Tokens(
            mmap.zeros(count, np.int32, on_disk),
            mmap.zeros(count, np.int32, on_disk),
            mmap.zeros(count, np.uint16, on_disk),
            mmap.zeros(count if len(assigned.choices) else 0, np.uint16, on_disk),
            mmap.zeros(count, np.uint8, on_disk),
        )
        n_kinds = (len(plan.first_keys) - 1) // plan.blocks
        self.bounds = np.zeros((len(rows), plan.blocks, n_kinds, 2), np.int64)

    def lay_out(
        self,
        assigned: Assigned,
        apart: Array,
        group_sizes: Array,
        highest_topic: int,
        workers: Workers,
        meanwhile: Callable[[], None],
    ) -> None:
        """Fill the cells. `apart` is 1 for each document whose group is set apart, and else 0."""
        plan = self._plan
        tokens = self.tokens
        group_room = room_in_batch(group_sizes)

        def lay_out_row(row: int) -> None:
            self._sort(row, assigned, apart)
            rooms = group_room.copy(), plan.word_room.copy(), np.empty(plan.stripes, np.int64)
            for kind, span in self._segments(row):
                positions, groups = self.positions[span], tokens.groups[span]
                words = assigned.words.take(positions)
                if kind < plan.batched_kinds:
                    order = np.empty(len(words), np.int64)
                    form_batches(groups, words, *rooms, order, tokens.batch_sizes[span])
                    positions[:], groups[:], words = positions[order], groups[order], words[order]
                else:
                    tokens.batch_sizes[span] = 1
                tokens.words[span] = words
                np.minimum(assigned.topics.take(positions), highest_topic, out=tokens.topics[span])
                if len(tokens.routes):
                    tokens.routes[span] = assigned.choices.take(positions)

        given = assigned.words, assigned.topics, assigned.choices
        self._each_row(lay_out_row, workers, meanwhile, *given, *tokens)

    def _sort(self, row: int, assigned: Assigned, apart: Array) -> None:
        words, offsets, groups, _, _, free, _ = assigned
        first, end = self._first_groups[row : row + 2]
        documents = np.flatnonzero((first <= groups) & (groups < end))
        source = (documents, groups, offsets, words, free, apart, self._plan.keys)
        sizes = np.zeros(self._plan.first_keys[-1], np.int64)
        sort_tokens(*source, sizes, self.positions[:0], self.tokens.groups)
        cursors = self._first_tokens[row] + offsets_of(sizes)
        edges = cursors[self._plan.first_keys]
        if np.diff(edges[:: self.bounds.shape[2]]).max() >= MAX_CELL_TOKENS:
            raise LimitError(
                f"A few documents hold {MAX_CELL_TOKENS:,} tokens or more of a few words, which is "
                "past the sampler's limit. Split the documents, or drop those words."
            )
        self.bounds[row] = np.stack([edges[:-1], edges[1:]], axis=-1).reshape(self.bounds.shape[1:])
        sort_tokens(*source, cursors, self.positions, self.tokens.groups)

    def put_back(self, values: Array, target: Array) -> None:
        """Write a value for each free token, in visiting order, to that token's own position."""

        def put_row(row: int) -> None:
            for _, span in self._segments(row):
                target[self.positions[span]] = values[span]

        self._each_row(put_row, Workers(1), lambda: None, values, target)

    def _segments(self, row: int) -> list[tuple[int, slice]]:
        cells = self.bounds[row].tolist()
        return [(k, slice(a, b)) for cell in cells for k, (a, b) in enumerate(cell) if a < b]

    def _each_row(
        self,
        work: Callable[[int], None],
        workers: Workers,
        meanwhile: Callable[[], None],
        *touched: Array,
    ) -> None:
        """On disk, only the rows being worked on are held in memory."""
        rows = range(len(self.bounds))
        step = min(workers.count, _ROWS_IN_MEMORY) if self._on_disk else len(rows)
        for first in rows[::step]:
            workers.run(work, rows[first : first + step])
            mmap.release(self.positions, *touched)
            meanwhile()
