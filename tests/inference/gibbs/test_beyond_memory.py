import sys
import tempfile
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gammaln

from tests.sampled import CORPUS, FITS, Interrupter, assert_same_model
from themery import LDA
from themery.core import mmap
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import Cancelled, LimitError
from themery.core.sizes import SIZES
from themery.core.vocabulary import Vocabulary
from themery.inference.gibbs import grid, memory_plan
from themery.inference.gibbs.chain import Chain, check_counts_fit, prepared
from themery.inference.gibbs.driver import Samples
from themery.inference.gibbs.grid_partition import Partition
from themery.inference.gibbs.memory_plan import IN_MEMORY, Footprint, Placement
from themery.inference.gibbs.routes import Routes
from themery.runtime.workers import Workers

ONE_THREAD = Workers(1)
GB = 2**30


def corpus_of(words, length, n_words):
    offsets = np.append(np.arange(0, len(words), length), len(words))
    vocabulary = Vocabulary(tuple(f"w{n}" for n in range(n_words)))
    return Corpus(vocabulary, words.astype(np.int32), offsets, Documents.numbered(len(offsets) - 1))


def without_memory(monkeypatch):
    monkeypatch.setenv("THEMERY_MEMORY", "0KB")
    monkeypatch.setattr(SIZES, "always_in_memory_bytes", 0)
    monkeypatch.setattr(SIZES, "array_chunk_items", 9_001)
    monkeypatch.setattr(SIZES, "transform_local_tokens", 50_000)


@pytest.mark.parametrize("name", FITS)
def test_files_give_the_same_bits_as_memory(name, monkeypatch):
    estimator, corpus = FITS[name]
    in_memory = estimator().fit(corpus).model_
    without_memory(monkeypatch)
    on_disk = estimator().fit(corpus).model_
    assert_same_model(on_disk, in_memory)
    assert name == "links" or mmap.is_on_disk(on_disk.parts["assignments"]["topics"])


def test_a_fit_begun_in_files_resumes_in_memory(monkeypatch):
    lda, stopped = LDA(6, max_sweeps=30), Interrupter(15)
    with monkeypatch.context() as patch, pytest.raises(Cancelled):
        without_memory(patch)
        lda.fit(CORPUS, monitor=stopped)
    resuming = Interrupter(state=stopped.state)
    assert_same_model(lda.fit(CORPUS, monitor=resuming).model_, lda.fit(CORPUS).model_)
    assert resuming.seen[0] == 10


def test_a_fit_in_files_holds_no_array_with_an_entry_for_each_token(monkeypatch):
    corpus = corpus_of(np.arange(4_100_000) * 7 % 100, 1000, 100)
    assert corpus.word_counts.sum() == corpus.n_tokens
    without_memory(monkeypatch)
    monkeypatch.setattr(SIZES, "start_draw_tokens", 50_000)
    lda = LDA(2, max_sweeps=2, n_jobs=1)
    lda.fit(corpus[:100])  # Loads the kernels.
    tracemalloc.start()
    try:
        lda.fit(corpus)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # The grid's cells take about 2 MB at any size. The narrowest array has a byte for each token.
    assert peak < corpus.n_tokens


def test_the_way_that_fits_is_chosen(monkeypatch):
    monkeypatch.setattr(memory_plan, "_free_disk", lambda: 100 * GB)
    monkeypatch.setenv("THEMERY_MEMORY", "4GB")
    assert Footprint(0, GB, 2 * GB).placement() == IN_MEMORY
    assert Footprint(0, GB, 2 * GB).placement(allowance=2 * GB) == Placement(True, False)
    assert Footprint(0, GB, 20 * GB).placement() == Placement(True, False)
    assert Footprint(0, 5 * GB, 20 * GB).placement() == Placement(True, True)
    with pytest.raises(LimitError, match=r"200\.0 GB of temporary files.*THEMERY_TMPDIR"):
        Footprint(0, 0, 200 * GB).placement()
    with pytest.raises(LimitError, match="fewer topics or words"):
        Footprint.of(10**9, 10**6, 10**9, 10_000).placement()

    monkeypatch.delenv("THEMERY_MEMORY")
    monkeypatch.setattr(mmap, "memory_budget", lambda: 64 * GB)
    placements = [Footprint(0, 0, size * GB).placement() for size in (1, 2, 20, 60)]
    assert placements == [IN_MEMORY, Placement(True, False, True), Placement(True), IN_MEMORY]


def test_counts_past_2_to_the_24_still_count_by_ones():
    corpus = corpus_of(np.arange(2**24 + 2**20) % 1000 == 0, 5000, 2)
    start = (np.arange(corpus.n_tokens) % 101 == 0).astype(np.uint16)
    with Workers(2) as workers:
        chain = Chain(corpus, start, np.array([5, 5.0]), 0.1, workers)
        chain.sweep()
        topics = chain.topics()
    recount = np.bincount(2 * corpus.words + topics).reshape(2, 2)
    assert recount.max() > 2**24 and np.count_nonzero(topics != start) > 10_000
    assert_array_equal(chain.edge_counts(), recount)
    assert_array_equal(chain.word_counts.topic_sizes(), recount.sum(axis=0))


def test_means_and_weights_of_large_counts_are_the_nearest_float32():
    counts = np.array([[2**24 + 2, 2**31 - 128], [3, 2**26 + 8]])
    means = Samples([999 * counts], 999, 999, True, np.zeros(0)).means()
    weights = Routes.flat(np.zeros(2, int)).word_weights(means, 0.25)
    assert_array_equal(weights, (counts + 0.25).T.astype(np.float32))


