"""One Markov chain of supervised hierarchical LDA."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from themery.core.arrays import Array
from themery.core.sizes import SIZES
from themery.kernels.shlda_sweep import count_nodes, sweep_tree
from themery.kernels.shlda_tables import Nodes, Priors, Scratch, Seating, scratch_for
from themery.kernels.simd import aligned_zeros
from themery.models.supervised.slants import likeliest_slants
from themery.runtime.workers import Workers
from themery.text.sentences import Sentences

# The tokens from which there are two shards, four and eight. Each needs a copy of the counts.
_SHARDS_FROM = (50_000, 2_000_000, 10_000_000)
# A shard's tokens between two merges: a tenth of a second, so that Ctrl-C is prompt.
_ROUND_TOKENS = 1_000_000


class TreeState(NamedTuple):
    """All that a chain remembers; see `Seating` and `Nodes`."""

    levels: Array
    seats: Array
    leaves: Array
    parents: Array
    slants: Array


def shard_count(n_tokens: int) -> int:
    return int(2 ** np.searchsorted(_SHARDS_FROM, n_tokens, side="right"))


class TreeChain:
    """The tables, paths and levels of a corpus, their counts, and sweeps over them.

    Documents are dealt into shards, which each sample against their own copy of the tree. A shard
    founds nodes only in its own share of the free slots, so the copies add up. The number of
    shards depends on the corpus alone, and one shard is the exact sampler.

    Args:
        first_row: Each document's first row, and where the last document's end.
        responses: One standardised number for each document, or NaN.
        level_starts: Each level's first slot, and where the last level's end.
    """

    def __init__(
        self,
        sentences: Sentences,
        first_row: Array,
        responses: Array,
        level_starts: Array,
        state: TreeState,
        priors: Priors,
        workers: Workers,
        seed: int = 0,
        shards: int | None = None,
    ) -> None:
        self.state, self.priors, self.level_starts = state, priors, level_starts
        self.sweeps, self._workers = 0, workers
        self._first_stream = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
        self.slot_levels = np.repeat(np.arange(len(priors.beta)), np.diff(level_starts))
        words, first_token, first_sentence = sentences
        width = int(level_starts[-1])
        token_starts = first_token[first_sentence[first_row]]
        self._lengths = np.diff(token_starts)
        self.seating = Seating(
            np.require(words, np.int32, ["C", "W"]),
            state.levels,
            first_token,
            state.seats,
            state.leaves,
            np.bincount(state.seats, minlength=len(state.seats)).astype(np.int32),
            first_sentence,
            first_row,
            np.array(responses, float),
        )

        # One array holds every count that the shards share, so that one merge serves them all.
        shards = shards or shard_count(len(words))
        self._copies = aligned_zeros((shards + (shards > 1), priors.n_words + 2, width), np.int32)
        self.word_counts, self.sizes, self.tables = self._parts(self._copies[-1])
        slots = self.token_slots()
        np.add.at(self.word_counts.ravel(), words * np.int64(width) + slots, np.int32(1))
        self.sizes[:] = np.bincount(slots, minlength=width)
        paths = self.paths(state.leaves[self.seating.guests > 0])
        self.tables[:] = np.bincount(paths.ravel(), minlength=width)
        self._copies[:-1] = self._copies[-1]

        self._mine = np.zeros((shards, width), np.uint16)
        self._mine[:, 0] = 1
        longest = int(np.diff(first_token[first_sentence]).max())
        self._shards = []
        for copy, mine in zip(self._copies, self._mine, strict=False):
            counts, sizes, tables = self._parts(copy)
            nodes = Nodes(level_starts, counts.ravel(), sizes, tables, *state[3:], mine)
            self._shards.append((nodes, scratch_for(len(priors.beta), width, len(counts), longest)))
        self._deal_free_slots()
        n_spans = shards * -(-len(words) // (shards * _ROUND_TOKENS))
        cuts = np.searchsorted(token_starts, np.arange(n_spans + 1) * len(words) / n_spans)
        self._rounds = np.column_stack([cuts[:-1], cuts[1:]]).reshape(shards, -1, 2).tolist()

    @staticmethod
    def _parts(counts: Array) -> tuple[Array, Array, Array]:
        return counts[:-2], counts[-2], counts[-1]

    def paths(self, leaves: Array) -> Array:
        """Levels by leaves: the slots from the root to each."""
        slots = [leaves.astype(np.uint16)]
        while len(slots) < len(self.priors.beta):
            slots.append(self.state.parents[slots[-1]])
        return np.stack(slots[::-1])

    def token_slots(self) -> Array:
        """Each token's node."""
        state, lengths = self.state, np.diff(self.seating.first_token)
        sentences = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        slots: Array = self.paths(state.leaves[state.seats])[state.levels, sentences]
        return slots

    def _deal_free_slots(self) -> None:
        first, shards = self.level_starts[1], len(self._shards)
        free = (self.tables[first:] == 0) | (shards == 1)
        turns = (np.cumsum(free) + self.sweeps) % shards
        self._mine[:, first:] = free & (turns == np.arange(shards)[:, None])

    def _merge(self) -> None:
        copies = self._copies.reshape(len(self._copies), -1)

        def merge(start: int) -> None:
            block = copies[:, start : start + SIZES.shlda_merge_cells]
            block[-1] *= 2 - len(block)
            for copy in block[:-1]:
                block[-1] += copy
            block[:-1] = block[-1]

        self._workers.run(merge, range(0, copies.shape[1], SIZES.shlda_merge_cells))

    def sweep(self, between_rounds: Callable[[], None] | None = None) -> None:
        """Redraw every table, level and path. The callback may raise, which spoils the chain."""
        stream = np.uint64((self._first_stream + (self.sweeps << 40)) % 2**64)

        def sweep_shard(task: tuple[tuple[Nodes, Scratch], list[int]]) -> None:
            (nodes, work), (start, stop) = task
            sweep_tree(start, stop, nodes, self.seating, self.priors, work, stream)

        for spans in zip(*self._rounds, strict=True):
            if len(spans) == 1:
                sweep_shard((self._shards[0], spans[0]))
            else:
                self._deal_free_slots()
                self._workers.run(sweep_shard, list(zip(self._shards, spans, strict=True)))
                self._merge()
            if between_rounds:
                between_rounds()
        self.sweeps += 1

    def node_counts(self, slots: Array) -> Array:
        """Documents by these slots: their tokens."""
        columns = np.full(len(self.sizes), len(slots))
        columns[slots] = np.arange(len(slots))
        counts = np.zeros((len(self._lengths), len(slots) + 1), np.int32)
        nodes, work = self._shards[0]
        count_nodes(nodes, self.seating, columns, work.path, counts)
        return counts[:, :-1]

    def fit_slants(self) -> None:
        """Give the nodes their likeliest slants. The root's stays 0."""
        slots = np.flatnonzero(self.tables)[1:]
        self.state.slants[:] = 0
        self.state.slants[slots] = likeliest_slants(
            self.node_counts(slots),
            self._lengths,
            self.seating.responses[:, None],
            self.priors.rho / self.priors.sigma[self.slot_levels[slots]],
            self._workers,
        )[:, 0]

    def log_likelihood(self) -> float:
        """log p(words | nodes), for each token."""
        cells = np.flatnonzero(self.word_counts)
        beta = self.priors.beta[self.slot_levels]
        own, whole = beta[cells % len(beta)], beta * self.priors.n_words
        rises = gammaln(self.word_counts.ravel()[cells] + own) - gammaln(own)
        falls = gammaln(self.sizes + whole) - gammaln(whole)
        return float((rises.sum() - falls.sum()) / self.sizes.sum())
