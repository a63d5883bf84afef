"""Large projects, made here by lowering the sizes from which things are kept in pieces."""

import os
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import themery
from tests.store.samples import (
    Fixed,
    assert_same,
    contents,
    make_corpus,
    make_model,
    nudged,
    size_of,
)
from tests.store.small_pieces import keep_in_pieces
from tests.store.test_faults import disk_full_at, flipped, posix
from tests.store.test_revisions import with_topics
from themery import Project, edits
from themery.core.errors import DamagedError, ProjectError
from themery.core.lazy_arrays import held, inserted
from themery.core.parts.common import AssignmentsPart
from themery.core.sizes import SIZES
from themery.models.lsi.part import LoadingsPart
from themery.project.search import search
from themery.store import files, packs


@pytest.fixture(autouse=True)
def _in_pieces(monkeypatch):
    keep_in_pieces(monkeypatch, 2048)


@pytest.fixture
def corpus():
    return make_corpus(n_docs=400)


@pytest.fixture
def reads(monkeypatch):
    """The keys of the pieces that are read."""
    keys, read = [], packs.Pack.read
    monkeypatch.setattr(packs.Pack, "read", lambda pack, key: keys.append(key) or read(pack, key))
    return keys


@pytest.mark.parametrize("passages", [False, True])
def test_everything_comes_back_the_same(tmp_path, passages):
    corpus = make_corpus(n_docs=400, passages=passages)
    model = make_model(corpus)
    cube = np.random.default_rng(0).normal(size=(3, 40, 50))
    model = replace(model, parts=model.parts | {"time": {"cube": cube.T, "periods": [1, 2]}})
    Project.create(tmp_path / "p", corpus, Fixed(model))
    opened = Project.open(tmp_path / "p")
    assert_same(opened.model.shares, model.shares)
    assert_same(opened.model.main_topics, model.main_topics)
    assert_same(opened.model, model)
    assert_same(opened.corpus, corpus)
    themery.load(tmp_path / "p").save(tmp_path / "model")
    assert_same(themery.load(tmp_path / "model"), model)


def test_only_the_pieces_that_are_needed_are_read(project, corpus, model, reads):
    opened = Project.open(project.path)
    _ = opened.model.shares, opened.model.main_topics, opened.model.top_words(0)
    opened.edit(edits.RenameTopic(1, "One"))
    assert opened.undo() and opened.redo() and opened.model.names[1] == "One"
    assert set(reads) == {"starts"}
    reads.clear()
    rows = np.array([399, 3, 399, 4])
    assert_same(opened.model.proportions(rows), model.doc_topic[rows])
    assert reads == ["doc_weights@0", "doc_weights@4"]
    assert_same(opened.corpus.take(rows), corpus.take(rows))
    assert len(reads) < 14 and held(opened.corpus.documents, "texts").loaded is None


def test_random_changes_keep_every_bit(project, monkeypatch):
    monkeypatch.setattr(SIZES, "max_patches", 4)
    rng = np.random.default_rng(2)
    states, head = [project.model], 0
    for step in range(50):
        move = rng.choice(["edit", "edit", "topics", "rename", "undo", "reopen"])
        if move == "undo" and head > 0:
            project.undo()
            head -= 1
        elif move == "reopen":
            project = Project.open(project.path)
        else:
            if move == "rename":
                project.edit(edits.RenameTopic(topic := project.model.topic_ids[0], f"Name {step}"))
                model = replace(states[head], names=states[head].names | {topic: f"Name {step}"})
            else:
                model = nudged(project.model, step)
                if move == "topics":
                    kept = rng.permutation(model.topic_ids)[: rng.integers(4, 8)].tolist()
                    model = with_topics(model, [*kept, 100 + step])
                project.commit(model, {})
            head += 1
            states[head:] = [model]
        again = Project.open(project.path).model
        assert_same(again, states[head])
        assert_same(again.shares, replace(states[head]).shares)


@pytest.mark.parametrize("n_docs", [20, 340, 341, 700])
def test_arrays_may_shrink_and_grow(project, corpus, model, n_docs):
    other = corpus.take(np.arange(n_docs) % 400)
    changed = replace(make_model(other), doc_weights=model.doc_weights[np.arange(n_docs) % 400])
    project.commit(changed, {}, corpus=other)
    opened = Project.open(project.path)
    assert_same(opened.model, changed)
    assert_same(opened.corpus, other)
    opened.undo()
    assert_same(opened.corpus, corpus)


