"""Reaching a Dask cluster, and putting its mishaps into words. Dask is imported only when used."""

import asyncio
import concurrent.futures
import hashlib
import logging
import re
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from themery.core.errors import MissingExtraError, SettingError, ThemeryError

Result = TypeVar("Result")

CONNECT_SECONDS = 5
# How long to wait for a first worker, or for another when all have been lost.
WORKER_WAIT_SECONDS = 60

_SILENT_SECONDS = 60
_POLL_SECONDS = 0.1
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\w:.]+\]):(?P<port>\d{1,5})/?")

# For each client that is in use, the workers that were found to have this Themery.
_TRUSTED: dict[str, set[str]] = {}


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
    is_outermost = client.id not in _TRUSTED
    _TRUSTED.setdefault(client.id, set())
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
        if is_outermost:
            _TRUSTED.pop(client.id, None)
        if client is not cluster:
            _close(client)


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

    async def importing() -> None:
        await client.run_on_scheduler(address_of, None)

    try:
        awaited(client, importing())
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


def awaited(
    client: Any, work: Coroutine[Any, Any, Result], meanwhile: Callable[[], object] | None = None
) -> Result:
    """Run a coroutine on the client's loop, and stop waiting as soon as the scheduler is gone.

    `meanwhile` is called ten times a second, and may raise.
    """
    future = asyncio.run_coroutine_threadsafe(work, client.loop.asyncio_loop)
    try:
        while not concurrent.futures.wait([future], _POLL_SECONDS).done:
            if client.status != "running":
                raise _lost_scheduler()
            if meanwhile:
                meanwhile()
        return future.result()
    except (OSError, concurrent.futures.CancelledError) as error:
        time.sleep(2 * _POLL_SECONDS)  # A call can fail just before the client sees why.
        if client.status != "running":
            raise _lost_scheduler() from error
        raise
    finally:
        future.cancel()


async def living_workers(client: Any) -> dict[str, int]:
    """The threads of each worker, by address. A scheduler that hangs counts as lost."""
    asking = asyncio.ensure_future(client.scheduler.ncores())
    try:
        # Counted in short waits, so that time for which this machine slept does not count.
        for _ in range(int(_SILENT_SECONDS / _POLL_SECONDS)):
            if (await asyncio.wait([asking], timeout=_POLL_SECONDS))[0]:
                return dict(asking.result())
        raise _lost_scheduler()
    finally:
        asking.cancel()


async def ask(client: Any, workers: list[str], function: Callable[..., Any], *args: Any) -> Any:
    """`Client.run` as a coroutine. By address, each worker's answer or the error that it met."""
    return await client.run(function, *args, workers=workers, on_error="return")


def fingerprint() -> str:
    """A hash of this Themery's source. Two builds with one version number can still differ."""
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for file in sorted(package.rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def checked_workers(client: Any, meanwhile: Callable[[], object] | None = None) -> dict[str, int]:
    """The threads of each worker, by address. It waits a while if there is no worker yet."""
    trusted = _TRUSTED.get(client.id, set())
    for _ in range(int(WORKER_WAIT_SECONDS / _POLL_SECONDS)):
        workers = awaited(client, living_workers(client), meanwhile)
        if new := sorted(workers.keys() - trusted):
            ours = fingerprint()
            answers = awaited(client, ask(client, new, fingerprint), meanwhile)
            trusted.update(address for address in new if answers[address] == ours)
            for address, found in answers.items():
                # A worker that has just died is no fault, and nor is a source that is being edited.
                if found == ours or isinstance(found, OSError) or fingerprint() != ours:
                    continue
                fault = "has another build of" if isinstance(found, str) else "cannot import"
                raise ClusterError(
                    f"The worker at {address} {fault} Themery. Install the same Themery on every "
                    "worker as here, and start the workers again."
                )
        if workers and workers.keys() <= trusted:
            return dict(sorted(workers.items()))
        time.sleep(_POLL_SECONDS)
        if meanwhile:
            meanwhile()
    raise _no_workers(client)


def _no_workers(client: Any) -> ClusterError:
    return ClusterError(
        f"The cluster has had no worker for {WORKER_WAIT_SECONDS} seconds. Start some with "
        f"`dask worker {client.scheduler.address}`, and repeat the command."
    )


def mapped(
    client: Any,
    function: Callable[..., Result],
    tasks: Iterable[Any],
    *shared: Any,
    meanwhile: Callable[[], object] | None = None,
) -> Iterator[Result]:
    """Yield `function(task, *shared)` for each task, in order, as the workers work them out.

    `shared` is sent once. Only a few tasks are out at a time, and a lost worker's are done again.
    """
    import dask
    from distributed.protocol.pickle import dumps

    def submitted(*call: Any) -> Any:
        # The data is here, so Dask's advice to load it on the workers would only puzzle.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return client.submit(*call, pure=False)

    ahead = 2 * sum(checked_workers(client, meanwhile).values())
    # As the result of a task, unlike scattered data, it outlives the workers that hold it.
    common = submitted(_unpacked, dumps((function, shared)))
    pending: deque[Any] = deque()

    async def first_result() -> Result:
        waiting = asyncio.ensure_future(pending.popleft())
        alone = 0
        try:
            while not (await asyncio.wait([waiting], timeout=1))[0]:
                alone = 0 if await living_workers(client) else alone + 1
                if alone >= WORKER_WAIT_SECONDS:
                    raise _no_workers(client)
            result: Result = waiting.result()
            return result
        finally:
            waiting.cancel()

    def next_result() -> Result:
        result = awaited(client, first_result(), meanwhile)
        checked_workers(client, meanwhile)  # It may be the work of one that has just joined.
        return result

    for task in tasks:
        pending.append(submitted(_called, dumps(task), common))
        if len(pending) >= ahead:
            yield next_result()
    while pending:
        yield next_result()


def _unpacked(packed: bytes) -> Any:
    from distributed.protocol.pickle import loads

    return loads(packed)


def _called(task: bytes, common: tuple[Callable[..., Result], tuple[Any, ...]]) -> Result:
    function, shared = common
    return function(_unpacked(task), *shared)
