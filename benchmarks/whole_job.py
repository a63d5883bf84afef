"""`themery fit FILE` with no settings, from the start of the process to its exit, beside the usual
script.

Themery fits its default model, chooses the number of topics, names them and saves a project. The
script reads the file, runs `CountVectorizer`, makes 1,000 sweeps of tomotopy's LDA with 20 topics
on two threads, and prints them. So this compares the jobs that people run, and [not the same
model](#a-finished-lda). Memory is the peak resident size. The first table has the kernels compiled
already, and the second starts with none.

The parts, for `--only`, are `20newsgroups`, `ap`, `compilation`, and `imdb`, which runs only if it
is named.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import Bench, Table

_SMALL = "bills_summaries"


def _ours(file: Path, folder: str) -> list[str | Path]:
    output = ["-o", Path(folder, "fit.themery"), "--overwrite"]
    return [sys.executable, "-m", "themery", "fit", file, *output]


def _theirs(file: Path) -> list[str | Path]:
    return [sys.executable, Path(__file__).parent / "peers/pipeline.py", file, "1000"]


def _run(command: list[str | Path], **variables: str) -> tuple[float, float]:
    """The seconds that it takes, and its peak megabytes."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    peak, start = 0, time.perf_counter()
    with psutil.Popen(command, env={**os.environ, **variables}, **quiet) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak / 1e6


def _medians(command: list[str | Path], runs: int) -> list[float]:
    results = [_run(command) for _ in range(runs)]
    return list(map(statistics.median, zip(*results, strict=True)))


def _compare(bench: Bench, names: list[str], folder: str) -> None:
    columns = ["Corpus", "Themery, s", "The script, s", "Ratio", "Themery, MB", "The script, MB"]
    table = Table("File to saved topics: seconds, and peak memory", columns)
    for name in names:
        file = bench.path(f"{name}.parquet")
        _run(_ours(file, folder))  # Compiles the kernels that this file needs.
        ours, our_peak = _medians(_ours(file, folder), bench.runs)
        theirs, their_peak = _medians(_theirs(file), bench.runs)
        table.row(f"`{name}`", ours, theirs, f"{theirs / ours:.1f}x", our_peak, their_peak)


def _first_fit(bench: Bench, folder: str) -> None:
    table = Table(f"Seconds for `{_SMALL}` on a new machine, in this order", ["Fit", "Seconds"])
    command = _ours(bench.path(f"{_SMALL}.parquet"), folder)
    fits = {"The first": [], "The same again": [], "70 topics": ["-k", "70"], "Again": ["-k", "70"]}
    for name, flags in fits.items():
        table.row(name, _run([*command, *flags], NUMBA_CACHE_DIR=folder)[0])


def run(bench: Bench) -> None:
    parts = bench.chosen("20newsgroups", "ap", "compilation", if_named=["imdb"])
    with tempfile.TemporaryDirectory() as folder:
        if names := [part for part in parts if part != "compilation"]:
            _compare(bench, names, folder)
        if "compilation" in parts:
            _first_fit(bench, folder)
