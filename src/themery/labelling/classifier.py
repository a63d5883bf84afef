"""Multinomial logistic regression, fitted in the space of the labelled documents.

The weights are always a combination of the n labelled rows, so the fit has n numbers for each
label however many words there are. It starts afresh each time: a prediction depends on the
answers, and not on whether the project was closed between them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from themery.core.arrays import Array
from themery.labelling.features import Features

PENALTY = 0.3

# Up to here it is quicker to form every pair's similarity than to pass through the words.
_MOST_PAIRED = 500
_MAX_STEPS = 200
_TOLERANCE = 2e-3


def softmax(scores: Array) -> Array:
    """Probabilities from scores that have a row for each label."""
    shares: Array = np.exp(scores - scores.max(axis=0))
    shares /= shares.sum(axis=0)
    return shares


def entropy(probabilities: Array) -> Array:
    """The entropy of each column, with 0 ln 0 taken as 0."""
    return np.asarray(-np.sum(probabilities * np.log(np.maximum(probabilities, 1e-30)), axis=0))


def solve(
    similarity: Callable[[Array], Array], classes: Array, n_classes: int, given: Array | float = 0
) -> Array:
    """The labels-by-documents A that minimises log loss + PENALTY · tr(A K Aᵀ) / 2.

    `similarity` multiplies by K. These are Polak and Ribière's conjugate gradients under K's inner
    product. Scores are linear along a direction, so a step needs only one product. `given` is
    added to the scores.
    """
    wanted = np.zeros((n_classes, len(classes)))
    wanted[classes, np.arange(len(classes))] = 1

    def loss(mix: Array, scores: Array) -> tuple[float, Array]:
        shares = softmax(scores + given)
        right = np.maximum(np.sum(shares * wanted, axis=0), 1e-300)
        return float(PENALTY / 2 * np.vdot(mix, scores) - np.log(right).sum()), shares

    mix = scores = direction = moved = last_gradient = np.zeros(wanted.shape)
    (value, shares), last_size = loss(mix, scores), np.inf
    for _ in range(_MAX_STEPS):
        gradient = shares - wanted + PENALTY * mix
        pull = similarity(gradient)
        size = float(np.vdot(gradient, pull))
        if size <= (_TOLERANCE * PENALTY) ** 2 * len(classes):
            break
        kept = max(0.0, (size - float(np.vdot(last_gradient, pull))) / last_size)
        if kept * np.vdot(gradient, moved) >= size:  # That would lead uphill.
            kept = 0.0
        direction, moved = kept * direction - gradient, kept * moved - pull
        weighted = shares * moved
        curvature = np.vdot(weighted, moved) - np.sum(weighted.sum(axis=0) ** 2)
        step = -np.vdot(gradient, moved) / (curvature + PENALTY * np.vdot(direction, moved))
        for _ in range(20):
            tried = mix + step * direction, scores + step * moved
            new_value, new_shares = loss(*tried)
            if new_value < value:
                break
            step /= 2
        else:
            break
        (mix, scores), value, shares = tried, new_value, new_shares
        last_gradient, last_size = gradient, size
    return mix


@dataclass(frozen=True, eq=False)
class Classifier:
    """`labels` holds the label of each row of the probabilities, in rising order."""

    labels: Array
    word_weights: Array
    theme_weights: Array

    @classmethod
    def fit(cls, examples: Features, answers: Array) -> "Classifier":
        labels, classes = np.unique(answers, return_inverse=True)
        words, themes = examples.words, examples.themes

        def combined(mix: Array) -> Classifier:
            columns = np.ascontiguousarray(mix.T, np.float32)
            return cls(labels, words.T @ columns, columns.T @ themes)

        if len(answers) <= _MOST_PAIRED:
            pairs = ((words @ words.T).toarray() + themes @ themes.T).astype(float)
            return combined(solve(lambda mix: mix @ pairs, classes, len(labels)))
        return combined(solve(lambda mix: combined(mix).scores(examples), classes, len(labels)))

    def corrected(self, examples: Features, answers: Array) -> "Classifier":
        """After a few more answers, with labels that it knows well.

        Only the words' weights move. Thousands of answers hold the themes' few weights in place.
        """
        words, classes = examples.words, np.searchsorted(self.labels, answers)
        pairs = (words @ words.T).toarray().astype(float)
        mix = solve(lambda mix: mix @ pairs, classes, len(self.labels), self.scores(examples))
        return replace(self, word_weights=self.word_weights + words.T @ mix.T.astype(np.float32))

    def scores(self, features: Features) -> Array:
        scores: Array = self.theme_weights @ features.themes.T
        scores += (features.words @ self.word_weights).T
        return scores

    def probabilities(self, features: Features) -> Array:
        """Labels by documents."""
        return softmax(self.scores(features))

    def predict(self, features: Features) -> Array:
        return np.asarray(self.labels[self.scores(features).argmax(axis=0)])
