"""The time to a finished textbook LDA, beside 1,000 sweeps of tomotopy.

Both have 50 topics, two threads, one seed, and the same tokens and fixed priors. Themery's time is
the whole of `fit`, with its default stopping rule and the documents' proportions. tomotopy's is its
sweeps alone. Themery may pass tomotopy's last likelihood late in burn-in, overshoot and then
settle, so both moments are given. A higher likelihood is better.

The parts, for `--only`, are `20newsgroups`, `ap`, and `imdb`, which runs only if it is named.
"""

import statistics
import time
from typing import Any

import numpy as np

import themery
from benchmarks.harness import Bench, Table
from benchmarks.peers.samplers import Clock, Samplers, fixed_prior_lda
from themery.inference.gibbs.schedule import ROUND

TOPICS, THREADS, SWEEPS = 50, 2, 1000


def _fit(corpus: Any, seed: int, target: float) -> tuple[float, float, float, float]:
    """The seconds to reach the target; then the finished fit's seconds, likelihood and sweeps."""
    lda = fixed_prior_lda(TOPICS, THREADS, SWEEPS, seed).set_params(tol=None, max_sweeps=None)
    clock, start = Clock(), time.perf_counter()
    fit = lda.fit(corpus, monitor=clock).model_.parts["fit"]
    seconds = time.perf_counter() - start
    sweeps_above = (np.flatnonzero(fit["trace"] >= target) + 1) * ROUND
    reached = min((clock.times.get(n, clock.times[-1]) for n in sweeps_above), default=np.inf)
    return reached - start, seconds, fit["log_likelihood"], fit["sweeps"]


def run(bench: Bench) -> None:
    ours = ["Themery passes it", "Times faster", "Themery finishes", "Times faster"]
    table = Table(
        "Seconds to a finished model (and its log likelihood for a token)",
        ["Corpus", "tomotopy", *ours, "Themery's sweeps"],
    )
    for name in bench.chosen("20newsgroups", "ap", if_named=["imdb"]):
        samplers = Samplers(themery.read(bench.path(f"{name}.parquet"), text="text"))
        samplers.warm_up(TOPICS)
        repeats = range(bench.runs)
        runs = [samplers.tomotopy(TOPICS, THREADS, SWEEPS, 0) for _ in repeats]
        theirs, target = map(statistics.median, zip(*runs, strict=True))
        fits = [_fit(samplers.corpus, 0, target) for _ in repeats]
        reached, finished, likelihood, sweeps = map(statistics.median, zip(*fits, strict=True))
        table.row(
            f"`{name}`",
            f"{theirs:.1f} ({target:.3f})",
            reached,
            f"{theirs / reached:.1f}x",
            f"{finished:.1f} ({likelihood:.3f})",
            f"{theirs / finished:.1f}x",
            int(sweeps),
        )
