"""Fits on a real scheduler with worker processes, beside the same fits on threads."""

import logging
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from sklearn.base import clone

from tests.loopback import Loopback, loopback  # noqa: F401
from tests.sampled import CORPUS, FITS, Interrupter, assert_same_model
from themery import LDA, Corpus, Project
from themery.cluster import ring
from themery.cluster.connection import ClusterError, WorkerLost
from themery.core.errors import Cancelled
from themery.core.sizes import SIZES
from themery.inference.gibbs import cluster_chain
from themery.inference.gibbs.cluster_worker import shares_of_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*too small to gain")

LONG = {"n_components": 6, "max_sweeps": 60, "burn_in": 20, "n_samples": 2, "tol": 0}


@cache
def on_threads(name):
    estimator, corpus = FITS.get(name, (lambda: LDA(**LONG), CORPUS))
    return estimator().fit(corpus).model_


@pytest.fixture
def cluster(loopback, monkeypatch):  # noqa: F811
    monkeypatch.setattr(SIZES, "cluster_message_tokens", 30_000)
    monkeypatch.setattr(cluster_chain, "_seconds_unkept", lambda _: 0)
    loopback.resize(max(2, len(loopback.workers)))
    return loopback


def seats_left(client):
    def count():
        from themery.cluster.peer import _PEERS

        return len(_PEERS)

    for _ in range(100):
        if not (left := sum(client.run(count).values())):
            break
        time.sleep(0.05)
    return left


@pytest.mark.parametrize("name", FITS)
def test_two_workers_give_the_bits_of_threads(cluster, name):
    estimator, corpus = FITS[name]
    model = estimator(cluster=cluster.client).fit(corpus).model_
    assert_same_model(model, on_threads(name))
    assert seats_left(cluster.client) == 0


def test_a_corpus_of_one_cell_and_one_with_empty_rows(cluster):
    lopsided = [[*map(str, range(100))] * 2600, [], ["1", "2"]]
    for corpus in (CORPUS[:5], Corpus.from_tokens(lopsided)):
        there, here = (LDA(3, max_sweeps=3, cluster=c).fit(corpus) for c in (cluster.client, None))
        assert_same_model(there.model_, here.model_)


def test_a_corpus_too_small_to_gain_is_said_to_be(cluster, monkeypatch):
    lda, listener = LDA(3, max_sweeps=1, cluster=cluster.client), Interrupter()
    with pytest.warns(UserWarning, match="too small to gain much from a cluster"):
        lda.fit(CORPUS[:5])
    monkeypatch.setattr("themery.models.base._FEWEST_TOKENS_ON_CLUSTER", CORPUS[:5].n_tokens)
    lda.fit(CORPUS[:5], monitor=listener)
    assert not any("too small" in note for note in listener.notes)


def test_an_estimator_with_a_client_can_be_cloned_and_pickled(cluster):
    lda = LDA(3, cluster=cluster.client)
    assert clone(lda).cluster is cluster.client
    assert pickle.loads(pickle.dumps(lda)).cluster == cluster.address


def test_a_cancelled_fit_frees_the_workers_and_resumes_on_threads(cluster):
    stopped = Interrupter(30)
    with pytest.raises(Cancelled):
        LDA(**LONG, cluster=cluster.client).fit(CORPUS, monitor=stopped)
    assert seats_left(cluster.client) == 0
    resuming = Interrupter(state=stopped.state)
    assert_same_model(LDA(**LONG).fit(CORPUS, monitor=resuming).model_, on_threads("long"))
    assert resuming.seen[0] == 20


def test_workers_that_keep_dying_end_the_fit(cluster, monkeypatch):
    def lose(*_):
        raise WorkerLost("A worker was lost.")

    monkeypatch.setattr(cluster_chain.ClusterChain, "advance", lose)
    with pytest.raises(ClusterError, match="5 losses with no headway"):
        LDA(3, cluster=cluster.client).fit(CORPUS[:5])


@pytest.mark.parametrize("name", ["plain", "links"])
def test_three_workers_give_the_bits_of_threads(cluster, name):
    cluster.resize(3)
    estimator, corpus = FITS[name]
    assert_same_model(estimator(cluster=cluster.address).fit(corpus).model_, on_threads(name))


