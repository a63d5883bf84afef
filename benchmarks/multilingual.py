"""Topics across languages: labels carried over, coherence, and finding translations.

`--only` takes corpora, methods (`joint`, `anchors`, ...) and `debian_handbook_9lang`. `--runs` is
the number of seeds.
"""

from collections.abc import Callable
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
import polars as pl

import themery
from benchmarks.harness import Bench, Table, timed
from benchmarks.peers.crosslingual import (
    CORPORA,
    N_TOP_WORDS,
    N_TOPICS,
    Task,
    accuracies,
    load_task,
)
from themery.analysis.coherence import npmi
from themery.inference.transform import infer
from themery.text import read_like

HANDBOOK, HANDBOOK_TOPICS = "debian_handbook_9lang", 50
METHODS = ("joint", "tree", "mcta", "anchors", "borrowing")
REFERENCES = {"en": "imdb", "zh": "shopping_reviews_zh"}


def run(bench: Bench) -> None:
    for name in bench.chosen(*CORPORA, HANDBOOK):
        if name == HANDBOOK:
            find_translations(bench)
        else:
            carry_labels(bench, name)


@cache
def reference(bench: Bench, code: str) -> Any:
    texts = bench.frame(REFERENCES[code])["text"]
    return themery.Corpus.from_texts(texts, language=code, phrases=False)


def measure(bench: Bench, task: Task, method: str, seed: int) -> list[float]:
    """The accuracies; NPMI on the training documents, then outside; and the fit's seconds."""
    given = {"dictionary": task.dictionary, "random_state": seed}
    if method in ("anchors", "borrowing"):
        borrow = 0.5 if method == "borrowing" else 0
        estimator = themery.MultilingualAnchors(N_TOPICS, borrow=borrow, **given)
    else:
        estimator = themery.MultilingualLDA(N_TOPICS, method=method, **given)
    seconds, model = timed(lambda: estimator.fit(task.train).model_)
    codes = list(task.train.vocabulary.by_language)
    judged = [(task.train, code) for code in codes]
    judged += [(reference(bench, code), code) for code in codes if code in REFERENCES]
    scores = [npmi(model, texts, N_TOP_WORDS, language=code).mean() for texts, code in judged]
    return [*accuracies(task, model), *scores, seconds]


def carry_labels(bench: Bench, name: str) -> None:
    task = load_task(bench, name)
    codes = list(task.train.vocabulary.by_language)
    columns = [f"{one} to {other}" for one, other in task.directions]
    columns += [f"NPMI {code}" for code in codes]
    columns += [f"Outside {code}" for code in codes if code in REFERENCES]
    table = Table(f"{name}, medians of {bench.runs} seeds", ["Method", *columns, "Seconds"])
    table.row("majority class", *(task.majority(other) for _, other in task.directions))
    for method in bench.chosen(*METHODS):
        rows = [measure(bench, task, method, seed) for seed in range(bench.runs)]
        table.row(method, *np.median(rows, axis=0).tolist())


def find_translations(bench: Bench) -> None:
    """Mimno et al.'s test: is the nearest held-out document in another language the translation?"""
    frame = bench.frame(HANDBOOK).with_columns(pl.col("group").rank("dense"))
    is_held_out = pl.col("group") % 5 == 0
    train, test = frame.filter(~is_held_out), frame.filter(is_held_out)
    corpus = themery.Corpus.from_texts(train["text"], train.select("group"), train["lang"])
    held_out = read_like(test["text"], corpus.recipe, corpus.vocabulary, language=test["lang"])
    codes = list(corpus.vocabulary.by_language)

    def ours(seed: int, threads: int | None) -> tuple[float, np.ndarray]:
        lda = themery.MultilingualLDA(
            HANDBOOK_TOPICS, link="group", random_state=seed, n_jobs=threads
        )
        seconds, _ = timed(lambda: lda.fit(corpus))
        return seconds, infer(lda.model_, held_out).doc_topic

    def peer(seed: int, sweeps: int) -> tuple[float, np.ndarray]:
        import topica

        written = dict(zip(train.select("lang", "group").iter_rows(), corpus, strict=True))
        groups = train["group"].unique().sort()
        tuples = {code: [written.get((code, group), []) for group in groups] for code in codes}
        model = topica.PolylingualLDA(HANDBOOK_TOPICS, iters=sweeps, seed=seed)
        seconds, _ = timed(lambda: model.fit(tuples))
        rows = list(zip(test["lang"], held_out, strict=True))
        alone = {code: [words if own == code else [] for own, words in rows] for code in codes}
        return seconds, model.transform(alone)

    tools: dict[str, Callable[[int], tuple[float, np.ndarray]]] = {
        "Themery": lambda seed: ours(seed, None),
        "Themery, one thread": lambda seed: ours(seed, 1),
        "topica (1,000 sweeps, its default)": lambda seed: peer(seed, 1000),
        "topica (300 sweeps)": lambda seed: peer(seed, 300),
    }
    themery.MultilingualLDA(2, link="group", max_sweeps=2).fit(corpus)  # Load the kernels.
    table = Table(f"{HANDBOOK}, medians of {bench.runs} seeds", ["Tool", "Found, %", "Seconds"])
    for name, tool in tools.items():
        results = [tool(seed) for seed in range(bench.runs)]
        rows = [(found_share(test, topics), seconds) for seconds, topics in results]
        table.row(name, *np.median(rows, axis=0).tolist())


def found_share(documents: pl.DataFrame, doc_topic: np.ndarray) -> float:
    """Percent of the translations, in every direction, that are nearest by Hellinger distance."""
    languages, groups = documents["lang"].to_numpy(), documents["group"].to_numpy()
    roots, found = np.sqrt(doc_topic), []
    for one, other in permutations(np.unique(languages), 2):
        targets = languages == other
        queries = (languages == one) & np.isin(groups, groups[targets])
        nearest = np.argmax(roots[queries] @ roots[targets].T, axis=1)
        found.append(groups[targets][nearest] == groups[queries])
    return 100 * float(np.concatenate(found).mean())
