"""What follows from some answers: a label for every document, and the next one to ask about."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.labelling.choosing import (
    DEFAULT,
    best_of,
    by_topic,
    check_method,
    coverage_gains,
    highest_median,
    reluctance,
)
from themery.labelling.classifier import Classifier, entropy
from themery.labelling.collection import Collection

NO_LABEL = -1

# The default rule looks at a random sample of this size, so its cost is the same for any corpus.
_CANDIDATES = 2000
_POOL, _AUDIT, _DRAW = range(3)


class Predictions(NamedTuple):
    """For each document, a label or `NO_LABEL`, and its probability or NaN."""

    labels: Array
    confidences: Array


@dataclass(frozen=True, eq=False)
class Learner:
    """It never changes, and it sees nothing but the answers that it is given.

    Attributes:
        rows, answers: The labelled documents and their labels' numbers, oldest first.
        skipped: The documents not to offer.
    """

    collection: Collection
    rows: Array
    answers: Array
    skipped: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    seed: int = 0

    def knowing(self, kept: Array | slice) -> "Learner":
        """A learner that has only some of the answers."""
        return Learner(self.collection, self.rows[kept], self.answers[kept], seed=self.seed)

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
        order = np.argsort(rows)
        return Classifier.fit(self.collection.features.take(rows[order]), answers[order])

    @cached_property
    def _probabilities(self) -> Array:
        assert self.classifier is not None
        return self.classifier.probabilities(self.collection.features)

    def predict(self, documents: Collection) -> Predictions:
        """The classifier's labels. An exact copy of a labelled document takes its label."""
        labels, confidences = np.full(len(documents), NO_LABEL), np.full(len(documents), np.nan)
        if self.classifier is not None:
            ours = documents is self.collection
            shares = (
                self._probabilities if ours else self.classifier.probabilities(documents.features)
            )
            known = documents.has_words
            labels[known] = self.classifier.labels[shares.argmax(axis=0)][known]
            confidences[known] = shares.max(axis=0)[known]
        if len(self.rows):
            prints, votes = self._votes
            places = np.minimum(np.searchsorted(prints, documents.prints), len(prints) - 1)
            copies = (prints[places] == documents.prints) & ~documents.is_blank
            labels[copies], confidences[copies] = (part[places[copies]] for part in votes)
        return Predictions(labels, confidences)

    @cached_property
    def _votes(self) -> tuple[Array, Predictions]:
        """Each labelled text, with its commonest label (in a tie, the latest) and that's share."""
        prints, texts = np.unique(self.collection.prints[self.rows], return_inverse=True)
        pairs = texts * (self.answers.max() + 1) + self.answers
        _, places, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        agreeing, answered = counts[places], np.bincount(texts)
        winners = np.lexsort((agreeing, texts))[np.cumsum(answered) - 1]
        return prints, Predictions(self.answers[winners], agreeing[winners] / answered)

    @cached_property
    def predictions(self) -> Predictions:
        """Every document's label, with the user's own in place of the classifier's."""
        labels, confidences = self.predict(self.collection)
        labels[self.rows], confidences[self.rows] = self.answers, 1
        return Predictions(labels, confidences)

    def guesses(self, row: int, n: int = 3) -> list[tuple[int, float]]:
        """A document's likeliest labels, with their probabilities."""
        if self.classifier is None or not self.collection.has_words[row]:
            return []
        shares = self.classifier.probabilities(self.collection.features.take(np.array([row])))[:, 0]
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

    def _lots(self, *purpose: int) -> Array:
        """A uniform draw for each document. Those added later leave the earlier draws alone."""
        return np.random.default_rng([self.seed, *purpose]).random(len(self.collection))

    @cached_property
    def sample(self) -> Array:
        """Random candidates, mostly the same from one answer to the next."""
        rows = self.candidates
        if len(rows) > _CANDIDATES:
            rows = rows[np.argpartition(self._lots(_POOL)[rows], _CANDIDATES)[:_CANDIDATES]]
        return np.sort(rows)

    @cached_property
    def next_audit(self) -> int | None:
        """The first candidate in a random order that no answer affects."""
        return best_of(self._lots(_AUDIT), self.candidates) if len(self.candidates) else None

    def precede_audit(self, rows: Array) -> Array:
        """True for the rows that stand before every candidate in the audit's order."""
        lots = self._lots(_AUDIT)
        return np.asarray(lots[rows] > lots[self.candidates].max(initial=-1))

    @cached_property
    def _gains(self) -> Array:
        features, scores = self.collection.features, np.zeros(len(self.collection))
        sample = features.take(self.sample)
        doubts = np.ones(len(self.sample))
        if self.classifier is not None:
            second, first = np.sort(self.classifier.probabilities(sample), axis=0)[-2:]
            doubts = 1 - first + second
        gains = coverage_gains(sample.themes, features.themes[self.rows], doubts)
        gains *= reluctance(sample.themes, features.themes[self.skipped])
        scores[self.sample] = 1e-30 + gains
        return scores

    def urgencies(self, method: str = DEFAULT) -> Array:
        """Each document's score under a rule. The higher, the sooner it is offered."""
        if check_method(method) == DEFAULT:
            return self._gains
        overview, _, choice = method.partition("-")
        if not self.can_predict:
            return self.collection.strengths
        if choice == "active":
            scores = entropy(self._probabilities)
        else:
            scores = self._lots(_DRAW, len(self.rows), len(self.skipped))
        return scores * self.collection.strengths if overview == "topics" else scores

    def choose(self, method: str = DEFAULT) -> int | None:
        """The next document to ask about; None when there is none left."""
        check_method(method)
        rows, topics = self.candidates, self.collection.topics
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
