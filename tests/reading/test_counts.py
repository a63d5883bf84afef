import os

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tests.reading.samples import contents, seeded
from themery.core.arrays import offsets_of
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import InputError, ProjectError, ThemeryError
from themery.core.vocabulary import Vocabulary
from themery.reading import read_input, write_counts

WORDS = ["tea", "café", "中文", "unused"]
COUNTS = [[2, 0, 1, 0], [0, 0, 0, 0], [0, 3, 0, 0]]
MARKET = "%%MatrixMarket matrix coordinate real general\n"
WRITTEN = {
    "lda-c": "2 0:2 2:1\n0\n1 1:3\n",
    "uci": "3\n4\n3\n1 1 2\n1 3 1\n3 2 3\n",
    "matrix-market": MARKET + "3 4 3\n1 1 2\n1 3 1\n3 2 3\n",
}


def corpus_of(counts, words=WORDS, documents=None, languages=None):
    counts = np.array(counts)
    tokens = np.concatenate([np.repeat(np.arange(len(row), dtype=np.int32), row) for row in counts])
    vocabulary = Vocabulary(words[: counts.shape[1]], languages)
    documents = documents or Documents.numbered(len(counts))
    return Corpus(vocabulary, tokens, offsets_of(counts.sum(axis=1)), documents)


@pytest.mark.parametrize("format", WRITTEN)
def test_each_format_is_written_as_specified(tmp_path, format):
    counts, words = write_counts(corpus_of(COUNTS), tmp_path / "out.dat", format)
    assert counts.read_text("utf-8") == WRITTEN[format]
    assert words.read_text("utf-8").split() == WORDS
    assert sorted(tmp_path.iterdir()) == [counts, words]


@pytest.mark.parametrize("format", WRITTEN)
@pytest.mark.parametrize(
    ("name", "beside"), [("ap.dat", "vocab.txt"), ("docword.kos.txt", "vocab.kos.txt")]
)
def test_each_format_is_recognised_with_its_vocabulary(saved, format, name, beside):
    saved("\r\n".join(WORDS) + "\r\n\r\n", beside)
    reading = read_input(saved(WRITTEN[format].replace("\n", "\r\n").rstrip(), name))
    assert (reading.counts.toarray().tolist(), reading.vocabulary) == (COUNTS, WORDS)
    assert (len(reading.documents), reading.documents.texts) == (3, None)


@seeded
@given(
    arrays(np.int64, array_shapes(min_dims=2, max_dims=2, max_side=4), elements=st.integers(0, 3)),
    st.sampled_from(list(WRITTEN)),
    st.sampled_from(["out", "out.gz"]),
)
def test_any_counts_come_back(tmp_path_factory, counts, format, name):
    path = tmp_path_factory.mktemp("counts") / name
    write_counts(corpus_of(counts), path, format)
    assert read_input(path, format=format).counts.toarray().tolist() == counts.tolist()


