"""The tree sampler as first published: every topic and route is worked out for every token."""

import numpy as np
from numba import njit


@njit(cache=True, error_model="numpy")
def _sweep(words, rows, topics, choices, tree, priors, counts, draws):
    first_route, first_step, step_edges, edge_nodes = tree
    alpha, edge_priors, node_priors = priors
    in_document, on_edge, at_node = counts
    n_topics = len(alpha)
    sums = np.empty(n_topics * np.diff(first_route).max())
    for token in range(len(words)):
        first, row = first_route[words[token]], rows[token]
        n_routes = first_route[words[token] + 1] - first
        for change in (-1, 1):
            if change == 1:
                total = 0.0
                for choice in range(n_routes):
                    start, stop = first_step[first + choice], first_step[first + choice + 1]
                    for topic in range(n_topics):
                        weight = alpha[topic] + in_document[row, topic]
                        for step in range(start, stop):
                            edge = step_edges[step]
                            node = edge_nodes[edge]
                            weight *= (edge_priors[edge] + on_edge[edge, topic]) / (
                                node_priors[node] + at_node[node, topic]
                            )
                        total += weight
                        sums[choice * n_topics + topic] = total
                drawn = np.searchsorted(sums[: n_routes * n_topics], draws[token] * total)
                choices[token], topics[token] = divmod(drawn, n_topics)
            route, topic = first + choices[token], topics[token]
            in_document[row, topic] += change
            for step in range(first_step[route], first_step[route + 1]):
                on_edge[step_edges[step], topic] += change
                at_node[edge_nodes[step_edges[step]], topic] += change


class NaiveChain:
    """It starts from the state of a production `Chain`, and shares nothing else with it."""

    def __init__(self, chain, seed=0):
        routes, self.corpus, self.rng = chain.routes, chain.corpus, np.random.default_rng(seed)
        topics, choices = chain.in_corpus_order(chain.snapshot())
        self.topics = topics.astype(np.int64)
        self.choices = choices.astype(np.int64) if len(choices) else np.zeros_like(self.topics)
        self.rows = self.corpus.token_rows()
        self.tree = routes.first_route, routes.first_step, routes.step_edges, routes.edge_nodes
        edge_priors = routes.edge_scales * chain.beta + routes.edge_fixed
        self.priors = chain.alpha, edge_priors, np.bincount(routes.edge_nodes, edge_priors)
        on_edge = chain.edge_counts().copy()
        at_node = np.zeros((routes.n_nodes, chain.n_topics), np.int32)
        np.add.at(at_node, routes.edge_nodes, on_edge)
        self.counts = chain.group_counts.dense(), on_edge, at_node

    def sweep(self):
        state = self.corpus.words, self.rows, self.topics, self.choices
        _sweep(*state, self.tree, self.priors, self.counts, self.rng.random(len(self.rows)))
