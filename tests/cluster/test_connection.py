import operator
import os
import socket
import subprocess
import sys
import time

import pytest

from tests.loopback import loopback  # noqa: F401
from themery.cluster import connection as clusters
from themery.cluster.connection import ClusterError, WorkerLost, connected
from themery.cluster.ring import Ring
from themery.cluster.tasks import mapped
from themery.core.errors import Cancelled, LimitError, MissingExtraError, SettingError


@pytest.fixture
def cluster(loopback):  # noqa: F811
    loopback.resize(2)
    return loopback


@pytest.fixture
def ring(cluster):
    ring = Ring(cluster.client, sorted(cluster.client.nthreads()))
    ring.open(lambda: None)
    yield ring
    ring.close()


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MissingExtraError, match=r"\[cluster\]"), connected("127.0.0.1:1"):
        pass


@pytest.mark.parametrize("given", ["", "8786", "127.0.0.1", "tcp://127.0.0.1:99999", True, 2])
def test_what_is_no_address_is_refused(given):
    with pytest.raises(SettingError, match="scheduler's address such as"), connected(given):
        pass


def test_an_address_with_no_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"answers at {address}"), connected(address):
            pass


def test_a_given_client_stays_open_and_our_own_does_not(cluster):
    with connected(cluster.client), connected(cluster.address) as own:
        assert own.status == "running"
    assert (cluster.client.status, own.status) == ("running", "closed")
    with pytest.raises(ClusterError, match="closed"), connected(own):
        pass


def test_everything_listens_on_loopback_only(cluster, ring):
    import psutil

    for process in (cluster.scheduler, *cluster.workers):
        assert {c.laddr.ip for c in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("where", "change", "message"),
    [
        ("run", "module.fingerprint = lambda: 'other'", "worker at .* has another build"),
        ("run", "sys.modules[module.__name__] = None", "worker at .* cannot import"),
        (
            "run_on_scheduler",
            "sys.modules[module.__name__] = None",
            "scheduler at .* cannot import",
        ),
    ],
)
def test_a_process_without_this_themery_is_named(cluster, where, change, message):
    def run(code):
        getattr(cluster.client, where)(lambda: exec(f"import sys; {code}", {}))

    run(
        "import themery.cluster.connection as module; "
        f"sys.was = module, module.fingerprint; {change}"
    )
    try:
        with pytest.raises(ClusterError, match=message), connected(cluster.client):
            pass
    finally:
        run("module, module.fingerprint = sys.was; sys.modules[module.__name__] = module")


def test_seats_pass_messages_in_order(ring):
    def swap(peer, words):
        for word in words:
            peer.send(peer.others, word)
        return [peer.receive(peer.others[0]) for _ in words]

    said = [b"a" * 30_000_000, b"b"], [b"", b"c" * 30_000_000]
    assert ring.call(swap, [(words,) for words in said], lambda: None) == [said[1], said[0]]


def test_dask_sees_a_rings_work_as_a_task_on_each_worker(cluster, ring):
    def wait_for_ever(peer):
        peer.receive(peer.others[0])

    def look():
        seen = cluster.client.processing().values()
        if all(any("themery-wait-for-ever" in key for key in keys) for keys in seen):
            raise Cancelled

    with pytest.raises(Cancelled):
        ring.call(wait_for_ever, [(), ()], look)


def test_a_task_that_waits_for_another_peer_leaves_its_thread_to_others(cluster, ring):
    def other_work():
        assert cluster.client.gather(cluster.client.map(abs, [-1, -2])) == [1, 2]
        raise Cancelled

    with pytest.raises(Cancelled):
        ring.call(lambda peer: peer.receive(peer.others[0]), [(), ()], other_work)


def test_one_seats_error_stops_the_others_and_is_the_one_raised(ring):
    def wait_or_fail(peer):
        if peer.number == 0:
            return peer.receive(1)
        raise LimitError("No room.")

    with pytest.raises(LimitError, match="No room"):
        ring.call(wait_or_fail, [(), ()], lambda: None)


def test_workers_are_freed_when_their_client_dies(cluster):
    def peers():
        from themery.cluster.peer import _PEERS

        return len(_PEERS)

    script = f"""
import os
from themery.cluster.connection import connected
from themery.cluster.ring import Ring
with connected({cluster.address!r}) as client:
    ring = Ring(client, list(client.nthreads()))
    ring.open(lambda: None)
    ring.call(lambda peer: peer.state.update(held=bytes(9)), [(), ()], lambda: None)
    os._exit(7)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 7
    for _ in range(200):
        if not (left := sum(cluster.client.run(peers).values())):
            break
        time.sleep(0.05)
    assert left == 0


def test_a_dead_peer_does_not_leave_the_others_waiting(cluster, ring):
    def kill_once():
        cluster.resize(1)

    with pytest.raises(WorkerLost):
        ring.call(lambda peer: peer.receive(peer.others[0]), [(), ()], kill_once)


def test_mapped_keeps_the_order_and_outlives_a_worker(cluster):
    results = mapped(cluster.client, operator.add, range(20), 100)
    first = next(results)
    cluster.kill_worker()
    assert [first, *results] == list(range(100, 120))
    with pytest.raises(ZeroDivisionError):
        list(mapped(cluster.client, operator.truediv, [1], 0))


def test_mapped_gives_every_worker_a_share(cluster):
    assert len(set(mapped(cluster.client, lambda _: os.getpid(), range(4)))) == 2


def test_mapped_takes_back_the_tasks_of_a_paused_worker(cluster):
    def slow(number):
        time.sleep(0.05)
        return number

    results = mapped(cluster.client, slow, range(12))
    first = next(results)
    cluster.pause_worker()
    assert [first, *results] == list(range(12))
    cluster.pause_worker(False)


def test_a_cluster_whose_workers_are_all_paused_is_named(cluster, monkeypatch):
    monkeypatch.setattr(clusters, "WORKER_WAIT_SECONDS", 0.3)
    cluster.resize(1)
    cluster.pause_worker()
    with pytest.raises(ClusterError, match="short of memory"), connected(cluster.client):
        pass
    cluster.pause_worker(False)


def test_a_cluster_with_no_worker_is_waited_for_and_then_named(cluster, monkeypatch):
    monkeypatch.setattr(clusters, "WORKER_WAIT_SECONDS", 0.3)
    cluster.resize(0)
    with pytest.raises(ClusterError, match="no worker"), connected(cluster.client):
        pass
