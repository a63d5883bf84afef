"""Groups whose borders are drawn again by the documents' own words.

Smoothing over neighbours finds the themes, but blurs a document that lies between two of them.
A large group's words are known well enough to settle where it belongs.
"""

import numpy as np
from scipy.sparse import csr_matrix

from themery.core.arrays import Array
from themery.models.neighbour.algebra import product, unit
from themery.models.neighbour.features import Sample
from themery.models.neighbour.graph import NeighbourGraph
from themery.runtime.blas import single_threaded_blas
from themery.runtime.workers import Workers

_ROUNDS = 3
# Smaller groups, on average, say less by their words than the graph does.
_FEWEST_DOCUMENTS, _FEWEST_TOKENS = 30, 400
_NEIGHBOURS_SAY = 0.2
# Beside its words, a document's point counts for as much as so many tokens, within these bounds.
_POINT_TOKENS, _LEAST_BY_VECTORS, _MOST_POINT_WEIGHT = 3, 0.1, 0.4
# With no vectors, a short text's few words have had their say in its point already.
_SHORT, _SHORT_POINT_WEIGHT = 15, 1.4


def refined_groups(graph: NeighbourGraph, groups: Array, n_groups: int, workers: Workers) -> Array:
    """A few rounds of spherical k-means from these groups, on both tf-idf and points."""
    sample = graph.sample
    size = len(groups) / n_groups
    is_small = size < _FEWEST_DOCUMENTS or size * sample.mean_length < _FEWEST_TOKENS
    if is_small or sample.languages is not None:  # Words would part the languages.
        return groups
    weight = np.float32(_point_weight(sample))
    rows, ones = np.arange(len(groups)), np.ones(len(groups), np.float32)
    with single_threaded_blas():
        for _ in range(_ROUNDS):
            members = csr_matrix((ones, (groups, rows)), (n_groups, len(rows)))
            scores = _cosines(sample.words, members, groups, workers)
            scores += _NEIGHBOURS_SAY * (product(graph.walk, scores, workers) - scores)
            scores += weight * (graph.points @ unit(members @ graph.points).T)
            chosen = scores.argmax(axis=1)
            if len(np.unique(chosen)) < n_groups:
                break
            groups = chosen
    return groups


def _point_weight(sample: Sample) -> float:
    weight = _POINT_TOKENS / sample.mean_length
    if sample.vectors is not None:
        return min(max(weight, _LEAST_BY_VECTORS), _MOST_POINT_WEIGHT)
    return _SHORT_POINT_WEIGHT if sample.mean_length < _SHORT else weight


def _cosines(words: csr_matrix, members: csr_matrix, groups: Array, workers: Workers) -> Array:
    """Documents by groups. A document is left out of its own group, or it would never leave."""
    sums = (members @ words).toarray()
    squares = np.einsum("ij,ij->i", sums, sums)
    dots = product(words, sums.T, workers)
    rows = np.arange(len(groups))
    own = dots[rows, groups]
    cosines = dots / np.sqrt(np.maximum(squares, 1e-3))
    cosines[rows, groups] = (own - 1) / np.sqrt(np.maximum(squares[groups] - 2 * own + 1, 1e-3))
    return np.asarray(cosines)
