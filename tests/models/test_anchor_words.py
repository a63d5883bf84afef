import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment

from tests.bilingual import Planted, theme_pairs, theme_rows, themed
from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery import AnchorWords, Corpus, MultilingualAnchors, ThemeryError, load
from themery.models.anchors.alignment import aligned
from themery.models.anchors.anchoring import Anchoring, recover_topics
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class Notes(Monitor):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message


def anchored_topics(seed, n_words=300):
    rest = np.random.default_rng(seed).dirichlet(np.full(n_words - 5, 0.1), 5)
    return np.c_[0.05 * np.eye(5), 0.95 * rest]


@pytest.fixture(scope="module")
def disjoint():
    return drawn_from(disjoint_topics(4), 400, 30, 0.1)[0]


@pytest.mark.parametrize(
    ("n_documents", "rectify", "published"),
    [(1000, False, 0.25), (1000, True, 0.19), (10_000, False, 0.064), (10_000, True, 0.059)],
)
def test_planted_topics(n_documents, rectify, published):
    errors = []
    for seed in range(5):
        topics = anchored_topics(seed)
        corpus, _ = drawn_from(topics, n_documents, 50, 0.1, seed)
        found = AnchorWords(5, rectify=rectify, n_jobs=1).fit(corpus).model_.topic_word
        distances = np.abs(found[:, None] - topics).sum(axis=2)
        errors.append(distances[linear_sum_assignment(distances)].mean())
    assert np.median(errors) < 1.25 * published


@pytest.mark.parametrize("settings", [{}, {"rectify": False}, {"recovery": "kl"}])
def test_threads_change_nothing(settings):
    corpus, _ = drawn_from(anchored_topics(0, 1500), 300, 40, 0.1)
    one, many = (
        AnchorWords(18, n_jobs=n, **settings).fit(corpus.take(np.arange(300))).model_
        for n in (1, 3)
    )
    assert_array_equal(one.word_weights, many.word_weights)


def test_disjoint_topics_give_each_document_its_counts(disjoint, tmp_path):
    fitted = AnchorWords(4, anchors=[["w0"], ["w20"], ["w40"], ["w60"]]).fit(disjoint)
    counts = disjoint.counts.toarray().reshape(400, 4, 20).sum(axis=2)
    assert np.abs(fitted.model_.doc_weights - counts).mean() < 0.5
    assert_array_equal(fitted.transform(disjoint), fitted.model_.doc_topic)
    fitted.model_.save(tmp_path / "model")
    assert load(tmp_path / "model").parts["anchors"]["anchors"][1]["words"] == [20]


@pytest.mark.parametrize("combiner", ["harmonic", "min", "mean", "or"])
@pytest.mark.parametrize("rectify", [True, False])
def test_given_anchors_come_first_and_the_rest_are_chosen(disjoint, combiner, rectify):
    given = [["W41", "w42"], ["w3"]]
    fitted = AnchorWords(4, anchors=given, combiner=combiner, rectify=rectify).fit(disjoint)
    assert fitted.anchors_[:2] == [["w41", "w42"], ["w3"]]
    themes = fitted.model_.topic_word.argmax(axis=1) // 20
    assert themes[:2].tolist() == [2, 0]
    assert set(themes[2:]) == {1, 3}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"anchors": "w1"}, "needs a list"),
        ({"anchors": ["w1", "w2"]}, "needs a list"),
        ({"anchors": [[]]}, "has no word"),
        ({"anchors": [["w1x"]]}, "Did you mean"),
        ({"anchors": [["w1", "w2"], ["w2", "w1"]]}, "same anchor"),
        ({"anchors": [["w1"], ["w2"]], "n_components": 1}, "words for 2 topics"),
        ({"n_components": 200}, "anchor words for only"),
        ({"n_components": 5000}, "at most 1,000"),
        ({"recovery": "l1"}, "recovery must be"),
        ({"rectify": "yes"}, "rectify must be"),
    ],
)
def test_bad_settings_are_named(disjoint, settings, message):
    with pytest.raises(ThemeryError, match=message):
        AnchorWords(**settings).fit(disjoint)


def test_documents_of_one_word_are_refused():
    with pytest.raises(ThemeryError, match="No document has two words"):
        AnchorWords(2).fit(corpus_of([[0], [1], [2]]))


@pytest.mark.parametrize("n_topics", [1, 2, 3])
def test_a_tiny_corpus(n_topics):
    corpus = corpus_of([[0, 1], [1, 2, 0], [3, 4], [], [4, 5, 3], [6]])
    model = AnchorWords(n_topics).fit(corpus).model_
    assert_allclose(model.topic_word.sum(axis=1), 1)
    assert model.main_topics[3] == -1


def test_words_with_no_common_context_get_a_warning():
    notes = Notes()
    corpus = corpus_of([[0, 1, 2], [3, 4, 5]] * 5)
    AnchorWords(2, anchors=[["w0", "w3"], ["w4", "w5"]]).fit(corpus, monitor=notes)
    assert "topic 0 (w0, w3) are used in very different documents" in notes.text
    assert "topic 1" not in notes.text


