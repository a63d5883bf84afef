from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.store.samples import make_corpus, make_model
from tests.themed import THEMES, themed_corpus, themed_frame, true_model
from themery import Corpus, ThemeryError, TopicModel, Vocabulary, analysis
from themery.analysis.ranking import frex
from themery.core.topic_matching import hellinger

CORPUS = themed_corpus()
MODEL = true_model(CORPUS)
PHI = np.array([[0.5, 0.3, 0.2], [0.7, 0.05, 0.25]])


def small_model(word_weights=PHI, doc_weights=((1, 1),), words="abc"):
    weights, count = np.array(doc_weights, np.float32), len(word_weights)
    return TopicModel(
        Vocabulary(words),
        list(range(count)),
        np.array(word_weights, np.float32),
        weights,
        np.zeros(count),
        weights.sum(axis=1).astype(int),
        np.array([600, 175, 225]),
        "lda",
    )


def test_exact_rankings():
    assert frex(PHI[0], PHI.sum(axis=0)) == pytest.approx([0.5, 0.8, 0.4444], abs=1e-4)
    model = small_model()
    assert analysis.ranked_words(model, 0, weight=1) == ["a", "b", "c"]
    assert analysis.ranked_words(model, 0, weight=0) == ["b", "c", "a"]
    assert analysis.ranked_words(model, 0, by="frex") == ["b", "a", "c"]
    for bad in ({"by": "size"}, {"weight": 2}, {"weight": float("nan")}):
        with pytest.raises(ThemeryError):
            analysis.ranked_words(model, 0, **bad)


def test_exact_distance_and_no_empty_neighbour():
    model = small_model(np.eye(3), [(1, 1, 0), (0, 1, 1), (0, 0, 0)])
    corpus = Corpus.from_tokens([["a", "b"], ["b", "c"], []])
    [(nearest, distance)] = analysis.similar_documents(model, corpus, 0).rows()
    assert (nearest, distance) == (1, pytest.approx(0.707107, abs=1e-6))
    assert 2 * distance**2 == pytest.approx(1)
    with pytest.raises(ThemeryError, match="no known word"):
        analysis.similar_documents(model, corpus, 2)


def test_neighbours_agree_with_the_full_matrix():
    corpus = make_corpus(n_docs=3000)
    model = make_model(corpus, n_topics=40)
    distances = hellinger(model.doc_topic, model.doc_topic[[9]])[:, 0]
    distances[[1, 9]] = 2
    found = analysis.similar_documents(model, corpus, "009", 20)
    assert found["distance"].to_list() == pytest.approx(np.sort(distances)[:20])


def test_a_permuted_copy_matches_at_no_distance():
    order, backwards = [2, 0, 1], Vocabulary(reversed(MODEL.vocabulary.words))
    copy = replace(
        MODEL,
        topic_ids=[0, 1, 2],
        vocabulary=backwards,
        word_weights=MODEL.word_weights[order, ::-1],
    )
    pairs = analysis.compare_models(MODEL, copy)
    assert dict(pairs.select("right_topic", "left_topic").rows()) == {0: 40, 1: 7, 2: 2}
    assert pairs["distance"].to_list() == pytest.approx([0, 0, 0], abs=1e-6)


def test_unshared_words_count_and_a_spare_topic_is_listed():
    left = small_model([[0.5, 0.5, 0], [0, 0, 1]])
    pairs = analysis.compare_models(left, small_model([[0.5, 0.5, 0]], [[1]], "bxy"))
    assert pairs.select("left_topic", "right_topic").rows() == [(0, 0), (1, None)]
    assert pairs["distance"][0] == pytest.approx(0.707107)


def test_the_map_puts_like_topics_together():
    rows = [[8, 1, 0], [7, 2, 0], [0, 1, 8], [0, 2, 7]]
    model = small_model(rows, [[1] * 4])
    points = analysis.topic_map(model).select("x", "y").to_numpy()
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + 9 * np.eye(4)
    assert gaps.argmin(axis=1).tolist() == [1, 0, 3, 2]
    assert analysis.related_topics(model)[2][0][0] == 3


