"""The tree's sampler and fold-in, against enumeration."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import betaln, gammaln, logsumexp
from scipy.stats import norm

from tests.planted import corpus_of
from themery.core.arrays import offsets_of
from themery.core.model import TopicModel
from themery.inference.transform import infer
from themery.kernels.shlda_tables import Priors
from themery.models.shlda.chain import TreeChain, TreeState
from themery.models.shlda.part import TreePart
from themery.runtime.workers import Workers
from themery.text.sentences import Sentences

WORDS = np.array([0, 0, 0, 1], np.int32)


def priors_of(n_levels, n_words=2):
    sigma = np.linspace(0, 1, n_levels)
    return Priors(1.0, np.ones(n_levels), np.full(n_levels, 0.5), sigma, 0.5, 2.0, 0.25, n_words)


def enumerated(n_levels):
    """For sentences [0, 0] and [0, 1]: log p(w, y), P(their paths share n nodes), P(z₀ = root)."""
    # They sit together with probability ½; if apart, each step down parts them with probability ½.
    sharing = {n: 0.5 ** (n + 1) for n in range(1, n_levels)}
    sharing[n_levels] = 1 - sum(sharing.values())
    sigma, states = priors_of(n_levels).sigma, []
    for shared, levels in product(sharing, product(range(n_levels), repeat=4)):
        nodes = [(level, level >= shared and token >= 2) for token, level in enumerate(levels)]
        counts = np.bincount(levels, minlength=n_levels)
        joint, variance = np.log(sharing[shared]), 0.25
        joint += sum(betaln(1 + counts[n], 1 + counts[n + 1 :].sum()) for n in range(n_levels - 1))
        for node in set(nodes):
            own = np.bincount(WORDS[[other == node for other in nodes]], minlength=2)
            joint += np.sum(gammaln(own + 0.5) - gammaln(0.5)) - gammaln(own.sum() + 1)
            variance += sigma[node[0]] * (own.sum() / 4) ** 2
        states.append((joint + norm.logpdf(1, 0, variance**0.5), shared, levels[0] == 0))
    joints, shared, at_root = np.array(states).T
    chances = np.exp(joints - logsumexp(joints))
    return logsumexp(joints), np.bincount(shared.astype(int), chances)[1:], chances @ at_root


def chain_of(words, lengths, sentences_each, responses, n_levels, workers, **options):
    """It starts with one path, and one table in each document."""
    first_sentence, starts = offsets_of(np.array(sentences_each)), 16 * np.arange(n_levels + 1)
    parents = np.maximum(np.arange(starts[-1]) // 16 * 16 - 16, 0).astype(np.uint16)
    seats = np.repeat(first_sentence[:-1], sentences_each).astype(np.int32)
    leaves, slants = np.full(len(seats), starts[-2], np.int32), np.zeros(starts[-1], np.float32)
    state = TreeState(np.zeros(len(words), np.uint8), seats, leaves, parents, slants)
    sentences = Sentences(words, offsets_of(np.array(lengths)), first_sentence)
    given = np.arange(len(responses) + 1), np.array(responses), starts, state
    return TreeChain(
        sentences, *given, priors_of(n_levels, int(words.max()) + 1), workers, **options
    )


def test_the_enumeration_has_the_published_values():
    evidence, shared, at_root = enumerated(2)
    assert_allclose([evidence, shared[1], at_root], [-4.655885, 0.745540, 0.397126], atol=1e-6)


@pytest.mark.parametrize("n_levels", [2, 3])
def test_the_sampler_matches_enumeration(n_levels):
    rng, sweeps, shared, at_root = np.random.default_rng(0), 30_000, np.zeros(n_levels), 0
    with Workers(1) as workers:
        chain = chain_of(WORDS, [2, 2], [2], [1.0], n_levels, workers)
    state, sigma = chain.state, chain.priors.sigma[chain.slot_levels]
    slots = np.arange(len(sigma))
    for noise in rng.normal(size=(sweeps, len(sigma) + 1)):
        chain.sweep()
        # A draw from the prior, moved by the miss, is one from the slants' Gaussian conditional.
        shares, drawn = chain.node_counts(slots)[0] / 4, noise[1:] * sigma**0.5
        miss = 1 - shares @ drawn - 0.5 * noise[0]
        state.slants[:] = drawn + sigma * shares * miss / (0.25 + sigma @ shares**2)
        shared[2 * n_levels - np.count_nonzero(chain.tables) - 1] += 1
        at_root += state.levels[0] == 0
    _, exactly_shared, exactly_at_root = enumerated(n_levels)
    assert_allclose(shared / sweeps, exactly_shared, atol=0.012)
    assert at_root / sweeps == pytest.approx(exactly_at_root, abs=0.012)


def busy_chain(workers, shards):
    rng = np.random.default_rng(1)
    sentences_each = rng.integers(0, 7, 40)
    lengths = rng.integers(1, 9, sentences_each.sum())
    themes = np.repeat(rng.integers(6, size=len(lengths)), lengths)
    words = (5 * themes + rng.integers(5, size=len(themes))).astype(np.int32)
    responses = np.where(rng.random(40) < 0.2, np.nan, rng.normal(size=40))
    return chain_of(words, lengths, sentences_each, responses, 3, workers, shards=shards)


@pytest.mark.parametrize("shards", [1, 4])
def test_counts_always_match_the_state(shards):
    with Workers(2) as workers:
        chain = busy_chain(workers, shards)
        for _ in range(30):
            chain.fit_slants()
            chain.sweep()
            counts, tables = np.zeros_like(chain.word_counts), chain.tables
            np.add.at(counts, (chain.seating.words, chain.token_slots()), 1)
            assert_array_equal(chain.word_counts, counts)
            assert_array_equal(chain.sizes, counts.sum(axis=0))
            assert_array_equal(chain.node_counts(np.arange(48)).sum(axis=0), chain.sizes)
            assert tables[0] == len(set(chain.state.seats))
            assert_array_equal(np.bincount(chain.state.parents[16:], tables[16:], 32), tables[:32])
    assert np.count_nonzero(tables) > 6


def test_the_paths_prior_sums_to_one():
    with Workers(1) as workers:
        chain = chain_of(WORDS, [1, 1, 1, 1], [4], [np.nan], 3, workers)
    for _ in range(200):
        chain.sweep()
        assert chain._shards[0][1].chances.sum() == pytest.approx(1, abs=1e-5)


def test_threads_change_nothing_among_shards():
    states = []
    for threads in (1, 3):
        with Workers(threads) as workers:
            chain = busy_chain(workers, 4)
            for _ in range(20):
                chain.fit_slants()
                chain.sweep()
            states.append(chain.token_slots())
    assert_array_equal(*states)


def test_a_sentence_folds_in_to_its_exact_posterior():
    topic_word = np.random.default_rng(0).dirichlet(np.ones(4), 6)
    tree = {"parents": np.array([-1, 0, 1, 1, 0, 4]), "levels": np.array([0, 1, 2, 2, 1, 2])}
    tree |= {"tables": np.array([10, 7, 5, 2, 3, 3]), "gamma": np.ones(3)}
    tree |= {"alpha": 1.0, "m": 0.3, "pi": 1e9}
    corpus = corpus_of([[0, 2, 3, 2]])
    parts = {"tree": TreePart(**tree)}
    model = TopicModel.without_proportions(corpus, topic_word, np.ones(6), parts)

    priors = {(0, 1, 2): 7 * 5 / 8, (0, 1, 3): 7 * 2 / 8, (0, 4, 5): 3 * 3 / 4}
    expected = np.zeros(6)
    for path, levels in product(priors, product(range(3), repeat=4)):
        nodes, mix = np.array(path)[list(levels)], np.array([0.3, 0.21, 0.49])[list(levels)]
        chance = priors[path] * np.prod(mix * topic_word[nodes, corpus.words])
        expected += chance * np.bincount(nodes, minlength=6)
    assert_allclose(infer(model, corpus).doc_weights[0], 4 * expected / expected.sum(), atol=1e-4)
