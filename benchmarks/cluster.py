"""A fit on two Dask workers of this machine, beside the same fit on two threads.

The goal is 85% of the threads' speed at 200 million tokens. For another size or length, run
`python -m benchmarks.cluster --tokens 50000000 --sweeps 30`.
"""

import argparse
import time
from contextlib import suppress

import numpy as np

import themery
from benchmarks.harness import Bench, Table
from benchmarks.scale import TOPICS, Stages, Stopwatch, zipfian
from tests.loopback import Loopback
from themery.core.errors import Cancelled
from themery.inference import finding
from themery.inference.gibbs.grid import block_count

TOKENS, SWEEPS, GOAL = 200_000_000, 50, 0.85


class _UntilProportions(Stopwatch):
    """Stops a fit once its topics are found, and keeps the chain's last state."""

    def advance(self, stage: str, done: int, total: int) -> None:
        if stage == finding.STAGE:
            raise Cancelled
        super().advance(stage, done, total)

    def save_checkpoint(self, state: dict[str, np.ndarray]) -> None:
        self.state = state


def timed_fit(
    corpus: themery.Corpus, sweeps: int, proportions: bool, **where: object
) -> tuple[Stages, list[np.ndarray]]:
    """The seconds of each stage, and the arrays that were found."""
    watch = Stopwatch() if proportions else _UntilProportions()
    lda, began = themery.LDA(TOPICS, max_sweeps=sweeps, tol=0, **where), time.perf_counter()
    with suppress(Cancelled):
        lda.fit(corpus, monitor=watch)
    first, last, ended = watch.reports[0], watch.reports[-1], time.perf_counter()
    stages = Stages(ended - began, first - began, last - first, ended - last)
    if proportions:
        return stages, [lda.model_.word_weights, lda.model_.doc_weights]
    return stages, list(watch.state.values())


def bytes_passed(client: object) -> int:
    """What the workers have sent each other."""

    def sent() -> int:
        from themery.cluster.peer import Peer

        return Peer.bytes_sent

    return sum(client.run(sent).values())


def compare(n_tokens: int, sweeps: int, proportions: bool = True) -> None:
    corpus = zipfian(n_tokens)
    title = f"{sweeps} sweeps of {corpus.n_tokens:,} generated tokens, {TOPICS} topics"
    table = Table(title, ["On", "In all, s", "Before", "Sweeps", "After"])
    with Loopback(2) as cluster:
        places = {"two threads": {"n_jobs": 2}, "two workers": {"cluster": cluster.address}}
        for where in places.values():
            timed_fit(zipfian(100_000), 1, proportions, **where)  # Loads the kernels.
        before, stages, found = bytes_passed(cluster.client), [], []
        for name, where in places.items():
            own, arrays = timed_fit(corpus, sweeps, proportions, **where)
            table.row(name, *own)
            stages.append(own)
            found.append(arrays)
        traffic = (bytes_passed(cluster.client) - before) / (2 * sweeps)

    here, there = stages
    table.row("workers' speed", *(f"{a / b:.0%}" for a, b in zip(here, there, strict=True)))
    assert all(np.array_equal(a, b) for a, b in zip(*found, strict=True))
    wait = (there.sweeping - here.sweeping) / (sweeps * block_count(corpus.n_tokens))
    print(
        f"\nThe same bits. The goal is {GOAL:.0%}. A diagonal took {wait * 1e3:.1f} ms longer on "
        f"the workers, and each passed on {traffic / 1e6:.1f} MB in a sweep."
    )


def run(bench: Bench) -> None:
    compare(TOKENS, SWEEPS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster")
    parser.add_argument("--tokens", type=int, default=TOKENS)
    parser.add_argument("--sweeps", type=int, default=SWEEPS)
    parser.add_argument("--no-proportions", action="store_true", help="stop once topics are found")
    arguments = parser.parse_args()
    compare(arguments.tokens, arguments.sweeps, not arguments.no_proportions)
