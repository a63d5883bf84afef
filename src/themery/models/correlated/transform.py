"""The topics of any documents under a correlated model."""

import numpy as np

from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.finding import STAGE, require_room_for_documents, scale_to_peaks
from themery.inference.regression.covariates import prior_means
from themery.models.correlated.e_step import Posteriors, Topics, padded_rows
from themery.models.correlated.part import CorrelationPart
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_TOLERANCE = 1e-5
_MARGIN = 1.05


def _backed(shares: Array, expected: Array) -> Array:
    """The shares, moved towards the words' own just enough that the prior alone wins no document.

    Only a document of a very few words is ever moved.
    """
    rows, leaders = np.arange(len(shares)), shares.argmax(axis=1)
    rows = rows[2 * expected[rows, leaders] < expected.max(axis=1)]
    mixes, own = shares[rows], normalise_rows(expected[rows])
    best = np.arange(len(rows))[:, None], own.argmax(axis=1, keepdims=True)
    ahead, behind = (mixes - mixes[best]).clip(0), own[best] - own
    needed = np.where(2 * own < own[best], ahead / (ahead + behind + 1e-30), 0)
    pull = (_MARGIN * needed.max(axis=1, keepdims=True)).clip(max=1)
    shares[rows] = mixes + pull * (own - mixes)
    return shares


def infer_documents(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    """Each document's tokens, divided as its shares are at the mode, and how many they are."""
    prior, n_topics = CorrelationPart.of(model), model.n_topics
    require_room_for_documents(32 * len(corpus) * (n_topics + 16))
    word_topic = padded_rows(model.topic_word.T)
    corpus = scale_to_peaks(word_topic, corpus)
    topics = Topics.of(word_topic, prior.covariance)
    means = padded_rows(prior_means(prior.design, prior.coefficients, corpus, monitor))
    found = Posteriors(corpus.counts, n_topics, workers)
    found.scores[:] = means
    doc_weights = np.zeros((len(corpus), n_topics), np.float32)

    def find(span: slice) -> None:
        found.find_modes(span, topics, means[span], _TOLERANCE)
        shares = _backed(found.shares[span, :n_topics], found.expected[span, :n_topics])
        doc_weights[span] = shares * corpus.lengths[span, None]

    for batch in found.batches():
        workers.run(find, batch)
        monitor.advance(STAGE, batch[-1].stop, len(corpus))
    return doc_weights, corpus.lengths
