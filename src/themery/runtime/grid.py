"""The grid of (document block, word block) cells over which a sweep is shared out.

Cells on one diagonal have no document and no word in common, so they may run in any order, on
any number of threads. The grid depends on the corpus alone, and so does the result.
"""

import heapq
from dataclasses import dataclass

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.core.corpus import Corpus
from themery.kernels.layout import form_batches, sort_tokens
from themery.kernels.tables import BATCH
from themery.runtime.workers import Workers

# Smaller cells would spend their time waiting for each other.
_CELL_TOKENS = 16_000
_MAX_BLOCKS = 64

# A token is drawn without seeing the rest of its batch. They may be at most this share of its
# document, of its word and of an average topic; so a tiny corpus is drawn token by token, exactly.
_UNSEEN_SHARE = 1 / 256


def block_count(n_tokens: int) -> int:
    """A power of two, so that the cells of a diagonal divide evenly among most machines' cores."""
    blocks = 1
    while blocks < _MAX_BLOCKS and n_tokens >= _CELL_TOKENS * (2 * blocks) ** 2:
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


@dataclass(frozen=True)
class Grid:
    """Tokens in visiting order: by document block, word block, kind and word.

    Attributes:
        positions: Each token's position in the corpus.
        bounds: `bounds[row, column, kind]` is the (start, stop) of a cell's tokens of one kind.
    """

    positions: Array
    words: Array
    groups: Array
    batch_sizes: Array
    bounds: Array

    @classmethod
    def lay_out(
        cls,
        corpus: Corpus,
        groups: Array,
        families: Array,
        kinds: Array,
        kind_rows: Array,
        free: Array | None,
        blocks: int | None,
    ) -> "Grid":
        """Sort the free tokens into cells.

        Args:
            groups: Each document's group. A group stays in one block.
            families: Each word's family: those that share counts, and so must share a block.
            kinds: `kinds[kind_rows[document], word]` says which kernel call takes a token.
            free: True for the tokens to visit; None for all.
            blocks: The grid's side; None to suit the number of tokens.
        """
        n_free = len(corpus.words) if free is None else int(np.count_nonzero(free))
        blocks = blocks or block_count(n_free)
        n_words, n_kinds = len(corpus.vocabulary), int(kinds.max()) + 1

        group_sizes = np.bincount(groups, corpus.lengths)
        middles = np.cumsum(group_sizes) - group_sizes / 2
        rows = np.minimum(middles * blocks // max(1, len(corpus.words)), blocks - 1)[groups]
        columns = balanced_blocks(np.bincount(families, corpus.word_counts), blocks)[families]

        segments = columns * n_kinds + kinds
        sorted_keys, keys = np.unique(segments * n_words + np.arange(n_words), return_inverse=True)
        first_keys = np.searchsorted(sorted_keys, np.arange(blocks * n_kinds + 1) * n_words)
        mask = np.zeros(0, bool) if free is None else free
        source = (groups, corpus.offsets, corpus.words, mask, kind_rows, keys.reshape(kinds.shape))

        positions, token_groups = np.empty(n_free, np.uint32), np.empty(n_free, np.int32)
        edges = np.empty((blocks, blocks * n_kinds + 1), np.int64)
        done = 0
        for row in range(blocks):
            documents = np.flatnonzero(rows == row)
            sizes = np.zeros(len(sorted_keys), np.int64)
            sort_tokens(documents, *source, sizes, positions[:0], token_groups)
            cursors = done + offsets_of(sizes)
            edges[row], done = cursors[first_keys], cursors[-1]
            sort_tokens(documents, *source, cursors, positions, token_groups)

        bounds = np.stack([edges[:, :-1], edges[:, 1:]], axis=-1)
        return cls(
            positions,
            corpus.words[positions],
            token_groups,
            np.ones(n_free, np.uint8),
            bounds.reshape(blocks, blocks, n_kinds, 2),
        )

    @property
    def blocks(self) -> int:
        return len(self.bounds)

    def diagonal(self, shift: int) -> list[tuple[int, int]]:
        """The cells that can run together."""
        return [(row, (row + shift) % self.blocks) for row in range(self.blocks)]

    def batch(
        self, kinds: int, group_sizes: Array, word_sizes: Array, topic_size: float, workers: Workers
    ) -> None:
        """Reorder the tokens of the first `kinds` kinds into batches, for the dense kernel."""
        stripes = int(room_in_batch(np.array(topic_size)))
        if stripes == 1:
            return
        group_room, word_room = room_in_batch(group_sizes), room_in_batch(word_sizes)

        def batch_row(row: int) -> None:
            rooms = group_room.copy(), word_room.copy(), np.empty(stripes, np.int64)
            for start, stop in self.bounds[row, :, :kinds].reshape(-1, 2).tolist():
                span, order = slice(start, stop), np.empty(stop - start, np.int64)
                form_batches(
                    self.groups[span], self.words[span], *rooms, order, self.batch_sizes[span]
                )
                for column in (self.positions, self.words, self.groups):
                    column[span] = column[span][order]

        workers.run(batch_row, range(self.blocks))
