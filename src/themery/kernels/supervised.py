"""The Gibbs kernel of supervised LDA: the dense kernel, with a factor for the response."""

from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at, choose_in_lane, choose_lane
from themery.kernels.gibbs_tables import BATCH, Counts, Tokens
from themery.kernels.jit import inline, kernel
from themery.kernels.random import uniform
from themery.kernels.simd import LANES, fill, load, maximum, prefetch, store
from themery.kernels.simd_math import exp

# The most that the response may favour one topic over a token's own, as a logarithm.
_MOST_TILT = 35


class Fit(NamedTuple):
    """How well the topics predict. Responses and slants are in units of √ρ."""

    slants: Array  # A padded row for each column of the response.
    accounts: Array  # For each row of the corpus, where its document's entry starts in `ledger`.
    ledger: Array  # Entries of 1/N (0 if unlabelled), then each column's response less prediction.


@inline
def _tilt(fit: Fit, account: int, old: int, width: int, column: int) -> Array:
    """The response's likelihood if the token moved to each of 16 topics, over that if it stays."""
    share, loss = fill(fit.ledger[at(account)]), fill(0)
    for row in range(0, len(fit.slants), width):
        account += 1
        change = (load(fit.slants, row + column) - fill(fit.slants[at(row + old)])) * share
        loss += change * (change * fill(0.5) - fill(fit.ledger[at(account)]))
    return exp(maximum(fill(0) - maximum(loss, fill(-_MOST_TILT)), fill(-_MOST_TILT)))  # type: ignore[no-any-return]


@inline
def _book(fit: Fit, account: int, old: int, new: int, width: int) -> None:
    share = fit.ledger[at(account)]
    for row in range(0, len(fit.slants), width):
        account += 1
        fit.ledger[at(account)] -= (fit.slants[at(row + new)] - fit.slants[at(row + old)]) * share


@inline
def _count(tokens: Tokens, counts: Counts, token: int, step: int) -> None:
    topic, width = np.int64(tokens.topics[at(token)]), len(counts.alpha)
    counts.groups[at(tokens.groups[at(token)] * width + topic)] += step
    counts.edges[at(tokens.words[at(token)] * width + topic)] += step
    counts.totals[at(topic)] += step


@kernel
def sweep_supervised(
    fit: Fit,
    start: int,
    stop: int,
    tokens: Tokens,
    counts: Counts,
    n_topics: int,
    scratch: Array,
    beta: np.float32,
    stream: np.uint64,
) -> None:
    """Redraw tokens from LDA's weights times N(y; prediction, ρ), in `sweep_dense`'s batches."""
    words, groups, topics, width = tokens.words, tokens.groups, tokens.topics, len(counts.alpha)
    stride, scales, sums = width + LANES, scratch[:width], scratch[width:]
    lanes = sums[BATCH * stride :].view(np.int32)
    accounts = lanes[BATCH:]

    while start < stop:
        size = int(np.int64(tokens.batch_sizes[at(start)]))
        for member in range(size):
            _count(tokens, counts, start + member, -1)
            accounts[at(member)] = fit.accounts[at(groups[at(start + member)])]
        for column in range(0, width, LANES):
            sizes = load(counts.totals, column) + load(counts.total_priors, column)
            store(scales, column, fill(1) / sizes)

        for member in range(size):
            token, ahead = at(start + member), at(min(start + member + BATCH, stop - 1))
            running, old, account = fill(0), int(np.int64(topics[token])), accounts[at(member)]
            for column in range(0, width, LANES):
                prefetch(counts.groups, groups[ahead] * width + column)
                prefetch(counts.edges, words[ahead] * width + column)
                weight = load(counts.groups, groups[token] * width + column)
                weight = (weight + load(counts.alpha, column)) * load(scales, column)
                weight *= load(counts.edges, words[token] * width + column) + fill(beta)
                running += weight * _tilt(fit, account, old, width, column)
                store(sums, member * stride + column, running)

        for member in range(size):
            share = uniform(stream + at(start + member))
            lanes[at(member)] = choose_lane(sums, member * stride, width, share)

        for member in range(size):
            token = at(start + member)
            new = min(choose_in_lane(sums, member * stride, width, lanes[at(member)]), n_topics - 1)
            _book(fit, accounts[at(member)], int(np.int64(topics[token])), new, width)
            topics[token] = new
            _count(tokens, counts, start + member, 1)
        start += size
