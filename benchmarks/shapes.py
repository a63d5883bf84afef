"""Slow corners: models on many short texts, and jobs on inputs of unusual shapes.

The parts, for `--only`: short, growth. Each job of `growth` is a whole command, from start to exit,
and is also timed at a tenth of its size. A ratio under 10 means that it grows no faster than that.
"""

import subprocess
import sys
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import themery
from benchmarks.harness import Bench, Table
from themery.models.registry import estimator_for
from themery.runtime.monitor import Monitor

SHAPES = ("small", "short", "books", "passages")
TOPICS, BOOKS, PAIRS = 20, 15, 2000
COLUMNS = {"response": "score", "covariates": ["side"], "time": "date"}


def _documents(bench: Bench, shape: str) -> pl.DataFrame:
    if shape == "small":
        return bench.frame("bills_summaries").sample(500, seed=0).select("text", "label")
    if shape == "short":
        return bench.frame("shopping_reviews_zh").select("text", "label")
    speeches = bench.frame("un_general_debate").sort("country", "year")
    books = speeches.group_by(label="country", maintain_order=True).agg(
        pl.col("text").str.join("\n\n")
    )
    return books.head(BOOKS)


@dataclass
class Shape:
    """A corpus with the columns that every kind of model can use.

    The dates are invented, and so are a response and two sides, which follow the labels.
    """

    bench: Bench
    name: str
    home: Path

    @cached_property
    def file(self) -> Path:
        frame, path = _documents(self.bench, self.name), self.home / f"{self.name}.parquet"
        label = pl.col("label").rank("dense")
        frame.with_columns(
            date=pl.Series([date(2000 + row % 5, 1 + row % 12, 1) for row in range(len(frame))]),
            score=label / label.max(),
            side=pl.when(label % 2 == 0).then(pl.lit("left")).otherwise(pl.lit("right")),
        ).write_parquet(path)
        return path

    def read(self) -> Any:
        return themery.read(self.file, split=200 if self.name == "passages" else None)

    @cached_property
    def corpus(self) -> Any:
        return self.read()

    @cached_property
    def bilingual(self) -> Any:
        """Every other document is put into a made-up language, by adding an o to its words."""
        rows = [
            [f"{word}o" for word in words] if row % 2 else words
            for row, words in enumerate(self.corpus)
        ]
        languages = [("en", "eo")[row % 2] for row in range(len(rows))]
        return themery.Corpus.from_tokens(rows, None, languages)

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        commonest = np.argsort(-np.bincount(self.corpus.words), kind="stable")[:PAIRS].tolist()
        return [(word, f"{word}o") for word in map(self.corpus.vocabulary.__getitem__, commonest)]

    def task(self, kind: str, **given: Any) -> tuple[Any, Any]:
        """An estimator with its defaults, and the corpus for it."""
        takes = estimator_for(kind).get_params()
        given |= {name: value for name, value in COLUMNS.items() if name in takes}
        if "dictionary" in takes:
            return estimator_for(kind, n_components=TOPICS, dictionary=self.pairs), self.bilingual
        return estimator_for(kind, n_components=TOPICS, **given), self.corpus

    @cached_property
    def project(self) -> Path:
        path = self.home / f"{self.name}.themery"
        estimator = themery.LDA(TOPICS, max_sweeps=60, tol=0)
        return themery.Project.create(path, self.corpus, estimator).path


def _short(bench: Bench, home: Path) -> None:
    shape = Shape(bench, "short", home)
    title = f"Fitting {len(shape.corpus):,} short texts with default settings, in s"
    table = Table(title, ["Model", "Seconds", "Sweeps or passes"])
    for kind in ("supervised", "shlda", "correlated"):
        estimator, corpus = shape.task(kind)
        fit = partial(_fit_afresh, estimator)
        fit(corpus[::200])  # Loads the kernels.
        table.row(kind, bench.time(partial(fit, corpus))[0], estimator.n_iter_)


def _fit_afresh(estimator: Any, corpus: Any) -> None:
    """A copy of the corpus has nothing cached."""
    estimator.fit(replace(corpus), monitor=Monitor())


def _project(home: Path, frame: pl.DataFrame, n_topics: int) -> Path:
    corpus = themery.read(frame, text="text")
    estimator = themery.LDA(n_topics, max_sweeps=30)
    path = home / f"{frame.height}-{frame.width}-{n_topics}.themery"
    return themery.Project.create(path, corpus, estimator, monitor=Monitor()).path


def many_columns(bench: Bench, home: Path, size: int) -> list[object]:
    """The columns are names, whole numbers and measurements in turn."""
    rng = np.random.default_rng(0)
    draws = (
        lambda: rng.choice(["north", "south", "east"], 100),
        lambda: rng.integers(1, 6, 100),
        lambda: rng.normal(size=100),
    )
    columns = pl.DataFrame({f"q{number}": draws[number % 3]() for number in range(size)})
    frame = _documents(bench, "small").head(100).hstack(columns)
    return ["report", _project(home, frame, 10), "-o", home / "report.html"]


def many_topics(bench: Bench, home: Path, size: int) -> list[object]:
    frame = _documents(bench, "small").head(100)
    frame = frame.with_columns(year=2000 + pl.int_range(100) % 5, side=pl.int_range(100) % 3)
    return ["report", _project(home, frame, size), "-o", home / "report.html"]


def many_groups(bench: Bench, home: Path, size: int) -> list[object]:
    frame = bench.frame("shopping_reviews_zh").sample(2 * size, seed=0, with_replacement=True)
    frame = frame.select("text", shop=pl.format("shop {}", pl.int_range(pl.len()) % size))
    return ["groups", _project(home, frame, TOPICS), "--by", "shop"]


GROWING = {
    "A report on 100 rows, by columns": (many_columns, 5000),
    "A report on 100 rows, by topics": (many_topics, 1000),
    f"Printing {TOPICS} topics, by groups": (many_groups, 20_000),
}


def _command(arguments: list[object]) -> None:
    line = [sys.executable, "-m", "themery", *map(str, arguments)]
    subprocess.run(line, capture_output=True, check=True)


def _growth(bench: Bench, home: Path) -> None:
    table = Table("Commands, in s", ["Job", "Size", "At a tenth", "At that size", "Ratio"])
    for name, (prepare, size) in GROWING.items():
        tenth, whole = (partial(_command, prepare(bench, home, n)) for n in (size // 10, size))
        seconds = [bench.time(work)[0] for work in (tenth, whole)]
        table.row(name, f"{size:,}", *seconds, seconds[1] / seconds[0])


def run(bench: Bench) -> None:
    parts = {"short": _short, "growth": _growth}
    with TemporaryDirectory() as folder:
        for name in bench.chosen(*parts):
            parts[name](bench, Path(folder))
