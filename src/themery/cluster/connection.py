"""Reaching a Dask cluster, and putting its mishaps into words. Dask is imported only when used."""

import concurrent.futures
import hashlib
import logging
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from themery.core.errors import MissingExtraError, SettingError, ThemeryError

Result = TypeVar("Result")

CONNECT_SECONDS = 5
# How long to wait for a first worker, or for another when all have been lost.
WORKER_WAIT_SECONDS = 60
SILENT_SECONDS = 60
# So many lost workers with no headway between them are not bad luck.
MOST_LOSSES = 5
# While work is out, the workers are looked at this often.
WATCH_SECONDS = 0.5

_POLL_SECONDS = 0.1
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\w:.]+\]):(?P<port>\d{1,5})/?")


@dataclass
class _Known:
    """The workers that were found to have this Themery, and those that have held a fit up."""

    trusted: set[str] = field(default_factory=set)
    passed_over: set[str] = field(default_factory=set)


# By the id of each client that is in use.
_KNOWN: dict[str, _Known] = {}


class ClusterError(ThemeryError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class WorkerLost(ClusterError):
    """A worker has gone, and with it what it held."""


@contextmanager
def connected(cluster: Any) -> Iterator[Any]:
    """Yield a client whose workers all have this Themery. Losing it raises a `ClusterError`.

    `cluster` is a Dask client, which is left open; a Dask cluster; or a scheduler's address.
    """
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise MissingExtraError.of("A cluster", "cluster") from None

    client = cluster if isinstance(cluster, Client) else _new_client(cluster)
    is_outermost = client.id not in _KNOWN
    _KNOWN.setdefault(client.id, _Known())
    sending_log = logging.getLogger("distributed.batched")
    sending_log.addFilter(_is_problem)
    try:
        if client.status != "running" or client.asynchronous:
            raise ClusterError("This Dask client is closed or asynchronous. Give an ordinary one.")
        if is_outermost:
            _check_scheduler(client)
        checked_workers(client)
        yield client
    except KilledWorker as error:
        raise ClusterError(
            "Workers died again and again on the same work. They may need more memory."
        ) from error
    except Exception as error:
        if not isinstance(error, ThemeryError) and client.status != "running":
            raise _lost_scheduler() from error
        raise
    finally:
        if client is not cluster:
            _close(client)
        if is_outermost:
            _KNOWN.pop(client.id, None)
            sending_log.removeFilter(_is_problem)


def _is_problem(record: logging.LogRecord) -> bool:
    """Dask logs a send to a dead scheduler as news, with a traceback. Our error says it plainly."""
    return record.levelno > logging.INFO


def _close(client: Any) -> None:
    """A client that is closed while it tries to reconnect would log a traceback."""
    log = logging.getLogger("distributed.client")

    def nothing(_: logging.LogRecord) -> bool:
        return False

    log.addFilter(nothing)
    with suppress(OSError):
        client.close(timeout=CONNECT_SECONDS)
    log.removeFilter(nothing)


def address_of(cluster: Any) -> Any:
    """The scheduler's address, for a Dask client or cluster; anything else is returned as it is."""
    scheduler = getattr(cluster, "scheduler", None)
    return getattr(cluster, "scheduler_address", getattr(scheduler, "address", cluster))


def _new_client(cluster: Any) -> Any:
    from distributed import Client

    # Given no address, Dask would start a cluster of its own.
    address = address_of(cluster)
    typed = _ADDRESS.fullmatch(address) if isinstance(address, str) else None
    if address is cluster and not (typed and int(typed["port"]) < 2**16):
        raise SettingError(
            "cluster must be a Dask client, or a scheduler's address such as "
            f"tcp://127.0.0.1:8786, not {cluster!r}."
        )
    try:
        return Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # Dask has no one class for refusals, bad names and TLS faults.
        raise ClusterError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, and that "
            "the scheduler is running."
        ) from error


def _check_scheduler(client: Any) -> None:
    """It runs nothing of ours, but it has to read the tasks that name our functions."""
    try:
        awaited(client, partial(client.run_on_scheduler, address_of, None))
    except ClusterError:
        raise
    except Exception as error:
        raise ClusterError(
            f"The scheduler at {address_of(client)} cannot import Themery ({error}). Install the "
            "same Themery there as here, and start it again."
        ) from error


def _lost_scheduler() -> ClusterError:
    return ClusterError(
        "The Dask scheduler has stopped answering. Start it again, or leave the cluster out, and "
        "repeat the command: a project's fit goes on from its last checkpoint."
    )


