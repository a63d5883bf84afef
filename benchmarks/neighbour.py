"""What the default model, [Neighbour LDA](models/neighbour.md), costs beside textbook LDA.

The first table is LDA's home ground: 2,000 documents that are drawn from LDA itself, with ten
planted topics and one seed. A larger α mixes more topics in each document, and a lower distance is
better. The second times whole runs of `themery fit`, with 20 topics, or 77 for `banking77`. The
third fits IMDB's tokens, cut into documents of nine. [Edits](#edits) has the default model's edits.

The parts, for `--only`, are `mixed`, `time` and `growth`.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import themery
from benchmarks.harness import Bench, Table
from tests.planted import drawn_from
from themery.core.documents import Documents
from themery.core.topic_matching import match_topics

MODELS = (themery.LDA, themery.NeighbourLDA)


def _mixed() -> None:
    columns = ["α", "Tokens in a document", "LDA", "Neighbour LDA"]
    table = Table("Hellinger distance to the planted topics", columns)
    topics = np.random.default_rng(0).dirichlet(np.full(1000, 0.02), 10)
    for alpha in (0.1, 1.0):
        for length in (100, 20, 10, 8, 6):
            corpus, _ = drawn_from(topics, 2000, length, alpha)
            found = [kind(10).fit(corpus).model_.topic_word for kind in MODELS]
            table.row(alpha, length, *(match_topics(topics, each)[2].mean() for each in found))


def _time(bench: Bench) -> None:
    columns = ["Corpus", "LDA", "Neighbour LDA", "Times LDA's"]
    table = Table("Seconds from a file to saved topics", columns)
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
            table.row(f"`{name}`", plain, ours, ours / plain)


def _growth(bench: Bench) -> None:
    """IMDB's tokens, cut into documents of nine."""
    reviews = themery.read(bench.path("imdb.parquet"), text="text", split=False)
    table = Table("A fit of 20 topics", ["Documents", "Seconds"])
    for count in (125_000, 1_000_000):
        words, offsets = reviews.words[: 9 * count], 9 * np.arange(count + 1)
        corpus = themery.Corpus(reviews.vocabulary, words, offsets, Documents.numbered(count))
        table.row(f"{count:,}", bench.time(partial(themery.NeighbourLDA(20).fit, corpus))[0])


def run(bench: Bench) -> None:
    parts = {"mixed": lambda _: _mixed(), "time": _time, "growth": _growth}
    for name in bench.chosen(*parts):
        parts[name](bench)
