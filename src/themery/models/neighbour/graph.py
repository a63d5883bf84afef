"""Which documents are alike: their nearest neighbours, and points smoothed over those."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, identity

from themery.cluster.shards import Shards
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.vocabulary import Vocabulary
from themery.inference.tfidf import tfidf
from themery.kernels.neighbour_graph import keep_largest, nearest_rows
from themery.kernels.simd import aligned_zeros, padded
from themery.models.neighbour.algebra import (
    centred,
    leading_components,
    principal_components,
    product,
    unit,
    widened,
    with_values,
)
from themery.models.neighbour.features import Sample, with_stems
from themery.runtime.blas import single_threaded_blas
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

STAGE = "Finding similar documents"
SAMPLE_SIZE = 20_000

# Vectors find truer neighbours than words do, so fewer of them are needed to outvote the false.
_NEIGHBOURS_BY_WORDS, _NEIGHBOURS_BY_VECTORS = 20, 12
_WORDS_IN_SIMILARITY, _WORDS_IN_POINTS = 1.5, 1.0
_SMOOTHING_STEPS = 3
_LEAST_COMPONENTS, _MOST_COMPONENTS = 96, 256
_LEAST_DIMENSIONS, _MOST_DIMENSIONS = 40, 128
# A task for a cluster is a whole number of blocks, so that each product is the same as here.
_ROWS_AT_ONCE, _ROWS_A_TASK = 256, 8 * 256
_WORDS_ASKED = 40
# The focus of a word that is in too few documents to tell, and how many pairs that guess is worth.
_USUAL_FOCUS, _USUAL_FOCUS_PAIRS, _LEAST_FOCUS = 0.15, 2, 0.01
_FOCUS_POWER = 0.5
_FIRST_GRAPH_WEIGHT, _FIRST_GRAPH_BESIDE_VECTORS = 0.8, 0.3


@dataclass(frozen=True)
class NeighbourGraph:
    """The nearest neighbours among a sample of a corpus. Make one with `neighbour_graph`.

    Attributes:
        sample: The documents. `sample.rows` has their positions in the corpus.
        neighbours: Documents by ranks: positions in the sample, nearest first.
        similarities: In line with `neighbours`; 0 where a document has no more of them.
        points: A unit row for each document, close to those of the documents on its theme.
    """

    sample: Sample
    neighbours: Array
    similarities: Array
    points: Array

    @cached_property
    def walk(self) -> csr_matrix:
        """One step of a random walk: `walk @ values` averages each document's neighbours."""
        return random_walk(self.neighbours, self.similarities)


def neighbour_graph(
    corpus: Corpus,
    workers: Workers,
    monitor: Monitor | None = None,
    *,
    n_topics: int = 20,
    size: int = SAMPLE_SIZE,
) -> NeighbourGraph:
    """Find which documents are alike, by their words and by the corpus's vectors if it has any.

    Nothing is random, and the threads change no bit. Time grows with the square of `size`.

    Args:
        corpus: The documents, of which at least one has words.
        workers: The threads.
        monitor: Receives the progress.
        n_topics: The points have enough dimensions to tell this many themes apart.
        size: The most documents to use. Empty ones and most copies are always left out.

    Returns:
        The graph of the sample.

    Example:
        >>> corpus = Corpus.from_tokens([["cat", "dog"], ["tax", "law"], ["dog", "pup"]])
        >>> with Workers(1) as workers:
        ...     int(neighbour_graph(corpus, workers).neighbours[0, 0])
        2
    """
    sample = Sample.of(corpus, size)
    return graph_of(sample, corpus.vocabulary, n_topics, workers, monitor or Monitor())


