"""The Gibbs kernel for plain words and up to a few hundred topics."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.draw import at, choose_in_lane, choose_lane
from themery.kernels.jit import kernel
from themery.kernels.lanes import LANES, fill, load, prefetch, store
from themery.kernels.random import uniform
from themery.kernels.tables import BATCH, Counts, Tokens


def scratch_size(width: int) -> int:
    return width + BATCH * (width + LANES) + 2 * BATCH


@kernel
def sweep_dense(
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
    """
    words, groups, topics = tokens.words, tokens.groups, tokens.topics
    in_group, in_word, totals, total_priors, alpha = counts
    width = len(alpha)
    stride = width + LANES
    scales, sums = scratch[:width], scratch[width:]
    shares, lanes = sums[BATCH * stride :], sums[BATCH * stride + BATCH :].view(np.int32)

    while start < stop:
        size = int(np.int64(tokens.batch_sizes[at(start)]))
        for member in range(size):
            token = at(start + member)
            old = np.int64(topics[token])
            in_group[at(groups[token] * width + old)] -= 1
            in_word[at(words[token] * width + old)] -= 1
            totals[at(old)] -= 1
            shares[at(member)] = uniform(stream + token)

        for column in range(0, width, LANES):
            store(scales, column, fill(1) / (load(totals, column) + load(total_priors, column)))

        for member in range(size):
            token, ahead = at(start + member), at(min(start + member + BATCH, stop - 1))
            group_row, word_row = groups[token] * width, words[token] * width
            next_group_row, next_word_row = groups[ahead] * width, words[ahead] * width
            running = fill(0)
            for column in range(0, width, LANES):
                prefetch(in_group, next_group_row + column)
                prefetch(in_word, next_word_row + column)
                group_term = load(in_group, group_row + column) + load(alpha, column)
                word_term = load(in_word, word_row + column) + fill(beta)
                running += group_term * load(scales, column) * word_term
                store(sums, member * stride + column, running)

        for member in range(size):
            lanes[at(member)] = choose_lane(sums, member * stride, width, shares[at(member)])

        for member in range(size):
            token = at(start + member)
            new = choose_in_lane(sums, member * stride, width, lanes[at(member)])
            new = min(new, n_topics - 1)
            topics[token] = new
            in_group[at(groups[token] * width + new)] += 1
            in_word[at(words[token] * width + new)] += 1
            totals[at(new)] += 1
        start += size
