"""A chain whose grid is shared out, in partitions of rows, among the workers of a Dask cluster."""

import time
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from themery.cluster.connection import checked_workers
from themery.cluster.ring import Ring
from themery.core import mmap
from themery.core.arrays import Array, offsets_of, positions_in_runs, row_ranges
from themery.core.corpus import Corpus
from themery.core.sizes import SIZES
from themery.inference.checkpoints import seconds_between_saves
from themery.inference.gibbs import cluster_worker
from themery.inference.gibbs.chain import mean_length, prepared
from themery.inference.gibbs.counts import document_evidence, group_totals, length_terms
from themery.inference.gibbs.grid import Assigned
from themery.inference.gibbs.memory_plan import Placement
from themery.inference.gibbs.priors import DocumentEvidence
from themery.inference.gibbs.routes import Routes
from themery.inference.gibbs.schedule import Priors

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# The workers report about this often, or after every sweep if that takes longer.
_REPORT_SECONDS = 2.0
# Sharing out again takes as long as a few sweeps, so sweeps must become at least this much shorter.
_WORTH_MOVING = 0.8

# Where some of a partition's tokens are: among its own, and in the corpus.
_Chunk = tuple[slice, Array | slice]


def _seconds_unkept(cost: float) -> float:
    """While fetching the assignments takes 2% of the time or less, it need not wait for a save."""
    return min(50 * cost, seconds_between_saves(cost))


