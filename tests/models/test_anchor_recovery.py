"""Anchor recovery against answers that are worked out by hand, or by other means."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from tests.planted import corpus_of, drawn_from
from themery import AnchorWords
from themery.models.anchors.cooccurrence import ImplicitCooccurrence, LowRankCooccurrence
from themery.models.anchors.dictionary_pairs import agreement
from themery.models.anchors.recovery import Recovery, combine
from themery.models.anchors.rectification import leading_factor, rectified
from themery.models.anchors.selection import Span, farthest_linked, project
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

A = np.array([[0.4, 0, 0.4, 0.2], [0, 0.5, 0.1, 0.4]]).T
R = np.array([[0.5, 0.1], [0.1, 0.3]])
EXACT = LowRankCooccurrence((A @ np.linalg.cholesky(R)).astype(np.float32))
ONE, QUIET = Workers(1), Monitor()


def dense_q(counts):
    rows = [row for row in counts if row.sum() > 1]
    return np.mean(
        [(np.outer(x, x) - np.diag(x)) / (x.sum() * (x.sum() - 1)) for x in rows], axis=0
    )


def random_counts(n_words=40, seed=0):
    topics = np.random.default_rng(seed).dirichlet(np.full(n_words, 0.2), 4)
    return drawn_from(topics, 150, 12, 0.2, seed)[0].counts


def single(*words):
    return [((word,), False) for word in words]


def test_q_by_hand():
    space = ImplicitCooccurrence(csr_matrix([[2, 1, 0], [0, 1, 1], [1, 0, 0]]))
    assert_allclose(
        12 * space.product(np.eye(3), ONE), [[2, 2, 0], [2, 0, 3], [0, 3, 0]], rtol=1e-6
    )
    assert_allclose(12 * space.mass, [4, 5, 3])


@pytest.mark.parametrize("seed", range(3))
def test_the_product_equals_the_dense_matrix(seed):
    rng = np.random.default_rng(seed)
    counts, block = rng.poisson(0.08, (80, 37)), rng.normal(size=(37, 21))
    product = ImplicitCooccurrence(csr_matrix(counts)).product(block, ONE)
    assert_allclose(product, dense_q(counts) @ block, atol=1e-7)


def test_the_exact_anchors_are_the_second_word_then_the_first():
    span, chosen = Span(project(EXACT, np.arange(4), np.zeros((0, 4)), 0, ONE, QUIET)), []
    while span.distances.any():
        chosen.append(int(span.distances.argmax()))
        span.take(chosen[-1])
    assert chosen == [1, 0]


@pytest.mark.parametrize("method", ["l2", "kl"])
def test_exact_recovery(method):
    assert_allclose(EXACT.mass, [0.24, 0.2, 0.28, 0.28], rtol=1e-6)
    mixes = Recovery(EXACT, method).mixes(single(0, 1), ONE)
    assert_allclose(mixes, [[1, 0], [0, 1], [6 / 7, 1 / 7], [3 / 7, 4 / 7]], atol=1e-5)
    joint = mixes * EXACT.mass[:, None]
    assert_allclose(joint / joint.sum(axis=0), A, atol=1e-5)


def test_rectification_leaves_a_true_matrix_alone():
    factor = rectified(leading_factor(EXACT, 2, np.random.default_rng(0), ONE, QUIET), ONE, QUIET)
    assert_allclose(factor @ factor.T, A @ R @ A.T, atol=1e-6)


def test_rectification_follows_the_dense_projections():
    counts = random_counts()
    q = dense_q(counts.toarray())
    for _ in range(7):
        values, vectors = np.linalg.eigh(q)
        low_rank = (vectors[:, -4:] * values[-4:]) @ vectors[:, -4:].T
        q = np.maximum(low_rank, 0)
        q += (1 - q.sum()) / q.size
    start = leading_factor(ImplicitCooccurrence(counts), 4, np.random.default_rng(0), ONE, QUIET)
    factor = rectified(start, ONE, QUIET, 6)
    before, after = (np.linalg.norm(y @ y.T - low_rank / low_rank.sum()) for y in (start, factor))
    assert after < 0.25 * before


@pytest.mark.parametrize("method", ["l2", "kl"])
def test_recovery_is_as_good_as_a_general_solver(method):
    counts = random_counts()
    space, q = ImplicitCooccurrence(counts), dense_q(counts.toarray())
    anchors = np.argsort(-space.mass)[:6].tolist()
    mixes = Recovery(space, method).mixes(single(*anchors), ONE)
    vertices = q[anchors] / space.mass[anchors, None]

    def loss(mix, row):
        fitted = mix @ vertices
        return np.square(row - fitted).sum() if method == "l2" else -row @ np.log(fitted + 1e-10)

    whole = {"type": "eq", "fun": lambda mix: mix.sum() - 1}
    for word in np.flatnonzero(space.mass):
        row = q[word] / space.mass[word]
        best = minimize(loss, np.full(6, 1 / 6), (row,), bounds=[(0, 1)] * 6, constraints=whole)
        assert mixes[word].sum() == pytest.approx(1, abs=1e-5)
        assert loss(mixes[word], row) <= best.fun + (1e-6 if method == "l2" else 3e-3)


def test_a_guess_changes_no_answer():
    recovery, anchors = Recovery(ImplicitCooccurrence(random_counts())), single(1, 5, 9, 20, 30)
    guess = np.random.default_rng(0).integers(2, size=(40, 5)).astype(np.float32)
    assert_allclose(
        recovery.mixes(anchors, ONE, guess=guess), recovery.mixes(anchors, ONE), atol=1e-4
    )


@pytest.mark.parametrize(
    ("combiner", "expected"),
    [
        ("harmonic", [0.2273, 0.5455, 0.2273]),
        ("min", [1 / 6, 4 / 6, 1 / 6]),
        ("mean", [0.3, 0.4, 0.3]),
        ("or", np.array([0.55, 0.64, 0.55]) / 1.74),
    ],
)
def test_tandem_combiners(combiner, expected):
    rows = np.array([[0.5, 0.4, 0.1], [0.1, 0.4, 0.5]])
    assert_allclose(combine(rows, combiner), expected, atol=1e-4)
    assert_allclose(combine(rows[:1], combiner), rows[0], rtol=1e-6)


def test_the_pair_with_the_greatest_least_distance_wins():
    distances = [np.array([0.9, 0.5, 0.3]), np.array([0.1, 0.4, 0.8])]
    assert farthest_linked(distances, np.array([[0, 3], [1, 4], [2, 5]])) == {0: 1, 1: 1}


def test_wrong_translations_agree_least():
    rng = np.random.default_rng(0)
    left = rng.normal(size=(300, 8))
    right = left @ np.linalg.qr(rng.normal(size=(8, 8)))[0]
    right[:100] = rng.normal(size=(100, 8))
    scores = agreement(left, right, np.ones(300))
    assert scores[100:].min() > scores[:100].max()


def test_memory_is_far_below_the_square_of_the_vocabulary():
    rng = np.random.default_rng(0)
    documents = np.c_[rng.integers(50_000, size=(2000, 40)), rng.integers(100, size=(2000, 10))]
    corpus = corpus_of(documents, 50_000)
    AnchorWords(2).fit(corpus_of(documents[:50, 40:]))  # Loads the kernels.
    tracemalloc.start()
    AnchorWords(5, n_jobs=1).fit(corpus)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
