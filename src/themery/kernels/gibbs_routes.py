"""Weights and counts of words that are reached through a tree or a dictionary.

A word's weight in topic k is the sum over its routes of c_r Π (n_ke + β_e)/(n_k,node + B_node).
`roots` is the row of `node_counts` at which this cell's copy of the roots starts.
"""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.gibbs_tables import RouteTables
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, fill, load, store


@inline
def _rows(tables: RouteTables, step: int, roots: int, width: int) -> tuple[int, int, int, int, int]:
    """A step's edge, and where its rows start: edge count, boost, node count, node prior."""
    edge = np.int64(tables.step_edges[at(step)])
    node = np.int64(tables.edge_nodes[at(edge)])
    counted = node + roots * (node < tables.n_roots)
    boost = tables.edge_boost_rows[at(edge)]
    return int(edge), int(edge * width), boost * width, int(counted * width), int(node * width)


@inline
def fill_route_weights(
    tables: RouteTables, edges: Array, roots: int, word: int, group: int, weights: Array
) -> None:
    """The word's weight in every topic; zero where the word or the group is banned."""
    width = len(weights)
    word_mask, group_mask = tables.word_mask_rows[word], tables.group_mask_rows[group]
    for column in range(0, width, LANES):
        total = fill(0)
        for route in range(tables.first_route[word], tables.first_route[word + 1]):
            product = fill(tables.route_weights[at(route)])
            for step in range(tables.first_step[at(route)], tables.first_step[at(route + 1)]):
                edge, count, boost, node, prior = _rows(tables, step, roots, width)
                edge_prior = fill(tables.edge_priors[at(edge)]) + load(
                    tables.boosts, boost + column
                )
                product *= (load(edges, count + column) + edge_prior) / (
                    load(tables.node_counts, node + column)
                    + load(tables.node_priors, prior + column)
                )
            total += product
        total *= load(tables.masks, word_mask * width + column)
        store(weights, column, total * load(tables.masks, group_mask * width + column))


@inline
def route_weight(
    tables: RouteTables, edges: Array, roots: int, width: int, route: int, topic: int
) -> np.float32:
    product: np.float32 = tables.route_weights[at(route)]
    for step in range(tables.first_step[at(route)], tables.first_step[at(route + 1)]):
        edge, count, boost, node, prior = _rows(tables, step, roots, width)
        edge_prior = tables.edge_priors[at(edge)] + tables.boosts[at(boost + topic)]
        product *= (np.float32(edges[at(count + topic)]) + edge_prior) / (
            np.float32(tables.node_counts[at(node + topic)]) + tables.node_priors[at(prior + topic)]
        )
    return product


@inline
def word_weight(
    tables: RouteTables, edges: Array, roots: int, width: int, word: int, topic: int
) -> np.float32:
    total = np.float32(0)
    for route in range(tables.first_route[at(word)], tables.first_route[at(word + 1)]):
        total += route_weight(tables, edges, roots, width, route, topic)
    return total


@inline
def choose_route(
    tables: RouteTables,
    edges: Array,
    roots: int,
    width: int,
    word: int,
    topic: int,
    draw: np.float32,
) -> int:
    """The route, counted from the word's first, at which a draw from its weight runs out."""
    first, final = tables.first_route[at(word)], tables.first_route[at(word + 1)] - 1
    for route in range(first, final):
        draw -= route_weight(tables, edges, roots, width, route, topic)
        if draw <= 0:
            return int(route - first)
    return int(final - first)


@inline
def count_route(
    tables: RouteTables, edges: Array, roots: int, width: int, route: int, topic: int, change: int
) -> None:
    for step in range(tables.first_step[at(route)], tables.first_step[at(route + 1)]):
        _, count, _, node, _ = _rows(tables, step, roots, width)
        edges[at(count + topic)] += change
        tables.node_counts[at(node + topic)] += change


@kernel
def count_routes(
    words: Array, topics: Array, routes: Array, tables: RouteTables, edges: Array, width: int
) -> None:
    for token in range(len(words)):
        route = tables.first_route[words[token]] + routes[token]
        count_route(tables, edges, 0, width, route, topics[token], 1)
