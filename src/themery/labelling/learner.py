"""What follows from some answers: a label for every document, and the next one to ask about."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.labelling.active_selection import (
    DEFAULT,
    best_of,
    by_topic,
    check_method,
    coverage_gains,
    highest_median,
    skip_penalty,
)
from themery.labelling.calibration import best_scale
from themery.labelling.classifier import Classifier, entropy, softmax
from themery.labelling.collection import Collection

NO_LABEL = -1

# The default rule looks at a random sample of this size, so its cost is the same for any corpus.
_CANDIDATES = 2000
_POOL, _AUDIT, _DRAW = range(3)

# Past this many answers a fit is too slow for every step, so the latest correct an earlier one.
MOST_REFITTED = 2000
_REFITTED_EVERY = 100
_LEAST_OF_A_LABEL = 20
# Enough for the fits that the progress compares: an earlier one, and an audit's folds.
_CLASSIFIERS_KEPT = 8


class Predictions(NamedTuple):
    """For each document, a label or `NO_LABEL`, and its probability or NaN."""

    labels: Array
    confidences: Array


def _fitted(collection: Collection, rows: Array, answers: Array) -> Classifier:
    order = np.argsort(rows)
    return Classifier.fit(collection.features_of(rows[order]), answers[order])


def _n_fully_fitted(answers: Array) -> int:
    """How many of the oldest answers get a full fit: a round number, and each label's first few."""
    firsts = (np.flatnonzero(answers == label)[:_LEAST_OF_A_LABEL] for label in np.unique(answers))
    rounded = len(answers) - len(answers) % _REFITTED_EVERY
    return max(rounded, *(int(places[-1]) + 1 for places in firsts))


