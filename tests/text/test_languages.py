import numpy as np
import pytest

from tests.text.samples import NOUNS, SENTENCES, all_tokens, prose
from themery.core.errors import SettingError
from themery.text import from_texts, read_like


@pytest.mark.parametrize("language", SENTENCES)
def test_each_language_is_detected_and_has_stop_words(language):
    corpus = from_texts([SENTENCES[language]])
    assert corpus.documents.languages.to_list() == [language]
    assert corpus.vocabulary.languages is None
    unstopped = from_texts([SENTENCES[language]], stop_words=False)
    assert 2 <= len(corpus.words) < len(unstopped.words)


def test_a_mixed_corpus_has_a_language_for_each_document_and_word():
    texts, codes = list(SENTENCES.values()) * 4, list(SENTENCES) * 4
    corpus = from_texts(texts)
    assert corpus.documents.languages.to_list() == codes
    assert [corpus.vocabulary.languages[i] for i in corpus.words] == [
        codes[row] for row in corpus.token_rows()
    ]
    assert len(corpus.vocabulary.ids("examen")) == 2
    assert "18 languages" in corpus.notes[0]
    alone = read_like([SENTENCES["fr"]], corpus.recipe, corpus.vocabulary)
    assert np.array_equal(alone.words, corpus.take([codes.index("fr")]).words)


def test_filters_count_within_each_language():
    german = [f"Das Protokoll und die {noun}" for noun in NOUNS[:30]]
    corpus = from_texts(prose(300) + german, language=["en"] * 300 + ["de"] * 30)
    # One is in a tenth of the corpus but in all of the German; the others are in one document.
    assert all_tokens(corpus)[300:] == [[noun] for noun in NOUNS[:30]]


def test_keywords_are_not_scattered_among_languages():
    themes = ["pizza pasta lasagna risotto", "piano violin cello tuba", "kayak canoe yacht ferry"]
    corpus = from_texts(themes * 30)
    assert corpus.vocabulary.languages is None
    assert all_tokens(corpus)[:3] == [theme.split() for theme in themes]


@pytest.mark.parametrize("language", [None, "qaa"])
def test_a_language_with_no_list_gets_stop_words_from_the_corpus(language):
    rng, particles = np.random.default_rng(0), ["zu", "qo", "xe", "wub", "yiq", "jo"]
    texts = []
    for row in range(200):
        theme = NOUNS[row % 10 * 100 :][:100]
        pairs = zip(rng.choice(particles, 4), rng.choice(theme, 4), strict=True)
        texts.append(" ".join(f"{particle} {noun} {rng.choice(theme)}" for particle, noun in pairs))
    corpus = from_texts(texts, language=language, min_docs=1)
    assert set(corpus.vocabulary) <= set(NOUNS)
    assert corpus.lengths.tolist() == [8] * 200
    assert any("came from the documents" in note for note in corpus.notes)


def test_codes_as_people_type_them():
    texts = [SENTENCES[code] for code in ("en", "en", "de", "de", "de")]
    corpus = from_texts(texts, language=["EN-gb", "English", "deu", None, ""])
    assert corpus.documents.languages.to_list() == ["en", "en", "de", "de", "de"]


@pytest.mark.parametrize(
    ("language", "message"),
    [("Englsh", "not a language"), (["en"], "1 languages for 2"), (7, "must be a code")],
)
def test_bad_languages(language, message):
    with pytest.raises(SettingError, match=message):
        from_texts(["cats", "dogs"], language=language)


def test_a_column_that_is_not_languages_is_refused():
    with pytest.raises(SettingError, match="limit is 200"):
        from_texts(["cats"] * 300, language=NOUNS[:300])
