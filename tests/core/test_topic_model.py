from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from themery.core.documents import Documents, Parents
from themery.core.errors import SettingError, UnknownError
from themery.core.model import NO_TOPIC, TopicModel
from themery.core.vocabulary import Vocabulary


@pytest.fixture
def model():
    return TopicModel(
        vocabulary=Vocabulary(["cat", "dog", "chat"], ["en", "en", "fr"]),
        topic_ids=[3, 7],
        word_weights=np.array([[1, 3, 0], [2, 2, 4]], np.float32),
        doc_weights=np.array([[4, 0], [0, 0], [0, 1]], np.float32),
        doc_prior=np.array([3.0, 1.0]),
        doc_lengths=np.array([4, 0, 1]),
        word_counts=np.array([2, 2, 1]),
        kind="lda",
    )


def test_distributions(model):
    assert_allclose(model.topic_word, [[0.25, 0.75, 0], [0.25, 0.25, 0.5]])
    assert_allclose(model.doc_topic, [[7 / 8, 1 / 8], [3 / 4, 1 / 4], [3 / 5, 2 / 5]])
    assert_allclose(replace(model, parts={"languages": {}}).topic_word[1], [0.5, 0.5, 1])


def test_empty_documents_have_no_topic_and_one_word_beats_the_prior(model):
    assert model.main_topics.tolist() == [3, NO_TOPIC, 7]
    assert_allclose(model.shares, [(7 / 8 + 3 / 5) / 2, (1 / 8 + 2 / 5) / 2])


def test_topics_go_by_id(model):
    assert model.top_words(3) == ["dog", "cat"]
    assert model.top_words(7, language="en") == ["cat", "dog"]
    named = replace(model, names={3: "Pets"})
    assert (named.name(3), named.name(7)) == ("Pets", "chat, cat, dog")
    with pytest.raises(UnknownError, match="3, 7"):
        model.top_words(0)


def test_passages_roll_up_to_their_parents(model):
    rolled = model.rolled_up(Parents(Documents.numbered(2), np.array([0, 1, 0]), np.zeros(3)))
    assert rolled.doc_weights.tolist() == [[4, 1], [0, 0]]
    assert rolled.doc_lengths.tolist() == [5, 0]


@pytest.mark.parametrize("change", [{"topic_ids": [3, 3]}, {"doc_prior": np.ones(3)}])
def test_nothing_misshapen_gets_in(model, change):
    with pytest.raises(SettingError):
        replace(model, **change)
