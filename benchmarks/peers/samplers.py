"""Gibbs samplers for LDA, run on the same tokens with the same fixed priors."""

import re
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

import themery
from benchmarks.harness import timed
from themery.inference.gibbs import grid_partition
from themery.runtime.monitor import Monitor

ALPHA_SUM, BETA = 5.0, 0.01


class Run(NamedTuple):
    """The seconds spent sweeping, and log p(words, topics) for each token afterwards."""

    seconds: float
    log_likelihood: float


class Clock(Monitor):
    """When Themery's fit began its first sweep, and ended each."""

    def __init__(self) -> None:
        self.times: dict[int, float] = {}

    def advance(self, stage: str, done: int, total: int) -> None:
        if stage == "Finding topics":
            self.times.setdefault(done, time.perf_counter())
            self.times[-1] = time.perf_counter()


def log_joint(rows: np.ndarray, words: np.ndarray, topics: np.ndarray, n_topics: int) -> float:
    """The log likelihood for each token, from the assignments alone."""

    def side(owners: np.ndarray, outcomes: np.ndarray, prior: float, total: float) -> float:
        counts = csr_array((np.ones(len(owners)), (owners, outcomes)))
        cells = gammaln(prior + counts.data) - gammaln(prior)
        return float(cells.sum() - np.sum(gammaln(total + counts.sum(axis=1)) - gammaln(total)))

    documents = side(rows, topics, ALPHA_SUM / n_topics, ALPHA_SUM)
    return (documents + side(topics, words, BETA, BETA * (words.max() + 1))) / len(words)


def tomotopy_model(documents: Any, n_topics: int, seed: int, learn: bool = False) -> Any:
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA_SUM / n_topics, eta=BETA, seed=seed)
    if not learn:
        model.optim_interval = 0
    for tokens in documents:
        model.add_doc(tokens)
    return model


def fixed_prior_lda(n_topics: int, threads: int, sweeps: int, seed: int) -> Any:
    priors = {"doc_topic_prior": ALPHA_SUM / n_topics, "topic_word_prior": BETA}
    return themery.LDA(
        n_topics, max_sweeps=sweeps, tol=0, n_jobs=threads, random_state=seed, **priors
    )


class Samplers:
    """Each method takes (topics, threads, sweeps, seed). No tool's set-up is timed."""

    def __init__(self, corpus: Any) -> None:
        self.corpus = corpus.take(np.flatnonzero(corpus.lengths))
        self.documents = list(self.corpus)
        self._folder = tempfile.TemporaryDirectory()

    @property
    def exact_peers(self) -> dict[str, Callable[[int, int, int, int], Run]]:
        peers = {
            "tomotopy": self.tomotopy,
            "topica": lambda *settings: self.topica("sparse", *settings),
        }
        return {**peers, "MALLET": self.mallet} if shutil.which("mallet") else peers

    def warm_up(self, n_topics: int) -> None:
        """Compile the kernels that a full fit would, which the few sweeps of a timing would not."""
        with patch.object(grid_partition, "DRAWS_WORTH_COMPILING", 0):
            fixed_prior_lda(n_topics, 2, 1, 0).fit(self.corpus[:500])

    def themery(self, n_topics: int, threads: int, sweeps: int, seed: int) -> Run:
        clock = Clock()
        lda = fixed_prior_lda(n_topics, threads, sweeps, seed).fit(self.corpus, monitor=clock)
        # The clock starts after the first of a sweep's several diagonals; charge for the whole.
        seconds = (clock.times[-1] - clock.times[0]) * sweeps / (sweeps - 0.5)
        topics = lda.model_.parts["assignments"]["topics"]
        rows, words = self.corpus.token_rows(), self.corpus.words
        return Run(seconds, log_joint(rows, words, topics, n_topics))

    def tomotopy(self, n_topics: int, threads: int, sweeps: int, seed: int) -> Run:
        model = tomotopy_model(self.documents, n_topics, seed)
        model.train(0, workers=threads)
        seconds, _ = timed(lambda: model.train(sweeps, workers=threads))
        words = np.concatenate([document.words for document in model.docs])
        topics = np.concatenate([document.topics for document in model.docs])
        return Run(seconds, log_joint(self.corpus.token_rows(), words, topics, n_topics))

    @cached_property
    def _topica_corpus(self) -> Any:
        import topica

        return topica.Corpus.from_documents(self.documents)

    def topica(self, sampler: str, n_topics: int, threads: int, sweeps: int, seed: int) -> Run:
        import topica

        def fit(iterations: int) -> Any:
            priors = {"alpha_sum": ALPHA_SUM, "beta": BETA, "optimize_interval": 0}
            model = topica.LDA(n_topics, seed=seed, num_threads=threads, sampler=sampler, **priors)
            quiet = {"keep_theta_draws": False, "progress": False, "check_every": sweeps + 1}
            model.fit(corpus, iters=iterations, num_samples=1, sample_interval=1, **quiet)
            return model

        # It cannot be timed from inside, so take away a fit that makes one sweep and all the rest.
        corpus = self._topica_corpus
        short, _ = timed(lambda: fit(0))
        long, model = timed(lambda: fit(sweeps - 1))
        seconds = (long - short) * sweeps / (sweeps - 1)
        return Run(seconds, model.log_likelihood() / len(self.corpus.words))

    @cached_property
    def _mallet_file(self) -> Path:
        lines, imported = Path(self._folder.name, "lines"), Path(self._folder.name, "instances")
        ids = np.split(self.corpus.words, self.corpus.offsets[1:-1])
        lines.write_text("".join(f"d x {' '.join(map(str, row.tolist()))}\n" for row in ids))
        options = ["--keep-sequence", "--token-regex", "[0-9]+"]
        command = ["mallet", "import-file", "--input", lines, "--output", imported, *options]
        subprocess.run(command, check=True, capture_output=True)
        return imported

    def mallet(self, n_topics: int, threads: int, sweeps: int, seed: int) -> Run:
        """Timed between its log's lines; it reports the likelihood every ten sweeps."""
        options = {
            "input": self._mallet_file,
            "num-topics": n_topics,
            "num-threads": threads,
            "num-iterations": sweeps,
            "alpha": ALPHA_SUM,
            "beta": BETA,
            "random-seed": seed + 1,
            "show-topics-interval": 0,
        }
        arguments = [str(part) for name, value in options.items() for part in (f"--{name}", value)]
        command = ["mallet", "train-topics", *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            log = [(time.perf_counter(), line) for line in process.stderr or ()]
        start = next(when for when, line in log if line.startswith("total tokens"))
        end, line = next(entry for entry in log if entry[1].startswith(f"<{sweeps}>"))
        return Run(end - start, float(re.split(r":\s*", line)[1]))
