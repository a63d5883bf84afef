"""Nanoseconds for each token in each Gibbs sweep, beside the other samplers.

Every peer runs once on the first corpus. Only those within 1.5x of the fastest there run on the
others, and only the fastest is repeated for a median.
"""

import statistics

import themery
from benchmarks.harness import Bench, Table
from benchmarks.peers.samplers import Run, Samplers

SWEEPS = 30
_CONTENDER = 1.5


def _median(runs: list[Run]) -> Run:
    return Run(*map(statistics.median, zip(*runs, strict=True)))


def run(bench: Bench) -> None:
    columns = ["Corpus", "Topics", "Threads", "Themery", "Fastest peer", "Its time", "Ratio"]
    table = Table(
        f"Nanoseconds a token a sweep, over the first {SWEEPS} sweeps",
        [*columns, "Our likelihood", "Best peer's", "Other peers"],
    )
    contenders: dict[tuple[int, int], list[str]] = {}
    for name in bench.chosen("20newsgroups", "ap", "imdb"):
        samplers = Samplers(themery.read(bench.path(f"{name}.parquet"), text="text"))
        scale = 1e9 / SWEEPS / len(samplers.corpus.words)
        for setting in [(topics, threads) for topics in (20, 100, 500) for threads in (1, 2)]:
            samplers.themery(*setting, 1, 0)  # Loads the kernels.
            ours = _median([samplers.themery(*setting, SWEEPS, seed) for seed in range(bench.runs)])
            names = contenders.get(setting, samplers.peers)
            peers = {peer: samplers.peers[peer](*setting, SWEEPS, 0) for peer in names}
            fastest = min(peers, key=lambda peer: peers[peer].seconds)
            cut = _CONTENDER * peers[fastest].seconds
            contenders.setdefault(setting, [peer for peer in peers if peers[peer].seconds <= cut])
            again = [samplers.peers[fastest](*setting, SWEEPS, s) for s in range(1, bench.runs)]
            theirs = peers[fastest] = _median([peers[fastest], *again])
            others = [f"{p} {r.seconds * scale:.0f}" for p, r in peers.items() if p != fastest]
            table.row(
                name,
                *setting,
                ours.seconds * scale,
                fastest,
                theirs.seconds * scale,
                f"{theirs.seconds / ours.seconds:.1f}x",
                f"{ours.log_likelihood:.3f}",
                f"{max(peer.log_likelihood for peer in peers.values()):.3f}",
                ", ".join(others),
            )
