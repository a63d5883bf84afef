"""The mixture of unigrams (Nigam, McCallum, Thrun and Mitchell 2000): one topic a document."""

from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.memory import require_memory
from themery.core.model import TopicModel
from themery.core.parts.common import FitPart
from themery.inference.checkpoints import Checkpoints
from themery.inference.transform import with_proportions
from themery.kernels.mixture import sweep_documents
from themery.kernels.simd import aligned_zeros, padded
from themery.models.base import TopicEstimator
from themery.models.mixture.part import MixturePart, responsibilities
from themery.models.validation import non_negative, prior, whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


STARTING_SWEEPS = 30
# With this much prior, a document is all its own words, and an empty one has the topics' sizes.
PRIOR_SUM = 1e-6


@dataclass
class Mixture:
    """One run of EM. `word_weights` is words by topics; it and `sizes` include their priors."""

    counts: "csr_matrix"
    beta: float
    word_weights: Array = field(init=False)
    sizes: Array = field(init=False)
    trace: list[float] = field(default_factory=list)

    def m_step(self, chances: Array) -> None:
        self.word_weights = self.counts.T @ chances + self.beta
        self.sizes = 1 + chances.sum(axis=0)

    def step(self) -> None:
        """Record the log posterior, which never falls, and improve on it."""
        log_words = np.log(self.word_weights / self.word_weights.sum(axis=0))
        chances, likelihood = responsibilities(self.counts, log_words, self.sizes)
        priors = np.log(self.sizes / self.sizes.sum()).sum() + self.beta * log_words.sum()
        self.trace.append(likelihood + float(priors))
        self.m_step(chances)

    def has_converged(self, tolerance: float) -> bool:
        trace = self.trace
        return len(trace) > 1 and abs(trace[-1] - trace[-2]) < tolerance * abs(trace[-1])

    def best_of(self, starts: list["Start"], n_topics: int, workers: Workers) -> "Mixture":
        """The likeliest of this run and of one step from each start; the earliest, in a tie."""
        runs = [Mixture(self.counts, self.beta) for _ in starts]

        def score(place: int) -> None:
            runs[place].m_step(starts[place].topics[:, None] == np.arange(n_topics))
            runs[place].step()

        workers.run(score, range(len(starts)))
        return max((run for run in (self, *runs) if run.trace), key=lambda run: run.trace[-1])

    def state(self, starts: int) -> dict[str, Array]:
        """A checkpoint, once so many starts have been tried."""
        progress = {"trace": np.array(self.trace), "starts": np.array([starts])}
        return {"word_weights": self.word_weights, "sizes": self.sizes, **progress}

    def restore(self, state: dict[str, Array]) -> int:
        """Go back to a checkpoint. Returns how many starts it had tried."""
        self.word_weights, self.sizes = state["word_weights"], state["sizes"]
        self.trace = state["trace"].tolist()
        return int(state["starts"][0])


class Start:
    """Topics for EM to begin from. On its own EM sticks, since each document favours its own."""

    def __init__(self, counts: "csr_matrix", n_topics: int, beta: float, seed: list[int]) -> None:
        rng, (n_documents, n_words) = np.random.default_rng(seed), counts.shape
        lengths, width = np.asarray(counts.sum(axis=1), np.int64).ravel(), padded(n_topics)
        self._documents = (counts.indptr, counts.indices, counts.data, lengths, float(beta))
        self._rng, self.topics = rng, rng.integers(n_topics, size=n_documents)
        table = np.zeros((n_words, width), np.int64)
        np.add.at(table, (counts.indices, self.topics.repeat(np.diff(counts.indptr))), counts.data)
        logs = aligned_zeros(table.size)
        logs[:] = np.log(table.ravel() + beta)
        members, tokens = np.bincount(self.topics, minlength=n_topics), table.sum(axis=0)
        self._state = (self.topics, members, tokens, table, logs, aligned_zeros(width))

    def sweep(self) -> None:
        stream = self._rng.integers(2**64, dtype=np.uint64)
        sweep_documents(*self._documents, stream, *self._state)


@dataclass(eq=False, repr=False)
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

    n_components: int = 20
    _: KW_ONLY
    topic_word_prior: float = 0.1
    n_chains: int = 5
    max_iter: int = 100
    tol: float = 1e-4
    random_state: Any = 0
    n_jobs: int | None = None
    cluster: Any = None

    def _fit(self, corpus: Corpus, seed: int, workers: Workers, monitor: Monitor) -> TopicModel:
        beta = float(prior("topic_word_prior", self.topic_word_prior)[0])
        passes, tolerance = whole_number("max_iter", self.max_iter), non_negative("tol", self.tol)
        n_topics, n_chains = int(self.n_components), whole_number("n_chains", self.n_chains)
        cells = n_topics * (len(corpus) + 2 * len(corpus.vocabulary)) * min(n_chains, workers.count)
        require_memory(24 * cells, "This fit", "Ask for fewer topics or words.")
        rows = np.flatnonzero(corpus.lengths)
        # Sorted documents would give each topic in turn to whatever subject comes first.
        rows = rows[np.random.default_rng(seed).permutation(len(rows))]
        counts = corpus.counts[rows]
        settings = n_topics, n_chains, beta, passes, tolerance, seed
        checkpoints = Checkpoints(monitor, counts.indptr, counts.indices, counts.data, settings)
        best, tried = Mixture(counts.astype(np.float64), beta), 0
        if self._first_topics is not None:
            best.m_step(self._first_topics.proportions(rows))
            tried = n_chains
        elif state := checkpoints.load():
            tried = best.restore(state)
        with checkpoints.saving_if_stopped():
            for first in range(tried, n_chains, workers.count):
                numbers = range(first, min(first + workers.count, n_chains))
                starts = [Start(counts, n_topics, beta, [seed, number]) for number in numbers]
                for sweep in range(STARTING_SWEEPS):
                    workers.run(Start.sweep, starts)
                    done = first * STARTING_SWEEPS + sweep * len(starts)
                    monitor.advance("Finding topics", done, n_chains * STARTING_SWEEPS)
                best = best.best_of(starts, n_topics, workers)
                checkpoints.offer(best.state(numbers.stop).copy)
            while len(best.trace) < passes and not best.has_converged(tolerance):
                best.step()
                checkpoints.offer(best.state(n_chains).copy)
                monitor.advance("Refining the topics", len(best.trace), passes)
        fit = FitPart(
            sweeps=len(best.trace),
            converged=best.has_converged(tolerance),
            trace=np.array(best.trace) / len(corpus.words),
        )
        weights = np.ascontiguousarray(best.word_weights.T, np.float32)
        sizes = best.sizes * (PRIOR_SUM / best.sizes.sum())
        parts = {"mixture": MixturePart(topic_word_prior=beta), "fit": fit}
        model = TopicModel.without_proportions(corpus, weights, sizes, parts)
        return with_proportions(model, corpus, workers, monitor)
