"""Rows, filters, notes and the ways in."""

import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_matrix

from tests.text.samples import NOUNS, all_tokens, prose
from themery import ThemeryError
from themery.core.errors import CorpusError, InputError, LimitError, SettingError
from themery.core.sizes import SIZES
from themery.text import (
    from_counts,
    from_texts,
    from_tokens,
    inspect_input,
    read,
)


def test_every_row_keeps_its_place():
    texts = ["red apples", "", None, float("nan"), "of the", "unique", "red apples too"]
    corpus = from_texts(texts, {"n": list(range(7))}, "en", min_docs=2)
    assert all_tokens(corpus) == [["red", "apples"], [], [], [], [], [], ["red", "apples"]]
    assert corpus.metadata["n"].to_list() == list(range(7))
    assert "5 documents have no words left, and so no topic (id 1, 2, 3, 4, 5)." in corpus.notes


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([], {}, "no documents"),
        (["", " ", None], {}, "Every document is empty"),
        (["the of", "12 34"], {}, "stop_words=False"),
        (["cats", "dogs"], {"min_docs": 2}, "Lower min_docs"),
        (["cats", "cats"], {"max_share": 0.5}, "Raise max_share"),
    ],
)
def test_no_words_is_an_error_that_names_the_setting(texts, options, message):
    with pytest.raises(CorpusError, match=message):
        from_texts(texts, language="en", **options)


def test_ids_fall_by_frequency_then_spelling():
    assert from_texts(["pear fig apple fig"], language="en").vocabulary == ["fig", "apple", "pear"]
    assert from_tokens([["b", "The", "a", "b"]]).vocabulary == ["b", "The", "a"]


def test_filters_adapt_to_the_corpus():
    assert len(from_texts(NOUNS[:10], language="en").vocabulary) == 10
    assert len(from_texts(NOUNS[:200], language="en").vocabulary) == 200
    texts = [f"{text} Regards" for text in prose(200)] + ["hapax"]
    corpus = from_texts(texts)
    assert not {"hapax", "regards"} & set(corpus.vocabulary)
    assert any("too many documents: regards" in note for note in corpus.notes)
    assert {"hapax", "regards"} <= set(
        from_texts(texts, keep_words=["Hapax", "regards"]).vocabulary
    )
    assert from_texts(texts, max_words=7).vocabulary == corpus.vocabulary[:7]


def test_copies_are_counted_and_make_neither_common_words_nor_phrases():
    corpus = from_texts(prose(100) + ["Sign the climate petition"] * 300)
    assert all_tokens(corpus)[100:] == [["sign", "climate", "petition"]] * 300
    assert any("299 duplicate documents, whose whole text" in note for note in corpus.notes)


def test_every_token_of_a_huge_document_counts():
    corpus = from_texts(["alpha beta " * 2_500_000 + "omega"], language="en")
    assert len(corpus.words) == 5_000_001
    assert corpus.vocabulary[corpus.words[-1]] == "omega"
    assert any("split=" in note for note in corpus.notes)


def test_word_lists_from_files_and_lists(tmp_path):
    path = tmp_path / "stop.txt"
    path.write_text("Cats\r\n\r\nkind regards\r\n", encoding="utf-8-sig")
    text = ["The cats and R saw kind dogs. Kind regards, COVID-19"]
    corpus = from_texts(text, language="en", stop_words=path, keep_words=["the", "R", "covid-19"])
    assert corpus.tokens(0) == ["the", "r", "saw", "kind", "dogs", "covid_19"]
    assert from_texts(["the cats"], language="en", stop_words=False).tokens(0) == ["the", "cats"]


@pytest.mark.parametrize(
    "call",
    [
        lambda: from_texts("one string"),
        lambda: from_texts([["a", "list"]]),
        lambda: from_texts([3]),
        lambda: from_tokens("one string"),
        lambda: from_tokens(["a text", "another"]),
        lambda: from_tokens([[1, 2]]),
        lambda: from_tokens([["a", None]]),
        lambda: from_tokens([[], []]),
        lambda: from_counts([[1]], "a"),
        lambda: from_texts(["cats"], stop_words="no-such-file"),
        lambda: from_texts(["cats"], stop_words=[1]),
        lambda: from_texts(["cats"], min_docs=0.5),
        lambda: from_texts(["cats"], max_share=50),
        lambda: from_texts(["cats"], split="chapters"),
        lambda: from_texts(["cats"], min_df=2),
        lambda: from_texts(["cats"], tokenizer="("),
        lambda: from_texts(["cats"], tokenizer=str.lower),
        lambda: from_texts(["cats"], metadata={"n": [1, 2]}),
    ],
)
def test_mistakes_are_our_errors(call):
    with pytest.raises(ThemeryError):
        call()


def test_half_an_emoji_is_no_obstacle():
    assert from_texts(["cut short \ud83d"], language="en").tokens(0) == ["cut", "short"]


def test_tokens_are_taken_as_given():
    lists = [["The", "c++", "New York", "1"], [], ["chat"], ["chat"]]
    corpus = from_tokens(iter(lists), language=["en", "en", "en", "fr"])
    assert all_tokens(corpus) == lists
    assert len(corpus.vocabulary.ids("chat")) == 2


