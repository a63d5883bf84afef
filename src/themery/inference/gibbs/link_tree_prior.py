"""Must-links and cannot-links as a tree prior (Hu, Boyd-Graber, Satinoff and Smith 2014)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import EditError, LimitError
from themery.inference.gibbs.routes import Route, Routes

MAX_CLIQUES = 256

# η fades on frequent words, so a group's is this or its commonest word's count, if that is more.
LEAST_TIE = 100.0
# ε: so small that no token enters a topic that a cannot-linked word holds, in any run.
EXCLUSION = 1e-11

Words = tuple[int, ...]

_ROOT = 0


@dataclass(frozen=True)
class Component:
    """A connected component of the cannot-links. A topic may use just one of its cliques.

    Attributes:
        cliques: The largest sets of units that may share a topic. A unit is a must-link group.
        members: Cliques by `words`: whether the clique has the word.
    """

    words: Array
    cliques: list[list[Words]]
    members: Array

    @classmethod
    def of(cls, cliques: list[list[Words]]) -> "Component":
        listed = [[word for unit in clique for word in unit] for clique in cliques]
        words = np.unique(np.concatenate(listed))
        return cls(words, cliques, np.array([np.isin(words, clique) for clique in listed]))

    @property
    def choices(self) -> Array:
        """Cliques by words: which of the word's routes goes through the clique."""
        return np.asarray(np.maximum(np.cumsum(self.members, axis=0) - 1, 0))


class LinkTree:
    """The structure that sets of linked word ids imply.

    Args:
        spellings: The vocabulary, for messages.
        merged: Whether overlapping must-links join into one group. If not, a word in two sets has
            a route through each, like two senses. Groups with a cannot-linked word always join,
            since a second route would be a way round the cannot-link.
    """

    def __init__(
        self,
        must: Sequence[Sequence[int]],
        cannot: Sequence[Sequence[int]],
        spellings: Sequence[str],
        merged: bool = True,
    ) -> None:
        self._spellings = spellings
        self._must = _neighbours((a, b) for words in must for a, b in combinations(words, 2))
        groups = _components(self._must)
        self._groups = {word: group for group in groups for word in group}
        apart = _neighbours(
            self._linked_units(a, b) for words in cannot for a, b in combinations(words, 2)
        )
        self.components = [Component.of(self._cliques(part, apart)) for part in _components(apart)]
        self.free_groups = [group for group in groups if group[0] not in apart]
        if not merged:
            loose = [tuple(words) for words in must if self.group(words[0])[0] not in apart]
            self._groups = {w: group for w, group in self._groups.items() if group[0] in apart}
            self.free_groups = loose

    def group(self, word: int) -> Words:
        """The word, and those that must go wherever it goes."""
        return self._groups.get(word, (word,))

    def with_groups(self, words: Iterable[int]) -> list[int]:
        return list(dict.fromkeys(each for word in words for each in (word, *self.group(word))))

    def _linked_units(self, one: int, other: int) -> tuple[int, int]:
        """A unit goes by its first word."""
        if self.group(one) != self.group(other):
            return self.group(one)[0], self.group(other)[0]
        came_from = _reached(self._must, other)
        chain = [one]
        while chain[-1] != other:
            chain.append(came_from[chain[-1]])
        spelt = [self._spellings[word] for word in chain]
        raise EditError(
            f"{spelt[0]!r} and {spelt[-1]!r} cannot be both apart and together: you have kept "
            f"together {' – '.join(spelt)}. Drop one of these links."
        )

    def _cliques(self, units: Words, apart: dict[int, set[int]]) -> list[list[Words]]:
        found = []
        for clique in _maximal_cliques({unit: set(units) - apart[unit] - {unit} for unit in units}):
            found.append([self.group(unit) for unit in sorted(clique)])
            if len(found) > MAX_CLIQUES:
                raise LimitError(
                    f"The links that keep words apart around {self._spellings[units[0]]!r} allow "
                    f"over {MAX_CLIQUES} combinations of words, which is the limit. Use fewer of "
                    "them, or remove words from topics instead."
                )
        return sorted(found)

    def routes(
        self, word_counts: Array, tie: float | None = None, exclusion: float = EXCLUSION
    ) -> Routes:
        """The tree for the sampler. `tie` is η, and `exclusion` is ε."""
        cliques = [clique for component in self.components for clique in component.cliques]
        units = [*self.free_groups, *(unit for clique in cliques for unit in clique)]
        tree = _Builder(word_counts, Counter(word for unit in units for word in unit), tie)
        for group in self.free_groups:
            tree.add_unit(group, [tree.edge(_ROOT, tree.mass([group]))])
        for component in self.components:
            top = tree.edge(_ROOT, len(component.words))
            node = tree.node()
            for clique in component.cliques:
                path = [top, tree.edge(node, 0, exclusion)]
                if len(clique) == 1:
                    tree.add_unit(clique[0], path)
                    continue
                plain = tree.node()
                for unit in clique:
                    tree.add_unit(unit, [*path, tree.edge(plain, tree.mass([unit]))])
        return tree.finished()


