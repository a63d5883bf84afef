"""The time to reach the log likelihood that tomotopy has after 1,000 sweeps.

Both have 50 topics, two threads and the same fixed priors. Themery follows its default schedule,
and its time runs from the call of `fit`.
"""

import statistics
import time
from typing import Any

import numpy as np

import themery
from benchmarks.harness import Bench, Table
from benchmarks.peers.samplers import Clock, Samplers, fixed_prior_lda
from themery.inference.schedule import ROUND

TOPICS, THREADS, SWEEPS = 50, 2, 1000


def _time_to_reach(target: float, corpus: Any, seed: int) -> tuple[float, float]:
    """Seconds and sweeps; infinite if the target is not reached."""
    for limit in (SWEEPS // 2, 2 * SWEEPS):  # The longer fit begins just as the shorter does.
        clock, start = Clock(), time.perf_counter()
        lda = fixed_prior_lda(TOPICS, THREADS, limit, seed).fit(corpus, monitor=clock)
        for reached in np.flatnonzero(lda.model_.parts["fit"]["trace"] >= target):
            sweeps = int(reached + 1) * ROUND
            return clock.times.get(sweeps, clock.times[-1]) - start, sweeps
    return np.inf, np.inf


def run(bench: Bench) -> None:
    table = Table(
        "To tomotopy's likelihood after 1,000 sweeps",
        ["Corpus", "Likelihood", "tomotopy, s", "Themery, s", "Our sweeps", "Ratio"],
    )
    for name in bench.chosen("20newsgroups", "ap", "imdb"):
        samplers = Samplers(themery.read(bench.path(f"{name}.parquet"), text="text"))
        samplers.themery(TOPICS, THREADS, 1, 0)  # Loads the kernels.
        seeds = range(bench.runs)
        theirs = [samplers.tomotopy(TOPICS, THREADS, SWEEPS, seed) for seed in seeds]
        their_seconds, target = map(statistics.median, zip(*theirs, strict=True))
        ours = [_time_to_reach(target, samplers.corpus, seed) for seed in seeds]
        seconds = statistics.median(seconds for seconds, _ in ours)
        sweeps = ", ".join(str(sweeps) for _, sweeps in ours)
        ratio = f"{their_seconds / seconds:.1f}x"
        table.row(name, f"{target:.3f}", their_seconds, seconds, sweeps, ratio)