def test_a_relabelled_copy_gives_the_one_language_result():
    corpus, _ = drawn_from(anchored_topics(0, 100), 500, 40, 0.1)
    tokens = list(corpus)
    alone = AnchorWords(5).fit(Corpus.from_tokens(tokens))
    copy = [[f"x{word[::-1]}" for word in row] for row in tokens]
    both = Corpus.from_tokens(tokens + copy, language=["en"] * 500 + ["de"] * 500)
    words = list(alone.model_.vocabulary)
    pairs = [(word, f"x{word[::-1]}") for word in words]
    for dictionary in (pairs, pairs[::-1] + pairs[:30]):
        fitted = MultilingualAnchors(5, dictionary=dictionary).fit(both)
        assert fitted.anchors_ == [[f"x{word[::-1]}", word] for (word,) in alone.anchors_]
        for side in zip(*pairs, strict=True):
            ids = [both.vocabulary.ids(word)[0] for word in side]
            assert_allclose(fitted.model_.topic_word[:, ids], alone.model_.topic_word, atol=1e-4)


def test_three_languages_meet_through_one():
    dictionary = theme_pairs("en", "de") + theme_pairs("en", "fr")
    corpus = themed(("en", "de", "fr"))
    for anchors in (None, [["hund"], {"fr": ["cour"]}]):
        fitted = MultilingualAnchors(2, dictionary=dictionary, anchors=anchors).fit(corpus)
        topics = fitted.model_.main_topics
        assert topics.tolist() == [topics[0], 1 - topics[0]] * 45
        assert fitted.unaligned_ == []


def test_a_thin_dictionary_leaves_topics_unaligned():
    notes = Notes()
    fitted = MultilingualAnchors(2, dictionary=[("dog", "hund")]).fit(themed(), monitor=notes)
    assert (fitted.anchors_[0], fitted.unaligned_) == (["hund", "dog"], [1])
    assert "no anchors for 1 topic" in notes.text
    with pytest.raises(ThemeryError, match="Link some with dictionary="):
        MultilingualAnchors(2).fit(themed())


def test_a_users_topic_does_not_collect_the_words_that_fit_no_topic():
    # Six themes of 20 words. Seven tenths of every document are 10 words that all of them share.
    topics = np.c_[0.3 * disjoint_topics(6), np.full((6, 10), 0.07)]
    corpus, _ = drawn_from(topics, 1500, 60, 0.05)
    model = AnchorWords(3, anchors=[["w0", "w1"]]).fit(corpus).model_
    assert model.top_word_ids(0, 5).max() < 20
    assert_allclose(model.word_weights.sum(axis=0), corpus.word_counts, rtol=1e-4)


def test_the_whole_dictionary_rights_anchors_that_mean_different_things():
    planted = Planted(0)
    corpus, fitted = planted.corpus, MultilingualAnchors(5, dictionary=planted.dictionary(1))
    state, pairs = Anchoring.of(fitted.fit(corpus).model_), fitted.links_.pairs
    assert not state.placed
    german = state.anchors[::2]
    for held, words in zip(
        german, [held["words"] for held in german[1:] + german[:1]], strict=True
    ):
        held["words"] = words

    def gap(state):
        weights = recover_topics(corpus, state, list(range(5)), Workers(1), Monitor())
        one, other = (weights[:, ids] / weights[:, ids].sum() for ids in pairs.T)
        return np.abs(one - other).sum() / 2

    weighed = [(pairs, corpus.word_counts[pairs].min(axis=1) ** 0.7)]
    assert gap(aligned(corpus, state, weighed, Workers(1), Monitor())) < 0.7 * gap(state)


def test_a_word_borrows_its_translations_topics():
    given = {"dictionary": [("cat", "steuer")], "anchors": [["dog", "hund"], ["court", "geld"]]}
    corpus = themed()
    (cat,) = corpus.vocabulary.ids("cat")
    for borrow in (0, 0.25):
        weights = MultilingualAnchors(2, borrow=borrow, **given).fit(corpus).model_.word_weights
        assert_allclose(weights[:, cat] / corpus.word_counts[cat], [1 - borrow, borrow], atol=0.01)
    with pytest.raises(ThemeryError, match="from 0 to 1"):
        MultilingualAnchors(2, borrow=2, **given).fit(corpus)


def test_an_anchor_word_of_two_languages_follows_its_company_or_its_prefix():
    rows = theme_rows()
    tokens = [row["text"].replace("kasse", "bank").split() for row in rows]
    corpus = Corpus.from_tokens(tokens, language=[row["lang"] for row in rows])
    (english,), (german,) = (corpus.vocabulary.ids("bank", code) for code in ("en", "de"))

    def first_anchors(*words):
        fitted = MultilingualAnchors(2, dictionary=theme_pairs("en", "de")[:9], anchors=[words])
        return [held["words"] for held in fitted.fit(corpus).model_.parts["anchors"]["anchors"][:2]]

    assert first_anchors("bank", "tax")[1] == [english, *corpus.vocabulary.ids("tax")]
    assert first_anchors("de:bank", "tax")[0] == [german]
    with pytest.raises(ThemeryError, match="as in de:bank"):
        first_anchors("bank")


def test_a_language_that_the_dictionary_lacks_is_named():
    fitted = MultilingualAnchors(2, dictionary=theme_pairs("en", "de"))
    assert "text in French is tied" in fitted.fit(themed(("en", "de", "fr"))).links_.notes[-1]
