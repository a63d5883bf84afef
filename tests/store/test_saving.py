from dataclasses import replace

import numpy as np
import pytest

import themery
from tests.store.samples import Fixed, assert_same, make_corpus, make_model
from themery import Project, Vocabulary
from themery.core.documents import Documents
from themery.core.errors import DamagedError, ProjectError
from themery.store import files


def test_any_model_comes_back_the_same(model, tmp_path):
    odd = {
        "transposed": np.arange(12.0).reshape(3, 4).T,
        "strided": np.arange(10)[::2],
        "scalar": np.array(np.nan),
        "empty": np.zeros((0, 3), np.uint8),
        "flags": np.array([True, False]),
        "looks.json": np.arange(3, dtype=np.uint8),
        "a/b:c": {"links": [["猫", "chat"]], "none": None, "far": float("inf")},
    }
    vocabulary = Vocabulary(model.vocabulary, ["en", "fr"] * 150)
    model = replace(model, vocabulary=vocabulary, parts=model.parts | {"o/d": odd, "bare": {}})
    model.save(tmp_path / "model")
    assert_same(themery.load(tmp_path / "model"), model)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("value", [{1: "a"}, [{"a": {2: 3}}], {1, 2}, np.array(["a"])])
def test_a_value_that_would_come_back_changed_is_refused(model, tmp_path, value):
    with pytest.raises(ProjectError, match="parts/odd/value cannot be saved"):
        replace(model, parts={"odd": {"value": value}}).save(tmp_path / "model")


@pytest.mark.parametrize("shape", ["full", "passages", "bare"])
def test_any_corpus_comes_back_the_same(tmp_path, shape):
    corpus = make_corpus(passages=shape == "passages")
    if shape == "bare":
        corpus = replace(corpus, documents=Documents.numbered(len(corpus)))
    model = make_model(corpus)
    Project.create(tmp_path / "p", corpus, Fixed(model))
    assert_same(Project.open(tmp_path / "p").corpus, corpus)
    assert_same(themery.load(tmp_path / "p"), model)


def test_a_damaged_model_file_is_named_and_never_misread(model, tmp_path):
    path = tmp_path / "saved.model"
    model.save(path)
    whole = path.read_bytes()
    header = 8 + len(whole[8 : 8 + int.from_bytes(whole[:8], "little")].rstrip())
    variants = [whole[:size] for size in (0, 5, header, len(whole) - 1)] + [b"id,text\n1,a b\n"]
    for place in [*range(0, header, 3), *range(header + 8, len(whole), 211)]:
        variants.append(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
    for variant in variants:
        path.write_bytes(variant)
        with pytest.raises(DamagedError, match=r"saved\.model is damaged"):
            themery.load(path)


def test_a_newer_model_file_is_refused(model, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "FORMAT", 99)
    model.save(tmp_path / "model")
    with pytest.raises(ProjectError, match="newer Themery"):
        themery.load(tmp_path / "model")


def test_wrong_places_are_explained(project, model, tmp_path):
    with pytest.raises(ProjectError, match="no saved model"):
        themery.load(tmp_path / "absent")
    with pytest.raises(ProjectError, match="not a Themery project"):
        themery.load(tmp_path)
    with pytest.raises(ProjectError, match="Cannot write"):
        model.save(tmp_path / "absent" / "model")
    with pytest.raises(ProjectError, match="not a file"):
        model.save(project.path)
    with pytest.raises(ProjectError, match="project's own files"):
        model.save(project.path / "project.sqlite")
