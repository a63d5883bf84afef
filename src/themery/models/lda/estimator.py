"""Latent Dirichlet allocation (Blei, Ng and Jordan 2003)."""

from typing import Any

from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.models.lda.variational import VariationalEstimator
from themery.runtime.monitor import Monitor, PrintingMonitor
from themery.runtime.workers import Workers


class LDA(VariationalEstimator):
    """Latent Dirichlet allocation, fitted by collapsed Gibbs sampling or by variational Bayes.

    Args:
        n_components: The number of topics.
        doc_topic_prior: α for each topic: one number, or one for each. Left out, it is learnt.
        topic_word_prior: β. Left out, it is learnt.
        learning_method: "gibbs", or variational "batch" or "online". Left out, it is "gibbs",
            or "batch" if an argument that only variational Bayes takes is given.
        tol: The fit has converged when 30 sweeps change the log likelihood, or a pass the bound,
            by less than this share. With 0 it runs exactly `max_sweeps` or `max_iter`.
        verbose: Whether to print the progress of the sweeps or passes. It changes no result.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.
        cluster: A Dask client or a scheduler's address, among whose workers to share Gibbs
            sampling and new documents. Variational Bayes fits on this machine.

    Args for Gibbs sampling:
        max_sweeps: The most passes over the tokens; 2,000 by default.
        burn_in: The first sweeps, in which large priors cool to their own values.
        n_samples, lag: The topics are the mean of the last `n_samples` states, `lag` sweeps apart.
        n_chains: Independent runs. The likeliest is kept, and `model_.parts["chains"]` compares.
        prior_learning: "fixed-point" finds the likeliest priors; "slice" samples them.
        must_link, cannot_link: Lists of word lists: words to keep together, and to keep apart.
        seed_words: A list of words for each of the first topics, or a dict of them by name.
        merge_links: Whether must-links that share a word join. If not, they act as two senses.

    Args for variational Bayes, as in scikit-learn's `LatentDirichletAllocation`:
        max_iter: The most passes over the documents; 100 by default.
        batch_size: The documents in each online update; 128.
        learning_offset, learning_decay: Update i has the weight (offset + i) ** -decay; 10 and 0.7.
        total_samples: The documents that those given to `partial_fit` stand for; a million.
        evaluate_every, perp_tol: Find the perplexity after every so many passes, and stop when it
            changes by less than this; never, and 0.1.
        mean_change_tol, max_doc_update_iter: A document is done when a round changes its weights
            by less than this on average, or after so many rounds; 0.001 and 100. Left out,
            a long fit starts with 4 and reaches 100 as the topics form, which finds better ones.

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
        learning_method: str | None = None,
        max_sweeps: int | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        burn_in: int | None = None,
        n_samples: int = 5,
        lag: int = 10,
        n_chains: int = 1,
        prior_learning: str = "fixed-point",
        must_link: Any = None,
        cannot_link: Any = None,
        seed_words: Any = None,
        merge_links: bool = True,
        learning_decay: float | None = None,
        learning_offset: float | None = None,
        batch_size: int | None = None,
        total_samples: float | None = None,
        evaluate_every: int | None = None,
        perp_tol: float | None = None,
        mean_change_tol: float | None = None,
        max_doc_update_iter: int | None = None,
        verbose: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        cluster: Any = None,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.learning_method = learning_method
        self.max_sweeps = max_sweeps
        self.max_iter = max_iter
        self.tol = tol
        self.burn_in = burn_in
        self.n_samples = n_samples
        self.lag = lag
        self.n_chains = n_chains
        self.prior_learning = prior_learning
        self.must_link = must_link
        self.cannot_link = cannot_link
        self.seed_words = seed_words
        self.merge_links = merge_links
        self.learning_decay = learning_decay
        self.learning_offset = learning_offset
        self.batch_size = batch_size
        self.total_samples = total_samples
        self.evaluate_every = evaluate_every
        self.perp_tol = perp_tol
        self.mean_change_tol = mean_change_tol
        self.max_doc_update_iter = max_doc_update_iter
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cluster = cluster

    @property
    def _fits_on_cluster(self) -> bool:
        return not self.is_variational and super()._fits_on_cluster

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        if self._method() != "gibbs":
            return self._fit_variational(corpus, seed, workers, monitor)
        if self.verbose:
            monitor = PrintingMonitor(monitor)
        return self._run_with_links(self.gibbs_fit(corpus, seed), workers, monitor)
