"""The four multilingual models' routes, against enumeration and against each other."""

from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

from tests.bilingual import Planted
from tests.planted import corpus_of
from themery.inference.gibbs.chain import Chain
from themery.inference.gibbs.routes import Routes
from themery.models.multilingual.matched_start import matched_numbers, scores_by_words
from themery.models.multilingual.routes import (
    METHODS,
    concepts_of,
    joint_routes,
    mcta_routes,
    routes_for,
    tree_routes,
)
from themery.runtime.workers import Workers
from themery.text.languages.dictionaries import language_numbers, link_words

# [a, a, b] and [x, y, z], with the dictionary a-x, a-y.
TINY = corpus_of([[0, 0, 1], [2, 3, 4]])
LANGUAGES, PAIRS = np.array([0, 0, 1, 1, 1]), np.array([[0, 2], [0, 3]])
NO_PAIRS, LINKED = np.zeros((0, 2), int), np.array([0, 0])
ALPHA, BETA = np.array([0.5, 1.0]), 0.3
TREE = tree_routes(LANGUAGES, PAIRS, TINY.word_counts, strength=10)
UNION = Routes.flat(np.zeros(5, int))

# Routes, groups, states, ln Z, and the chance that the first a and the x share a topic.
EXACT = {
    "polylingual": (Routes.flat(LANGUAGES), LINKED, 64, -7.209474, 0.616177),
    "concatenated": (UNION, LINKED, 64, -12.254468, 0.560244),
    "joint": (joint_routes(5, PAIRS), None, 256, -8.701447, 0.592173),
    "tree": (TREE, None, 256, -11.038727, 0.543692),
    "linked tree": (TREE, LINKED, 256, -11.128803, 0.681111),
    "mcta": (mcta_routes(LANGUAGES, PAIRS, TINY.word_counts), None, 2304, -7.785213, 0.550367),
}


def chain_at(routes, groups=None, topics=(0,) * 6, choices=None):
    choices = None if choices is None else np.array(choices, np.uint16)
    topics = np.array(topics, np.uint16)
    return Chain(
        TINY, topics, ALPHA, BETA, Workers(1), routes=routes, groups=groups, choices=choices
    )


def log_joints(routes, groups=None):
    """The sampler's log joint of each assignment of topics, summed over the routes."""
    options = [range(n) for n in np.diff(routes.first_route)[TINY.words]]
    return {
        topics: [chain_at(routes, groups, topics, way).log_joint() for way in product(*options)]
        for topics in product(range(2), repeat=6)
    }


@pytest.mark.parametrize("name", EXACT)
def test_the_log_joint_sums_to_the_known_evidence(name):
    routes, groups, n_states, log_evidence, together = EXACT[name]
    joints = log_joints(routes, groups)
    assert sum(map(len, joints.values())) == n_states
    assert logsumexp(list(joints.values())) == pytest.approx(log_evidence, abs=1e-6)
    same = logsumexp([value for topics, value in joints.items() if topics[0] == topics[3]])
    assert np.exp(same - log_evidence) == pytest.approx(together, abs=2e-6)


@pytest.mark.parametrize("name", EXACT)
def test_the_sampler_visits_the_exact_posterior(name, n_sweeps=30_000, slack=0.015):
    routes, groups, *_, together = EXACT[name]
    chain, same = chain_at(routes, groups), 0
    for _ in range(n_sweeps):
        chain.sweep()
        topics = chain.topics()
        same += topics[0] == topics[3]
    assert same / n_sweeps == pytest.approx(together, abs=slack)


def lda_log_joint(documents, topics, n_words):
    """Written out, with no part of the sampler."""

    def drawn(counts, prior):
        rest = gammaln(prior.sum()) - gammaln(prior.sum() + counts.sum(axis=1))
        return np.sum(gammaln(counts + prior) - gammaln(prior)) + rest.sum()

    in_documents, of_words = np.zeros((len(documents), 2)), np.zeros((2, n_words))
    tokens = [(row, word) for row, words in enumerate(documents) for word in words]
    for (row, word), topic in zip(tokens, topics, strict=True):
        in_documents[row, topic] += 1
        of_words[topic, word] += 1
    return drawn(in_documents, ALPHA) + drawn(of_words, np.full(n_words, BETA))


