"""Documents under Dirichlet topics: their proportions, and the evidence lower bound."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import digamma, gammaln

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.e_step import EStep, EStepResult, StoppingRule
from themery.inference.finding import STAGE
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# A weight this close to the prior, as a share of it, adds nothing to the bound.
_AT_PRIOR = 1e-4


def divergence(word_topic: Array, beta: float) -> float:
    """Σ_k KL(Dir λ_k ‖ Dir β), where λ is words by topics."""

    def terms(weights: Array, prior: float) -> float:
        weights = np.maximum(weights, 1e-30, dtype=np.float64)
        rises = gammaln(weights) - gammaln(prior)
        return float(np.sum((weights - prior) * digamma(weights) - rises))

    moved = word_topic[np.abs(word_topic - beta) > _AT_PRIOR * beta]
    totals = word_topic.sum(axis=0, dtype=np.float64)
    return terms(moved, beta) - terms(totals, len(word_topic) * beta)


def e_step(
    model: TopicModel,
    matrix: "csr_matrix",
    workers: Workers,
    monitor: Monitor,
    scoring: bool = False,
) -> EStepResult:
    """The E-step for every row of a matrix, under a variational model's topics."""
    part = model.parts["variational"]
    step = EStep(matrix, model.n_topics, workers, partial(monitor.advance, STAGE))
    words = step.words_of(step.all_rows)
    word_topic = np.empty(model.word_weights.shape[::-1])
    word_topic[words] = model.word_weights[:, words].T
    step.expect(words, word_topic, model.word_weights.sum(axis=1, dtype=np.float64))
    stopping = StoppingRule(int(part["max_rounds"]), float(part["tolerance"]))
    return step.run(step.all_rows, model.doc_prior, stopping, scoring=scoring)


def topic_terms(model: TopicModel) -> float:
    """What the topics add to the bound of any documents."""
    return -divergence(model.word_weights.T, model.parts["fit"]["topic_word_prior"])


def infer_documents(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    return e_step(model, corpus.counts, workers, monitor).counts, corpus.lengths
