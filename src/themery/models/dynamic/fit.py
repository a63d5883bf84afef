"""The dynamic topic model (Blei and Lafferty 2006), by EM from one static fit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.memory import require_memory
from themery.core.model import TopicModel
from themery.core.parts.common import FitPart
from themery.inference.checkpoints import Checkpoints
from themery.inference.e_step import EStep, StoppingRule
from themery.kernels.dynamic import improve_paths
from themery.models.dynamic.drift import Drift, Paths
from themery.models.dynamic.part import TimePart
from themery.models.dynamic.timeline import UNDATED, Timeline
from themery.models.dynamic.transform import by_period
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# A word gets its own path in a topic when the static fit gave the topic this much of it.
_LEAST_TOKENS = 0.5
_FIRST_VARIANCE = 5.0
_STARTING_DRIFT, _DRIFT_RANGE = 0.05, (1e-6, 5.0)
_NEWTON_STEPS, _DRIFT_ROUNDS = 2, 4


class SmoothedPaths(NamedTuple):
    chances: Array
    log_posterior: float
    freedom: float


def step_precisions(middles: Array, variance: float) -> Array:
    """The precision of each step of the walk. A longer step may go further."""
    return np.append(1 / _FIRST_VARIANCE, 1 / (variance * np.diff(middles)))


def smooth_paths(
    counts: Array, base: Array, precisions: Array, paths: Array, n_steps: int
) -> SmoothedPaths:
    """Move one topic's `paths` (float64, periods by words) toward the likeliest, in place."""
    chances, inverses, steps = np.empty((3, *paths.shape))
    scratch = (inverses, steps, np.empty((2, len(base))))
    counts = np.ascontiguousarray(counts, np.float64)
    return SmoothedPaths(
        chances, *improve_paths(counts, base, precisions, n_steps, paths, chances, *scratch)
    )


class EMState(NamedTuple):
    """How far a fit has come. Every field is an array, so that a checkpoint can hold it."""

    words: Array
    word_counts: Array
    base: Array
    alpha: Array
    beta: Array
    word_topic: Array
    shifts: Array
    tokens: Array
    variance: Array
    trace: Array


