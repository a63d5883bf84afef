"""Latent Dirichlet allocation (Blei, Ng and Jordan 2003)."""

from typing import Any

from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.models.sampled import SampledEstimator
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class LDA(SampledEstimator):
    """Latent Dirichlet allocation, fitted by collapsed Gibbs sampling.

    Args:
        n_components: The number of topics.
        doc_topic_prior: α for each topic: one number, or one for each. Left out, it is learnt.
        topic_word_prior: β. Left out, it is learnt.
        max_sweeps: The most passes over the tokens; 2,000 by default.
        tol: The fit has converged when 30 sweeps raise the log likelihood by less than this
            share. With 0 it runs exactly `max_sweeps` sweeps.
        burn_in: The first sweeps, in which large priors cool to their own values.
        n_samples, lag: The topics are the mean of the last `n_samples` states, `lag` sweeps apart.
        n_chains: Independent runs. The likeliest is kept, and `model_.parts["chains"]` compares.
        prior_learning: "fixed-point" finds the likeliest priors; "slice" samples them.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.

    Example:
        >>> lda = LDA(n_components=2).fit([["cat", "dog"], ["tax", "law"], ["dog", "cat"]])
        >>> lda.transform([["cat"]]).shape
        (1, 2)
    """

    kind = "lda"

    def __init__(
        self,
        n_components: int = 20,
        *,
        doc_topic_prior: Any = None,
        topic_word_prior: float | None = None,
        max_sweeps: int | None = None,
        tol: float | None = None,
        burn_in: int | None = None,
        n_samples: int = 5,
        lag: int = 10,
        n_chains: int = 1,
        prior_learning: str = "fixed-point",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.max_sweeps = max_sweeps
        self.tol = tol
        self.burn_in = burn_in
        self.n_samples = n_samples
        self.lag = lag
        self.n_chains = n_chains
        self.prior_learning = prior_learning
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        return self._gibbs_fit(corpus, seed).run(workers, monitor)
