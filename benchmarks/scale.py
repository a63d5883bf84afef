"""The default model, fitted to convergence with 100 topics on two threads, to generated text.

The text has 200,000 words and 200 tokens a document. Half of a document's words follow Zipf's law.
The others come from 100 planted themes, most of them from its main theme, and NMI compares that
theme with the main topic that was found. Such text is just what LDA assumes, so the default would
fall back to plain LDA and its several hundred sweeps. The fit is given `prior_strength=1`, which is
what the default takes on most real text. Each row is a new process, whose peak memory includes the
mapped pages that it holds.

The parts are `tenth` and `billion`, which needs 25 GB of disk.
"""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import psutil
from sklearn.metrics import normalized_mutual_info_score

import themery
from benchmarks.harness import Bench, Table
from themery.core import mmap
from themery.core.arrays import offsets_of, row_ranges
from themery.core.documents import Documents
from themery.core.vocabulary import Vocabulary
from themery.runtime.monitor import Monitor

WORDS, TOPICS, MEAN_LENGTH = 200_000, 100, 200
# Which of a document's three themes each of its themed words comes from.
_THEMES_DRAWN = np.array([0, 0, 0, 0, 0, 0, 1, 2])
_GB = 2**30


def generated(n_tokens: int) -> tuple[themery.Corpus, np.ndarray]:
    """The corpus, and each document's main theme."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(-150, 151, n_tokens // MEAN_LENGTH // 2)
    offsets = offsets_of(MEAN_LENGTH + np.concatenate([lengths, -lengths]))
    themes = rng.integers(0, TOPICS, (len(offsets) - 1, 3), np.int32)
    words = mmap.zeros(offsets[-1], np.int32, on_disk=True)

    def write(rows: slice) -> None:
        rng, own = np.random.default_rng([1, rows.start]), offsets[rows.start : rows.stop + 1]
        part = words[own[0] : own[-1]]
        ranks = np.exp(rng.random(len(part), np.float32) * np.float32(np.log(WORDS + 1))) - 1
        ranks = np.minimum(ranks.astype(np.int32), WORDS - 1)
        documents = np.repeat(np.arange(rows.start, rows.stop), np.diff(own))
        picks = rng.integers(0, 2 * len(_THEMES_DRAWN), len(part), np.uint8)
        themed = ranks // TOPICS * TOPICS + themes[documents, _THEMES_DRAWN[picks // 2]]
        part[:] = np.where(picks % 2, themed, ranks)
        mmap.release(part)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, row_ranges(offsets, 2**18)))
    vocabulary = Vocabulary(tuple(f"w{rank}" for rank in range(WORDS)))
    corpus = themery.Corpus(vocabulary, words, offsets, Documents.numbered(len(themes)))
    return corpus, themes[:, 0]


class Stages(NamedTuple):
    """Seconds. Sweeping includes the looks at the state, and the last stage the final model."""

    whole: float
    before: float
    sweeping: float
    after: float


class Stopwatch(Monitor):
    """Notes each time that sweeps are reported."""

    def __init__(self) -> None:
        self.reports: list[float] = []

    def advance(self, stage: str, done: int, total: int) -> None:
        if stage == "Finding topics":
            self.reports.append(time.perf_counter())


def timed_fit(corpus: themery.Corpus, **settings: object) -> tuple[Stages, themery.TopicModel]:
    watch, began = Stopwatch(), time.perf_counter()
    estimator = themery.NeighbourLDA(TOPICS, prior_strength=1, **settings)
    model = estimator.fit(corpus, monitor=watch).model_
    first, last, ended = watch.reports[0], watch.reports[-1], time.perf_counter()
    return Stages(ended - began, first - began, last - first, ended - last), model


def load_kernels(**where: object) -> None:
    timed_fit(generated(200_000)[0], max_sweeps=2, **where)


def _row(n_tokens: int) -> list[object]:
    import resource

    load_kernels()
    corpus, themes = generated(n_tokens)
    stages, model = timed_fit(corpus, n_jobs=2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)
    fit = model.parts["fit"]
    sweeps = f"{fit['sweeps']}{'' if fit['converged'] else ', not converged'}"
    nmi = normalized_mutual_info_score(themes, model.main_topics)
    return [f"{n_tokens:,}", sweeps, *stages, stages.whole * 1e9 / n_tokens, peak / _GB, nmi]


def run(bench: Bench) -> None:
    times = ["Whole fit, s", "Before the sweeps", "The sweeps", "After them", "ns a token in all"]
    table = Table("From tokens to a finished model", ["Tokens", "Sweeps", *times, "Peak GB", "NMI"])
    sizes = {"tenth": 10**8, "billion": 10**9}
    for part in bench.chosen(*sizes):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            table.row(*process.submit(_row, sizes[part]).result())
