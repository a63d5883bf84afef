"""What follows from some answers: a label for every document, and the next one to ask about."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from themery.core.arrays import Array, spread_sample
from themery.labelling.active_selection import (
    DEFAULT,
    best_of,
    by_topic,
    check_method,
    coverage_gains,
    doubts,
    highest_median,
    skip_penalty,
    weight_of_doubt,
)
from themery.labelling.calibration import SCALE_BY_WORDS, SCALE_WITH_VECTORS, Trial, best_scale
from themery.labelling.classifier import Classifier, entropy
from themery.labelling.codebook import Seeds
from themery.labelling.collection import Collection
from themery.labelling.features import Features

NO_LABEL = -1

# The default rule looks at a random sample of this size, so its cost is the same for any corpus.
_CANDIDATES = 2000
_POOL, _AUDIT, _DRAW = range(3)

# Past this many answers a fit is too slow for every step, so the latest correct an earlier one.
MOST_REFITTED = 2000
_REFITTED_EVERY = 100
_LEAST_OF_A_LABEL = 20
# Enough for the fits that the progress compares: an earlier one, and an audit's folds.
_FITS_KEPT = 8

_FOLDS, _CALIBRATED_EVERY, _ENOUGH_TRIED, _MOST_CALIBRATED = 4, 8, 100, 1000

Kept = TypeVar("Kept")


class Predictions(NamedTuple):
    """For each document, its likeliest label or `NO_LABEL`, and the probability of that or NaN."""

    labels: Array
    confidences: Array


def _n_fully_fitted(given: Array) -> int:
    """How many of the oldest answers get a full fit: a round number, and each label's first few."""
    firsts = (np.flatnonzero(column)[:_LEAST_OF_A_LABEL] for column in given.T)
    rounded = len(given) - len(given) % _REFITTED_EVERY
    return max(rounded, *(int(places[-1]) + 1 for places in firsts if len(places)))


def remembered(kept: dict[Any, Kept], key: Any, make: Callable[[], Kept]) -> Kept:
    """What `make` gave for this key, if it was among the last few."""
    value = kept[key] = kept.pop(key, None) or make()
    for old in list(kept)[:-_FITS_KEPT]:
        kept.pop(old, None)
    return value


