"""What the classifier sees of a document: its weighted words, and where it lies among the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from themery.core.arrays import Array, spread_sample
from themery.core.sizes import SIZES

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from themery.models.neighbour.graph import NeighbourGraph

LANDMARKS = 5000
NEIGHBOURS = 10
NEIGHBOUR_SHARE = 0.3
GRAPH_WEIGHT = 0.8
# The weights of a document's latent dimensions and its topics, without and beside its vector.
BY_WORDS = (1.0, 0.7)
BESIDE_VECTORS = (0.35, 0.35)

_MEANING_DIMENSIONS = 192
_EMBEDDING_DIMENSIONS = 96
_LEAST_IN_A_GROUP = 25
# The higher, the more of its place in the graph a document takes from its very nearest landmark.
_SHARPNESS = 8


@dataclass(frozen=True, eq=False)
class Features:
    """A unit row of each kind for each document, in float32.

    Attributes:
        words: Its tf-idf.
        embedding: Its place among the others, which those on its theme share.
        meanings: Its own vector. There are no columns if the corpus has no vectors.
    """

    words: "csr_matrix"
    embedding: Array
    meanings: Array

    def __len__(self) -> int:
        return len(self.embedding)

    def take(self, rows: Array) -> "Features":
        return Features(self.words[rows], self.embedding[rows], self.meanings[rows])

    @classmethod
    def stacked(cls, parts: Sequence["Features"]) -> "Features":
        from scipy.sparse import vstack

        return cls(
            vstack([part.words for part in parts], format="csr"),
            np.vstack([part.embedding for part in parts]),
            np.vstack([part.meanings for part in parts]),
        )


class Traits(NamedTuple):
    """What is known of each document by itself. `languages` numbers the language of each."""

    latent: Array
    doc_topic: Array
    vectors: Array | None
    languages: Array

    def take(self, rows: Array) -> "Traits":
        vectors = None if self.vectors is None else self.vectors[rows]
        return Traits(self.latent[rows], self.doc_topic[rows], vectors, self.languages[rows])

    @property
    def parts(self) -> list[Array]:
        shares = self.doc_topic.astype(np.float32)  # A model's may be signed.
        parts = [unit_rows(self.latent), np.copysign(np.sqrt(np.abs(shares)), shares)]
        return parts if self.vectors is None else [*parts, unit_rows(self.vectors)]


def unit_rows(rows: Array) -> Array:
    lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
    return np.asarray(rows / lengths, np.float32)


def _main_axes(rows: Array, count: int) -> Array:
    """Columns: the directions in which the rows reach farthest."""
    axes = np.linalg.eigh((rows.T @ rows).astype(float))[1]
    return np.ascontiguousarray(axes[:, ::-1][:, :count], np.float32)


def _nearest(points: Array, landmarks: Array) -> tuple[Array, Array]:
    """The positions of the landmarks near each point, and their cosines.

    The landmarks stand in random groups, and each group gives its nearest. Those are nearly the
    nearest of all, and are found several times faster.
    """
    n_groups, size, width = landmarks.shape
    likeness = (points @ landmarks.reshape(-1, width).T).reshape(-1, n_groups, size)
    places = likeness.argmax(axis=2)
    cosines = np.take_along_axis(likeness, places[:, :, None], axis=2)[:, :, 0]
    return places + size * np.arange(n_groups), cosines


@dataclass(frozen=True, eq=False)
class Embedder:
    """Places a document by its vector, its latent dimensions, its topics and its neighbours.

    This is how the documents that have no label help: those in one cluster come to look alike.
    Each language's mean is taken away, so that a language is not itself a theme.

    Attributes:
        landmarks: Groups by members by numbers: a sample of the documents, as points.
        values: Each landmark's point, moved towards its neighbours.
        graph_points: Each landmark's place in the neighbour graph.
    """

    means: list[Array]
    meaning_axes: Array
    landmarks: Array
    values: Array
    graph_points: Array
    axes: Array

    @classmethod
    def fit(
        cls, traits: Traits, usable: Array, n_languages: int, graph: "NeighbourGraph | None"
    ) -> "Embedder":
        """Learn from the documents at the rows `usable`, and from the graph of a sample of them."""
        rows = usable[spread_sample(len(usable), LANDMARKS)] if graph is None else graph.sample.rows
        points = np.zeros((len(rows), 0), np.float32) if graph is None else graph.points
        seen = traits.take(usable)
        members = seen.languages == np.arange(n_languages)[:, None]
        sizes = members.sum(axis=1, keepdims=True, dtype=np.float32)
        # One more than their number, or a language's only document would be left with nothing.
        means = [members @ part / (sizes + 1) for part in seen.parts]

        n_groups = min(max(len(rows) // _LEAST_IN_A_GROUP, 1), NEIGHBOURS)
        order = np.random.default_rng(0).permutation(len(rows))
        order = order[: len(rows) - len(rows) % n_groups]
        sample, empty = traits.take(rows[order]), np.zeros((0, 0), np.float32)
        meaning_axes = empty
        if sample.vectors is not None:
            centred = sample.parts[2] - means[2][sample.languages]
            meaning_axes = _main_axes(centred, _MEANING_DIMENSIONS)
        embedder = cls(means, meaning_axes, empty, empty, empty, empty)

        own = embedder._points(sample)[0]
        landmarks = own.reshape(n_groups, -1, own.shape[1])
        embedder = replace(embedder, landmarks=landmarks, values=own, graph_points=points[order])
        smoothed, placed = embedder._smoothed(own)
        joined = np.hstack([unit_rows(smoothed), GRAPH_WEIGHT * placed])
        return replace(embedder, values=smoothed, axes=_main_axes(joined, _EMBEDDING_DIMENSIONS))

    def _points(self, traits: Traits) -> tuple[Array, Array]:
        """Each document's own point, and the part of it that is its meaning."""
        pairs = zip(traits.parts, self.means, strict=False)
        latent, topics, *vectors = (part - mean[traits.languages] for part, mean in pairs)
        meanings = np.zeros((len(latent), self.meaning_axes.shape[1]), np.float32)
        if vectors:  # A new document may come without one, and then its words must do.
            meanings = unit_rows(vectors[0] @ self.meaning_axes)
        of_latent, of_topics = BESIDE_VECTORS if meanings.shape[1] else BY_WORDS
        joined: list[Array] = [
            meanings,
            of_latent * unit_rows(latent),
            of_topics * unit_rows(topics),
        ]
        return unit_rows(np.hstack(joined)), meanings

    def _smoothed(self, points: Array) -> tuple[Array, Array]:
        """The points, moved towards the landmarks near them, and their places in the graph."""
        moved = (1 - NEIGHBOUR_SHARE) * points
        placed = np.zeros((len(points), self.graph_points.shape[1]), np.float32)
        for first in range(0, len(points), SIZES.feature_block_rows):
            block = slice(first, first + SIZES.feature_block_rows)
            near, cosines = _nearest(points[block], self.landmarks)
            moved[block] += NEIGHBOUR_SHARE * self.values[near].mean(axis=1)
            weights = np.exp(_SHARPNESS * cosines)[:, None, :]
            placed[block] = (weights @ self.graph_points[near])[:, 0]
        return moved, unit_rows(placed)

    def transform(self, words: "csr_matrix", traits: Traits) -> Features:
        points, meanings = self._points(traits)
        smoothed, placed = self._smoothed(points)
        joined = np.hstack([unit_rows(smoothed), GRAPH_WEIGHT * placed])
        return Features(words, unit_rows(joined @ self.axes), meanings)
