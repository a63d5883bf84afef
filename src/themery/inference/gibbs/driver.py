"""The one Gibbs loop: it sweeps to a schedule, tests convergence and averages the last states."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.inference.gibbs.schedule import ROUND, Schedule


class Sampler(ABC):
    """What a model supplies to `run_chain`."""

    # Whether to average every state from the first sample on, and not only one in `lag`.
    averages_every_sweep = False

    @abstractmethod
    def advance(self, stop: int, report: Callable[[int], None]) -> None:
        """Sweep until `stop` sweeps are done. Now and then, `report` how many are."""

    @abstractmethod
    def end_round(self) -> float:
        """Learn any priors from the state, and return its log likelihood for each token."""

    @abstractmethod
    def counts(self) -> Sequence[Array]:
        """The tables of whole numbers to average."""

    @abstractmethod
    def checkpoint(self, trace: Array) -> None:
        """Offer the state, and the trace so far, as a place to resume from."""


@dataclass(frozen=True)
class Samples:
    """What a chain found.

    Attributes:
        sums: Each of the sampler's tables, summed over the `n_samples` states.
        trace: The log likelihood for each token, after each round.
    """

    sums: list[Array]
    n_samples: int
    sweeps: int
    converged: bool
    trace: Array

    def means(self, table: int = 0, dtype: type = np.float32) -> Array:
        """One table's mean, rounded once."""
        means: Array = np.empty(self.sums[table].shape, dtype)
        np.divide(self.sums[table], self.n_samples, out=means, dtype=np.float64)
        return means

    def summary(self) -> dict[str, Any]:
        """The fields of a model's `fit` part that every chain has."""
        return {"sweeps": self.sweeps, "converged": self.converged, "trace": self.trace}


def run_chain(
    sampler: Sampler,
    schedule: Schedule,
    n_tokens: int,
    progress: Callable[[int, int], None],
    sweeps: int = 0,
    trace: Sequence[float] | Array = (),
) -> Samples:
    """Take a chain to its end.

    Args:
        n_tokens: A bound on any one count.
        progress: Takes the sweeps that are done and those expected. It may raise.
        sweeps, trace: How far a resumed chain had come.
    """
    trace = [float(value) for value in trace]
    stop = schedule.max_sweeps
    converged = False
    # Sums of whole numbers are exact, as those of float32 would not be past 2^24.
    most_samples = schedule.sampling_sweeps + 1
    if not sampler.averages_every_sweep:
        most_samples = min(schedule.n_samples, stop)
    dtype = np.int32 if n_tokens * most_samples < 2**31 else np.int64
    sums = [np.zeros(table.shape, dtype) for table in sampler.counts()]
    n_samples = 0

    def report(done: int) -> None:
        progress(done, stop if converged else schedule.expected_sweeps(done))

    while sweeps < stop:
        every_sweep = sampler.averages_every_sweep and n_samples > 0
        sweeps = sweeps + 1 if every_sweep else schedule.next_pause(sweeps, stop)
        sampler.advance(sweeps, report)
        if sweeps % ROUND == 0 or sweeps == stop:
            trace.append(sampler.end_round())
            if not converged and schedule.has_converged(trace):
                converged = True
                stop = min(stop, sweeps + schedule.sampling_sweeps)
        if every_sweep or schedule.is_sample(sweeps, stop):
            for total, table in zip(sums, sampler.counts(), strict=True):
                total += table
            n_samples += 1
        elif sweeps % ROUND == 0 and not (n_samples or converged):
            sampler.checkpoint(np.array(trace))
    return Samples(sums, n_samples, sweeps, converged, np.array(trace))
