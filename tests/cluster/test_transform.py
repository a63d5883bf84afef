import pickle
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import themery
from tests.encoders.test_encoder import folder, texts  # noqa: F401
from tests.kinds import estimator_and_corpus
from tests.loopback import loopback  # noqa: F401
from tests.models.neighbour.short_texts import short_texts
from tests.sampled import Interrupter, assert_same_model
from themery import Corpus
from themery.cluster.connection import ClusterError
from themery.core.documents import Parents
from themery.core.sizes import SIZES
from themery.inference import distributed
from themery.inference.distributed import infer_in_batches, infer_on_cluster
from themery.inference.transform import infer
from themery.models.neighbour import graph, prior
from themery.models.registry import KINDS


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(SIZES, "transform_cluster_tokens", 3000)
    monkeypatch.setattr(SIZES, "transform_local_tokens", 3000)


@pytest.fixture(scope="module")
def correlated():
    estimator, corpus = estimator_and_corpus("correlated")
    return estimator.fit(corpus).model_, corpus


def assert_same_documents(left, right):
    assert_array_equal(left.doc_weights, right.doc_weights)
    assert_array_equal(left.doc_lengths, right.doc_lengths)
    assert left.parts.keys() == right.parts.keys()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_infers_the_same_on_a_cluster(kind, loopback):  # noqa: F811
    estimator, corpus = estimator_and_corpus(kind)
    model = estimator.fit(corpus).model_
    assert_same_documents(infer_on_cluster(model, corpus, loopback.client), infer(model, corpus))


@pytest.mark.filterwarnings("ignore:.*too small to gain")
def test_the_default_model_finds_its_graph_and_priors_on_the_workers(loopback, monkeypatch):  # noqa: F811
    monkeypatch.setattr(graph, "_ROWS_A_TASK", graph._ROWS_AT_ONCE)
    monkeypatch.setattr(prior, "_TASK_SIZE", 10_000)
    monkeypatch.setattr(prior, "_SPANS_A_CLUSTER_TASK", 2)
    corpus = short_texts(300, noise=0.2)[0]
    here, there = (
        themery.NeighbourLDA(6, cluster=c).fit(corpus).model_ for c in (None, loopback.client)
    )
    assert_same_model(there, here)
    assert {"find-neighbours", "find-priors", "advance"} <= tasks_seen(loopback.client)
    assert_array_equal(infer(here, corpus, cluster=loopback.client).doc_weights, here.doc_weights)


def tasks_seen(client):
    """The kinds of our tasks that the scheduler has had."""
    names = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.task_prefixes))
    return {name.removeprefix("themery-") for name in names}


def test_the_workers_run_the_encoder_or_say_why_they_cannot(loopback, folder, monkeypatch):  # noqa: F811
    monkeypatch.setattr("themery.encoders.encoder._TEXTS_A_CLUSTER_TASK", 50)
    here, there = (
        themery.NeighbourLDA(2, encoder=folder, cluster=c).prepared(Corpus.from_texts(texts(200)))
        for c in (None, loopback.client)
    )
    assert_array_equal(there.documents.vectors, here.documents.vectors)
    assert "encode" in tasks_seen(loopback.client)

    encoder = themery.Encoder(shutil.copytree(folder, folder.with_name("only here")))
    shutil.rmtree(encoder.folder)
    with pytest.raises(ClusterError, match=r"Every worker needs the encoder.*no folder"):
        encoder.encode(["cat"], cluster=loopback.client)


def test_no_rows_and_other_words(correlated, loopback):  # noqa: F811
    model, corpus = correlated
    for other in (corpus[:0], themery.Corpus.from_tokens([["new", "w3"], ["newer"], ["w70"]])):
        assert_same_documents(infer_on_cluster(model, other, loopback.address), infer(model, other))


def test_passages_keep_their_documents_covariates(correlated):
    model, corpus = correlated
    rows = np.arange(len(corpus)) // 3
    parents = Parents(corpus.documents.take(slice(0, rows[-1] + 1)), rows, 0 * rows)
    passages = replace(corpus, parents=parents)
    found = infer_in_batches(model, passages, 1, Interrupter())
    assert_same_documents(found, infer(model, passages))
    assert not np.array_equal(found.doc_weights, model.doc_weights)


def test_workers_get_no_text_no_id_and_no_column_that_the_model_does_not_read(correlated):
    model, corpus = correlated
    secrets = pl.Series("home", [f"secret {row}" for row in range(len(corpus))])
    metadata = corpus.metadata.with_columns(secrets)
    private = replace(corpus.documents, ids=secrets, texts=secrets, metadata=metadata)
    batch = distributed._batch(model, replace(corpus, documents=private), slice(5, 50))
    assert batch.documents.metadata.columns == ["side"]
    assert b"secret" not in pickle.dumps((batch, distributed._without_documents(model)))


def test_a_note_is_given_once_and_says_where_its_rows_are(correlated):
    model, corpus = correlated

    def notes(metadata):
        documents, listener = replace(corpus.documents, metadata=metadata), Interrupter()
        infer_in_batches(model, replace(corpus, documents=documents), 1, listener)
        return listener.notes

    (missing,) = notes(corpus.metadata.drop("side"))
    assert missing.startswith("These documents have no column 'side'")
    (blank,) = notes(corpus.metadata.with_columns(corpus.metadata["side"].scatter(200, None)))
    assert blank.startswith("In documents 141 to 210, counting from the first of those")
    assert "row 61" in blank
