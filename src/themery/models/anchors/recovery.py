"""From anchors to topics: each word's context as a mix of the anchors' (Arora et al. 2013).

An anchor may be several words in tandem (Lund, Cook, Seppi and Boyd-Graber 2017).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.core.sizes import SIZES
from themery.kernels.anchors import likeliest_mix, nearest_mixes
from themery.kernels.simd import LANES, aligned_zeros, padded
from themery.models.anchors.cooccurrence import Cooccurrence, LowRankCooccurrence
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# Its words, and whether it was chosen automatically.
Anchor = tuple[tuple[int, ...], bool]

_SMOOTHING = 1e-10
_RIDGE, _L2_TOLERANCE = 1e-10, 1e-7  # As shares of the anchors' mean squared length.
_KL_ROUNDS, _KL_TOLERANCE = 100, 2e-3

# The anchor of no word, whose context is the corpus's mean.
_BACKGROUND: Anchor = ((), False)
# About this much is taken off a word's weight in a user's topic, since a chance likeness of a few
# percent would put a very common word at the top of a small topic.
_CHANCE_WEIGHT = 0.03


def _mean(rows: Array) -> Array:
    return np.asarray(rows.mean(axis=0))


def _either(rows: Array) -> Array:
    return np.asarray(1 - np.prod(1 - rows.astype(np.float64), axis=0))


def _least(rows: Array) -> Array:
    return np.asarray(rows.min(axis=0) + _SMOOTHING)


def _harmonic(rows: Array) -> Array:
    return np.asarray(len(rows) / (1 / (rows + _SMOOTHING)).sum(axis=0))


COMBINERS: dict[str, Callable[[Array], Array]] = {
    "harmonic": _harmonic,
    "min": _least,
    "mean": _mean,
    "or": _either,
}
METHODS = ("l2", "kl")


def combine(rows: Array, combiner: str) -> Array:
    """One context from several words'."""
    row = rows[0] if len(rows) == 1 else COMBINERS[combiner](rows)
    return np.asarray(row / (row.sum(dtype=np.float64) or 1.0), np.float32)


def _nearest(gram: Array, targets: Array, allowed: Array, mixes: Array) -> Array:
    """For each row, the mix of its allowed anchors that is nearest. It overwrites a guess."""
    n_anchors, scale = len(gram), float(gram.diagonal().mean()) or 1.0
    usable = allowed.any(axis=1)
    open_targets = np.ascontiguousarray(np.where(allowed, targets, -np.inf), np.float32)
    open_targets[~usable] = 0
    scratch = np.empty(n_anchors, np.int64), np.empty((n_anchors + 5, n_anchors))
    ridged = gram + _RIDGE * scale * np.eye(n_anchors)
    nearest_mixes(ridged, open_targets, _L2_TOLERANCE * scale, mixes, *scratch)
    mixes[~usable] = 0
    return mixes


class _Vertex(NamedTuple):
    context: Array
    targets: Array  # Its inner product with every word's context.
    overlap: float  # The share of context that all of its words have.


