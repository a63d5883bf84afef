"""Choosing anchors: again and again, the word that is farthest from the span of those so far.

With several languages, a word is chosen with its translations, and the one nearest to its own
language's span speaks for them all (Yuan, Van Durme and Boyd-Graber 2018).
"""

from collections.abc import Sequence

import numpy as np

from themery.core.arrays import Array
from themery.kernels.simd import LANES
from themery.models.anchors.cooccurrence import (
    Cooccurrence,
    ImplicitCooccurrence,
    LowRankCooccurrence,
)
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

DIMENSIONS = 1000
CANDIDATES_EACH = 5
LEAST_DOCUMENTS = 10

# Achlioptas's sparse projection, up to a scale that changes no choice.
_SIGNS = np.array([-1, 0, 0, 0, 0, 1], np.float32)
# A squared distance, as a share of the usual squared length, that is only rounding.
_NOTHING = 1e-9


def lowered(threshold: float, documents: Array, n_topics: int) -> float:
    """A least number of documents, lowered until enough of these words reach it."""
    ranked = np.sort(documents[documents > 0])[::-1]
    enough = ranked[: CANDIDATES_EACH * n_topics]
    return float(min(threshold, enough[-1])) if len(enough) else threshold


def usual_threshold(counted: ImplicitCooccurrence, share: float) -> float:
    """Rare words have noisy contexts, which look extreme, so they may not be anchors."""
    return max(LEAST_DOCUMENTS, share * counted.documents)


def project(
    space: Cooccurrence, words: Array, given: Array, seed: int, workers: Workers, monitor: Monitor
) -> Array:
    """The contexts of `words` and then the `given` rows, in few dimensions that keep distances."""
    n_words = len(space.mass)
    basis = None
    if isinstance(space, LowRankCooccurrence):
        basis = space.basis
    elif n_words <= DIMENSIONS:
        basis = np.eye(n_words, dtype=np.float32)
    points = np.empty((len(words) + len(given), DIMENSIONS if basis is None else basis.shape[1]))
    scale = space.inverse_mass[words, None]

    def along(columns: slice) -> None:
        if basis is None:
            rng, shape = np.random.default_rng([seed, columns.start]), (n_words, LANES)
            strip = _SIGNS[rng.integers(6, size=shape, dtype=np.uint8)]
            strip = strip[:, : columns.stop - columns.start]
        else:
            strip = basis[:, columns]
        points[: len(words), columns] = space.strip_product(strip)[words] * scale
        points[len(words) :, columns] = given @ strip

    run_in_blocks(along, points.shape[1], LANES, workers, monitor, "Choosing anchors")
    return points


class Span:
    """One language's points, and how far each is from the affine span of those taken.

    The last `n_given` points are taken at once.
    """

    def __init__(self, points: Array, n_given: int = 0) -> None:
        lengths = np.einsum("pd,pd->p", points, points)
        # Without one scale, the language with the shortest points would decide every choice.
        usual = float(np.median(lengths)) if len(points) else 1.0
        self._points = points / np.sqrt(usual or 1.0)
        self._directions = np.zeros((0, points.shape[1]))
        self._has_origin = False
        self.distances = lengths / (usual or 1.0)
        n_open = len(points) - n_given
        for point in range(n_open, len(points)):
            self.take(point)
        self._points, self.distances = self._points[:n_open], self.distances[:n_open]

    def take(self, point: int) -> None:
        position = self._points[point].copy()
        if not self._has_origin:
            self._points -= position
            self._has_origin = True
            self.distances = np.einsum("pd,pd->p", self._points, self._points)
        elif self.distances[point] > 0:
            position -= (self._directions @ position) @ self._directions
            direction = position / np.linalg.norm(position)
            self._directions = np.vstack([self._directions, direction])
            self.distances = self.distances - np.square(self._points @ direction)
        self.distances[self.distances < _NOTHING] = 0


def farthest_linked(distances: Sequence[Array], links: Array) -> dict[int, int]:
    """The word and translations whose least distance is greatest, as a point for each language.

    Args:
        distances: Each language's points' distances.
        links: Pairs of points, numbered through the languages in turn.

    Returns:
        As many languages as any word reaches, or nothing if no link has both ends off the span.
    """
    starts = np.cumsum([0, *map(len, distances)])
    distance = np.concatenate(distances)
    language = np.repeat(np.arange(len(distances)), np.diff(starts))
    scores = np.tile(distance[links].min(axis=1, initial=np.inf), 2)
    hubs, others = np.concatenate([links, links[:, ::-1]]).T
    if not scores.any():
        return {}
    best = np.zeros((len(distance), len(distances)))
    np.maximum.at(best, (hubs, language[others]), scores)
    reach = np.count_nonzero(best, axis=1)
    least = best.min(axis=1, where=best > 0, initial=np.inf)
    hub = int(np.argmax(np.where(reach == reach.max(), least, -1)))
    taken = (hubs == hub) & (scores > 0) & (scores == best[hub, language[others]])
    # Of equals in one language, the first word is written last and so stays.
    points = [*sorted(others[taken].tolist(), reverse=True), hub]
    return {int(language[point]): int(point - starts[language[point]]) for point in points}


def choose(spans: Sequence[Span], links: Array) -> tuple[list[int], bool] | None:
    """Take a point from each span; say whether links tie them all. None when a span is full."""
    if not all(span.distances.any() for span in spans):
        return None
    linked = farthest_linked([span.distances for span in spans], links)
    points = [linked.get(number, int(span.distances.argmax())) for number, span in enumerate(spans)]
    for span, point in zip(spans, points, strict=True):
        span.take(point)
    return points, len(spans) in (1, len(linked))
