"""[Correlated topics](models/correlated.md) beside topica's `CTM`, and beside our textbook LDA.

Each tool runs once to its own default stop, with one seed, on nine tenths of the documents. In each
of the rest, the tool finds the shares from half of the tokens, and one function scores the other
half. The default β was chosen on `poliblog5k`, 20 Newsgroups and bill titles, and the corpora of
the second table played no part. [Effects](#effects) and [False findings](#false-findings) test the
intervals.

The parts, for `--only`, are `speed` and `others`.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import themery
from benchmarks.harness import Bench, Table, timed
from themery.inference.held_out import halves, score_tokens

N_TOPICS = 20


@cache
def _poliblog(bench: Bench) -> Any:
    frame = bench.frame("poliblog5k")
    return themery.Corpus.from_tokens(frame["text"].str.split(" ").to_list(), frame.select("label"))


def _split(corpus: Any) -> tuple[Any, Any, Any]:
    """Nine tenths to fit; and of each other document, a half to see and a half to score."""
    held = np.random.default_rng(0).random(len(corpus)) < 0.1
    train = corpus.take(np.flatnonzero(~held & (corpus.lengths > 0)))
    test = corpus.keep_tokens((train.word_counts > 0)[corpus.words])
    return train, *halves(test.take(np.flatnonzero(held & (test.lengths > 1))))


def _in_order(corpus: Any, words: Any, topic_word: Any) -> np.ndarray:
    topics = np.zeros((len(topic_word), len(corpus.vocabulary)))
    topics[:, [corpus.vocabulary.ids(word)[0] for word in words]] = topic_word
    return topics


def _ours(estimator: Any, train: Any, seen: Any, scored: Any) -> tuple[float, int, float]:
    """Seconds, passes and perplexity. A copy of the corpus has no count matrix cached."""
    seconds, _ = timed(lambda: estimator.fit(replace(train)))
    held_out = score_tokens(scored, estimator.transform(seen), estimator.model_.topic_word)
    return seconds, estimator.n_iter_, held_out.perplexity


def _topica(n_topics: int, threads: int, train: Any, seen: Any, scored: Any) -> tuple[Any, ...]:
    import topica

    peer, lists = topica.CTM(n_topics), list(train)
    seconds, _ = timed(lambda: peer.fit(lists, num_threads=threads, keep_eta_cov=False))
    topics = _in_order(train, peer.vocabulary, peer.topic_word)
    held_out = score_tokens(scored, peer.transform(list(seen)), topics)
    return seconds, len(peer.bound_history), held_out.perplexity


def _row(table: Table, *cells: Any) -> None:
    *names, seconds, passes, perplexity = cells
    table.row(*names, seconds, int(passes), f"{perplexity:,.1f}")


def speed(bench: Bench) -> None:
    parts = _split(_poliblog(bench))
    columns = ["Tool", "Threads", "Seconds", "Passes", "Held-out perplexity"]
    table = Table("`poliblog5k`, with 20 topics", columns)
    themery.CorrelatedTopics(2, max_iter=1).fit(parts[1])  # Loads the kernels.
    for threads in (1, 2):
        estimator = themery.CorrelatedTopics(N_TOPICS, n_jobs=threads)
        _row(table, "Themery", threads, *_ours(estimator, *parts))
        _row(table, "topica's `CTM`", threads, *_topica(N_TOPICS, threads, *parts))


def others(bench: Bench) -> None:
    columns = ["Corpus", "Tokens", "Topics", "Model", "Seconds", "Passes or sweeps"]
    table = Table("Other corpora, on two threads", [*columns, "Held-out perplexity"])
    for name, n_topics, with_peer in (
        ("convote", 20, True),
        ("ap", 100, False),
        ("thucnews_titles_zh", 20, False),
    ):
        parts = _split(themery.read(bench.path(f"{name}.parquet"), text="text"))
        row = partial(_row, table, f"`{name}`", f"{len(parts[0].words):,}", n_topics)
        for kind in (themery.CorrelatedTopics, themery.LDA):
            kind(2).fit(parts[1][:200])
            row(f"`{kind.__name__}`", *_ours(kind(n_topics, n_jobs=2), *parts))
        if with_peer:
            row("topica's `CTM`", *_topica(n_topics, 2, *parts))


def run(bench: Bench) -> None:
    parts = {part.__name__: part for part in (speed, others)}
    for name in bench.chosen(*parts):
        parts[name](bench)
