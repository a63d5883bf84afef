import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment

from tests.planted import disjoint_topics, drawn_from
from tests.sampled import Interrupter, assert_same_model
from themery import LDA
from themery.core.errors import Cancelled
from themery.core.topic_matching import match_topics
from themery.inference.gibbs.chain_state import split_r_hat


@pytest.fixture(scope="module")
def corpus():
    """Large enough for a grid of several cells."""
    return drawn_from(disjoint_topics(6, 50), 1100, 60, 0.2)[0]


def test_planted_bars_are_found():
    grid = np.eye(5)
    bars = np.vstack([np.kron(grid, np.ones(5)), np.kron(np.ones(5), grid)]) / 5
    planted, _ = drawn_from(bars, 1000, 100, 1.0)
    found = LDA(10, doc_topic_prior=1.0, n_chains=3).fit(planted).model_.topic_word
    distances = np.abs(bars[:, None] - found).sum(axis=2) / 2
    assert distances[linear_sum_assignment(distances)].max() < 0.1


@pytest.mark.parametrize("learning", ["fixed-point", "slice"])
def test_planted_priors_are_learnt(learning):
    alpha = np.array([0.05, 0.1, 0.2, 0.4, 0.8])
    topics = np.random.default_rng(0).dirichlet(np.full(500, 0.05), 5)
    lda = LDA(5, prior_learning=learning, n_chains=4).fit(drawn_from(topics, 800, 60, alpha)[0])
    _, matched, _ = match_topics(topics, lda.model_.topic_word)
    assert_allclose(lda.doc_topic_prior_[matched], alpha, rtol=0.2, atol=0.01)
    assert lda.topic_word_prior_ == pytest.approx(0.05, rel=0.25)
    assert lda.model_.parts["fit"]["converged"]


def test_given_priors_stay_and_tol_zero_runs_every_sweep(corpus):
    lda = LDA(3, doc_topic_prior=[0.1, 0.2, 0.3], topic_word_prior=0.02, max_sweeps=37, tol=0)
    lda.fit(corpus)
    assert (lda.doc_topic_prior_.tolist(), lda.topic_word_prior_) == ([0.1, 0.2, 0.3], 0.02)
    assert (lda.n_iter_, lda.model_.parts["fit"]["converged"]) == (37, False)


def test_topics_are_the_mean_of_the_last_samples(corpus):
    def components(sweeps, n_samples):
        settings = {"doc_topic_prior": 0.1, "topic_word_prior": 0.01, "burn_in": 4, "tol": 0}
        lda = LDA(9, max_sweeps=sweeps, n_samples=n_samples, lag=3, **settings)
        return lda.fit(corpus).components_

    states = [components(sweeps, 1) for sweeps in (6, 9, 12)]
    assert_allclose(components(12, 3), np.mean(states, axis=0), rtol=1e-5)
    assert_allclose(components(12, 50), np.mean(states, axis=0), rtol=1e-5)  # None from burn-in.
    assert_allclose(states[0].sum(axis=0), corpus.word_counts + 9 * 0.01, rtol=1e-5)


@pytest.mark.parametrize("n_topics", [6, 300])
def test_one_seed_gives_the_same_bits_on_any_number_of_threads(corpus, n_topics):
    one, *others = (LDA(n_topics, max_sweeps=20, n_jobs=n).fit(corpus).model_ for n in (1, 2, 8))
    for other in others:
        assert_same_model(one, other)
    reseeded = LDA(n_topics, max_sweeps=20, random_state=1).fit(corpus).model_
    assert not np.array_equal(one.word_weights, reseeded.word_weights)


@pytest.mark.parametrize(
    ("settings", "stop_at", "error"),
    [
        ({"n_components": 6}, 25, KeyboardInterrupt),
        ({"n_components": 6, "prior_learning": "slice"}, 58, Cancelled),
        ({"n_components": 300}, 43, Cancelled),
        ({"n_components": 6, "n_chains": 3}, 63, Cancelled),
        ({"n_components": 6, "n_chains": 2}, 95, Cancelled),
    ],
)
def test_a_resumed_fit_equals_an_unbroken_one(corpus, settings, stop_at, error):
    lda = LDA(max_sweeps=60, burn_in=20, n_samples=2, tol=0, **settings)
    stopped = Interrupter(stop_at, error=error)
    with pytest.raises(error):
        lda.fit(corpus, monitor=stopped)
    resuming = Interrupter(state=stopped.state)
    resumed = lda.fit(corpus, monitor=resuming).model_
    assert stop_at - 20 <= resuming.seen[0] <= stop_at
    assert_same_model(resumed, lda.fit(corpus).model_)


def test_another_fits_checkpoint_is_ignored(corpus):
    stopped = Interrupter(15)
    with pytest.raises(Cancelled):
        LDA(6).fit(corpus, monitor=stopped)
    for lda, documents in [(LDA(6, random_state=1), corpus), (LDA(6), corpus.take(range(1099)))]:
        fresh = Interrupter(1, stopped.state)
        with pytest.raises(Cancelled):
            lda.fit(documents, monitor=fresh)
        assert fresh.seen[0] == 0


def test_the_likeliest_chain_is_kept_and_compared(corpus):
    model = LDA(6, n_chains=3, n_samples=1).fit(corpus).model_
    chains = model.parts["chains"]
    assert model.parts["fit"]["log_likelihood"] == chains["log_likelihoods"].max()
    assert chains["distances"].shape == (2, 6)
    assert np.median(chains["distances"]) < 0.06


def test_a_relabelled_copy_is_at_distance_zero():
    topics = np.random.default_rng(0).dirichlet(np.ones(9), 4)
    _, matched, distances = match_topics(topics, topics[[2, 0, 3, 1]])
    assert matched.tolist() == [1, 3, 0, 2]
    assert_allclose(distances, 0, atol=1e-7)


def test_split_r_hat():
    # Halves (0, 2), (0, 2), (4, 6), (4, 6): variance 2 within, and 16/3 between their means.
    assert split_r_hat(np.array([[0, 2, 0, 2], [4, 6, 4, 6.0]])) == pytest.approx((19 / 6) ** 0.5)
    assert split_r_hat(np.zeros((2, 8))) is None
