"""The E-step of the logistic-normal model: a Gaussian around each document's mode.

Scores have one coordinate for each topic and sum to zero, so that no topic is the reference.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.core.sizes import SIZES
from themery.kernels.correlated_e_step import MEMORY, SCRATCH_ROWS, count_words, find_modes
from themery.kernels.correlated_hessian import WORDS_AT_ONCE, measure_curvature
from themery.kernels.simd import aligned_zeros, padded
from themery.runtime.blas import single_threaded_blas
from themery.runtime.chunks import split_by_cost
from themery.runtime.workers import Workers

_TASKS_EACH = 16
_LEAST_WEIGHT = 1e-12


def centred(matrix: Array) -> Array:
    """The covariance of scores once their mean over the topics is taken away."""
    matrix = matrix - matrix.mean(axis=0)
    return np.asarray(matrix - matrix.mean(axis=1, keepdims=True))


def padded_rows(rows: Array) -> Array:
    """Rows as the kernels take them: float32, aligned, and in whole vectors."""
    wide = aligned_zeros((len(rows), padded(rows.shape[1])))
    wide[:, : rows.shape[1]] = rows
    return wide


def _entries(matrix: Any) -> tuple[Array, Array, Array]:
    indices, data = (np.asarray(each, np.int32) for each in (matrix.indices, matrix.data))
    return matrix.indptr.astype(np.int64), indices, data


@dataclass(frozen=True, eq=False)
class Topics:
    """What a document's scores are found from.

    Attributes:
        word_topic: Words by topics, from `padded_rows`. A word's row may have any scale.
        precision: The scores' inverse covariance, from `padded_rows`.
        least_precision: Its least eigenvalue.
        log_determinant: Of the precision.
    """

    word_topic: Array
    precision: Array
    least_precision: float
    log_determinant: float

    @classmethod
    def of(cls, word_topic: Array, covariance: Array) -> "Topics":
        """`word_topic` is padded, and becomes this object's own; `covariance` is centred."""
        n_topics = len(covariance)
        # The scores' sum changes no share. Any variance does for it, and cancels from the evidence.
        usual = np.trace(covariance) / (n_topics - 1) if n_topics > 1 else 1
        with single_threaded_blas():
            variances, axes = np.linalg.eigh(covariance + usual / n_topics)
            precision = (axes / variances) @ axes.T
        np.maximum(word_topic, np.float32(_LEAST_WEIGHT), out=word_topic)
        return cls(word_topic, padded_rows(precision), 1 / variances[-1], -np.log(variances).sum())


class Moments(NamedTuple):
    """Sums over the documents.

    Attributes:
        evidence: Laplace's estimate of their log probability.
        spread: Of H⁻¹, the covariance of a document's scores given its words.
        response: Of (diag θ − θθᵀ) H⁻¹, weighted: how its shares answer a pull on its scores.
    """

    evidence: float
    spread: Array
    response: Array

    def plus(self, more: "Moments") -> "Moments":
        evidence, spread = self.evidence + more.evidence, self.spread + more.spread
        return Moments(evidence, spread, self.response + more.response)


class Posteriors:
    """The scores of the documents in a count matrix, with their shares and their topics' tokens."""

    def __init__(self, counts: Any, n_topics: int, workers: Workers) -> None:
        self._counts, self._n_topics, self._workers = counts, n_topics, workers
        self._offsets, self._words, self._copies = _entries(counts)
        self._shape = counts.shape[0], padded(n_topics)
        self.scores, self.shares, self.expected = (aligned_zeros(self._shape) for _ in range(3))
        self._heights = np.zeros(counts.shape[0])
        self._lower = np.tri(n_topics, dtype=bool)
        sizes = np.diff(self._offsets) + n_topics
        self.spans = split_by_cost(
            sizes * (padded(n_topics) // 16) * (n_topics + 60), SIZES.correlated_task
        )

    def batches(self) -> list[list[slice]]:
        """The spans, in lots that the threads finish in a small part of a second."""
        step = _TASKS_EACH * self._workers.count
        return [self.spans[first : first + step] for first in range(0, len(self.spans), step)]

    def _given(self, span: slice, topics: Topics) -> tuple[Array, Array, Array, Array, Array]:
        offsets = self._offsets[span.start : span.stop + 1]
        return offsets, self._words, self._copies, topics.word_topic, topics.precision

    def find_modes(self, span: slice, topics: Topics, means: Array, tolerance: float) -> int:
        """Move these documents' scores to their modes. `means` is the span's own, padded."""
        given = self._given(span, topics)
        room = padded(int(np.diff(given[0]).max()))
        scratch = aligned_zeros((SCRATCH_ROWS, self._shape[1])), np.zeros((2, MEMORY), np.float32)
        lists = np.empty(room, np.int64), aligned_zeros((3, room))
        found = self.scores[span], self.shares[span], self.expected[span], self._heights[span]
        return find_modes(*given, means, tolerance, *lists, *scratch, *found)

    def measure(
        self, span: slice, topics: Topics, weights: Array | None = None, every: int = 1
    ) -> Moments:
        """The moments of documents that are at their modes, from the H of one in `every`."""
        n_topics, width, heights = self._n_topics, self._shape[1], self._heights[span]
        rows, squares = aligned_zeros((WORDS_AT_ONCE, width)), aligned_zeros((4, width, width))
        found = self.shares[span], self.expected[span]
        own = np.zeros(0) if weights is None else weights[span]
        least = topics.least_precision / 4
        given = self._given(span, topics)
        log_determinants = measure_curvature(*given, *found, own, least, rows, squares, every)
        scale = len(heights) / len(heights[::every])
        volumes = len(heights) * topics.log_determinant - scale * log_determinants
        spread, response = scale * squares[2:, :n_topics, :n_topics].astype(np.float64)
        spread = np.where(self._lower, spread, spread.T)
        return Moments(heights.sum() + volumes / 2, spread, response)

    @cached_property
    def _by_word(self) -> tuple[Array, Array, Array, list[slice]]:
        offsets, rows, copies = _entries(self._counts.tocsc())
        costs = (np.diff(offsets) + 1) * (self._shape[1] // 4 + 16)
        return offsets, rows, copies, split_by_cost(costs, SIZES.correlated_task)

    def word_tokens(self, topics: Topics) -> Array:
        """Words by topics, padded: the expected tokens."""
        offsets, rows, copies, spans = self._by_word
        tokens = aligned_zeros(topics.word_topic.shape)

        def count(span: slice) -> None:
            own = offsets[span.start : span.stop + 1]
            count_words(own, rows, copies, topics.word_topic[span], self.shares, tokens[span])

        self._workers.run(count, spans)
        return tokens
