"""Neighbour LDA beside plain LDA: truly mixed documents, the whole job, growth and edits.

Parts: mixed, time, growth and edits.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import themery
from benchmarks.harness import Bench, Table, timed
from benchmarks.random_edits import KINDS, control, instability, random_edit
from tests.planted import drawn_from
from themery.core.documents import Documents
from themery.core.topic_matching import match_topics
from themery.steering.applying import apply_edit

MODELS = (themery.LDA, themery.NeighbourLDA)


def _mixed() -> None:
    table = Table("Hellinger distance to planted topics", ["α", "Tokens", "LDA", "Neighbour"])
    topics = np.random.default_rng(0).dirichlet(np.full(1000, 0.02), 10)
    for alpha in (0.1, 1.0):
        for length in (100, 20, 10, 8, 6):
            corpus, _ = drawn_from(topics, 2000, length, alpha)
            found = [kind(10).fit(corpus).model_.topic_word for kind in MODELS]
            table.row(alpha, length, *(match_topics(topics, each)[2].mean() for each in found))


def _time(bench: Bench) -> None:
    table = Table("File to saved topics, seconds", ["Corpus", "LDA", "Neighbour", "Ratio"])
    corpora = {
        "20newsgroups": 20,
        "stackoverflow_titles": 20,
        "banking77": 77,
        "bills_summaries": 20,
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, n_topics in corpora.items():
            command = [sys.executable, "-m", "themery", "fit", bench.path(f"{name}.parquet")]
            command += [
                "--text",
                "text",
                "-k",
                str(n_topics),
                "-o",
                Path(folder, "p"),
                "--overwrite",
            ]
            fit = partial(subprocess.run, check=True, capture_output=True)
            plain, _ = bench.time(partial(fit, [*command, "--model", "lda"]))
            ours, _ = bench.time(partial(fit, command))
            table.row(name, plain, ours, ours / plain)


def _growth(bench: Bench) -> None:
    """IMDB's tokens, cut into documents of nine."""
    reviews = themery.read(bench.path("imdb.parquet"), text="text", split=False)
    table = Table("A fit of 20 topics", ["Documents", "Seconds"])
    for count in (125_000, 250_000, 500_000, 1_000_000):
        words, offsets = reviews.words[: 9 * count], 9 * np.arange(count + 1)
        corpus = themery.Corpus(reviews.vocabulary, words, offsets, Documents.numbered(count))
        table.row(count, bench.time(partial(themery.NeighbourLDA(20).fit, corpus))[0])


def _edits(bench: Bench) -> None:
    corpus = themery.read(bench.path("20newsgroups.parquet"), text="text", split=False)
    table = Table("60 edits at 50 topics", ["Model", "Median, s", "Control", "Instability"])
    for kind in MODELS:
        base, rng, rows = kind(50).fit(corpus).model_, np.random.default_rng(1), []
        for verb in KINDS * 6:
            edit = random_edit(verb, base, corpus, rng)
            seconds, change = timed(partial(apply_edit, base, corpus, edit))
            scores = (
                control(edit, base, change.model, corpus),
                instability(edit, base, change.model),
            )
            rows.append((seconds, *scores))
        seconds, *scores = np.array(rows[len(KINDS) :]).T  # The first round loads the kernels.
        table.row(kind.__name__, np.median(seconds), *np.mean(scores, axis=1))


def run(bench: Bench) -> None:
    parts = {"mixed": lambda _: _mixed(), "time": _time, "growth": _growth, "edits": _edits}
    for name in bench.chosen(*parts):
        parts[name](bench)
