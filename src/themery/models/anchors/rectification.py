"""Making a sampled Q what a true one is: of low rank, semidefinite, non-negative, and summing to 1.

This is the low-rank form (Lee, Cho, Dong, Mimno and Bindel 2021), which holds only a thin factor.
Each round moves the matrix little, so one step of subspace iteration from the last round's
eigenvectors stands in for a whole eigen-solve.
"""

import numpy as np

from themery.core.arrays import Array, largest
from themery.core.sizes import SIZES
from themery.inference.randomized_svd import orthonormal
from themery.kernels.simd import LANES, padded
from themery.models.anchors.cooccurrence import Cooccurrence
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# More rounds made no better topics on real text, and each costs as much as the recovery.
ROUNDS = 3
_POWER_STEPS = 4
_SETTLED = 1e-5
_TASKS = 16


def leading_factor(
    space: Cooccurrence, rank: int, rng: np.random.Generator, workers: Workers, monitor: Monitor
) -> Array:
    """U√Λ for the algebraically largest eigenvalues of Q, by randomised subspace iteration."""
    n_words, width = len(space.mass), padded(rank + rank // 4 + LANES // 4)
    if n_words <= 4 * width:
        basis = np.eye(n_words, dtype=np.float32)
    else:
        basis = rng.standard_normal((n_words, width), np.float32)
        for step in range(_POWER_STEPS):
            basis = orthonormal(space.product(basis, workers))
            monitor.advance("Finding which words go together", step + 1, _POWER_STEPS)
    values, vectors = np.linalg.eigh((basis.T @ space.product(basis, workers)).astype(np.float64))
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    kept = values > 1e-7 * values[0]
    return np.asarray(basis @ (vectors[:, kept] * np.sqrt(values[kept])).astype(np.float32))


def _negative_part(factor: Array, block: Array, workers: Workers) -> Array:
    """E times `block`, where E cancels the negative entries in the heaviest rows of Y Yᵀ."""
    n_words, rank = factor.shape
    heavy = largest(np.einsum("wk,wk->w", factor, factor), 10 * rank + 1000)
    against, heavy_block = np.ascontiguousarray(-factor[heavy].T), block[heavy]
    light_block = block.copy()
    light_block[heavy] = 0  # A pair of heavy words is met from both of its ends.
    product, span = np.empty_like(block), -(-n_words // _TASKS)
    mirrored = np.zeros((_TASKS, len(heavy), block.shape[1]), np.float32)

    def correct(words: slice) -> None:
        for start in range(words.start, words.stop, SIZES.rectification_block_rows):
            rows = slice(start, min(start + SIZES.rectification_block_rows, words.stop))
            excess = factor[rows] @ against
            np.maximum(excess, 0, out=excess)
            product[rows] = excess @ heavy_block
            mirrored[words.start // span] += excess.T @ light_block[rows]

    run_in_blocks(correct, n_words, span, workers)
    product[heavy] += mirrored.sum(axis=0)
    return product


def rectified(factor: Array, workers: Workers, monitor: Monitor, rounds: int = ROUNDS) -> Array:
    """The factor after alternating projections, which stop when Y Yᵀ has settled."""
    n_words = len(factor)
    for round_ in range(rounds):
        basis = orthonormal(factor)
        extra = _negative_part(factor, np.c_[basis, np.ones(n_words, np.float32)], workers)
        total = np.square(factor.sum(axis=0, dtype=np.float64)).sum() + extra[:, -1].sum()
        shift = np.float32((1 - total) / n_words**2) * basis.sum(axis=0)
        present = factor @ (factor.T @ basis)
        image = present + extra[:, :-1] + shift
        # With M the corrected matrix and U the basis, M U (Uᵀ M U)⁻¹ Uᵀ M is its low-rank part.
        values, vectors = np.linalg.eigh((basis.T @ image).astype(np.float64))
        kept = values > 1e-7 * values[-1]
        factor = image @ (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
        monitor.advance("Rectifying", round_ + 1, rounds)
        if np.linalg.norm(image - present) <= _SETTLED * np.linalg.norm(present):
            break
    return np.asarray(factor / np.linalg.norm(factor.sum(axis=0, dtype=np.float64)), np.float32)
