import numpy as np
import pytest

from tests.store.samples import Fixed, assert_same, contents, make_corpus, make_model
from themery import Project
from themery.core.errors import CorpusError, ProjectError, SettingError
from themery.project import BusyError, StaleError
from themery.runtime.monitor import Monitor

CORPUS = make_corpus()
MODEL = make_model(CORPUS)
STATE = {"sweep": np.array(7), "counts": np.arange(6).reshape(2, 3).T}


class During(Fixed):
    """Calls `work(monitor)` in the middle of its fit."""

    def __init__(self, work):
        super().__init__(make_model(CORPUS, seed=1))
        self.work = work

    def fit(self, corpus, monitor):
        self.result = self.work(monitor)
        return self


def interrupt(monitor):
    monitor.save_checkpoint(STATE)
    raise KeyboardInterrupt


def test_a_project_is_replaced_only_when_told_and_only_once_the_new_one_is_whole(tmp_path):
    old = Project.create(tmp_path / "p", CORPUS, Fixed(MODEL))
    (old.path / "my notes.txt").write_text("mine")
    with pytest.raises(ProjectError, match="already exists"):
        Project.create(old.path, CORPUS, Fixed(MODEL))
    with pytest.raises(KeyboardInterrupt):
        Project.create(old.path, CORPUS, During(interrupt), overwrite=True)
    assert_same(Project.open(old.path).model, MODEL)

    unread = Project.open(old.path)
    estimator = During(lambda monitor: Project.open(old.path).model)
    Project.create(old.path, CORPUS, estimator, overwrite=True)
    assert_same(estimator.result, MODEL)
    assert_same(Project.open(old.path).model, estimator.model_)
    assert (old.path / "my notes.txt").read_text() == "mine"
    for use in (lambda: old.commit(MODEL, {}), lambda: unread.model):
        with pytest.raises(StaleError, match="Open it again"):
            use()


@pytest.mark.parametrize("name", ["thesis.txt", "."])
def test_what_is_not_a_project_is_never_overwritten(tmp_path, name):
    (tmp_path / "thesis.txt").write_text("years of work")
    (tmp_path / "project.sqlite").write_text("another program's")
    before = contents(tmp_path)
    with pytest.raises(ProjectError, match="not a Themery project"):
        Project.create(tmp_path / name, CORPUS, Fixed(MODEL), overwrite=True)
    assert contents(tmp_path) == before


def test_an_interrupted_fit_hands_its_checkpoint_to_the_next(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Project.create(tmp_path / "p", CORPUS, During(interrupt))
    with pytest.raises(ProjectError, match="has not finished"):
        Project.open(tmp_path / "p")
    estimator = During(lambda monitor: monitor.load_checkpoint())
    Project.create(tmp_path / "p", CORPUS, estimator)
    assert_same(estimator.result, STATE)
    assert not list(tmp_path.rglob("checkpoint*"))


def test_a_damaged_checkpoint_is_noted_and_ignored(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Project.create(tmp_path / "p", CORPUS, During(interrupt))
    (tmp_path / "p" / "checkpoint.safetensors").write_bytes(b"cut")
    listener, notes = Monitor(), []
    listener.note = notes.append
    estimator = During(lambda monitor: monitor.load_checkpoint())
    Project.create(tmp_path / "p", CORPUS, estimator, monitor=listener)
    assert estimator.result is None and "is damaged" in notes[0]


def test_a_failed_fit_leaves_nothing(tmp_path):
    def fail(monitor):
        raise SettingError("No.")

    with pytest.raises(SettingError):
        Project.create(tmp_path / "p", CORPUS, During(fail))
    with pytest.raises(CorpusError, match=r"themery\.read"):
        Project.create(tmp_path / "p", ["some text"], Fixed(MODEL))
    assert not list(tmp_path.iterdir())


def test_a_second_fit_to_the_same_place_is_refused(tmp_path):
    def second(monitor):
        with pytest.raises(BusyError):
            Project.create(tmp_path / "p", CORPUS, Fixed(MODEL))

    estimator = During(second)
    Project.create(tmp_path / "p", CORPUS, estimator)
    assert_same(Project.open(tmp_path / "p").model, estimator.model_)
