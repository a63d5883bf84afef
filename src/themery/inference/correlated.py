"""A correlated model's prior, and the topics of any documents under it."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.model import Part, TopicModel
from themery.inference.covariates import Covariate, prior_means
from themery.inference.laplace import Posteriors, Topics, widened
from themery.runtime.memory import require_memory
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_TOLERANCE = 1e-5
_MARGIN = 1.05


@dataclass(frozen=True, eq=False)
class Correlation:
    """What `model.parts["correlation"]` holds. Topics are in the model's order.

    Attributes:
        covariance: Topics by topics, of scores that sum to zero, about their expected values.
        coefficients: The intercept and each of the covariates' terms, by topics, on the scores.
        effects, errors, freedom: Terms by topics: the change of share for a unit of each term, its
            standard error, and that error's degrees of freedom.
    """

    covariance: Array
    coefficients: Array
    covariates: list[Covariate]
    effects: Array
    errors: Array
    freedom: Array

    @classmethod
    def of(cls, model: TopicModel) -> Self:
        """A model's part, checked because it may have come from a file."""
        if "correlation" not in model.parts:
            raise SettingError(
                f"This needs a correlated model, not one of the kind {model.kind!r}. Fit one with "
                "--model correlated (CorrelatedTopics in Python)."
            )
        part, topics = model.parts["correlation"], model.n_topics
        covariates = [Covariate(**each) for each in part["covariates"]]
        terms = sum(each.n_terms for each in covariates)
        shapes = dict.fromkeys(("effects", "errors", "freedom"), (terms, topics))
        shapes |= {"covariance": (topics, topics), "coefficients": (terms + 1, topics)}
        if any(np.shape(part[name]) != shape for name, shape in shapes.items()):
            raise SettingError("The model's correlations do not match its topics and covariates.")
        return cls(covariates=covariates, **{name: part[name] for name in shapes})

    def as_part(self) -> Part:
        return vars(self) | {"covariates": [asdict(each) for each in self.covariates]}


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
    prior, n_topics = Correlation.of(model), model.n_topics
    needed = 32 * len(corpus) * (n_topics + 16)
    require_memory(needed, "Finding these documents' topics", "Give fewer at a time.")
    word_topic = widened(model.topic_word.T)
    # Only a word's relative weights matter, and at this scale none of them underflows.
    peaks = word_topic.max(axis=1, keepdims=True)
    np.divide(word_topic, peaks, out=word_topic, where=peaks > 0)
    if not peaks.all():
        corpus = corpus.keep_tokens((peaks[:, 0] > 0)[corpus.words])
    topics = Topics.of(word_topic, prior.covariance)
    means = widened(prior_means(prior.covariates, prior.coefficients, corpus, monitor))
    found = Posteriors(corpus.counts, n_topics, workers)
    found.scores[:] = means
    doc_weights = np.zeros((len(corpus), n_topics), np.float32)

    def find(span: slice) -> None:
        found.climb(span, topics, means[span], _TOLERANCE)
        shares = _backed(found.shares[span, :n_topics], found.expected[span, :n_topics])
        doc_weights[span] = shares * corpus.lengths[span, None]

    for batch in found.batches():
        workers.run(find, batch)
        monitor.advance("Finding each document's topics", batch[-1].stop, len(corpus))
    return doc_weights, corpus.lengths
