from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mutual_info_score

from tests.analysis.judged import assigned, model_of
from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery import ThemeryError
from themery.analysis.diagnostics import diagnostics
from themery.analysis.mutual_information import mutual_information


def test_a_uniform_topic_and_an_empty_one():
    corpus = corpus_of([[0, 1, 2, 3], [3, 2, 1, 0], [4, 5]], 10)
    first, empty, _ = diagnostics(assigned(corpus, [0] * 8 + [2] * 2, [7, 3, 5]), corpus).to_dicts()
    assert (first["topic"], first["tokens"], first["word-length"]) == (7, 8, 2)
    assert first["eff_num_words"] == pytest.approx(4)
    assert first["uniform_dist"] == pytest.approx(np.log(10 / 4))
    assert first["document_entropy"] == pytest.approx(np.log(2))
    assert (first["coherence"], first["token-doc-diff"], first["rank_1_docs"]) == (0, 0, 1)
    assert set(empty.values()) == {3, 0, None}


def test_one_topic_is_the_corpus():
    corpus, _ = drawn_from(disjoint_topics(2), 20, 30, 0.5)
    (row,) = diagnostics(assigned(corpus, np.zeros(600, int)), corpus).to_dicts()
    assert (row["corpus_dist"], row["exclusivity"]) == pytest.approx((0, 1))


def test_coherence_counts_only_the_words_assigned_to_the_topic():
    corpus = corpus_of([[0, 0, 1], [0, 1, 2, 2], [0]])
    row = diagnostics(assigned(corpus, [0, 0, 0, 0, 1, 1, 1, 0]), corpus).row(0, named=True)
    assert row["coherence"] == pytest.approx(np.log(1.01 / 3.01))
    assert (row["rank_1_docs"], row["allocation_count"]) == pytest.approx((2 / 3, 2 / 3))


@pytest.mark.parametrize("measure", [diagnostics, mutual_information])
def test_a_model_without_assignments_says_so(measure):
    corpus = corpus_of([[0, 1], [1, 2]])
    with pytest.raises(ThemeryError, match="topic of every word"):
        measure(replace(model_of(corpus, np.ones((2, 3))), kind="anchors"), corpus)


def test_exact_mutual_information():
    corpus = corpus_of([[0, 0, 0, 1], [0, 1, 1, 1]])
    found = mutual_information(assigned(corpus, [0] * 8, [4, 6]), corpus)
    assert found.topics["observed"].to_list() == [pytest.approx(0.130812, abs=1e-6), None]
    assert_allclose(found.words["observed"], 0.130812, atol=1e-6)


def test_z_is_standard_under_lda_and_large_for_two_topics_in_one():
    corpus, _ = drawn_from(disjoint_topics(60), 600, 60, 0.02)
    model = assigned(corpus, corpus.words // 20)
    true = mutual_information(model, corpus, n_jobs=2).topics
    assert abs(true["z"].mean()) < 0.4 and 0.7 < true["z"].std() < 1.3
    assert true.equals(mutual_information(model, corpus, n_jobs=1).topics)
    merged = mutual_information(assigned(corpus, np.maximum(corpus.words // 20 - 1, 0)), corpus)
    assert merged.topics["z"][0] > 10 and merged.topics["p"][0] == 0.01


def test_groups_take_the_place_of_documents():
    corpus, _ = drawn_from(disjoint_topics(2), 30, 20, 0.1)
    years = np.arange(30) % 3
    documents = replace(corpus.documents, metadata=pl.DataFrame({"year": years}))
    corpus = replace(corpus, documents=documents)
    found = mutual_information(assigned(corpus, np.zeros(600, int)), corpus, by="year")
    expected = mutual_info_score(years[corpus.token_rows()], corpus.words)
    assert found.topics["observed"][0] == pytest.approx(expected)
