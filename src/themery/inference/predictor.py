"""The last step of a supervised fit: weights for new documents, and an honest test of them.

A sampler's assignments have seen the responses, and its topics hold each document's own words.
Weights fitted to those would trust the topics too much. So they are fitted to proportions found as
a new document's are: without the response, under topics counted from the other documents.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.model import Part, TopicModel
from themery.inference.inferring import infer
from themery.inference.lsi import rarities
from themery.inference.responses import Response
from themery.inference.slants import Design
from themery.inference.supervised import chances, pooling, word_features
from themery.runtime.algebra import serial_algebra
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_FOLDS = 5
# Beside words, topics are penalised harder: the responses shaped them, which no fold can undo.
_TOPIC_SCALE = 0.3
# With fewer documents, cross-validation could turn the classes' odds upside down.
_FEWEST_TO_CALIBRATE = 30
_FEWEST_SCORED = 10


class Assigned(NamedTuple):
    """A sampler's last state: each token's row, word and topic, and β for each topic."""

    rows: Array
    words: Array
    topics: Array
    beta: Array


@dataclass(frozen=True, eq=False)
class Supervision:
    """A response, and masks of the documents that can teach it and of those kept for the test.

    Attributes:
        originals: For each document, the first that has the very same words.
    """

    response: Response
    usable: Array
    tested: Array
    originals: Array
    seed: int

    @classmethod
    def of(cls, response: Response, corpus: Corpus, seed: int) -> "Supervision":
        usable = response.usable(corpus)
        keys = np.random.default_rng(0).integers(1 << 62, size=len(corpus.vocabulary))
        sums = pooling(response.documents, len(usable)) @ (corpus.counts @ keys)
        _, firsts, kinds = np.unique(sums, return_index=True, return_inverse=True)
        return cls(response, usable, response.set_aside(usable, seed), firsts[kinds], seed)

    @property
    def taught(self) -> Array:
        return np.asarray(self.usable & ~self.tested)

    @property
    def unseen(self) -> Array:
        """The tested documents, less those whose response a copy has given away."""
        return self.tested & ~np.isin(self.originals, self.originals[self.taught])

    @property
    def targets(self) -> Array:
        """What a sampler may see."""
        return self.response.standardised(self.taught)[0]

    def folds(self) -> Array:
        """Each document's fold. Dealing them in order of response gives every fold its range.

        Copies share a fold, or learning documents by heart would seem to pay.
        """
        chance = np.random.default_rng([self.seed, 2]).random(len(self.usable))
        folds = np.empty(len(chance), np.int64)
        known = np.where(self.taught, self.response.values, np.inf)
        folds[np.lexsort((chance, known))] = np.arange(len(folds))
        return folds[self.originals] % _FOLDS


def _blind_weights(
    model: TopicModel,
    corpus: Corpus,
    state: Assigned,
    folds: Array,
    workers: Workers,
    monitor: Monitor,
) -> Array:
    """Each row's expected tokens of each topic, under topics counted from the other folds."""
    weights = np.zeros((len(corpus), model.n_topics), np.float32)
    cells = state.topics.astype(np.int64) * len(model.vocabulary) + state.words
    token_folds = folds.astype(np.uint8)[state.rows]
    for fold in np.unique(folds).tolist():
        monitor.advance("Reading the documents as if they were new", fold, _FOLDS)
        counts = np.bincount(cells[token_folds != fold], minlength=model.word_weights.size)
        topics = (counts.reshape(model.n_topics, -1) + state.beta[:, None]).astype(np.float32)
        rows, others = np.flatnonzero(folds == fold), replace(model, word_weights=topics)
        weights[rows] = infer(others, corpus.take(rows), workers.count).doc_weights
    return weights


