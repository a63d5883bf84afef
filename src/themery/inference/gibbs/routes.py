"""How a topic generates words. Plain LDA, tree priors and dictionaries differ only in this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from themery.core.arrays import Array, offsets_of, positions_in_runs
from themery.core.errors import LimitError, SettingError
from themery.core.parts.common import RoutesPart

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_ROUTES_OF_A_WORD = 2**16

# A route's constant, and the edges along it.
Route = tuple[float, Sequence[int]]


@dataclass(frozen=True, eq=False)
class Routes:
    """A node is a Dirichlet choice that every topic owns, and its edges are the options.

    A word has one or more routes: a constant and some edges, no two from one node. In topic k,

        φ_kw = Σ_routes c_r Π_edges (n_ke + β_e) / (n_k,node + B_node),   B_node = Σ β_e.

    Edge `w` is word `w`'s own; give it no prior if no route takes it. The first `n_roots` nodes
    are those that most words pass through. Topics are named by position here, not by id.

    Attributes:
        edge_nodes: The node of each edge.
        edge_scales, edge_fixed: An edge's prior is `scale * β + fixed`.
        first_route: Word `w` has routes `first_route[w]:first_route[w + 1]`.
        first_step: Route `r` takes `step_edges[first_step[r]:first_step[r + 1]]`.
        boosts: What to add to an edge's prior in one topic, by (edge, topic).
        word_bans, group_bans: (word, topic) and (group, topic) pairs that can hold no token.
    """

    n_roots: int
    edge_nodes: Array
    edge_scales: Array
    edge_fixed: Array
    first_route: Array
    route_weights: Array
    first_step: Array
    step_edges: Array
    boosts: Mapping[tuple[int, int], float] = field(default_factory=dict)
    word_bans: Sequence[tuple[int, int]] = ()
    group_bans: Sequence[tuple[int, int]] = ()

    @classmethod
    def flat(cls, word_roots: Array) -> "Routes":
        """Every word on its own edge under its root: all zeros for LDA, or one root a language."""
        count = len(word_roots)
        return cls.build(int(word_roots.max()) + 1, word_roots, np.ones(count), np.zeros(count), {})

    @classmethod
    def build(
        cls,
        n_roots: int,
        edge_nodes: Array,
        edge_scales: Array,
        edge_fixed: Array,
        routes: Mapping[int, Sequence[Route]],
        n_words: int | None = None,
    ) -> "Routes":
        """Words that `routes` leaves out take their own edge. By default every edge is a word's."""
        n_words = len(edge_nodes) if n_words is None else n_words
        routed = np.array(sorted(routes), np.int64)
        listed = [route for word in routed.tolist() for route in routes[word]]
        per_word = np.ones(n_words, np.int64)
        per_word[routed] = [len(routes[word]) for word in routed.tolist()]
        if per_word.max() > MAX_ROUTES_OF_A_WORD:
            raise LimitError(f"A word may have at most {MAX_ROUTES_OF_A_WORD:,} routes.")
        first_route = offsets_of(per_word)

        given = positions_in_runs(first_route, routed)
        weights, per_route = np.ones(first_route[-1]), np.ones(first_route[-1], np.int64)
        weights[given] = [weight for weight, _ in listed]
        per_route[given] = [len(edges) for _, edges in listed]
        first_step = offsets_of(per_route)
        steps = np.repeat(np.repeat(np.arange(n_words), per_word), per_route)
        steps[positions_in_runs(first_step, given)] = [e for _, edges in listed for e in edges]
        if per_word.min() < 1 or per_route.min() < 1 or edge_nodes.min() < 0:
            raise SettingError("Every word needs a route, every route an edge, every edge a node.")
        if not 0 <= steps.min() <= steps.max() < len(edge_nodes) or n_words > len(edge_nodes):
            raise SettingError("A route takes an edge that does not exist.")
        edges = (edge_nodes.astype(np.int64), edge_scales.astype(float), edge_fixed.astype(float))
        return cls(n_roots, *edges, first_route, weights, first_step, steps)

    def as_part(self) -> RoutesPart:
        """The structure, without boosts and bans, to keep in a model for `Routes(**part)`."""
        return RoutesPart(**{item.name: getattr(self, item.name) for item in fields(self)[:-3]})

    @property
    def n_words(self) -> int:
        return len(self.first_route) - 1

    def edges_of(self, word: int, choice: int) -> list[int]:
        """The edges along one of a word's routes."""
        route = self.first_route[word] + choice
        return list(self.step_edges[self.first_step[route] : self.first_step[route + 1]].tolist())

    def edge_counts(self, word_counts: Array, choices: Mapping[int, Array]) -> Array:
        """Edges by topics, from words by topics, when a word takes one route in each topic.

        `choices` has that route for each topic. A word that it leaves out takes its first.
        """
        routed = np.flatnonzero(~self.plain_words)
        counts = np.zeros((len(self.edge_nodes), word_counts.shape[1]), np.int32)
        counts[: self.n_words] = word_counts
        counts[routed] = 0
        routes = np.repeat(self.first_route[routed, None], word_counts.shape[1], axis=1)
        for word, chosen in choices.items():
            routes[np.searchsorted(routed, word)] += chosen
        rows, topics = np.nonzero(word_counts[routed])
        taken = routes[rows, topics]
        n_steps = np.diff(self.first_step)[taken]
        edges = self.step_edges[positions_in_runs(self.first_step, taken)]
        tokens = word_counts[routed[rows], topics]
        np.add.at(counts, (edges, np.repeat(topics, n_steps)), np.repeat(tokens, n_steps))
        return counts

    @cached_property
    def n_nodes(self) -> int:
        return max(self.n_roots, int(self.edge_nodes.max()) + 1)

    @cached_property
    def plain_edges(self) -> Array:
        """True for each edge that hangs from a root with prior β in every topic."""
        plain = (self.edge_scales == 1) & (self.edge_fixed == 0) & (self.edge_nodes < self.n_roots)
        plain[[edge for edge, _ in self.boosts]] = False
        return np.asarray(plain)

    @cached_property
    def plain_words(self) -> Array:
        """True for each word whose conditional is plain LDA's, and so can take the fast kernels."""
        words = np.arange(self.n_words)
        steps = self.first_step[self.first_route]
        plain = (np.diff(steps) == 1) & (self.step_edges[steps[:-1]] == words)
        plain &= self.plain_edges[: self.n_words]
        plain[[word for word, _ in self.word_bans]] = False
        return np.asarray(plain)

    @property
    def is_plain(self) -> bool:
        """Whether every token is plain, and so has no route to choose or to keep."""
        return bool(self.plain_words.all()) and not self.group_bans

    @property
    def step_words(self) -> Array:
        """The word that takes each step."""
        return np.repeat(np.arange(self.n_words), np.diff(self.first_step[self.first_route]))

    def log_constants(self, route_counts: Callable[[], Array]) -> float:
        """The constants' part of the log joint. The tokens on each route are counted if need be."""
        if np.all(self.route_weights == 1):
            return 0.0
        counts = route_counts()
        return float(np.sum(counts[counts > 0] * np.log(self.route_weights[counts > 0])))

    @cached_property
    def families(self) -> Array:
        """A number for each word, equal for words that share any count other than a root's."""
        if self.plain_words.all():
            return np.arange(self.n_words)
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        words = self.step_words
        nodes, n_edges = self.edge_nodes[self.step_edges], len(self.edge_nodes)
        shared = self.n_words + np.where(nodes < self.n_roots, self.step_edges, n_edges + nodes)
        size = self.n_words + n_edges + self.n_nodes
        graph = coo_array((np.ones(len(words)), (words, shared)), shape=(size, size))
        labels = connected_components(graph, directed=False)[1][: self.n_words]
        return np.unique(labels, return_inverse=True)[1]

    @cached_property
    def node_scales(self) -> Array:
        return np.bincount(self.edge_nodes, self.edge_scales, self.n_nodes)

    def node_fixed(self, n_topics: int) -> Array:
        """Nodes by topics: the part of each node's total prior that does not scale with β."""
        fixed = np.bincount(self.edge_nodes, self.edge_fixed, self.n_nodes)
        table = np.repeat(fixed[:, None], n_topics, axis=1)
        for (edge, topic), boost in self.boosts.items():
            table[self.edge_nodes[edge], topic] += boost
        return table

    @cached_property
    def _node_edges(self) -> "csr_array":
        """Nodes by edges: 1 where the edge hangs from the node."""
        from scipy.sparse import csr_array

        edges = np.arange(len(self.edge_nodes))
        shape = (self.n_nodes, len(edges))
        return csr_array((np.ones(len(edges)), (self.edge_nodes, edges)), shape)

    @cached_property
    def _paths(self) -> tuple[Array, Array, Array, Array]:
        """The routes and steps of the words that are not plain, and where their runs start."""
        routed = np.flatnonzero(~self.plain_words)
        routes = positions_in_runs(self.first_route, routed)
        steps = self.step_edges[positions_in_runs(self.first_step, routes)]
        step_starts = offsets_of(np.diff(self.first_step)[routes])[:-1]
        return routes, steps, step_starts, offsets_of(np.diff(self.first_route)[routed])[:-1]

    def word_weights(self, edge_counts: Array, beta: float) -> Array:
        """Topics by words, from edges-by-topics counts: φ times the total of the word's root.

        So a plain word's weight is its count plus β, and changes only when its count does.
        """
        weights = edge_counts.astype(np.float32)
        weights += (self.edge_scales * beta + self.edge_fixed).astype(np.float32)[:, None]
        for place, boost in self.boosts.items():
            weights[place] += boost
        routed = np.flatnonzero(~self.plain_words)
        if len(routed):
            totals = self._node_edges @ weights
            routes, steps, step_starts, route_starts = self._paths
            along = np.multiply.reduceat(
                weights[steps] / totals[self.edge_nodes[steps]], step_starts
            )
            summed = np.add.reduceat(along * self.route_weights[routes, None], route_starts)
            weights[routed] = summed * totals[self.edge_nodes[routed]]
        weights = weights[: self.n_words]
        if np.any(self.route_weights != 1):
            weights *= self.route_weights[self.first_route[:-1], None] ** self.plain_words[:, None]
        for place in self.word_bans:
            weights[place] = 0
        return np.ascontiguousarray(weights.T)


def rows_by_owner(
    entries: Iterable[tuple[tuple[int, int], float]], n_owners: int, width: int, default: float
) -> tuple[Array, Array]:
    """Sparse (owner, topic) values as a table. Owners with none share its row 0, all `default`."""
    entries = list(entries)
    owners = np.unique(np.array([owner for (owner, _), _ in entries], np.int64))
    row_of = np.zeros(n_owners, np.int32)
    row_of[owners] = 1 + np.arange(len(owners))
    table = np.full((1 + len(owners), width), default, np.float32)
    for (owner, topic), value in entries:
        table[row_of[owner], topic] = value
    return row_of, table
