import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar
from scipy.stats import dirichlet_multinomial

from tests.planted import corpus_of
from themery.inference.gibbs.chain import Chain
from themery.inference.gibbs.priors import SMALLEST_PRIOR, learn_by_slice, slice_sample
from themery.runtime.workers import Workers

ROWS = np.array([(5, 0, 1), (0, 4, 0), (3, 3, 0), (6, 0, 0), (1, 0, 2)])


def chain_with(rows, sparse=False):
    """Document d has rows[d, k] tokens of topic k, mostly of word k."""
    topics = [np.repeat(np.arange(rows.shape[1]), row) for row in rows]
    corpus = corpus_of([[3, *document[1:]] for document in topics])
    start, alpha = np.concatenate(topics).astype(np.uint16), np.ones(rows.shape[1])
    return Chain(corpus, start, alpha, 1.0, Workers(1), sparse=sparse)


def log_likelihood(rows, prior):
    return dirichlet_multinomial.logpmf(rows, prior, rows.sum(axis=1)).sum()


@pytest.mark.parametrize("sparse", [False, True])
def test_alpha_climbs_to_the_optimum(sparse):
    evidence = chain_with(ROWS, sparse).group_counts.evidence()
    path = [np.ones(3)]
    for _ in range(400):
        path.append(evidence.step(path[-1]))
    assert_allclose(path[1], [1.404641, 0.727072, 0.464088], atol=1e-6)
    assert_allclose(path[-1], [0.567463, 0.235649, 0.191025], atol=1e-6)
    optimum = minimize(lambda x: -log_likelihood(ROWS, np.exp(x)), np.zeros(3)).x
    assert_allclose(path[-1], np.exp(optimum), atol=1e-4)
    assert np.all(np.diff([log_likelihood(ROWS, alpha) for alpha in path[:40]]) >= 0)


def test_beta_climbs_to_the_optimum():
    chain, beta = chain_with(ROWS * 60), 1.0
    evidence, counts = chain.word_counts.evidence(), chain.edge_counts().T
    for _ in range(300):
        beta = evidence.step(beta)
    optimum = minimize_scalar(lambda x: -log_likelihood(counts, np.full(4, np.exp(x)))).x
    assert beta == pytest.approx(np.exp(optimum), rel=1e-4)


def test_an_unused_topic_keeps_a_little_alpha():
    evidence = chain_with(np.array([(3, 0), (2, 0)])).group_counts.evidence()
    assert evidence.step(np.ones(2))[1] == SMALLEST_PRIOR


def test_slice_sampling_matches_quadrature():
    evidence, rng = chain_with(ROWS).group_counts.evidence(), np.random.default_rng(0)
    draws = [1.0]
    for _ in range(4000):
        draws.append(slice_sample(lambda a: evidence.log_joint(np.full(3, a / 3)), draws[-1], rng))
    x = np.linspace(-6, 4, 300)
    weights = np.exp([log_likelihood(ROWS, np.full(3, a / 3)) - a for a in np.exp(x)] + x)
    mean = np.average(x, weights=weights)
    assert np.log(draws).mean() == pytest.approx(mean, abs=0.04)
    assert np.log(draws).var() == pytest.approx(np.average((x - mean) ** 2, weights=weights), 0.1)


def test_slice_sampling_of_each_alpha_matches_quadrature():
    rows, rng = ROWS[:, :2], np.random.default_rng(0)
    evidence, draws = chain_with(rows).group_counts.evidence(), [np.ones(2)]
    for _ in range(2000):
        draws.append(learn_by_slice(draws[-1], 1.0, evidence, None, rng)[0])
    grid = np.exp(np.mgrid[-6:3:25j, -6:3:25j].reshape(2, -1).T)
    weights = np.exp([log_likelihood(rows, alpha) - alpha.sum() for alpha in grid]) * grid.prod(1)
    assert_allclose(np.log(draws).mean(axis=0), np.average(np.log(grid), 0, weights), atol=0.08)
