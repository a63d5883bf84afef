"""The last step of a supervised fit: weights for new documents, and an honest test of them.

A sampler's assignments have seen the responses, and its topics hold each document's own words.
Weights fitted to those would trust the topics too much. So they are fitted to proportions found as
a new document's are: without the response, under topics counted from the other documents.
The test and the slants need more than that: see `held_out`.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix, diags

from themery.core.arrays import Array, normalise_rows
from themery.core.columns import parent_rows
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.regression.units import MOST_STEPS, find_unit, sources_under
from themery.inference.tfidf import inverse_document_frequency
from themery.inference.transform import infer
from themery.models.supervised import test_set
from themery.models.supervised.part import ResponsePart
from themery.models.supervised.responses import Response
from themery.models.supervised.slants import Design
from themery.models.supervised.transform import pooling, softmax, word_features
from themery.runtime.blas import single_threaded_blas
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.text.sentences import take_with_sentences

# Beside words, topics are penalised harder: the responses shaped them, which no fold can undo.
_TOPIC_SCALE = 0.3
# With fewer documents, cross-validation could turn the classes' odds upside down.
_FEWEST_TO_CALIBRATE = 30
# None is 0, so that documents keep their order.
_TRUSTS = np.linspace(1, 0.02, 50).tolist()


class Assigned(NamedTuple):
    """A sampler's last state: each token's row, word and topic, and β for each topic."""

    rows: Array
    words: Array
    topics: Array
    beta: Array


def _steps(values: Array) -> Array | None:
    """Each value's step, on a short scale such as stars. A column that names them is no unit."""
    scale, steps = np.unique(values, return_inverse=True)
    return steps if len(scale) <= MOST_STEPS and not np.any(scale % 0.5) else None


@dataclass(frozen=True, eq=False)
class Supervision:
    """A response, and masks of the documents that can teach it and of those kept for the test.

    Attributes:
        sources: For each document, a number that it shares with its copies and near-copies.
        clusters: For each document, its value of the `unit` column as a number; else its source.
    """

    response: Response
    usable: Array
    tested: Array
    sources: Array
    clusters: Array
    unit: str | None
    seed: int

    @classmethod
    def of(cls, response: Response, corpus: Corpus, unit: str | None, seed: int) -> "Supervision":
        """`unit` is a column, "auto" or "none", as for `find_unit`."""
        usable, sources = response.usable(corpus), sources_under(corpus, unit)
        # Where passages have responses of their own, several share an input document.
        inputs = np.zeros(len(usable), np.int64)
        inputs[response.documents] = parent_rows(corpus)
        rows, firsts = np.unique(inputs[usable], return_index=True)
        compared = response.values[usable][firsts].astype(np.int64 if response.classes else float)
        found = find_unit(
            corpus, sources, rows, compared, unit=unit, column=response.name, sets=_steps(compared)
        )
        clusters = found.numbers[inputs]
        tested = test_set.set_aside(response, clusters, usable, seed)
        return cls(response, usable, tested, sources[inputs], clusters, found.column, seed)

    @property
    def taught(self) -> Array:
        return np.asarray(self.usable & ~self.tested)

    @property
    def targets(self) -> Array:
        """What a sampler may see."""
        return self.response.standardised(self.taught)[0]

    def weights(self, rows: Array) -> Array:
        """For the documents in this mask, weights under which each source counts once."""
        return np.asarray(1 / np.bincount(self.sources[rows])[self.sources[rows]])

    def average(self, rows: Array) -> Array:
        outcomes = self.response.outcomes[rows]
        return np.asarray(np.average(outcomes, axis=0, weights=self.weights(rows)))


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
    numbers = np.unique(folds).tolist()
    for step, fold in enumerate(numbers):
        monitor.advance("Reading the documents as if they were new", step, len(numbers))
        counts = np.bincount(cells[token_folds != fold], minlength=model.word_weights.size)
        topics = (counts.reshape(model.n_topics, -1) + state.beta[:, None]).astype(np.float32)
        rows, others = np.flatnonzero(folds == fold), replace(model, word_weights=topics)
        weights[rows] = infer(others, take_with_sentences(corpus, rows), workers.count).doc_weights
    return weights


