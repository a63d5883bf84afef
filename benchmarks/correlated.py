"""Correlated topics beside topica and tomotopy, the signs of effects, and the intervals' coverage.

The parts, for `--only`: speed, signs, tomotopy, others, coverage. Each peer runs once.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import softmax

import themery
from benchmarks.harness import Bench, Table, timed
from tests.correlated import drawn, found_as, linked, overlapping_topics
from themery.analysis.statistics.effects import covariate_effects
from themery.core.topic_matching import match_topics
from themery.inference.held_out import halves, score_tokens

N_TOPICS = 20
TOMOTOPY_SWEEPS = 100
REPLICATES = 200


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
    table = Table("poliblog5k, 20 topics", ["Tool", "Threads", "s", "Passes", "Perplexity"])
    themery.CorrelatedTopics(2, max_iter=1).fit(parts[1])  # Loads the kernels.
    for threads in (1, 2):
        for seed in range(bench.runs):
            estimator = themery.CorrelatedTopics(N_TOPICS, random_state=seed, n_jobs=threads)
            _row(table, f"Themery, seed {seed}", threads, *_ours(estimator, *parts))
        _row(table, "topica CTM", threads, *_topica(N_TOPICS, threads, *parts))
    estimator = themery.CorrelatedTopics(N_TOPICS, topic_word_prior=0.01, n_jobs=2)
    _row(table, "Themery, β = 0.01", 2, *_ours(estimator, *parts))


def tomotopy(bench: Bench) -> None:
    from tomotopy import CTModel

    train, seen, scored = _split(_poliblog(bench))
    peer = CTModel(k=N_TOPICS, seed=0)
    for tokens in train:
        peer.add_doc(tokens)
    seconds, _ = timed(lambda: peer.train(TOMOTOPY_SWEEPS, workers=2))
    shares = peer.infer([peer.make_doc(tokens) for tokens in seen], workers=2)[0]
    topics = _in_order(
        train, peer.used_vocabs, list(map(peer.get_topic_word_dist, range(N_TOPICS)))
    )
    perplexity = score_tokens(scored, np.array(shares), topics).perplexity
    table = Table("poliblog5k, 20 topics", ["Tool", "Threads", "s", "Sweeps", "Perplexity"])
    _row(table, "tomotopy CTModel", 2, seconds, TOMOTOPY_SWEEPS, perplexity)


def _stm(corpus: Any, start: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """topica's topics, the effect of a liberal label on each, and whether it excludes zero."""
    import topica

    liberal = (corpus.metadata["label"] == "Liberal").to_numpy().astype(float)[:, None]
    documents = topica.Corpus.from_documents(list(corpus))
    if start is not None:
        start = start[:, [corpus.vocabulary.ids(word)[0] for word in documents.vocabulary]]
    peer = topica.STM(N_TOPICS).fit(documents, liberal, beta_init=start)
    found = topica.stm.estimate_effect(peer, liberal, nsims=25)
    effects, low, high = np.array([(e.coef[1], e.ci_low[1], e.ci_high[1]) for e in found]).T
    return _in_order(corpus, peer.vocabulary, peer.topic_word), effects, low * high > 0


def signs(bench: Bench) -> None:
    corpus = _poliblog(bench)
    model = themery.CorrelatedTopics(N_TOPICS, covariates=["label"]).fit(corpus).model_
    found = covariate_effects(model).sort("topic")
    ours = model.topic_word, found["effect"].to_numpy(), found["clear"].to_numpy()
    from_anchors, from_ours = _stm(corpus), _stm(corpus, model.topic_word)
    pairs = {
        "Ours; STM from its own anchors": (ours, from_anchors),
        "Ours; STM from our topics": (ours, from_ours),
        "STM from our topics; STM from its own anchors": (from_ours, from_anchors),
    }
    columns = ["Fits", "Distance", "All", "Both exclude 0", "r"]
    table = Table("Effects of label that agree in sign, on matched topics", columns)
    for name, ((topics, effects, clear), (others, theirs, their_clear)) in pairs.items():
        _, partners, distances = match_topics(topics, others)
        agree = effects * theirs[partners] > 0
        subsets = np.ones(N_TOPICS, bool), clear & their_clear[partners]
        counts = [f"{agree[each].sum()} of {each.sum()}" for each in subsets]
        table.row(name, distances.mean(), *counts, np.corrcoef(effects, theirs[partners])[0, 1])


def others(bench: Bench) -> None:
    columns = ["Corpus", "Tokens", "Topics", "Tool", "s", "Passes", "Perplexity"]
    table = Table("Other corpora, two threads", columns)
    for name, n_topics, with_peer in (
        ("convote", 20, True),
        ("ap", 100, False),
        ("thucnews_titles_zh", 20, False),
    ):
        parts = _split(themery.read(bench.path(f"{name}.parquet"), text="text"))
        row = partial(_row, table, name, f"{len(parts[0].words):,}", n_topics)
        for kind in (themery.CorrelatedTopics, themery.LDA):
            kind(2).fit(parts[1][:200])
            row(kind.__name__, *_ours(kind(n_topics, n_jobs=2), *parts))
        if with_peer:
            row("topica CTM", *_topica(n_topics, 2, *parts))


def coverage(bench: Bench) -> None:
    topics, covariance = overlapping_topics(5), 2 * linked(5, [(0, 4)])
    shift = np.array([0.6, -0.6, 0, 0, 0])
    scores = np.random.default_rng(0).multivariate_normal(np.zeros(5), covariance, 1_000_000)
    truth = (softmax(scores + shift, axis=1) - softmax(scores, axis=1)).mean(axis=0)
    columns = ["Tokens each", "Planted effect, %", "No effect, %"]
    table = Table("95% intervals that hold the truth: 600 documents, 5 topics", columns)
    for length in (6, 20, 100):
        covered = []
        for seed in range(REPLICATES):
            rng = np.random.default_rng([seed, 1])
            metadata = {"planted": rng.random(600) < 0.35, "noise": rng.normal(size=600)}
            means = np.outer(metadata["planted"], shift)
            corpus, _ = drawn(topics, means, covariance, length, seed, metadata)
            model = themery.CorrelatedTopics(5, covariates=[*metadata], n_jobs=1).fit(corpus).model_
            for name, value in zip(metadata, (truth, 0), strict=True):
                rows = covariate_effects(model, name).sort("topic")[found_as(model, topics)]
                covered.append((rows["low"].to_numpy() < value) & (value < rows["high"].to_numpy()))
        table.row(length, *(100 * np.reshape(covered, (REPLICATES, 2, -1)).mean(axis=(0, 2))))


def run(bench: Bench) -> None:
    parts = {part.__name__: part for part in (speed, signs, tomotopy, others, coverage)}
    for name in bench.chosen(*parts):
        parts[name](bench)
