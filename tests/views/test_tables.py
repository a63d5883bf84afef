from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.store.samples import make_corpus, make_model
from themery import Vocabulary
from themery.core.errors import CorpusError
from themery.views.tables import documents_table, topics_table, words_table

CORPUS = make_corpus()
MODEL = replace(make_model(CORPUS, n_topics=3), topic_ids=[7, 2, 40])
OURS = ["id", "topic", "tokens", "topic_7", "topic_2", "topic_40", "main_topic", "main_share"]


def test_a_row_for_each_document_under_the_topics_own_ids():
    table = documents_table(MODEL, CORPUS)
    assert table.columns == [*OURS, *CORPUS.metadata.columns]
    assert table["id"].to_list() == CORPUS.ids.to_list()
    assert table.select(CORPUS.metadata.columns).equals(CORPUS.metadata)
    assert table.row(1)[1:3] == (None, 0)
    counts = MODEL.doc_weights[0]
    assert table["topic"][0] == [7, 2, 40][counts.argmax()]
    assert table.row(0)[3:6] == pytest.approx((counts + 0.1) / (counts.sum() + 0.3))


def test_passages_roll_up_to_their_input_row():
    corpus = make_corpus(passages=True)
    table = documents_table(MODEL, corpus, with_text=True)
    assert table["id"].to_list() == corpus.parents.documents.ids.to_list()
    assert table["text"].to_list() == corpus.parents.documents.texts.to_list()
    counts = MODEL.doc_weights[2] + MODEL.doc_weights[3]
    assert table["tokens"][1] == counts.sum()
    assert table.row(1)[3:6] == pytest.approx((counts + 0.1) / (counts.sum() + 0.3))
    passages = documents_table(MODEL, corpus, passages=True)
    assert passages.select("id", "document", "start").row(3) == ("003", "002", 5)
    with pytest.raises(CorpusError, match="split="):
        documents_table(MODEL, CORPUS, passages=True)


def test_metadata_never_passes_for_our_columns():
    names = ["topic", "Tokens", "metadata_topic", "topic_9", "^.*$", "*"]
    metadata = pl.DataFrame({name: [name] * len(CORPUS) for name in names})
    corpus = replace(CORPUS, documents=replace(CORPUS.documents, metadata=metadata))
    table = documents_table(MODEL, corpus)
    renamed = ["metadata_metadata_topic", "metadata_Tokens", "metadata_topic", "metadata_topic_9"]
    assert table.columns == [*OURS, *renamed, "^.*$", "*"]
    assert list(table.row(0)[8:]) == names


def test_topics_and_words_agree_with_the_model():
    topics = topics_table(MODEL, 4)
    assert topics.row(1)[:4] == (2, "Health", MODEL.shares[1], MODEL.top_words(2, 4))
    assert topics.row(1)[4:] == ("", None, False)
    words = words_table(MODEL, 1000).filter(pl.col("topic") == 40)
    assert words["word"].to_list() == MODEL.top_words(40, 300)
    assert words["rank"].to_list() == list(range(1, 301))
    weights = MODEL.word_weights[2].astype(float)
    assert words["probability"].to_list() == pytest.approx(np.sort(weights)[::-1] / weights.sum())


def test_words_of_several_languages_name_theirs():
    vocabulary = Vocabulary(MODEL.vocabulary, ["en", "fr"] * 150)
    for row in words_table(replace(MODEL, vocabulary=vocabulary), 5).to_dicts():
        assert vocabulary.ids(row["word"], row["language"])


def test_a_main_topic_with_less_than_half_is_called_unclear():
    weights = np.array([[1, 8, 1], [4, 3, 3], [0, 0, 0]], np.float32)
    model = MODEL.with_documents(100 * weights, np.array([1000, 1000, 0]))
    table = documents_table(model, CORPUS.take([0, 1, 2]))
    assert table["topic"].to_list() == [2, 7, None]
    assert table["main_topic"].to_list() == [model.name(2), "Unclear", None]
    assert table["main_share"].round(2).to_list() == pytest.approx([0.8, 0.4, None])