@seeded
@given(st.sampled_from(list(WRITTEN)), st.integers(0, 99), st.text("0129-.:e x\n", max_size=3))
def test_any_damage_gives_valid_counts_or_a_clear_error(saved, format, back, damage):
    whole = WRITTEN[format]
    at = len(whole) - 1 - back % min(len(whole), 26)
    path = saved(whole[:at] + damage + whole[at + 1 :], "a.dat")
    try:
        counts = read_input(path, format=format, vocabulary=WORDS).counts
    except ThemeryError as error:
        assert "a.dat" in str(error)
    else:
        counts.check_format()
        assert counts.shape[1] == 4 and (counts.data > 0).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 0:2\n3 0:1 1:1\n", "Line 2 .* not LDA-C"),
        ("1 9:2\n", "counts 10 words, but the vocabulary has 4"),
        ("3\n4\n3\n1 1 2\n", "states 3 entries but has 1"),
        ("3\n4\n1\n0 1 2\n", "document number outside 1 to 3"),
        (MARKET + "3 4 1\n1 1 0.25\n", "0.25, which is not a count"),
        (MARKET + "3 4 2\n1 1 1\n", "not a whole Matrix Market file"),
    ],
)
def test_a_fault_is_named(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_input(saved(content, "a.dat"), vocabulary=saved("\n".join(WORDS), "words"))


def test_only_its_own_vocabulary_may_be_longer_than_a_uci_file_states(saved):
    path = saved(WRITTEN["uci"].replace("4", "3"), "a.uci")
    saved("\n".join(WORDS), "vocab.txt")
    with pytest.raises(InputError, match="counts 3 words"):
        read_input(path)
    saved("\n".join(WORDS), "a.uci.vocab")
    assert read_input(path).counts.toarray().tolist() == COUNTS


def test_a_missing_vocabulary_is_asked_for(saved):
    with pytest.raises(InputError, match="vocabulary="):
        read_input(saved(WRITTEN["uci"], "a.dat"))


def test_words_by_documents_is_turned_round(saved):
    reading = read_input(saved(MARKET + "4 3 3\n1 1 2\n3 1 1\n2 3 3\n", "a.mtx"), vocabulary=WORDS)
    assert reading.counts.toarray().tolist() == COUNTS


def test_mallet_text_keeps_ids_labels_and_blank_documents(tmp_path):
    documents = Documents(
        pl.Series(["a b", "007", "c"]), metadata=pl.DataFrame({"label": ["x", None, "y"]})
    )
    [path] = write_counts(corpus_of(COUNTS, documents=documents), tmp_path / "out.txt", "mallet")
    expected = (
        ["a_b", "007", "c"],
        ["tea tea 中文", "", "café café café"],
        {"label": ["x", "X", "y"]},
    )
    assert contents(read_input(path, format="mallet")) == expected


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_mallet_text_is_recognised(saved, gap):
    path = saved("".join(f"doc{n}{gap}en{gap}some words, here\n" for n in range(20)), "a.txt")
    ids, texts, metadata = contents(read_input(path))
    assert (ids[19], texts[19], metadata["label"][19]) == ("doc19", "some words, here", "en")


def test_words_stay_distinct_and_on_one_line(tmp_path):
    corpus = corpus_of(COUNTS, ["chat", "chat", "a\nb", "a b"], languages=["en", "fr", "en", "en"])
    write_counts(corpus, tmp_path / "out", "uci")
    assert read_input(tmp_path / "out").vocabulary == ["chat@en", "chat@fr", "a_b@en", "a_b@en_"]


def test_only_its_own_vocabulary_is_overwritten(saved, tmp_path):
    side, path = saved("my notes", "out.vocab"), tmp_path / "out"
    with pytest.raises(ProjectError, match=r"would overwrite .*out.vocab"):
        write_counts(corpus_of(COUNTS), path, "uci")
    assert list(tmp_path.iterdir()) == [side] and side.read_text() == "my notes"
    side.unlink()
    write_counts(corpus_of(COUNTS), path, "uci")
    write_counts(corpus_of([[1, 1]], ["new", "words"]), path, "lda-c", overwrite=True)
    assert read_input(path).vocabulary == ["new", "words"]


@pytest.mark.parametrize(
    ("step", "failing_call"), [("fsync", 1), ("fsync", 2), *(("replace", n) for n in (1, 2, 3, 4))]
)
def test_a_failed_write_leaves_the_old_files(tmp_path, monkeypatch, step, failing_call):
    write_counts(corpus_of(COUNTS), tmp_path / "out", "uci")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    real, calls = getattr(os, step), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise OSError(28, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, step, failing)
    with pytest.raises(ProjectError, match="No space left"):
        write_counts(corpus_of([[1, 1]], ["new", "words"]), tmp_path / "out", "uci", overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions, links and pipes")
def test_a_private_file_a_link_and_a_pipe_stay_what_they_are(tmp_path):
    corpus = Corpus.from_tokens([["red", "fox"]])
    private, link, pipe = (tmp_path / name for name in ("private", "link", "pipe"))
    private.touch(0o600)
    link.symlink_to(private)
    write_counts(corpus, link, "mallet")
    assert link.is_symlink() and "red fox" in private.read_text()
    assert private.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe)
    with pytest.raises(ProjectError, match="not a file"):
        write_counts(corpus, pipe, "mallet")
