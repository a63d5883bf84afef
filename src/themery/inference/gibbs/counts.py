"""The count tables that a set of assignments implies, in the form that the kernels use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from themery.core import mmap
from themery.core.arrays import Array, offsets_of, row_ranges
from themery.core.sizes import SIZES
from themery.inference.gibbs.grid import MAX_CELL_TOKENS, Assigned
from themery.inference.gibbs.priors import DocumentEvidence, ScaledTerms, Terms, WordEvidence
from themery.inference.gibbs.routes import Routes, rows_by_owner
from themery.kernels.gibbs_counts import (
    count_groups,
    count_words,
    sum_roots,
    tally_lists,
    tally_rows,
)
from themery.kernels.gibbs_occupied import all_occupied
from themery.kernels.gibbs_routes import count_routes
from themery.kernels.gibbs_tables import RouteTables, TopicLists
from themery.kernels.gibbs_topic_lists import fill_lists, sort_lists
from themery.kernels.simd import LANES, aligned_zeros
from themery.runtime.chunks import pieces

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_HISTOGRAM_HEIGHT = 256

# The most of a topic's total that the kernels see as a count. It leaves room for a cell's changes.
_ROOT_ROOM = 2**31 - MAX_CELL_TOKENS

# A histogram of small counts by topic, and a list of the (count, topic) pairs that are past it.
Tally = tuple[Array, Array]


def _empty_tally(n_topics: int, n_counted: int, n_cells: int) -> Tally:
    large = np.empty((min(n_counted // _HISTOGRAM_HEIGHT, n_cells) + 1, 2), np.int64)
    return np.zeros((_HISTOGRAM_HEIGHT, n_topics), np.int32), large


def _tallied(histogram: Array, large: Array) -> tuple[Terms, Array]:
    """The non-zero counts of a tally, and the topic of each."""
    histogram[0] = 0
    counts, topics = np.nonzero(histogram)
    copies = np.concatenate([histogram[counts, topics], np.ones(len(large))])
    return Terms(np.append(counts, large[:, 0]), copies), np.append(topics, large[:, 1])


def length_terms(group_sizes: Array) -> Terms:
    return Terms(*np.unique(group_sizes, return_counts=True))


def group_totals(assigned: Assigned, n_groups: int = 0) -> Array:
    """Each group's tokens and pseudo-counts together."""
    totals = np.diff(assigned.offsets)
    if (extra := assigned.pseudo_counts) is not None:
        totals = totals + np.diff(offsets_of(extra.data)[extra.indptr])
    return np.bincount(assigned.groups, totals, n_groups).astype(np.int64)


def pseudo_count_evidence(pseudo_counts: "csr_matrix") -> DocumentEvidence:
    """Of the pseudo-counts alone. The tokens' log joint is the table's less this one's."""
    keys = pseudo_counts.indices.astype(np.int64) << 16 | pseudo_counts.data
    keys, copies = np.unique(keys, return_counts=True)
    totals = np.diff(offsets_of(pseudo_counts.data)[pseudo_counts.indptr])
    return DocumentEvidence(Terms(keys & 0xFFFF, copies), keys >> 16, length_terms(totals))


def document_evidence(tallies: Sequence[Tally], lengths: Terms) -> DocumentEvidence:
    """From the tallies of one run of groups after another."""
    histograms, larges = zip(*tallies, strict=True)
    return DocumentEvidence(*_tallied(np.sum(histograms, axis=0), np.concatenate(larges)), lengths)