class _Builder:
    """A leaf's mass is 1 over its word's routes, so the root's prior stays Vβ."""

    def __init__(self, word_counts: Array, n_routes: Counter[int], tie: float | None) -> None:
        self._word_counts, self._n_routes, self._tie = word_counts, n_routes, tie
        self._edges: list[tuple[int, float, float]] = []
        self._routes: dict[int, list[Route]] = defaultdict(list)
        self._last_node = _ROOT

    def node(self) -> int:
        self._last_node += 1
        return self._last_node

    def edge(self, node: int, scale: float, fixed: float = 0) -> int:
        self._edges.append((node, scale, fixed))
        return len(self._word_counts) + len(self._edges) - 1

    def mass(self, units: Iterable[Words]) -> float:
        return sum(1 / self._n_routes[word] for unit in units for word in unit)

    def add_unit(self, unit: Words, path: list[int]) -> None:
        if len(unit) == 1:
            self._routes[unit[0]].append((1.0, path))
            return
        node = self.node()
        tie = self._tie or max(LEAST_TIE, float(self._word_counts[list(unit)].max()))
        for word in unit:
            self._routes[word].append((1.0, [*path, self.edge(node, 0, tie)]))

    def finished(self) -> Routes:
        own = np.zeros((len(self._word_counts), 3))
        own[:, 1] = 1
        own[list(self._routes), 1] = 0
        nodes, scales, fixed = np.vstack([own, np.reshape(self._edges, (-1, 3))]).T
        return Routes.build(1, nodes, scales, fixed, self._routes, len(own))


def _neighbours(pairs: Iterable[tuple[int, int]]) -> dict[int, set[int]]:
    graph: dict[int, set[int]] = {}
    for one, other in pairs:
        graph.setdefault(one, set()).add(other)
        graph.setdefault(other, set()).add(one)
    return graph


def _reached(graph: dict[int, set[int]], start: int) -> dict[int, int]:
    """Every vertex that `start` leads to, and the one before it on a shortest way there."""
    came_from, queue = {start: start}, [start]
    for vertex in queue:
        for neighbour in sorted(graph[vertex].difference(came_from)):
            came_from[neighbour] = vertex
            queue.append(neighbour)
    return came_from


def _components(graph: dict[int, set[int]]) -> list[Words]:
    found: list[Words] = []
    seen: set[int] = set()
    for vertex in sorted(graph):
        if vertex not in seen:
            found.append(tuple(sorted(_reached(graph, vertex))))
            seen.update(found[-1])
    return found


def _maximal_cliques(graph: dict[int, set[int]]) -> Iterator[set[int]]:
    """Bron and Kerbosch's search, with pivoting."""
    stack: list[tuple[set[int], set[int], set[int]]] = [(set(), set(graph), set())]
    while stack:
        clique, open_, closed = stack.pop()
        degrees = {vertex: len(graph[vertex] & open_) for vertex in open_ | closed}
        if not degrees:
            yield clique
        elif sure := {vertex for vertex in open_ if degrees[vertex] == len(open_) - 1}:
            # These are in every clique to come. Taking them at once keeps a star cheap.
            stack.append((clique | sure, open_ - sure, {v for v in closed if sure <= graph[v]}))
        else:
            for vertex in open_ - graph[max(degrees, key=degrees.__getitem__)]:
                stack.append((clique | {vertex}, open_ & graph[vertex], closed & graph[vertex]))
                open_, closed = open_ - {vertex}, closed | {vertex}