@dataclass(frozen=True, eq=False)
class Learner:
    """It never changes, and it sees nothing but the answers that it is given.

    Attributes:
        rows, answers: The labelled documents and their labels' numbers, oldest first.
        skipped: The documents not to offer.
        others: By row, the further labels of the documents that have several.
        several: Whether a document may be predicted to have several labels.
        n_labels: Every label's number is below this, even if no answer has it.
    """

    collection: Collection
    rows: Array
    answers: Array
    skipped: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    seed: int = 0
    others: dict[int, tuple[int, ...]] = field(default_factory=dict)
    several: bool = False
    n_labels: int = 0

    def knowing(self, kept: Array | slice) -> "Learner":
        """A learner that has only some of the answers."""
        rows, answers = self.rows[kept], self.answers[kept]
        return replace(self, rows=rows, answers=answers, n_labels=self.given.shape[1])

    @cached_property
    def given(self) -> Array:
        """Answers by label numbers: true for each label that the user gave."""
        width = max(self.n_labels, int(self.answers.max(initial=-1)) + 1)
        given = np.zeros((len(self.rows), width), bool)
        given[np.arange(len(self.rows)), self.answers] = True
        for place in np.flatnonzero(np.isin(self.rows, list(self.others))):
            given[place, list(self.others[self.rows[place]])] = True
        return given

    @cached_property
    def _scale(self) -> float:
        assert self.classifier is not None
        labels = self.classifier.labels
        held = np.arange(len(self.rows))[::4][:100]
        rest = self.knowing(np.delete(np.arange(len(self.rows)), held)).classifier
        if rest is None:
            return best_scale(np.zeros((len(labels), 0)), held[:0])
        held = held[np.isin(self.answers[held], rest.labels)]
        scores = rest.scores(self.collection.features_of(self.rows[held]))
        return best_scale(scores, np.searchsorted(rest.labels, self.answers[held]))

    def probabilities(self, rows: Array) -> Array:
        """Rows by label numbers, calibrated. They are 0 where there is nothing to go on.

        A labelled row gets the classifier's view too, which has seen it: see `knowing`.
        """
        shares = np.zeros((len(rows), self.given.shape[1]), np.float32)
        if self.classifier is not None:
            for span, features in self.collection.feature_batches(rows):
                scores = self._scale * self.classifier.scores(features)
                shares[span, self.classifier.labels] = softmax(scores).T
        shares[~self.collection.has_words[rows]] = 0
        return shares

    @property
    def can_predict(self) -> bool:
        """Whether documents with words have two different labels."""
        return len(np.unique(self.answers[self.collection.has_words[self.rows]])) > 1

    @cached_property
    def classifier(self) -> Classifier | None:
        if not self.can_predict:
            return None
        usable = self.collection.has_words[self.rows]
        rows, answers = self.rows[usable], self.answers[usable]
        if len(rows) <= MOST_REFITTED:
            return _fitted(self.collection, rows, answers)
        count = _n_fully_fitted(answers)
        kept = self.collection.classifiers
        key = rows[:count].tobytes() + answers[:count].tobytes()
        fitted = kept.pop(key, None) or _fitted(self.collection, rows[:count], answers[:count])
        kept[key] = fitted
        for old in list(kept)[:-_CLASSIFIERS_KEPT]:
            kept.pop(old, None)
        if count == len(rows):
            return fitted
        return fitted.corrected(self.collection.features_of(rows[count:]), answers[count:])

    def predict(self, documents: Collection, rows: Array | None = None) -> Predictions:
        """The classifier's labels. An exact copy of a labelled document takes its label."""
        rows = np.arange(len(documents)) if rows is None else rows
        labels, confidences = np.full(len(rows), NO_LABEL), np.full(len(rows), np.nan)
        if self.classifier is not None:
            for span, features in documents.feature_batches(rows):
                shares = softmax(self._scale * self.classifier.scores(features))
                known = documents.has_words[rows[span]]
                labels[span][known] = self.classifier.labels[shares.argmax(axis=0)][known]
                confidences[span][known] = shares.max(axis=0)[known]
        if len(self.rows):
            prints, votes = self._votes
            places = np.minimum(np.searchsorted(prints, documents.prints[rows]), len(prints) - 1)
            copies = (prints[places] == documents.prints[rows]) & ~documents.is_blank[rows]
            labels[copies], confidences[copies] = (part[places[copies]] for part in votes)
        return Predictions(labels, confidences)

    @cached_property
    def _votes(self) -> tuple[Array, Predictions]:
        """Each labelled text, with its commonest label (in a tie, the latest) and that's share."""
        prints, texts = np.unique(self.collection.prints[self.rows], return_inverse=True)
        pairs = texts * (self.answers.max() + 1) + self.answers
        _, places, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        agreeing = counts[places]
        answered = np.bincount(texts)
        winners = np.lexsort((agreeing, texts))[np.cumsum(answered) - 1]
        return prints, Predictions(self.answers[winners], agreeing[winners] / answered)

    @cached_property
    def predictions(self) -> Predictions:
        """Every document's label, with the user's own in place of the classifier's."""
        return self._with_answers(np.arange(len(self.collection)))

    @cached_property
    def pooled(self) -> Predictions:
        """The `predictions` of the collection's `pool`."""
        collection = self.collection
        return self._with_answers(collection.pool) if collection.is_large else self.predictions

    def predictions_of(self, rows: Array) -> Predictions:
        if self.collection.is_large and "predictions" not in vars(self):
            return self._with_answers(rows)
        return Predictions(*(values[rows] for values in self.predictions))

    def _with_answers(self, rows: Array) -> Predictions:
        labels, confidences = self.predict(self.collection, rows)
        given = np.full(len(self.collection), NO_LABEL)
        given[self.rows] = self.answers
        answered = given[rows] != NO_LABEL
        labels[answered] = given[rows[answered]]
        confidences[answered] = 1
        return Predictions(labels, confidences)

    def guesses(self, row: int, n: int = 3) -> list[tuple[int, float]]:
        """A document's likeliest labels, with their probabilities."""
        if self.classifier is None or not self.collection.has_words[row]:
            return []
        shares = self.probabilities(np.array([row]))[0, self.classifier.labels]
        best = np.argsort(-shares, kind="stable")[:n]
        return list(zip(self.classifier.labels[best].tolist(), shares[best].tolist(), strict=True))

    @cached_property
    def unseen(self) -> Array:
        """True where a document has text, and neither it nor a copy is labelled or skipped."""
        prints = self.collection.prints
        seen = np.isin(prints, prints[np.concatenate([self.rows, self.skipped])])
        return np.asarray(~seen & ~self.collection.is_blank)

    @cached_property
    def candidates(self) -> Array:
        return np.flatnonzero(self.unseen & self.collection.has_words)

    @cached_property
    def offered(self) -> Array:
        """The candidates in the collection's `pool`, for as long as it has any."""
        pool = self.collection.pool
        left = pool[self.unseen[pool] & self.collection.has_words[pool]]
        return left if len(left) else self.candidates[: len(pool)]

    def _random_keys(self, *purpose: int) -> Array:
        """A uniform draw for each document. Those added later leave the earlier draws alone."""
        return np.random.default_rng([self.seed, *purpose]).random(len(self.collection))

    @cached_property
    def sample(self) -> Array:
        """Random candidates, mostly the same from one answer to the next."""
        rows = self.offered
        if len(rows) > _CANDIDATES:
            rows = rows[np.argpartition(self._random_keys(_POOL)[rows], _CANDIDATES)[:_CANDIDATES]]
        return np.sort(rows)

    @cached_property
    def next_audit(self) -> int | None:
        """The first candidate in a random order that no answer affects."""
        return best_of(self._random_keys(_AUDIT), self.candidates) if len(self.candidates) else None

    def precede_audit(self, rows: Array) -> Array:
        """True for the rows that stand before every candidate in the audit's order."""
        keys = self._random_keys(_AUDIT)
        return np.asarray(keys[rows] > keys[self.candidates].max(initial=-1))

    @cached_property
    def _gains(self) -> Array:
        features_of = self.collection.features_of
        scores = np.zeros(len(self.collection))
        sample = features_of(self.sample)
        uncertainties = np.ones(len(self.sample))
        if self.classifier is not None:
            second, first = np.sort(self.classifier.probabilities(sample), axis=0)[-2:]
            uncertainties = 1 - first + second
        gains = coverage_gains(sample.embedding, features_of(self.rows).embedding, uncertainties)
        gains *= skip_penalty(sample.embedding, features_of(self.skipped).embedding)
        scores[self.sample] = 1e-30 + gains
        return scores

    @cached_property
    def _entropies(self) -> Array:
        assert self.classifier is not None
        rows = self.offered if self.collection.is_large else self.collection.pool
        scores = np.zeros(len(self.collection), np.float32)
        for span, features in self.collection.feature_batches(rows):
            scores[rows[span]] = entropy(self.classifier.probabilities(features))
        return scores

    def urgencies(self, method: str = DEFAULT) -> Array:
        """Each document's score under a rule. The higher, the sooner it is offered."""
        if check_method(method) == DEFAULT:
            return self._gains
        overview, _, choice = method.partition("-")
        if not self.can_predict:
            return self.collection.strengths
        if choice == "active":
            scores = self._entropies
        else:
            scores = self._random_keys(_DRAW, len(self.rows), len(self.skipped))
        return scores * self.collection.strengths if overview == "topics" else scores

    def choose(self, method: str = DEFAULT) -> int | None:
        """The next document to ask about; None when there is none left."""
        check_method(method)
        rows, topics = self.offered, self.collection.topics
        if not len(rows):  # Only a person can label a text that has no known word.
            return int(self.unseen.argmax()) if self.unseen.any() else None
        scores = self.urgencies(method)
        if method != DEFAULT and not self.can_predict:
            seen = topics[np.concatenate([self.rows, self.skipped])]
            rows = min(by_topic(topics, rows), key=lambda group: np.sum(seen == topics[group[0]]))
        elif method == "topics-active":
            rows = highest_median(scores, by_topic(topics, rows))
        elif method == "topics-random":
            groups = by_topic(topics, rows)
            rng = np.random.default_rng([len(self.rows), len(self.skipped), self.seed])
            rows = groups[rng.integers(len(groups))]
        return best_of(scores, rows)
