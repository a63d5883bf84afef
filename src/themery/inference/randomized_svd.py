"""The leading directions of a matrix that is known only by its products."""

# Ours for the same bits: scikit-learn's `randomized_svd` would give a seed other components. It is
# also about 1.5 times as slow, and needs the matrix itself.

from collections.abc import Callable

import numpy as np

from themery.core.arrays import Array

# Directions beyond those asked for, which speed the convergence of the last of them.
_SPARE = 10


def orthonormal(block: Array, least: float = 1e-13) -> Array:
    """A basis of the columns' span, from their Gram matrix: far quicker than a QR factorisation.

    It ends with the longest direction, and leaves out any under `least` of its squared length.
    """
    block = block.astype(np.float64)
    sizes, directions = np.linalg.eigh(block.T @ block)
    kept = sizes > least * sizes[-1]
    return np.asarray(block @ (directions[:, kept] / np.sqrt(sizes[kept])), np.float32)


def leading_subspace(
    product: Callable[[Array], Array], size: int, count: int, passes: int, rng: np.random.Generator
) -> Array:
    """Subspace iteration on a symmetric matrix: a few more than `count` columns, largest first."""
    basis = rng.standard_normal((size, count + _SPARE), np.float32)
    for _ in range(passes):
        basis = orthonormal(product(basis), 1e-10)
    return basis[:, ::-1]
