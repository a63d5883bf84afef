"""A real Dask cluster for tests and benchmarks: processes of our own, all on 127.0.0.1."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

# Left to itself, Dask listens on every interface.
_PINNED = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
_START_SECONDS = 600


class Loopback:
    """A scheduler at `address`, its `workers` and a `client`, for the length of a `with` block.

    `scheduler` and `workers` are `Popen` objects. Nothing restarts one that is killed.
    """

    def __init__(self, n_workers=2, threads=1):
        self.workers, self.scheduler, self.client = [], None, None
        self._n_workers, self._threads = n_workers, threads

    def __enter__(self):
        from distributed import Client

        self._folder = TemporaryDirectory()
        try:
            file = Path(self._folder.name, "scheduler.json")
            self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
            self._until(lambda: file.exists() and file.read_text().endswith("}"))
            self.address = json.loads(file.read_text())["address"]
            self.client = Client(self.address, set_as_default=False)
            self.add_workers(self._n_workers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.client:
            self.client.close()
        for process in filter(None, [*self.workers, self.scheduler]):
            process.kill()
            process.wait()
        self._folder.cleanup()

    def add_workers(self, count, **environment):
        options = (self.address, "--nthreads", self._threads, "--no-nanny", "--memory-limit", "0")
        self.workers += [self._start("worker", *options, **environment) for _ in range(count)]
        self._until_registered()

    def kill_worker(self, number=-1):
        worker = self.workers.pop(number)
        worker.kill()
        worker.wait()

    def pause_worker(self, paused=True):
        """Do to one worker what Dask does when it nears its memory limit, or undo it."""

        def set_status(dask_worker):
            from distributed import Status

            dask_worker.status = Status[status]

        status, address = "paused" if paused else "running", max(self.client.nthreads())
        self.client.run(set_status, workers=[address])
        self._until(lambda: self.client.scheduler_info(-1)["workers"][address]["status"] == status)

    def resize(self, count):
        while len(self.workers) > count:
            self.kill_worker()
        self.add_workers(count - len(self.workers))

    def _until_registered(self):
        self._until(lambda: len(self.client.nthreads()) == len(self.workers))

    def _start(self, role, *options, **environment):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *_PINNED]
        settings = {
            "DASK_TEMPORARY_DIRECTORY": self._folder.name,
            "DASK_LOGGING__DISTRIBUTED": "error",
        }
        return subprocess.Popen(list(map(str, command)), env=os.environ | settings | environment)

    def _until(self, condition):
        deadline = time.monotonic() + _START_SECONDS
        while not condition():
            running = all(process.poll() is None for process in [self.scheduler, *self.workers])
            assert running and time.monotonic() < deadline, "The cluster did not start."
            time.sleep(0.05)


@pytest.fixture(scope="module")
def loopback():
    """Two one-thread workers. Import this fixture into a test module to use it."""
    with Loopback() as cluster:
        yield cluster
