"""Whether a document's neighbours know anything about it that its topics do not.

In real text they do: they share a story, a thread or a finer theme. In documents that are truly
mixtures of the topics, as LDA assumes, they cannot, and a prior from them would only blur the mix.
"""

import numpy as np

from themery.core.arrays import spread_sample
from themery.inference.randomized_svd import orthonormal
from themery.inference.tfidf import inverse_document_frequency
from themery.models.neighbour.algebra import leading_components, product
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


def neighbours_add_nothing(sample: Sample, n_topics: int, workers: Workers) -> bool:
    """Pair documents by half of the vocabulary, and compare them on the other half.

    True if they share little more of it than they do on `n_topics` components of the other
    documents' LSI.
    """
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
        return True
    others = np.setdiff1d(np.arange(len(rows)), np.union1d(firsts, seconds))
    with single_threaded_blas():
        scores = leading_components(words[others], n_topics + _SPARE_COMPONENTS, workers)
        axes = orthonormal(product(hidden[others].T.tocsr(), scores[:, :n_topics], workers))
    predicted = np.sum(product(hidden[firsts], axes) * product(hidden[seconds], axes))
    return bool(shared <= _TELLING_RATIO * predicted)
