"""Moving automatic anchors to where the whole dictionary says that they belong.

A few pairs of words choose a topic's anchors, and may lead it to one theme in one language and to
its neighbour in another. Every pair is evidence: a word's context should be explained by its
translation's topics. So the anchors are refitted by least squares, in turn with the words' topics.
"""

from dataclasses import replace

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.models.anchors.anchoring import Anchoring
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

_ROUNDS = 3
# The share of a word's topics that is taken as its own, and not from its translation.
_OWN = 0.25
# Holds in place an anchor that the pairs say nothing of.
_INERTIA = 1e-4
# When translations share this much of their topics, a refit would only blur the anchors.
_AGREED = 0.7


def aligned(
    corpus: Corpus,
    state: Anchoring,
    weighed: list[tuple[Array, Array]],
    workers: Workers,
    monitor: Monitor,
) -> Anchoring:
    """`state` has one anchor in each language for each topic; `weighed` is `AnchorLinks`'s."""
    if not weighed or not state.factor.size or state.recovery != "l2":
        return state
    pairs, weights = map(np.concatenate, zip(*weighed, strict=True))
    (words, others), weights = np.concatenate([pairs, pairs[:, ::-1]]).T, np.tile(weights, 2)
    mixes, points = np.zeros((2, *state.factor.shape), np.float32)
    for round_ in range(_ROUNDS):
        for side in (sides := state.sides(corpus)):
            mixes[side.ids] = side.recovery.mixes([one for _, one in side.anchors(state)], workers)
            points[side.ids] = (
                state.factor[side.ids] * (side.smooth or side.counted).inverse_mass[:, None]
            )
        if (
            np.average(np.minimum(mixes[words], mixes[others]).sum(axis=1), weights=weights)
            > _AGREED
        ):
            break
        placed, moved = [], []
        for side in (side for side in sides if np.isin(words, side.ids).any()):
            own, anchors = np.isin(words, side.ids), [held for held, _ in side.anchors(state)]
            blend = (_OWN * mixes[words[own]] + (1 - _OWN) * mixes[others[own]]).astype(float)
            weighted = blend.T * weights[own]
            start = np.array([points[held["words"]].mean(axis=0) for held in anchors])
            gram = weighted @ blend
            gram += _INERTIA * gram.diagonal().mean() * np.eye(len(gram))
            best = start + np.linalg.solve(gram, weighted @ (points[words[own]] - blend @ start))
            placed += [list(held["words"]) for held in anchors if held["chosen"]]
            moved += [point for held, point in zip(anchors, best, strict=True) if held["chosen"]]
        state = replace(state, placed=placed, points=np.array(moved, np.float32))
        monitor.advance("Aligning the languages", round_ + 1, _ROUNDS)
    return state
