import numpy as np
import pytest

from tests.bilingual import Planted, theme_pairs, themed
from themery import LDA, MultilingualLDA, TopicModel, Vocabulary
from themery.analysis import languages
from themery.core.errors import CorpusError


def model_with(pairs, doc_weights=((1, 1),), groups=None):
    """Two topics over two languages of 8 words. In each, a topic leads with 4 words of its own."""
    vocabulary = Vocabulary([f"w{n}" for n in range(16)], ["de"] * 8 + ["en"] * 8)
    blocks = np.kron(np.eye(2), [4, 3, 2, 1])
    weights = np.hstack([blocks, blocks]).astype(np.float32) + 0.01
    parts = {"languages": {"codes": ["de", "en"], "pairs": np.array(pairs).reshape(-1, 2)}}
    if groups is not None:
        parts["assignments"] = {"groups": np.array(groups)}
    documents = np.array(doc_weights, np.float32)
    arrays = weights, documents, np.ones(2), documents.sum(axis=1), np.arange(16)
    return TopicModel(vocabulary, [4, 7], *arrays, kind="multilingual", parts=parts)


def test_agreement_exposes_a_wrong_dictionary_that_the_model_had_to_obey():
    planted, scores = Planted(0), []
    for scrambled in (False, True):
        lda = MultilingualLDA(5, dictionary=planted.dictionary(1, scrambled), max_sweeps=60)
        model = lda.fit(planted.corpus).model_
        scores.append(languages.agreement(model, planted.corpus).mean())
    assert scores[0] > 0.9
    assert scores[1] < 0.6
    assert {topic["agreement"] for topic in languages.topics_by_language(model)} == {None}


def test_linked_documents_agree_by_their_correlation():
    weights = np.random.default_rng(0).integers(1, 30, (21, 2))
    model = model_with([], weights, [*range(10), *range(10), 10])
    one, other = model.doc_topic[:10, 0], model.doc_topic[10:20, 0]
    expected = np.corrcoef(np.append(one, other), np.append(other, one))[0, 1]
    assert languages.link_agreement(model) == pytest.approx([expected] * 2)


def test_a_word_is_translated_in_the_sense_of_its_topic():
    model = model_with([(0, 8), (0, 12)])
    assert languages.translations(model, 0, topic=4) == [8, 12]
    assert languages.translations(model, 0, topic=7) == [12, 8]
    german = languages.topics_by_language(model, 2)[0]["languages"]["de"]
    assert german == {
        "words": ["w0", "w1"],
        "translations": [{"en": ["w8", "w12"]}, {}],
        "share": None,
    }


def test_shares_are_those_of_each_language_s_documents():
    corpus = themed().take([*range(30), *range(30, 60, 2)])  # The German ones are all on animals.
    model = MultilingualLDA(2, dictionary=theme_pairs("en", "de"), max_sweeps=50).fit(corpus).model_
    shares, animals = languages.language_shares(model, corpus), model.main_topics[0]
    assert shares["de"][animals] > 0.8
    assert shares["en"][animals] == pytest.approx(0.5, abs=0.1)


def test_plain_lda_has_no_shared_topics():
    with pytest.raises(CorpusError, match="MultilingualLDA"):
        languages.topics_by_language(LDA(2, max_sweeps=5).fit(themed()).model_)