@pytest.mark.parametrize("kernel", ["dense", "lists", "routes"])
def test_topic_totals_past_2_to_the_31_weigh_as_they_should(kernel):
    # Lone tokens of word 0, among 10 billion that the chain does not visit.
    corpus = corpus_of(np.zeros(20_000), 1, 6)
    counts = np.array([[2, 2, 1]] + 4 * [[15, 5, 0]] + [[0, 0, 9]]) * 10**8
    routes = replace(
        Routes.flat(np.zeros(6, int)), boosts={(0, 0): 1} if kernel == "routes" else {}
    )
    start = np.zeros(corpus.n_tokens, np.uint16)
    chain = Chain(
        corpus, start, np.ones(3), 0.5, ONE_THREAD, routes=routes, sparse=kernel == "lists"
    )
    chain.word_counts.replace_counts(counts)
    chain.sweep()
    chances = counts[0] / counts.sum(axis=0)
    shares = np.bincount(chain.topics()) / corpus.n_tokens
    assert_allclose(shares, chances / chances.sum(), atol=0.012)

    now = chain.edge_counts().astype(np.int64)
    assert now.sum() == counts.sum() and now[:, 0].sum() > 2**32
    assert_array_equal(chain.word_counts.topic_sizes(), now.sum(axis=0))
    joint = np.sum(gammaln(now + 0.5) - gammaln(0.5)) - np.sum(gammaln(now.sum(0) + 3) - gammaln(3))
    assert chain.word_counts.evidence().log_joint(0.5) == pytest.approx(joint, rel=1e-8)


def hollow(shape, dtype, on_disk=True):
    """Zeros in a sparse file, which take no room until they are written."""
    with tempfile.TemporaryFile() as file:
        file.truncate(int(shape) * np.dtype(dtype).itemsize)
        return mmap.mapped(file, dtype)


@pytest.mark.skipif(sys.platform == "win32", reason="Files there are not sparse unless marked so.")
@pytest.mark.parametrize("gap", [2**31 - 500, 2**32 - 500])
@pytest.mark.parametrize("sparse", [False, True])
def test_tokens_at_offsets_past_2_to_the_31_are_sampled_as_any_others(gap, sparse, monkeypatch):
    corpus = CORPUS[:200]
    monkeypatch.setattr(mmap, "zeros", hollow)
    n = corpus.n_tokens
    start = np.random.default_rng(0).integers(0, 4, n, np.uint16)
    setup, near = prepared(corpus, start, 4, 0, IN_MEMORY, sparse=sparse, blocks=2)
    far = near._replace(
        words=hollow(gap + n, np.int32),
        topics=hollow(gap + n, np.uint16),
        offsets=gap + near.offsets,
    )
    far.words[gap:], far.topics[gap:] = near.words, near.topics

    def swept(assigned, first_token):
        # The second row has every document, and starts at the gap both in the corpus and the grid.
        starts = np.array([0, 0, len(corpus)]), np.array([first_token, gap, gap + n])
        plan = replace(setup.plan, first_groups=starts[0], first_tokens=starts[1])
        counts = setup.word_counts(2)
        counts.count(near.words, start, near.choices)
        shifted = replace(setup, plan=plan)
        partition = Partition(
            shifted, range(2), assigned, counts, ONE_THREAD, IN_MEMORY, lambda: None
        )
        partition.advance(3, lambda *_: (np.full(4, 0.1), 0.01), None)
        topics = hollow(len(assigned.words), np.uint16)
        partition._grid.put_back(partition._grid.tokens.topics, topics)
        return topics[-n:], counts.edges[:, :4], partition._grid.bounds.max()

    (topics, counts, end), (expected, _, near_end) = swept(far, 0), swept(near, gap)
    assert (end, near_end) == (gap + n, n) and np.mean(topics != start) > 0.5
    assert_array_equal(topics, expected)
    assert_array_equal(counts.ravel(), np.bincount(4 * near.words + topics, minlength=counts.size))


def test_the_grid_goes_on_growing_for_a_cluster():
    sizes = 63_999, 10**7, 10**8, 10**10, 10**11
    assert [grid.block_count(n_tokens) for n_tokens in sizes] == [1, 16, 64, 64, 256]


def test_no_two_sweeps_of_a_huge_corpus_share_a_random_number():
    setup, _ = prepared(CORPUS, np.zeros(CORPUS.n_tokens, np.uint16), 2, 0, IN_MEMORY)
    huge = replace(setup, plan=replace(setup.plan, first_tokens=np.array([0, 10**11])))
    assert (int(huge.stream(1, 0)) - int(huge.stream(0, 10**11 - 1))) % 2**64 == 1


def test_a_count_that_could_wrap_round_is_refused(monkeypatch):
    corpus, apart = corpus_of(np.array([0, 1, 2, 2]), 2, 3), np.arange(2)
    vars(corpus).update(word_counts=np.array([2**30, 2**30, 2**31 - 1]), lengths=np.full(2, 2**30))
    flat = Routes.flat(np.zeros(3, int))
    check_counts_fit(corpus, flat, apart)
    with pytest.raises(LimitError, match="A document, with those linked"):
        check_counts_fit(corpus, flat, 0 * apart)
    shared = {word: [(1.0, [3, word])] for word in (0, 1)}
    tree = Routes.build(1, np.array([1, 1, 0, 0]), np.ones(4), np.zeros(4), shared, 3)
    with pytest.raises(LimitError, match=r"A word, with those linked.*'w2'"):
        check_counts_fit(corpus, tree, apart)
    monkeypatch.setattr(grid, "MAX_CELL_TOKENS", 100)
    with pytest.raises(LimitError, match="Split the documents"):
        LDA(2).fit(CORPUS)