def test_a_killed_worker_costs_only_the_sweeps_since_the_last_checkpoint(cluster):
    cluster.resize(3)
    killer = Interrupter(30, action=cluster.kill_worker)
    model = LDA(**LONG, cluster=cluster.client).fit(CORPUS, monitor=killer).model_
    assert "A worker was lost. The others go on from sweep 20." in killer.notes
    assert_same_model(model, on_threads("long"))
    assert seats_left(cluster.client) == 0


def test_a_worker_killed_in_mid_sweep_and_then_one_worker_alone(cluster):
    def die_in_a_sweep():
        import os

        from themery.inference.gibbs.cluster_worker import RingPartition

        def after_cell(partition, row, column, passing=RingPartition._after_cell):
            if partition.sweeps == 55 and column == 1:
                os._exit(1)
            passing(partition, row, column)

        RingPartition._after_cell = after_cell

    cluster.resize(2)
    cluster.client.run(die_in_a_sweep, workers=[min(cluster.client.nthreads())])
    listener = Interrupter()
    model = LDA(**LONG, cluster=cluster.client).fit(CORPUS, monitor=listener).model_
    assert "A worker was lost. The others go on from sweep 40." in listener.notes
    assert_same_model(model, on_threads("long"))

    cluster.workers = [worker for worker in cluster.workers if worker.poll() is None]
    assert len(cluster.client.nthreads()) == 1
    estimator, corpus = FITS["plain"]
    assert_same_model(estimator(cluster=cluster.client).fit(corpus).model_, on_threads("plain"))


def test_a_worker_that_joins_takes_its_share(cluster):
    cluster.resize(1)
    joiner = Interrupter(20, action=lambda: cluster.resize(2))
    model = LDA(**LONG, cluster=cluster.client).fit(CORPUS, monitor=joiner).model_
    assert joiner.notes.count("More workers have joined, and will share the work.") == 1
    assert_same_model(model, on_threads("long"))


def test_a_paused_worker_is_left_out_even_once_it_has_room_again(cluster, monkeypatch):
    class Resumer(Interrupter):
        def note(self, message):
            super().note(message)
            if "short of memory" in message:
                cluster.pause_worker(False)

    monkeypatch.setattr(ring, "PAUSE_SECONDS", 0.5)
    cluster.resize(2)
    pauser = Resumer(30, action=cluster.pause_worker)
    model = LDA(**LONG, cluster=cluster.client).fit(CORPUS, monitor=pauser).model_
    (note,) = (note for note in pauser.notes if "worker" in note)
    assert note.endswith("is short of memory. The others go on from sweep 20.")
    assert_same_model(model, on_threads("long"))
    assert seats_left(cluster.client) == 0


def test_two_fits_at_once_share_workers_of_one_thread(cluster):
    estimator, corpus = FITS["plain"]
    with ThreadPoolExecutor(2) as pool:
        fits = [pool.submit(estimator(cluster=cluster.address).fit, corpus) for _ in range(2)]
    for fit in fits:
        assert_same_model(fit.result().model_, on_threads("plain"))


def test_a_dead_scheduler_is_a_clear_error_and_the_project_resumes(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("distributed"), "propagate", True)
    monkeypatch.setattr(cluster_chain, "_seconds_unkept", lambda _: 0)
    # These workers also have two threads each, and keep their tokens in files.
    with Loopback(0, threads=2) as doomed:
        doomed.add_workers(2, THEMERY_MEMORY="0KB")
        doomed.client.run(
            exec, "import themery.core.sizes as s; s.SIZES.always_in_memory_bytes = 0", {}
        )
        doomed.client.close()
        killer = Interrupter(30, action=doomed.scheduler.kill)
        with pytest.raises(ClusterError, match="scheduler has stopped answering"):
            Project.create(
                tmp_path / "p", CORPUS, LDA(**LONG, cluster=doomed.address), monitor=killer
            )
        assert "Traceback" not in caplog.text
    listener = Interrupter()
    project = Project.create(tmp_path / "p", CORPUS, LDA(**LONG), monitor=listener)
    assert "Resuming from the checkpoint, after 20 sweeps." in listener.notes
    assert_same_model(project.model, on_threads("long"))


def test_rows_are_shared_in_proportion_to_threads():
    assert [len(rows) for rows in shares_of_rows([4, 2, 2], 16)] == [8, 4, 4]
    assert shares_of_rows([64, 1], 4) == [range(3), range(3, 4)]
