"""[The supervised models](models/supervised.md) predict the ratings of film reviews
(`movie_scale`), and the party of speakers in the US House (`convote`).

An error is a mean squared error on unseen documents, as a share of the response's variance, so 1 is
no better than the mean. For speed, supervised LDA and tomotopy's `SLDAModel` both make 100 sweeps
with α = β = 0.1, once, and keep their own defaults for the response.

The ridge regressions use 20 topics of textbook LDA and tf-idf words, and are tuned within the
training folds. Two of our defaults, supervised LDA's ρ and the penalty on a tree's nodes beside its
words, were chosen on another split of the same corpora. With shuffled responses there is nothing to
predict, so an honest error is about 1 or more, and no slants should be shown.

The parts, for `--only`, are `speed`, `errors` and `shuffled`, and either corpus.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold

import themery
from benchmarks.harness import Bench, Table, timed
from benchmarks.peers.samplers import Clock
from themery.runtime.monitor import Monitor

SWEEPS, PRIOR, FOLDS = 100, 0.1, 5
CORPORA = ("movie_scale", "convote")

Part = tuple[Any, np.ndarray]


def _folds(bench: Bench, name: str) -> Iterator[tuple[Part, Part]]:
    """The documents that have a response, with it standardised: for training, and for testing."""
    corpus = themery.read(bench.path(f"{name}.parquet"), text="text")
    y = corpus.metadata["response"].cast(float).to_numpy()
    rows = np.flatnonzero(~np.isnan(y) & (corpus.lengths > 0))
    y = (y - y[rows].mean()) / y[rows].std()
    for train, test in KFold(FOLDS, shuffle=True, random_state=1).split(rows):
        yield (corpus.take(rows[train]), y[rows[train]]), (corpus.take(rows[test]), y[rows[test]])


def _error(predictions: Any, test: Part) -> float:
    return float(np.mean((np.ravel(predictions) - test[1]) ** 2))


def _ours(train: Part, test: Part, n_topics: int, threads: int) -> tuple[float, float]:
    """The clock covers the slants' solves too. It misses part of the first sweep."""
    fixed = {"doc_topic_prior": PRIOR, "topic_word_prior": PRIOR, "tol": 0}
    model, clock = (
        themery.SupervisedLDA(n_topics, max_sweeps=SWEEPS, n_jobs=threads, **fixed),
        Clock(),
    )
    model.fit(*train, monitor=clock)
    seconds = (clock.times[-1] - clock.times[0]) * SWEEPS / (SWEEPS - 0.5)
    return seconds, _error(model.predict(test[0]), test)


def _tomotopy(train: Part, test: Part, n_topics: int, threads: int) -> tuple[float, float]:
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    model = tomotopy.SLDAModel(k=n_topics, vars="l", alpha=PRIOR, eta=PRIOR, seed=0)
    model.optim_interval = 0
    for tokens, value in zip(*train, strict=True):
        model.add_doc(tokens, y=[float(value)])
    model.train(0, workers=threads)
    seconds, _ = timed(lambda: model.train(SWEEPS, workers=threads))
    known = set(model.used_vocabs)
    rows = [row for row, tokens in enumerate(test[0]) if not known.isdisjoint(tokens)]
    unseen, predictions = [model.make_doc(test[0][row]) for row in rows], np.zeros(len(test[1]))
    model.infer(unseen, iterations=50)
    predictions[rows] = np.ravel([model.estimate(document) for document in unseen])
    return seconds, _error(predictions, test)


def _speed(bench: Bench) -> None:
    table = Table(
        "Nanoseconds for a token in a sweep (and the error on the first fold)",
        ["Corpus", "Topics", "Threads", "Themery", "tomotopy", "Ratio"],
    )
    for name in bench.chosen(*CORPORA):
        train, test = next(_folds(bench, name))
        themery.SupervisedLDA(2, max_sweeps=2).fit(*test)  # Loads the kernels.
        scale = 1e9 / SWEEPS / len(train[0].words)
        for setting in ((20, 1), (50, 2)):
            runs = [fit(train, test, *setting) for fit in (_ours, _tomotopy)]
            cells = [f"{seconds * scale:.1f} ({error:.3f})" for seconds, error in runs]
            table.row(f"`{name}`", *setting, *cells, f"{runs[1][0] / runs[0][0]:.1f}x")


def _regression(train: Part, test: Part) -> tuple[float, float]:
    """Ridge on LDA's topics, and on those with tf-idf words. Tuned on the training documents."""
    lda, words = themery.LDA(20, max_sweeps=200).fit(train[0]), TfidfTransformer(sublinear_tf=True)
    words.fit(train[0].counts)
    topics = [lda.transform(part[0]) for part in (train, test)]
    tf_idf = [words.transform(part[0].counts) for part in (train, test)]

    def tuned(features: list[Any], penalties: list[float]) -> tuple[float, float]:
        folds = KFold(4, shuffle=True, random_state=0)
        search = GridSearchCV(Ridge(tol=1e-3), {"alpha": penalties}, cv=folds)
        search.fit(features[0], train[1])
        return search.best_score_, _error(search.predict(features[1]), test)

    both = (
        [sparse.hstack([weight * a, b], "csr") for a, b in zip(topics, tf_idf, strict=True)]
        for weight in (0.3, 1)
    )
    return tuned(topics, [0.1, 1, 10])[1], max(tuned(x, [0.25, 0.5, 1, 2]) for x in both)[1]


def _errors(bench: Bench) -> None:
    models = themery.SupervisedLDA, themery.SupervisedHierarchicalLDA
    table = Table(
        f"Error over {FOLDS} folds, with default settings",
        ["Corpus", "Ridge on topics", "Ridge on topics and words", "Supervised LDA", "SHLDA"],
    )
    for name in bench.chosen(*CORPORA):
        errors = [
            (
                *_regression(train, test),
                *(_error(m().fit(*train).predict(test[0]), test) for m in models),
            )
            for train, test in _folds(bench, name)
        ]
        table.row(f"`{name}`", *np.mean(errors, axis=0).tolist())


def _shuffled(bench: Bench) -> None:
    """With nothing to predict, an honest error is about 1 or more."""
    columns = ["Corpus", "As the model reports it", "On unseen documents", "Slants shown"]
    table = Table("Supervised LDA's error with shuffled responses, on the first fold", columns)
    for name in bench.chosen(*CORPORA):
        (corpus, y), test = next(_folds(bench, name))
        shuffled = np.random.default_rng(0).permutation(y)
        model = themery.SupervisedLDA().fit(corpus, shuffled, monitor=Monitor())
        own = model.model_.parts["response"]["test"]
        reported = (own["error"] / own["baseline"]) ** 2
        unseen = np.random.default_rng(1).permutation(test[1])
        error = np.mean((model.predict(test[0]) - unseen) ** 2) / unseen.var()
        shown = "yes" if model.has_slants_ else "no"
        table.row(f"`{name}`", f"{reported:.3f}", f"{error:.3f}", shown)


def run(bench: Bench) -> None:
    parts = {"speed": _speed, "errors": _errors, "shuffled": _shuffled}
    for name in bench.chosen(*parts):
        parts[name](bench)
