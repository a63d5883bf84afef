"""A worker's part in a chain: its partition of the grid, and the calls that it answers."""

import weakref
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from themery.cluster.peer import Peer
from themery.core import mmap
from themery.core.arrays import Array
from themery.inference.gibbs.counts import Tally, WordCounts
from themery.inference.gibbs.grid import Assigned
from themery.inference.gibbs.grid_partition import Partition, Setup
from themery.inference.gibbs.memory_plan import Footprint
from themery.inference.gibbs.schedule import Priors
from themery.kernels.cluster_packing import pack_rows, packed_room, unpack_rows
from themery.runtime.workers import Workers


class Columns:
    """Packs and unpacks the word counts that belong to each column of the grid."""

    def __init__(self, setup: Setup, counts: WordCounts) -> None:
        routes, blocks = setup.routes, setup.plan.blocks
        # Roots are in no column, nor is an edge that no route takes.
        of_edges, of_nodes = np.full(len(counts.edges), -1), np.full(routes.n_nodes, -1)
        of_steps = setup.plan.columns[routes.step_words]
        of_edges[routes.step_edges] = of_nodes[routes.edge_nodes[routes.step_edges]] = of_steps
        of_nodes[: routes.n_roots] = -1
        self._tables = counts.edges, counts.nodes
        self._changed = counts.changed
        self._rows = [
            [np.flatnonzero(of == c) for of in (of_edges, of_nodes)] for c in range(blocks)
        ]
        most = max(sum(map(len, rows)) for rows in self._rows)
        self._packed = np.empty(packed_room(most, setup.width), np.uint16)
        self._topics = np.empty(setup.width, np.int32)

    def pack(self, column: int) -> bytes:
        end = 0
        for table, rows in zip(self._tables, self._rows[column], strict=True):
            end += pack_rows(table, rows, self._topics, self._packed[end:])
        return self._packed[:end].tobytes()

    def unpack(self, column: int, message: bytes) -> None:
        packed = np.frombuffer(message, np.uint16)
        for table, rows in zip(self._tables, self._rows[column], strict=True):
            packed = packed[unpack_rows(table, rows, packed) :]
        self._changed(self._rows[column][0])


class RingPartition(Partition):
    """After each diagonal, the column of its first row goes to the partition before it.

    That partition will not need it until its own last row, so the column travels while both work.
    Between sweeps, a partition holds the columns whose numbers are those of its rows.
    """

    peer: Peer
    columns: Columns

    def _after_cell(self, row: int, column: int) -> None:
        peer = self.peer
        if row == 0 and peer.others:
            peer.send([(peer.number - 1) % peer.ring_size], self.columns.pack(column))

    def _merged(self, change: Array, shift: int) -> Array:
        peer = self.peer
        if peer.others:
            peer.send(peer.others, change.tobytes())
            passed = peer.receive((peer.number + 1) % peer.ring_size)
            self.columns.unpack((self.rows.stop + shift) % self.setup.plan.blocks, passed)
        for other in peer.others:
            change += np.frombuffer(peer.receive(other), np.int64).reshape(change.shape)
        return change


def shares_of_rows(threads: list[int], blocks: int) -> list[range]:
    """Rows for each worker, in proportion to its threads. Each has at least one."""
    counts = np.ones(len(threads), np.int64)
    for _ in range(blocks - len(threads)):
        counts[np.argmin((counts + 1) / threads)] += 1
    return [range(*ends) for ends in pairwise([0, *np.cumsum(counts).tolist()])]


def make_room(
    peer: Peer, setup: Setup, offsets: Array, groups: Array, pseudo_counts: csr_matrix | None
) -> None:
    """Allot the arrays that `take_tokens` fills, in memory or on this worker's disk."""
    routes = setup.routes
    n_tokens = int(offsets[-1])
    limit = peer.memory_limit
    sizes = n_tokens, len(groups), len(routes.edge_nodes), setup.n_topics
    footprint = Footprint.of(*sizes, routed=not routes.is_plain)
    footprint = footprint._replace(tokens=footprint.tokens + 2 * n_tokens)  # The words, at first.
    # Dask stops a worker that nears its memory limit.
    placement = footprint.placement(limit / 2 if limit else float("inf"))
    on_disk = placement.tokens_on_disk
    words = mmap.zeros(n_tokens, np.int32, on_disk)
    topics = mmap.zeros(n_tokens, np.uint16, on_disk)
    choices = mmap.zeros(0 if routes.is_plain else n_tokens, np.uint16, on_disk)
    assigned = Assigned(words, offsets, groups, topics, choices, np.zeros(0, bool), pseudo_counts)
    peer.state |= {"setup": setup, "placement": placement, "assigned": assigned}


def take_tokens(peer: Peer, span: slice, *pieces: Array) -> None:
    assigned = peer.state["assigned"]
    for array, piece in zip(
        (assigned.words, assigned.topics, assigned.choices), pieces, strict=True
    ):
        array[span] = piece
        mmap.release(array[span])


def lay_out(peer: Peer, rows: range, totals: Array, columns: list[bytes]) -> None:
    setup, assigned, placement = map(peer.state.pop, ("setup", "assigned", "placement"))
    counts = setup.word_counts(len(rows))
    workers = Workers(peer.threads)
    partition = RingPartition(setup, rows, assigned, counts, workers, placement, peer.check)
    # The peer owns the partition, and both must go as soon as Dask lets go of the peer.
    partition.peer = weakref.proxy(peer)
    partition.columns = Columns(setup, counts)
    for column, packed in zip(rows, columns, strict=True):
        partition.columns.unpack(column, packed)
    counts.set_totals(totals)
    peer.state["partition"] = partition


def advance(
    peer: Peer, sweeps: int, stop: int, priors: Priors, collect: bool
) -> tuple[Array, list[bytes]]:
    """Sweep. Returns the topics' totals and, with `collect`, this partition's columns."""
    partition: RingPartition = peer.state["partition"]
    partition.sweeps = sweeps
    partition.advance(stop, priors, peer.check)
    return partition.word_counts.totals, [
        partition.columns.pack(column) for column in partition.rows if collect
    ]


def tally(peer: Peer) -> Tally:
    partition: RingPartition = peer.state["partition"]
    partition.group_counts.forget_history()
    return partition.group_counts.tally()


def route_counts(peer: Peer) -> Array:
    partition: RingPartition = peer.state["partition"]
    return partition.route_counts()


def give_tokens(peer: Peer, span: slice) -> list[Array]:
    """The topics and routes of these tokens. They must be asked for in order, from the first."""
    if span.start == 0:
        peer.state["given"] = peer.state["partition"].in_corpus_order()
    given = peer.state["given"]
    if span.stop == len(given[0]):
        del peer.state["given"]
    pieces = [array[span].copy() for array in given]
    mmap.release(*given)
    return pieces
