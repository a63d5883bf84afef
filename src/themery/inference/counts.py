"""The count tables that a set of assignments implies, in the form that the kernels use."""

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.core.corpus import Corpus
from themery.inference.priors import DocumentEvidence, ScaledTerms, Terms, WordEvidence
from themery.inference.routes import Routes, rows_by_owner
from themery.kernels.counting import count_groups, count_words, tally_lists, tally_rows
from themery.kernels.lanes import LANES, aligned_zeros
from themery.kernels.routes import count_routes
from themery.kernels.tables import RouteTables, TopicLists
from themery.kernels.topic_lists import fill_lists, sort_lists

_HISTOGRAM_HEIGHT = 256


def _empty_tally(n_topics: int, n_counted: int) -> tuple[Array, Array]:
    large = np.empty((n_counted // _HISTOGRAM_HEIGHT + 1, 2), np.int64)
    return np.zeros((_HISTOGRAM_HEIGHT, n_topics), np.int32), large


def _tallied(histogram: Array, large: Array) -> tuple[Terms, Array]:
    """The non-zero counts of a tally, and the topic of each."""
    histogram[0] = 0
    counts, topics = np.nonzero(histogram)
    copies = np.concatenate([histogram[counts, topics], np.ones(len(large))])
    return Terms(np.append(counts, large[:, 0]), copies), np.append(topics, large[:, 1])


class GroupCounts:
    """Tokens of each topic in each group of documents: whole rows, or lists when `sparse`."""

    def __init__(
        self, corpus: Corpus, groups: Array, topics: Array, n_topics: int, width: int, sparse: bool
    ) -> None:
        self.n_topics, self.width = n_topics, width
        self.sizes = np.bincount(groups, corpus.lengths).astype(np.int64)
        self._lengths = Terms(*np.unique(self.sizes, return_counts=True))
        dtype = np.uint16 if self.sizes.max() < 2**16 else np.int32
        self.lists: TopicLists | None = None
        if sparse:
            # A moving token joins its new topic before it leaves the old, so keep a spare place.
            starts = offsets_of(-(-np.minimum(self.sizes + 1, width) // LANES) * LANES)
            listed = aligned_zeros(starts[-1], np.uint16)
            self.lists = TopicLists(starts, np.zeros(len(self.sizes), np.int32), listed)
            self.table = aligned_zeros(starts[-1], dtype)
            fill_lists(corpus.offsets, groups, topics, self.lists, self.table)
            self.forget_history()
        else:
            self.table = aligned_zeros((len(self.sizes), width), dtype)
            count_groups(corpus.offsets, groups, topics, self.table)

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

    def evidence(self) -> DocumentEvidence:
        histogram, large = _empty_tally(self.n_topics, int(self.sizes.sum()))
        if self.lists is None:
            listed = tally_rows(self.table, np.arange(len(self.table)), histogram, large)
        else:
            listed = tally_lists(self.lists, self.table, histogram, large)
        return DocumentEvidence(*_tallied(histogram, large[:listed]), self._lengths)


class WordCounts:
    """Tokens of each topic on each edge and node, with their priors.

    `tables` is None when every token is plain. `root_copies[row]` belongs to whichever cell of
    that row of the grid is running.
    """

    def __init__(
        self, routes: Routes, n_topics: int, width: int, n_groups: int, blocks: int
    ) -> None:
        self.routes, self.n_topics, self.width = routes, n_topics, width
        self.edges = aligned_zeros((len(routes.edge_nodes), width), np.int32)
        self.nodes = aligned_zeros((routes.n_nodes + blocks * routes.n_roots, width), np.int32)
        self.roots = self.nodes[: routes.n_roots]
        self.root_copies = self.nodes[routes.n_nodes :].reshape(blocks, routes.n_roots, width)
        self.node_priors = aligned_zeros((routes.n_nodes, width))
        self.node_priors[:, n_topics:] = np.inf
        self._node_fixed = routes.node_fixed(n_topics)
        plain = routes.plain_words.all() and not routes.group_bans
        self.tables = None if plain else self._route_tables(n_groups)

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
        if self.tables is not None:
            count_routes(words, topics, choices, self.tables, self.edges.ravel(), self.width)
            return
        count_words(words, topics, self.edges)
        for root, totals in enumerate(self.roots):
            self.edges.sum(axis=0, where=self.routes.edge_nodes[:, None] == root, out=totals)

    def replace_counts(self, edge_counts: Array) -> None:
        """Take edges-by-topics counts that include documents which the chain does not visit."""
        from scipy.sparse import csr_array

        real, n_nodes, n_edges = slice(self.n_topics), self.routes.n_nodes, len(self.edges)
        self.edges[:, real] = edge_counts
        entries = np.ones(n_edges, np.int32), (self.routes.edge_nodes, np.arange(n_edges))
        self.nodes[:n_nodes] = csr_array(entries, (n_nodes, n_edges)) @ self.edges

    def set_beta(self, beta: float) -> None:
        routes = self.routes
        self.node_priors[:, : self.n_topics] = routes.node_scales[:, None] * beta + self._node_fixed
        if self.tables is not None:
            self.tables.edge_priors[:] = routes.edge_scales * beta + routes.edge_fixed

    def evidence(self) -> WordEvidence:
        routes, real = self.routes, slice(self.n_topics)
        nodes, topics = np.nonzero(self.nodes[: routes.n_nodes, real])
        totals = self.nodes[nodes, topics]
        node_terms = ScaledTerms(
            totals, np.ones(len(nodes)), routes.node_scales[nodes], self._node_fixed[nodes, topics]
        )

        histogram, large = _empty_tally(self.n_topics, int(totals.sum()))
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
