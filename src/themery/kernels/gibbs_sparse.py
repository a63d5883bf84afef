"""The Gibbs kernel for plain words and many topics. Its work hardly grows with their number.

Tokens come in runs of one word, whose weights are held in a row, and a draw visits only the topics
of the token's document, as in F+LDA (Yu, Hsieh, Yun, Vishwanathan and Dhillon 2015).
"""

from typing import Any, NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at, choose_in_lane, choose_lane
from themery.kernels.gibbs_occupied import is_occupied, occupy
from themery.kernels.gibbs_tables import Counts, Tokens, TopicLists
from themery.kernels.gibbs_topic_lists import join, leave, place_of
from themery.kernels.gibbs_word_rows import (
    WordRows,
    choose_by_prior,
    prefetch_word,
    prior_mass,
    reweigh,
    start_row,
    take_word,
)
from themery.kernels.jit import inline, kernel
from themery.kernels.random import mix, uniform
from themery.kernels.simd import (
    LANES,
    aligned_zeros,
    count_below,
    fill,
    find,
    gather,
    load,
    lowest_bit,
    prefetch,
    store,
    without_key,
)
from themery.kernels.simd_math import total

STRIPES = 8
_STAMPS = 1024

# A stretch of whole runs, and the draw that is being made for it.
_STRIPE = np.dtype(
    [
        ("next", np.int64),
        ("stop", np.int64),
        ("row", np.int64),
        ("word", np.int32),
        ("group", np.int32),
        ("old", np.int32),
        ("new", np.int32),
        ("old_place", np.int32),  # In the group's list.
        ("new_place", np.int32),
        ("span", np.int64),  # The list's length, in whole vectors.
        ("prior_mass", np.float32),
        ("share", np.float32),  # How far the draw fell into the weight of the group's other topics.
    ],
    align=True,
)


class Scratch(NamedTuple):
    stripes: Array
    rows: WordRows
    stamps: Array  # For each group's hash, the last batch that had it.

    @classmethod
    def of(cls, n_stripes: int, width: int) -> "Scratch":
        stripes = np.zeros(n_stripes, _STRIPE)
        stripes["row"] = np.arange(n_stripes) * (width + LANES)
        rows = WordRows(*aligned_zeros((len(WordRows._fields), n_stripes * (width + LANES))))
        return cls(stripes, rows, np.zeros(_STAMPS, np.int32))


