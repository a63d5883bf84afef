"""`themery fit FILE` from process start to exit, beside benchmarks/peers/pipeline.py.

Parts: `time` (20 Newsgroups), `memory` (IMDB), `compilation`.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import Bench, Table, timed

# tomotopy allocates everything before its first sweep, so its peak needs only a few.
_MEMORY_SWEEPS = 20


def _ours(file: Path, folder: str) -> list[str | Path]:
    output = ["-o", Path(folder, "fit.themery"), "--overwrite"]
    return [sys.executable, "-m", "themery", "fit", file, *output]


def _theirs(file: Path, sweeps: int) -> list[str | Path]:
    return [sys.executable, Path(__file__).parent / "peers/pipeline.py", file, str(sweeps)]


def _run(command: list[str | Path], **variables: str) -> None:
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, **variables})


def _peak_megabytes(command: list[str | Path]) -> float:
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1e6


def run(bench: Bench) -> None:
    parts = bench.chosen("time", "memory", "compilation")
    table = Table("The whole job", ["Measure", "Themery", "CountVectorizer and tomotopy", "Ratio"])
    with tempfile.TemporaryDirectory() as folder:
        small = _ours(bench.path("bills_summaries.parquet"), folder)
        _run(small)  # Compiles the kernels.
        if "time" in parts:
            file = bench.path("20newsgroups.parquet")
            ours, _ = bench.time(lambda: _run(_ours(file, folder)))
            theirs, _ = bench.time(lambda: _run(_theirs(file, 1000)))
            table.row("20 Newsgroups, seconds", ours, theirs, f"{theirs / ours:.1f}x")
        if "memory" in parts:
            file = bench.path("imdb.parquet")
            ours = _peak_megabytes(_ours(file, folder))
            theirs = _peak_megabytes(_theirs(file, _MEMORY_SWEEPS))
            table.row("IMDB, peak MB", ours, theirs, f"{theirs / ours:.2f}x")
        if "compilation" in parts:
            cold, _ = timed(lambda: _run(small, NUMBA_CACHE_DIR=folder))
            warm, _ = timed(lambda: _run(small, NUMBA_CACHE_DIR=folder))
            table.row("The first fit's compilation, seconds", cold - warm, None, None)
