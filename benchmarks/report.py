"""Reading and reporting: similar documents, search, the report, and the intervals' coverage.

Parts: `similar`, `report`, `intervals`. Fits are short, since their quality changes no timing. They
are kept in the temporary folder, so that a second run only measures.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

import themery
from benchmarks.harness import Bench, Table, timed
from themery import analysis
from themery.analysis.search import SearchIndex
from themery.analysis.statistics.shares import mean_intervals
from themery.project.search import search
from themery.store import is_project

FOLDER = Path(tempfile.gettempdir()) / "themery-benchmark-report"


def fitted(bench: Bench, name: str, n_topics: int, sweeps: int, **options: str) -> themery.Project:
    path = FOLDER / f"{name}.themery"
    if not is_project(path):
        corpus = themery.read(bench.frame(name), "text", "id", **options)
        themery.Project.create(path, corpus, themery.LDA(n_topics, max_sweeps=sweeps))
    return themery.Project.open(path)


def command(*arguments: object) -> None:
    line = [sys.executable, "-m", "themery", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True)


def similar(bench: Bench) -> None:
    project = fitted(bench, "imdb", 100, 8)
    model, corpus = project.model, project.corpus
    table = Table("IMDB, 100 topics", ["Query", "First, ms", "Later, ms", "Command, s"])
    table.row(
        "building the search index", 1000 * timed(lambda: SearchIndex.build(corpus))[0], None, None
    )
    search(themery.Project.open(project.path), "film")  # So that the index is stored.
    ids = iter(corpus.ids[::997])
    queries = {
        "--like": (corpus.ids[0], lambda: analysis.similar_documents(model, corpus, next(ids))),
        "--search": ("zombie comedy", lambda: search(project, "zombie comedy")),
    }
    for flag, (value, query) in queries.items():
        first, later = timed(query)[0], bench.time(query)[0]
        whole = timed(lambda: command("documents", project.path, flag, value))[0]  # noqa: B023
        table.row(flag, 1000 * first, 1000 * later, whole)


def report(bench: Bench) -> None:
    table = Table("themery report, start to exit", ["Corpus", "Topics", "Seconds", "MB"])
    for name, options in {"20newsgroups": {}, "poliblog5k": {"date": "date"}}.items():
        project, output = fitted(bench, name, 50, 60, **options), FOLDER / "report.html"
        seconds, _ = bench.time(lambda: command("report", project.path, "-o", output))  # noqa: B023
        table.row(name, 50, seconds, output.stat().st_size / 1e6)


def intervals(bench: Bench) -> None:
    """Twenty topics with shares from 1% to 14%, in 12 periods whose true shares differ."""
    rng, n_sets = np.random.default_rng(1), 12
    table = Table("Coverage of 95% intervals", ["Documents a period", "Themery", "Student's t"])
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
    parts = {"similar": similar, "report": report, "intervals": intervals}
    for name in bench.chosen(*parts):
        parts[name](bench)