class _Regression:
    """Ridge regression whose penalty, and whose odds for classes, come from cross-validation.

    It is fitted to the documents in the mask `rows`, and keeps each of the `clusters` in one fold.

    Attributes:
        weights, intercept: In the response's units, or in log odds.
        guesses: In the same units, what the other folds give each of the `rows`.
    """

    def __init__(
        self,
        design: Design,
        supervision: Supervision,
        rows: Array,
        clusters: Array,
        workers: Workers,
        monitor: Monitor,
    ) -> None:
        response, counts = supervision.response, supervision.weights(rows)
        folds = test_set.folds_of(response, clusters, rows, supervision.seed)[rows]
        targets, centre, scale = response.standardised(rows)
        shift = np.average(targets[rows], axis=0, weights=counts)
        roots, known = np.sqrt(counts)[:, None], design.take(rows)
        known = Design(known.shares * roots, diags(roots[:, 0]) @ known.words)
        targets = (targets[rows] - shift) * roots
        self.penalty, guesses = known.cross_validated(targets, folds, workers, monitor)
        mixing, self.intercept = np.array([[scale]]), centre + scale * shift
        if response.classes is not None:
            values = response.values[rows].astype(np.int64)
            if counts.sum() < _FEWEST_TO_CALIBRATE:
                self.penalty = 1.0
                guesses = known.times(known.solve(targets, self.penalty))
            n_classes = len(response.classes)
            mixing, self.intercept = _log_odds(guesses / roots, values, counts, n_classes)
        self.weights = np.asarray(known.solve(targets, self.penalty) @ mixing)
        self.guesses = np.asarray(guesses / roots @ mixing + self.intercept)


def _usual(supervision: Supervision, rows: Array) -> Array:
    """The guess that ignores the text: the average of these rows, or their classes' log odds."""
    average = supervision.average(rows)
    return average if supervision.response.classes is None else np.log(average + 1e-40)


def _trust(guesses: Array, usual: Array, supervision: Supervision, rows: Array) -> float:
    """How far to go from the `usual` guess towards the `guesses` for these hidden documents.

    The sampler bent its topics to the responses that it saw, so a regression on those documents
    finds more than there is. The hidden ones show how much of it holds, but they show too little:
    their words helped to shape the topics, so their guesses scatter more than new documents' do,
    even under topics counted without them. Squaring the shrinkage that suits them leaves a strong
    signal alone, and still takes noise to the average.
    """
    response, counts = supervision.response, supervision.weights(rows)
    outcomes = response.outcomes[rows]

    def error(trust: float) -> float:
        drawn_in = usual + trust * (guesses - usual)
        expected = drawn_in if response.classes is None else softmax(drawn_in)
        return float(counts @ ((outcomes - expected) ** 2).sum(axis=1))

    shrinkage = 1 - min(_TRUSTS, key=error)
    return float(1 - shrinkage**2)


def _calibrated_by_fold(guesses: Array, supervision: Supervision, folds: Array) -> Array:
    """The hidden documents' guesses, each fold's calibrated on the others, for a fair test."""
    usual, calibrated = _usual(supervision, supervision.taught), np.empty_like(guesses)
    for fold in np.unique(folds):
        own, others = folds == fold, supervision.tested.copy()
        others[supervision.tested] = ~own
        trust = _trust(guesses[~own], usual, supervision, others)
        calibrated[own] = usual + trust * (guesses[own] - usual)
    return calibrated


