from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from themery.core.arrays import largest, normalise_rows, offsets_of, positions_in_runs
from themery.core.corpus import Corpus
from themery.core.documents import Documents, Parents
from themery.core.errors import CorpusError, UnknownError
from themery.core.vocabulary import Vocabulary


@pytest.fixture
def corpus():
    documents = Documents(
        pl.Series(["007", "NA", "c"]),
        pl.Series(["b a b", "", "c a"]),
        pl.DataFrame({"n": [1, 2, 3]}),
    )
    words = np.array([1, 0, 1, 2, 0], np.int32)
    return Corpus(Vocabulary("abc"), words, np.array([0, 3, 3, 5], np.int64), documents)


def texts_of(corpus):
    return ["".join(corpus.tokens(row)) for row in range(len(corpus))]


def test_array_idioms():
    offsets = offsets_of(np.array([2, 0, 3]))
    assert offsets.tolist() == [0, 2, 2, 5]
    assert positions_in_runs(offsets, np.array([2, 1, 0])).tolist() == [2, 3, 4, 0, 1]
    assert normalise_rows(np.array([[1, 3], [0, 0]])).tolist() == [[0.25, 0.75], [0, 0]]


@pytest.mark.parametrize("n", [0, 1, 7, 30, 99])
def test_largest_is_a_stable_sort(n):
    scores = np.random.default_rng(0).integers(5, size=30)
    assert largest(scores, n).tolist() == sorted(range(30), key=lambda i: -scores[i])[:n]


def test_counts_agree_with_tokens_and_leave_them_in_order(corpus):
    assert corpus.counts.toarray().tolist() == [[1, 2, 0], [0, 0, 0], [1, 0, 1]]
    assert corpus.word_counts.tolist() == [2, 2, 1]
    assert corpus.token_rows().tolist() == [0, 0, 0, 2, 2]
    assert texts_of(corpus) == ["bab", "", "ca"]
    assert corpus.tokens(-1) == ["c", "a"]


@pytest.mark.parametrize(
    "change",
    [
        {"words": np.array([1, 0, 1, 3, 0], np.int32)},
        {"words": np.array([1, 0, 1, -1, 0], np.int32)},
        {"words": np.array([1, 0, 1, 2, 0], np.int64)},
        {"offsets": np.array([0, 4, 3, 5], np.int64)},
        {"offsets": np.array([0, 3, 3, 6], np.int64)},
        {"offsets": np.array([0, 3, 5], np.int64)},
    ],
)
def test_nothing_out_of_range_gets_in(corpus, change):
    with pytest.raises(CorpusError):
        replace(corpus, **change)


def test_taking_rows_keeps_everything_in_line(corpus):
    parents = Parents(Documents.numbered(2), np.array([0, 0, 1]), np.array([0, 9, 4]))
    taken = replace(corpus, parents=parents).take([2, 0])
    assert texts_of(taken) == ["ca", "bab"]
    assert taken.ids.to_list() == ["c", "007"]
    assert taken.metadata["n"].to_list() == [3, 1]
    assert (taken.parents.rows.tolist(), taken.parents.starts.tolist()) == ([1, 0], [4, 0])


def test_dropping_tokens_and_changing_vocabulary(corpus):
    assert texts_of(corpus.keep_tokens(corpus.words != 1)) == ["a", "", "ca"]
    moved = corpus.with_vocabulary(Vocabulary("cxb"))
    assert (texts_of(moved), moved.words.tolist()) == (["bb", "", "c"], [2, 2, 0])


def test_ids_are_looked_up_as_typed(corpus):
    assert corpus.documents.row("NA") == 1
    assert Documents.numbered(3).row("2") == 2
    with pytest.raises(UnknownError, match="'007'"):
        corpus.documents.row(7)


def test_a_word_belongs_to_its_language():
    vocabulary = Vocabulary(["chat", "dog", "chat"], ["en", "en", "fr"])
    assert (vocabulary.ids("chat"), vocabulary.ids("chat", "fr")) == ((0, 2), (2,))
    assert vocabulary.of_language("en").tolist() == [0, 1]
    assert vocabulary.ids_in(vocabulary.take([2, 1])).tolist() == [-1, 1, 0]
    with pytest.raises(UnknownError, match="en, fr"):
        vocabulary.of_language("de")
    with pytest.raises(CorpusError, match="repeats"):
        Vocabulary(["chat", "chat"])
