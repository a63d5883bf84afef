from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import themery
from tests.bilingual import THEMES, Planted, theme_pairs, themed
from tests.sampled import Interrupter
from themery import Corpus, MultilingualLDA
from themery.core.errors import Cancelled, CorpusError, SettingError, UnknownError
from themery.steering.applying import apply_edit

PLANTED = {"doc_topic_prior": 0.1, "topic_word_prior": 0.01, "n_jobs": 1}
QUICK = {"max_sweeps": 60, "n_jobs": 1}
PAIRS = theme_pairs("en", "de")[::2]


def median_alignment(method, scrambled=False):
    scores = []
    for seed in range(5):
        planted = Planted(seed)
        dictionary = planted.dictionary(0.3, scrambled)
        lda = MultilingualLDA(5, dictionary=dictionary, method=method, max_sweeps=100, **PLANTED)
        scores.append(planted.alignment(lda.fit(planted.corpus).model_))
    return np.median(scores)


@pytest.mark.parametrize("method", ["joint", "tree", "mcta"])
def test_a_thin_dictionary_aligns_planted_topics(method):
    assert median_alignment(method) >= 0.9


def test_a_scrambled_dictionary_does_not():
    assert median_alignment("auto", scrambled=True) < 0.6


@pytest.mark.parametrize("n_linked", [200, 20])
def test_links_align_planted_topics_even_when_most_documents_have_none(n_linked):
    planted = Planted(1, ("de", "en", "fr"), linked=True)
    story = pl.when(pl.col("story") < n_linked).then("story")
    documents = replace(planted.corpus.documents, metadata=planted.corpus.metadata.select(story))
    lda = MultilingualLDA(5, link="Story", max_sweeps=150, **PLANTED)
    lda.fit(replace(planted.corpus, documents=documents))
    assert lda.method_ == "polylingual"
    assert planted.alignment(lda.model_) >= 0.9


@pytest.mark.parametrize("method", ["joint", "tree", "mcta"])
@pytest.mark.parametrize("link", [None, "story"])
def test_three_languages_share_their_themes_through_english(method, link):
    corpus, dictionary = themed(("en", "de", "fr")), [PAIRS, theme_pairs("fr", "en")[::2]]
    lda = MultilingualLDA(2, dictionary=dictionary, link=link, method=method, **QUICK).fit(corpus)
    model = lda.model_
    for theme in range(2):
        topic = model.main_topics[theme]
        for code, themes in THEMES.items():
            assert set(model.top_words(topic, 6, code)) == set(themes[theme].split())
    for ids in model.vocabulary.by_language.values():
        assert model.topic_word[:, ids].sum(axis=1) == pytest.approx(1)
    assert np.array_equal(lda.transform(corpus), model.doc_topic)


def test_threads_cloning_and_saving_change_nothing(tmp_path):
    planted = Planted(0, ("de", "en", "es", "fr", "it", "nl", "pt"))
    lda = MultilingualLDA(5, dictionary=planted.dictionary(0.5), max_sweeps=20, n_jobs=1)
    model = lda.fit(planted.corpus).model_
    model.save(tmp_path / "model")
    threaded = clone(lda).set_params(n_jobs=2).fit(planted.corpus).model_
    again = MultilingualLDA(**model.settings).fit(planted.corpus).model_
    for other in (threaded, again, themery.load(tmp_path / "model")):
        assert np.array_equal(other.topic_word, model.topic_word)
        assert np.array_equal(other.parts["languages"]["pairs"], model.parts["languages"]["pairs"])


@pytest.mark.parametrize(("pairs", "resumes"), [(PAIRS, True), (PAIRS[1:], False)])
def test_a_fit_resumes_only_with_the_same_dictionary(pairs, resumes):
    corpus, monitor = themed(), Interrupter(35)
    with pytest.raises(Cancelled):
        MultilingualLDA(2, dictionary=PAIRS, **QUICK).fit(corpus, monitor=monitor)
    lda = MultilingualLDA(2, dictionary=pairs, **QUICK)
    assert np.array_equal(
        lda.fit(corpus, monitor=monitor).components_, clone(lda).fit(corpus).components_
    )
    assert any("Resuming" in note for note in monitor.notes) == resumes


def test_a_language_that_nothing_ties_is_named():
    lda = MultilingualLDA(2, dictionary=PAIRS, **QUICK).fit(themed(("en", "de", "fr")))
    assert "Under 10% of the text in French is tied" in " ".join(lda.links_.notes)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({}, CorpusError, "Nothing ties"),
        ({"method": "polylingual"}, SettingError, "needs link"),
        ({"method": "plsa"}, SettingError, "method must be"),
        ({"link": "tale"}, UnknownError, "columns are: story"),
        ({"link": [1, 2]}, SettingError, "name of a metadata column"),
    ],
)
def test_refusals(arguments, error, words):
    with pytest.raises(error, match=words):
        MultilingualLDA(2, **arguments).fit(themed())


def test_links_must_cross_languages_and_there_must_be_two():
    corpus = Corpus.from_tokens(
        [["a"], ["b"], ["c"]], {"pair": ["1", "1", " "]}, ["en", "en", "de"]
    )
    with pytest.raises(CorpusError, match="shared by documents in two languages"):
        MultilingualLDA(2, link="pair").fit(corpus)
    with pytest.raises(CorpusError, match="two languages or more"):
        MultilingualLDA(2).fit([["a", "b"], ["b"]])


def test_merged_topics_add_their_learnt_priors():
    model = MultilingualLDA(3, link="story", **QUICK).fit(corpus := themed()).model_
    merged = apply_edit(model, corpus, themery.edits.MergeTopics(0, 1)).model
    assert merged.doc_prior[0] == pytest.approx(model.doc_prior[:2].sum())
