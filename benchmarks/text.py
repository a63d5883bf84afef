"""Text to counts: against `CountVectorizer`, and at ten times the size in each script.

Parts: `english`, `chinese`, `scaling`. Each run is a new process, so that loading dictionaries,
the language identifier and compiled kernels is counted. Importing libraries and starting Numba is
timed apart, as start-up. Both sides start from a list of strings, use their default settings, and
end with a sparse count matrix.
"""

import statistics
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.harness import Bench, Table, timed

Counter = Callable[[list[str]], Any]
ENGLISH = ("20newsgroups", "imdb", "un_general_debate")
CHINESE = ("shopping_reviews_zh", "thucnews_titles_zh")
OTHER_SCRIPTS = ("ru", "el", "ar", "hi", "si", "ta", "th", "ko", "ja")


class Run(NamedTuple):
    seconds: float
    megabytes: float  # The growth of resident memory, at its peak.
    start_up: float


def _themery() -> Counter:
    import scipy.sparse  # noqa: F401

    from themery.kernels import text_tokens
    from themery.text import from_texts

    # Numba imports the rest of itself at the first call of any kernel.
    text_tokens.renumber(np.empty(0, np.int32), np.empty(0, np.int32))
    return lambda texts: from_texts(texts).counts


def _count_vectorizer() -> Counter:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer().fit_transform


def _jieba() -> Counter:
    import jieba
    from sklearn.feature_extraction.text import CountVectorizer

    jieba.setLogLevel("ERROR")
    return CountVectorizer(tokenizer=jieba.lcut, token_pattern=None).fit_transform


def _one_run(tool: Callable[[], Counter], texts: list[str]) -> Run:
    import psutil

    start_up, count = timed(tool)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    seconds, _ = timed(lambda: count(texts))
    done.set()
    return Run(seconds, (max(*sizes, process.memory_info().rss) - sizes[0]) / 1e6, start_up)


def _measure(bench: Bench, tool: Callable[[], Counter], texts: pl.Series) -> Run:
    results = []
    for _ in range(bench.runs):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results.append(pool.submit(_one_run, tool, texts.to_list()).result())
    return Run(*map(statistics.median, zip(*results, strict=True)))


def _megabytes(texts: pl.Series) -> float:
    return texts.str.len_bytes().sum() / 1e6


def _compare(bench: Bench, name: str, peer: Callable[[], Counter], corpora: list[str]) -> None:
    columns = ["Corpus", "MB", "Themery s", "Peer s", "Ratio", "Themery peak MB", "Peer peak MB"]
    columns += ["Themery start-up s", "Peer start-up s"]
    table = Table(f"Text to counts against {name}", columns)
    for corpus in corpora:
        texts = bench.frame(corpus)["text"].fill_null("")
        runs = [_measure(bench, tool, texts) for tool in (_themery, peer)]
        (ours, theirs), peaks, start_ups = zip(*runs, strict=True)
        table.row(corpus, _megabytes(texts), ours, theirs, theirs / ours, *peaks, *start_ups)


def _recombined(bench: Bench, language: str, n_docs: int) -> pl.Series:
    """Documents of five news sentences drawn at random, for scripts with no large corpus."""
    articles = bench.frame("ntrex_news_18lang").filter(pl.col("lang") == language)["text"]
    sentences = articles.str.split("\n").explode()
    drawn = sentences.gather(np.random.default_rng(0).integers(len(sentences), size=5 * n_docs))
    return drawn.reshape((-1, 5)).arr.join("\n")


def _scaling(bench: Bench) -> None:
    columns = ["Text", "MB", "s", "Peak MB", "s at 10x", "Peak MB at 10x"]
    table = Table("Text to counts at the usual size and ten times it", columns)
    for name in ("imdb", "shopping_reviews_zh", *OTHER_SCRIPTS):
        if name in OTHER_SCRIPTS:
            large = _recombined(bench, name, 30_000)
        else:
            large = bench.frame(name)["text"].fill_null("")
        usual = large.gather_every(10)
        figures = (*_measure(bench, _themery, usual)[:2], *_measure(bench, _themery, large)[:2])
        table.row(name, _megabytes(usual), *figures)


def run(bench: Bench) -> None:
    parts = bench.chosen("english", "chinese", "scaling")
    if "english" in parts:
        _compare(bench, "CountVectorizer", _count_vectorizer, bench.chosen(*ENGLISH))
    if "chinese" in parts:
        _compare(bench, "jieba and CountVectorizer", _jieba, bench.chosen(*CHINESE))
    if "scaling" in parts:
        _scaling(bench)
