"""The variational E-step and the updates built on it, against independent answers."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse import csr_matrix
from scipy.special import digamma, gammaln

from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery import LDA
from themery.inference.e_step import EStep, StoppingRule
from themery.inference.variational import divergence
from themery.models.lda.learning_method import variational_plan
from themery.models.lda.variational_fit import (
    Posterior,
    VariationalFit,
    likelier_beta,
    likeliest_alpha,
)
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

EXACT = StoppingRule(2000, 0)
TINY = corpus_of([[0, 0, 1], [1, 2, 2]])


@pytest.fixture(scope="module")
def workers():
    with Workers(1) as one:
        yield one


def step_for(counts, word_topic, workers):
    step = EStep(csr_matrix(counts), word_topic.shape[1], workers)
    step.expect(step.words_of(step.all_rows), word_topic, word_topic.sum(axis=0))
    return step


def log_marginal(counts, prior):
    prior = np.broadcast_to(prior, counts.shape[-1])
    whole = gammaln(prior.sum()) - gammaln(prior.sum() + counts.sum(axis=-1))
    return np.sum(whole) + np.sum(gammaln(prior + counts) - gammaln(prior))


def test_the_worked_example(workers):
    step = step_for([[2, 1, 0]], np.array([[4.0, 1], [2, 2], [1, 4]]), workers)
    alpha = np.array([0.5, 1])
    gamma = step.run(step.all_rows, alpha, EXACT).counts[0] + alpha
    assert_allclose(gamma, [3.145875, 1.354125], atol=3e-6)


@pytest.mark.parametrize("n_topics", [1, 3, 16, 17, 70])
@pytest.mark.parametrize("alpha", [0.02, 1])
def test_rounds_and_counts_follow_the_equations(workers, n_topics, alpha):
    rng = np.random.default_rng(n_topics)
    counts = rng.poisson(np.linspace(0.05, 2, 9)[:, None], (9, 60)) + np.eye(9, 60)
    word_topic = 0.05 + rng.gamma(0.3, 30, (60, n_topics))
    chances = np.exp(digamma(word_topic) - digamma(word_topic.sum(axis=0)))
    gamma = np.ones((9, n_topics))
    for _ in range(4):
        mix = np.exp(digamma(gamma))
        ratios = counts / (mix @ chances.T)
        gamma = alpha + mix * (ratios @ chances)

    step, sums = step_for(counts, word_topic, workers), np.zeros((60, n_topics))
    result = step.run(step.all_rows, alpha, StoppingRule(3, 0), learning=True)
    step.add_counts(result, sums)
    assert_allclose(result.counts + alpha, gamma, rtol=2e-4)
    assert_allclose(sums, chances * (ratios.T @ mix), rtol=1e-3, atol=1e-5)
    assert_allclose(result.counts.sum(axis=1), counts.sum(axis=1), rtol=1e-6)
    assert_allclose(sums.sum(axis=1), counts.sum(axis=0), rtol=1e-6)


@pytest.mark.parametrize(("alpha", "beta"), [(1e-10, 1e-10), (1e-3, 1e-3), (1e10, 1e10)])
def test_extreme_priors_and_an_unused_topic_lose_no_token(workers, alpha, beta):
    word_topic = np.full((4, 1000), beta)
    word_topic[[0, 1], [5, 7]] += 1e6
    step = step_for([[1, 0, 0, 0], [0, 5e6, 1, 0], [0, 0, 0, 0]], word_topic, workers)
    result = step.run(step.all_rows, alpha, StoppingRule(), scoring=True)
    assert_allclose(result.counts.sum(axis=1), [1, 5e6 + 1, 0], rtol=1e-4)
    assert np.isfinite(result.bound)
    assert beta > 1 or result.counts.argmax(axis=1).tolist() == [5, 7, 0]


def test_a_topic_with_no_prior_gets_nothing(workers):
    step = step_for([[2, 1, 0]], np.array([[4.0, 1], [2, 2], [1, 4]]), workers)
    assert_allclose(
        step.run(step.all_rows, np.array([0, 1]), StoppingRule()).counts, [[0, 3]], 1e-6
    )


@pytest.mark.parametrize("corpus", [TINY, drawn_from(disjoint_topics(2), 50, 30, 0.3)[0]])
def test_the_bound_never_falls_when_documents_carry_over(workers, corpus):
    alpha, beta, bounds, counts = np.array([0.5, 1]), 0.3, [], None
    word_topic = np.random.default_rng(0).gamma(2, 1, (len(corpus.vocabulary), 2))
    for _ in range(30):
        step = step_for(corpus.counts, word_topic, workers)
        given = {"learning": True, "scoring": True, "start": counts}
        result = step.run(step.all_rows, alpha, StoppingRule(2, 0), **given)
        bounds.append(result.bound - divergence(word_topic, beta))
        counts, word_topic = result.counts, np.full(word_topic.shape, beta)
        step.add_counts(result, word_topic)
    assert np.diff(bounds).min() > -1e-6 * abs(bounds[-1])
    assert bounds[0] < bounds[-1] <= -8.004949


def test_with_one_topic_the_bound_is_the_evidence():
    corpus, _ = drawn_from(disjoint_topics(2), 30, 20, 0.3)
    lda = LDA(1, topic_word_prior=0.3, max_iter=2).fit(corpus)
    assert lda.score(corpus) == pytest.approx(log_marginal(corpus.word_counts, 0.3), rel=1e-6)


def test_an_online_step_of_full_weight_is_a_batch_step(workers):
    corpus, _ = drawn_from(disjoint_topics(3), 40, 20, 0.3)
    plan = replace(variational_plan(LDA(3), online=True), decay=0, batch_size=40, warms_up=False)
    starts = [Posterior.drawn(60, np.full(3, 0.2), 0.1, np.random.RandomState(0)) for _ in "ab"]
    online, batch = (VariationalFit(corpus.counts, s, plan, workers, Monitor()) for s in starts)
    online.online_pass(np.arange(40), 40)
    batch.batch_pass()
    assert_allclose(online.posterior.word_topic, batch.posterior.word_topic, rtol=1e-12)


def test_the_priors_are_those_that_an_optimiser_finds():
    counts = np.array([[5, 0, 1], [0, 4, 0], [3, 3, 0], [6, 0, 0], [1, 0, 2], [0, 0, 0]], float)
    start = np.full(3, 0.4)
    gamma = counts[:5] + start
    logs = (digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True))).mean(axis=0)
    best = minimize(
        lambda x: gammaln(np.exp(x)).sum() - gammaln(np.exp(x).sum()) - np.exp(x) @ logs,
        np.zeros(3),
        tol=1e-10,
    )
    assert_allclose(likeliest_alpha(start, counts), np.exp(best.x), rtol=1e-4)

    beta, expected = 1.0, counts[:5] * 1.3
    for _ in range(60):
        beta = likelier_beta(beta, expected)
    best = minimize_scalar(lambda x: -log_marginal(expected.T, np.exp(x)))
    assert beta == pytest.approx(np.exp(best.x), rel=1e-4)


def test_threads_and_neighbours_change_no_bit():
    corpus, _ = drawn_from(disjoint_topics(20, 30), 2500, 120, 0.2)
    word_topic = np.random.default_rng(0).gamma(0.5, 5, (600, 20)) + 0.01
    results = []
    for threads in (1, 2, 5):
        with Workers(threads) as workers:
            step, sums = step_for(corpus.counts, word_topic, workers), np.zeros((600, 20))
            result = step.run(step.all_rows, 0.1, StoppingRule(), learning=True, scoring=True)
            step.add_counts(result, sums)
            alone = step.run(np.array([311, 4]), 0.1, StoppingRule(), learning=True)
        assert_array_equal(alone.counts, result.counts[[311, 4]])
        results.append(np.concatenate([result.counts.ravel(), sums.ravel(), [result.bound]]))
    assert_array_equal(results[1:], [results[0]] * 2)
