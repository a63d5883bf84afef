"""What the classifier sees of a document: its weighted words, and where it lies among the rest."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from themery.core.arrays import Array
from themery.core.sizes import SIZES

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

TOPIC_WEIGHT = 0.5
NEIGHBOURS = 10
NEIGHBOUR_SHARE = 0.6
ROUNDS = 2

_LANDMARKS = 5000
_LEAST_IN_A_GROUP = 25


@dataclass(frozen=True, eq=False)
class Features:
    """A unit row of each kind for each document, in float32."""

    words: "csr_matrix"
    embedding: Array

    def take(self, rows: Array) -> "Features":
        return Features(self.words[rows], self.embedding[rows])

    def followed_by(self, other: "Features") -> "Features":
        from scipy.sparse import vstack

        words = vstack([self.words, other.words], format="csr")
        return Features(words, np.vstack([self.embedding, other.embedding]))


def _unit_rows(rows: Array) -> Array:
    lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
    return np.asarray(rows / lengths, np.float32)


def _parts(latent: Array, doc_topic: Array) -> list[Array]:
    shares = doc_topic.astype(np.float32)  # A model's may be signed.
    return [_unit_rows(latent), np.copysign(np.sqrt(np.abs(shares)), shares)]


def _joined(parts: list[Array], means: list[Array], languages: Array) -> Array:
    latent, topics = (_unit_rows(p - m[languages]) for p, m in zip(parts, means, strict=True))
    return _unit_rows(np.hstack([latent, TOPIC_WEIGHT * topics]))


def _smoothed(points: Array, landmarks: Array, values: Array) -> Array:
    """Move each point towards the `values` of the landmarks near it.

    The landmarks stand in random groups, and each group gives its nearest. Those are nearly the
    nearest of all, and are found several times faster.
    """
    n_groups, size, width = landmarks.shape
    moved = (1 - NEIGHBOUR_SHARE) * points
    for first in range(0, len(points), SIZES.feature_block_rows):
        block = slice(first, first + SIZES.feature_block_rows)
        likeness = (points[block] @ landmarks.reshape(-1, width).T).reshape(-1, n_groups, size)
        nearest = values[np.arange(n_groups), likeness.argmax(axis=2)]
        moved[block] += NEIGHBOUR_SHARE * nearest.mean(axis=1)
    return moved


@dataclass(frozen=True, eq=False)
class Embedder:
    """Places a document by its latent dimensions, its topics and its neighbours.

    This is how the documents that have no label help: those in one cluster come to look alike.
    Each language's mean is taken away, so that a language is not itself a theme.
    """

    means: list[Array]
    landmarks: Array
    values: Array

    @classmethod
    def fit(cls, latent: Array, doc_topic: Array, languages: Array, n_languages: int) -> "Embedder":
        """Learn from documents that have words. `languages` numbers the language of each."""
        parts = _parts(latent, doc_topic)
        members = languages == np.arange(n_languages)[:, None]
        sizes = members.sum(axis=1, keepdims=True, dtype=np.float32)
        # One more than their number, or a language's only document would be left with nothing.
        means = [members @ part / (sizes + 1) for part in parts]
        count = min(len(latent), _LANDMARKS)
        n_groups = min(max(count // _LEAST_IN_A_GROUP, 1), NEIGHBOURS)
        rows = np.random.default_rng(0).permutation(len(latent))[: count - count % n_groups]
        points = _joined([part[rows] for part in parts], means, languages[rows])
        values = landmarks = points.reshape(n_groups, -1, points.shape[1])
        for _ in range(ROUNDS - 1):
            values = _smoothed(points, landmarks, values).reshape(landmarks.shape)
        return cls(means, landmarks, values)

    def transform(self, latent: Array, doc_topic: Array, languages: Array) -> Array:
        points = _joined(_parts(latent, doc_topic), self.means, languages)
        return _unit_rows(_smoothed(points, self.landmarks, self.values))
