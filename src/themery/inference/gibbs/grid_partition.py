"""Some rows of a chain's grid, and sweeps over them. On one machine, a partition has every row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from themery.core import mmap
from themery.core.arrays import Array
from themery.inference.gibbs.counts import GroupCounts, WordCounts
from themery.inference.gibbs.grid import Assigned, Grid, Plan
from themery.inference.gibbs.memory_plan import Placement
from themery.inference.gibbs.routes import Routes
from themery.inference.gibbs.schedule import Priors
from themery.kernels import gibbs_dense, gibbs_routed, gibbs_sparse
from themery.kernels.gibbs_tables import Counts
from themery.kernels.jit import is_compiled
from themery.kernels.simd import aligned_zeros
from themery.kernels.supervised import Regression
from themery.runtime.chunks import copied, pieces
from themery.runtime.workers import Workers

# A token with this topic adds to no count until its first visit.
UNASSIGNED = 2**16 - 1

# Tokens on disk are let go whenever about this many have been visited.
_TOKENS_BETWEEN_RELEASES = 2**24

DRAWS_WORTH_COMPILING = 10**8

_Call = Callable[[np.float32, np.uint64], None]


@dataclass(frozen=True)
class Setup:
    """What all the partitions of a chain have in common."""

    plan: Plan
    routes: Routes
    n_topics: int
    width: int
    sparse: bool
    seed: int

    def word_counts(self, n_rows: int) -> WordCounts:
        """Empty tables, for a partition of this many rows."""
        n_groups = int(self.plan.first_groups[-1])
        return WordCounts(self.routes, self.n_topics, self.width, n_groups, n_rows)

    @cached_property
    def _first_stream(self) -> int:
        return int(np.random.SeedSequence(self.seed).generate_state(1, np.uint64)[0])

    def stream(self, sweep: int, token: int) -> np.uint64:
        """The counter of the random numbers for this token. No two draws of a chain share one."""
        stride = max(2**32, int(self.plan.first_tokens[-1]))
        return np.uint64((self._first_stream + sweep * stride + token) % 2**64)


class Partition:
    """The tokens and document counts of `rows`, and the word counts of the whole chain.

    Args:
        assigned: The documents of those rows.
        meanwhile: Called now and then while the tokens are laid out. It may raise.
    """

    regression: Regression | None = None  # Supervised LDA's.

    def __init__(
        self,
        setup: Setup,
        rows: range,
        assigned: Assigned,
        word_counts: WordCounts,
        workers: Workers,
        placement: Placement,
        meanwhile: Callable[[], None],
    ) -> None:
        self.setup, self.rows, self.word_counts, self._workers = setup, rows, word_counts, workers
        self.routes, self.n_topics, self.seed = setup.routes, setup.n_topics, setup.seed
        self.sweeps = 0
        self._on_disk = placement.tokens_on_disk
        self._lets_go = self._on_disk and not placement.held_between_sweeps
        plan, width = setup.plan, setup.width

        self._first_group, end = plan.first_groups[[rows.start, rows.stop]].tolist()
        shape = end - self._first_group, self.n_topics, width
        self.group_counts = GroupCounts(assigned, *shape, setup.sparse, placement.documents_on_disk)
        meanwhile()

        banned = [group - self._first_group for group, _ in self.routes.group_bans]
        apart = np.isin(assigned.groups, banned).view(np.uint8)
        self._grid = Grid(plan, rows, assigned, self._on_disk)
        # Unassigned tokens stand in a padding column, which has no weight.
        sizes = self.group_counts.sizes
        self._grid.lay_out(assigned, apart, sizes, self.n_topics, workers, meanwhile)

        # What the grid does not hold: the tokens that are not free.
        self._shapes = (len(assigned.topics), len(assigned.choices))
        self._fixed = None
        if len(assigned.free):
            self._fixed = assigned.topics.copy(), assigned.choices.copy()

        self._alpha = aligned_zeros(width)
        self._has_own_kernel: bool | None = None
        room = max(gibbs_dense.scratch_size(width), gibbs_routed.scratch_size(width))
        self._scratch = [aligned_zeros(room) for _ in rows]
        # A corpus of one cell is small enough to be drawn token by token.
        stripes = gibbs_sparse.STRIPES if plan.blocks > 1 else 1
        self._stripes = [gibbs_sparse.Scratch.of(stripes, width) for _ in rows if setup.sparse]
        self._cells = [
            [self._calls(row, column) for column in range(plan.blocks)] for row in range(len(rows))
        ]

    def _sweep_dense(self, *arguments: Any) -> None:
        """A short chain would lose more by compiling a kernel for its width than it would gain."""
        own = gibbs_dense.kernel_for(self.setup.width)
        if self._has_own_kernel is None:
            self._has_own_kernel = is_compiled(own, self.regression, *arguments)
        is_long = (self.sweeps + 1) * self.setup.plan.first_tokens[-1] >= DRAWS_WORTH_COMPILING
        shared = gibbs_dense.kernel_for(gibbs_dense.ANY_WIDTH)
        (own if self._has_own_kernel or is_long else shared)(self.regression, *arguments)

    def _calls(self, row: int, column: int) -> list[_Call]:
        """The kernel calls that sweep one cell, waiting only for β and the random stream."""
        words, lists, n_roots = self.word_counts, self.group_counts.lists, self.routes.n_roots
        calls: list[_Call] = []
        for kind, (start, stop) in enumerate(self._grid.bounds[row, column].tolist()):
            if start == stop:
                continue
            root = min(kind, n_roots - 1)
            counts = Counts(
                self.group_counts.table.ravel(),
                words.edges.ravel(),
                words.root_copies[row, root],
                words.node_priors[root],
                self._alpha,
                words.occupied.ravel(),
            )
            head = start, stop, self._grid.tokens, counts
            tail = self.n_topics, self._scratch[row]
            if kind == n_roots and (tables := words.tables):
                masks = tables.group_mask_rows[self._first_group :]
                tables = tables._replace(group_mask_rows=masks)
                roots = self.routes.n_nodes + row * n_roots
                calls.append(partial(gibbs_routed.sweep_routed, *head, lists, tables, roots, *tail))
            elif lists is None:
                calls.append(partial(self._sweep_dense, *head, *tail))
            else:
                own = lists, self.n_topics, self._stripes[row]
                calls.append(partial(gibbs_sparse.sweep_sparse, *head, *own))
        return calls

    def set_priors(self, alpha: Array, beta: float) -> None:
        self.alpha = np.array(alpha, float)
        self.beta = float(beta)
        self._alpha[: self.n_topics] = alpha
        self.word_counts.set_beta(beta)

    def advance(self, stop: int, priors: Priors, meanwhile: Callable[[], None] | None) -> None:
        """Sweep until `stop` sweeps are done, each under its own priors."""
        while self.sweeps < stop:
            self.set_priors(*priors(self.sweeps, self.word_counts.topic_sizes()))
            self.sweep(meanwhile)

    def sweep(self, between_diagonals: Callable[[], None] | None = None) -> None:
        """Redraw every free token once. The callback may raise, which leaves the chain unusable."""
        plan, words, tokens = self.setup.plan, self.word_counts, self._grid.tokens
        stream = self.setup.stream(self.sweeps, int(plan.first_tokens[self.rows.start]))
        beta = np.float32(self.beta)
        copies = words.root_copies
        released_every = max(1, _TOKENS_BETWEEN_RELEASES * plan.blocks // max(1, len(tokens.words)))

        def sweep_cell(shift: int, row: int) -> None:
            column = (self.rows[row] + shift) % plan.blocks
            for call in self._cells[row][column]:
                call(beta, stream)
            self._after_cell(row, column)

        for shift in range(plan.blocks):
            copies[:] = words.roots
            self._workers.run(partial(sweep_cell, shift), range(len(self.rows)))
            copies -= words.roots
            words.set_totals(words.totals + self._merged(copies.sum(axis=0, dtype=np.int64), shift))
            if self._lets_go and (shift + 1) % min(released_every, plan.blocks) == 0:
                mmap.release(*tokens)
            if between_diagonals:
                between_diagonals()
        self.sweeps += 1

    def _after_cell(self, row: int, column: int) -> None:
        """A partition among others passes on a column here."""

    def _merged(self, change: Array, shift: int) -> Array:
        """What all the partitions did to the totals on this diagonal, given what this one did."""
        return change

    def snapshot(self) -> tuple[Array, Array]:
        """A quick copy of the free tokens' topics and routes, for `in_corpus_order`."""
        tokens = self._grid.tokens
        return copied(tokens.topics, self._on_disk), copied(tokens.routes, self._on_disk)

    def in_corpus_order(self, snapshot: tuple[Array, Array] | None = None) -> tuple[Array, Array]:
        """Every token's topic and route, now or in a snapshot. No routes if all words are plain."""
        tokens = self._grid.tokens
        if self._fixed:
            topics, choices = (array.copy() for array in self._fixed)
        else:
            topics, choices = (mmap.zeros(n, np.uint16, self._on_disk) for n in self._shapes)
        free_topics, free_choices = snapshot or (tokens.topics, tokens.routes)
        self._grid.put_back(free_topics, topics)
        if len(free_choices):
            self._grid.put_back(free_choices, choices)
        for (piece,) in pieces(topics):
            piece[piece == self.n_topics] = UNASSIGNED
        return topics, choices

    def route_counts(self) -> Array:
        """The free tokens on each route."""
        return route_counts(self.routes, self._grid.tokens.words, self._grid.tokens.routes)


def route_counts(routes: Routes, words: Array, choices: Array) -> Array:
    counts = np.zeros(len(routes.route_weights), np.int64)
    for some_words, some_choices in pieces(words, choices):
        taken = routes.first_route[some_words] + (some_choices if len(choices) else 0)
        counts += np.bincount(taken, minlength=len(counts))
    return counts
