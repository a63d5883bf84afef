"""The production sampler against answers worked out without it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gammaln, logsumexp

from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery import ThemeryError
from themery.inference.gibbs import grid_partition
from themery.inference.gibbs.chain import UNASSIGNED, Chain
from themery.inference.gibbs.routes import Routes
from themery.kernels import gibbs_dense
from themery.runtime.workers import Workers

TINY = corpus_of([[0, 0, 1], [1, 2, 2]])
ONE_THREAD = Workers(1)
both_kernels = pytest.mark.parametrize("sparse", [False, True], ids=["dense", "sparse"])


def log_joints(corpus, states, alpha, beta):
    """log p(words, topics) of each row of `states`, straight from the definition."""

    def dirichlet_multinomial(counts, prior):
        rises = (gammaln(prior + counts) - gammaln(prior)).sum(axis=-1)
        return (gammaln(prior.sum()) - gammaln(prior.sum() + counts.sum(axis=-1)) + rises).sum(-1)

    chosen = np.eye(len(alpha))[states]
    in_document = np.einsum("stk,td->sdk", chosen, np.eye(len(corpus))[corpus.token_rows()])
    in_topic = np.einsum("stk,tw->skw", chosen, np.eye(len(corpus.vocabulary))[corpus.words])
    word_prior = np.full(len(corpus.vocabulary), beta)
    return dirichlet_multinomial(in_document, alpha) + dirichlet_multinomial(in_topic, word_prior)


def visits(chain, sweeps):
    states = np.empty((sweeps, len(chain.corpus.words)), int)
    for state in states:
        chain.sweep()
        state[:] = chain.topics()
    return states


def random_chain(corpus, n_topics, workers=ONE_THREAD, seed=0, **options):
    topics = np.random.default_rng(seed).integers(n_topics, size=len(corpus.words), dtype=np.uint16)
    return Chain(corpus, topics, np.full(n_topics, 0.1), 0.01, workers, seed=seed, **options)


def assert_counts_match_a_recount(chain):
    corpus, topics = chain.corpus, chain.topics()
    for owners, counts in [
        (corpus.words, chain.edge_counts()),
        (corpus.token_rows(), chain.group_counts.dense()),
        (0 * corpus.words, chain.word_counts.roots[:, : chain.n_topics]),
    ]:
        recount = np.zeros(counts.shape, int)
        np.add.at(recount, (owners, topics), 1)
        assert_array_equal(counts, recount)


@both_kernels
@pytest.mark.parametrize(
    ("alpha", "beta", "expected"),
    [(0.1, 0.01, (0.621448, 0.265290, 0.113262)), (1, 1, (0.300237, 0.604673, 0.095090))],
)
def test_worked_example(sparse, alpha, beta, expected):
    # Etruscan, market, price, temple, trade; the document is "Etruscan trade price temple market".
    table = np.array([[1, 50, 42, 0, 10], [0, 0, 1, 0, 8], [35, 1, 0, 20, 1]])
    words, topics = [0, 4, 2, 3, 1], [2, 1, 0, 2, 0]
    table[topics, words] -= 1
    other_topics, other_words = np.repeat(np.indices(table.shape).reshape(2, -1), table.ravel(), 1)
    start = np.append(topics, other_topics).astype(np.uint16)
    trade = np.arange(len(start)) == 1
    corpus = corpus_of([words, other_words])
    chain = Chain(corpus, start, np.full(3, alpha), beta, ONE_THREAD, free=trade, sparse=sparse)
    states = visits(chain, 20_000)
    assert_allclose(np.bincount(states[:, 1]) / len(states), expected, atol=0.012)
    assert (states[:, ~trade] == start[~trade]).all()


def test_log_joint_of_the_tiny_corpus():
    alpha, states = np.array([0.5, 1.0]), np.array(list(itertools.product(range(2), repeat=6)))
    ours = [Chain(TINY, z.astype(np.uint16), alpha, 0.3, ONE_THREAD).log_joint() for z in states]
    assert_allclose(ours, log_joints(TINY, states, alpha, 0.3))
    assert ours[0b000111] == pytest.approx(-10.222240, abs=1e-6)
    assert logsumexp(ours) == pytest.approx(-8.004949, abs=1e-6)


@both_kernels
def test_tiny_corpus_matches_enumeration(sparse):
    chain = Chain(TINY, np.zeros(6, np.uint16), np.array([0.5, 1]), 0.3, ONE_THREAD, sparse=sparse)
    z = visits(chain, 100_000).T
    found = [np.mean(z[0] == 0), np.mean(z[0] == z[1]), np.mean(z[0] == z[5])]
    assert_allclose(found, [0.432479, 0.889770, 0.266480], atol=0.01)


@both_kernels
@pytest.mark.parametrize(("n_topics", "documents"), [(18, [[0, 1], [1, 0]]), (35, [[0, 0], [1]])])
def test_more_topics_than_lanes_match_enumeration(sparse, n_topics, documents):
    corpus, alpha = corpus_of(documents), np.linspace(0.02, 0.3, n_topics)
    states = np.array(list(itertools.product(range(n_topics), repeat=len(corpus.words))))
    joints = log_joints(corpus, states, alpha, 0.2)
    chain = Chain(corpus, states[0].astype(np.uint16), alpha, 0.2, ONE_THREAD, sparse=sparse)
    visited = visits(chain, 50_000)

    def features(z):
        pairs = [z[:, a] == z[:, b] for a, b in itertools.combinations(range(z.shape[1]), 2)]
        return np.column_stack([*pairs, np.eye(n_topics)[z[:, 0]], np.eye(n_topics)[z[:, -1]]])

    exact = np.exp(joints - logsumexp(joints)) @ features(states)
    assert_allclose(features(visited).mean(axis=0), exact, atol=0.01)


@both_kernels
def test_joint_distribution(sparse):
    """Geweke (2004): sweeping and redrawing the words must keep the model's own distribution."""
    rng, alpha, beta, steps = np.random.default_rng(0), np.array([0.4, 0.7, 1.1]), 0.5, 2000

    def words_for(topics):
        cumulative = rng.dirichlet(np.full(4, beta), 3).cumsum(axis=1)[topics, :-1]
        return corpus_of((cumulative < rng.random((8, 1))).sum(axis=1).reshape(2, 4), 4)

    def measures(corpus, topics):
        joint = log_joints(corpus, topics[None], alpha, beta)[0]
        return np.sum(topics == 0), np.sum(topics[1:] == topics[:-1]), joint

    direct, swept = [], []
    for _ in range(steps):
        topics = np.concatenate([rng.choice(3, 4, p=mix) for mix in rng.dirichlet(alpha, 2)])
        direct.append(measures(words_for(topics), topics))
    topics = topics.astype(np.uint16)
    for step in range(steps):
        chain = Chain(words_for(topics), topics, alpha, beta, ONE_THREAD, seed=step, sparse=sparse)
        chain.sweep()
        topics = chain.topics()
        swept.append(measures(chain.corpus, topics))
    batches = np.reshape(swept, (40, -1, 3)).mean(axis=1)
    error = np.sqrt(np.var(direct, axis=0) / steps + batches.var(axis=0, ddof=1) / len(batches))
    assert np.all(np.abs(np.mean(direct, axis=0) - batches.mean(axis=0)) < 4 * error)


