"""Every kind of model gives the same results from a project that is kept in pieces."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.kinds import estimator_and_corpus
from tests.store.samples import Fixed, assert_same
from tests.store.small_pieces import keep_in_pieces
from themery import Project
from themery.models.registry import KINDS
from themery.views.tables import documents_in_batches, documents_table


@pytest.mark.parametrize("kind", KINDS)
def test_pieces_and_batches_change_nothing(kind, tmp_path, monkeypatch):
    estimator, corpus = estimator_and_corpus(kind)
    model = estimator.fit(corpus).model_
    expected = documents_table(model, corpus)
    inferred = estimator.transform(few := corpus[:20])
    keep_in_pieces(monkeypatch, 2048)
    Project.create(tmp_path / "p", corpus, Fixed(model))
    project = Project.open(tmp_path / "p")
    frames = list(documents_in_batches(project.model, project.corpus).frames)
    assert len(frames) > 1
    assert_frame_equal(pl.concat(frames), expected, check_exact=True)
    assert_same(project.infer(few).model.doc_topic, inferred)