@pytest.mark.parametrize("split", [None, "paragraphs"])
def test_colouring_keeps_the_text_and_finds_each_words_theme(split):
    corpus = themed_corpus(split=split)
    coloured = analysis.colour_document(true_model(corpus), corpus, "doc003")
    assert "".join(text for text, _ in coloured.pieces) == themed_frame()["text"][3]
    words = [(text, topic) for text, topic in coloured.pieces if topic is not None]
    assert len(words) == 34 and all(text.lower() in THEMES[topic] for text, topic in words)
    assert coloured.mix == pytest.approx({7: 30.1 / 34.3, 2: 4.1 / 34.3})
    assert analysis.colour_document(true_model(corpus), corpus, "doc005").mix == {}


def test_the_quotation_is_where_the_topic_is():
    filler = "It was all the same to them. " * 40
    sentence = "Then the violin and the piano led the chorus into harmony."
    frame = themed_frame()
    corpus = themed_corpus(
        frame.with_columns(frame["text"].scatter(0, f"{filler}{sentence} {filler}"))
    )
    [quoted] = analysis.quote_documents(true_model(corpus), corpus, ["doc000"], 40)
    assert quoted.passage.startswith(sentence) and len(quoted.passage) < 320
    assert [text for text, topic in quoted.pieces if topic] == [
        "violin",
        "piano",
        "chorus",
        "harmony",
    ]


def test_best_documents_are_on_the_topic_and_never_copies():
    frame = themed_frame()
    copies = pl.concat([frame, frame.with_columns(pl.col("id") + "copy")])
    corpus = themed_corpus(copies, min_docs=3)
    best = analysis.best_documents(true_model(corpus), corpus, 2, 6)
    assert [each.row % 100 % 3 for each in best] == [1] * 6
    assert len({each.passage for each in best}) == 6
    with pytest.raises(ThemeryError, match="model's"):
        analysis.best_documents(MODEL, corpus)


def found(query, texts, language="en"):
    corpus = Corpus.from_texts(texts, language=language, min_docs=1, max_share=1.0)
    return analysis.search_documents(make_model(corpus), corpus, query).documents


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("CAFÉ", [0, 1]),
        ("cafe\u0301 -river", [1]),
        ('"the old"', [0]),
        ('"river old"', []),
        ("riv*", [0, 3]),
        ("1984", [1]),
        ("old river", [0]),
        ("'; DROP TABLE (", []),
    ],
)
def test_search(query, rows):
    texts = ["The old café by the river", "Old, the Café of 1984", "", "Rivers run"]
    assert sorted(each.row for each in found(query, texts)) == rows


def test_search_ranks_and_marks_in_any_script():
    texts = ["我在北京大学学习历史。", "上海的天气很好。", "北京很大，北京很美。"]
    first, second = found("北京", texts, "zh")
    assert (first.row, second.row) == (2, 0)
    assert [text for text, topic in second.pieces if topic is not None] == ["北京"]
    assert [
        each.row for each in found("chats", ["cats sleep", "les chats dorment"], ["en", "fr"])
    ] == [1]
    with pytest.raises(ThemeryError, match="no word"):
        found("?!", texts, "zh")


def test_topic_search():
    assert analysis.search_topics(MODEL, "Violin")["topic"].to_list() == [40]
    assert analysis.search_topics(MODEL, "sailing")["topic"].to_list() == [2]
    assert analysis.search_topics(MODEL, "zebra").is_empty()


def test_every_public_name_loads():
    assert all(getattr(analysis, name) for name in analysis.__all__)


def test_a_search_within_a_topic_skips_documents_with_only_a_trace_of_it():
    corpus = Corpus.from_tokens([["a"] * 10] * 3)
    model = small_model(doc_weights=[[9.99, 0.01], [8, 2], [1, 9]])
    found = analysis.search_documents(model, corpus, "a", topic=1)
    assert (found.total, [each.id for each in found.documents]) == (2, [2, 1])


def test_a_word_is_found_in_the_topics_of_its_phrases():
    model = small_model([[9, 0, 0], [0, 9, 1]], words=["internal_revenue_code", "revenues", "x"])
    for query in ("revenue", '"revenue code"', "internal_revenue_code"):
        assert analysis.search_topics(model, query)["topic"].to_list() == [0]
    assert analysis.search_topics(model, "revenue*").height == 2
