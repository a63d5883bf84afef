"""Phrases, and everything that follows a recipe: new documents, look-up, spans and search."""

import json

import numpy as np
import polars as pl
import pytest

from tests.text.samples import SENTENCES, all_tokens, prose
from themery.core.errors import SettingError, UnknownError
from themery.text import (
    find_word,
    from_counts,
    from_texts,
    from_tokens,
    normalise_words,
    read,
    read_like,
    search_words,
    token_spans,
    use_tokenizer,
)
from themery.text.tokens import custom_tokenizer

EXTRAS = ["Spinal Cord", "the New York Times", "salt, pepper", "bread and butter", "Café"]
TEXTS = [f"{text} Regards" for text in prose(300, EXTRAS)] + ["The hapax"]


@pytest.fixture(scope="module")
def corpus():
    return from_texts(TEXTS)


def like(corpus, source, **options):
    return read_like(source, json.loads(json.dumps(corpus.recipe)), corpus.vocabulary, **options)


def test_phrases_are_found_but_never_across_punctuation_or_stop_words(corpus):
    assert {word for word in corpus.vocabulary if "_" in word} == {"spinal_cord", "new_york_times"}
    assert not any("_" in word for word in from_texts(TEXTS, phrases=False).vocabulary)


def test_phrases_never_span_documents():
    corpus = from_texts([f"cord. {text} spinal" for text in prose(300)], max_share=1)
    assert "spinal_cord" not in corpus.vocabulary
    assert "spinal_cord" not in from_texts(["spinal", "cord"], phrases=["spinal cord"]).vocabulary


def test_given_phrases_may_hold_stop_words_and_outlive_filters():
    corpus = from_texts(
        [*TEXTS, "The Bill of\nRights"], phrases=["bread and butter", "bill of rights"]
    )
    assert {"bread_and_butter", "bill_of_rights", "spinal_cord"} <= set(corpus.vocabulary)
    assert "蒙牛纯牛奶" in from_texts(["我喜欢蒙牛纯牛奶"], keep_words=["蒙牛纯牛奶"]).vocabulary


def test_training_documents_give_back_their_tokens(corpus):
    for source in (TEXTS, all_tokens(corpus), corpus):
        again = like(corpus, source)
        assert np.array_equal(again.words, corpus.words)
        assert np.array_equal(again.offsets, corpus.offsets)


def test_unknown_words_are_noted_and_rows_kept(corpus):
    new = like(corpus, ["Zebras, zebras!", "", "the SPINAL cord of zebras. Regards"])
    assert all_tokens(new) == [[], [], ["spinal_cord"]]
    assert "Ignored 1 unknown word (75% of the text): zebras." in new.notes
    assert any(note.startswith("2 documents have no known word") for note in new.notes)
    assert all_tokens(like(corpus, [""])) == [[]]


def test_a_document_may_share_its_name_with_a_file(corpus, tmp_path, monkeypatch):
    (tmp_path / "salt").write_text("pepper")
    monkeypatch.chdir(tmp_path)
    assert all_tokens(like(corpus, ["salt"], paths=False)) == [["salt"]]


def test_growing_appends_only_words_that_pass_the_filters(corpus):
    grown = like(corpus, ["the zebras graze 12", "zebras café regards"], grow=True)
    assert grown.vocabulary == [*corpus.vocabulary, "zebras", "graze"]
    assert all_tokens(grown) == [["zebras", "graze"], ["zebras", "café"]]


def test_growing_keeps_languages_apart():
    corpus = from_texts(["the chat room", "le chat noir"], language=["en", "fr"])
    grown = like(corpus, ["le chat blanc et la room"], language="fr", grow=True)
    assert grown.vocabulary[4:] == ["blanc", "room"]
    assert [grown.vocabulary.languages[word] for word in grown.words] == ["fr"] * 3


def test_columns_and_splitting_are_repeated():
    frame = pl.DataFrame({"title": ["Cats\n\nDogs"], "other": ["a far longer text about fish"]})
    corpus = read(frame, text="title", language="en", split="paragraphs")
    assert all_tokens(like(corpus, frame)) == [["cats"], ["dogs"]]
    assert like(corpus, frame).parents.rows.tolist() == [0, 0]
    assert all_tokens(like(corpus, frame, split=False)) == [["cats", "dogs"]]