@dataclass(frozen=True)
class DynamicFit:
    """One fit. `variance` is that of a period's step in a word's log weight; None to learn it."""

    corpus: Corpus
    timeline: Timeline
    variance: float | None
    max_passes: int
    tol: float
    workers: Workers
    monitor: Monitor

    def run(self, start: Callable[[], TopicModel], identity: object) -> TopicModel:
        """`start` makes the static fit, and `identity` stands for whatever decides that."""
        corpus, periods = self.corpus, self.timeline.periods_of(self.corpus)
        groups = dict(by_period(periods, corpus.lengths))
        filled = np.array([period for period in groups if period != UNDATED])
        fixed_by = (self.timeline.edges, self.variance, self.max_passes, self.tol, identity)
        checkpoints = Checkpoints(self.monitor, corpus.words, corpus.offsets, periods, *fixed_by)
        if saved := checkpoints.load():
            state = EMState._make(saved[name] for name in EMState._fields)
            self.monitor.note(f"Resuming from the checkpoint, after {len(state.trace):,} passes.")
        else:
            state = self._initial_state(start(), len(filled))

        def report(*_: int) -> None:
            self.monitor.advance("Following the topics", len(state.trace), self.max_passes)

        paths = Paths(state.words, state.word_counts, len(corpus.vocabulary))
        step = EStep(corpus.counts, len(state.alpha), self.workers, report)
        with checkpoints.saving_if_stopped():
            checkpoints.offer(state._asdict)
            while len(state.trace) < self.max_passes and not self._has_converged(state.trace):
                drift = Drift(self.timeline, filled, paths, state.word_topic, state.shifts)
                state = self._m_step(state, drift, *_e_step(state, drift, step, groups), report)
                checkpoints.offer(state._asdict)

        drift = Drift(self.timeline, filled, paths, state.word_topic, state.shifts)
        tokens = np.zeros((len(self.timeline.labels), len(state.alpha)), np.float32)
        tokens[filled] = state.tokens
        fit = FitPart(
            sweeps=len(state.trace),
            converged=self._has_converged(state.trace),
            trace=state.trace,
            topic_word_prior=float(state.beta[0]),
        )
        time = TimePart(**drift.as_part(), variance=float(state.variance[0]), tokens=tokens)
        weights = np.array(state.word_topic.T, np.float32, order="C")
        return TopicModel.without_proportions(
            corpus, weights, state.alpha, {"fit": fit, "time": time}
        )

    def _has_converged(self, trace: Array) -> bool:
        return len(trace) > 2 and bool(abs(trace[-1] - trace[-2]) < self.tol * abs(trace[-1]))

    def _initial_state(self, static: TopicModel, n_periods: int) -> EMState:
        beta = static.parts["fit"]["topic_word_prior"]
        used = static.word_weights - beta >= _LEAST_TOKENS
        used[np.arange(len(used)), static.word_weights.argmin(axis=1)] = False  # For the last path.
        paths = Paths(np.nonzero(used)[1].astype(np.int32), used.sum(axis=1), used.shape[1])
        cells = n_periods * int(paths.offsets[-1])
        needed = 24 * cells + 48 * used.size + 20 * self.corpus.n_tokens
        require_memory(needed, "This fit", "Ask for longer periods, or fewer topics or words.")
        word_topic = np.ascontiguousarray(static.word_weights.T)
        return EMState(
            paths.words,
            paths.counts,
            np.log(paths.summed(word_topic)),
            static.doc_prior,
            np.array([beta]),
            word_topic,
            np.zeros((n_periods, paths.offsets[-1]), np.float32),
            np.zeros((n_periods, len(used))),
            np.array([_STARTING_DRIFT if self.variance is None else self.variance]),
            np.zeros(0),
        )

    def _m_step(
        self,
        state: EMState,
        drift: Drift,
        counts: Array,
        word_topic: Array,
        bound: float,
        report: Callable[[], None],
    ) -> EMState:
        """The likeliest paths for these counts, and the variance that would have led to them."""
        offsets, middles = drift.paths.offsets, self.timeline.middles[drift.filled]
        variance, shifts = float(state.variance[0]), state.shifts.copy()
        before, after = (drift.paths.summed(each) for each in (state.word_topic, word_topic))
        shifts += np.log(before / after).astype(np.float32)
        levels = np.log(after) - state.base
        n_topics = len(state.alpha)
        moved, freedom = np.zeros((2, n_topics))

        def follow(topic: int) -> None:
            span = slice(offsets[topic], offsets[topic + 1])
            paths = shifts[:, span] + levels[span]
            precisions = step_precisions(middles, variance)
            found = smooth_paths(
                counts[:, span], state.base[span], precisions, paths, _NEWTON_STEPS
            )
            paths -= levels[span]
            moved[topic] = np.sum((np.diff(paths, axis=0) ** 2).sum(axis=1) / np.diff(middles))
            freedom[topic] = found.freedom
            # Scaled so that a word which keeps its share has no shift, where float16 is finest.
            scales = (after[span] * np.exp(paths)).sum(axis=1, keepdims=True) / after[span].sum()
            shifts[:, span] = paths - np.log(scales)

        # The first counts say most about the variance, so it is worth going over them again.
        is_first = self.variance is None and not len(state.trace)
        for _ in range(_DRIFT_ROUNDS if is_first else 1):
            for first in range(0, n_topics, 4 * self.workers.count):
                self.workers.run(follow, range(n_topics)[first : first + 4 * self.workers.count])
                report()
            if self.variance is None and freedom.sum() > 0:
                variance = float(np.clip(moved.sum() / freedom.sum(), *_DRIFT_RANGE))
        trace = np.append(state.trace, bound / self.corpus.n_tokens)
        tokens = np.add.reduceat(counts, offsets[:-1], axis=1, dtype=np.float64)
        return state._replace(
            word_topic=word_topic,
            shifts=shifts,
            tokens=tokens,
            variance=np.array([variance]),
            trace=trace,
        )


def _e_step(
    state: EMState, drift: Drift, step: EStep, groups: dict[int, Array]
) -> tuple[Array, Array, float]:
    """The expected tokens of each path in each period, of each word in all, and the bound."""
    paths, beta, bound = drift.paths, float(state.beta[0]), 0.0
    sums, word_topic = np.zeros(state.word_topic.shape), np.full(state.word_topic.shape, beta)
    counts, undated = np.zeros(state.shifts.shape, np.float32), paths.summed(word_topic)
    for period, rows in groups.items():
        words = np.sort(step.words_of(rows))
        step.fix(words, drift.word_probabilities(period, words))
        result = step.run(rows, state.alpha, StoppingRule(), learning=True, scoring=True)
        step.add_counts(result, sums)
        found, sums[words] = sums[words], 0
        word_topic[words] += found
        bound += result.bound
        if period == UNDATED:
            undated += paths.summed(found, words)
        else:
            counts[np.searchsorted(drift.filled, period)] = paths.summed(found, words)
    # Tokens with no date, and the prior's, go to the periods in which their word is expected.
    for topic in range(len(state.alpha)):
        span = slice(*paths.offsets[topic : topic + 2])
        sizes = counts[:, span].sum(axis=1, keepdims=True) + 1e-9
        shares = sizes * np.exp(state.shifts[:, span])
        counts[:, span] += shares * (undated[span] / shares.sum(axis=0))
    return counts, word_topic.astype(np.float32), bound