def begun(call: Callable[[], Result]) -> "concurrent.futures.Future[Result]":
    """Make a call on a thread that nothing has to wait for, since Dask's may never return."""
    future: concurrent.futures.Future[Result] = concurrent.futures.Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="themery-cluster", daemon=True).start()
    return future


def awaited(
    client: Any, call: Callable[[], Result], meanwhile: Callable[[], object] | None = None
) -> Result:
    """The answer to a quick question. A scheduler that hangs counts as lost.

    `meanwhile` is called ten times a second, and may raise.
    """
    future = begun(call)
    # Counted in short waits, so that time for which this machine slept does not count.
    for _ in range(int(SILENT_SECONDS / _POLL_SECONDS)):
        is_done = concurrent.futures.wait([future], _POLL_SECONDS).done
        if is_done and future.exception():
            time.sleep(2 * _POLL_SECONDS)  # A call can fail just before the client sees why.
        if client.status != "running":
            break
        if is_done:
            return future.result()
        if meanwhile:
            meanwhile()
    raise _lost_scheduler()


def worker_reports(
    client: Any, meanwhile: Callable[[], object] | None = None
) -> dict[str, dict[str, Any]]:
    """What the scheduler knows of each worker, by address."""
    return dict(awaited(client, partial(client.scheduler_info, -1), meanwhile)["workers"])


def is_running(report: dict[str, Any]) -> bool:
    """Whether a worker starts tasks. One that is paused for memory or is leaving does not."""
    return bool(report["status"] == "running")


def pass_over(client: Any, address: str) -> None:
    """Use this worker only if there is no other. Given the same work, it would pause again."""
    _KNOWN.get(client.id, _Known()).passed_over.add(address)


def submitted(
    client: Any, named_after: Callable[..., Any], call: tuple[Any, ...], workers: list[str]
) -> Any:
    """A Dask future of `call[0](*call[1:])`, named so that the dashboard shows what it does."""
    import dask

    # Dask groups tasks by the words of letters at the start of their keys.
    name = "-".join(re.findall("[a-z]+", getattr(named_after, "__name__", "work")))
    # The data is here, so Dask's advice to load it on the workers would only puzzle.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return client.submit(*call, key=f"themery-{name}-{uuid.uuid4().hex}", workers=workers)


def fingerprint() -> str:
    """A hash of this Themery's source. Two builds with one version number can still differ."""
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for file in sorted(package.rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def checked_workers(client: Any, meanwhile: Callable[[], object] | None = None) -> dict[str, int]:
    """The threads of each worker that can work, by address. It waits a while if none can yet."""
    known, reports = _KNOWN.get(client.id, _Known()), {}
    for _ in range(int(WORKER_WAIT_SECONDS / _POLL_SECONDS)):
        reports = worker_reports(client, meanwhile)
        if new := sorted(reports.keys() - known.trusted):
            known.trusted.update(_with_this_themery(client, new, meanwhile))
        running = {address for address in reports if is_running(reports[address])}
        if running and running <= known.trusted:
            chosen = (running - known.passed_over) or running
            return {address: reports[address]["nthreads"] for address in sorted(chosen)}
        time.sleep(_POLL_SECONDS)
        if meanwhile:
            meanwhile()
    if any(report["status"] == "paused" for report in reports.values()):
        raise ClusterError(
            f"Every worker has been short of memory for {WORKER_WAIT_SECONDS} seconds, so Dask has "
            "paused them. Start them again with a higher --memory-limit, and repeat the command."
        )
    raise ClusterError(
        f"The cluster has had no worker for {WORKER_WAIT_SECONDS} seconds. Start some with "
        f"`dask worker {address_of(client)}`, and repeat the command."
    )


def _with_this_themery(
    client: Any, addresses: list[str], meanwhile: Callable[[], object] | None
) -> list[str]:
    ours = fingerprint()
    asking = partial(client.run, fingerprint, workers=addresses, on_error="return")
    answers = awaited(client, asking, meanwhile)
    for address, found in answers.items():
        # A worker that has just died is no fault, and nor is a source that is being edited.
        if found == ours or isinstance(found, OSError) or fingerprint() != ours:
            continue
        fault = "has another build of" if isinstance(found, str) else "cannot import"
        raise ClusterError(
            f"The worker at {address} {fault} Themery. Install the same Themery on every "
            "worker as here, and start the workers again."
        )
    return [address for address, found in answers.items() if found == ours]
