"""Batches so small, and memory so short, that a few kilobytes go the way of an archive."""

import numpy as np
from polars.testing import assert_frame_equal, assert_series_equal

from themery.core.sizes import SIZES


def fill_memory(monkeypatch):
    monkeypatch.setattr(SIZES, "always_in_memory_bytes", 0)
    monkeypatch.setenv("THEMERY_MEMORY", "0KB")
    monkeypatch.setattr(SIZES, "text_bytes_in_memory", 0)
    monkeypatch.setattr(SIZES, "pipe_bytes_in_memory", 100)


def shrink_batches(monkeypatch, size):
    """`size` is in bytes of text."""
    for module, name, value in (
        (SIZES, "text_batch_bytes", size),
        (SIZES, "shard_bytes", size),
        (SIZES, "json_window_characters", size),
        (SIZES, "split_batch_bytes", size // 2),
        (SIZES, "tokenize_part_bytes", 2 * size),
        (SIZES, "tokenize_task_tokens", max(1, size // 300)),
        (SIZES, "corpus_batch_tokens", size // 10),
    ):
        monkeypatch.setattr(module, name, value)


def sample_phrases(monkeypatch):
    """Learn phrases from a part of the documents, as from a large corpus."""
    monkeypatch.setattr(SIZES, "phrase_sample_tokens", 10_000)
    monkeypatch.setattr(SIZES, "phrase_sample_min_rows", 10)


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
