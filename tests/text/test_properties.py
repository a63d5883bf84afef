"""Seeded properties of the tokenizer, on awkward text."""

import unicodedata

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.text.samples import SENTENCES, all_tokens
from themery.core.documents import Documents
from themery.text import find_word, from_texts, read_like, token_spans_batch
from themery.text.passages import split_documents
from themery.text.phrases import join_phrases
from themery.text.tokens.token_ids import TokenIds

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)
FRAGMENTS = [
    *" ".join(SENTENCES.values()).split(),
    *["<b>", "</p>", "<br />", "<", ">", "&amp;", "&eacute;", "&#x4e2d;", "&lt;i&gt;", "&bogus;"],
    *["http://a.b/c", "a@b.org", "'s", "’", "-", "--", "_", ".", "\u00ad", "\u200d", "\u0301"],
    *["İ", "ﬃ", "𠮷", "🙂", "\r\n", "\n\n", "\t", "\u00a0", "red wine", "U.S.", "42"],
]
fragment = st.one_of(st.sampled_from(FRAGMENTS), st.just(" "), st.text(max_size=3))
texts = st.lists(st.lists(fragment, max_size=25).map("".join), min_size=1, max_size=8)
languages = st.sampled_from(["en", "fr", "tr", "zh", "ja", "ko"])


def corpus_of(texts, language):
    return from_texts([*texts, "anchor"], language=language, phrases=["red wine"])


@seeded
@given(texts, languages)
def test_spans_are_the_corpus_tokens_in_order(texts, language):
    corpus = corpus_of(texts, language)
    for row, spans in enumerate(token_spans_batch(texts, corpus.recipe, corpus.vocabulary)):
        assert [corpus.vocabulary[word] for _, _, word in spans] == corpus.tokens(row)
        edges = [0, *(edge for span in spans for edge in span[:2]), len(texts[row])]
        assert edges == sorted(edges)
        for start, end, word in spans[:2]:
            assert find_word(texts[row][start:end], corpus.vocabulary, corpus.recipe) == word


@seeded
@given(texts, languages)
def test_a_document_is_read_the_same_alone(texts, language):
    corpus = corpus_of(texts, language)
    for row in {0, len(texts) - 1}:
        alone = read_like(pl.Series([texts[row]]), corpus.recipe, corpus.vocabulary)
        assert all_tokens(alone) == [corpus.tokens(row)]


@seeded
@given(st.lists(st.sampled_from(list(SENTENCES.values())), min_size=1, max_size=5), languages)
def test_decomposed_text_gives_the_same_words(texts, language):
    decomposed = [unicodedata.normalize("NFD", text) for text in texts]
    assert all_tokens(corpus_of(decomposed, language)) == all_tokens(corpus_of(texts, language))


@seeded
@given(texts, st.sampled_from(["paragraphs", 1, 3]))
def test_passages_lose_nothing(texts, split):
    documents = Documents(Documents.numbered(len(texts)).ids, pl.Series(texts))
    passages, parents = split_documents(documents, split)
    rebuilt = [""] * len(texts)
    for passage, row, start in zip(passages.texts, parents.rows, parents.starts, strict=True):
        assert texts[row].startswith(passage, start)
        rebuilt[row] += passage
    assert ["".join(text.split()) for text in rebuilt] == ["".join(text.split()) for text in texts]


def joined_by_hand(tokens, phrases):
    joined = []
    while tokens:
        length = max((len(p) for p in phrases if tokens[: len(p)] == p), default=1)
        joined.append("_".join(tokens[:length]))
        tokens = tokens[length:]
    return joined


@settings(seeded, max_examples=150)
@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "c", "a_b"]), max_size=14), min_size=1, max_size=4
    ),
    st.lists(st.lists(st.sampled_from("abcd"), min_size=2, max_size=4), max_size=8),
)
def test_joining_matches_a_plain_loop(documents, phrases):
    stream = TokenIds.of(pl.Series(documents, dtype=pl.List(pl.String)))
    expected = [joined_by_hand(tokens, phrases) for tokens in documents]
    assert join_phrases(stream, phrases).lists().to_list() == expected