class _Regression:
    """Ridge regression whose penalty, and whose odds for classes, come from cross-validation."""

    def __init__(
        self, design: Design, supervision: Supervision, workers: Workers, monitor: Monitor
    ) -> None:
        self.design, response, taught = design, supervision.response, supervision.taught
        self._targets, centre, scale = response.standardised(taught)
        self._outcomes = response.outcomes[:, -len(centre) :]
        self._centre, self._scale = centre, scale
        self.penalty, guesses = design.take(taught).cross_validated(
            self._targets[taught], supervision.folds()[taught], workers, monitor
        )
        self._mixing, self.intercept = np.array([[scale]]), centre
        if response.classes is not None:
            values = response.values[taught].astype(np.int64)
            if len(values) < _FEWEST_TO_CALIBRATE:
                self.penalty, known = 1.0, design.take(taught)
                guesses = known.times(known.solve(self._targets[taught], self.penalty))
            self._mixing, self.intercept = _log_odds(guesses, values, len(response.classes))

    def weights(self, rows: Array) -> Array:
        """Fitted to these documents, in the response's units or in log odds."""
        targets = (self._outcomes[rows] - self._centre) / self._scale
        return np.asarray(self.design.take(rows).solve(targets, self.penalty) @ self._mixing)


def _log_odds(guesses: Array, values: Array, n_classes: int) -> tuple[Array, Array]:
    """The linear map from a regression's guesses to each class's log odds."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=3, max_iter=300).fit(guesses, values)
    slopes, offsets = fitted.coef_.T, fitted.intercept_
    if len(fitted.classes_) == 2:
        slopes, offsets = slopes * [-0.5, 0.5], offsets * [-0.5, 0.5]
    # A class that only empty documents have is never predicted.
    mixing, intercept = np.zeros((guesses.shape[1], n_classes)), np.full(n_classes, -100.0)
    mixing[:, fitted.classes_], intercept[fitted.classes_] = slopes, offsets
    return mixing, intercept


def _test(regression: _Regression, supervision: Supervision) -> dict[str, Any] | None:
    """The error on the responses set aside, beside that of always giving the average."""
    response, taught, tested = supervision.response, supervision.taught, supervision.unseen
    if tested.sum() < _FEWEST_SCORED:
        return None
    scores = regression.design.take(tested).times(regression.weights(taught)) + regression.intercept
    truth, usual = response.values[tested], response.outcomes[taught].mean(axis=0)
    if response.classes is None:
        error, baseline = (np.mean((truth - guess) ** 2) ** 0.5 for guess in (scores[:, 0], usual))
    else:
        error, baseline = (np.mean(truth != guess.argmax(axis=-1)) for guess in (scores, usual))
    return {"documents": len(truth), "error": float(error), "baseline": float(baseline)}


def with_predictor(
    model: TopicModel,
    corpus: Corpus,
    state: Assigned,
    supervision: Supervision,
    workers: Workers,
    monitor: Monitor,
    *,
    with_words: bool = False,
) -> TopicModel:
    """The model with its `response` part. `with_words` gives each word a weight of its own too."""
    response, usable, n_topics = supervision.response, supervision.usable, model.n_topics
    pool, folds = pooling(response.documents, len(usable)), supervision.folds()[response.documents]
    shares = normalise_rows(pool @ _blind_weights(model, corpus, state, folds, workers, monitor))
    part: Part = {"name": response.name, "classes": response.classes}
    with serial_algebra():
        design = Design(shares, csr_matrix((len(shares), 0)))
        regression = _Regression(design, supervision, workers, monitor)
        weights = regression.weights(usable)
        slants = weights + regression.intercept
        if with_words:
            counts = pool @ corpus.counts
            part["idf"] = rarities(counts)
            design = Design(_TOPIC_SCALE * shares, word_features(counts, part["idf"]))
            regression = _Regression(design, supervision, workers, monitor)
            weights = regression.weights(usable)
            weights, part["word_weights"] = _TOPIC_SCALE * weights[:n_topics], weights[n_topics:]
        mass = shares[usable] + 1e-12
        part |= {
            "intercept": regression.intercept,
            "weights": weights,
            "slants": slants if response.classes is None else chances(slants),
            "means": (mass / mass.sum(axis=0)).T @ response.outcomes[usable],
            "average": response.outcomes[usable].mean(axis=0),
            "spread": float(response.values[usable].std()),
            "labelled": int(usable.sum()),
            "penalty": regression.penalty,
            "test": _test(regression, supervision),
        }
    return replace(model, parts=model.parts | {"response": part})
