"""Ridge regression from documents' words and vectors to scores."""

import numpy as np
from scipy.sparse import csr_matrix

from themery.core.arrays import Array
from themery.kernels.neighbour_graph import add_dense_product
from themery.models.neighbour.algebra import product, widened
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

STAGE = "Learning from similar documents"

# The groups' regression has a large penalty, and so settles sooner than an edit's.
_ITERATIONS, _ITERATIONS_FOR_GROUPS = 8, 6
_PENALTY = 8.0
# How far, on average, a document's score for its own group lies above its other scores.
_MARGIN = 7.0
# The share of the mean variance that is added to the scores' covariance, to steady its inverse.
_SHRINKAGE = 1.0


def scores_of(words: csr_matrix, meanings: Array, weights: Array) -> Array:
    """Documents by scores. A document's bits do not depend on the other documents.

    `weights` has a row of intercepts, then one for each column of `meanings`, then of `words`.
    """
    wide, first_word = widened(weights), 1 + meanings.shape[1]
    scores = product(words, wide[first_word:])
    if meanings.shape[1]:
        add_dense_product(meanings, wide[1:first_word], scores)
    return np.asarray(scores[:, : weights.shape[1]] + weights[0])


def ridge(
    words: csr_matrix,
    meanings: Array,
    word_trust: float,
    targets: Array,
    penalty: float,
    workers: Workers,
    monitor: Monitor,
    n_iterations: int = _ITERATIONS,
) -> Array:
    """Penalised least squares for each column of `targets`, by preconditioned conjugate gradients.

    Returns weights for `scores_of`. `meanings` may have no columns. The intercepts have no
    penalty, and the words' is divided by `word_trust`.
    """
    n_targets, n_words = targets.shape[1], words.shape[1]
    is_used = np.bincount(words.indices, minlength=n_words) > 0
    used, columns = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[words.indices]
    scale = np.float32(np.sqrt(word_trust))
    words = csr_matrix((words.data * scale, columns, words.indptr), (len(targets), len(used)))
    by_word, targets = words.T.tocsr(), widened(targets)
    mean_of = np.full(len(targets), 1 / len(targets), np.float32)
    first = len(used)  # The vectors' weights follow the words'.

    def forward(weights: Array) -> Array:
        scores = product(words, weights[:first], workers)
        return scores + meanings @ weights[first:] if meanings.shape[1] else scores

    def backward(scores: Array) -> Array:
        scores = scores - mean_of @ scores
        return np.vstack([product(by_word, scores, workers), meanings.T @ scores])

    squares = np.bincount(columns, words.data**2, len(used))
    word_scales = (1 / (squares + penalty)).astype(np.float32)[:, None]
    vector_scales = np.linalg.inv(meanings.T @ meanings + penalty * np.eye(meanings.shape[1]))
    vector_scales = vector_scales.astype(np.float32)

    def preconditioned(residuals: Array) -> Array:
        return np.vstack([residuals[:first] * word_scales, vector_scales @ residuals[first:]])

    residuals = backward(targets)
    weights, directions = np.zeros_like(residuals), preconditioned(residuals)
    sizes = _dots(residuals, directions)
    for done in range(n_iterations):
        monitor.advance(STAGE, done, n_iterations)
        images = backward(forward(directions)) + np.float32(penalty) * directions
        steps = sizes / _dots(directions, images)
        weights += steps * directions
        residuals -= steps * images
        descents = preconditioned(residuals)
        sizes, last_sizes = _dots(residuals, descents), sizes
        directions *= sizes / last_sizes
        directions += descents

    first_word = 1 + meanings.shape[1]
    result = np.zeros((first_word + n_words, n_targets), np.float32)
    result[0] = (mean_of @ (targets - forward(weights)))[:n_targets]
    result[1:first_word] = weights[first:, :n_targets]
    result[first_word + used] = weights[:first, :n_targets] * scale
    return result


def _dots(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", left, right) + np.float32(1e-20))


def discriminant(
    words: csr_matrix,
    meanings: Array,
    word_trust: float,
    groups: Array,
    n_groups: int,
    workers: Workers,
    monitor: Monitor,
) -> Array:
    """Weights for `scores_of`, whose softmax says which group a document is like.

    Regression on the groups' indicators lets small, close groups mask each other. Linear
    discriminant analysis of its scores mends that (Hastie, Tibshirani and Buja 1994).
    """
    targets = np.zeros((len(groups), n_groups), np.float32)
    targets[np.arange(len(groups)), groups] = 1
    given = words, meanings, word_trust, targets, _PENALTY
    weights = ridge(*given, workers, monitor, _ITERATIONS_FOR_GROUPS)
    scores = scores_of(words, meanings, weights)

    centres = targets.T @ scores / np.maximum(targets.sum(axis=0), 1)[:, None]
    errors = scores - centres[groups]
    covariance = (errors.T @ errors).astype(np.float64) / len(errors)
    covariance += np.eye(n_groups) * (_SHRINKAGE * covariance.diagonal().mean() + 1e-9)
    turns = np.linalg.solve(covariance, centres.T)
    offsets = -np.einsum("ij,ji->i", centres, turns) / 2
    of_centres = centres @ turns + offsets
    margin = (of_centres.diagonal() - of_centres.mean(axis=1))[groups].mean()
    sharpness = _MARGIN / max(margin, 1e-3)
    weights = weights @ (turns * sharpness).astype(np.float32)
    weights[0] += offsets * sharpness
    return weights