@pytest.mark.parametrize(
    "routes",
    [
        routes_for("polylingual", np.zeros(5, int), NO_PAIRS, TINY.word_counts),
        routes_for("joint", LANGUAGES, NO_PAIRS, TINY.word_counts),
        routes_for("tree", LANGUAGES, NO_PAIRS, TINY.word_counts),
        tree_routes(LANGUAGES, np.array([[0, 2], [1, 3]]), TINY.word_counts, strength=BETA),
    ],
    ids=["one language", "joint without pairs", "tree without pairs", "tree of summed priors"],
)
def test_reductions_to_lda_on_the_union(routes):
    for topics, (joint,) in log_joints(routes).items():
        assert joint == pytest.approx(lda_log_joint([[0, 0, 1], [2, 3, 4]], topics, 5))


def test_mcta_that_borrows_nothing_is_one_lda_for_each_language():
    routes = mcta_routes(LANGUAGES, PAIRS, TINY.word_counts, share=0)
    for topics, (joint,) in log_joints(routes).items():
        apart = lda_log_joint([[0, 0, 1]], topics[:3], 2) + lda_log_joint(
            [[0, 1, 2]], topics[3:], 3
        )
        assert joint == pytest.approx(apart)


@pytest.mark.parametrize("method", METHODS)
def test_running_counts_equal_those_rebuilt_from_the_states(method):
    planted = Planted(0, ("de", "en", "fr"))
    corpus, languages = planted.corpus, language_numbers(planted.corpus.vocabulary)
    noisy = planted.dictionary(0.5) + planted.dictionary(0.5, scrambled=True)
    routes = routes_for(method, languages, link_words(noisy, corpus).pairs, corpus.word_counts)
    groups, start = np.arange(len(corpus)) % 200, planted.truth.astype(np.uint16)
    with Workers(2) as workers:
        chain = Chain(
            corpus, start, np.ones(5), 0.1, workers, routes=routes, groups=groups, blocks=4
        )
        for _ in range(3):
            chain.sweep()
    topics, choices = chain.in_corpus_order(chain.snapshot())
    taken = routes.first_route[corpus.words] + (choices if len(choices) else 0)
    assert np.all(taken < routes.first_route[corpus.words + 1])
    edges, nodes = np.zeros((len(routes.edge_nodes), 5)), np.zeros((routes.n_nodes, 5))
    for route, topic in zip(taken.tolist(), topics.tolist(), strict=True):
        edges[
            routes.step_edges[routes.first_step[route] : routes.first_step[route + 1]], topic
        ] += 1
    np.add.at(nodes, routes.edge_nodes, edges)
    in_groups = np.zeros((200, 5))
    np.add.at(in_groups, (groups[corpus.token_rows()], topics), 1)
    assert np.array_equal(chain.edge_counts(), edges)
    assert np.array_equal(chain.word_counts.nodes[: routes.n_nodes, :5], nodes)
    assert np.array_equal(chain.group_counts.dense(), in_groups)


def test_words_that_all_translate_each_other_are_one_concept_and_a_chain_is_not():
    pairs = np.array([[0, 1], [0, 2], [1, 2], [2, 3], [3, 4]])
    assert concepts_of(pairs) == [[0, 1, 2], [2, 3], [3, 4]]


def test_a_concept_expects_more_tokens_from_the_larger_language():
    routes = tree_routes(np.array([0, 1]), np.array([[0, 1]]), np.array([300, 100]), strength=10)
    assert routes.edge_fixed[routes.edge_nodes == 1].tolist() == [15, 5]


def test_languages_with_no_pair_between_them_are_matched_through_a_third():
    orders = [[2, 0, 1], [0, 1, 2], [1, 2, 0]]
    weights = np.hstack([np.eye(3)[order] for order in orders]) + 0.01
    pairs = np.array([[word, word + 3] for word in range(6)])
    scores = scores_by_words(weights, np.repeat(range(3), 3), pairs)
    assert matched_numbers(3, 3, scores).tolist() == orders
