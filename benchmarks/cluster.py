"""The default model on two Dask workers of one machine, beside the same fit on two threads.

Both fit 100 topics to convergence, on 200 million tokens of [generated text](#beyond-memory), and
must give the same bits. The goal is 85% of the threads' speed. The client and the scheduler share
the two cores with the workers. For another size, run `python -m benchmarks.cluster TOKENS`.
"""

import sys

import numpy as np

from benchmarks.harness import Bench, Table
from benchmarks.scale import generated, load_kernels, timed_fit
from tests.loopback import Loopback
from themery.inference.gibbs.grid import block_count

TOKENS = 200_000_000


def bytes_passed(client: object) -> int:
    """What the workers have sent each other."""

    def sent() -> int:
        from themery.cluster.peer import Peer

        return Peer.bytes_sent

    return sum(client.run(sent).values())


def compare(n_tokens: int) -> None:
    corpus, _ = generated(n_tokens)
    columns = ["On", "Whole fit", "Before the sweeps", "The sweeps", "After them"]
    table = Table(f"Seconds for {corpus.n_tokens:,} tokens", columns)
    with Loopback(2) as cluster:
        load_kernels(n_jobs=2)
        load_kernels(cluster=cluster.address)
        here, ours = timed_fit(corpus, n_jobs=2)
        table.row("two threads", *here)
        before = bytes_passed(cluster.client)
        there, theirs = timed_fit(corpus, cluster=cluster.address)
        table.row("two workers", *there)
        passed = bytes_passed(cluster.client) - before
    table.row("the workers' speed", *(f"{a / b:.0%}" for a, b in zip(here, there, strict=True)))
    assert np.array_equal(ours.word_weights, theirs.word_weights)
    assert np.array_equal(ours.doc_weights, theirs.doc_weights)

    sweeps = ours.parts["fit"]["sweeps"]
    wait = (there.sweeping - here.sweeping) / (sweeps * block_count(corpus.n_tokens))
    columns = ["Sweeps", "Added to each diagonal, ms", "Sent by a worker in a sweep, MB"]
    Table("What the workers cost", columns).row(sweeps, wait * 1e3, passed / (2 * sweeps) / 1e6)


def run(bench: Bench) -> None:
    compare(TOKENS)


if __name__ == "__main__":
    compare(int(sys.argv[1]))
