"""Variational LDA beside scikit-learn, gensim and topica: 20 Newsgroups, 20 topics, one thread.

Parts: `batch`, `online`. Every tool has the same counts, priors, batches and limits on a document.
A tenth of the posts are held out, and one fold-in scores every tool's topics on them.
"""

import os
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import themery
from benchmarks.harness import Bench, Table, timed
from themery.inference.held_out import completion

TOPICS, PRIOR = 20, 1 / 20
PASSES, BATCH, OFFSET, DECAY = 3, 256, 10.0, 0.7
_FIXED = {"doc_topic_prior": PRIOR, "topic_word_prior": PRIOR}

# The seconds of the fit alone, and topics by words.
Fitted = tuple[float, np.ndarray]


def _held_out(train: Any, test: Any, topic_word: np.ndarray) -> float:
    weights, alpha = np.float32(topic_word), np.full(TOPICS, PRIOR)
    model = themery.TopicModel.without_proportions(train, weights, alpha, {})
    return completion(model, test).perplexity


def _batch(bench: Bench, train: Any, test: Any) -> None:
    from sklearn.decomposition import LatentDirichletAllocation

    counts, peer = train.counts, LatentDirichletAllocation(TOPICS, random_state=0)
    theirs, _ = timed(lambda: peer.fit(counts))
    columns = ["Tool", "Passes", "Seconds", "Ratio", "Perplexity of the bound", "Held out"]
    table = Table("Batch", columns)
    table.row("scikit-learn", 10, theirs, "", peer.bound_, _held_out(train, test, peer.components_))

    def ours(passes: int | None, **given: Any) -> Any:
        tol = None if passes is None else 0
        lda = themery.LDA(TOPICS, learning_method="batch", max_iter=passes, tol=tol, n_jobs=1)
        return lda.set_params(**given).fit(counts)

    enough = next(n for n in range(5, 100) if ours(n, **_FIXED).bound_ <= peer.bound_)
    for name, fit in {
        "Themery, to its perplexity": partial(ours, enough, **_FIXED),
        "Themery, on two threads": partial(ours, enough, n_jobs=2, **_FIXED),
        "Themery, by default": partial(ours, None),
    }.items():
        seconds, lda = bench.time(fit)
        score = _held_out(train, test, lda.components_)
        table.row(name, lda.n_iter_, seconds, f"{theirs / seconds:.0f}x", lda.bound_, score)


def _estimator(kind: Any, train: Any, seed: int, **given: Any) -> Fitted:
    steps = {"batch_size": BATCH, "learning_offset": OFFSET, "learning_decay": DECAY}
    lda = kind(TOPICS, learning_method="online", max_iter=PASSES, random_state=seed, **steps)
    counts = train.counts
    return timed(lambda: lda.set_params(**_FIXED, **given).fit(counts))[0], lda.components_


def _gensim(train: Any, seed: int) -> Fitted:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    bags, words = list(Sparse2Corpus(train.counts, False)), dict(enumerate(train.vocabulary))
    steps = {"chunksize": BATCH, "passes": PASSES, "offset": OFFSET, "decay": DECAY}
    given = {"alpha": PRIOR, "eta": PRIOR, "iterations": 100, "eval_every": None}
    seconds, lda = timed(lambda: LdaModel(bags, TOPICS, words, random_state=seed, **steps, **given))
    return seconds, lda.get_topics()


def _topica(train: Any, seed: int) -> Fitted:
    os.environ["RAYON_NUM_THREADS"] = "1"
    import topica

    corpus = topica.Corpus.from_documents(list(train))
    steps = {"batch_size": BATCH, "tau": OFFSET, "kappa": DECAY}
    lda = topica.OnlineLDA(TOPICS, alpha_sum=TOPICS * PRIOR, beta=PRIOR, seed=seed, **steps)
    seconds, _ = timed(lambda: lda.fit(corpus, iters=PASSES, progress=False))
    order = train.vocabulary.ids_in(themery.Vocabulary(lda.vocabulary))
    return seconds, np.asarray(lda.topic_word)[:, order]


def _online(bench: Bench, train: Any, test: Any) -> None:
    tools: dict[str, Callable[[Any, int], Fitted]] = {
        "Themery": partial(_estimator, themery.LDA, n_jobs=1, tol=0),
        "Themery, on two threads": partial(_estimator, themery.LDA, n_jobs=2, tol=0),
        "Themery, with no warm-up": partial(
            _estimator, themery.LDA, n_jobs=1, tol=0, max_doc_update_iter=100
        ),
        "gensim": _gensim,
        "topica": _topica,
    }
    columns = ["Tool", "Seconds", "Ratio", "Held out", "Its range"]
    table, ours = Table(f"Online, {PASSES} passes, medians of {bench.runs} seeds", columns), 0.0
    for name, fit in tools.items():
        times, topics = zip(*(fit(train, seed) for seed in range(bench.runs)), strict=True)
        scores = [_held_out(train, test, topic_word) for topic_word in topics]
        seconds = statistics.median(times)
        ours, spread = ours or seconds, f"{min(scores):,.0f} to {max(scores):,.0f}"
        table.row(name, seconds, f"{seconds / ours:.1f}x", statistics.median(scores), spread)


def run(bench: Bench) -> None:
    corpus = themery.read(bench.path("20newsgroups.parquet"), text="text")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(corpus.lengths))
    train, test = corpus.take(rows[len(rows) // 10 :]), corpus.take(rows[: len(rows) // 10])
    train = train.with_vocabulary(train.vocabulary.take(np.flatnonzero(train.word_counts)))
    themery.LDA(2, learning_method="online", max_iter=1).fit(test)  # Load the kernels.
    with threadpool_limits(1):
        for part in bench.chosen("batch", "online"):
            {"batch": _batch, "online": _online}[part](bench, train, test)
