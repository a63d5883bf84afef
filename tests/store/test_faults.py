import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from tests.store.samples import Fixed, assert_same, contents, make_corpus, make_model, nudged
from themery import Project
from themery.core.errors import DamagedError, ProjectError
from themery.store import BusyError, StaleError, database

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


def killed_copies(start, write):
    folder = start.parent / "killed"
    shutil.copytree(start, folder / "start")
    command = [sys.executable, "-m", "tests.store.killed", folder, write]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    return sorted(folder.glob("[0-9]*"), key=lambda path: int(path.name))


@posix
@pytest.mark.parametrize("write", ["commit", "overwrite"])
def test_kill_at_any_step_leaves_the_old_state_or_the_new(project, corpus, model, write):
    new_corpus = corpus if write == "commit" else make_corpus(seed=1)
    new_model = nudged(model, 1) if write == "commit" else make_model(new_corpus)
    outcomes = []
    for path in killed_copies(project.path, write):
        opened = Project.open(path)
        is_new = opened.model.word_weights.tobytes() != model.word_weights.tobytes()
        assert_same(opened.model, new_model if is_new else model)
        assert_same(opened.corpus, new_corpus if is_new else corpus)
        opened.commit(opened.model, {})  # No lock is left, and the litter goes.
        assert not list(path.rglob(".*"))
        outcomes.append(is_new)
    assert outcomes == sorted(outcomes) and outcomes.count(False) > 5 and outcomes[-1]


@posix
def test_kill_inside_a_transaction_is_rolled_back(project):
    copies = killed_copies(project.path, "table")
    assert (copies[-2] / "project.sqlite").stat().st_size > 1_000_000
    # A new fit over a half-written database must not inherit its journal.
    other = shutil.copytree(copies[-2], project.path.parent / "other")
    Project.create(other, project.corpus, Fixed(project.model), overwrite=True)
    assert_same(Project.open(other).model, project.model)
    for path in copies:
        with Project.open(path).store.reading() as tables:
            assert len(tables.rows("notes")) == (2 if path == copies[-1] else 0)


@contextmanager
def disk_full_at(size):
    """The system refuses to write any file past this size."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@posix
@pytest.mark.parametrize("size", [0, 500, 6000, 40_000])
def test_a_full_disk_changes_nothing(project, corpus, model, tmp_path, size):
    texts = corpus.documents.texts.map_elements(lambda _: os.urandom(400).hex())
    wordy = replace(corpus, documents=replace(corpus.documents, texts=texts))
    for write in (
        lambda: project.commit(nudged(model, 1), {"long": "x" * 50_000}),
        lambda: Project.create(project.path, wordy, Fixed(model), overwrite=True),
        lambda: Project.create(tmp_path / "new", wordy, Fixed(model)),
    ):
        with pytest.raises(ProjectError, match="Cannot") as caught, disk_full_at(size):
            write()
        assert not isinstance(caught.value, DamagedError)
        for opened in (project, Project.open(project.path)):
            assert_same(opened.model, model)
            assert_same(opened.corpus, corpus)
    assert not (tmp_path / "new").exists()
    assert project.commit(nudged(model, 1), {}) == 2


@posix
def test_a_full_disk_keeps_the_saved_model(model, tmp_path):
    model.save(tmp_path / "model")
    before = contents(tmp_path)
    with pytest.raises(ProjectError, match="Cannot write"), disk_full_at(1000):
        nudged(model, 1).save(tmp_path / "model")
    assert contents(tmp_path) == before


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 1 << place % 8]) + content[place + 1 :]


def test_every_damaged_data_file_is_named(project, model):
    project.commit(nudged(model, 1), {})
    for path, whole in contents(project.path / "data").items():
        for variant in (b"", whole[:-1], flipped(whole, 9), flipped(whole, len(whole) // 2)):
            path.write_bytes(variant)
            with pytest.raises(DamagedError, match=f"{path.name} is damaged"):
                opened = Project.open(project.path)
                _ = opened.model, opened.corpus
        path.write_bytes(whole)


def test_a_damaged_database_is_named_and_never_changes_a_result(project, model):
    def everything():
        opened = Project.open(project.path)
        with opened.store.reading() as tables:
            return opened.store.snapshot.record, opened.history(), dict(tables.rows("labels"))

    project.commit(nudged(model, 1), {"action": "edit"})
    with project.store.writing() as tables:
        for row in range(20):
            tables.put("labels", row, f"label {row}")
    expected = everything()
    path = project.path / "project.sqlite"
    whole = path.read_bytes()
    used = [place for place, byte in enumerate(whole) if byte]
    headers = [page + place for page in range(0, len(whole), 4096) for place in range(24)]
    variants = [whole[:size] for size in (0, 50, 4096, len(whole) - 4096, len(whole) - 100)]
    variants += [flipped(whole, place) for place in (*range(120), *headers, *used[::7])]
    refused = 0
    for variant in variants:
        path.write_bytes(variant)
        try:
            assert everything() == expected
        except DamagedError as error:
            assert "project.sqlite is damaged" in str(error)
            refused += 1
    assert refused > len(variants) / 2


def test_a_damaged_project_can_be_fitted_again(project, corpus, model):
    for path in contents(project.path):
        if path.stat().st_size:
            path.write_bytes(b"rubbish")
    Project.create(project.path, corpus, Fixed(model), overwrite=True)
    assert_same(Project.open(project.path).corpus, corpus)


def test_a_moved_project_works(project, corpus, model, tmp_path):
    moved = Project.open(project.path.rename(tmp_path / "elsewhere"))
    moved.commit(nudged(model, 1), {})
    moved.undo()
    assert_same(moved.model, model)
    assert_same(moved.corpus, corpus)


def test_writers_at_once_lose_nothing(project):
    def add_ten(writer):
        opened, done = Project.open(project.path), 0
        while done < 10:
            names = opened.model.names | {writer * 10 + done: "named"}
            try:
                opened.commit(replace(opened.model, names=names), {})
                done += 1
            except StaleError:
                opened.refresh()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add_ten, [1, 2, 3]))
    assert set(Project.open(project.path).model.names) == {2, *range(10, 40)}


def test_a_writer_in_another_process_is_waited_for_or_refused(project, model, monkeypatch):
    script = (
        "import sys, themery\n"
        "with themery.Project.open(sys.argv[1]).store.writing() as tables:\n"
        "    tables.put('notes', 1, 'kept'); print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, project.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with monkeypatch.context() as patch, pytest.raises(BusyError, match="another process"):
            patch.setattr(database, "WAIT_SECONDS", 0.02)
            project.commit(model, {})
        assert_same(Project.open(project.path).model, model)
        other.stdin.write(b"\n")
        other.stdin.flush()
        project.commit(model, {})
    with project.store.reading() as tables:
        assert tables.rows("notes") == {1: "kept"}


def test_a_newer_format_is_refused(project, monkeypatch):
    monkeypatch.setattr(database, "FORMAT", 99)
    with project.store.writing():
        pass
    with pytest.raises(ProjectError, match=r"newer Themery \(format 99"):
        Project.open(project.path)
