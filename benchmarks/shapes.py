"""Corpora of unlike shapes, with the columns that every kind of model can use."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import themery
from benchmarks.harness import Bench
from themery.models.registry import estimator_for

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
    """The dates are invented, and so are a response and two sides, which follow the labels."""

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
