"""Search and the report, on 20 Newsgroups under the default model with 50 topics; and the intervals
of shares.

A query asks for ten documents, and its search index is already stored. [A million
documents](#a-million-documents) has the times on larger projects. The intervals are those of a mean
share, beside Student's t. They are tried on 60 simulated corpora of 12 periods, whose documents are
drawn from Dirichlet distributions over 20 topics, with shares from about 1% to 14%.

The parts, for `--only`, are `commands` and `intervals`.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

import themery
from benchmarks.harness import Bench, Table, timed
from themery import analysis
from themery.analysis.statistics.shares import mean_intervals
from themery.project.search import search


def command(*arguments: object) -> None:
    line = [sys.executable, "-m", "themery", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True)


def queries(bench: Bench, project: themery.Project) -> None:
    model, corpus = project.model, project.corpus
    columns = ["Query", "First in a process, ms", "Later, ms", "The whole command, s"]
    table = Table("`themery documents`", columns)
    search(themery.Project.open(project.path), "orbit")  # So that the index is stored.
    ids = iter(corpus.ids[::97])
    asked = {
        "--like": (corpus.ids[0], lambda: analysis.similar_documents(model, corpus, next(ids))),
        "--search": ("space shuttle", lambda: search(project, "space shuttle")),
    }
    for flag, (value, query) in asked.items():
        first, later = timed(query)[0], bench.time(query)[0]
        whole, _ = bench.time(partial(command, "documents", project.path, flag, value))
        table.row(f"`{flag}`", 1000 * first, 1000 * later, whole)


def commands(bench: Bench) -> None:
    corpus = themery.read(bench.frame("20newsgroups"), "text", "id")
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder, "posts.themery"), Path(folder, "report.html")
        themery.Project.create(path, corpus, themery.NeighbourLDA(50))
        queries(bench, themery.Project.open(path))
        write = partial(command, "report", path, "-o", output)
        write()  # Compiles the kernels.
        seconds, _ = bench.time(write)
        table = Table("`themery report`", ["From start to exit, s", "The file, MB"])
        table.row(seconds, output.stat().st_size / 1e6)


def intervals(bench: Bench) -> None:
    rng, n_sets = np.random.default_rng(1), 12
    columns = ["Documents in a period", "Themery", "Student's t"]
    table = Table("95% intervals that hold the truth", columns)
    for size in (5, 20, 100, 500):
        ours, usual = [], []
        for _ in range(60):
            alpha = np.geomspace(0.02, 0.28, 20) * rng.lognormal(0, 0.5, (n_sets, 20))
            truth = alpha / alpha.sum(axis=1, keepdims=True)
            shares = np.array([rng.dirichlet(row, size) for row in alpha])
            sets = np.repeat(np.arange(n_sets), size)
            means, low, high = mean_intervals(shares.reshape(-1, 20), sets, n_sets)
            ours.append((low <= truth) & (truth <= high))
            half = stats.t.ppf(0.975, size - 1) * stats.sem(shares, axis=1)
            usual.append(np.abs(means - truth) <= half)
        table.row(size, f"{np.mean(ours):.1%}", f"{np.mean(usual):.1%}")


def run(bench: Bench) -> None:
    parts = {"commands": commands, "intervals": intervals}
    for name in bench.chosen(*parts):
        parts[name](bench)
