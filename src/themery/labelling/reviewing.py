"""What is most worth a person's second look: like documents, likely mistakes, and gaps."""

from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array, largest
from themery.labelling.collection import Collection
from themery.labelling.learner import Learner

_FOLDS = 5
# Two documents are on one theme above this cosine, and a label reaches those above the second.
_SAME_THEME, _REACHED = 0.55, 0.4
_LEAST_IN_A_GAP, _LEAST_SHARE, _MOST_GAPS = 5, 0.005, 12


def alike(learner: Learner, row: int, n: int) -> Array:
    """The unlabelled documents that are most like this one, itself first, without its copies."""
    collection = learner.collection
    rows = np.union1d(learner.offered, np.array([row])[learner.unseen[[row]]])
    rows = rows[(rows == row) | (collection.prints[rows] != collection.prints[row])]
    own, others = collection.features_of(np.array([row])), collection.features_of(rows)
    likeness = others.embedding @ own.embedding[0] + others.meanings @ own.meanings[0]
    likeness += others.words @ own.words.toarray()[0]
    return np.asarray(rows[largest(likeness, n)])


class Mistakes(NamedTuple):
    """Labelled rows, the label that each seems to want, and the probability of that."""

    rows: Array
    labels: Array
    probabilities: Array


def likely_mistakes(learner: Learner) -> Mistakes:
    """The answers that the other answers speak against, the most doubtful first.

    Each is predicted by a classifier that has seen neither it nor a copy. A label's only example
    is never doubted, since nothing else could speak for it.
    """
    given = learner.given
    folds = np.unique(learner.collection.prints[learner.rows], return_inverse=True)[1] % _FOLDS
    shares, testable = np.zeros(given.shape), np.zeros(len(given), bool)
    for fold in np.unique(folds):
        held, rest = folds == fold, learner.knowing(folds != fold)
        if rest.classifier is not None:
            shares[held] = rest.probabilities(learner.rows[held], learner.scale)
            testable[held] = given[held][:, rest.classifier.labels].any(axis=1)
    rivals = np.where(given, 0, shares)
    best = rivals.max(axis=1, initial=0)
    # With several labels, a likely one that is missing is a mistake whatever the others are.
    doubts = best - (0.5 if learner.several else np.where(given, shares, 0).sum(axis=1))
    places = np.flatnonzero(testable & (doubts > 0) & (best >= 0.5))
    places = places[np.argsort(-doubts[places], kind="stable")]
    labels = rivals[places].argmax(axis=1) if len(places) else places
    return Mistakes(learner.rows[places], labels, best[places])


def telling_words(collection: Collection, rows: Array, n: int = 6) -> list[str]:
    """The words that these documents have most of, beside how common those are elsewhere."""
    counts, everywhere = collection.part(rows).corpus.counts, collection.fitted.word_counts
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    weights = holders * np.log((everywhere.sum() + 1) / (everywhere + 1))
    words = collection.corpus.vocabulary.words
    return [words[word].replace("_", " ") for word in largest(weights, n) if holders[word] > 1]


def gaps(learner: Learner) -> list[Array]:
    """Clusters that are far from every answer and code, the largest first, each middle first."""
    rows = learner.sample
    points = learner.collection.features_of(rows).embedding
    reach = (points @ learner.landmarks.T).max(axis=1, initial=-1)
    likeness = points @ points.T
    near = likeness > _SAME_THEME
    # One odd document is no gap: most of those around it must be out of reach as well.
    is_open = near @ reach / np.maximum(near.sum(axis=1), 1) < _REACHED
    is_open &= reach < _SAME_THEME
    least, found = max(_LEAST_IN_A_GAP, _LEAST_SHARE * len(rows)), list[Array]()
    while len(found) < _MOST_GAPS and is_open.any():
        middle = int(np.argmax(np.count_nonzero(near & is_open, axis=1) * is_open))
        members = np.flatnonzero(near[middle] & is_open)
        if len(members) < least:
            break
        found.append(rows[members[np.argsort(-likeness[middle, members], kind="stable")]])
        is_open &= likeness[middle] < _REACHED
    return found