@pytest.fixture(scope="module")
def medium():
    topics = np.random.default_rng(1).dirichlet(np.full(400, 0.1), 8)
    return drawn_from(topics, 700, 60, 0.2)[0]


@both_kernels
def test_a_batched_grid_reaches_the_likelihood_of_the_exact_sampler(medium, sparse):
    def likelihoods(**options):
        for seed in range(5):
            chain = random_chain(medium, 8, seed=seed, **options)
            for heat in np.maximum(np.linspace(1, -0.5, 150), 0):
                chain.set_priors(np.full(8, 0.2 * 30**heat), 0.1)
                chain.sweep()
            yield chain.log_joint() / len(medium.words)

    # One cell of the sparse kernel draws every token from fresh counts.
    exact = list(likelihoods(blocks=1, sparse=True))
    grid = list(likelihoods(blocks=8, sparse=sparse))
    assert abs(np.median(grid) - np.median(exact)) < np.ptp(exact + grid) < 0.15
    assert min(exact) - 0.01 < np.median(grid) < max(exact) + 0.01


@both_kernels
@pytest.mark.parametrize("n_topics", [1, 16, 40])
def test_threads_change_nothing_and_counts_stay_true(medium, sparse, n_topics):
    results = []
    for threads in (1, 2, 8):
        with Workers(threads) as workers:
            chain = random_chain(medium, n_topics, workers, sparse=sparse, blocks=8)
            results.append(visits(chain, 3))
        assert_counts_match_a_recount(chain)
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


