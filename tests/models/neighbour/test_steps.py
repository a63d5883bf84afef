"""Each step of the method against an answer worked out without it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score

from tests.models.neighbour.short_texts import short_texts
from tests.planted import corpus_of, drawn_from
from themery import Corpus
from themery.models.neighbour import ridge
from themery.models.neighbour.algebra import leading_components, product, unit
from themery.models.neighbour.consensus import consensus_groups
from themery.models.neighbour.features import Sample, with_stems
from themery.models.neighbour.graph import nearest_neighbours, neighbour_graph
from themery.models.neighbour.mixing import neighbours_add_nothing
from themery.models.neighbour.refinement import refined_groups
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

ONE_THREAD = Workers(1)
RNG = np.random.default_rng(0)
WORDS = sparse.random(300, 50, 0.1, "csr", np.float32, RNG)
MEANINGS = RNG.normal(0, 0.2, (300, 5)).astype(np.float32)


@pytest.mark.parametrize("meanings", [None, MEANINGS])
def test_neighbours_are_those_of_brute_force(meanings):
    dots = (WORDS @ WORDS.T).toarray() + (0 if meanings is None else meanings @ meanings.T)
    np.fill_diagonal(dots, 0)
    found, similarities = nearest_neighbours(WORDS, meanings, 7, ONE_THREAD)
    assert_allclose(similarities, -np.sort(-dots)[:, :7], atol=1e-5)
    listed = np.take_along_axis(dots, found, axis=1)
    assert_allclose(listed[similarities > 0], similarities[similarities > 0], atol=1e-5)


def test_products_and_components_are_scipys():
    right = RNG.random((50, 21))
    assert_allclose(product(WORDS, right, ONE_THREAD), WORDS @ right, rtol=1e-5)
    values = np.linalg.norm(leading_components(WORDS, 50, ONE_THREAD), axis=0)
    assert_allclose(values, np.linalg.svd(WORDS.toarray(), compute_uv=False), rtol=1e-3)


def test_ridge_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(ridge, "_ITERATIONS", 25)
    targets, both = RNG.random((300, 3)), np.hstack([MEANINGS, 0.5 * WORDS.toarray()])
    weights = ridge.ridge(WORDS, MEANINGS, 0.25, targets, 2, ONE_THREAD, Monitor())
    expected = Ridge(2).fit(both, targets).predict(both)
    assert_allclose(ridge.scores_of(WORDS, MEANINGS, weights), expected, atol=1e-4)


@pytest.mark.parametrize("n_groups", [7, 330])
def test_consensus_finds_planted_groups(n_groups):
    planted = np.arange(4 * n_groups + 300) % n_groups
    points = RNG.normal(size=(n_groups, 40))[planted] + RNG.normal(0, 0.1, (len(planted), 40))
    groups = consensus_groups(unit(points).astype(np.float32), n_groups, 0, ONE_THREAD)
    assert adjusted_rand_score(planted, groups) > 0.95


def test_a_sample_has_few_copies_and_no_empty_document():
    corpus = corpus_of([[0, 1], [], *[[1, 0]] * 5, [2]])
    assert_array_equal(Sample.of(corpus, 100).rows, [0, 2, 3, 7])
    assert 90 <= len(Sample.of(short_texts()[0], 100).rows) <= 100


def test_stems_join_forms_of_a_word_and_chinese_characters():
    corpus = Corpus.from_tokens([["payment"], ["payments"], ["足球"], ["篮球"], ["pay"]])
    rows = with_stems(corpus.counts, corpus.vocabulary)
    linked = np.argwhere(np.triu((rows @ rows.T).toarray(), 1))
    assert linked.tolist() == [[0, 1], [2, 3]]


def test_the_graph_links_documents_of_a_theme():
    corpus, themes = short_texts()
    graph = neighbour_graph(corpus, ONE_THREAD, n_topics=6)
    own = np.eye(6)[themes[graph.sample.rows]]
    assert_allclose(graph.walk.sum(axis=1), 1, rtol=1e-5)
    assert (graph.walk @ own * own).sum(axis=1).mean() > 0.9


@pytest.mark.parametrize("alpha", [0.1, 1])
def test_neighbours_add_something_only_if_there_are_finer_themes(alpha):
    topics = np.random.default_rng(0).dirichlet(np.full(600, 0.03), 60)
    mixed = Sample.of(drawn_from(topics[:5], 500, 60, alpha)[0], 500)
    finer = Sample.of(drawn_from(topics, 500, 60, 0.02)[0], 500)
    assert neighbours_add_nothing(mixed, 5, ONE_THREAD)
    assert not neighbours_add_nothing(finer, 5, ONE_THREAD)


def test_misplaced_documents_go_back_to_their_theme_in_large_groups_only():
    corpus, themes = short_texts()
    groups = np.where(np.arange(len(themes)) % 7 == 0, (themes + 1) % 6, themes)
    graph = neighbour_graph(corpus, ONE_THREAD)
    assert_array_equal(refined_groups(graph, groups, 6, ONE_THREAD), themes)
    small = neighbour_graph(corpus[:60], ONE_THREAD)
    assert_array_equal(refined_groups(small, groups[:60], 6, ONE_THREAD), groups[:60])
