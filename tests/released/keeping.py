"""Saves a small project of every kind, as this release writes it, for later releases to open.

Run `python -m tests.released.keeping` at each release. It never replaces what is there.
"""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl

import themery
from tests.drawn import drawn_folder
from tests.kinds import estimator_of_kind
from tests.manual_files import news, posts
from themery.models.registry import KINDS
from themery.store.errors import FORMAT

HERE = Path(__file__).parent


def described(project):
    """What a user would miss if it changed."""
    model, corpus = project.model, project.corpus
    return {
        "kind": model.kind,
        "parts": {name: sorted(part) for name, part in sorted(model.parts.items())},
        "names": [model.name(topic) for topic in model.topic_ids],
        "words": [model.top_words(topic, 5) for topic in model.topic_ids],
        "ids": corpus.ids.to_list(),
        "text": corpus.documents.texts[0],
        "tokens": corpus.tokens(0)[:10],
        "columns": corpus.metadata.columns,
        "doc_topic": np.round(model.doc_topic[:3], 5).tolist(),
        "history": [[step.action["action"], step.undone] for step in project.history()],
        "labels": project.labels.table().filter(source="user")["label"].to_list(),
    }


def _estimator_and_corpus(kind):
    estimator = estimator_of_kind(kind).set_params(n_components=2)
    if kind == "images":
        drawn_folder(Path("pictures"), 6)
        estimator.set_params(n_visual_words=12, picture_size=48)
        return estimator, estimator.read(Path("pictures"))
    if "dictionary" in estimator.get_params():
        estimator.set_params(dictionary=[("phone", "手机"), ("hospital", "医院")])
        return estimator, themery.read(news().filter(pl.col("page") < 12), language_column="lang")
    return estimator, themery.read(posts(30, 0).rename({"rating": "score", "party": "side"}))


def keep(kind, folder):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        estimator, corpus = _estimator_and_corpus(kind)
        project = themery.Project.create("kept/project", corpus, estimator)
        if themery.edits.StopWord in project.offered_edits():
            code = "en" if corpus.vocabulary.languages else None
            word = project.model.top_words(0, language=code)[-1]
            project.edit(themery.edits.StopWord(word, language=code))
        project.edit(themery.edits.RenameTopic(0, "Kept"))
        project.edit(themery.edits.RenameTopic(1, "Undone"))
        project.undo()
        project.labels.assign(corpus.ids[0], "First")
        project.model.save("kept/model")
        Path("kept/expected.json").write_text(json.dumps(described(project)), "utf-8")
        shutil.make_archive(str(folder / kind), "zip", "kept")


if __name__ == "__main__":
    (release := HERE / f"format-{FORMAT}").mkdir(exist_ok=True)
    for new_kind in KINDS:
        if not (release / f"{new_kind}.zip").exists():
            keep(new_kind, release)
