"""A user's own vectors, through the command line, the workbench and a large project."""

import re
import runpy
import sys

import numpy as np
import polars as pl
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score

from tests.cli.conftest import THEMES, rows_of, themery  # noqa: F401
from tests.models.neighbour.short_texts import short_texts
from tests.store.small_pieces import keep_in_pieces
from tests.web.serving import serving
from themery import NeighbourLDA, Project, edits
from themery.web.uploads import DOCUMENTS
from themery.web.workspace import Workspace


def posts(count, seed):
    """Only the vectors tell the three themes apart."""
    rng, words = np.random.default_rng(seed), " ".join(THEMES.values()).split()
    vectors = np.eye(8)[np.arange(count) % 3] + rng.normal(0, 0.1, (count, 8))
    texts = [" and ".join(rng.choice(words, 4)) for _ in range(count)]
    return pl.DataFrame({"text": texts, "embedding": vectors.tolist()}), vectors


def follows_vectors(topics):
    return adjusted_rand_score(np.arange(len(topics)) % 3, topics) > 0.95


def test_the_command_line(themery, tmp_path, monkeypatch):  # noqa: F811
    for name, count, seed in [("posts", 150, 0), ("new", 30, 1)]:
        frame, vectors = posts(count, seed)
        frame.drop("embedding").write_csv(f"{name}.csv")
        np.save(f"{name}.npy", vectors)
    themery("fit posts.csv -k 3 --vectors posts.npy")
    inferred = themery("infer posts.themery new.csv --vectors new.npy")
    assert follows_vectors([row["topic"] for row in rows_of(inferred)])
    assert "--vectors" in themery("infer posts.themery new.csv").err
    assert "--vectors" in themery("add posts.themery new.csv", status=1).err
    themery("add posts.themery new.csv --vectors new.npy")
    themery("edit posts.themery split 0 violin")
    themery("undo posts.themery")
    model = Project.open("posts.themery").model
    assert follows_vectors(model.main_topics)

    themery("history posts.themery --script again.py")
    (tmp_path / "posts.npy").unlink()
    monkeypatch.setattr(sys, "argv", ["again.py", "again"])
    runpy.run_path("again.py")
    assert_array_equal(Project.open("again").model.doc_weights, model.doc_weights)
    assert "does not use the vectors" in themery("fit new.csv --model lda --vectors new.npy").err


def test_the_workbench_takes_a_column_and_new_files_bring_theirs(tmp_path):
    with serving(tmp_path) as client:
        client.act("/new", {"name": "draft", "files": 1})
        workspace = Workspace(tmp_path, warming=False)
        folder = workspace.uploads("draft").folder / DOCUMENTS
        folder.mkdir(parents=True, exist_ok=True)
        posts(150, 0)[0].write_parquet(folder / "posts.parquet")
        form = client.get("/p/draft/parts/setup?vectors=embedding").text
        assert re.search(r'<option value="embedding"\s+selected', form)
        client.act("/p/draft/fit", {"vectors": "embedding", "topics": "3"})
    project = Project.open(workspace.path("draft"))
    assert follows_vectors(project.model.main_topics)
    assert follows_vectors(project.infer(posts(30, 1)[0]).model.main_topics)


def test_a_project_in_pieces(tmp_path, monkeypatch):
    corpus, new = short_texts(300, noise=0.2)[0], short_texts(30, 1, noise=0.2)[0]

    def grown(name):
        Project.create(tmp_path / name, corpus, NeighbourLDA(6))
        Project.open(tmp_path / name).add(new)
        Project.open(tmp_path / name).edit(edits.CreateTopic(["x1", "x2"]))
        return Project.open(tmp_path / name)

    whole = grown("whole").model.doc_weights
    keep_in_pieces(monkeypatch, 2048)
    project = grown("pieces")
    assert_array_equal(project.model.doc_weights, whole)
    assert_array_equal(project.corpus.vectors, np.vstack([corpus.vectors, new.vectors]))
