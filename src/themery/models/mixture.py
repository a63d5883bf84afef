"""The mixture of unigrams (Nigam, McCallum, Thrun and Mitchell 2000)."""

from typing import Any

import numpy as np

from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.checkpoints import Checkpoints
from themery.inference.mixture import PRIOR_SUM, STARTING_SWEEPS, Mixture, Start
from themery.inference.proportions import with_proportions
from themery.models.base import TopicEstimator
from themery.models.settings import non_negative, prior, whole_number
from themery.runtime.memory import require_memory
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class MixtureOfUnigrams(TopicEstimator):
    """One topic for each document, which suits titles, tweets and survey answers.

    `transform` gives the chance that each topic is the document's.

    Args:
        n_components: The number of topics.
        topic_word_prior: β, the smoothing of each topic's words.
        n_chains: Independent starts. EM takes the likeliest to convergence.
        max_iter: The most passes of EM.
        tol: EM has converged when a pass changes the log posterior by less than this share.
        random_state: The seed. One seed gives one result, on any number of threads.
        n_jobs: Threads; all the cores by default.
        cluster: A Dask client or address, for new documents. The fit runs on this machine.

    Example:
        >>> tokens = [["cat", "dog"], ["tax", "law"]] * 5
        >>> int(MixtureOfUnigrams(2).fit(tokens).transform([["cat", "dog"]]).max().round())
        1
    """

    kind = "mixture"

    def __init__(
        self,
        n_components: int = 20,
        *,
        topic_word_prior: float = 0.1,
        n_chains: int = 5,
        max_iter: int = 100,
        tol: float = 1e-4,
        random_state: Any = 0,
        n_jobs: int | None = None,
        cluster: Any = None,
    ) -> None:
        self.n_components = n_components
        self.topic_word_prior = topic_word_prior
        self.n_chains = n_chains
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.cluster = cluster

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        beta = float(prior("topic_word_prior", self.topic_word_prior)[0])
        passes, tolerance = whole_number("max_iter", self.max_iter), non_negative("tol", self.tol)
        n_topics, n_chains = int(self.n_components), whole_number("n_chains", self.n_chains)
        cells = n_topics * (len(corpus) + 2 * len(corpus.vocabulary)) * min(n_chains, workers.count)
        require_memory(24 * cells, "This fit", "Ask for fewer topics or words.")
        counts = corpus.counts[corpus.lengths > 0]
        # Sorted documents would give each topic in turn to whatever subject comes first.
        counts = counts[np.random.default_rng(seed).permutation(counts.shape[0])]
        settings = n_topics, n_chains, beta, passes, tolerance, seed
        checkpoints = Checkpoints(monitor, counts.indptr, counts.indices, counts.data, settings)
        best, tried = Mixture(counts.astype(np.float64), beta), 0
        if state := checkpoints.load():
            tried = best.restore(state)
        with checkpoints.saving_if_stopped():
            for first in range(tried, n_chains, workers.count):
                numbers = range(first, min(first + workers.count, n_chains))
                starts = [Start(counts, n_topics, beta, [seed, number]) for number in numbers]
                for sweep in range(STARTING_SWEEPS):
                    workers.run(Start.sweep, starts)
                    done = first * STARTING_SWEEPS + sweep * len(starts)
                    monitor.advance("Finding topics", done, n_chains * STARTING_SWEEPS)
                best = best.or_better(starts, n_topics, workers)
                checkpoints.offer(best.state(numbers.stop).copy)
            while len(best.trace) < passes and not best.has_converged(tolerance):
                best.step()
                checkpoints.offer(best.state(n_chains).copy)
                monitor.advance("Refining the topics", len(best.trace), passes)
        fit = {
            "sweeps": len(best.trace),
            "converged": best.has_converged(tolerance),
            "trace": np.array(best.trace) / len(corpus.words),
        }
        weights = np.ascontiguousarray(best.word_weights.T, np.float32)
        sizes = best.sizes * (PRIOR_SUM / best.sizes.sum())
        parts = {"mixture": {"topic_word_prior": beta}, "fit": fit}
        model = TopicModel.without_proportions(corpus, weights, sizes, parts)
        return with_proportions(model, corpus, workers, monitor)
