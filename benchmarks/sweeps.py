"""Nanoseconds for each token in each Gibbs sweep, beside the other samplers.

Every exact sampler runs once on the first corpus. Only those within 1.2x of the fastest there run
on the others, and only the fastest is repeated for a median. topica's warp sampler makes a cheaper
and weaker step, so it stands apart with its likelihood; it is repeated where it is the fastest.
"""

import statistics
from collections.abc import Callable
from functools import partial

import themery
from benchmarks.harness import Bench, Table
from benchmarks.peers.samplers import Run, Samplers

SWEEPS = 30
_CONTENDER = 1.2


def _median(sample: Callable[[int], Run], runs: int, *done: Run) -> Run:
    results = [*done, *map(sample, range(len(done), runs))]
    return Run(*map(statistics.median, zip(*results, strict=True)))


def run(bench: Bench) -> None:
    ours_and_exact = ["Themery", "Fastest exact peer", "Ratio"]
    table = Table(
        f"Nanoseconds a token a sweep over {SWEEPS} sweeps (and the log likelihood after them)",
        ["Corpus", "Topics", "Threads", *ours_and_exact, "topica warp", "Ratio", "Other peers"],
    )
    contenders: dict[tuple[int, int], list[str]] = {}
    for name in bench.chosen("20newsgroups", "ap", "imdb"):
        samplers = Samplers(themery.read(bench.path(f"{name}.parquet"), text="text"))
        scale = 1e9 / SWEEPS / len(samplers.corpus.words)

        def shown(result: Run, scale: float = scale) -> str:
            return f"{result.seconds * scale:.1f} ({result.log_likelihood:.2f})"

        for setting in [(topics, threads) for topics in (20, 100, 500) for threads in (1, 2)]:
            samplers.themery(*setting, 1, 0)  # Loads the kernels.
            ours = _median(partial(samplers.themery, *setting, SWEEPS), bench.runs)

            names = contenders.get(setting, samplers.exact_peers)
            peers = {peer: partial(samplers.exact_peers[peer], *setting, SWEEPS) for peer in names}
            first = {peer: sample(0) for peer, sample in peers.items()}
            fastest = min(first, key=first.__getitem__)
            cut = _CONTENDER * first[fastest].seconds
            contenders.setdefault(setting, [peer for peer in first if first[peer].seconds <= cut])
            exact = _median(peers[fastest], bench.runs, first.pop(fastest))

            warp_sample = partial(samplers.topica, "warp", *setting, SWEEPS)
            warp = warp_sample(0)
            if warp.seconds < exact.seconds:
                warp = _median(warp_sample, bench.runs, warp)
            table.row(
                name,
                *setting,
                shown(ours),
                f"{fastest} {shown(exact)}",
                f"{exact.seconds / ours.seconds:.1f}x",
                shown(warp),
                f"{warp.seconds / ours.seconds:.1f}x",
                ", ".join(f"{peer} {shown(result)}" for peer, result in first.items()),
            )
