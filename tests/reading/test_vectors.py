"""Vectors that a user brings stay with their documents."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import themery
from themery.core.errors import InputError

TEXTS = ["red fox den", "tax law court", "", "fox den cub", "law court tax"]
VECTORS = np.arange(15, dtype=np.float32).reshape(5, 3) / 4


def read(source, **options):
    return themery.read(source, min_docs=1, language="en", **options)


def test_every_way_of_giving_them_agrees(tmp_path):
    frame = pl.DataFrame({"body": TEXTS, "Embedding": VECTORS.tolist(), "year": range(5)})
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ndjson(tmp_path / "a.jsonl")
    frame.with_columns(Embedding=pl.Series(map(str, VECTORS))).write_csv(tmp_path / "a.csv")
    np.save(tmp_path / "v.npy", VECTORS.astype(np.float64))
    pandas = frame.select("body").to_dict(as_series=False) | {"embedding": list(VECTORS)}
    corpora = [
        *(read(tmp_path / f"a.{end}", vectors="embedding") for end in ("parquet", "jsonl", "csv")),
        read(pytest.importorskip("pandas").DataFrame(pandas), vectors="embedding"),
        read(TEXTS, vectors=str(tmp_path / "v.npy")),
        themery.Corpus.from_texts(TEXTS, vectors=VECTORS.tolist()),
    ]
    for corpus in corpora:
        assert_array_equal(corpus.vectors, VECTORS)
        assert corpus.documents.texts.to_list() == TEXTS
        assert "Embedding" not in corpus.metadata


def test_they_follow_chosen_rows_and_passages():
    frame = pl.DataFrame({"body": TEXTS, "size": range(5)})
    assert_array_equal(read(frame, vectors=VECTORS, where="size >= 3").vectors, VECTORS[3:])
    corpus = read(frame, vectors=VECTORS)
    assert_array_equal(corpus.take([4, 0]).vectors, VECTORS[[4, 0]])
    assert corpus.with_vectors(None).vectors is None
    cut = read([text * 30 for text in TEXTS], vectors=VECTORS, split=20)
    assert len(cut) > 5
    assert_array_equal(cut.vectors, VECTORS[cut.parents.rows])


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (VECTORS[:4], "4 vectors for 5 documents"),
        (VECTORS[:, 0], "must be numbers"),
        ([[1, 2], [3], [4], [5], [6]], "equally many"),
        (np.where(VECTORS == 1, np.nan, VECTORS), "number 2 has a missing"),
        ("absent.npy", "Cannot read 'absent.npy'"),
        ("words", "'words' does not hold vectors"),
    ],
)
def test_bad_vectors_are_refused(vectors, message):
    with pytest.raises(InputError, match=message):
        read(pl.DataFrame({"body": TEXTS, "words": TEXTS}), vectors=vectors)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "v.npy", np.array([{}] * 5, object))
    with pytest.raises(InputError, match="not an array of numbers"):
        read(TEXTS, vectors=tmp_path / "v.npy")
