"""The map of the documents."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from tests.steering.themes import CORPUS, fitted
from themery import LDA, LSI, Corpus, analysis
from themery.analysis.maps.layout import lay_out
from themery.analysis.maps.neighbours import approximate_neighbours
from themery.analysis.maps.regions import region_centres
from themery.runtime.workers import Workers


def clusters(count):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 12, count)
    points = (3 * rng.normal(size=(12, 10)))[labels] + rng.normal(size=(count, 10))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32), labels


def test_approximate_neighbours_are_nearly_the_exact_ones():
    points, _ = clusters(4000)
    with Workers(2) as workers:
        found, cosines = approximate_neighbours(points, 10, workers)
    exact = KDTree(points).query(points, 11)[1][:, 1:]
    assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.95
    assert_allclose(cosines, np.einsum("ij,ikj->ik", points, points[found]), atol=1e-5)


def test_a_layout_parts_planted_clusters_on_any_number_of_threads():
    points, labels = clusters(5000)
    with Workers(1) as one, Workers(2) as two:
        places = lay_out(points, one)
        assert np.array_equal(places, lay_out(points, two))
    nearest = KDTree(places).query(places, 6)[1][:, 1:]
    assert (labels[nearest] == labels[:, None]).mean() > 0.97


@pytest.mark.parametrize("make", [fitted, lambda: LSI(4).fit(CORPUS).model_])
def test_documents_lie_among_those_of_their_topic(make):
    table = analysis.document_map(make(), CORPUS)
    places, topics = table.select("x", "y").to_numpy(), fitted().main_topics
    assert table["id"].to_list() == CORPUS.ids.to_list()
    assert places.min() >= 0 and places.max() <= 1
    assert (topics[KDTree(places).query(places, 2)[1][:, 1]] == topics).mean() > 0.9


def test_a_name_lies_on_the_larger_piece_of_its_region():
    spots = np.repeat([[0.1, 0.1], [0.9, 0.9], [0.5, 0.5]], [30, 20, 10], axis=0)
    table = pl.DataFrame({"topic": [7] * 50 + [2] * 10, "x": spots[:, 0], "y": spots[:, 1]})
    assert_allclose(region_centres(table).to_numpy(), [[7, 50, 0.1, 0.1], [2, 10, 0.5, 0.5]])


def test_more_documents_than_asked_for_are_sampled():
    assert analysis.document_map(fitted(), CORPUS, size=50).height == 50


@pytest.mark.parametrize("documents", [[["a", "b"], []], [["a", "b"]] * 40, [["a"], ["b"], ["c"]]])
def test_a_few_documents_or_copies_have_places_and_empty_ones_none(documents):
    corpus = Corpus.from_tokens(documents)
    table = analysis.document_map(LDA(2, max_sweeps=5).fit(corpus).model_, corpus)
    assert table.height == sum(map(bool, documents))
    assert np.isfinite(table.select("x", "y").to_numpy()).all()
