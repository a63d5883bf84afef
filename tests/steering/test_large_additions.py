"""Documents that join a large corpus are sampled apart from it, to the same effect."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.store.samples import assert_same
from tests.store.small_pieces import keep_in_pieces
from tests.themed import themed_frame
from themery import LDA, NeighbourLDA, Project, edits, read
from themery.core.errors import InputError
from themery.core.sizes import SIZES
from themery.inference.gibbs.chain import UNASSIGNED


@pytest.fixture
def project(tmp_path, monkeypatch):
    keep_in_pieces(monkeypatch, 2048)
    monkeypatch.setattr(SIZES, "add_whole_corpus_tokens", 0)
    frame = themed_frame().select("id", "text")
    is_odd = pl.col("id").is_in(["doc004", "doc050"])
    frame = frame.with_columns(pl.when(is_odd).then(pl.col("text") + " zebra").otherwise("text"))
    corpus = read(frame, min_docs=3, language="en")
    Project.create(tmp_path / "p", corpus, NeighbourLDA(3, n_jobs=1))
    return Project.open(tmp_path / "p")


def more(project, name):
    """Twelve texts that have a new word, and then a copy of an old one."""
    texts = project.corpus.documents.take(np.arange(10, 22)).texts
    texts = [" ".join(["zebra", name, *sorted(text.split())]) for text in texts]
    texts.append(project.corpus.documents.take(np.array([7])).texts[0])
    return pl.DataFrame({"id": [f"{name}{n}" for n in range(len(texts))], "text": texts})


def test_they_end_as_if_the_whole_corpus_had_been_sampled(project, monkeypatch):
    topic = int(project.model.main_topics[7])
    project.edit(edits.RemoveDocument(topic, "doc007"))
    project.edit(edits.AddWord(0, project.model.top_words(1)[5]))
    project.edit(edits.MustLink(project.model.top_words(2)[:2]))
    project.edit(edits.CannotLink(project.model.top_words(1)[:2]))
    new, n_old = more(project, "okapi"), len(project.corpus)
    apart = project.add(new)
    assert_same(project.model, apart.model)
    assert_same(project.corpus, apart.corpus)
    project.undo()
    monkeypatch.setattr(SIZES, "add_whole_corpus_tokens", 10**9)
    whole = project.add(new)

    assert "zebra" in apart.corpus.tokens(4)
    assert_same(apart.corpus, whole.corpus)
    ours, theirs = apart.model, whole.model
    assert ours.document_bans == theirs.document_bans == [(topic, 7), (topic, n_old + 12)]
    assert [n_old + 12, 7] in ours.assignments.copies.tolist()
    assert_array_equal(ours.assignments.copies, theirs.assignments.copies)
    assert_array_equal(*(each.assignments.topics == UNASSIGNED for each in (ours, theirs)))
    assert np.mean(ours.assignments.topics == theirs.assignments.topics) > 0.99
    assert_array_equal(ours.word_counts, apart.corpus.word_counts)
    assert_array_equal(ours.doc_lengths, theirs.doc_lengths)
    assert_allclose(ours.word_weights.sum(axis=0), theirs.word_weights.sum(axis=0), rtol=0.02)
    assert_allclose(ours.doc_topic, theirs.doc_topic, atol=0.03)


def test_old_tokens_are_not_written_again(project):
    for name in ("okapi", "tapir"):
        n_tokens = project.corpus.n_tokens
        project.add(more(project, name))
        pack = project.path / "data" / project.store.snapshot.record["corpus"]["pack"]
        assert pack.stat().st_size < 4 * (project.corpus.n_tokens - n_tokens) + 1500 < 2 * n_tokens
    change = project.edit(edits.StopWord("tapir"))
    assert_same(Project.open(project.path).model, change.model)


@pytest.mark.parametrize("split", [False, 8])
def test_a_file_with_no_ids_is_not_added_twice(split, tmp_path, monkeypatch):
    keep_in_pieces(monkeypatch, 2048)
    monkeypatch.setattr(SIZES, "add_whole_corpus_tokens", 0)
    texts = themed_frame()["text"].to_list()
    corpus = read(texts[:80], language="en", split=split)
    Project.create(tmp_path / "p", corpus, LDA(3, max_sweeps=20, n_jobs=1))
    project = Project.open(tmp_path / "p")
    assert project.add(texts[80:]).n_documents == len(texts) - 80
    with pytest.raises(InputError, match="already has"):
        project.add(texts[80:])
