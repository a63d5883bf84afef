"""Batches so small, and memory so short, that a few kilobytes go the way of an archive."""

import numpy as np
from polars.testing import assert_frame_equal, assert_series_equal

from themery.core import corpus
from themery.reading import sharing, streams
from themery.reading.tables import json
from themery.runtime import mmap, mmap_strings
from themery.text import apply_recipe, phrases, token_ids, whitespace_split


def fill_memory(monkeypatch):
    monkeypatch.setattr(mmap, "_ALWAYS_FITS", 0)
    monkeypatch.setenv("THEMERY_MEMORY", "0KB")
    monkeypatch.setattr(mmap_strings, "BYTES_HELD", 0)
    monkeypatch.setattr(streams, "_COPIED_IN_MEMORY", 100)


def shrink_batches(monkeypatch, size):
    """`size` is in bytes of text."""
    for module, name, value in (
        (mmap_strings, "BATCH_BYTES", size),
        (sharing, "SHARD_BYTES", size),
        (json, "WINDOW_CHARACTERS", size),
        (whitespace_split, "BYTES_AT_ONCE", size // 2),
        (apply_recipe, "BYTES_CUT_AT_ONCE", 2 * size),
        (token_ids, "BATCH_TOKENS", max(1, size // 300)),
        (corpus, "BATCH_TOKENS", size // 10),
    ):
        monkeypatch.setattr(module, name, value)


def sample_phrases(monkeypatch):
    """Learn phrases from a part of the documents, as from a large corpus."""
    monkeypatch.setattr(phrases, "_TOKENS_SAMPLED", 10_000)
    monkeypatch.setattr(phrases, "_FEWEST_SAMPLED", 10)


def assert_same_documents(found, expected):
    assert found.columns == expected.columns
    assert_frame_equal(found.metadata, expected.metadata)
    for name in ("ids", "texts", "languages"):
        ours, theirs = getattr(found, name), getattr(expected, name)
        assert (ours is None) == (theirs is None)
        if ours is not None:
            assert_series_equal(ours, theirs)


def assert_same_corpus(found, expected):
    assert found.vocabulary == expected.vocabulary
    assert (found.recipe, found.notes) == (expected.recipe, expected.notes)
    assert np.array_equal(found.words, expected.words)
    assert np.array_equal(found.offsets, expected.offsets)
    assert_same_documents(found.documents, expected.documents)
    assert (found.parents is None) == (expected.parents is None)
    if found.parents:
        assert np.array_equal(found.parents.rows, expected.parents.rows)
        assert np.array_equal(found.parents.starts, expected.parents.starts)
        assert_same_documents(found.parents.documents, expected.parents.documents)
