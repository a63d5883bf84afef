"""One Markov chain of the collapsed Gibbs sampler (Griffiths and Steyvers 2004)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import LimitError, SettingError
from themery.core.model import MAX_TOPICS
from themery.inference.counts import GroupCounts, WordCounts
from themery.inference.routes import Routes
from themery.kernels import dense, runs
from themery.kernels.lanes import aligned_zeros, padded
from themery.kernels.tables import Counts, Tokens
from themery.runtime.grid import Grid
from themery.runtime.workers import Workers

MAX_TOKENS = 2**31 - 1

# A token with this topic adds to no count until its first visit.
UNASSIGNED = 2**16 - 1

# From here on, visiting only a document's own topics beats visiting them all.
SPARSE_FROM = 257

_Call = Callable[[np.float32, np.uint64], None]


class Chain:
    """The assignments of a corpus's tokens, their counts, and sweeps over them.

    Args:
        topics: A uint16 topic position, or `UNASSIGNED`, for each token of the corpus.
        alpha: One value for each topic.
        seed: With the number of the sweep, it fixes every draw.
        routes: The word side of the model; plain LDA by default. No token may start in a ban.
        choices: For each token, which of its word's routes it takes; random by default.
        groups: For each document, the row of counts that it shares with those linked to it.
        free: True for the tokens that sweeps visit. The others count, but stay as they are.
        sparse, blocks: Overrides of the kernel and the grid that would suit the corpus.
    """

    def __init__(
        self,
        corpus: Corpus,
        topics: Array,
        alpha: Array,
        beta: float,
        workers: Workers,
        *,
        seed: int = 0,
        routes: Routes | None = None,
        choices: Array | None = None,
        groups: Array | None = None,
        free: Array | None = None,
        sparse: bool | None = None,
        blocks: int | None = None,
    ) -> None:
        self.corpus, self.seed, self.n_topics, self._workers = corpus, seed, len(alpha), workers
        self.routes = routes or Routes.flat(np.zeros(len(corpus.vocabulary), np.int64))
        groups = (np.arange(len(corpus)) if groups is None else groups).astype(np.int32)
        _check(corpus, topics, self.n_topics, self.routes, groups, free)
        self.sweeps = 0
        self._first_stream = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])

        # Unassigned tokens are counted in a padding column, which has no weight.
        self._topics = np.minimum(topics, self.n_topics, dtype=np.uint16)
        width = padded(max(self.n_topics, int(self._topics.max(initial=0)) + 1))
        sparse = self.n_topics >= SPARSE_FROM if sparse is None else sparse
        self.group_counts = GroupCounts(corpus, groups, self._topics, self.n_topics, width, sparse)

        self._grid = grid = self._lay_out(groups, free, blocks)
        n_groups = len(self.group_counts.sizes)
        self.word_counts = WordCounts(self.routes, self.n_topics, width, n_groups, grid.blocks)
        self._choices = self._checked_choices(choices)
        self.word_counts.count(corpus.words, self._topics, self._choices)

        self._tokens = Tokens(
            grid.words,
            grid.groups,
            self._topics[grid.positions],
            self._choices[grid.positions] if len(self._choices) else self._choices,
            grid.batch_sizes,
        )
        if free is None:  # Every token is in `_tokens`, so this copy can go.
            self._topics = np.broadcast_to(np.uint16(0), self._topics.shape)
        self._alpha = aligned_zeros(width)
        room = max(dense.scratch_size(width), runs.scratch_size(width))
        self._scratch = [aligned_zeros(room) for _ in range(grid.blocks)]
        self._diagonals = [
            [self._calls(*cell) for cell in grid.diagonal(shift)] for shift in range(grid.blocks)
        ]
        self.set_priors(alpha, beta)

    def _lay_out(self, groups: Array, free: Array | None, blocks: int | None) -> Grid:
        # A token's kind is its root when it is plain, and one past the roots when it is not.
        corpus, routes = self.corpus, self.routes
        kinds = np.where(routes.plain_words, routes.edge_nodes[: routes.n_words], routes.n_roots)
        rows = [kinds, np.full_like(kinds, routes.n_roots)] if routes.group_bans else [kinds]
        banned = np.isin(groups, [group for group, _ in routes.group_bans]).view(np.uint8)
        grid = Grid.lay_out(corpus, groups, routes.families, np.stack(rows), banned, free, blocks)
        if self.group_counts.lists is None:
            sizes = self.group_counts.sizes, corpus.word_counts, len(corpus.words) / self.n_topics
            grid.batch(routes.n_roots, *sizes, self._workers)
        return grid

    def _checked_choices(self, choices: Array | None) -> Array:
        if self.word_counts.tables is None:
            return np.zeros(0, np.uint16)
        options = np.diff(self.routes.first_route).astype(np.int32)
        if choices is None:
            choices = np.zeros(len(self._topics), np.uint16)
            if options.max() > 1:
                several = np.flatnonzero((options > 1)[self.corpus.words])
                rng = np.random.default_rng(self.seed)
                choices[several] = rng.integers(options[self.corpus.words[several]])
        elif choices.dtype != np.uint16 or np.any(choices >= options[self.corpus.words]):
            raise SettingError("A token takes a route that its word does not have.")
        return choices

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
            )
            head, tail = (start, stop, self._tokens, counts), (self.n_topics, self._scratch[row])
            if kind < n_roots and lists is None:
                calls.append(partial(dense.sweep_dense, *head, *tail))
            else:
                tables = words.tables if kind == n_roots else None
                roots = self.routes.n_nodes + row * n_roots
                calls.append(partial(runs.sweep_runs, *head, lists, tables, roots, *tail))
        return calls

    def set_priors(self, alpha: Array, beta: float) -> None:
        self.alpha, self.beta = np.array(alpha, float), float(beta)
        self._alpha[: self.n_topics] = alpha
        self.word_counts.set_beta(beta)

    def sweep(self, between_diagonals: Callable[[], None] | None = None) -> None:
        """Redraw every free token once. The callback may raise, which leaves the chain unusable."""
        beta = np.float32(self.beta)
        stream = np.uint64((self._first_stream + (self.sweeps << 32)) % 2**64)
        roots, copies = self.word_counts.roots, self.word_counts.root_copies

        def sweep_cell(calls: list[_Call]) -> None:
            for call in calls:
                call(beta, stream)

        for cells in self._diagonals:
            copies[:] = roots
            self._workers.run(sweep_cell, cells)
            copies -= roots
            roots += copies.sum(axis=0, dtype=np.int32)
            if between_diagonals:
                between_diagonals()
        self.sweeps += 1

    def topics(self) -> Array:
        """Each token's topic position, in corpus order."""
        return self.in_corpus_order(self.snapshot())[0]

    def snapshot(self) -> tuple[Array, Array]:
        """A quick copy of the free tokens' topics and routes, for `in_corpus_order`."""
        return self._tokens.topics.copy(), self._tokens.routes.copy()

    def in_corpus_order(self, snapshot: tuple[Array, Array]) -> tuple[Array, Array]:
        """Every token's topic and route choice. There are no choices when all words are plain."""
        topics, choices = self._topics.copy(), self._choices.copy()
        topics[self._grid.positions] = snapshot[0]
        topics[topics == self.n_topics] = UNASSIGNED
        if len(choices):
            choices[self._grid.positions] = snapshot[1]
        return topics, choices

    def edge_counts(self) -> Array:
        """Edges by topics, as a live view. In plain LDA the edges are the words."""
        return self.word_counts.edges[:, : self.n_topics]

    def log_joint(self) -> float:
        """log p(words, topics, routes) under the current priors."""
        documents, words = self.group_counts.evidence(), self.word_counts.evidence()
        return documents.log_joint(self.alpha) + words.log_joint(self.beta) + self.log_constants()

    def log_constants(self) -> float:
        """The part of the log joint that comes from the routes' constants."""
        if np.all(self.routes.route_weights == 1):
            return 0.0
        _, choices = self.in_corpus_order(self.snapshot())
        taken: Array = self.routes.first_route[self.corpus.words] + (choices if len(choices) else 0)
        return float(np.log(self.routes.route_weights)[taken].sum())


def _check(
    corpus: Corpus, topics: Array, n_topics: int, routes: Routes, groups: Array, free: Array | None
) -> None:
    """Kernels check no bounds, and assignments may come from a file."""
    n_tokens = len(corpus.words)
    if not 1 <= n_topics <= MAX_TOPICS:
        raise LimitError(f"A model can have from 1 to {MAX_TOPICS:,} topics, not {n_topics:,}.")
    if n_tokens > MAX_TOKENS:
        raise LimitError(f"The corpus has {n_tokens:,} tokens; the limit is {MAX_TOKENS:,}.")
    fits = (
        (topics.shape, topics.dtype) == ((n_tokens,), np.dtype(np.uint16))
        and not np.any((topics >= n_topics) & (topics != UNASSIGNED))
        and routes.n_words == len(corpus.vocabulary)
        and groups.shape == (len(corpus),)
        and groups.min() >= 0
        and (free is None or (free.shape, free.dtype) == ((n_tokens,), np.dtype(bool)))
    )
    if not fits:
        raise SettingError("The topic assignments do not match the corpus.")
