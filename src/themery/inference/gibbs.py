"""Fitting by Gibbs sampling: chains run to a schedule, and the best one makes the model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.matching import match_topics
from themery.core.model import Part, TopicModel
from themery.inference.chain import Chain
from themery.inference.checkpoints import Checkpoints, State
from themery.inference.priors import learn_by_fixed_point, learn_by_slice
from themery.inference.proportions import with_proportions
from themery.inference.routes import Routes
from themery.inference.schedule import ROUND, Schedule
from themery.runtime.memory import release_freed_memory, require_memory
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class Progress(NamedTuple):
    """How far a chain has come. Every field is an array, so that a checkpoint can hold it."""

    topics: Array
    choices: Array
    alpha: Array
    beta: Array
    sweeps: Array
    trace: Array  # The log joint for each token, after each round.
    converged: Array
    word_weights: Array  # Averaged over the samples; empty until the chain has ended.


@dataclass
class GibbsFit:
    """One fit. `routes` and `groups` are `Chain`'s; `start` gives a chain's first topics.

    `parts` join the model before its documents are folded in, which a `languages` part affects.
    """

    corpus: Corpus
    alpha: Array
    beta: float
    schedule: Schedule
    seed: int
    n_chains: int = 1
    routes: Routes | None = None
    groups: Array | None = None
    start: Callable[[np.random.Generator], Array] | None = None
    parts: dict[str, Part] = field(default_factory=dict)
    _ended: list[Progress] = field(default_factory=list)

    def run(self, workers: Workers, monitor: Monitor, identity: object = None) -> TopicModel:
        """`identity` stands for whatever else decides the result, to tell checkpoints apart."""
        corpus = self.corpus
        cells = len(self.alpha) * (
            (20 + 4 * self.n_chains) * len(corpus.vocabulary) + 12 * len(corpus)
        )
        require_memory(cells + 30 * len(corpus.words), "This fit", "Ask for fewer topics or words.")
        release_freed_memory()
        fixed_by = (self.alpha, self.beta, self.schedule, self.seed, self.n_chains, identity)
        checkpoints = Checkpoints(monitor, corpus.words, corpus.offsets, corpus, *fixed_by)
        self._ended = _unpacked(checkpoints.load() or {})
        if self._ended:
            sweeps = sum(int(chain.sweeps[0]) for chain in self._ended)
            monitor.note(f"Resuming from the checkpoint, after {sweeps:,} sweeps.")
        unfinished = (
            self._ended.pop() if self._ended and not self._ended[-1].word_weights.size else None
        )

        with checkpoints.saving_if_stopped():
            while len(self._ended) < self.n_chains:
                self._ended.append(self._run_chain(unfinished, workers, monitor, checkpoints))
                checkpoints.offer(partial(_packed, list(self._ended)))
                unfinished = None
                release_freed_memory()
            return self._model(workers, monitor)

    def _beginning(self, seed: int) -> Progress:
        rng, n_tokens = np.random.default_rng(seed), len(self.corpus.words)
        topics = (
            self.start(rng)
            if self.start
            else rng.integers(len(self.alpha), size=n_tokens, dtype=np.uint16)
        )
        nothing = np.zeros(0)
        zero = np.zeros(1, np.int64)
        return Progress(
            topics, nothing, self.alpha, np.array([self.beta]), zero, nothing, zero, nothing
        )

    def _run_chain(
        self, resumed: Progress | None, workers: Workers, monitor: Monitor, checkpoints: Checkpoints
    ) -> Progress:
        corpus, schedule, number = self.corpus, self.schedule, len(self._ended)
        seed = int(np.random.SeedSequence([self.seed, number]).generate_state(1, np.uint64)[0])
        begun = resumed or self._beginning(seed)
        alpha, beta, trace = begun.alpha, float(begun.beta[0]), begun.trace.tolist()
        chain = Chain(
            corpus,
            begun.topics,
            alpha,
            beta,
            workers,
            seed=seed,
            routes=self.routes,
            choices=begun.choices if begun.choices.size else None,
            groups=self.groups,
        )
        chain.sweeps = int(begun.sweeps[0])
        del begun
        mean_length = len(corpus.words) / np.count_nonzero(chain.group_counts.sizes)
        stop, converged = schedule.max_sweeps, False
        summed, n_summed = np.zeros(0, np.float32), 0

        def report() -> None:
            total = stop if converged else schedule.expected_sweeps(chain.sweeps)
            before = sum(int(ended.sweeps[0]) for ended in self._ended)
            left = self.n_chains - number
            monitor.advance("Finding topics", before + chain.sweeps, before + total * left)

        def progress(word_weights: Array) -> Callable[[], Progress]:
            snapshot = chain.snapshot()
            rest = (alpha, [beta], [chain.sweeps], trace, [int(converged)])
            arrays = [np.array(value) for value in rest]
            return lambda: Progress._make([*chain.in_corpus_order(snapshot), *arrays, word_weights])

        while chain.sweeps < stop:
            sizes = chain.word_counts.roots[:, : len(alpha)].sum(axis=0) + 1
            chain.set_priors(*schedule.cooled(chain.sweeps, alpha, beta, mean_length, sizes))
            chain.sweep(report)
            if chain.sweeps % ROUND == 0 or chain.sweeps == stop:
                alpha, beta, log_joint = self._look(chain, alpha, beta)
                trace.append(log_joint / len(corpus.words))
                if not converged and schedule.has_converged(trace):
                    stop, converged = min(stop, chain.sweeps + schedule.sampling_sweeps), True
            if schedule.is_sample(chain.sweeps, stop):
                counts = chain.edge_counts()
                summed = (
                    np.add(summed, counts, out=summed) if n_summed else counts.astype(np.float32)
                )
                n_summed += 1
            elif chain.sweeps % ROUND == 0 and not (n_summed or converged):
                checkpoints.offer(partial(_packed, list(self._ended), progress(np.zeros(0))))
        summed /= n_summed
        return progress(chain.routes.word_weights(summed, beta))()

    def _look(self, chain: Chain, alpha: Array, beta: float) -> tuple[Array, float, float]:
        """Learn the priors from the chain's state, and score it under them."""
        schedule = self.schedule
        chain.group_counts.forget_history()
        documents, words = chain.group_counts.evidence(), chain.word_counts.evidence()
        if chain.sweeps >= schedule.burn_in:
            learnt = (
                documents if schedule.learn_alpha else None,
                words if schedule.learn_beta else None,
            )
            if schedule.learning == "slice":
                rng = np.random.default_rng([chain.seed, chain.sweeps, 1])
                alpha, beta = learn_by_slice(alpha, beta, *learnt, rng)
            else:
                alpha, beta = learn_by_fixed_point(alpha, beta, *learnt)
        return (
            alpha,
            beta,
            documents.log_joint(alpha) + words.log_joint(beta) + chain.log_constants(),
        )

    def _model(self, workers: Workers, monitor: Monitor) -> TopicModel:
        corpus, n_samples = self.corpus, self.schedule.n_samples
        best = max(self._ended, key=lambda chain: chain.trace[-n_samples:].mean())
        assignments: Part = {"topics": best.topics, "beta": float(best.beta[0])}
        if best.choices.any():
            assignments["routes"] = best.choices
        if self.groups is not None:
            assignments["groups"] = self.groups
        fit: Part = {
            "sweeps": int(best.sweeps[0]),
            "converged": bool(best.converged[0]),
            "log_likelihood": float(best.trace[-1]),
            "trace": best.trace,
            "burn_in": self.schedule.burn_in,
            "topic_word_prior": float(best.beta[0]),
        }
        parts = {"assignments": assignments, "fit": fit, **self.parts}
        if self.n_chains > 1:
            parts["chains"] = compare_chains(best, self._ended, self.schedule.burn_in)
        model = TopicModel(
            corpus.vocabulary,
            list(range(len(best.alpha))),
            best.word_weights,
            np.zeros((len(corpus), len(best.alpha)), np.float32),
            best.alpha,
            corpus.lengths,
            corpus.word_counts,
            kind="lda",
            parts=parts,
        )
        return with_proportions(model, corpus, workers, monitor)


