"""The scanner and the passes over tokens, against plain Python."""

import re
import subprocess
import sys
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from themery.core.sizes import SIZES
from themery.kernels.text_scanning import PADDING, PieceTable, find_edges, number_pieces
from themery.text.tokens import whitespace_split
from themery.text.tokens.token_ids import TokenIds

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
# Long shared beginnings and zero bytes are what a comparison by eight bytes could miss.
fragments = st.sampled_from([*" \n\r\t\0\u00a0aé𠮷", "abcdefg", "abcdefgh", "abcdefghabcdefgh"])
texts = st.lists(st.lists(fragments, max_size=30).map("".join), max_size=12)
documents = st.lists(st.lists(st.sampled_from("abcd"), max_size=10), min_size=1, max_size=6)


def split_by_hand(text):
    return re.findall("[^ \n\r\t]+", text)


@seeded
@given(texts)
def test_pieces_match_a_plain_split_however_they_are_shared_out(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SIZES, "tokenize_task_bytes", 20)
        patch.setattr(SIZES, "split_batch_bytes", 60)
        found = whitespace_split.pieces_of(pl.Series(texts, dtype=pl.String))
    assert [row for own in found for row in own.lists().to_list()] == [*map(split_by_hand, texts)]
    assert found[0].words.is_unique().all()


def test_the_table_grows_within_one_text():
    words = [f"{number:x}" for number in range(30_000)] * 2 + ["x" * 100_000]
    (found,) = whitespace_split.pieces_of(pl.Series([" ".join(words)]))
    assert found.lists().to_list() == [words]
    assert len(found.words) == 30_001


def test_pieces_with_the_same_hash_stay_apart():
    # With a key of zero the hash ignores length, so leading zero bytes do not change it.
    words = [b"\0" * zeros + b"a" for zeros in range(8)] * 2
    text = np.frombuffer(b" ".join(words) + b" " * PADDING, np.uint8)
    edges, ids = np.empty(len(text), np.int64), np.empty(len(words), np.int32)
    slots, spellings = np.full(16, -1, np.int32), np.empty(len(text), np.uint8)
    table = PieceTable(slots, spellings, np.zeros(9, np.int64), np.zeros(1, np.uint64))
    assert number_pieces(text, edges[: find_edges(text, edges)], table, 0, ids) == (16, 8)
    assert ids.tolist() == [*range(8)] * 2


@seeded
@given(documents, st.sets(st.sampled_from("abcd")), st.sets(st.sampled_from("abcd")))
def test_dropping_twice_remembers_every_gap(documents, first, second):
    left = TokenIds.of(pl.Series(documents, dtype=pl.List(pl.String)))
    for dropped in (first, second):
        left = left.keep_words(np.array([word not in dropped for word in left.words], bool))
    gone = first | second
    assert left.lists().to_list() == [[w for w in row if w not in gone] for row in documents]
    assert left.follows.tolist() == [
        place > 0 and row[place - 1] not in gone
        for row in documents
        for place, word in enumerate(row)
        if word not in gone
    ]


@seeded
@given(documents)
def test_counts_in_chosen_rows(documents):
    whole = TokenIds.of(pl.Series(documents, dtype=pl.List(pl.String)))
    tokens, rows = whole.counts_in(np.arange(len(documents)) % 2 == 0)
    expected = Counter(word for row in documents[::2] for word in row)
    assert tokens.tolist() == [expected[word] for word in whole.words]
    assert rows.tolist() == [sum(word in row for row in documents[::2]) for word in whole.words]


def test_importing_loads_no_numba():
    script = "import sys, themery.text; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"False"
