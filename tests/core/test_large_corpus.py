"""Passes over the tokens go in batches, and know no 32-bit limit."""

import numpy as np
import pytest

from tests.batching import fill_memory, shrink_batches
from themery.core.arrays import offsets_of
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError
from themery.core.lazy_arrays import Deferred
from themery.core.mmap import is_on_disk
from themery.core.vocabulary import Vocabulary

VOCABULARY = Vocabulary("abcdefg")


def corpus_of(rows):
    words = np.array([word for row in rows for word in row], np.int32)
    offsets = offsets_of(np.array(list(map(len, rows))))
    return Corpus(VOCABULARY, words, offsets, Documents.numbered(len(rows)))


def spelt(rows, kept="abcdefg"):
    return [[VOCABULARY[word] for word in row if VOCABULARY[word] in kept] for row in rows]


@pytest.mark.parametrize("size", [10, 70, 10**6])
def test_every_pass_agrees_with_plain_lists(monkeypatch, size):
    fill_memory(monkeypatch)
    shrink_batches(monkeypatch, size)
    rng = np.random.default_rng(0)
    rows = [[], *(rng.integers(7, size=n).tolist() for n in rng.integers(12, size=40)), [], []]
    corpus = corpus_of(rows)
    table = [[row.count(word) for word in range(7)] for row in rows]
    assert corpus.counts.toarray().tolist() == table
    assert corpus.word_counts.tolist() == np.sum(table, axis=0).tolist()
    assert corpus.token_rows().tolist() == [at for at, row in enumerate(rows) for _ in row]
    chosen = [30, 2, 2, -1, 0, 17]
    assert list(corpus.take(chosen)) == spelt(rows[row] for row in chosen)
    for part in (slice(5, 20), slice(20, 5), slice(None, None, -3)):
        assert list(corpus[part]) == spelt(rows[part])
    assert list(corpus.keep_tokens(corpus.words < 3)) == spelt(rows, "abc")
    assert list(corpus.keep_words(np.arange(7) > 4)) == spelt(rows, "fg")
    moved = corpus.with_vocabulary(Vocabulary("zgb"))
    assert list(moved) == spelt(rows, "gb") and is_on_disk(moved.words)
    for wrong in (-1, 7):
        with pytest.raises(CorpusError, match="not in its vocabulary"):
            corpus_of([*rows, [wrong]])


class Cycle(Deferred):
    """Token `n` is the word `n % 7`, and takes no room."""

    dtype, ndim = np.dtype(np.int32), 1

    def piece(self, number):
        return (np.arange(*self.starts[number : number + 2]) % 7).astype(np.int32)


def test_offsets_past_32_bits():
    n_rows, length = 50_000, 100_000
    offsets = np.arange(n_rows + 1, dtype=np.int64) * length
    corpus = Corpus(VOCABULARY, Cycle(offsets), offsets, Documents.numbered(n_rows))
    assert corpus.n_tokens == 5_000_000_000 and "5,000,000,000 tokens" in repr(corpus)
    rows = [2**31 // length, 2**32 // length, n_rows - 1]
    expected = [(np.arange(length) + row * length) % 7 for row in rows]
    assert np.array_equal(corpus.take(np.array(rows, np.int32)).words, np.concatenate(expected))
    assert np.array_equal(corpus[-1:].words, expected[-1])
    assert corpus.tokens(rows[1]) == spelt([expected[1]])[0]
