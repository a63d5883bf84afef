"""[Variational LDA](models/variational.md) on 20 Newsgroups, with 20 topics, one thread and one
seed.

Every tool has the same counts, priors of 1/20, batches, and at most 100 rounds for a document. A
tenth of the posts are held out, and one fold-in scores every tool's topics on them. Themery's times
include finding every document's proportions. In batch, it is stopped at the first pass that reaches
scikit-learn's bound, and is also run with its defaults, which learn the priors. Online, it gives
documents fewer rounds while the topics form, unless `max_doc_update_iter` is set.

The parts, for `--only`, are `batch` and `online`.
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
    columns = ["Tool", "Passes", "Seconds", "Times faster"]
    table = Table("In batch", [*columns, "Perplexity of the bound", "Held-out perplexity"])
    table.row("scikit-learn", 10, theirs, "", peer.bound_, _held_out(train, test, peer.components_))

    def ours(passes: int | None, **given: Any) -> Any:
        tol = None if passes is None else 0
        lda = themery.LDA(TOPICS, learning_method="batch", max_iter=passes, tol=tol, n_jobs=1)
        return lda.set_params(**given).fit(counts)

    enough = next(n for n in range(5, 100) if ours(n, **_FIXED).bound_ <= peer.bound_)
    for name, fit in {
        "Themery, to scikit-learn's bound": partial(ours, enough, **_FIXED),
        "Themery, by default": partial(ours, None),
    }.items():
        seconds, lda = bench.time(fit)
        score = _held_out(train, test, lda.components_)
        table.row(name, lda.n_iter_, seconds, f"{theirs / seconds:.0f}x", lda.bound_, score)


def _estimator(kind: Any, train: Any, **given: Any) -> Fitted:
    steps = {"batch_size": BATCH, "learning_offset": OFFSET, "learning_decay": DECAY}
    lda = kind(TOPICS, learning_method="online", max_iter=PASSES, random_state=0, **steps)
    counts = train.counts
    return timed(lambda: lda.set_params(**_FIXED, **given).fit(counts))[0], lda.components_


def _gensim(train: Any) -> Fitted:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    bags, words = list(Sparse2Corpus(train.counts, False)), dict(enumerate(train.vocabulary))
    steps = {"chunksize": BATCH, "passes": PASSES, "offset": OFFSET, "decay": DECAY}
    given = {"alpha": PRIOR, "eta": PRIOR, "iterations": 100, "eval_every": None}
    seconds, lda = timed(lambda: LdaModel(bags, TOPICS, words, random_state=0, **steps, **given))
    return seconds, lda.get_topics()


def _topica(train: Any) -> Fitted:
    os.environ["RAYON_NUM_THREADS"] = "1"
    import topica

    corpus = topica.Corpus.from_documents(list(train))
    steps = {"batch_size": BATCH, "tau": OFFSET, "kappa": DECAY}
    lda = topica.OnlineLDA(TOPICS, alpha_sum=TOPICS * PRIOR, beta=PRIOR, seed=0, **steps)
    seconds, _ = timed(lambda: lda.fit(corpus, iters=PASSES, progress=False))
    order = train.vocabulary.ids_in(themery.Vocabulary(lda.vocabulary))
    return seconds, np.asarray(lda.topic_word)[:, order]


def _online(bench: Bench, train: Any, test: Any) -> None:
    tools: dict[str, Callable[[Any], Fitted]] = {
        "Themery": partial(_estimator, themery.LDA, n_jobs=1, tol=0),
        "Themery, `max_doc_update_iter=100`": partial(
            _estimator, themery.LDA, n_jobs=1, tol=0, max_doc_update_iter=100
        ),
        "gensim's `LdaModel`": _gensim,
        "topica's `OnlineLDA`": _topica,
    }
    columns = ["Tool", "Seconds", "Times Themery's", "Held-out perplexity"]
    table, ours = Table(f"Online, in {PASSES} passes with batches of {BATCH}", columns), 0.0
    for name, fit in tools.items():
        times, topics = zip(*(fit(train) for _ in range(bench.runs)), strict=True)
        seconds = statistics.median(times)
        ours = ours or seconds
        table.row(name, seconds, f"{seconds / ours:.1f}x", _held_out(train, test, topics[0]))


def run(bench: Bench) -> None:
    corpus = themery.read(bench.path("20newsgroups.parquet"), text="text")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(corpus.lengths))
    train, test = corpus.take(rows[len(rows) // 10 :]), corpus.take(rows[: len(rows) // 10])
    train = train.with_vocabulary(train.vocabulary.take(np.flatnonzero(train.word_counts)))
    themery.LDA(2, learning_method="online", max_iter=1).fit(test)  # Load the kernels.
    with threadpool_limits(1):
        for part in bench.chosen("batch", "online"):
            {"batch": _batch, "online": _online}[part](bench, train, test)
