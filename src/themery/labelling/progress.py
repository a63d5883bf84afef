"""How good the predictions are, and whether more answers would change them."""

import math
from dataclasses import dataclass, field

import numpy as np

from themery.core.arrays import Array
from themery.core.documents import DocumentId
from themery.labelling.learner import NO_LABEL, Learner

LEAST_AUDITED = 10
RECENT = 20
SETTLED_BELOW = 0.05

_FOLDS = 5
# An audit lapses once approvals and imports since it exceed this share of the documents left.
_MOST_TAKEN = 0.1
_Z = 1.96


@dataclass(frozen=True)
class Accuracy:
    """The share of predictions that are right, with its 95% interval (Wilson's)."""

    right: int
    audited: int
    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, right: int, audited: int) -> "Accuracy":
        total = audited + _Z**2
        middle = (right + _Z**2 / 2) / total
        reach = _Z * math.sqrt(right * (audited - right) / audited + _Z**2 / 4) / total
        return cls(right, audited, right / audited, max(middle - reach, 0), min(middle + reach, 1))


def _guessed(learner: Learner, rows: Array) -> Array | None:
    classifier = learner.classifier
    return None if classifier is None else classifier.predict(learner.collection.features_of(rows))


def fair_sample(learner: Learner, audited: Array, taken: Array) -> Array:
    """Those of the `audited` places that still stand for the documents that are left.

    `taken` is true for the answers that were approved or imported. Approval takes away the surest
    predictions, so the rest are worse than an earlier audit found. And added documents fall
    anywhere in the audit's order: the answers beyond the first of them wait until it is answered.
    """
    taken_since = np.cumsum(taken[::-1])[::-1][audited]
    fresh = taken_since <= _MOST_TAKEN * len(learner.candidates)
    return np.asarray(audited[fresh & learner.precede_audit(learner.rows[audited])])


def audited_guesses(learner: Learner, audited: Array) -> Array | None:
    """The classifier's labels for the answers at these places, which were for random documents.

    Each is predicted by a classifier that has not seen it. The other answers would mislead: their
    documents were chosen for being typical, or for being hard.
    """
    if len(audited) < LEAST_AUDITED or learner.classifier is None:
        return None
    prints = learner.collection.prints[learner.rows]
    guesses = np.full(len(audited), NO_LABEL)
    for fold in range(_FOLDS):
        held = audited[fold::_FOLDS]
        guessed = _guessed(learner.knowing(~np.isin(prints, prints[held])), learner.rows[held])
        if guessed is not None:
            guesses[fold::_FOLDS] = guessed
    return guesses


def accuracy_of(guesses: Array | None, answers: Array) -> Accuracy | None:
    """How many of `audited_guesses` are the user's answers."""
    return None if guesses is None else Accuracy.of(int(np.sum(guesses == answers)), len(answers))


def audited_accuracy(learner: Learner, audited: Array) -> Accuracy | None:
    """Test the classifier on the answers at these places."""
    return accuracy_of(audited_guesses(learner, audited), learner.answers[audited])


def recent_change(learner: Learner, telling: Array) -> float | None:
    """The share of predictions that the last `RECENT` of the answers at these places changed."""
    if len(telling) < RECENT or not len(learner.sample):
        return None
    earlier = learner.knowing(np.delete(np.arange(len(learner.rows)), telling[-RECENT:]))
    before, now = _guessed(earlier, learner.sample), _guessed(learner, learner.sample)
    return None if before is None or now is None else float(np.mean(before != now))


@dataclass(frozen=True)
class LabelCount:
    name: str
    user: int
    predicted: int


@dataclass(frozen=True)
class Miss:
    """A random document that the user gave `label`, and that would have been `predicted`."""

    document: DocumentId
    label: str
    predicted: str | None


@dataclass(frozen=True)
class Progress:
    """Where the work stands.

    Attributes:
        left: The documents that can still be suggested.
        themes: The topics that are some document's main topic.
        uncovered: The ids of those in which no document is labelled.
        accuracy: None until `LEAST_AUDITED` of the `audited` random documents are answered.
        recent_change: The share of predictions that the last `RECENT` answers changed.
        lapsed: Random documents that no longer count, since those left to predict have changed.
        estimated: Whether the `labels`' predicted counts come from a sample of the documents.
        misses: The random documents that `accuracy` counts as wrong.
        unclear: The predictions that are too weak to keep. `labels` does not count them.
        unreadable: The documents that have no label and no known word, so no prediction.
    """

    documents: int
    labelled: int
    skipped: int
    left: int
    themes: int
    uncovered: list[int]
    labels: list[LabelCount]
    audited: int
    accuracy: Accuracy | None
    recent_change: float | None
    lapsed: int = 0
    estimated: bool = False
    misses: list[Miss] = field(default_factory=list)
    unclear: int = 0
    can_predict: bool = True
    unreadable: int = 0

    @property
    def covered(self) -> int:
        return self.themes - len(self.uncovered)

    @property
    def audit_has_lapsed(self) -> bool:
        """Whether there would be an estimate of accuracy, but for the answers that have lapsed."""
        return self.audited < LEAST_AUDITED <= self.audited + self.lapsed

    @property
    def settled(self) -> bool:
        """Whether more answers have stopped changing the predictions."""
        return self.recent_change is not None and self.recent_change < SETTLED_BELOW

    @property
    def advice(self) -> str:
        """What to do next, in a sentence."""
        if not self.left:
            return "No document is left to label."
        if not self.can_predict:
            return "Predictions start once two different labels are in use."
        if not self.labelled:
            return "These predictions come from the codebook alone. Your answers will improve them."
        if self.recent_change is None:
            return "Keep labelling: it is too early to tell how much more answers will help."
        changed = f"The last {RECENT} answers changed {self.recent_change:.0%} of the predictions"
        if not self.settled:
            return f"{changed}, so more will help."
        if self.uncovered:
            topics = ", ".join(map(str, self.uncovered[:10])) + ", ..." * (len(self.uncovered) > 10)
            return f"{changed}, but these topics have no labelled document: {topics}."
        if self.accuracy is None:
            return (
                f"{changed}: more will help little. Audit a random sample to check them: that is, "
                "label some documents drawn at random."
            )
        return f"{changed}: more will help little."