def graph_of(
    sample: Sample,
    vocabulary: Vocabulary,
    n_topics: int,
    workers: Workers,
    monitor: Monitor,
    client: Any = None,
    *,
    keeps_words: bool = False,
) -> NeighbourGraph:
    """`neighbour_graph`, for a sample that has been drawn. A Dask `client`'s workers search.

    With `keeps_words`, a graph of the words alone has a say in the points even beside vectors.
    That suits topics, which a single telling word can mark.
    """
    where = workers, monitor, client
    words = with_stems(sample.counts, vocabulary)
    with single_threaded_blas():
        # A first graph shows which words keep to a theme. The second gives those more weight.
        n_components = padded(min(max(2 * n_topics, _LEAST_COMPONENTS), _MOST_COMPONENTS))
        rough = _graph(sample, words, None, n_topics, padded(n_components // 2), *where)
        weights = _focus(words, rough.points, workers) ** np.float32(_FOCUS_POWER)
        words = tfidf(words, weights)
        graph = _graph(sample, words, sample.meanings, n_topics, n_components, *where)
        if sample.vectors is not None and (not keeps_words or sample.languages is not None):
            return graph
        # The two graphs' errors partly cancel.
        weight = _FIRST_GRAPH_WEIGHT if sample.vectors is None else _FIRST_GRAPH_BESIDE_VECTORS
        both = np.hstack([graph.points, np.float32(weight) * rough.points])
        return replace(graph, points=unit(principal_components(both, graph.points.shape[1])))


def nearest_neighbours(
    words: csr_matrix,
    meanings: Array | None,
    count: int,
    workers: Workers,
    monitor: Monitor | None = None,
    n_rows: int | None = None,
    client: Any = None,
) -> tuple[Array, Array]:
    """For the first `n_rows` rows or all, the `count` others with the largest dot products.

    Each row is its `words` and then its `meanings`. Returns positions and dot products.
    """
    n_rows = n_rows or words.shape[0]
    search = _Search(words, meanings, count)
    if client is None:
        return search.of_rows(slice(0, n_rows), workers, monitor)
    starts, found = range(0, n_rows, _ROWS_A_TASK), []
    spans = (slice(start, min(start + _ROWS_A_TASK, n_rows)) for start in starts)
    for result in Shards(client).map(_find_neighbours, spans, search):
        found.append(result)
        if monitor:
            monitor.advance(STAGE, len(found), len(starts))
    neighbours, similarities = zip(*found, strict=True)
    return np.concatenate(neighbours), np.concatenate(similarities)


class _Search:
    """All that it takes to find any row's `count` neighbours."""

    def __init__(self, words: csr_matrix, meanings: Array | None, count: int) -> None:
        by_word, telling = words.tocsc(), words.copy()
        # A long document's weakest words are the commonest, which cost the most and say the least.
        keep_largest(telling.indptr, telling.data, _WORDS_ASKED)
        telling.eliminate_zeros()
        self._rows = telling.indptr, telling.indices, telling.data
        self._columns = by_word.indptr, by_word.indices, by_word.data
        self._meanings, self._count, self._width = meanings, count, padded(words.shape[0])
        self._axes = None if meanings is None else widened(meanings.T)

    def of_rows(
        self, span: slice, workers: Workers, monitor: Monitor | None
    ) -> tuple[Array, Array]:
        """The neighbours of these rows, and their similarities."""
        n_rows = span.stop - span.start
        neighbours = np.zeros((n_rows, self._count), np.int32)
        similarities = np.zeros((n_rows, self._count), np.float32)

        def search(block: slice) -> None:
            first, end = span.start + block.start, span.start + block.stop
            if self._meanings is None:
                scores = aligned_zeros((1, self._width))
            else:
                scores = self._meanings[first:end] @ self._axes
            found = neighbours[block], similarities[block]
            nearest_rows(first, self._rows, self._columns, scores, *found)

        run_in_blocks(search, n_rows, _ROWS_AT_ONCE, workers, monitor, STAGE)
        return neighbours, similarities


def _find_neighbours(span: slice, search: _Search) -> tuple[Array, Array]:
    with single_threaded_blas():
        return search.of_rows(span, Workers(1), None)


def _graph(
    sample: Sample,
    words: csr_matrix,
    meanings: Array | None,
    n_topics: int,
    n_components: int,
    workers: Workers,
    monitor: Monitor,
    client: Any,
) -> NeighbourGraph:
    points = unit(leading_components(words, n_components, workers))
    count = _NEIGHBOURS_BY_WORDS
    if meanings is not None:
        # Languages share no words, so those would draw each language to topics of its own.
        count, trust = _NEIGHBOURS_BY_VECTORS, sample.word_trust if sample.languages is None else 0
        words = with_values(words, words.data * np.sqrt(_WORDS_IN_SIMILARITY * trust))
        both = np.hstack([meanings, np.float32(_WORDS_IN_POINTS * trust) * points])
        points = principal_components(both, max(n_components, _MOST_DIMENSIONS))
    # In a small sample, a theme has too few documents to fill a longer list.
    count = max(2, min(count, int(2 * np.sqrt(len(points) / n_topics)) + 2))
    neighbours, similarities = nearest_neighbours(
        words, meanings, count, workers, monitor, client=client
    )
    walk = random_walk(neighbours, similarities)
    for _ in range(_SMOOTHING_STEPS):
        points = centred(product(walk, points, workers))
    n_dimensions = min(max(n_topics, _LEAST_DIMENSIONS), _MOST_DIMENSIONS)
    points = unit(principal_components(points, n_dimensions))
    return NeighbourGraph(sample, neighbours, similarities, points)


def random_walk(neighbours: Array, similarities: Array) -> csr_matrix:
    """Each document's links to its neighbours and theirs to it, by rank, summing to 1."""
    n_rows, count = neighbours.shape
    weights = (similarities > 0) / np.sqrt(np.arange(1, count + 1, dtype=np.float32))
    offsets = np.arange(0, neighbours.size + 1, count)
    links = csr_matrix((weights.ravel(), neighbours.ravel(), offsets), (n_rows, n_rows))
    # A document with no neighbour stays where it is.
    links = links + links.T + identity(n_rows, np.float32, "csr") * np.float32(1e-3)
    totals = np.add.reduceat(links.data, links.indptr[:-1])
    return with_values(links, links.data / np.repeat(totals, np.diff(links.indptr)))


def _focus(words: csr_matrix, points: Array, workers: Workers) -> Array:
    """For each word, the mean cosine between two of the documents that have it."""
    holders = with_values(words, np.ones(words.nnz)).T.tocsr()
    sums, n_holders = product(holders, points, workers), np.diff(holders.indptr)
    cosines = np.einsum("ij,ij->i", sums, sums) - n_holders + _USUAL_FOCUS * _USUAL_FOCUS_PAIRS
    focus = cosines / (n_holders * (n_holders - 1.0) + _USUAL_FOCUS_PAIRS)
    return np.asarray(np.maximum(focus, _LEAST_FOCUS), np.float32)