class Recovery:
    """Recovers topics in one language. It keeps the last anchors' products for the next edit.

    With a `smooth` (rectified) space, words and chosen anchors are read from it. A user's anchor
    may name a theme that so few dimensions lack, so its context is read from the counts, as is
    each word's share of whatever lies outside the smooth space. `placed` has the anchors whose
    context is not their words', but the smooth space's factor times a given point.
    """

    def __init__(
        self,
        space: Cooccurrence,
        method: str = "l2",
        combiner: str = "harmonic",
        smooth: LowRankCooccurrence | None = None,
        placed: Mapping[Anchor, Array] | None = None,
    ) -> None:
        self._placed = placed or {}
        self.space, self.method, self.combiner = space, method, combiner
        # KL visits every word that a word meets, and in a smooth space that is all of them.
        self.smooth = smooth if method == "l2" else None
        self._vertices: dict[Anchor, _Vertex] = {}

    def _rows(self, anchors: Sequence[Anchor]) -> list[Array]:
        """The contexts of each anchor's words."""
        rows: dict[tuple[int, bool], Array] = {}
        for chosen, space in ((False, self.space), (True, self.smooth or self.space)):
            wanted = sorted({word for words, kind in anchors if kind == chosen for word in words})
            for first in range(0, len(wanted), LANES):
                words = wanted[first : first + LANES]
                found = space.contexts(np.array(words))
                rows |= {(word, chosen): row for word, row in zip(words, found, strict=True)}
        return [
            np.array([rows[word, chosen] for word in words] or [self.space.mass])
            for words, chosen in anchors
        ]

    def _targets(self, contexts: Array) -> Array:
        """The inner products of these rows with every word's context."""
        space, smooth = self.space, self.smooth
        if smooth is None:
            return np.asarray(space.strip_product(contexts.T).T * space.inverse_mass)
        outside = contexts.T - smooth.basis @ (smooth.basis.T @ contexts.T)
        scale = np.where(smooth.mass > 0, smooth.inverse_mass, space.inverse_mass)
        inside = smooth.strip_product(contexts.T).T * scale
        return np.asarray(inside + space.strip_product(outside).T * space.inverse_mass)

    def _of(self, anchors: Sequence[Anchor], workers: Workers) -> list[_Vertex]:
        known = self._vertices
        vertices = {anchor: known[anchor] for anchor in anchors if anchor in known}
        new = [anchor for anchor in dict.fromkeys(anchors) if anchor not in vertices]

        def add(some: slice) -> None:
            groups = self._rows(new[some])
            # Always a whole strip, so that a result does not depend on which anchors were new.
            contexts = np.zeros((LANES, len(self.space.mass)), np.float32)
            for place, (group, anchor) in enumerate(zip(groups, new[some], strict=True)):
                if self.smooth and anchor in self._placed:
                    contexts[place] = self.smooth.factor @ self._placed[anchor]
                else:
                    contexts[place] = combine(group, "mean" if anchor[1] else self.combiner)
            found = zip(new[some], groups, contexts, self._targets(contexts), strict=False)
            for anchor, group, context, targets in found:
                overlap = float(group.min(axis=0).sum())
                vertices[anchor] = _Vertex(context.copy(), targets.copy(), overlap)

        run_in_blocks(add, len(new), LANES, workers)
        self._vertices = vertices
        return [vertices[anchor] for anchor in anchors]

    def contexts(self, anchors: Sequence[Anchor], workers: Workers) -> Array:
        """Anchors by words."""
        rows = [vertex.context for vertex in self._of(anchors, workers)]
        return np.array(rows, np.float32).reshape(len(anchors), len(self.space.mass))

    def overlaps(self, anchors: Sequence[Anchor], workers: Workers) -> list[float]:
        """For each anchor, the share of context that all of its words have, from 0 to 1."""
        return [vertex.overlap for vertex in self._of(anchors, workers)]

    def mixes(
        self,
        anchors: Sequence[Anchor],
        workers: Workers,
        monitor: Monitor | None = None,
        barred: Iterable[tuple[int, int]] = (),
        guess: Array | None = None,
    ) -> Array:
        """Words by anchors: p(anchor's topic | word). A word with no context has zeros.

        A user's anchor lies nearer to the corpus's mean context than automatic ones do, and would
        take the words that fit no topic. So where there are both kinds, the mean is an anchor too,
        whose words the automatic anchors then share.

        Args:
            barred: Pairs of a word and an anchor's position, which get no weight.
            guess: An earlier answer to start from.
        """
        allowed = np.repeat(self.space.mass[:, None] > 0, len(anchors), axis=1)
        for word, position in barred:
            allowed[word, position] = False
        for position, ((word, *others), _) in enumerate(anchors):
            if not others and allowed[word, position]:
                allowed[word] &= [words == (word,) for words, _ in anchors]
        guess = np.zeros(allowed.shape, np.float32) if guess is None else guess
        chosen, n_anchors = np.array([kind for _, kind in anchors]), len(anchors)
        has_background = chosen.any() and not chosen.all()
        everything = [*anchors, _BACKGROUND] if has_background else anchors
        vertices = self._of(everything, workers)
        contexts = np.array([vertex.context for vertex in vertices], np.float64)
        targets, gram = np.array([vertex.targets for vertex in vertices]), contexts @ contexts.T
        if has_background:
            distances = gram.diagonal() - 2 * gram[-1] + gram[-1, -1]
            users = np.flatnonzero(~chosen)
            targets[users] -= _CHANCE_WEIGHT * distances[users, None]
            start = np.zeros((1, n_anchors), np.float32)
            spread = _nearest(gram[:-1, :-1], gram[-1:, :-1], chosen[None], start)[0]
            is_open = (allowed & (spread > 0)).any(axis=1)
            is_open[[words[0] for words, _ in anchors if len(words) == 1]] = False
            allowed = np.c_[allowed, is_open]
        mixes = np.empty(allowed.shape, np.float32)

        def solve(words: slice) -> None:
            mixes[words, :n_anchors] = guess[words]
            if has_background:  # Up to `spread` of an earlier weight came from the background.
                mixes[words, :-1], mixes[words, -1] = mixes[words, :-1] > spread, 1
            _nearest(gram, targets[:, words].T, allowed[words], mixes[words])

        def share_out(words: slice) -> None:
            shares = allowed[words, :-1] * spread
            shares *= mixes[words, -1:] / np.maximum(shares.sum(axis=1, keepdims=True), _SMOOTHING)
            mixes[words, :-1] += shares

        run_in_blocks(
            solve,
            len(mixes),
            SIZES.recovery_task_words,
            workers,
            monitor,
            "Finding topics from the anchors",
        )
        if self.method == "kl":
            self._make_likeliest(mixes, contexts, allowed, workers, monitor)
        if has_background:
            run_in_blocks(share_out, len(mixes), SIZES.recovery_task_words, workers)
        return mixes[:, :n_anchors]

    def _make_likeliest(
        self,
        mixes: Array,
        contexts: Array,
        allowed: Array,
        workers: Workers,
        monitor: Monitor | None,
    ) -> None:
        n_words, n_anchors = mixes.shape
        table = aligned_zeros((n_words, padded(n_anchors)))
        table[:, :n_anchors] = contexts.T + _SMOOTHING
        unsettled = np.flatnonzero(allowed.sum(axis=1) > 1)

        def solve(chosen: slice) -> None:
            words = unsettled[chosen]
            mix, may, gains = aligned_zeros((3, table.shape[1]))
            for word, row in zip(words, self.space.contexts(words), strict=True):
                mix[:n_anchors], may[:n_anchors] = mixes[word], allowed[word]
                met = np.flatnonzero(row > 0)
                limits = _KL_ROUNDS, _KL_TOLERANCE
                likeliest_mix(met, row[met], table.ravel(), may, *limits, mix, gains)
                mixes[word] = mix[:n_anchors]

        run_in_blocks(
            solve, len(unsettled), LANES, workers, monitor, "Refining the anchors' topics"
        )
