import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from tests.analysis.judged import model_of
from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery import LDA, Corpus, ThemeryError
from themery.analysis import warnings as faults
from themery.analysis.warnings import topic_warnings
from themery.core.documents import Documents, Parents
from themery.core.topic_matching import hellinger


def codes(model, corpus):
    warnings = topic_warnings(model, corpus)
    json.dumps([asdict(warning) for found in warnings.values() for warning in found])
    assert list(warnings) == model.topic_ids
    return {topic: [w.code for w in found] for topic, found in warnings.items() if found}


def planted(kind, n_topics=8):
    if kind == "disjoint":
        return disjoint_topics(n_topics)
    return np.random.default_rng(1).dirichlet(np.full(600, 0.05), n_topics)


both_kinds = pytest.mark.parametrize("kind", ["disjoint", "overlapping"])


@both_kinds
@pytest.mark.parametrize(("n_topics", "length", "alpha"), [(2, 60, 1), (8, 12, 0.1), (8, 80, 0.5)])
def test_sound_topics_get_no_warning(kind, n_topics, length, alpha):
    corpus, _ = drawn_from(planted(kind, n_topics), 500, length, alpha)
    assert codes(LDA(n_topics, n_jobs=1).fit(corpus).model_, corpus) == {}


@both_kinds
def test_a_fit_with_a_topic_too_few_chains_two(kind):
    topics = planted(kind)
    corpus, _ = drawn_from(topics, 500, 60, 0.1)
    model = LDA(7, n_jobs=1).fit(corpus).model_
    (chain,) = faults.chained_topics(model, corpus)
    assert codes(model, corpus) == {chain.topic: ["mixed"]}
    homes = [{topics[:, int(word[1:])].argmax() for word in group[:4]} for group in chain.groups]
    assert [len(home) for home in homes] == [1, 1] and homes[0] != homes[1]


def test_a_word_of_both_themes_does_not_hide_the_chain():
    topics = np.hstack([0.9 * disjoint_topics(6), [[0.1], [0.1], [0], [0], [0], [0]]])
    topics /= topics.sum(axis=1, keepdims=True)
    corpus, _ = drawn_from(topics, 400, 60, 0.1)
    model = model_of(corpus, [topics[0] + topics[1], *topics[2:]], topic_ids=[9, 2, 3, 4, 5])
    assert codes(model, corpus) == {9: ["mixed"]}


@both_kinds
def test_a_duplicate_is_named_on_both_topics(kind):
    topics = planted(kind)
    corpus, _ = drawn_from(topics, 400, 60, 0.1)
    noisy = topics[3] * np.random.default_rng(0).gamma(3, size=topics.shape[1])
    model = model_of(corpus, [*topics, noisy])
    assert codes(model, corpus) == {3: ["duplicate"], 8: ["duplicate"]}
    assert topic_warnings(model, corpus)[8][0].evidence["other"] == 3


@both_kinds
def test_a_background_topic_as_planted_and_as_fitted(kind):
    topics = planted(kind)
    corpus, _ = drawn_from(topics, 500, 80, [3] + [0.3] * 7)
    model = LDA(8, n_jobs=1).fit(corpus).model_
    assert codes(model_of(corpus, topics), corpus) == {0: ["background"]}
    # A fit may spend several topics on so large a background.
    copies = np.flatnonzero(hellinger(model.topic_word, topics).argmin(axis=1) == 0)
    copies = set(copies) - set(faults.unused_topics(model))
    assert {thin.topic for thin in faults.background_topics(model)} == copies != set()


def test_one_document_counts_all_its_passages_and_an_unused_topic_is_only_that():
    topics = disjoint_topics(5)
    rest, _ = drawn_from(topics[:3], 90, 40, 0.1)
    odd, _ = drawn_from(topics[3:4], 10, 40, 1)
    corpus = corpus_of([*rest.words.reshape(90, 40), *odd.words.reshape(10, 40)], 100)
    model = model_of(corpus, topics)
    assert codes(model, corpus) == {4: ["unused"]}
    parents = Parents(Documents.numbered(10), np.arange(100) // 10, np.zeros(100, int))
    warnings = topic_warnings(model, replace(corpus, parents=parents))
    assert [w.text for w in warnings[3]] == [
        "Mostly one document: 100% of its words are in document 9."
    ]


def test_another_corpus_is_refused():
    corpus, _ = drawn_from(disjoint_topics(2), 20, 10, 0.1)
    with pytest.raises(ThemeryError, match="own 20 documents"):
        topic_warnings(model_of(corpus, disjoint_topics(2)), corpus.take([0, 1]))


@pytest.mark.parametrize(("meetings", "chains"), [(1, 0), (5, 1)])
def test_words_that_hardly_ever_meet_are_no_evidence_of_two_themes(meetings, chains):
    alone = [[word] for word in "abcdefgh"] * 12 + [["x"]] * 2000
    corpus = Corpus.from_tokens(alone + [list("abcd"), list("efgh")] * meetings)
    is_x = np.array([word == "x" for word in corpus.vocabulary])
    assert len(faults.chained_topics(model_of(corpus, [~is_x, is_x]), corpus)) == chains


def test_another_language_does_not_make_words_seem_to_go_together():
    # Each group's words meet less than chance would have it, until the French texts are counted.
    english = [[word] for word in "abcdefgh"] * 40 + [list("abcd"), list("efgh")] * 4
    codes = ["en"] * len(english) + ["fr"] * 5000
    corpus = Corpus.from_tokens(english + [["x"]] * 5000, language=codes)
    model = model_of(corpus, np.ones((1, 9)), languages={"codes": ["en", "fr"]})
    assert faults.chained_topics(model, corpus) == []
