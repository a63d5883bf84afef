import polars as pl

from tests.themed import themed_corpus, themed_frame, themed_project, true_model
from themery import Project
from themery.analysis.search import Segment
from themery.core.sizes import SIZES
from themery.project import search as searching


def test_the_stored_index_follows_additions_and_undo(tmp_path, monkeypatch):
    monkeypatch.setattr(SIZES, "stored_index_min_tokens", 0)
    project = themed_project(tmp_path / "p")

    def ids(query):
        found = searching.search(Project.open(project.path), query)
        return [each.id for each in found.documents]

    with project.store.reading() as tables:
        assert not tables.rows("arrays")
    assert (ids("secretba"), ids("zebra")) == (["doc001"], [])
    frame = themed_frame()
    new = frame.head(1).with_columns(id=pl.lit("new"), text=pl.lit("A zebra."))
    grown = themed_corpus(pl.concat([frame, new]))
    project.commit(true_model(grown), {"action": "add"}, corpus=grown)
    assert ids("zebra") == ["new"]
    project.undo()
    assert ids("zebra") == []
    monkeypatch.setattr(Segment, "build", None)
    assert ids("secretba") == ["doc001"]