@pytest.mark.parametrize("kind", [list, np.array, csr_matrix])
def test_counts_keep_their_vocabulary(kind):
    rows = [[0, 2.0, 0], [0, 0, 0], [1, 3, 0]]
    corpus = from_counts(kind(rows), ["z", "The", "unused"])
    assert corpus.vocabulary == ["z", "The", "unused"]
    assert corpus.counts.toarray().tolist() == rows


@pytest.mark.parametrize(
    ("matrix", "error", "message"),
    [
        ([[1, -1]], InputError, "row 0, column 1 is negative"),
        ([[1, 1], [0.5, 1]], InputError, "row 1, column 0 is not a whole"),
        ([[np.nan, 1]], InputError, "NaN"),
        ([[1, 2, 3]], InputError, "3 columns"),
        ([1, 2], InputError, "matrix"),
        ([["a", "b"]], InputError, "matrix"),
        ([[2**62, 2**62]], LimitError, "limit is 1,000,000,000,000"),
    ],
)
def test_bad_counts(matrix, error, message):
    with pytest.raises(error, match=message):
        from_counts(matrix, ["a", "b"])


def test_a_file_of_counts_takes_only_the_filters_asked_for(tmp_path):
    path = tmp_path / "docs.ldac"
    path.write_text("2 0:2 1:1\n2 0:1 2:4\n")
    words = ["The", "cat", "dog"]
    assert read(path, vocabulary=words).vocabulary == words
    assert read(path, vocabulary=words, stop_words=["the"]).vocabulary == ["cat", "dog"]
    assert read(path, vocabulary=words, min_docs=2).vocabulary == ["The"]
    with pytest.raises(SettingError, match="need text"):
        read(path, vocabulary=words, split=10)


@pytest.mark.parametrize(
    ("text", "split", "passages"),
    [
        (
            " One line\nwraps.\r\n \r\nSecond part. ",
            "paragraphs",
            ["One line\nwraps.", "Second part."],
        ),
        ("One line\nwraps.\nSecond part.", "paragraphs", ["One line\nwraps.", "Second part."]),
        ("red green<br /> blue\n\npink grey", 2, ["red green<br />", "blue\n\npink", "grey"]),
        ("酒店房间干净，服务态度不错。", 2, ["酒店房间干净，", "服务态度不错。"]),
    ],
)
def test_passages_remember_their_parent(text, split, passages):
    frame = pl.DataFrame({"id": ["a", "007"], "text": ["", text], "group": ["x", "y"]})
    corpus = read(frame, text="text", id="id", split=split)
    assert corpus.documents.texts.to_list() == ["", *passages]
    assert corpus.ids.to_list()[:3] == ["a#1", "007#1", "007#2"]
    assert corpus.parents.rows.tolist() == [0] + [1] * len(passages)
    assert corpus.parents.starts[1:].tolist() == [text.index(passage) for passage in passages]
    assert corpus.parents.documents.texts.to_list() == ["", text]
    assert corpus.metadata["group"].cast(pl.String).to_list() == ["x"] + ["y"] * len(passages)


def test_inspection_accounts_for_every_word():
    texts = ["The cats saw 12 cats at www.zoo.org", "cats sleep", "cats sleep", ""]
    frame = pl.DataFrame({"body": texts, "stars": [1, None, 3, 3]})
    found = inspect_input(frame, text="body", language="en", min_docs=2)
    assert (found.documents, found.tokens, found.words) == (4, 6, 2)
    assert (found.empty, found.duplicates, found.problem) == (1, 1, None)
    assert found.commonest == [("cats", 4), ("sleep", 2)]
    assert {group.reason: group.examples for group in found.dropped} == {
        "stop word": ["at", "the"],
        "number": ["12"],
        "address or code": ["www.zoo.org"],
        "too rare": ["saw"],
    }
    assert [(c.name, c.role, c.missing) for c in found.columns] == [
        ("body", "text", 1),
        ("stars", "metadata", 1),
    ]
    assert "min_docs" in inspect_input(frame, text="body", language="en", min_docs=9).problem


def test_batches_change_nothing(monkeypatch):
    texts = prose(200, ["spinal cord", "the New York Times"])
    whole = from_texts(texts)
    monkeypatch.setattr(SIZES, "tokenize_task_tokens", 500)
    monkeypatch.setattr(SIZES, "tokenize_task_bytes", 4000)
    monkeypatch.setattr(SIZES, "split_batch_bytes", 1000)
    monkeypatch.setattr(SIZES, "tokenize_part_bytes", 15_000)
    batched = from_texts(texts)
    assert (all_tokens(batched), batched.recipe) == (all_tokens(whole), whole.recipe)


@pytest.mark.parametrize("threads", ["1", "4"])
def test_another_process_agrees_and_loads_nothing_heavy(threads):
    texts = prose(2000, ["spinal cord"])
    script = (
        "import json, sys; from themery.text import from_texts;"
        "c = from_texts(json.load(sys.stdin));"
        "heavy = sorted({'sklearn', 'py3langid'} & set(sys.modules));"
        "print(json.dumps([c.words.tolist(), list(c.vocabulary), c.recipe, heavy]))"
    )
    environment = os.environ | {"POLARS_MAX_THREADS": threads, "PYTHONHASHSEED": threads}
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=json.dumps(texts).encode(), env=environment
    )
    corpus = from_texts(texts)
    assert json.loads(output) == [corpus.words.tolist(), list(corpus.vocabulary), corpus.recipe, []]
