"""Whether a document's neighbours know anything about it that its topics do not.

In real text they do: they share a story, a thread or a finer theme. In documents that are truly
mixtures of the topics, as LDA assumes, they cannot, and a prior from them would only blur the mix.
"""

import numpy as np
from scipy.sparse import csr_matrix

from themery.core.arrays import Array, spread_sample
from themery.inference.randomized_svd import orthonormal
from themery.inference.tfidf import inverse_document_frequency
from themery.models.neighbour.algebra import centred, leading_components, product, unit
from themery.models.neighbour.features import Sample, sublinear_tfidf
from themery.models.neighbour.graph import nearest_neighbours
from themery.runtime.blas import single_threaded_blas
from themery.runtime.workers import Workers

_DOCUMENTS, _PAIRS = 3_000, 300
# More components than this would cost as much as the graph, and say no more.
_MOST_TOPICS = 128
_SPARE_COMPONENTS = 10
# Corpora drawn from LDA give 1.0 to 1.4, and samples of real posts and bills 2.4 to 6.5.
_TELLING_RATIO = 1.6
# Real texts of eight to twelve tokens give from 1.9, and shorter ones as little as mixtures do.
_TOO_SHORT, _SHORT, _SHORT_TELLING_RATIO = 7, 12, 1.4
# Short texts whose halves agree this well have one topic each, and the prior does them no harm.
_ONE_TOPIC_COSINE = 0.75


def neighbours_add_nothing(sample: Sample, n_topics: int, workers: Workers) -> bool:
    """Pair documents by half of the vocabulary, and compare them on the other half.

    True if they share little more of it than they do on `n_topics` components of the other
    documents' LSI. False if the documents are too short to tell.
    """
    if sample.mean_length <= _TOO_SHORT:
        return False
    is_short = sample.mean_length <= _SHORT
    rows = spread_sample(len(sample.rows), _DOCUMENTS)
    counts = sample.counts[np.random.default_rng(0).permutation(rows)]
    idf, n_topics = inverse_document_frequency(counts), min(n_topics, _MOST_TOPICS)
    words, by_rarity = sublinear_tfidf(counts, idf), np.argsort(idf, kind="stable")
    shown, hidden = words[:, by_rarity[::2]], words[:, by_rarity[1::2]]

    n_pairs = min(_PAIRS, len(rows) // 4)
    found, similarities = nearest_neighbours(shown, None, 1, workers, n_rows=n_pairs)
    firsts = np.flatnonzero(similarities[:, 0])
    seconds = found[firsts, 0]
    shared = hidden[firsts].multiply(hidden[seconds]).sum()
    if not shared:
        return not is_short
    others = np.setdiff1d(np.arange(len(rows)), np.union1d(firsts, seconds))
    with single_threaded_blas():
        scores = leading_components(words[others], n_topics + _SPARE_COMPONENTS, workers)
        axes = orthonormal(product(hidden[others].T.tocsr(), scores[:, :n_topics], workers))
    predicted = np.sum(product(hidden[firsts], axes) * product(hidden[seconds], axes))
    if shared > (_SHORT_TELLING_RATIO if is_short else _TELLING_RATIO) * predicted:
        return False
    if not is_short:
        return True
    return _agreement(shown[others], hidden[others], scores[:, :n_topics]) < _ONE_TOPIC_COSINE


def _agreement(one: csr_matrix, other: csr_matrix, scores: Array) -> float:
    """The mean cosine of a document's two halves, on the components that have these scores."""
    has_both = (np.diff(one.indptr) > 0) & (np.diff(other.indptr) > 0)
    squares = np.maximum(np.einsum("ij,ij->j", scores, scores), 1e-12)
    sides = []
    for half in (one, other):
        axes = product(half.T.tocsr(), scores) / squares
        sides.append(centred(unit(product(half, axes))))
    first, second = sides
    return float(np.sum(first[has_both] * second[has_both]) / max(has_both.sum(), 1))
