"""Regressions of a response on topics, and on words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import LinearOperator, cg

from themery.core.arrays import Array
from themery.core.sizes import SIZES
from themery.runtime.blas import single_threaded_blas
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# A chain solves for its slants once in this many sweeps, which divides those between checkpoints.
SLANTS_EVERY = 5

_MOST_TASKS = 16
_PENALTIES = 2.0 ** np.arange(4, -9, -1)
_TOLERANCE, _MAX_STEPS = 2e-3, 300


def likeliest_slants(
    counts: Array, lengths: Array, targets: Array, penalties: Array | float, workers: Workers
) -> Array:
    """(Z̄ᵀZ̄ + diag penalties)⁻¹ Z̄ᵀy for Z̄ = counts / lengths, without the rows where y is NaN."""
    rows, n_topics = np.flatnonzero(~np.isnan(targets[:, 0]) & (lengths > 0)), counts.shape[1]
    step = max(256, SIZES.slant_batch_cells // n_topics)
    sums = np.zeros(
        (min(len(rows) // step + 1, _MOST_TASKS), n_topics, n_topics + targets.shape[1])
    )

    def add_up(task: int) -> None:
        for start in range(task * step, len(rows), len(sums) * step):
            chosen = rows[start : start + step]
            shares = counts[chosen] * (1 / lengths[chosen, None])
            sums[task, :, :n_topics] += shares.T @ shares
            sums[task, :, n_topics:] += shares.T @ targets[chosen]

    with single_threaded_blas():
        workers.run(add_up, range(len(sums)))
        gram, moments = np.split(sums.sum(axis=0), [n_topics], axis=1)
        return np.linalg.solve(gram + np.eye(n_topics) * penalties, moments)


@dataclass(frozen=True, eq=False)
class Design:
    """Documents by topics and then words, for ridge regression. `words` may have no columns."""

    shares: Array
    words: csr_matrix

    def take(self, rows: Array) -> "Design":
        return Design(self.shares[rows], self.words[rows])

    def times(self, weights: Array) -> Array:
        n_topics = self.shares.shape[1]
        return np.asarray(self.shares @ weights[:n_topics] + self.words @ weights[n_topics:])

    @cached_property
    def _single_precision(self) -> "Design":
        """Conjugate gradients wait on memory, and stop far short of this precision."""
        return Design(self.shares.astype(np.float32), self.words.astype(np.float32))

    def solve(self, targets: Array, penalty: float, start: Array | None = None) -> Array:
        """The weights that minimise the squared error plus `penalty` times their own squares."""
        shares, size = self.shares, self.shares.shape[1] + self.words.shape[1]
        if size == shares.shape[1]:
            return np.linalg.solve(shares.T @ shares + penalty * np.eye(size), shares.T @ targets)

        rough = self._single_precision

        def back(errors: Array) -> Array:
            errors = errors.astype(np.float32)
            return np.concatenate([errors @ rough.shares, rough.words.T @ errors], dtype=float)

        def apply(weights: Array) -> Array:
            return back(rough.times(weights.astype(np.float32))) + penalty * weights

        normal = LinearOperator((size, size), apply, dtype=float)
        options: dict[str, Any] = {"rtol": _TOLERANCE, "maxiter": _MAX_STEPS}
        columns = [
            cg(normal, back(column), None if start is None else start[:, number], **options)[0]
            for number, column in enumerate(targets.T)
        ]
        return np.column_stack(columns)

    def cross_validated(
        self, targets: Array, folds: Array, workers: Workers, monitor: Monitor
    ) -> tuple[float, Array]:
        """The best penalty, and each document's prediction under it from the other folds."""
        numbers = np.unique(folds).tolist()
        others = {fold: self.take(folds != fold) for fold in numbers}
        own = {fold: self.take(folds == fold) for fold in numbers}
        weights: dict[int, Array] = {}
        best = np.inf, 0.0, targets

        def solve(task: tuple[int, float]) -> None:
            fold, penalty = task
            weights[fold] = others[fold].solve(targets[folds != fold], penalty, weights.get(fold))

        for step, penalty in enumerate(_PENALTIES.tolist()):
            monitor.advance("Testing whether the text predicts the column", step, len(_PENALTIES))
            workers.run(solve, [(fold, penalty) for fold in numbers])
            guesses = np.empty_like(targets)
            for fold in numbers:
                guesses[folds == fold] = own[fold].times(weights[fold])
            error = float(np.mean((guesses - targets) ** 2))
            if error >= best[0]:
                break
            best = error, penalty, guesses
        return best[1:]
