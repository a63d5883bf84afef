"""The cost of one token in one Gibbs sweep of textbook LDA, over 30 sweeps from a random start.

All tools have the same tokens, and are given Σα = 5 and β = 0.01. No set-up or compiling is timed.
The log likelihood of a token after the sweeps is in brackets, and higher is better. Themery's first
sweeps [cool](models/sampler.md#the-course-of-a-fit) to those priors, which raises its likelihood.

The exact peers are tomotopy, MALLET and topica's sparse sampler. Each runs on AP with one thread,
and only those within 1.4 times the fastest there run in the other rows. tomotopy visits every topic
for every token, so it is left out above 500 topics. topica's warp sampler makes a cheaper and much
weaker step, so it stands apart: compare its likelihood as well as its time.

The parts, for `--only`, are `ap`, `20newsgroups`, and `imdb`, which runs only if it is named.
"""

import statistics
from collections.abc import Callable
from functools import partial

import themery
from benchmarks.harness import Bench, Table
from benchmarks.peers.samplers import Run, Samplers

SWEEPS = 30
TOPICS = (20, 100, 500, 1000, 2000)
_TOPICS_ON_TWO_THREADS = (20, 100, 500)
_CONTENDER = 1.4
# tomotopy visits every topic, so past this many it cannot catch up with the sparse samplers.
_MOST_FOR_TOMOTOPY = 500


def _median(sample: Callable[[int], Run], runs: int, *done: Run) -> Run:
    results = [*done, *map(sample, range(len(done), runs))]
    return Run(*map(statistics.median, zip(*results, strict=True)))


def _measure(
    bench: Bench, samplers: Samplers, setting: tuple[int, int], names: list[str]
) -> tuple[Run, Run, dict[str, Run]]:
    """The runs of Themery, of warp, and of the named peers from the fastest on."""
    samplers.warm_up(setting[0])
    ours = _median(partial(samplers.themery, *setting, SWEEPS), bench.runs)

    peers = {peer: partial(samplers.exact_peers[peer], *setting, SWEEPS) for peer in names}
    exact = dict(sorted(((peer, sample(0)) for peer, sample in peers.items()), key=lambda p: p[1]))
    fastest = next(iter(exact))
    exact[fastest] = _median(peers[fastest], bench.runs, exact[fastest])

    warp_sample = partial(samplers.topica, "warp", *setting, SWEEPS)
    warp = warp_sample(0)
    if warp.seconds < exact[fastest].seconds:
        warp = _median(warp_sample, bench.runs, warp)
    return ours, warp, exact


def run(bench: Bench) -> None:
    ours_and_exact = ["Themery", "Fastest exact peer", "Ratio"]
    table = Table(
        f"Nanoseconds for a token in a sweep (and the log likelihood after {SWEEPS} sweeps)",
        ["Corpus", "Topics", "Threads", *ours_and_exact, "topica warp", "Ratio", "Other peers"],
    )
    contenders: dict[int, list[str]] = {}
    for name in bench.chosen("ap", "20newsgroups", if_named=["imdb"]):
        samplers = Samplers(themery.read(bench.path(f"{name}.parquet"), text="text"))
        scale = 1e9 / SWEEPS / len(samplers.corpus.words)

        def shown(result: Run, scale: float = scale) -> str:
            return f"{result.seconds * scale:.1f} ({result.log_likelihood:.2f})"

        settings = [(topics, 1) for topics in TOPICS]
        if name == "ap":
            settings += [(topics, 2) for topics in _TOPICS_ON_TWO_THREADS]
        for setting in settings:
            topics, _ = setting
            names = contenders.get(topics, list(samplers.exact_peers))
            if topics > _MOST_FOR_TOMOTOPY:
                names = [peer for peer in names if peer != "tomotopy"]
            ours, warp, exact = _measure(bench, samplers, setting, names)
            fastest, *others = exact
            cut = _CONTENDER * exact[fastest].seconds
            contenders.setdefault(topics, [peer for peer in exact if exact[peer].seconds <= cut])
            table.row(
                f"`{name}`",
                *setting,
                shown(ours),
                f"{fastest} {shown(exact[fastest])}",
                f"{exact[fastest].seconds / ours.seconds:.1f}x",
                shown(warp),
                f"{warp.seconds / ours.seconds:.1f}x",
                ", ".join(f"{peer} {shown(exact[peer])}" for peer in others),
            )
