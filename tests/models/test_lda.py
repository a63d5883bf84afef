import doctest
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import themery.models.lda.estimator
from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery import LDA, Corpus, ThemeryError
from themery.core.errors import LimitError
from themery.models.registry import estimator_for

THEMES = [
    ["river", "boat", "harbour", "sailor", "anchor", "tide"],
    ["budget", "tax", "deficit", "revenue", "treasury", "loan"],
]
LABELS = np.arange(60) % 2
TOKENS = [np.random.default_rng(i).choice(THEMES[k], 8).tolist() for i, k in enumerate(LABELS)]
TEXTS = [f"The {' and the '.join(tokens)}." for tokens in TOKENS]


class CountsLDA(LDA):
    """With this tag, scikit-learn's checks make their data whole numbers."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


@parametrize_with_checks([CountsLDA(3, max_sweeps=10)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_docstring_example():
    assert doctest.testmod(themery.models.lda.estimator) == (0, 2)


@pytest.mark.parametrize(
    "documents",
    [
        TEXTS,
        np.array(TEXTS),
        pd.Series(TEXTS, index=range(5, 65)),
        pl.Series(TEXTS),
        TOKENS,
        pd.Series(TOKENS),
        Corpus.from_texts(TEXTS),
        CountVectorizer(stop_words="english").fit_transform(TEXTS),
        CountVectorizer(stop_words="english").fit_transform(TEXTS).toarray().tolist(),
    ],
    ids=lambda documents: type(documents).__name__,
)
def test_every_kind_of_input_finds_the_two_themes(documents):
    lda = LDA(2, max_sweeps=60)
    proportions = lda.fit_transform(documents)
    assert np.mean(proportions.argmax(axis=1) == LABELS) in (0, 1)
    assert_array_equal(lda.transform(documents), proportions)
    assert_allclose(proportions.sum(axis=1), 1)
    assert_allclose(lda.model_.topic_word.sum(axis=1), 1)
    assert_array_equal(pickle.loads(pickle.dumps(lda)).transform(documents), proportions)


def test_a_frame_of_counts_names_its_words():
    counts = pd.DataFrame({"cat": [3, 0, 4], "tax": [0, 5, 0]})
    model = LDA(2, max_sweeps=30).fit(counts).model_
    assert {model.top_words(topic, 1)[0] for topic in model.topic_ids} == {"cat", "tax"}


def test_another_corpus_is_matched_by_its_words():
    lda = LDA(2, max_sweeps=60).fit(TOKENS)
    new = [["zebra", "tax", "loan"], ["boat"]]
    assert_array_equal(lda.transform(Corpus.from_tokens(new)), lda.transform(new))


def test_it_feeds_a_classifier_in_a_pipeline():
    for steps in ([CountVectorizer()], []):
        pipeline = make_pipeline(*steps, LDA(2, max_sweeps=60), LogisticRegression())
        assert pipeline.fit(TEXTS[:40], LABELS[:40]).score(TEXTS[40:], LABELS[40:]) == 1


@pytest.mark.parametrize("as_counts", [True, False])
def test_grid_search_finds_the_planted_number_of_topics(as_counts):
    corpus, _ = drawn_from(disjoint_topics(4), 200, 40, 0.1)
    lda = LDA(max_sweeps=90, doc_topic_prior=0.1)
    search = GridSearchCV(lda, {"n_components": [1, 2, 4, 30]}, cv=2)
    assert search.fit(corpus.counts if as_counts else corpus).best_params_ == {"n_components": 4}


def test_copies_get_the_same_proportions_and_empty_documents_no_topic():
    model = LDA(3, max_sweeps=30).fit([*TOKENS, [], TOKENS[0] + TOKENS[1], TOKENS[0] + TOKENS[1]])
    assert_array_equal(model.model_.doc_topic[-1], model.model_.doc_topic[-2])
    assert model.model_.main_topics[60] == -1


def test_a_theme_at_the_end_of_a_very_long_document_counts():
    rng = np.random.default_rng(0)
    long = np.append(rng.integers(10, size=200_000), rng.integers(10, 20, size=50_000))
    short = [rng.integers(10, size=500) + 10 * label for label in LABELS]
    model = LDA(2, max_sweeps=90).fit(corpus_of([long, *short])).model_
    assert model.doc_lengths[0] == 250_000
    assert_allclose(sorted(model.doc_topic[0]), [0.2, 0.8], atol=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 0}, "number of topics"),
        ({"n_components": 2.5}, "whole number"),
        ({"n_components": 10**9}, "at most 10,000"),
        ({"doc_topic_prior": -1}, "doc_topic_prior"),
        ({"doc_topic_prior": [1, 2, 3]}, "20 of them"),
        ({"topic_word_prior": float("nan")}, "topic_word_prior"),
        ({"max_sweeps": 0}, "max_sweeps"),
        ({"max_sweeps": 10, "burn_in": 10}, "less than max_sweeps"),
        ({"tol": -1}, "tol"),
        ({"n_chains": 0}, "n_chains"),
        ({"prior_learning": "guess"}, "'slice'"),
        ({"random_state": -3}, "seed"),
        ({"n_jobs": 0}, "threads"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ThemeryError, match=message):
        LDA(**settings).fit(TOKENS)


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ("one bare string", "list of documents"),
        (np.array([[1, -2], [0, 3]]), "Negative"),
        (np.array([[0.5, 0.25], [0, 3]]), "whole"),
        (np.zeros((3, 4)), "no word"),
        ([], "no documents"),
    ],
)
def test_bad_documents_are_named(documents, message):
    with pytest.raises(ThemeryError, match=f"(?i){message}"):
        LDA(2).fit(documents)


def test_a_fit_too_large_for_memory_is_refused_before_it_starts():
    with pytest.raises(LimitError, match="GB of memory"):
        LDA(10_000, n_chains=10**6).fit(corpus_of([[0, 1]], 10_000))


@pytest.mark.parametrize("method", ["transform", "score", "perplexity"])
def test_use_before_fit(method):
    with pytest.raises(NotFittedError, match="Call fit first") as caught:
        getattr(LDA(), method)(TOKENS)
    assert isinstance(caught.value, ThemeryError)


def test_the_registry_refuses_what_a_kind_does_not_take():
    with pytest.raises(ThemeryError, match="does not take period"):
        estimator_for("lda", period="year")
    with pytest.raises(ThemeryError, match="Choose from neighbour, lda"):
        estimator_for("lad")


def test_texts_get_a_row_each_although_the_fit_was_on_passages():
    passages = Corpus.from_texts([" ".join([text] * 4) for text in TEXTS], split=20)
    lda = LDA(2, max_sweeps=30).fit(passages)
    assert len(lda.transform([" ".join(TEXTS[:9]), TEXTS[0]])) == 2
    assert len(lda.transform(passages)) == len(passages) > len(TEXTS)


def test_a_model_of_bare_counts_refuses_words():
    lda = LDA(2, max_sweeps=5).fit(np.eye(3))
    for documents in (TEXTS, TOKENS, Corpus.from_tokens(TOKENS)):
        with pytest.raises(ThemeryError, match="counts with no words"):
            lda.transform(documents)


def test_a_resampled_series_is_just_its_texts():
    series = pd.Series(TEXTS[:3], index=pd.Index([7, 7, 8], name="id"))
    lda = LDA(2, max_sweeps=5).fit(TEXTS)
    assert_array_equal(lda.transform(series), lda.transform(TEXTS[:3]))


def test_a_table_of_texts_points_to_read():
    with pytest.raises(ThemeryError, match=r"themery\.read"):
        LDA(2).fit(pd.DataFrame({"text": TEXTS}))


def test_a_corpus_read_on_its_own_is_read_again_as_the_fit_was():
    lda = LDA(2, max_sweeps=30).fit(TEXTS)
    filtered = Corpus.from_texts(TEXTS[:9], stop_words=["tax", "boat"])
    assert_array_equal(lda.transform(filtered), lda.transform(TEXTS[:9]))


def test_several_languages_point_to_the_multilingual_model():
    with pytest.warns(UserWarning, match="MultilingualLDA"):
        LDA(2, max_sweeps=1).fit(Corpus.from_tokens(TOKENS, language=["en", "de"] * 30))
