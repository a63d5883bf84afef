"""Logistic regression, fitted in the space of the labelled documents.

It is multinomial when a document has one label, and one for each label when it may have several.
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
from themery.labelling.features import Features, unit_rows

PENALTY = 0.3
PENALTY_OF_SEVERAL = 0.05
# How much a label's mean document counts beside the answers, while those are few.
SPREAD, SPREAD_OF_SEVERAL = 6.0, 2.7
# The square of a feature that every document has. The others are centred, so without it a label
# that most documents have could not be told from nothing.
CONSTANT = 2

# Up to here it is quicker to form every pair's similarity than to pass through the words.
_MOST_PAIRED = 500
_MAX_STEPS = 200
_TOLERANCE = 2e-3
# With several labels, a few answers make the rare ones seem rarer still. This much is given back.
_TOWARDS_EVEN_ODDS = 0.2
_SPREAD_HALVED_AT = 300
_NEARNESS_WEIGHT = 4


def softmax(scores: Array) -> Array:
    """Probabilities from scores that have a row for each label."""
    shares: Array = np.exp(scores - scores.max(axis=0))
    shares /= shares.sum(axis=0)
    return shares


def sigmoid(scores: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(scores / 2))


def entropy(probabilities: Array) -> Array:
    """The entropy of each column, with 0 ln 0 taken as 0."""
    return np.asarray(-np.sum(probabilities * np.log(np.maximum(probabilities, 1e-30)), axis=0))


def log_loss(shares: Array, given: Array, several: bool) -> float:
    """How unlikely these probabilities make the answers. Both are labels by documents."""
    right = np.where(given, shares, 1 - shares) if several else shares[given]
    return float(-np.log(np.maximum(right, 1e-30)).sum())


def solve(
    similarity: Callable[[Array], Array], given: Array, several: bool, offset: Array | float = 0
) -> Array:
    """The labels-by-documents A that minimises log loss + penalty · tr(A K Aᵀ) / 2.

    `similarity` multiplies by K. These are Polak and Ribière's conjugate gradients under K's inner
    product. Scores are linear along a direction, so a step needs only one product. `offset` is
    added to the scores.
    """
    penalty = PENALTY_OF_SEVERAL if several else PENALTY

    def loss(dual: Array, scores: Array) -> tuple[float, Array]:
        shares = (sigmoid if several else softmax)(scores + offset)
        return float(penalty / 2 * np.vdot(dual, scores)) + log_loss(shares, given, several), shares

    dual = scores = direction = score_change = last_gradient = np.zeros(given.shape)
    value, shares = loss(dual, scores)
    last_size = np.inf
    for _ in range(_MAX_STEPS):
        gradient = shares - given + penalty * dual
        kernel_gradient = similarity(gradient)
        size = float(np.vdot(gradient, kernel_gradient))
        if size <= (_TOLERANCE * PENALTY) ** 2 * given.shape[1]:
            break
        momentum = max(0.0, (size - float(np.vdot(last_gradient, kernel_gradient))) / last_size)
        if momentum * np.vdot(gradient, score_change) >= size:  # That would lead uphill.
            momentum = 0.0
        direction = momentum * direction - gradient
        score_change = momentum * score_change - kernel_gradient
        weighted = shares * score_change
        mean_change = weighted if several else weighted.sum(axis=0)
        curvature = np.vdot(weighted, score_change) - np.sum(mean_change**2)
        step = -np.vdot(gradient, score_change) / (
            curvature + penalty * np.vdot(direction, score_change)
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


def nearness(points: Array, others: Array) -> Array:
    """Cubed cosines, of which only documents on the very same theme have much."""
    cosines: Array = points @ others.T
    return np.asarray(_NEARNESS_WEIGHT * cosines * cosines * cosines)


@dataclass(frozen=True, eq=False)
class Classifier:
    """`labels` holds the label of each row of the probabilities, in rising order.

    Attributes:
        intercepts: A column. With `several`, it has the log odds of each label among the answers.
        biases: A column of the constant feature's weights.
        anchors: With vectors and one label, the embeddings of a few answers. A document's
            `nearness` to each counts too, which tells fine labels apart.
    """

    labels: Array
    several: bool
    intercepts: Array
    biases: Array
    word_weights: Array
    embedding_weights: Array
    meaning_weights: Array
    anchors: Array
    anchor_weights: Array

    @classmethod
    def fit(cls, examples: Features, given: Array, several: bool = False) -> "Classifier":
        """`given` is examples by label numbers, and true where the example has the label."""
        labels = np.flatnonzero(given.any(axis=0))
        given = np.ascontiguousarray(given[:, labels].T)
        words, embedding, meanings = examples.words, examples.embedding, examples.meanings
        is_paired = len(examples) <= _MOST_PAIRED
        n_anchors = len(examples) if is_paired and meanings.shape[1] and not several else 0
        rates = (given.sum(axis=1, keepdims=True) + 0.5) / (len(examples) + 1)
        intercepts = (several * np.log(rates / (1 - rates))).astype(np.float32)

        def combined(dual: Array) -> Classifier:
            rows = dual.astype(np.float32)
            weights = words.T @ np.ascontiguousarray(rows.T), rows @ embedding, rows @ meanings
            anchored = embedding[:n_anchors], rows[:, :n_anchors]
            biases = CONSTANT * rows.sum(axis=1, keepdims=True)
            return cls(labels, several, intercepts, biases, *weights, *anchored)

        if not is_paired:
            dual = solve(lambda dual: combined(dual).scores(examples), given, several, intercepts)
            return combined(dual)
        gram = (words @ words.T).toarray() + embedding @ embedding.T + meanings @ meanings.T
        gram += CONSTANT
        gram = (gram + nearness(embedding, embedding) if n_anchors else gram).astype(float)
        return combined(solve(lambda dual: dual @ gram, given, several, intercepts))

    def spread(self, documents: Features, n_answers: int) -> "Classifier":
        """Add to each label's weights the mean of the documents that seem to have it.

        A few answers hold few of a label's words, and the documents near them hold the rest. This
        is one step of expectation maximisation (Nigam et al. 2000); more would feed on mistakes.
        """
        fewness = 1 / (1 + n_answers / _SPREAD_HALVED_AT)
        weight = np.float32(fewness * (SPREAD_OF_SEVERAL if self.several else SPREAD))
        shares = self.probabilities(documents, 2 if self.several else 4)
        if self.several:  # With no rival label, each is measured against the documents without it.
            shares -= shares.mean(axis=1, keepdims=True)
        words = documents.words.T @ np.ascontiguousarray(shares.T)
        words *= weight / np.maximum(np.sqrt(np.einsum("ij,ij->j", words, words)), 1e-6)
        meanings = weight * unit_rows(shares @ documents.meanings)
        return replace(
            self,
            intercepts=(1 - fewness * _TOWARDS_EVEN_ODDS) * self.intercepts,
            word_weights=self.word_weights + words,
            meaning_weights=self.meaning_weights + meanings,
        )

    def corrected(self, examples: Features, given: Array) -> "Classifier":
        """After a few more answers, with labels that it knows well.

        Only the words' weights move. Thousands of answers hold the embedding's few in place.
        """
        words = examples.words
        gram = (words @ words.T).toarray().astype(float)
        offset = self.scores(examples) + self.intercepts
        dual = solve(lambda dual: dual @ gram, given[:, self.labels].T, self.several, offset)
        return replace(self, word_weights=self.word_weights + words.T @ dual.T.astype(np.float32))

    def scores(self, features: Features) -> Array:
        """Labels by documents, without the intercepts."""
        scores: Array = self.embedding_weights @ features.embedding.T
        scores += (features.words @ self.word_weights).T
        scores += self.biases
        if features.meanings.shape[1]:
            scores += self.meaning_weights @ features.meanings.T
        if len(self.anchors):
            scores += self.anchor_weights @ nearness(self.anchors, features.embedding)
        return scores

    def probabilities(self, features: Features, scale: float = 1) -> Array:
        """Labels by documents. `scale` multiplies the scores: see `calibration`."""
        return (sigmoid if self.several else softmax)(
            scale * self.scores(features) + self.intercepts
        )

    def predict(self, features: Features) -> Array:
        """Each document's likeliest label."""
        return np.asarray(self.labels[(self.scores(features) + self.intercepts).argmax(axis=0)])
