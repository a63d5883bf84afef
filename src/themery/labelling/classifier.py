"""Multinomial logistic regression, fitted in the space of the labelled documents.

The weights are always a combination of the n labelled rows, so the fit has n numbers for each
label however many words there are. It starts afresh each time: a prediction depends on the
answers, and not on whether the project was closed between them.
"""

# Ours, since it is 3 to 17 times as fast as scikit-learn's `LogisticRegression` at equal accuracy
# (2,000 to 100 answers), and it runs after every answer.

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
    similarity: Callable[[Array], Array], classes: Array, n_classes: int, offset: Array | float = 0
) -> Array:
    """The labels-by-documents A that minimises log loss + PENALTY · tr(A K Aᵀ) / 2.

    `similarity` multiplies by K. These are Polak and Ribière's conjugate gradients under K's inner
    product. Scores are linear along a direction, so a step needs only one product. `offset` is
    added to the scores.
    """
    one_hot = np.zeros((n_classes, len(classes)))
    one_hot[classes, np.arange(len(classes))] = 1

    def loss(dual: Array, scores: Array) -> tuple[float, Array]:
        shares = softmax(scores + offset)
        right = np.maximum(np.sum(shares * one_hot, axis=0), 1e-300)
        return float(PENALTY / 2 * np.vdot(dual, scores) - np.log(right).sum()), shares

    dual = scores = direction = score_change = last_gradient = np.zeros(one_hot.shape)
    value, shares = loss(dual, scores)
    last_size = np.inf
    for _ in range(_MAX_STEPS):
        gradient = shares - one_hot + PENALTY * dual
        kernel_gradient = similarity(gradient)
        size = float(np.vdot(gradient, kernel_gradient))
        if size <= (_TOLERANCE * PENALTY) ** 2 * len(classes):
            break
        momentum = max(0.0, (size - float(np.vdot(last_gradient, kernel_gradient))) / last_size)
        if momentum * np.vdot(gradient, score_change) >= size:  # That would lead uphill.
            momentum = 0.0
        direction = momentum * direction - gradient
        score_change = momentum * score_change - kernel_gradient
        weighted = shares * score_change
        curvature = np.vdot(weighted, score_change) - np.sum(weighted.sum(axis=0) ** 2)
        step = -np.vdot(gradient, score_change) / (
            curvature + PENALTY * np.vdot(direction, score_change)
        )
        for _ in range(20):
            tried = dual + step * direction, scores + step * score_change
            new_value, new_shares = loss(*tried)
            if new_value < value:
                break
            step /= 2
        else:
            break
        dual, scores = tried
        value, shares = new_value, new_shares
        last_gradient, last_size = gradient, size
    return dual


@dataclass(frozen=True, eq=False)
class Classifier:
    """`labels` holds the label of each row of the probabilities, in rising order."""

    labels: Array
    word_weights: Array
    embedding_weights: Array

    @classmethod
    def fit(cls, examples: Features, answers: Array) -> "Classifier":
        labels, classes = np.unique(answers, return_inverse=True)
        words, embedding = examples.words, examples.embedding

        def combined(dual: Array) -> Classifier:
            columns = np.ascontiguousarray(dual.T, np.float32)
            return cls(labels, words.T @ columns, columns.T @ embedding)

        if len(answers) <= _MOST_PAIRED:
            gram = ((words @ words.T).toarray() + embedding @ embedding.T).astype(float)
            return combined(solve(lambda dual: dual @ gram, classes, len(labels)))
        return combined(solve(lambda dual: combined(dual).scores(examples), classes, len(labels)))

    def corrected(self, examples: Features, answers: Array) -> "Classifier":
        """After a few more answers, with labels that it knows well.

        Only the words' weights move. Thousands of answers hold the embedding's few in place.
        """
        words = examples.words
        classes = np.searchsorted(self.labels, answers)
        gram = (words @ words.T).toarray().astype(float)
        dual = solve(lambda dual: dual @ gram, classes, len(self.labels), self.scores(examples))
        return replace(self, word_weights=self.word_weights + words.T @ dual.T.astype(np.float32))

    def scores(self, features: Features) -> Array:
        scores: Array = self.embedding_weights @ features.embedding.T
        scores += (features.words @ self.word_weights).T
        return scores

    def probabilities(self, features: Features) -> Array:
        """Labels by documents."""
        return softmax(self.scores(features))

    def predict(self, features: Features) -> Array:
        return np.asarray(self.labels[self.scores(features).argmax(axis=0)])
