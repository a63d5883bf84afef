"""Supervised LDA (Blei and McAuliffe 2007)."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from hashlib import sha256
from typing import Any

import numpy as np

from themery.core.corpus import Corpus
from themery.core.errors import LimitError
from themery.core.memory import require_memory
from themery.core.model import TopicModel
from themery.core.parts.common import AssignmentsPart
from themery.inference.gibbs.schedule import Schedule
from themery.models.gibbs_base import SampledEstimator
from themery.models.supervised.base import PredictingEstimator
from themery.models.supervised.chain import SupervisedChain
from themery.models.supervised.predictor import Assigned, with_predictor
from themery.models.validation import prior
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

MAX_SUPERVISED_TOPICS = 1000

_PATIENT_TOKENS, _BURN_IN, _TOLERANCE = 200_000, 250, 2e-3


@dataclass(eq=False, repr=False)
class SupervisedLDA(PredictingEstimator, SampledEstimator):
    """Topics that also predict a number or a class for each document.

    Args:
        n_components: The number of topics.
        response: The metadata column to predict, when `fit` is given no `y`.
        response_type: "number" or "class". "auto" takes text and booleans as classes.
        unit: The column, such as the author, whose documents are not independent; or "none".
            "auto" looks for one within which the response is constant.
        response_variance: ρ, as a share of the response's variance. The smaller, the more the
            response shapes the topics.
        slant_variance: σ, the prior variance of a topic's slant, in the same units.
        cluster: A Dask client or address, for new documents. The fit runs on this machine.

    The other arguments are `LDA`'s. Past 200,000 tokens, `burn_in` is at most 250 by default, and
    `tol` is 0.002.

    Example:
        >>> reviews = [["dull", "slow"], ["witty", "warm"], ["slow", "dull"], ["warm", "witty"]]
        >>> model = SupervisedLDA(2).fit(reviews, ["bad", "good", "bad", "good"])
        >>> model.predict_proba([["witty"]]).shape
        (1, 2)
    """

    kind = "supervised"

    n_components: int = 20
    _: KW_ONLY
    response: str | None = None
    response_type: str = "auto"
    unit: str | None = "auto"
    response_variance: float = 0.1
    slant_variance: float = 1.0
    doc_topic_prior: Any = None
    topic_word_prior: float | None = None
    max_sweeps: int | None = None
    tol: float | None = None
    burn_in: int | None = None
    n_samples: int = 5
    lag: int = 10
    n_chains: int = 1
    prior_learning: str = "fixed-point"
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    @property
    def _fits_on_cluster(self) -> bool:
        return False

    def _shortened(self, schedule: Schedule) -> Schedule:
        """Sweeps cost twice LDA's, and a large corpus predicts about as well after half as many."""
        if self.burn_in is None:
            schedule = replace(schedule, burn_in=min(schedule.burn_in, _BURN_IN))
        return schedule if self.tol is not None else replace(schedule, tol=_TOLERANCE)

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        n_topics = int(self.n_components)
        if n_topics > MAX_SUPERVISED_TOPICS:
            raise LimitError(
                f"This model can have at most {MAX_SUPERVISED_TOPICS:,} topics, not {n_topics:,}."
            )
        noise = float(prior("response_variance", self.response_variance)[0])
        spread = float(prior("slant_variance", self.slant_variance)[0])
        fit, supervision = self.gibbs_fit(corpus, seed), self._supervision(corpus, seed)
        if len(corpus.words) > _PATIENT_TOKENS:
            fit.schedule = self._shortened(fit.schedule)
        targets, documents = supervision.targets, supervision.response.documents
        needed = len(corpus) * (64 * n_topics + 60 * targets.shape[1]) + 45 * len(corpus.words)
        require_memory(needed, "This fit", "Ask for fewer topics, or give fewer documents.")

        fit.chain_type = partial(
            SupervisedChain, targets=targets, documents=documents, noise=noise, spread=spread
        )
        fit.restarts = self._may_restart(fit)
        digest = sha256(targets.tobytes() + documents.tobytes()).hexdigest()
        model = fit.run(workers, monitor, (digest, noise, spread))
        # An edit that moved tokens would leave the slants stale, so the assignments are not kept.
        last = AssignmentsPart.of(model)
        beta = np.full(n_topics, last.beta)
        state = Assigned(corpus.token_rows(), corpus.words, last.topics, beta)
        model = model.without_part(AssignmentsPart)
        return with_predictor(model, corpus, state, supervision, workers, monitor)
