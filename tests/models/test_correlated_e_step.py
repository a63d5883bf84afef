"""The compiled document step, against known values and finite differences in double precision."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import softmax

from themery.kernels.jit import kernel
from themery.kernels.simd import LANES, load, store
from themery.kernels.simd_math import exp, log, sqrt
from themery.models.correlated.e_step import Posteriors, Topics, centred, padded_rows
from themery.runtime.workers import Workers

TOPIC_WORD = np.array([[0.7, 0.2, 0.1], [0.1, 0.7, 0.2], [0.2, 0.1, 0.7]])


def solved(topic_word, counts, means, covariance, start=None, tolerance=1e-10):
    """Means and covariance are of the scores less the last topic's, as in the literature."""
    means = padded_rows(np.pad(np.atleast_2d(means), ((0, 0), (0, 1))))
    topics = Topics.of(padded_rows(topic_word.T), centred(np.pad(covariance, (0, 1))))
    with Workers(1) as workers:
        found = Posteriors(csr_matrix(np.atleast_2d(counts)), len(topic_word), workers)
        found.scores[:] = means if start is None else padded_rows(start)
        everything = slice(0, len(means))
        found.find_modes(everything, topics, means, tolerance)
        moments = found.measure(everything, topics, np.ones(len(means)))
        return found, moments, found.word_tokens(topics)[:, : len(topic_word)]


def against_last(n_topics):
    return np.c_[np.eye(n_topics - 1), -np.ones(n_topics - 1)]


def test_the_worked_example():
    found, moments, _ = solved(TOPIC_WORD, [6, 3, 1], [0, 0], np.array([[1, 0.5], [0.5, 1]]))
    less = against_last(3)
    assert_allclose(less @ found.scores[0, :3], [0.895195, 0.227022], atol=1e-5)
    hessian = np.linalg.inv(less @ moments.spread @ less.T)
    assert_allclose(hessian, [[2.194586, -1.103647], [-1.103647, 2.056358]], atol=1e-5)
    assert moments.evidence == pytest.approx(-10.761735, abs=1e-5)


@pytest.mark.parametrize(("n_topics", "n_words"), [(2, 1), (5, 17), (16, 48), (21, 130), (37, 60)])
def test_the_mode_and_its_curvature_match_finite_differences(n_topics, n_words):
    rng, free = np.random.default_rng(n_topics), n_topics - 1
    topic_word = rng.dirichlet(np.full(n_words + 1, 0.2), n_topics) + 1e-6
    counts, means = np.append(rng.integers(1, 4, n_words), 0), rng.normal(size=free)
    root = rng.normal(size=(free, 2 * free + 2))
    covariance = root @ root.T / (2 * free + 2)
    precision = np.linalg.inv(covariance)

    def height(scores):
        chances = softmax(np.append(scores, 0)) @ topic_word
        return counts @ np.log(chances) - (scores - means) @ precision @ (scores - means) / 2

    found, moments, tokens = solved(topic_word, counts, means, covariance)
    less = against_last(n_topics)
    mode = less @ found.scores[0, :n_topics]
    assert_allclose(mode, minimize(lambda scores: -height(scores), means).x, atol=2e-3)
    steps = 1e-3 * np.eye(free)

    def gradient(scores):
        return np.array([height(scores + step) - height(scores - step) for step in steps]) / 2e-3

    assert_allclose(gradient(mode), 0, atol=1e-3)
    hessian = np.array([gradient(mode - step) - gradient(mode + step) for step in steps]) / 2e-3
    assert_allclose(less @ moments.spread @ less.T, np.linalg.inv(hessian), atol=1e-3)
    evidence = height(mode) - np.linalg.slogdet(covariance @ hessian)[1] / 2
    assert moments.evidence == pytest.approx(evidence, abs=2e-3)

    shares = softmax(np.append(mode, 0))
    assert_allclose(
        tokens.T, shares[:, None] * topic_word * counts / (shares @ topic_word), 1e-3, 1e-6
    )
    softening = np.diag(shares) - np.outer(shares, shares)
    assert_allclose(moments.response, softening @ moments.spread, atol=1e-5)


def test_the_sums_over_documents_are_those_of_each_alone():
    rng = np.random.default_rng(0)
    counts, means = rng.integers(0, 9, (6, 3)), rng.normal(size=(6, 2))
    _, together, tokens = solved(TOPIC_WORD, counts, means, np.eye(2))
    alone = [solved(TOPIC_WORD, *each, np.eye(2)) for each in zip(counts, means, strict=True)]
    for place, value in enumerate(together):
        assert_allclose(value, sum(each[1][place] for each in alone), atol=1e-5)
    assert_allclose(tokens.sum(axis=1), counts.sum(axis=0), rtol=1e-5)


def test_a_point_where_f_is_not_concave_still_gets_a_covariance():
    start = np.array([[-3.0, 1.5, 1.5]])
    topic_word = np.array([[0.9, 0.1], [0.1, 0.9], [0.1, 0.9]])
    _, moments, _ = solved(topic_word, [500, 0], [0, 0], 20 * np.eye(2), start, tolerance=np.inf)
    assert np.isfinite(moments.evidence)
    assert np.linalg.eigvalsh(moments.spread).min() > 0


def test_millions_of_tokens_and_a_distant_start():
    shares = np.array([0.6, 0.39, 0.01])
    counts = np.rint(5e6 * shares @ TOPIC_WORD)
    found, moments, _ = solved(
        TOPIC_WORD, counts, [0, 0], np.eye(2), np.array([[-8.0, 0, 8]]), 1e-5
    )
    assert_allclose(found.shares[0, :3], shares, atol=1e-3)
    assert np.isfinite(moments.spread).all()


@kernel
def _each_function(values, results):
    for place in range(0, len(values), LANES):
        store(results[0], place, log(load(values, place)))
        store(results[1], place, exp(load(results[0], place)))
        store(results[2], place, sqrt(load(values, place)))


def test_lanes_have_logarithms_exponentials_and_roots():
    values = np.geomspace(1e-36, 1e36, 4096, dtype=np.float32)
    results = np.zeros((3, len(values)), np.float32)
    _each_function(values, results)
    assert_allclose(results[0], np.log(values.astype(float)), rtol=3e-7, atol=1e-7)
    assert_allclose(results[1], np.exp(results[0].astype(float)), rtol=4e-7)
    assert_allclose(results[2], np.sqrt(values), rtol=1e-7)