def compare_chains(best: Progress, chains: list[Progress], burn_in: int) -> Part:
    """Split R̂ of the log joint, and how far each topic is from its match in each other chain."""
    others = [chain for chain in chains if chain is not best]
    settled = min(len(chain.trace) for chain in chains) - burn_in // ROUND
    return {
        "log_likelihoods": np.array([chain.trace[-1] for chain in chains]),
        "r_hat": split_r_hat(
            np.array([chain.trace[len(chain.trace) - settled :] for chain in chains])
        ),
        "distances": np.array([match_topics(best.word_weights, o.word_weights)[2] for o in others]),
    }


def split_r_hat(traces: Array) -> float | None:
    """Gelman and Rubin's statistic on each trace's two halves; None when it is undefined."""
    half = traces.shape[1] // 2
    if half < 2:
        return None
    halves = np.concatenate([traces[:, -2 * half : -half], traces[:, -half:]])
    within, between = halves.var(axis=1, ddof=1).mean(), halves.mean(axis=1).var(ddof=1)
    return float(np.sqrt((half - 1) / half + between / within)) if within > 0 else None


def _packed(ended: list[Progress], running: Callable[[], Progress] | None = None) -> State:
    chains = [*ended, running()] if running else ended
    return {
        f"{number}.{name}": array
        for number, chain in enumerate(chains)
        for name, array in chain._asdict().items()
    }


def _unpacked(state: State) -> list[Progress]:
    numbers = range(len(state) // len(Progress._fields))
    return [Progress._make(state[f"{n}.{name}"] for name in Progress._fields) for n in numbers]
