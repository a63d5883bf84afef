"""Run as `python -m tests.store.killed FOLDER WRITE`: kill -9 a write at each of its steps.

Each step works on its own copy of FOLDER/start, FOLDER/0, FOLDER/1 and so on, until one finishes.
"""

import os
import shutil
import signal
import sqlite3
import sys
from itertools import count
from pathlib import Path

from tests.store.samples import Fixed, make_corpus, make_model, nudged
from themery import Project


def die_at(step):
    steps = count()

    def tick(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def after_tick(function):
        return lambda *arguments: tick() or function(*arguments)

    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        connection.set_trace_callback(lambda sql: sql[:6] in ("INSERT", "COMMIT") and tick())
        return connection

    os.fsync, sqlite3.connect = after_tick(os.fsync), connect


def write(name, path):
    if name == "commit":
        project = Project.open(path)
        project.commit(nudged(project.model, 1), {})
    elif name == "table":
        with Project.open(path).store.writing() as tables:
            # More than SQLite's cache, so that the file is half written and the journal needed.
            tables.put("notes", 0, "x" * 4_000_000)
            tables.put("notes", 1, "y")
    else:
        corpus = make_corpus(seed=1)
        Project.create(path, corpus, Fixed(make_model(corpus)), overwrite=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for step in count():
        shutil.copytree(folder / "start", folder / str(step))
        if os.fork() == 0:
            die_at(step)
            write(sys.argv[2], folder / str(step))
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status != -signal.SIGKILL:
            sys.exit(status)