def _log_odds(guesses: Array, values: Array, counts: Array, n_classes: int) -> tuple[Array, Array]:
    """The linear map from a regression's guesses to each class's log odds."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=3, max_iter=300).fit(guesses, values, counts)
    slopes, offsets = fitted.coef_.T, fitted.intercept_
    if len(fitted.classes_) == 2:
        slopes, offsets = slopes * [-0.5, 0.5], offsets * [-0.5, 0.5]
    # A class that only empty documents have is never predicted.
    mixing, intercept = np.zeros((guesses.shape[1], n_classes)), np.full(n_classes, -100.0)
    mixing[:, fitted.classes_], intercept[fitted.classes_] = slopes, offsets
    return mixing, intercept


def _test(
    design: Design, supervision: Supervision, workers: Workers, monitor: Monitor
) -> dict[str, Any] | None:
    """The error on the responses set aside, beside that of always giving the average."""
    response, taught, tested = supervision.response, supervision.taught, supervision.tested
    clusters = supervision.clusters[tested]
    counts = test_set.evened(supervision.weights(tested), clusters)
    if len(np.unique(clusters)) < test_set.FEWEST_CLUSTERS // 2:
        return None
    regression = _Regression(design, supervision, taught, supervision.clusters, workers, monitor)
    guesses = design.take(tested).times(regression.weights) + regression.intercept
    truth, usual = response.values[tested], supervision.average(taught)
    folds = test_set.folds_of(response, supervision.clusters, tested, supervision.seed)[tested]
    calibrated = _calibrated_by_fold(guesses, supervision, folds)
    if response.classes is None:
        misses, power = [(truth - guess) ** 2 for guess in (calibrated[:, 0], usual)], 0.5
    else:
        guesses = softmax(guesses)
        misses, power = [truth != guess.argmax(axis=-1) for guess in (calibrated, usual)], 1
    error, baseline = (float(np.average(each, weights=counts) ** power) for each in misses)
    # The sampler's own documents flatter its topics, so a regression on them can miss what the
    # hidden documents show among themselves. Either may pass, at half the level.
    outcomes = response.outcomes[tested]
    shares = normalise_rows(design.shares[tested].astype(np.float64))
    crossed = test_set.cross_predicted(shares, outcomes, counts, folds)
    tests = [test_set.gain_p_value(outcomes, each, counts, clusters) for each in (guesses, crossed)]
    p_value = min(1.0, 2 * min(tests))
    return {"documents": len(truth), "error": error, "baseline": baseline, "p_value": p_value}


def hidden_slants(shares: Array, supervision: Supervision) -> dict[str, Any]:
    """What describes the topics, from the responses that did not shape them."""
    response, rows = supervision.response, supervision.tested
    known, outcomes = response.outcomes[supervision.usable], response.outcomes[rows]
    bounds, counts = (float(known.min()), float(known.max())), supervision.weights(rows)
    shares, clusters = shares[rows].astype(np.float64), supervision.clusters[rows]
    slants = test_set.estimate_slants(shares, outcomes, counts, clusters, bounds)
    mass = (shares + 1e-12) * counts[:, None]
    return slants._asdict() | {"means": (mass / mass.sum(axis=0)).T @ outcomes}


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
    sources, pool = supervision.sources, pooling(response.documents, len(usable))
    folds = test_set.folds_of(response, sources, supervision.taught, supervision.seed)
    folds = folds[response.documents]
    shares = normalise_rows(pool @ _blind_weights(model, corpus, state, folds, workers, monitor))
    part: dict[str, Any] = {"name": response.name, "classes": response.classes}
    with single_threaded_blas():
        design = Design(shares, csr_matrix((len(shares), 0)))
        if with_words:
            counts = pool @ corpus.counts
            part["idf"] = inverse_document_frequency(counts)
            design = Design(_TOPIC_SCALE * shares, word_features(counts, part["idf"]))
        regression = _Regression(design, supervision, usable, sources, workers, monitor)
        weights, intercept = regression.weights, regression.intercept
        if (tested := supervision.tested).any():
            usual = _usual(supervision, usable)
            trust = _trust(regression.guesses[tested[usable]], usual, supervision, tested)
            weights, intercept = trust * weights, usual + trust * (intercept - usual)
        if with_words:
            weights, part["word_weights"] = _TOPIC_SCALE * weights[:n_topics], weights[n_topics:]
        test = _test(design, supervision, workers, monitor)
        part |= {
            "intercept": intercept,
            "weights": weights,
            "average": supervision.average(usable),
            "spread": float(response.values[usable].std()),
            "labelled": int(usable.sum()),
            "clusters": len(np.unique(supervision.clusters[usable])),
            "unit": supervision.unit,
            "penalty": regression.penalty,
            "test": test,
        }
        if test and test["p_value"] < 1 - test_set.LEVEL:
            part |= hidden_slants(shares, supervision)
    return model.with_parts(ResponsePart(**part))
