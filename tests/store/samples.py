"""Small models and corpora, made without reading text or fitting."""

from dataclasses import fields, replace
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal, assert_series_equal

from themery.core.arrays import offsets_of
from themery.core.corpus import Corpus
from themery.core.documents import Documents, Parents
from themery.core.model import TopicModel
from themery.core.parts import Part
from themery.core.vocabulary import Vocabulary


def make_corpus(n_docs=120, n_words=300, length=30, seed=0, passages=False):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 2 * length, n_docs)
    lengths[1] = 0
    metadata = pl.DataFrame(
        {
            "day": [None, *[date(2020, 1, 1 + row % 28) for row in range(1, n_docs)]],
            "moment": [datetime(2021, 5, 1, 12, tzinfo=UTC)] * n_docs,
            "party": pl.Series(rng.choice(["左", "right"], n_docs), dtype=pl.Categorical),
            "score": rng.random(n_docs),
        }
    )
    documents = Documents(
        pl.Series("id", [f"{row:03}" for row in range(n_docs)]),
        pl.Series("text", [f"Text {row} of seed {seed}, é\x00" for row in range(n_docs)]),
        metadata,
        pl.Series("language", ["en"] * n_docs),
        {"text": ["text"], "date": ["day"]},
    )
    rows = np.arange(n_docs) // 2
    parents = Parents(documents.take(np.arange(0, n_docs, 2)), rows, np.arange(n_docs) % 2 * 5)
    return Corpus(
        Vocabulary(f"wörd{word}" for word in range(n_words)),
        rng.integers(0, n_words, lengths.sum(), dtype=np.int32),
        offsets_of(lengths),
        documents,
        parents if passages else None,
        {"stop_words": ["the", "的"]},
        ("A note.",),
    )


def make_model(corpus, n_topics=6, seed=0):
    rng = np.random.default_rng(seed)
    topics = rng.integers(0, n_topics, len(corpus.words), dtype=np.uint16)
    word_weights = np.full((n_topics, len(corpus.vocabulary)), 0.01, np.float32)
    doc_weights = np.zeros((len(corpus), n_topics), np.float32)
    np.add.at(word_weights, (topics, corpus.words), 1)
    np.add.at(doc_weights, (corpus.token_rows(), topics), 1)
    return TopicModel(
        corpus.vocabulary,
        list(range(n_topics)),
        word_weights,
        doc_weights,
        np.full(n_topics, 0.1),
        corpus.lengths,
        corpus.word_counts,
        "lda",
        {"n_components": n_topics, "tol": None},
        corpus.recipe,
        {2: "Health"},
        {"assignments": {"topics": topics}, "fit": {"sweeps": 9, "converged": True}},
    )


class Fixed:
    """An estimator whose result is known beforehand."""

    def __init__(self, model):
        self.model_ = model

    def prepared(self, corpus, monitor):
        return corpus

    def fit(self, corpus, monitor):
        return self


def nudged(model, seed, tokens=0.02, docs=10, words=40):
    """The model with a few assignments, document rows and word weights changed."""
    rng = np.random.default_rng(seed)
    topics = model.parts["assignments"]["topics"].copy()
    topics[rng.integers(0, len(topics), int(tokens * len(topics)))] = 1000 + seed
    word_weights, doc_weights = model.word_weights.copy(), model.doc_weights.copy()
    word_weights.flat[rng.integers(0, word_weights.size, words)] = rng.random(words)
    rows = rng.choice(len(doc_weights), docs, replace=False)
    doc_weights[rows] = rng.random((docs, model.n_topics))
    parts = model.parts | {"assignments": {"topics": topics}}
    return replace(model, word_weights=word_weights, doc_weights=doc_weights, parts=parts)


def assert_same(one, other):
    """Equal bit for bit, through every field."""
    one, other = (dict(each) if isinstance(each, Part) else each for each in (one, other))
    assert type(one) is type(other)
    if isinstance(one, TopicModel | Corpus | Documents | Parents):
        for field in fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, dict):
        assert one.keys() == other.keys()
        for key in one:
            assert_same(one[key], other[key])
    elif isinstance(one, np.ndarray):
        assert (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())
    elif isinstance(one, pl.Series):
        assert_series_equal(one, other, check_exact=True)
    elif isinstance(one, pl.DataFrame):
        assert_frame_equal(one, other, check_exact=True)
    else:
        assert one == other


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
