import re

import polars as pl
from numpy.testing import assert_array_equal

from tests.store.samples import Fixed
from tests.store.small_pieces import keep_in_pieces
from tests.themed import themed_corpus, themed_frame, themed_project, true_model
from themery import Corpus, Project
from themery.analysis.search import Segment, query_scores
from themery.core.errors import Cancelled
from themery.core.sizes import SIZES
from themery.project import search as searching
from themery.runtime.monitor import Monitor
from themery.text import search_lines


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


def test_a_large_project_is_searched_without_building_anything(tmp_path, monkeypatch):
    afresh = themed_project(tmp_path / "small")
    keep_in_pieces(monkeypatch, 2000)
    monkeypatch.setattr(SIZES, "prepared_search_segments", 100)
    project = themed_project(tmp_path / "large")
    queries = ["wheat", "the", "har*", '"wheat barley"', "tide -mast", "zebra", "a*"]
    expected = [query_scores(afresh.model, afresh.corpus, query) for query in queries]
    monkeypatch.setattr(Segment, "build", None)
    for query, scores in zip(queries, expected, strict=True):
        assert_array_equal(searching.search_scores(Project.open(project.path), query), scores)


def test_stopping_the_index_keeps_the_fit(tmp_path, monkeypatch):
    class Stopping(Monitor):
        def advance(self, stage, done, total):
            if done:
                raise Cancelled("Stopped.")

    keep_in_pieces(monkeypatch, 2000)
    monkeypatch.setattr(SIZES, "prepared_search_segments", 100)
    corpus = themed_corpus()
    Project.create(tmp_path / "p", corpus, Fixed(true_model(corpus)), monitor=Stopping())
    assert searching.search(Project.open(tmp_path / "p"), "secretba").total == 1


def test_the_index_counts_what_reading_the_words_does():
    texts = ["a ab abc b", "", "_ab_ b a", "b", "abc a b a b é", "a", "b éa"]
    corpus = Corpus.from_texts(texts, language="en", stop_words=False, min_docs=1)
    segment = Segment.build(corpus, slice(0, len(texts)))
    lines = [f" {line} " for line in search_lines(texts, corpus.recipe)]
    for phrase in ("a", "ab", "b", "é", "éa", "c", "a b", "b a", "a b a"):
        for prefix in (False, True):
            pattern = f"(?= {phrase}{'' if prefix else ' '})"
            expected = [len(re.findall(pattern, line)) for line in lines]
            assert segment.counts(tuple(phrase.split()), prefix).tolist() == expected
