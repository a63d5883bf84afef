"""Which of a dictionary's pairs may be anchors.

A dictionary lists every sense of a word, and the farthest pair is often one whose words mean
different things in the corpus. So only pairs whose words are used alike are candidates.
"""

from collections.abc import Sequence

import numpy as np

from themery.core.arrays import Array, largest
from themery.models.anchors.anchoring import Side
from themery.models.anchors.selection import CANDIDATES_EACH, lowered

_ROUNDS = 4
_RIDGE, _LEAST_TRUST = 0.05, 0.05
_BEST_SHARE = 0.15
_SHARPNESS = 2
_BACKING = 4
_LEAST_SAY, _EVIDENCE_POWER = 0.02, 0.35
# Pairs that agree this well are all kept, however many they are.
_BEYOND_DOUBT = 0.995


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30))


def agreement(left: Array, right: Array, weights: Array) -> Array:
    """For each pair of rows, their cosine along the directions that the two sides share.

    Those are the canonical correlations of all the pairs, found again with more weight on the
    pairs that agree.
    """
    cosines = np.ones(len(weights))
    for _ in range(_ROUNDS):
        trust = weights * (np.maximum(cosines, 0) ** 2 + _LEAST_TRUST)
        trust /= trust.sum()
        whitened = []
        for points in (left - trust @ left, right - trust @ right):
            sizes, axes = np.linalg.eigh((points.T * trust) @ points)
            whitened.append(points @ (axes / np.sqrt(sizes + _RIDGE * sizes.mean() + 1e-12)))
        one, strengths, other = np.linalg.svd((whitened[0].T * trust) @ whitened[1])
        scale = strengths**_SHARPNESS
        cosines = (_unit(whitened[0] @ one * scale) * _unit(whitened[1] @ other.T * scale)).sum(1)
    return cosines


class AnchorLinks:
    """Between each two languages, the pairs that are common enough and agree best.

    Args:
        factor: Each language's thin factor of Q.
        reach: Each word's documents, as a share of the number that an anchor should have.
    """

    def __init__(
        self, sides: Sequence[Side], factor: Array, pairs: Array, reach: Array, n_topics: int
    ) -> None:
        self._languages, documents = np.zeros((2, len(factor)), np.int64)
        self._points = points = np.zeros(factor.shape)
        for number, side in enumerate(sides if len(pairs) else ()):
            self._languages[side.ids], documents[side.ids] = number, side.counted.document_counts
            lifts = factor[side.ids] * side.counted.inverse_mass[:, None]
            points[side.ids] = _unit(lifts - side.counted.mass @ lifts)

        between, kept = self._languages[pairs] @ [len(sides), 1], [pairs[:0]]
        self._doubtful: list[Array] = []
        # Every pair between languages whose translations are in doubt, and how much it counts.
        self.weighed: list[tuple[Array, Array]] = []
        for kind in np.unique(between):
            own = pairs[between == kind]
            weakest = reach[own].min(axis=1)
            common = weakest >= lowered(1, weakest, n_topics)
            if common.sum() > CANDIDATES_EACH * n_topics:
                evidence = np.prod([documents[ids] / np.bincount(ids)[ids] for ids in own.T], 0)
                scores = agreement(points[own[:, 0]], points[own[:, 1]], evidence**0.25)
                count = max(CANDIDATES_EACH * n_topics, int(_BEST_SHARE * common.sum()))
                ranked = np.sort(scores[common])
                if ranked[0] < _BEYOND_DOUBT:
                    common &= scores >= min(ranked[-count], _BEYOND_DOUBT)
                    self._doubtful.append(own[common])
                    trust = np.maximum(scores, 0) ** 2 + _LEAST_SAY
                    self.weighed.append((own, trust * evidence**_EVIDENCE_POWER))
            kept.append(own[common])
        self.pairs = np.concatenate(kept)

    def backed(self, chosen: Array) -> list[list[int]]:
        """Each topic's words, from its one word in each language and the pairs most like those.

        Where translations are in doubt, no one of them should decide what a topic means.
        """
        topics = chosen.tolist()
        for pairs in self._doubtful:
            ends = [
                self._points[chosen[:, self._languages[ids[0]]]] @ self._points[ids].T
                for ids in pairs.T
            ]
            likeness = np.minimum(*ends)
            likeness[likeness < likeness.max(axis=0)] = 0
            for words, row in zip(topics, likeness, strict=True):
                nearest = largest(row, _BACKING)
                words += pairs[nearest[row[nearest] > 0]].ravel().tolist()
        return [list(dict.fromkeys(words)) for words in topics]