@inline
def _cut_stripes(start: int, stop: int, words: Array, stripes: Array) -> None:
    """Share out the tokens about equally, keeping each word's together."""
    cut = start
    for number in range(len(stripes)):
        stripe = stripes[number]
        stripe.next = cut
        cut = max(cut, start + (stop - start) * (number + 1) // len(stripes))
        while start < cut < stop and words[at(cut)] == words[at(cut - 1)]:
            cut += 1
        stripe.stop = cut


@inline
def _start_run(
    stripe: Any, words: Array, counts: Counts, rows: WordRows, before: int, beta: np.float32
) -> None:
    word = words[at(stripe.next)]
    if stripe.next + LANES < stripe.stop:  # Ask for the next word, if it is near.
        same = count_below(load(words, stripe.next), fill(word + 1))
        prefetch_word(counts, words[at(stripe.next + same)])
    take_word(rows, stripe.row, counts, before, word, beta)
    stripe.word = word
    stripe.prior_mass = prior_mass(rows, stripe.row, counts)


@inline
def _look_ahead(token: int, stop: int, tokens: Tokens, counts: Counts, lists: TopicLists) -> None:
    """Ask memory for what is coming. The processor cannot follow so many stripes by itself."""
    prefetch(tokens.words, token + 2 * LANES)
    prefetch(tokens.groups, token + 2 * LANES)
    prefetch(tokens.topics, token + 2 * LANES)
    first = lists.starts[at(tokens.groups[at(min(token + 2, stop - 1))])]
    for column in (0, LANES):
        prefetch(lists.topics, first + column)
        prefetch(counts.groups, first + column)


@inline
def _moves(
    stripe: Any,
    counts: Counts,
    lists: TopicLists,
    rows: WordRows,
    beta: np.float32,
    share: np.float32,
) -> bool:
    """Whether this share of the token's weight passes its first part, so that it may move."""
    row, old = stripe.row, np.int64(stripe.old)
    first, size = lists.starts[at(stripe.group)], np.int64(lists.sizes[at(stripe.group)])
    running, span, old_place = fill(0), 0, size
    while True:
        listed = gather(rows.weights, row, lists.topics, first + span)
        listed = without_key(lists.topics, first + span, old, listed)
        running += load(counts.groups, first + span) * listed
        store(rows.sums, row + span, running)
        lane = find(lists.topics, first + span, old)
        old_place = min(old_place, span + lane + size * (lane == LANES))
        span += LANES
        if span >= size:
            break

    in_word = np.float32(counts.edges[at(stripe.word * len(counts.alpha) + old)] - 1)
    in_topic = np.float32(counts.totals[at(old)] - 1)
    own_weight = (in_word + beta) / (in_topic + counts.total_priors[at(old)])
    staying = np.float32(counts.groups[at(first + old_place)] - 1) * own_weight
    left_out = counts.alpha[at(old)] * (rows.weights[at(row + old)] - own_weight)
    by_prior = max(stripe.prior_mass - left_out, np.float32(0))
    by_group = total(running)
    draw = share * (staying + by_prior + by_group) - staying
    stripe.share = draw / by_group
    stripe.old_place = old_place
    stripe.span = span
    moves: bool = draw > 0
    return moves


@inline
def _choose(
    stripe: Any,
    counts: Counts,
    lists: TopicLists,
    rows: WordRows,
    n_topics: int,
    counter: np.uint64,
) -> None:
    group = at(stripe.group)
    if stripe.share <= 1:
        lane = choose_lane(rows.sums, stripe.row, stripe.span, stripe.share)
        place = choose_in_lane(rows.sums, stripe.row, stripe.span, lane)
        stripe.new_place = min(place, lists.sizes[group] - 1)
        stripe.new = lists.topics[at(lists.starts[group] + stripe.new_place)]
        if stripe.new < n_topics:  # Rounding could give the column of unassigned tokens.
            return
    stripe.new = min(choose_by_prior(rows, stripe.row, counts, counter), n_topics - 1)
    stripe.new_place = place_of(lists, stripe.group, stripe.new)


@inline
def _leave_topic(stripe: Any, counts: Counts, rows: WordRows, beta: np.float32) -> None:
    old = stripe.old
    edge = at(stripe.word * len(counts.alpha) + old)
    in_word = counts.edges[edge] - 1
    counts.edges[edge] = in_word
    counts.totals[at(old)] -= 1
    stripe.prior_mass += reweigh(rows, stripe.row, counts, old, in_word, beta)


@inline
def _join_topic(stripe: Any, counts: Counts, rows: WordRows, beta: np.float32) -> None:
    width, word, new = len(counts.alpha), stripe.word, stripe.new
    # A vector of zeros is not in the cache, so nothing waits to read it.
    occupied = is_occupied(counts.occupied, width, word, new)
    in_word = counts.edges[at((word * width + new) * occupied)] * occupied + 1
    occupy(counts.occupied, width, word, new)
    counts.edges[at(word * width + new)] = in_word
    counts.totals[at(new)] += 1
    stripe.prior_mass += reweigh(rows, stripe.row, counts, new, in_word, beta)


@kernel
def sweep_sparse(
    start: int,
    stop: int,
    tokens: Tokens,
    counts: Counts,
    lists: TopicLists,
    n_topics: int,
    scratch: Scratch,
    beta: np.float32,
    stream: np.uint64,
) -> None:
    """Redraw tokens `start..stop`, which are sorted by word.

    A token's weight has three parts: n_dk in its own topic, which it mostly keeps; n_dk in the
    other topics of its document; and α, whose sum is kept up to date.

    One draw is a long chain of steps that wait on each other. So a batch takes the next token of
    each stripe, no two of one word or document, and each step is done for the whole batch.
    `active` and `moving` have a bit for each stripe.
    """
    stripes, rows, stamps = scratch
    for place in range(_STAMPS):
        stamps[place] = 0
    _cut_stripes(start, stop, tokens.words, stripes)
    active = at(0)
    for number in range(len(stripes)):
        stripe = stripes[number]
        if stripe.next < stripe.stop:
            active |= at(1) << at(number)
            start_row(rows, stripe.row, counts, beta)
            stripe.word = -1

    batch = 0
    while active:
        batch += 1
        moving, waiting = at(0), active
        while waiting:
            stripe, bit = stripes[at(lowest_bit(waiting))], waiting & -waiting
            waiting ^= bit
            token = stripe.next
            group = tokens.groups[at(token)]
            if stamps[at(group) % at(_STAMPS)] == batch:
                continue
            stamps[at(group) % at(_STAMPS)] = batch
            _look_ahead(token, stop, tokens, counts, lists)
            word = tokens.words[at(token)]
            if word != stripe.word:
                before = word if stripe.word < 0 else stripe.word
                _start_run(stripe, tokens.words, counts, rows, before, beta)
            stripe.group, stripe.old = group, tokens.topics[at(token)]
            stripe.next = token + 1
            active ^= bit * at(token + 1 == stripe.stop)
            share = uniform(stream + at(token))
            moving |= bit * at(_moves(stripe, counts, lists, rows, beta, share))

        waiting = moving
        while waiting:
            stripe = stripes[at(lowest_bit(waiting))]
            waiting &= waiting - at(1)
            _leave_topic(stripe, counts, rows, beta)
            _choose(stripe, counts, lists, rows, n_topics, mix(stream + at(stripe.next - 1)))

        while moving:
            stripe = stripes[at(lowest_bit(moving))]
            moving &= moving - at(1)
            _join_topic(stripe, counts, rows, beta)
            tokens.topics[at(stripe.next - 1)] = stripe.new
            join(lists, counts.groups, stripe.group, stripe.new, stripe.new_place)
            leave(lists, counts.groups, stripe.group, stripe.old_place)
