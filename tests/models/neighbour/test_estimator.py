"""What a neighbour model finds, and that a document's result depends on it alone."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

import themery
from tests.models.neighbour.short_texts import short_texts, word
from tests.planted import corpus_of, disjoint_topics, drawn_from
from tests.sampled import Interrupter
from themery import LDA, NeighbourLDA
from themery.core.errors import CorpusError, DamagedError, SettingError
from themery.inference.transform import infer
from themery.models.neighbour import estimator as fitting

CORPUS, THEMES = short_texts()
WITH_VECTORS = short_texts(noise=0.2)[0]
both_corpora = pytest.mark.parametrize("corpus", [CORPUS, WITH_VECTORS], ids=["words", "vectors"])


@both_corpora
def test_it_finds_the_themes_and_those_of_new_documents(corpus):
    fitted = NeighbourLDA(6).fit(corpus)
    assert fitted.prior_strength_ == 1
    assert fitted.model_.fit.converged
    assert adjusted_rand_score(THEMES, fitted.model_.main_topics) > 0.99
    new, themes = short_texts(120, seed=1, noise=0.2)
    assert_array_equal(fitted.transform(new).argmax(axis=1), fitted.model_.main_topics[themes])


@both_corpora
def test_neither_threads_nor_company_change_a_bit(corpus):
    one, three = (NeighbourLDA(6, n_jobs=n).fit(corpus) for n in (1, 3))
    assert_array_equal(one.model_.word_weights, three.model_.word_weights)
    assert_array_equal(one.transform(corpus), three.model_.doc_topic)
    for rows in ([5], [700, 3, 11]):
        assert_array_equal(one.transform(corpus.take(rows)), one.model_.doc_topic[rows])


def test_a_sample_serves_the_other_documents(monkeypatch):
    monkeypatch.setattr(fitting, "SAMPLE_SIZE", 300)
    assert adjusted_rand_score(THEMES, NeighbourLDA(6).fit(CORPUS).model_.main_topics) > 0.98


@pytest.mark.filterwarnings("ignore:No structure")
def test_vectors_decide_where_words_say_nothing_and_no_score_sees_them():
    noise = corpus_of(np.random.default_rng(0).integers(50, size=(len(THEMES), 6)))
    corpus = noise.with_vectors(WITH_VECTORS.vectors)
    fitted = NeighbourLDA(6).fit(corpus)
    assert adjusted_rand_score(THEMES, fitted.model_.main_topics) > 0.95
    assert fitted.score(corpus) == fitted.score(noise)
    infer(fitted.model_, noise, monitor=(listener := Interrupter()))
    assert "These documents have none" in listener.notes[-1]
    with pytest.raises(CorpusError, match="vectors of 12 numbers, and these have 3"):
        fitted.transform(noise.with_vectors(corpus.vectors[:, :3]))


@pytest.mark.parametrize(
    "corpus",
    [
        drawn_from(disjoint_topics(4, 50), 300, 50, 1)[0],
        drawn_from(disjoint_topics(4, 50), 20, 700, 0.1)[0],
        CORPUS[:11],
        drawn_from(disjoint_topics(4, 50), 1000, 10, 1)[0],
    ],
    ids=["mixed", "long", "few", "short and mixed"],
)
def test_it_is_plain_lda_where_neighbours_cannot_help(corpus):
    ours, plain = (kind(4, max_sweeps=20).fit(corpus) for kind in (NeighbourLDA, LDA))
    assert ours.prior_strength_ == 0
    assert_array_equal(ours.model_.doc_weights, plain.model_.doc_weights)


def test_short_texts_of_one_topic_each_keep_the_prior():
    corpus = drawn_from(disjoint_topics(4, 50), 400, 10, 0.01)[0]
    assert NeighbourLDA(4).fit(corpus).prior_strength_ == 1


def test_the_strength_can_be_chosen():
    mixed = drawn_from(disjoint_topics(4, 50), 300, 50, 1)[0]
    peaks = [
        NeighbourLDA(4, prior_strength=strength).fit_transform(mixed).max(axis=1).mean()
        for strength in (0, 1, 10)
    ]
    assert peaks == sorted(peaks)
    with pytest.raises(SettingError, match="prior_strength"):
        NeighbourLDA(4, prior_strength=-1).fit(mixed)


def test_seed_words_and_links_hold():
    seeds = {"Fifth": [word(4, 3), word(4, 9)], "Second": [word(1, 20)]}
    links = {"must_link": [[word(2, 5), word(2, 30)]], "cannot_link": [[word(0, 0), word(3, 0)]]}
    model = NeighbourLDA(6, seed_words=seeds, **links).fit(CORPUS).model_
    assert adjusted_rand_score(THEMES, model.main_topics) > 0.98
    assert [model.name(topic) for topic in model.main_topics[[4, 1]]] == ["Fifth", "Second"]
    for theme in (0, 3):
        assert word(theme, 0) in model.top_words(model.main_topics[theme], 3)


@pytest.mark.filterwarnings("ignore:No structure")
def test_identical_and_unrelated_documents_are_fitted():
    for documents in ([[0, 1]] * 30, [[row] for row in range(30)], [[0], [1]] * 20):
        table = NeighbourLDA(2).fit_transform(corpus_of(documents))
        assert np.allclose(table.sum(axis=1), 1)


def test_a_saved_model_infers_the_same_and_a_damaged_one_is_refused(tmp_path):
    model = NeighbourLDA(6).fit(WITH_VECTORS).model_
    model.save(tmp_path / "model")
    loaded = themery.load(tmp_path / "model")
    assert_array_equal(infer(loaded, WITH_VECTORS).doc_weights, model.doc_weights)
    prior = model.parts["neighbours"]
    for damage in ({"by_vectors": prior.by_vectors[:, :2]}, {"transfers": [[0, 1, 0]]}):
        with pytest.raises(DamagedError):
            infer(model.with_parts(prior | damage), WITH_VECTORS)
