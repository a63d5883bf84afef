"""From a list of strings to a sparse matrix of counts, with the default settings on both sides.

The peer is scikit-learn's `CountVectorizer`, with jieba for Chinese. Themery uses both cores, and
also detects the language and finds phrases. Each run is a new process, so its time includes loading
stop lists, dictionaries, the language identifier and the compiled kernels. It leaves out importing
the libraries, which is shown as start-up, and compiling, which a machine does once. Memory is the
peak growth in resident size after start-up. Themery's includes the corpus's own copy of the texts.

Other scripts have no large corpus here. Theirs are 30,000 documents of five NTREX sentences drawn
at random, which flatters them: the vocabulary does not grow, and a repeated clause of Thai or
Japanese is cut into words only once.

The parts, for `--only`, are `english`, `chinese` and `scripts`.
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
ENGLISH = ("20newsgroups", "imdb")
CHINESE = ("shopping_reviews_zh", "thucnews_titles_zh")
OTHER_SCRIPTS = {
    "Russian": "ru",
    "Arabic": "ar",
    "Hindi": "hi",
    "Tamil": "ta",
    "Thai": "th",
    "Korean": "ko",
    "Japanese": "ja",
}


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
    columns = ["Corpus", "Text, MB", "Themery, s", "Peer, s", "Times faster"]
    columns += ["Themery's memory, MB", "Peer's, MB", "Themery's start-up, s", "Peer's, s"]
    table = Table(f"Beside {name}", columns)
    for corpus in corpora:
        texts = bench.frame(corpus)["text"].fill_null("")
        runs = [_measure(bench, tool, texts) for tool in (_themery, peer)]
        (ours, theirs), peaks, start_ups = zip(*runs, strict=True)
        times = ours, theirs, theirs / ours
        table.row(f"`{corpus}`", _megabytes(texts), *times, *peaks, *start_ups)


def _recombined(bench: Bench, language: str, n_docs: int) -> pl.Series:
    """Documents of five news sentences drawn at random, for scripts with no large corpus."""
    articles = bench.frame("ntrex_news_18lang").filter(pl.col("lang") == language)["text"]
    sentences = articles.str.split("\n").explode()
    drawn = sentences.gather(np.random.default_rng(0).integers(len(sentences), size=5 * n_docs))
    return drawn.reshape((-1, 5)).arr.join("\n")


def _scripts(bench: Bench) -> None:
    table = Table("Other scripts", ["Language", "Text, MB", "Seconds", "Memory, MB"])
    for name, language in OTHER_SCRIPTS.items():
        texts = _recombined(bench, language, 30_000)
        found = _measure(bench, _themery, texts)
        table.row(name, _megabytes(texts), found.seconds, found.megabytes)


def run(bench: Bench) -> None:
    parts = bench.chosen("english", "chinese", "scripts")
    for corpus in ("bills_summaries", "thucnews_titles_zh"):  # Compiles the kernels.
        _themery()(bench.frame(corpus)["text"].to_list())
    if "english" in parts:
        _compare(bench, "`CountVectorizer`", _count_vectorizer, bench.chosen(*ENGLISH))
    if "chinese" in parts:
        _compare(bench, "jieba and `CountVectorizer`", _jieba, bench.chosen(*CHINESE))
    if "scripts" in parts:
        _scripts(bench)
