from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.analysis.judged import model_of
from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery import Corpus, ThemeryError, Vocabulary
from themery.analysis import coherence
from themery.analysis.coherence import count_pairs, has_word_order

DOCUMENTS = [[0, 1, 2], [0, 1], [0, 2], [3], [1, 3]]


@pytest.mark.parametrize("documents", [DOCUMENTS, [[2, 0, 1, 0], [], *DOCUMENTS[1:]]])
def test_exact_values_ignore_repeats_and_empty_documents(documents):
    corpus = corpus_of(documents)
    pairs = model_of(corpus, [[2, 1, 0, 0], [2, 0, 1, 0], [0, 2, 1, 0], [2, 0, 0, 1]])
    assert_allclose(coherence.npmi(pairs, corpus), [0.114986, 0.557493, -0.113283, -1], atol=1e-6)
    model = model_of(corpus, [[3, 2, 1, 0]])
    scores = [score(model, corpus)[0] for score in (coherence.npmi, coherence.umass, coherence.c_v)]
    assert_allclose(scores, [0.186399, -0.405465, 0.719603], atol=1e-6)


@pytest.mark.parametrize("window", [2, 3, 10, 1000, None])
def test_windows_match_a_plain_loop(window):
    rng = np.random.default_rng(0)
    documents = [rng.integers(12, size=size).tolist() for size in rng.integers(30, size=40)]
    lists = np.array([[0, 1, 2, 3], [3, 2, 7, 11], [5, 0, -1, -1]])
    span = window or 99
    contexts = [
        set(words[start : start + span])
        for words in filter(None, documents)
        for start in range(max(len(words) - span + 1, 1))
    ]
    expected = [[[sum({a, b} <= c for c in contexts) for a in row] for b in row] for row in lists]
    counted = count_pairs(corpus_of(documents), lists, window)
    assert_array_equal(counted.counts, expected)
    assert counted.contexts == len(contexts)


def test_threads_do_not_change_the_counts():
    corpus, _ = drawn_from(disjoint_topics(2), 2100, 200, 0.3)
    lists = np.arange(40).reshape(4, 10)
    assert_array_equal(*(count_pairs(corpus, lists, 10, jobs).counts for jobs in (1, 3)))


def test_a_reference_has_its_own_vocabulary_and_absent_words_score_zero():
    model = model_of(corpus_of(DOCUMENTS), [[3, 2, 1, 0]])
    reference = Corpus.from_tokens([["x", "w1", "w0"], ["x"]])
    assert_allclose(coherence.npmi(model, reference), [1 / 3])
    assert coherence.absent_share(model, reference) == pytest.approx(1 / 3)


def test_counts_have_no_word_order_so_documents_are_the_contexts():
    topics = disjoint_topics(3)
    corpus, _ = drawn_from(topics, 100, 60, 0.1)
    bags, model = Corpus.from_counts(corpus.counts, corpus.vocabulary), model_of(corpus, topics)
    assert has_word_order(corpus) and not has_word_order(bags)
    assert_allclose(coherence.npmi(model, bags), coherence.npmi(model, corpus, window=None))


def test_no_score_is_nan():
    corpus = corpus_of([[0, 1], [1, 0, 2]], n_words=4)
    model = model_of(corpus, [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [1, 0, 0, 2]])
    assert_allclose(coherence.npmi(model, corpus), [1, 0, 0, 0])
    assert np.isfinite([coherence.umass(model, corpus), coherence.c_v(model, corpus)]).all()


def test_diversity_runs_from_one_over_k_to_one():
    topics = disjoint_topics(4, 30)
    corpus, _ = drawn_from(topics, 10, 10, 0.1)
    assert coherence.diversity(model_of(corpus, topics)) == 1
    assert coherence.diversity(model_of(corpus, topics[[0, 0, 0, 0]])) == 1 / 4


def test_only_cross_lingual_npmi_sees_misaligned_topics():
    topics = disjoint_topics(4, 12)
    half, _ = drawn_from(topics, 150, 20, 0.05)
    rows = np.split(half.words, half.offsets[1:-1])
    corpus = corpus_of([*rows, *(row + 48 for row in rows)], 96)
    documents = replace(
        corpus.documents,
        languages=pl.Series(["en"] * 150 + ["fr"] * 150),
        metadata=pl.DataFrame({"pair": [*range(150)] * 2, "row": range(300)}),
    )
    words = Vocabulary([*half.vocabulary] * 2, ["en"] * 48 + ["fr"] * 48)
    corpus = replace(corpus, vocabulary=words, documents=documents)
    aligned, shifted = (
        model_of(corpus, np.hstack([topics, np.roll(topics, shift, axis=0)]), languages={})
        for shift in (0, 1)
    )
    assert coherence.cross_lingual_npmi(aligned, corpus, "pair").min() > 0.4
    assert coherence.cross_lingual_npmi(shifted, corpus, "pair").max() < 0
    one_language = coherence.npmi(model_of(half, topics), half).mean()
    assert_allclose([coherence.npmi(m, corpus).mean() for m in (aligned, shifted)], one_language)
    with pytest.raises(ThemeryError, match="linked"):
        coherence.cross_lingual_npmi(aligned, corpus, "row")


@pytest.mark.parametrize("bad", [{"n": 1}, {"window": 0}, {"window": 2.5}, {"reference": ["a"]}])
def test_bad_settings_are_refused(bad):
    corpus = corpus_of(DOCUMENTS)
    with pytest.raises(ThemeryError):
        coherence.npmi(model_of(corpus, [[3, 2, 1, 0]]), **{"reference": corpus, **bad})