class GroupCounts:
    """Tokens of each topic in each group of documents: whole rows, or lists when `sparse`.

    The documents' pseudo-counts are in the table as if they were tokens, so no kernel needs them.
    """

    def __init__(
        self,
        assigned: Assigned,
        n_groups: int,
        n_topics: int,
        width: int,
        sparse: bool,
        on_disk: bool,
    ) -> None:
        def zeros(shape: int | tuple[int, int], dtype: DTypeLike) -> Array:
            return mmap.zeros(shape, dtype, True) if on_disk else aligned_zeros(shape, dtype)

        self.n_topics, self.width = n_topics, width
        offsets, groups = assigned.offsets, assigned.groups
        self.sizes = np.bincount(groups, np.diff(offsets), n_groups).astype(np.int64)
        totals = group_totals(assigned, n_groups)
        self._lengths = length_terms(totals)
        dtype = np.uint16 if totals.max(initial=0) < 2**16 else np.int32
        self.lists: TopicLists | None = None
        if sparse:
            # A moving token joins its new topic before it leaves the old, so keep a spare place.
            starts = offsets_of(-(-np.minimum(totals + 1, width) // LANES) * LANES)
            listed = zeros(starts[-1], np.uint16)
            self.lists = TopicLists(starts, np.zeros(n_groups, np.int32), listed)
        self.table = zeros((n_groups, width) if self.lists is None else starts[-1], dtype)

        for rows in row_ranges(offsets, SIZES.array_chunk_items):
            own = offsets[rows.start : rows.stop + 1]
            topics = assigned.topics[own[0] : own[-1]]
            self._count(own - own[0], groups[rows], np.minimum(topics, n_topics))
            mmap.release(topics)
            if assigned.pseudo_counts is not None:
                extra = assigned.pseudo_counts[rows]
                topics = np.repeat(extra.indices.astype(np.uint16), extra.data)
                self._count(offsets_of(extra.data)[extra.indptr], groups[rows], topics)
        self._total = int(totals.sum())
        self.forget_history()

    def _count(self, offsets: Array, groups: Array, topics: Array) -> None:
        if self.lists is None:
            count_groups(offsets, groups, topics, self.table)
        else:
            fill_lists(offsets, groups, topics, self.lists, self.table)

    def forget_history(self) -> None:
        """Make the arrays depend on the assignments alone, as they would after a reload."""
        if self.lists is not None:
            sort_lists(self.lists, self.table, np.zeros(self.width, np.int32))

    def dense(self) -> Array:
        """Groups by topics."""
        if self.lists is None:
            return self.table[:, : self.n_topics].astype(np.int32)
        counts = np.zeros((len(self.sizes), self.width), np.int32)
        entries = np.flatnonzero(self.table)
        groups = np.searchsorted(self.lists.starts, entries, side="right") - 1
        counts[groups, self.lists.topics[entries]] = self.table[entries]
        return counts[:, : self.n_topics]

    def tally(self) -> Tally:
        histogram, large = _empty_tally(self.n_topics, self._total, self.table.size)
        if self.lists is None:
            listed = tally_rows(self.table, np.arange(len(self.table)), histogram, large)
        else:
            listed = tally_lists(self.lists, self.table, histogram, large)
        return histogram, large[:listed]

    def evidence(self) -> DocumentEvidence:
        return document_evidence([self.tally()], self._lengths)


class WordCounts:
    """Tokens of each topic on each edge and node, with their priors.

    `tables` is None when every token is plain. `root_copies[row]` belongs to whichever cell of
    that row of the grid is running. `totals` has the roots' counts in 64 bits, and `roots` as much
    of them as the kernels' 32 bits can safely hold. The rest is added to the roots' priors.
    """

    def __init__(
        self, routes: Routes, n_topics: int, width: int, n_groups: int, blocks: int
    ) -> None:
        self.routes, self.n_topics, self.width = routes, n_topics, width
        self.edges = aligned_zeros((len(routes.edge_nodes), width), np.int32)
        self._whole_row = all_occupied(width)
        self.occupied = np.tile(self._whole_row, (len(self.edges), 1))
        self.nodes = aligned_zeros((routes.n_nodes + blocks * routes.n_roots, width), np.int32)
        self.roots = self.nodes[: routes.n_roots]
        self.totals = np.zeros(self.roots.shape, np.int64)
        self._beta, self._carries = 0.0, False
        self.root_copies = self.nodes[routes.n_nodes :].reshape(blocks, routes.n_roots, width)
        self.node_priors = aligned_zeros((routes.n_nodes, width))
        self.node_priors[:, n_topics:] = np.inf
        self._node_fixed = routes.node_fixed(n_topics)
        self.tables = None if routes.is_plain else self._route_tables(n_groups)

    def _route_tables(self, n_groups: int) -> RouteTables:
        routes, width, n_edges = self.routes, self.width, len(self.edges)
        boost_rows, boosts = rows_by_owner(routes.boosts.items(), n_edges, width, 0)
        bans = [*routes.word_bans, *((routes.n_words + g, k) for g, k in routes.group_bans)]
        owners = routes.n_words + n_groups
        mask_rows, masks = rows_by_owner(((ban, 0) for ban in bans), owners, width, 1)
        return RouteTables(
            routes.first_route,
            routes.route_weights.astype(np.float32),
            routes.first_step,
            routes.step_edges,
            routes.edge_nodes,
            np.zeros(n_edges, np.float32),
            boost_rows,
            boosts.ravel(),
            mask_rows[: routes.n_words],
            mask_rows[routes.n_words :],
            masks.ravel(),
            self.nodes.ravel(),
            self.node_priors.ravel(),
            routes.n_roots,
        )

    def count(self, words: Array, topics: Array, choices: Array) -> None:
        """Add these tokens. Those with no topic go to a padding column, which has no weight."""
        for some_words, some_topics, some_choices in pieces(words, topics, choices):
            piece = some_words, np.minimum(some_topics, self.n_topics)
            if self.tables is None:
                count_words(*piece, self.edges)
            else:
                count_routes(*piece, some_choices, self.tables, self.edges.ravel(), self.width)
        self._sum_roots()

    def changed(self, edges: Array | slice = slice(None)) -> None:
        """Call this after writing to rows of `edges`, or the sparse kernel would miss counts."""
        self.occupied[edges] = self._whole_row

    def _sum_roots(self) -> None:
        self.changed()
        totals = np.zeros_like(self.totals)
        sum_roots(self.edges, self.routes.edge_nodes, totals)
        self.set_totals(totals)

    def set_totals(self, totals: Array) -> None:
        self.totals, carried = totals, self._carries
        self._carries = bool(totals.max() > _ROOT_ROOM)
        self.roots[:] = np.minimum(totals, _ROOT_ROOM) if self._carries else totals
        if carried or self._carries:
            self._set_node_priors(self.routes.n_roots)

    def topic_sizes(self) -> Array:
        sizes: Array = self.totals[:, : self.n_topics].sum(axis=0)
        return sizes

    def replace_counts(self, edge_counts: Array) -> None:
        """Take edges-by-topics counts that include documents which the chain does not visit."""
        from scipy.sparse import csr_array

        real = slice(self.n_topics)
        n_nodes = self.routes.n_nodes
        n_edges = len(self.edges)
        self.edges[:, real] = edge_counts
        entries = np.ones(n_edges, np.int32), (self.routes.edge_nodes, np.arange(n_edges))
        self.nodes[:n_nodes] = csr_array(entries, (n_nodes, n_edges)) @ self.edges
        self._sum_roots()

    def _set_node_priors(self, n_nodes: int) -> None:
        priors = self.routes.node_scales[:n_nodes, None] * self._beta + self._node_fixed[:n_nodes]
        if self._carries:
            priors[: len(self.roots)] += (self.totals - self.roots)[:, : self.n_topics]
        self.node_priors[:n_nodes, : self.n_topics] = priors

    def set_beta(self, beta: float) -> None:
        routes, self._beta = self.routes, beta
        self._set_node_priors(routes.n_nodes)
        if self.tables is not None:
            self.tables.edge_priors[:] = routes.edge_scales * beta + routes.edge_fixed

    def evidence(self) -> WordEvidence:
        routes = self.routes
        real = slice(self.n_topics)
        nodes, topics = np.nonzero(self.nodes[: routes.n_nodes, real])
        totals = self.nodes[nodes, topics].astype(np.int64)
        of_roots = nodes < routes.n_roots
        totals[of_roots] = self.totals[nodes[of_roots], topics[of_roots]]
        node_terms = ScaledTerms(
            totals, np.ones(len(nodes)), routes.node_scales[nodes], self._node_fixed[nodes, topics]
        )

        histogram, large = _empty_tally(self.n_topics, int(totals.sum()), self.edges.size)
        listed = tally_rows(self.edges, np.flatnonzero(routes.plain_edges), histogram, large)
        plain, _ = _tallied(histogram.sum(axis=1, keepdims=True), large[:listed])
        others = np.flatnonzero(~routes.plain_edges)
        rows, topics = np.nonzero(self.edges[others, real])
        edges = others[rows]
        fixed = routes.edge_fixed[edges]
        if self.tables is not None:
            fixed += self.tables.boosts[self.tables.edge_boost_rows[edges] * self.width + topics]
        edge_terms = ScaledTerms(
            np.append(plain.counts, self.edges[edges, topics]),
            np.append(plain.copies, np.ones(len(edges))),
            np.append(np.ones(len(plain.counts)), routes.edge_scales[edges]),
            np.append(np.zeros(len(plain.counts)), fixed),
        )
        return WordEvidence(edge_terms, node_terms)