class ClusterChain:
    """What `GibbsFit` uses of a `Chain`, with the same arguments and the same bits.

    Any method may raise `WorkerLost`, after which only `close` is of use. `word_counts` is a copy
    of the workers' own, as they stood after the last `advance`.
    """

    def __init__(
        self,
        corpus: Corpus,
        topics: Array,
        n_topics: int,
        client: Any,
        *,
        seed: int,
        placement: Placement,
        meanwhile: Callable[[], None],
        routes: Routes | None = None,
        choices: Array | None = None,
        groups: Array | None = None,
        pseudo_counts: "csr_matrix | None" = None,
    ) -> None:
        setup, assigned = prepared(
            corpus, topics, n_topics, seed, placement, routes, choices, groups, None, pseudo_counts
        )
        self.corpus = corpus
        self.routes = setup.routes
        self.seed = seed
        self.sweeps = 0
        self._meanwhile, self._on_disk = meanwhile, placement.tokens_on_disk
        self._sweep_seconds, self._keep_at = _REPORT_SECONDS, 0.0
        group_sizes = np.bincount(assigned.groups, corpus.lengths).astype(np.int64)
        self.mean_length = mean_length(group_sizes)
        self._lengths = length_terms(group_totals(assigned))
        self.word_counts = setup.word_counts(0)
        self.word_counts.count(corpus.words, topics, assigned.choices)
        self._setup = setup
        self._columns = cluster_worker.Columns(setup, self.word_counts)

        self._client = client
        addresses, self._rows, self._turns = self._allocation()
        self._ring = Ring(client, addresses)
        try:
            self._ring.open(meanwhile)
            self._share_out(assigned)
        except BaseException:
            self.close()
            raise

    def _allocation(self) -> tuple[list[str], list[range], int]:
        """The workers to use, their rows, and the most cells that a thread has in a diagonal."""
        threads = checked_workers(self._client, self._meanwhile)
        blocks = self._setup.plan.blocks
        addresses = sorted(threads, key=lambda address: -threads[address])[:blocks]
        rows = cluster_worker.shares_of_rows([threads[address] for address in addresses], blocks)
        turns = (-(-len(own) // threads[at]) for own, at in zip(rows, addresses, strict=True))
        return addresses, rows, max(turns)

    def is_outgrown(self) -> bool:
        """Whether enough workers have joined to be worth sharing out the grid again."""
        return self._allocation()[2] <= _WORTH_MOVING * self._turns

    def _share_out(self, assigned: Assigned) -> None:
        first_groups, groups = self._setup.plan.first_groups, assigned.groups
        self._documents, rooms = [], []
        for rows in self._rows:
            first, end = first_groups[[rows.start, rows.stop]].tolist()
            own = np.flatnonzero((first <= groups) & (groups < end))
            self._documents.append(own)
            extra = None if assigned.pseudo_counts is None else assigned.pseudo_counts[own]
            offsets = offsets_of(self.corpus.lengths[own])
            rooms.append((self._setup, offsets, groups[own] - first, extra))
        self._ring.call(cluster_worker.make_room, rooms, self._meanwhile)

        arrays = assigned.words, assigned.topics, assigned.choices
        for chunks in self._chunks():
            loads = [p and (p[0], *(a[p[1]] if len(a) else a for a in arrays)) for p in chunks]
            self._ring.call(cluster_worker.take_tokens, loads, self._meanwhile)
            mmap.release(*arrays)

        totals = self.word_counts.totals
        starts = [(rows, totals, list(map(self._columns.pack, rows))) for rows in self._rows]
        self._ring.call(cluster_worker.lay_out, starts, self._meanwhile)

    def _chunks(self) -> Iterator[tuple[_Chunk | None, ...]]:
        """The next chunk of each partition that has one left, again and again."""

        def of_partition(documents: Array) -> Iterator[_Chunk]:
            offsets = self.corpus.offsets
            own = offsets_of(self.corpus.lengths[documents])
            for rows in row_ranges(own, SIZES.cluster_message_tokens):
                span = slice(int(own[rows.start]), int(own[rows.stop]))
                some = documents[rows]
                if span.start == span.stop:
                    continue
                if some[-1] - some[0] < len(some):
                    yield span, slice(offsets[some[0]], offsets[some[-1] + 1])
                else:
                    yield span, positions_in_runs(offsets, some)

        return zip_longest(*map(of_partition, self._documents))

    def _everywhere(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self._ring.call(function, [arguments] * len(self._rows), self._meanwhile)

    def advance(self, stop: int, priors: Priors, meanwhile: Callable[[], None]) -> None:
        """`meanwhile` is also called during all later waits."""
        self._meanwhile = meanwhile
        meanwhile()
        while self.sweeps < stop:
            count = min(stop - self.sweeps, 1 + int(_REPORT_SECONDS / self._sweep_seconds))
            began = time.perf_counter()
            end = self.sweeps + count
            answers = self._everywhere(
                cluster_worker.advance, self.sweeps, end, priors, end == stop
            )
            self.sweeps, self._sweep_seconds = end, (time.perf_counter() - began) / count
            packed = (column for _, columns in answers for column in columns)
            for number, column in enumerate(packed):
                self._columns.unpack(number, column)
            self.word_counts.set_totals(answers[0][0])
            meanwhile()

    def edge_counts(self) -> Array:
        return self.word_counts.edges[:, : self._setup.n_topics]

    def document_evidence(self) -> DocumentEvidence:
        return document_evidence(self._everywhere(cluster_worker.tally), self._lengths)

    def log_constants(self) -> float:
        return self.routes.log_constants(
            lambda: np.sum(self._everywhere(cluster_worker.route_counts), axis=0)
        )

    def assignments(self) -> tuple[Array, Array]:
        n_tokens = len(self.corpus.words)
        topics = mmap.zeros(n_tokens, np.uint16, self._on_disk)
        choices = mmap.zeros(0 if self.routes.is_plain else n_tokens, np.uint16, self._on_disk)
        for chunks in self._chunks():
            spans = [chunk and chunk[:1] for chunk in chunks]
            given = self._ring.call(cluster_worker.give_tokens, spans, self._meanwhile)
            for (_, where), pieces in zip(filter(None, chunks), given, strict=True):
                topics[where] = pieces[0]
                if len(choices):
                    choices[where] = pieces[1]
            mmap.release(topics, choices)
        return topics, choices

    @property
    def keeping_is_due(self) -> bool:
        return time.monotonic() >= self._keep_at

    def kept(self) -> Callable[[], tuple[Array, Array]]:
        """What is kept must outlive the workers, so it is fetched now."""
        began = time.monotonic()
        assignments = self.assignments()
        now = time.monotonic()
        self._keep_at = now + _seconds_unkept(now - began)
        return lambda: assignments

    def close(self) -> None:
        self._ring.close()