@dataclass(frozen=True, eq=False)
class Learner:
    """It never changes, and it sees nothing but the answers and the codebook that it is given.

    Attributes:
        rows, answers: The labelled documents and their first labels' numbers, oldest first.
        skipped: The documents not to offer.
        others: By row, the further labels of the documents that have several.
        several: Whether a document may be predicted to have several labels.
        n_labels: Every label's number is below this, even if no answer has it.
        seeds: The codebook's examples.
    """

    collection: Collection
    rows: Array
    answers: Array
    skipped: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    seed: int = 0
    others: dict[int, tuple[int, ...]] = field(default_factory=dict)
    several: bool = False
    n_labels: int = 0
    seeds: Seeds | None = None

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
    def _lessons(self) -> tuple[Array, Array]:
        """The labelled rows that the classifier can read, and the labels that it is to learn."""
        usable = self.collection.is_readable[self.rows]
        firsts = self.answers[:, None] == np.arange(self.given.shape[1])
        return self.rows[usable], (self.given if self.several else firsts)[usable]

    @property
    def can_predict(self) -> bool:
        """Whether there are examples of two different labels."""
        seeded = self.answers[:0] if self.seeds is None else self.seeds.labels
        return len({*np.flatnonzero(self._lessons[1].any(axis=0)), *seeded}) > 1

    @property
    def landmarks(self) -> Array:
        """The embeddings of the answers and of the codebook's examples."""
        known = self.collection.features_of(self.rows).embedding
        return known if self.seeds is None else np.vstack([known, self.seeds.features.embedding])

    def _fit(self, count: int) -> Classifier:
        """From the oldest answers."""
        rows, given = (part[:count] for part in self._lessons)
        order = np.argsort(rows)
        examples, given = self.collection.features_of(rows[order]), given[order]
        if self.seeds is not None:
            examples = Features.stacked([examples, self.seeds.features])
            given = np.vstack([given, self.seeds.labels[:, None] == np.arange(given.shape[1])])
        classifier = Classifier.fit(examples, given, self.several)
        return classifier.spread(self.collection.sample[1], count)

    def _key(self, count: int) -> Hashable:
        """Equal for learners whose oldest answers teach the same."""
        rows, given = (part[:count] for part in self._lessons)
        return rows.tobytes(), np.argwhere(given).tobytes(), self.several, self.seeds

    @cached_property
    def classifier(self) -> Classifier | None:
        if not self.can_predict:
            return None
        rows, given = self._lessons
        if len(rows) <= MOST_REFITTED:
            return self._fit(len(rows))
        count = _n_fully_fitted(given)
        kept = self.collection.classifiers
        fitted = remembered(kept, self._key(count), lambda: self._fit(count))
        if count == len(rows):
            return fitted
        return fitted.corrected(self.collection.features_of(rows[count:]), given[count:])

    def _trials(self, count: int) -> Iterator[Trial]:
        """Some of the oldest answers at a time, with a classifier that has seen only the others."""
        places = np.flatnonzero(self.collection.is_readable[self.rows])[:count]
        places = places[spread_sample(count, _MOST_CALIBRATED)]
        texts = np.unique(self.collection.prints[self.rows[places]], return_index=True)[1]
        places = np.random.default_rng(0).permutation(places[np.sort(texts)])
        for fold in range(min(_FOLDS, -(-_FOLDS * _ENOUGH_TRIED // len(places)))):
            held = places[fold::_FOLDS]
            classifier = self.knowing(np.setdiff1d(places, held)).classifier
            if classifier is not None and len(held):
                yield classifier, self.collection.features_of(self.rows[held]), self.given[held]

    @cached_property
    def scale(self) -> float:
        """What calibrates the classifier. It is found again as the answers grow by a seventh."""
        count = len(self._lessons[0])
        count -= count % max(_CALIBRATED_EVERY, 1 << max(count.bit_length() - 3, 0))
        trials = self._trials(count) if count else ()
        usual = SCALE_WITH_VECTORS if self.collection.corpus.has_vectors else SCALE_BY_WORDS
        kept = self.collection.scales
        return remembered(kept, self._key(count), lambda: best_scale(trials, usual))

    def probabilities(
        self, rows: Array, scale: float | None = None, documents: Collection | None = None
    ) -> Array:
        """Rows by label numbers, calibrated. They are 0 where there is nothing to go on.

        A labelled row gets the classifier's view too, which has seen it: see `knowing`.

        Args:
            scale: Another learner's, which saves finding this one's.
            documents: New ones, of which these are rows.
        """
        documents = self.collection if documents is None else documents
        shares = np.zeros((len(rows), self.given.shape[1]), np.float32)
        if self.classifier is not None:
            for span, features in documents.feature_batches(rows):
                found = self.classifier.probabilities(features, scale or self.scale)
                shares[span, self.classifier.labels] = found.T
        shares[~documents.is_readable[rows]] = 0
        return shares

    def coded(self, rows: Array, least: float, documents: Collection | None = None) -> Array:
        """Rows by label numbers: each label's confidence where the row has it, and otherwise 0.

        A row has the user's labels, or those of a labelled copy. Otherwise it has its likeliest
        and, with `several`, any other that is likelier than not; but none below `least`.
        """
        documents = self.collection if documents is None else documents
        is_own = documents is self.collection
        labels, confidences = self.predictions_of(rows) if is_own else self.predict(documents, rows)
        coded = np.zeros((len(rows), self.given.shape[1]), np.float32)
        if self.several:
            coded = self.probabilities(rows, documents=documents)
            coded[coded < max(least, 0.5)] = 0
            copies, places = self._copies(documents, rows)
            coded[copies] = self.given[self._votes[1][places]] * confidences[copies, None]
        clear = np.flatnonzero(confidences >= least)
        coded[clear, labels[clear]] = confidences[clear]
        coded[confidences < least] = 0
        if is_own:
            places = self._places[rows]
            coded[places >= 0] = self.given[places[places >= 0]]
        return coded

    def predict(self, documents: Collection, rows: Array | None = None) -> Predictions:
        """The classifier's labels. An exact copy of a labelled document takes its label."""
        rows = np.arange(len(documents)) if rows is None else rows
        labels, confidences = np.full(len(rows), NO_LABEL), np.full(len(rows), np.nan)
        if self.classifier is not None:
            for span, features in documents.feature_batches(rows):
                shares = self.classifier.probabilities(features, self.scale)
                known = documents.is_readable[rows[span]]
                labels[span][known] = self.classifier.labels[shares.argmax(axis=0)][known]
                confidences[span][known] = shares.max(axis=0)[known]
        copies, places = self._copies(documents, rows)
        _, winners, agreement = self._votes
        labels[copies], confidences[copies] = self.answers[winners[places]], agreement[places]
        return Predictions(labels, confidences)

    def _copies(self, documents: Collection, rows: Array) -> tuple[Array, Array]:
        """Which of the rows have a labelled text, and the places of those texts in `_votes`."""
        prints = documents.prints[rows]
        copies = np.isin(prints, self._votes[0]) & ~documents.is_blank[rows]
        return copies, np.searchsorted(self._votes[0], prints[copies])

    @cached_property
    def _votes(self) -> tuple[Array, Array, Array]:
        """Each labelled text, the latest answer with its commonest label, and that's share."""
        prints, texts = np.unique(self.collection.prints[self.rows], return_inverse=True)
        pairs = texts * (self.given.shape[1]) + self.answers
        _, places, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        agreeing = counts[places]
        answered = np.bincount(texts)
        winners = np.lexsort((agreeing, texts))[np.cumsum(answered) - 1]
        return prints, winners, agreeing[winners] / answered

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
        """A large collection is predicted whole, and kept, only once all of it is asked for."""
        is_part = len(rows) < len(self.collection)
        if self.collection.is_large and is_part and "predictions" not in vars(self):
            return self._with_answers(rows)
        return Predictions(*(values[rows] for values in self.predictions))

    @cached_property
    def _places(self) -> Array:
        """Each row's place among the answers, or -1."""
        places = np.full(len(self.collection), -1)
        places[self.rows] = np.arange(len(self.rows))
        return places

    def _with_answers(self, rows: Array) -> Predictions:
        labels, confidences = self.predict(self.collection, rows)
        answered = self._places[rows] >= 0
        labels[answered] = self.answers[self._places[rows[answered]]]
        confidences[answered] = 1
        return Predictions(labels, confidences)

    def guesses(self, row: int, n: int = 3) -> list[tuple[int, float]]:
        """A document's likeliest labels, with their probabilities.

        With `several`, there are more than `n` if more are likelier than not.
        """
        if self.classifier is None or not self.collection.is_readable[row]:
            return []
        shares = self.probabilities(np.array([row]))[0, self.classifier.labels]
        best = np.argsort(-shares, kind="stable")[: max(n, np.sum(shares >= 0.5))]
        return list(zip(self.classifier.labels[best].tolist(), shares[best].tolist(), strict=True))

    @cached_property
    def unseen(self) -> Array:
        """True where a document has text, and neither it nor a copy is labelled or skipped."""
        prints = self.collection.prints
        seen = np.isin(prints, prints[np.concatenate([self.rows, self.skipped])])
        return np.asarray(~seen & ~self.collection.is_blank)

    @cached_property
    def candidates(self) -> Array:
        return np.flatnonzero(self.unseen & self.collection.is_readable)

    @cached_property
    def unreadable(self) -> Array:
        """The unseen documents that only a person can label, since they have no known word."""
        return np.flatnonzero(self.unseen & ~self.collection.is_readable)

    @cached_property
    def offered(self) -> Array:
        """The candidates in the collection's `pool`, for as long as it has any."""
        pool = self.collection.pool
        left = pool[self.unseen[pool] & self.collection.is_readable[pool]]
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
        """The first unseen document in a random order that no answer affects.

        It may be one that the classifier cannot read, since the shares count those too.
        """
        rows = np.flatnonzero(self.unseen)
        return best_of(self._random_keys(_AUDIT), rows) if len(rows) else None

    def precede_audit(self, rows: Array) -> Array:
        """True for the rows that stand before every unseen document in the audit's order."""
        keys = self._random_keys(_AUDIT)
        return np.asarray(keys[rows] > keys[self.unseen].max(initial=-1))

    @cached_property
    def _gains(self) -> Array:
        features_of = self.collection.features_of
        scores = np.zeros(len(self.collection))
        sample = features_of(self.sample)
        uncertainties = np.ones(len(self.sample))
        if self.classifier is not None:
            uncertainties = doubts(self.classifier.probabilities(sample), self.several)
            uncertainties = np.maximum(uncertainties, 0) ** weight_of_doubt(self.given)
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
