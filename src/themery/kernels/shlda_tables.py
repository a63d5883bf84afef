"""The arrays that the tree's sampler works on, in bundles.

Nodes live in a pool of slots, level after level, each level in whole vectors. Slot 0 is the root.
A slot that no table uses is free, and its counts are zero.
"""

from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.kernels.simd import LANES, aligned_zeros

MAX_LEVELS = 6


class Nodes(NamedTuple):
    """The tree, as one shard of the documents sees it."""

    level_starts: Array
    word_counts: Array  # A row of slots for each word.
    sizes: Array  # Tokens.
    tables: Array  # Tables whose paths pass through.
    parents: Array
    slants: Array
    mine: Array  # The slots in which this shard may found a node.


class Seating(NamedTuple):
    """Tokens in sentences, in rows, in documents. A row's tables take its sentences' positions."""

    words: Array
    levels: Array
    first_token: Array
    seats: Array
    leaves: Array
    guests: Array  # The sentences at each table.
    first_sentence: Array
    first_row: Array
    responses: Array  # Standardised; NaN for an unlabelled document.


class Priors(NamedTuple):
    """The paper's letters. `gamma`, `beta` and `sigma` have a value for each level."""

    alpha: float
    gamma: Array
    beta: Array
    sigma: Array
    m: float
    pi: float
    rho: float
    n_words: int


class Scratch(NamedTuple):
    block: Array  # Levels by places: the words that have been lifted out of the tree.
    seen: Array  # For each word, its copies so far in the block.
    held: Array  # The block's tokens at each level.
    path: Array
    free: Array  # A free slot on each level, or 0.
    depths: Array  # The row's tokens at each level.
    odds: Array
    slants: Array  # Those of the path, by level.
    tilts: Array  # The response's likelihood if a token moved to each level, over that now.
    products: Array
    fits: Array
    shifts: Array
    onward: Array
    chances: Array
    likes: Array
    sums: Array


def scratch_for(n_levels: int, width: int, n_words: int, longest: int) -> Scratch:
    block = np.empty((n_levels, longest), np.int32)
    by_level = [np.zeros(n_levels, np.int64) for _ in range(4)]
    by_slot = [aligned_zeros(width + LANES) for _ in range(9)]
    seen = np.zeros(n_words, np.int32)
    return Scratch(block, seen, *by_level, np.zeros(n_levels), *by_slot)  # type: ignore[call-arg]
