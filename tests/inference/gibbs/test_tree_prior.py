"""Tree priors on the production sampler, against enumeration and sums done by hand."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln, logsumexp

from tests.naive_tree import NaiveChain
from tests.planted import corpus_of
from themery.core.errors import EditError, LimitError
from themery.inference.gibbs.chain import UNASSIGNED, Chain
from themery.inference.gibbs.link_tree_prior import LinkTree
from themery.runtime.workers import Workers

A, B, C, D = range(4)
TINY = corpus_of([[A, C], [B, C], [A, B]])
ONE_THREAD, HALF = Workers(1), np.full(2, 0.5)
both_kernels = pytest.mark.parametrize("sparse", [False, True], ids=["dense", "sparse"])


def tree(must=(), cannot=(), merged=True, tie=10, n_words=3):
    return LinkTree(must, cannot, "abcd", merged).routes(np.ones(n_words), tie, 0.01)


# log p(words), and the chances that a and b of documents 1 and 2, and of 3, share a topic.
CASES = {
    "no links": (tree(), -7.975499, 0.382380, 0.646218),
    "must, η = β": (tree([[A, B]], tie=0.5), -7.975499, 0.382380, 0.646218),
    "must": (tree([[A, B]]), -7.341353, 0.520738, 0.787283),
    "cannot": (tree(cannot=[[A, B]]), -8.858874, 0.026107, 0.051136),
    "unmerged": (tree([[A, B], [B, C]], merged=False), -7.494666, 0.462095, 0.745281),
}


def states(corpus, routes, n_topics):
    """Every (topics, choices), each an array of states by tokens."""
    options = [
        list(itertools.product(range(n_topics), range(count)))
        for count in np.diff(routes.first_route)[corpus.words]
    ]
    return np.array(list(itertools.product(*options)), np.uint16).transpose(2, 0, 1)


def log_joints(corpus, routes, topics, choices, alpha, beta):
    """Straight from the definition; minus infinity where a ban is broken."""

    def dirichlet_multinomial(counts, prior):
        total = prior.sum(axis=-1)
        rises = (gammaln(prior + counts) - gammaln(prior)).sum(axis=-1)
        return (gammaln(total) - gammaln(total + counts.sum(axis=-1)) + rises).sum(axis=-1)

    chosen, rows = np.eye(len(alpha))[topics], corpus.token_rows()
    taken = np.zeros((routes.first_route[-1], len(routes.edge_nodes)))
    for route, span in enumerate(itertools.pairwise(routes.first_step)):
        taken[route, routes.step_edges[slice(*span)]] = 1
    on_edge = np.einsum("stk,ste->ske", chosen, taken[routes.first_route[corpus.words] + choices])
    priors = np.tile(routes.edge_scales * beta + routes.edge_fixed, (len(alpha), 1))
    for (edge, topic), boost in routes.boosts.items():
        priors[topic, edge] += boost
    joints = dirichlet_multinomial(
        np.einsum("stk,td->sdk", chosen, np.eye(len(corpus))[rows]), alpha
    )
    for node in range(routes.n_nodes):
        edges = (routes.edge_nodes == node) & priors.all(axis=0)
        joints += dirichlet_multinomial(on_edge[:, :, edges], priors[:, edges])
    for owners, bans in ((corpus.words, routes.word_bans), (rows, routes.group_bans)):
        for owner, topic in bans:
            joints[(topics[:, owners == owner] == topic).any(axis=1)] = -np.inf
    return joints


def shared(topics):
    return np.stack([topics[:, 0] == topics[:, 2], topics[:, 4] == topics[:, 5]], axis=1)


def visits(chain, sweeps):
    seen = np.empty((2, sweeps, len(chain.corpus.words)), int)
    for sweep in range(sweeps):
        chain.sweep()
        topics, choices = chain.in_corpus_order(chain.snapshot())
        seen[0, sweep], seen[1, sweep] = topics, choices if len(choices) else 0
    return seen


def unassigned_chain(corpus, routes, alpha=HALF, **options):
    start = np.full(len(corpus.words), UNASSIGNED, np.uint16)
    return Chain(corpus, start, alpha, 0.5, ONE_THREAD, routes=routes, **options)


@pytest.mark.parametrize("case", CASES)
def test_the_log_joint_sums_to_the_known_evidence(case):
    routes, evidence, *chances = CASES[case]
    topics, choices = states(TINY, routes, 2)
    joints = log_joints(TINY, routes, topics, choices, HALF, 0.5)
    assert logsumexp(joints) == pytest.approx(evidence, abs=1e-6)
    assert_allclose(np.exp(joints - logsumexp(joints)) @ shared(topics), chances, atol=1e-6)
    for state in range(0, len(topics), 7):
        options = {"routes": routes, "choices": choices[state].copy()}
        chain = Chain(TINY, topics[state].copy(), HALF, 0.5, ONE_THREAD, **options)
        assert chain.log_joint() == pytest.approx(joints[state], abs=1e-5)


@both_kernels
@pytest.mark.parametrize("case", ["must, η = β", "must", "cannot", "unmerged"])
def test_the_sampler_matches_enumeration(case, sparse):
    routes, _, *chances = CASES[case]
    topics, _ = visits(unassigned_chain(TINY, routes, sparse=sparse), 20_000)
    assert_allclose(shared(topics).mean(axis=0), chances, atol=0.015)


@pytest.mark.parametrize("case", ["must", "cannot", "unmerged"])
def test_the_naive_sampler_agrees(case):
    routes, _, *chances = CASES[case]
    chain = unassigned_chain(TINY, routes)
    chain.sweep()
    naive = NaiveChain(chain)
    topics = np.array([naive.sweep() or naive.topics.copy() for _ in range(30_000)])
    assert_allclose(shared(topics).mean(axis=0), chances, atol=0.015)


@both_kernels
def test_routes_boosts_and_bans_together_match_enumeration(sparse):
    corpus, alpha = corpus_of([[A, C, C], [B, D], [D]]), np.array([0.3, 0.6, 1.0])
    routes = LinkTree([], [[A, B], [B, C], [C, D]], "abcd").routes(np.ones(4), exclusion=0.2)
    boosts = {(edge, 1): 2.0 for edge in routes.edges_of(D, 1)}
    routes = replace(routes, boosts=boosts, word_bans=[(C, 0)], group_bans=[(1, 2)])
    topics, choices = states(corpus, routes, 3)
    joints = log_joints(corpus, routes, topics, choices, alpha, 0.5)

    def features(topics, choices):
        return np.hstack([topics == 0, topics == 1, choices == 1, topics[:, :1] == topics])

    seen = visits(unassigned_chain(corpus, routes, alpha, sparse=sparse), 30_000)
    exact = np.exp(joints - logsumexp(joints)) @ features(topics, choices)
    found = features(*seen).mean(axis=0)
    assert_allclose(found, exact, atol=0.015)
    assert not found[exact == 0].any()


def test_a_must_link_by_hand():
    routes = tree([[A, B]])
    counts = np.zeros((len(routes.edge_nodes), 1))
    counts[routes.edges_of(A, 0)], counts[routes.edges_of(C, 0)] = 6, 1
    weights = routes.word_weights(counts, 1.0)[0]
    assert_allclose(weights / weights.sum(), [0.4923, 0.3077, 0.2], atol=1e-4)
    assert weights[B] / 10 == pytest.approx((20 + 60) / 260)


def test_cliques_of_the_complement():
    (path,) = LinkTree([], [[A, B], [B, C], [C, D]], "abcd").components
    assert path.cliques == [[(A,), (C,)], [(A,), (D,)], [(B,), (D,)]]
    (mixed,) = LinkTree([[A, B]], [[B, C], [C, D]], "abcd").components
    assert mixed.cliques == [[(A, B), (D,)], [(C,)]]


@pytest.mark.parametrize("seed", range(10))
def test_cliques_match_a_search_of_every_subset(seed):
    rng = np.random.default_rng(seed)
    pairs = [(word, int(rng.integers(word))) for word in range(1, 8)]
    pairs += [tuple(rng.choice(8, 2, replace=False).tolist()) for _ in range(seed)]
    subsets = (set(s) for n in range(1, 9) for s in itertools.combinations(range(8), n))
    peaceful = [words for words in subsets if not any(set(pair) <= words for pair in pairs)]
    expected = [sorted(one) for one in peaceful if not any(one < other for other in peaceful)]
    links = LinkTree([], pairs, "abcdefgh")
    assert [[w for (w,) in clique] for clique in links.components[0].cliques] == sorted(expected)
    assert links.routes(np.ones(8)).node_scales[0] == pytest.approx(8)


def test_a_conflict_is_refused_with_its_chain():
    with pytest.raises(EditError, match="a – b – c"):
        LinkTree([[A, B], [B, C]], [[A, C]], "abc")


def test_too_many_cliques_are_refused():
    with pytest.raises(LimitError, match="256"):
        LinkTree([], list(itertools.pairwise(range(60))), "w" * 60)


def test_unlinked_words_stay_plain():
    assert tree([[A, B]], n_words=4).plain_words.tolist() == [False, False, True, True]