def test_raw_text_for_a_corpus_of_given_words():
    given = ["New_York", "the", "cats", "a.b"]
    for corpus in (from_tokens([given]), from_counts([[1, 1, 1, 1]], given)):
        assert like(corpus, ["New_York a.b The Cats, dogs"]).tokens(0) == [
            *("New_York", "a.b", "the", "cats")
        ]
        assert (
            corpus.vocabulary[find_word("new york", corpus.vocabulary, corpus.recipe)] == "New_York"
        )


def test_a_tokenizer_function_is_never_stored(monkeypatch):
    def by_semicolon(text):
        return text.split(";")

    text = "Ice Cream;the;X;#1"
    corpus = from_texts([text], language="en", tokenizer=by_semicolon)
    assert corpus.tokens(0) == like(corpus, [text]).tokens(0) == ["ice cream", "x", "#1"]
    spans = token_spans(text, corpus.recipe, corpus.vocabulary)
    assert [text[start:end] for start, end, _ in spans] == ["Ice Cream", "X", "#1"]
    assert find_word("ICE cream", corpus.vocabulary, corpus.recipe) == corpus.words[0]

    monkeypatch.setattr(custom_tokenizer, "_remembered", {})
    assert token_spans(text, corpus.recipe, corpus.vocabulary) == []
    with pytest.raises(SettingError, match="by_semicolon"):
        like(corpus, [text])
    use_tokenizer(corpus.recipe, by_semicolon)
    assert like(corpus, [text]).tokens(0) == corpus.tokens(0)


def test_a_tokenizer_pattern_is_stored():
    corpus = from_texts(["#Vote now @anna"], language="en", tokenizer=r"[#@]\w+")
    assert like(corpus, ["vote #VOTE"]).tokens(0) == ["#vote"]


@pytest.mark.parametrize(
    ("typed", "word"),
    [("CAFE\u0301", "café"), ("Spinal cord", "spinal_cord"), (" spinal-cord!", "spinal_cord")],
)
def test_typed_words_are_normalised_like_the_text(corpus, typed, word):
    assert corpus.vocabulary[find_word(typed, corpus.vocabulary, corpus.recipe)] == word


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("The", "stop word"),
        ("hapax", "too rare"),
        ("regards", "too common"),
        ("1999", "numbers"),
        ("", "no letters"),
        ("peper", "Did you mean pepper"),
        ("spinal", "phrases.*Did you mean spinal_cord"),
        ("salt pepper", "not joined.*Did you mean (salt|pepper)"),
    ],
)
def test_a_missing_word_comes_with_the_reason(corpus, typed, message):
    with pytest.raises(UnknownError, match=message):
        find_word(typed, corpus.vocabulary, corpus.recipe)


def test_a_word_of_several_languages_needs_one():
    corpus = from_texts(["the chat room", "le chat noir"], language=["en", "fr"])
    with pytest.raises(UnknownError, match=r"several languages \(en, fr\)"):
        find_word("Chat", corpus.vocabulary, corpus.recipe)
    with pytest.raises(UnknownError, match="in fr only"):
        find_word("noir", corpus.vocabulary, corpus.recipe, "en")
    assert find_word("Chat", corpus.vocabulary, corpus.recipe, "French") == corpus.words[2]


def test_normalising_in_bulk(corpus):
    entries = ["Dog's", "the", "", "New York", "42", "性价比"]
    expected = ["dog", None, None, "new_york", None, "性价比"]
    assert normalise_words(entries, corpus.recipe, "en") == expected
    assert normalise_words([], corpus.recipe, "en") == []


def test_spans_point_into_the_original_text(corpus):
    text = '🙂 <a title="salt">Caf&eacute;</a> &amp; the Spinal\n  Cord’s salt@example.org salt'
    spans = token_spans(text, corpus.recipe, corpus.vocabulary)
    assert [(text[start:end], corpus.vocabulary[word]) for start, end, word in spans] == [
        ("Caf&eacute;", "café"),
        ("Spinal\n  Cord’s", "spinal_cord"),
        ("salt", "salt"),
    ]
    assert spans[-1][1] == len(text)


def test_search_sees_words_that_the_filters_drop(corpus):
    assert search_words("The HAPAX, spinal_cord 1999!", corpus.recipe) == [
        *("the", "hapax", "spinal", "cord", "1999")
    ]
    chinese = from_texts([SENTENCES["zh"]])
    found, empty = search_words([SENTENCES["zh"], None], chinese.recipe)
    assert set(search_words("老师学校", chinese.recipe)) == {"老师", "学校"} <= set(found)
    assert empty == []
