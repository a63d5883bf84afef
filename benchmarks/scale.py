"""The Gibbs sampler beyond memory.

`tenth` and `billion` fit ten sweeps to generated corpora, each in a new process, whose peak
resident memory includes the mapped pages that it holds. The billion needs 25 GB of disk.
"""

import os
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import psutil

import themery
from benchmarks.harness import Bench, Table
from themery.core import mmap
from themery.core.arrays import offsets_of, row_ranges
from themery.core.documents import Documents
from themery.core.vocabulary import Vocabulary
from themery.inference.gibbs.memory_plan import Footprint
from themery.runtime.monitor import Monitor

WORDS, TOPICS, MEAN_LENGTH, SWEEPS = 200_000, 100, 200, 10
_TOPICS_OF_A_DOCUMENT = 4
_GB = 2**30


def zipfian(n_tokens: int) -> themery.Corpus:
    """Half of a document's words follow Zipf's law, and half are its topics' words of like rank."""
    lengths = np.random.default_rng(0).integers(-150, 151, n_tokens // MEAN_LENGTH // 2)
    offsets = offsets_of(MEAN_LENGTH + np.concatenate([lengths, -lengths]))
    words = mmap.zeros(offsets[-1], np.int32, on_disk=True)

    def write(rows: slice) -> None:
        rng, own = np.random.default_rng([1, rows.start]), offsets[rows.start : rows.stop + 1]
        part = words[own[0] : own[-1]]
        ranks = np.exp(rng.random(len(part), np.float32) * np.float32(np.log(WORDS + 1))) - 1
        ranks = np.minimum(ranks.astype(np.int32), WORDS - 1)
        themes = rng.integers(0, TOPICS, (len(own) - 1) * _TOPICS_OF_A_DOCUMENT, np.int32)
        picks = rng.integers(0, 2 * _TOPICS_OF_A_DOCUMENT, len(part), np.uint8)
        firsts = np.repeat(np.arange(0, len(themes), _TOPICS_OF_A_DOCUMENT), np.diff(own))
        themed = ranks // TOPICS * TOPICS + themes[firsts + picks // 2]
        part[:] = np.where(picks % 2, themed, ranks)
        mmap.release(part)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, row_ranges(offsets, 2**18)))
    vocabulary = Vocabulary(tuple(f"w{rank}" for rank in range(WORDS)))
    return themery.Corpus(vocabulary, words, offsets, Documents.numbered(len(offsets) - 1))


class Stages(NamedTuple):
    """Seconds. Sweeping includes the looks at the state, and the last stage the final model."""

    whole: float
    before: float
    sweeping: float
    after: float


class Stopwatch(Monitor):
    """Notes when sweeps are first reported, and when the last of them is."""

    def __init__(self) -> None:
        self.reports: list[float] = []
        self._is_over = False

    def advance(self, stage: str, done: int, total: int) -> None:
        if stage == "Finding topics" and not self._is_over:
            self.reports.append(time.perf_counter())
            self._is_over = done == total


def timed_fit(
    corpus: themery.Corpus, sweeps: int, **where: object
) -> tuple[Stages, themery.TopicModel]:
    watch, began = Stopwatch(), time.perf_counter()
    model = themery.LDA(TOPICS, max_sweeps=sweeps, tol=0, **where).fit(corpus, monitor=watch).model_
    first, last, ended = watch.reports[0], watch.reports[-1], time.perf_counter()
    return Stages(ended - began, first - began, last - first, ended - last), model


def _generated_fit(n_tokens: int, budget: str) -> tuple[Stages, float, bool]:
    import resource

    os.environ["THEMERY_MEMORY"] = budget
    corpus = zipfian(n_tokens)
    themery.LDA(TOPICS, max_sweeps=1).fit(corpus[:1000])  # Loads the kernels.
    stages, model = timed_fit(corpus, SWEEPS, n_jobs=2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)
    _check_counts(model, corpus)
    return stages, peak, mmap.is_on_disk(model.parts["assignments"]["topics"])


def _check_counts(model: themery.TopicModel, corpus: themery.Corpus) -> None:
    """The fit averaged one state, so its weights must be a recount of its assignments."""
    part, recount = model.parts["assignments"], np.zeros(WORDS * TOPICS, np.int64)
    for rows, words in corpus.token_batches(2**25):
        topics = part["topics"][corpus.offsets[rows.start] : corpus.offsets[rows.stop]]
        recount += np.bincount(words * TOPICS + topics, minlength=len(recount))
        mmap.release(topics)
    expected = recount.reshape(WORDS, TOPICS).T + part["beta"]
    np.testing.assert_allclose(model.word_weights, expected, rtol=2e-7)


def beyond_memory(parts: list[str]) -> None:
    times = ["Whole fit, s", "Before", "Sweeps", "After", "ns a token a sweep", "ns a token in all"]
    table = Table(
        f"{SWEEPS} sweeps on two threads",
        ["Tokens", "Kept in", *times, "Peak GB", "All in memory, GB"],
    )
    cases = {"tenth": [(10**8, "1TB"), (10**8, "1GB")], "billion": [(10**9, "")]}
    for n_tokens, budget in (case for part in parts for case in cases[part]):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            stages, peak, on_disk = process.submit(_generated_fit, n_tokens, budget).result()
        estimate = sum(Footprint.of(n_tokens, n_tokens // MEAN_LENGTH, WORDS, TOPICS))
        rates = stages.sweeping / SWEEPS * 1e9 / n_tokens, stages.whole * 1e9 / n_tokens
        place = "files" if on_disk else "memory"
        table.row(f"{n_tokens:,}", place, *stages, *rates, peak / _GB, estimate / _GB)


def run(bench: Bench) -> None:
    beyond_memory(bench.chosen("tenth", "billion"))
