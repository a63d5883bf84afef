"""The number of topics that a fit takes when none is given."""

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

import themery
from themery.core.errors import CorpusError
from themery.models.neighbour.sizes import silhouette


def planted(n_themes, n_documents=600):
    rng = np.random.default_rng(n_themes)
    themes = rng.dirichlet(np.full(400, 0.02), n_themes)
    counts = rng.multinomial(25, 0.999999 * themes[np.arange(n_documents) % n_themes])
    return themery.Corpus.from_counts(counts, [f"w{n}" for n in range(400)])


@pytest.mark.parametrize("n_themes", [4, 12, 30])
def test_it_finds_the_planted_number_on_any_threads(n_themes):
    corpus = planted(n_themes)
    found = themery.suggest_k(corpus, n_jobs=1)
    assert n_themes <= found.best <= 1.15 * n_themes
    assert found.coarser < found.best < found.finer
    assert themery.suggest_k(corpus, n_jobs=2) == found


def test_vectors_show_themes_that_the_words_do_not():
    noise = np.random.default_rng(0).normal(0, 0.1, (600, 12))
    corpus = planted(4).with_vectors(np.eye(12)[np.arange(600) % 12] + noise)
    assert themery.suggest_k(corpus).best == 12


def test_it_keeps_to_the_fewest_and_to_what_a_little_text_supports():
    assert themery.suggest_k(planted(4), fewest=7).best >= 7
    little = themery.suggest_k(planted(4, 12))
    assert (little.best, little.coarser, little.finer) == (2, None, None)
    with pytest.raises(CorpusError, match="needs a Corpus"):
        themery.suggest_k(["some text"])


def test_the_silhouette_is_scikit_learns():
    rng = np.random.default_rng(0)
    groups = np.append(rng.integers(0, 4, 99), 4)
    points = rng.normal(size=(100, 6)) + 2 * np.eye(6)[groups]
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    expected = silhouette_score(points, groups, metric="cosine")
    assert silhouette(points, groups) == pytest.approx(expected, abs=1e-4)