def test_a_loaded_array_changed_in_place_is_still_saved(project):
    opened = Project.open(project.path)
    opened.model.doc_weights[7, 1] = 99
    opened.commit(opened.model, {})
    assert Project.open(project.path).model.doc_weights[7, 1] == 99


@pytest.mark.parametrize("piece_bytes", [1 << 14, 1 << 30])
def test_zeros_take_no_room_and_signs_survive(tmp_path, corpus, monkeypatch, piece_bytes):
    keep_in_pieces(monkeypatch, piece_bytes)
    rng, sizes = np.random.default_rng(0), []
    dense = rng.normal(size=(400, 200)).astype(np.float32)
    sparse = np.where(rng.random(dense.shape) < 0.1, dense, 0)
    sparse[0, :2] = -0.0, 1e-42
    for weights in (dense, sparse):
        model = replace(
            make_model(corpus, 200), doc_weights=weights, parts={"loadings": LoadingsPart()}
        )
        Project.create(tmp_path / "p", corpus, Fixed(model), overwrite=True)
        model.save(tmp_path / "model")
        for path in ("p", "model"):
            assert_same(themery.load(tmp_path / path), model)
        sizes.append([size_of(tmp_path / "p"), (tmp_path / "model").stat().st_size])
    assert np.all(np.subtract(*sizes) > 0.8 * dense.nbytes)


