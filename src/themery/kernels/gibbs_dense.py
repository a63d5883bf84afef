"""The Gibbs kernel for plain words and up to a few hundred topics."""

from collections.abc import Callable
from functools import cache

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at, choose_in_lane, choose_lane
from themery.kernels.gibbs_tables import BATCH, Counts, Tokens
from themery.kernels.jit import kernel
from themery.kernels.random import uniform
from themery.kernels.simd import LANES, fill, load, prefetch, store
from themery.kernels.supervised import Regression, likelihood_ratio, update_residuals

# Rows are asked for this many tokens before they are used. In a large corpus nearly every
# document's row comes from main memory, which takes as long as drawing a few batches.
_LOOK_AHEAD = 4 * BATCH

ANY_WIDTH = 0


def scratch_size(width: int) -> int:
    return width + BATCH * (width + LANES) + 2 * BATCH


@cache
def kernel_for(known_width: int) -> Callable[..., None]:
    """The kernel for rows of this width, or of `ANY_WIDTH`. All give the same bits.

    Knowing the width unrolls the loops, which saves a fifth.
    """

    def sweep_dense(
        regression: Regression | None,
        start: int,
        stop: int,
        tokens: Tokens,
        counts: Counts,
        n_topics: int,
        scratch: Array,
        beta: np.float32,
        stream: np.uint64,
    ) -> None:
        """Redraw tokens `start..stop` from (n_dk + α_k)(n_kw + β)/(n_k + Vβ).

        One token's draw is a long chain of steps that wait on each other. So tokens come in batches
        whose members have different documents and words, and each step is done for the whole batch,
        without a branch.

        Supervised LDA's `regression` multiplies each weight by N(y; prediction, ρ). Where it is
        None, Numba compiles those steps away.
        """
        words, groups, topics = tokens.words, tokens.groups, tokens.topics
        in_group, in_word, totals, total_priors, alpha, _ = counts
        width = known_width or len(alpha)
        stride = width + LANES
        scales, sums = scratch[:width], scratch[width:]
        shares = sums[BATCH * stride :]
        lanes = sums[BATCH * stride + BATCH :].view(np.int32)

        while start < stop:
            size = int(np.int64(tokens.batch_sizes[at(start)]))
            for member in range(size):
                token = at(start + member)
                old = int(np.int64(topics[token]))
                in_group[at(groups[token] * width + old)] -= 1
                in_word[at(words[token] * width + old)] -= 1
                totals[at(old)] -= 1
            for member in range(BATCH):  # A whole batch's draws take one pass of vector code.
                shares[at(member)] = uniform(stream + at(start + member))

            for column in range(0, width, LANES):
                divisors = load(totals, column) + load(total_priors, column)
                store(scales, column, fill(1) / divisors)

            coming = min(start + _LOOK_AHEAD, stop - size)
            for member in range(size):
                token, ahead = at(start + member), at(coming + member)
                group_row, word_row = groups[token] * width, words[token] * width
                next_group_row, next_word_row = groups[ahead] * width, words[ahead] * width
                running = fill(0)
                if regression is not None:
                    entry = regression.starts[at(groups[token])]
                    old = int(np.int64(topics[token]))
                for column in range(0, width, LANES):
                    prefetch(in_group, next_group_row + column)
                    prefetch(in_word, next_word_row + column)
                    group_term = load(in_group, group_row + column) + load(alpha, column)
                    word_term = load(in_word, word_row + column) + fill(beta)
                    weight = group_term * load(scales, column) * word_term
                    if regression is not None:
                        weight *= likelihood_ratio(regression, entry, old, width, column)
                    running += weight
                    store(sums, member * stride + column, running)

            for member in range(size):
                lanes[at(member)] = choose_lane(sums, member * stride, width, shares[at(member)])

            for member in range(size):
                token = at(start + member)
                new = choose_in_lane(sums, member * stride, width, lanes[at(member)])
                new = min(new, n_topics - 1)
                if regression is not None:
                    old = int(np.int64(topics[token]))
                    entry = regression.starts[at(groups[token])]
                    update_residuals(regression, entry, old, new, width)
                topics[token] = new
                in_group[at(groups[token] * width + new)] += 1
                in_word[at(words[token] * width + new)] += 1
                totals[at(new)] += 1
            start += size

    # Cache files go by name. Processes that compile two widths at once must not share one.
    sweep_dense.__qualname__ = f"sweep_dense_{known_width}"
    return kernel(sweep_dense)
