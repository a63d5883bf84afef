"""Which document to ask about next.

Four of the rules are ALTO's (Poursabzi-Sangdeh, Boyd-Graber, Findlater and Seppi 2016).
"""

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import SettingError
from themery.core.sizes import SIZES

DEFAULT = "coverage"
METHODS = (DEFAULT, "topics-active", "topics-random", "list-active", "list-random")

# Powers of smaller cosines would be subnormal numbers, which are slow.
_UNRELATED = 0.01


def check_method(method: str) -> str:
    if method not in METHODS:
        raise SettingError(f"There is no method {method!r}. Choose {', '.join(METHODS)}.")
    return method


def best_of(scores: Array, rows: Array) -> int:
    """The one of these rows with the highest score; the first, in a tie."""
    return int(rows[np.argmax(scores[rows])])


def by_topic(topics: Array, rows: Array) -> list[Array]:
    """These rows, in a group for each topic that has any, in the topics' order."""
    ordered = rows[np.argsort(topics[rows], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(topics[ordered])) + 1) if len(rows) else []


def highest_median(scores: Array, groups: list[Array]) -> Array:
    """The group with the highest median score, which a few outliers cannot win."""
    return groups[int(np.argmax([np.median(scores[group]) for group in groups]))]


def doubts(probabilities: Array, several: bool) -> Array:
    """How unsure the classifier is of each document. The probabilities are labels by documents."""
    if several:
        return np.asarray(np.sum(probabilities * (1 - probabilities), axis=0))
    second, first = np.partition(probabilities, -2, axis=0)[-2:]
    return np.asarray(1 - first + second)


def weight_of_doubt(given: Array) -> float:
    """From 0 to 1. While answers keep bringing new labels, it matters more to find the rest.

    The share of answers that are a label's only one is the chance of a new label (Good 1953).
    """
    return max(0.0, 1 - 3 * float(np.sum(given.sum(axis=0) == 1)) / max(len(given), 1))


def coverage_gains(candidates: Array, known: Array, uncertainties: Array) -> Array:
    """How much nearer an answer about each candidate would bring the candidates to an answer.

    This is a greedy step of facility location on the cosines' eighth powers, with each document
    weighted by its uncertainty. The gain is high in the middle of a large group that is unlike
    anything `known`, and low for an outlier, which is what plain uncertainty would choose.
    """
    gains = np.zeros(len(candidates))
    for first in range(0, len(candidates), SIZES.selection_block_rows):
        block = slice(first, first + SIZES.selection_block_rows)
        nearest = (candidates[block] @ known.T).max(axis=1, initial=_UNRELATED, keepdims=True)
        cosines = candidates[block] @ candidates.T
        weights = uncertainties[block].astype(np.float32)
        np.square(np.maximum(cosines, nearest, out=cosines), out=cosines)
        np.square(np.square(cosines, out=cosines), out=cosines)
        gains += weights @ cosines - weights @ nearest**8
    return np.maximum(gains, 0)


def skip_penalty(candidates: Array, skipped: Array) -> Array:
    """A factor for each candidate's gain, which each skipped document just like it quarters.

    So the next document is not the skipped one's twin, and yet one skip does not hide its theme.
    """
    likeness = np.maximum(candidates @ skipped.T, 0) ** 4
    return np.asarray(np.prod(1 - 0.75 * likeness, axis=1, dtype=float))