def test_a_damaged_pack_is_named(project, model):
    project.commit(nudged(model, 1), {})
    stored = {p: whole for p, whole in contents(project.path).items() if p.suffix == ".pack"}
    assert len(stored) == 5
    for path, whole in stored.items():
        places = [0, 9, len(whole) // 2, len(whole) - 30, len(whole) - 8, len(whole) - 2]
        for variant in (b"", whole[:-1], whole + b"\0", *(flipped(whole, at) for at in places)):
            path.write_bytes(variant)
            with pytest.raises(DamagedError, match=f"{path.name} is damaged"):
                opened = Project.open(project.path)
                assert_same(opened.model, opened.model)
                assert_same(opened.corpus, opened.corpus)
        path.write_bytes(whole)


def test_a_word_outside_the_vocabulary_never_reaches_a_kernel(tmp_path, corpus, model):
    corpus.words[5] = 300
    Project.create(tmp_path / "p", corpus, Fixed(model))
    with pytest.raises(DamagedError):
        _ = Project.open(tmp_path / "p").corpus.words


def test_what_is_in_hand_outlives_a_new_fit(project, corpus, model):
    opened = Project.open(project.path)
    old_model, old_corpus = opened.model, opened.corpus
    other = make_corpus(seed=5)
    Project.create(project.path, other, Fixed(make_model(other)), overwrite=True)
    assert_same(old_model, model)
    assert_same(old_corpus, corpus)


def test_a_copy_needs_nothing_of_its_source(project, corpus, model, tmp_path):
    opened = Project.open(project.path)
    Project.create(tmp_path / "copy", opened.corpus, Fixed(opened.model))
    shutil.rmtree(project.path, ignore_errors=True)
    assert_same(Project.open(tmp_path / "copy").corpus, corpus)
    assert_same(Project.open(tmp_path / "copy").model, model)


def test_a_file_that_cannot_be_replaced_will_do_if_it_is_whole(project, corpus, model, monkeypatch):
    def as_on_windows(drafts, publish=files.publish):
        if any(path.suffix == ".pack" and path.exists() for path in drafts):
            raise PermissionError(13, "It is in use")
        publish(drafts)

    monkeypatch.setattr(files, "publish", as_on_windows)
    Project.create(project.path, corpus, Fixed(model), overwrite=True)
    next(project.path.glob("data/*.pack")).write_bytes(b"rubbish")
    with pytest.raises(ProjectError, match="in use"):
        Project.create(project.path, corpus, Fixed(model), overwrite=True)


@posix
def test_a_full_disk_changes_nothing(project, model):
    with pytest.raises(ProjectError, match="Cannot"), disk_full_at(3000):
        project.commit(nudged(model, 1, tokens=0.9), {})
    assert_same(Project.open(project.path).model, model)
    assert project.commit(nudged(model, 1), {}) == 2


def test_rows_of_a_stored_column(project, corpus):
    stored = held(Project.open(project.path).corpus.documents, "metadata")
    assert len(stored.starts) > 4
    for rows in (slice(0, 0), slice(400, 400), slice(63, 200), slice(-3, None), slice(9, 2, -2)):
        assert_frame_equal(stored[rows], corpus.metadata[rows])
    assert_frame_equal(pl.concat(stored.pieces()), corpus.metadata)
    with pytest.raises(IndexError):
        stored[np.array([400])]


def test_forgetting_leaves_one_whole_revision(project, corpus, model):
    project.commit(nudged(model, 1), {})
    before = size_of(project.path / "data")
    opened = Project.open(project.path)
    assert opened.commit(opened.model, {}, forget=True) == 3
    assert [entry.number for entry in opened.history()] == [3]
    assert size_of(project.path / "data") <= before or os.name == "nt"  # It keeps what is open.
    assert_same(Project.open(project.path).model, nudged(model, 1))
    assert_same(Project.open(project.path).corpus, corpus)


@pytest.mark.parametrize("reopened", [False, True])
def test_many_additions_keep_few_files_open(tmp_path, monkeypatch, reopened):
    monkeypatch.setattr(SIZES, "max_packs", 3)
    texts = [f"Report {row} on apples, pears and plums" for row in range(212)]
    first = themery.read(texts[:200], language="en", max_share=1.0)
    project = Project.create(tmp_path / "p", first, themery.LDA(2, max_sweeps=2, n_jobs=1))
    (original,) = project.store.snapshot.record["documents"]["files"]["texts"]
    project = Project.open(project.path)
    for text in texts[200:]:
        project = Project.open(project.path) if reopened else project
        project.add([text], n_jobs=1)
        names = project.store.snapshot.record["documents"]["files"]["texts"]
        assert len(names) <= 3 and names[0] == original
    assert Project.open(project.path).corpus.documents.texts.to_list() == texts
    assert search(project, "207").total == 1
    project.undo(), project.undo()
    assert project.corpus.documents.texts.to_list() == texts[:-2]


@posix
def test_reading_leaves_alone_the_position_that_forked_processes_share(project, model):
    stored = held(Project.open(project.path).model, "doc_weights")
    assert_same(stored[:], model.doc_weights)
    assert [pack._file.tell() for pack in stored._steps] == [0]


def test_rows_are_chosen_alike_on_disk_and_in_memory(project, model):
    for either in (Project.open(project.path).model, model):
        for rows in ([], [-1, 3], np.arange(400) % 7 == 0, slice(None, None, -9)):
            assert_same(either.weights_of(rows), model.doc_weights[rows])
        for rows in ([-401], [400], [True, False]):
            with pytest.raises(IndexError):
                either.proportions(rows)


def test_inserted_tokens_cost_only_themselves(tmp_path, corpus, reads):
    model = make_model(corpus)
    path = Project.create(tmp_path / "p", corpus, Fixed(model)).path
    expected, rng = model.assignments.topics, np.random.default_rng(0)
    for n_last in (0, 3, 2500):
        project, size = Project.open(path), size_of(path / "data")
        stored = project.model.assignments.stored["topics"]
        places = np.sort([0, 0, 1024, *rng.integers(len(stored), size=5), *[len(stored)] * n_last])
        values = rng.integers(6, size=len(places)).astype(np.uint16)
        longer = inserted(stored, places, values)
        reads.clear()
        project.commit(project.model.with_parts(AssignmentsPart(topics=longer, beta=0.01)), {})
        assert not [key for key in reads if "topics" in key]
        assert size_of(path / "data") - size < values.nbytes + expected.nbytes / 4
        expected = np.insert(expected, places, values)
        assert_same(longer.whole(), expected)
        assert_same(Project.open(path).model.assignments.topics, expected)

        project = Project.open(path)
        project.commit(edited := nudged(project.model, n_last), {})
        expected = edited.assignments.topics
        assert_same(Project.open(path).model.assignments.topics, expected)
    shorter = AssignmentsPart(topics=expected[:-3000], beta=0.01)
    project.commit(project.model.with_parts(shorter), {})
    assert_same(Project.open(path).model.assignments.topics, expected[:-3000])
