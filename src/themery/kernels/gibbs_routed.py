"""The Gibbs kernel for words with routes, and for documents with bans.

Tokens come in runs of one word, whose weight in every topic is worked out once. A token then
changes at most two of those weights. Numba compiles away the branches on `lists` when it is None.
"""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at, choose
from themery.kernels.gibbs_occupied import occupy
from themery.kernels.gibbs_routes import choose_route, count_route, fill_route_weights, word_weight
from themery.kernels.gibbs_tables import Counts, RouteTables, Tokens, TopicLists
from themery.kernels.gibbs_topic_lists import join, leave, place_of
from themery.kernels.jit import inline, kernel
from themery.kernels.random import mix, uniform
from themery.kernels.simd import LANES, fill, gather, last, load, prefetch, running_sum, store

_LOOK_AHEAD = 16


def scratch_size(width: int) -> int:
    return 2 * width + LANES


@inline
def _prior_mass(alpha: Array, weights: Array, sums: Array) -> np.float32:
    running = fill(0)
    for column in range(0, len(alpha), LANES):
        running += load(alpha, column) * load(weights, column)
        store(sums, column, running)
    mass: np.float32 = last(running_sum(running))
    return mass


@kernel
def sweep_routed(
    start: int,
    stop: int,
    tokens: Tokens,
    counts: Counts,
    lists: TopicLists | None,
    tables: RouteTables,
    roots: int,
    n_topics: int,
    scratch: Array,
    _beta: np.float32,
    stream: np.uint64,
) -> None:
    """Redraw tokens `start..stop`, which are sorted by word. `tables` already hold β.

    A token's weight has three parts: its own topic, which it mostly keeps; the other topics of its
    document; and, with sparse lists, α times the word's weights, whose sum is kept up to date.
    """
    words, groups, topics = tokens.words, tokens.groups, tokens.topics
    in_group, edges, alpha = counts.groups, counts.edges, counts.alpha
    width = len(alpha)
    weights, sums = scratch[:width], scratch[width:]
    word, mask, prior_mass = -1, 0, np.float32(0)

    for index in range(start, stop):
        token, ahead = at(index), at(min(index + _LOOK_AHEAD, stop - 1))
        group, old = groups[token], int(topics[token])
        if tables.group_mask_rows[at(group)] != mask:
            word = -1
            mask = tables.group_mask_rows[at(group)]
        if words[token] != word:
            word = words[token]
            fill_route_weights(tables, edges, roots, word, group, weights)
            if lists is not None:
                prior_mass = _prior_mass(alpha, weights, sums)

        route = tables.first_route[at(word)] + tokens.routes[token]
        count_route(tables, edges, roots, width, route, old, -1)
        own_weight = word_weight(tables, edges, roots, width, word, old)
        counted_weight = weights[at(old)]
        weights[at(old)] = 0
        other_prior_mass, running = np.float32(0), fill(0)

        if lists is not None:
            row, next_row = lists.starts[at(group)], lists.starts[at(groups[ahead])]
            for column in (0, 2 * LANES):
                prefetch(lists.topics, next_row + column)
                prefetch(in_group, next_row + column)
            size = lists.sizes[at(group)]
            span = (size + LANES - 1) & -LANES
            for column in range(0, span, LANES):
                listed_weights = gather(weights, 0, lists.topics, row + column)
                running += load(in_group, row + column) * listed_weights
                store(sums, column, running)
            old_place = place_of(lists, group, old)
            other_prior_mass = max(prior_mass - alpha[at(old)] * counted_weight, np.float32(0))
        else:
            row = group * width
            size = n_topics
            span = width
            old_place = old
            for column in range(0, width, LANES):
                prefetch(in_group, groups[ahead] * width + column)
                group_term = load(in_group, row + column) + load(alpha, column)
                running += group_term * load(weights, column)
                store(sums, column, running)

        stay = (np.float32(in_group[at(row + old_place)] - 1) + alpha[at(old)]) * own_weight
        group_mass = last(running_sum(running))
        draw = uniform(stream + token) * (stay + group_mass + other_prior_mass) - stay
        new = new_place = old
        if draw > 0:
            if draw <= group_mass or other_prior_mass == 0:
                share = min(draw / group_mass, np.float32(1))
                new = new_place = min(choose(sums, span, share), size - 1)
                if lists is not None:
                    new = int(lists.topics[at(row + new_place)])
            elif lists is not None:
                share = min((draw - group_mass) / other_prior_mass, np.float32(1))
                other_prior_mass = _prior_mass(alpha, weights, sums)
                new = min(choose(sums, width, share), n_topics - 1)
                new_place = place_of(lists, group, new)
            if weights[at(new)] == 0:  # Only rounding gets here, and it must not break a ban.
                new = old

        first = tables.first_route[at(word)]
        choice = 0
        if tables.first_route[at(word + 1)] > first + 1:
            weight = own_weight if new == old else weights[at(new)]
            draw = uniform(mix(stream + token)) * weight
            choice = choose_route(tables, edges, roots, width, word, new, draw)
        count_route(tables, edges, roots, width, first + choice, new, 1)
        if new == old and choice != tokens.routes[token]:
            counted_weight = word_weight(tables, edges, roots, width, word, old)
            prior_mass = other_prior_mass + alpha[at(old)] * counted_weight
        tokens.routes[token] = choice
        if new == old:
            weights[at(old)] = counted_weight
            continue

        topics[token] = new
        occupy(counts.occupied, width, word, new)  # The word may be plain in other documents.
        if lists is not None:
            join(lists, in_group, group, new, new_place)
            leave(lists, in_group, group, old_place)
        else:
            in_group[at(row + old)] -= 1
            in_group[at(row + new)] += 1
        new_weight = word_weight(tables, edges, roots, width, word, new)
        gain = alpha[at(old)] * own_weight + alpha[at(new)] * (new_weight - weights[at(new)])
        prior_mass = other_prior_mass + gain
        weights[at(old)], weights[at(new)] = own_weight, new_weight
