"""Supervised LDA's sampler and regressions, against enumeration and dense algebra."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import gammaln, logsumexp
from scipy.stats import norm
from sklearn.linear_model import Ridge

from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery.inference.gibbs.chain import Chain
from themery.models.supervised.chain import SupervisedChain
from themery.models.supervised.slants import Design, likeliest_slants
from themery.runtime.workers import Workers

TINY, ALPHA, BETA = corpus_of([[0, 0, 1], [1, 2, 2]]), np.array([0.5, 1.0]), 0.3
STATES = np.array(list(product(range(2), repeat=6)))
ROWS = np.repeat([0, 1], 3)


def log_joints(targets, slants, documents):
    def dm(counts, prior):
        whole = gammaln(prior.sum()) - gammaln(prior.sum() + counts.sum())
        return whole + np.sum(gammaln(prior + counts) - gammaln(prior))

    def one(z):
        lda = sum(dm(np.bincount(z[d == ROWS], minlength=2), ALPHA) for d in range(2))
        lda += sum(
            dm(np.bincount(TINY.words[z == k], minlength=3), np.full(3, BETA)) for k in (0, 1)
        )
        means = [slants[z[documents[ROWS] == d]].mean(axis=0) for d in range(len(targets))]
        return lda + np.nansum(norm.logpdf(targets, means, 0.5))

    return np.array([one(z) for z in STATES])


def visits(targets, slants, documents, sweeps):
    with Workers(1) as workers:
        given = {"targets": targets, "documents": documents, "noise": 0.25, "spread": 1.0}
        chain = SupervisedChain(TINY, np.zeros(6, np.uint16), ALPHA, BETA, workers, **given)
        chain.slants_for = lambda counts: slants
        chain.sweep()
        states = []
        for _ in range(sweeps):
            Chain.sweep(chain)  # The slants stand, so the kernel's own books must stay right.
            states.append(chain.snapshot()[0])
        place = chain.in_corpus_order((np.arange(6, dtype=np.uint16) + 3, np.zeros(0)))[0] - 3
    return np.array(states)[:, place]


def test_the_enumeration_has_the_published_values():
    joints = log_joints(np.array([[-1], [0.5]]), np.array([[-1.0], [1]]), np.arange(2))
    assert logsumexp(joints) == pytest.approx(-10.123864, abs=1e-6)
    chances = np.exp(joints - logsumexp(joints)) @ (STATES == 0)
    assert_allclose(chances[[0, 5]], [0.961771, 0.057308], atol=1e-6)


@pytest.mark.parametrize(
    ("targets", "slants", "documents"),
    [
        ([[-1], [0.5]], [[-1], [1]], [0, 1]),
        ([[-1], [np.nan]], [[-1], [1]], [0, 1]),
        ([[-0.4]], [[-2], [1]], [0, 0]),
        ([[1, 0, -1], [0, 0.5, 0]], [[1, 0, -0.5], [-0.5, 1, 0]], [0, 1]),
    ],
    ids=["number", "unlabelled", "passages", "classes"],
)
def test_the_sampler_matches_enumeration(targets, slants, documents):
    given = np.array(targets, float), np.array(slants, float), np.array(documents)
    joints = log_joints(*given)
    exact = np.exp(joints - logsumexp(joints)) @ STATES
    assert_allclose(visits(*given, 12_000).mean(axis=0), exact, atol=0.025)


def test_with_endless_noise_it_is_lda():
    corpus, shares = drawn_from(disjoint_topics(4), 60, 30, 0.3)
    start = np.random.default_rng(0).integers(4, size=len(corpus.words), dtype=np.uint16)
    given = {"targets": shares[:, :1], "documents": np.arange(60), "noise": 1e30, "spread": 1.0}
    with Workers(1) as workers:
        arguments = corpus, start, np.full(4, 0.2), 0.1, workers
        chains = Chain(*arguments), SupervisedChain(*arguments, **given)
        for chain in chains * 3:
            chain.sweep()
    assert_array_equal(*(chain.topics() for chain in chains))


def test_slants_are_the_ridge_solution_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    counts, targets = rng.poisson(0.3, (5000, 70)), rng.normal(size=(5000, 2))
    targets[::7], lengths = np.nan, counts.sum(axis=1)
    found = []
    for threads in (1, 3):
        with Workers(threads) as workers:
            found.append(likeliest_slants(counts, lengths, targets, 0.5, workers))
    known = ~np.isnan(targets[:, 0])
    ridge = Ridge(0.5, fit_intercept=False).fit((counts / lengths[:, None])[known], targets[known])
    assert_allclose(found[0], ridge.coef_.T, atol=1e-9)
    assert_array_equal(*found)


def test_weights_for_topics_and_words_are_the_ridge_solution():
    rng = np.random.default_rng(0)
    shares, words = rng.dirichlet(np.ones(4), 80), sparse.random(80, 200, 0.05, "csr", rng=rng)
    targets = rng.normal(size=(80, 1))
    ridge = Ridge(0.7, fit_intercept=False).fit(np.hstack([shares, words.toarray()]), targets[:, 0])
    assert_allclose(Design(shares, words).solve(targets, 0.7)[:, 0], ridge.coef_, atol=5e-3)