def test_only_a_long_chain_compiles_for_its_width_and_the_bits_are_the_same(medium, monkeypatch):
    monkeypatch.setattr(grid_partition, "is_compiled", lambda *_: False)
    short = visits(random_chain(medium, 230), 3)
    assert not gibbs_dense.kernel_for(240).signatures
    monkeypatch.setattr(grid_partition, "DRAWS_WORTH_COMPILING", 2 * medium.n_tokens)
    assert_array_equal(visits(random_chain(medium, 230), 3), short)
    assert gibbs_dense.kernel_for(240).signatures


@pytest.mark.parametrize("n_topics", [16, 300, 1100])
def test_skipping_empty_vectors_changes_nothing(medium, n_topics):
    skipping, reading_all = (random_chain(medium, n_topics, sparse=True, blocks=2) for _ in "ab")
    for _ in range(6):
        skipping.sweep()
        reading_all.word_counts.changed()
        reading_all.sweep()
    assert_array_equal(skipping.topics(), reading_all.topics())
    assert_counts_match_a_recount(skipping)


def test_a_word_is_counted_whole_where_some_of_its_documents_have_bans(medium):
    routes = replace(Routes.flat(np.zeros(400, int)), group_bans={(d, 299) for d in range(300)})
    start = np.zeros(medium.n_tokens, np.uint16)
    chain = Chain(medium, start, np.full(300, 0.1), 0.01, ONE_THREAD, routes=routes, blocks=2)
    assert not np.any(visits(chain, 4)[:, : medium.offsets[300]] == 299)
    assert_counts_match_a_recount(chain)


@both_kernels
def test_unassigned_tokens_count_for_nothing_until_visited(medium, sparse):
    start = np.full(len(medium.words), UNASSIGNED, np.uint16)
    chain = Chain(medium, start, np.full(16, 0.1), 0.01, ONE_THREAD, sparse=sparse, blocks=2)
    assert not chain.edge_counts().any()
    assert_array_equal(chain.topics(), start)
    chain.sweep()
    assert_counts_match_a_recount(chain)


@both_kernels
def test_a_document_longer_than_16_bits_is_counted_whole(sparse):
    corpus = corpus_of([np.zeros(70_000, int), [1, 2]])
    start = np.zeros(70_002, np.uint16)
    chain = Chain(corpus, start, np.full(2, 0.1), 0.01, ONE_THREAD, sparse=sparse)
    assert chain.log_joint() == pytest.approx(log_joints(corpus, start[None], chain.alpha, 0.01)[0])
    chain.sweep()
    assert_counts_match_a_recount(chain)


def test_a_batch_repeats_no_short_document_and_no_rare_word():
    corpus, _ = drawn_from(disjoint_topics(10, 200), 2000, 20, 0.3)
    tokens = random_chain(corpus, 4, blocks=2)._grid.tokens
    start, sizes = 0, []
    while start < len(tokens.words):
        batch = slice(start, start + int(tokens.batch_sizes[start]))
        words, copies = np.unique(tokens.words[batch], return_counts=True)
        assert np.all(copies <= 1 + corpus.word_counts[words] // 256)
        assert len(set(tokens.groups[batch])) == batch.stop - start
        sizes.append(batch.stop - start)
        start = batch.stop
    assert np.mean(sizes) > 12


@pytest.mark.parametrize(
    "fault",
    [
        {"topics": np.full(6, 2, np.uint16)},
        {"topics": np.zeros(5, np.uint16)},
        {"groups": np.array([0, -1])},
        {"free": np.ones(3, bool)},
        {"routes": Routes.flat(np.zeros(2, int))},
    ],
)
def test_what_would_run_out_of_bounds_is_refused(fault):
    sound = {"topics": np.zeros(6, np.uint16), "alpha": np.ones(2), "beta": 0.1}
    with pytest.raises(ThemeryError, match="do not match"):
        Chain(TINY, workers=ONE_THREAD, **(sound | fault))
