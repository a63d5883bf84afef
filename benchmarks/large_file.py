"""`themery fit` on IMDB, and on files up to ten times its size, each in a new process.

Parts: `fit` (1, 3 and 10 copies as CSV, and 10 with little memory allowed), `formats` (reading 10
copies in other layouts), `cluster` (10 copies read by two workers of this machine). Peaks are of
resident memory, mapped pages included. The files need 8 GB of disk.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl
import psutil

from benchmarks.harness import Bench, Table, timed
from themery.core import mmap

SWEEPS = 10

# The real command, with a clock on its progress.
_FIT = """
import atexit, json, sys, time
from themery.cli import fitting, main
from themery.cli.commands.start import fit

times, sweeps, plain_fit = {"start": time.perf_counter()}, {}, fitting.fit_with_progress

def timed_fit(path, corpus, *others, **options):
    from themery.cli.progress import TerminalMonitor

    def advance(monitor, stage, done, total):
        if stage == "Finding topics":
            sweeps.setdefault(done, time.perf_counter())

    times.update(read=time.perf_counter() - times["start"], tokens=corpus.n_tokens)
    TerminalMonitor.advance = advance
    return plain_fit(path, corpus, *others, **options)

fit.fit_with_progress = timed_fit
atexit.register(lambda: print(json.dumps(times | {"sweeps": sorted(sweeps.items())})))
main()
"""
_READ = """
import json, sys, time
from themery.reading import read_input

start = time.perf_counter()
read_input(sys.argv[1])
print(json.dumps({"read": time.perf_counter() - start}))
"""


def write_copies(reviews: pl.DataFrame, copies: int, path: Path) -> None:
    """A CSV file of the reviews again and again, varied so that no copy repeats another.

    Each copy shuffles the sentences of every review, and takes its closing sentence from another
    review. It also respells some words, so that the vocabulary grows as an archive's does.
    """
    sentences = pl.col("text").str.split(". ")
    with path.open("wb") as file:
        for copy in range(copies):
            own = sentences.list.sample(fraction=1, shuffle=True, seed=copy)
            text = pl.concat_list(own, sentences.list.last().shuffle(copy)).list.join(". ")
            text = text.str.replace_all(r"\b([a-z]{5,}er)\b", f"${{1}}{chr(97 + copy % 26)}")
            varied = reviews.with_columns(
                id=pl.col("id") + f"/{copy}", text=text if copy else pl.col("text")
            )
            varied.write_csv(file, include_header=not copy)


def _measured(script: str, *arguments: Any, **variables: str) -> dict[str, Any]:
    """What the script prints last, with its `seconds` and its `peak` in MB."""
    command, peak = [sys.executable, "-c", script, *map(str, arguments)], 0
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        start = time.perf_counter()
        with psutil.Popen(command, stdout=output, stderr=output, env=os.environ | variables) as run:
            while run.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, run.memory_info().rss)
                time.sleep(0.005)
        seconds = time.perf_counter() - start
        output.seek(0)
        printed = output.read()
    if run.returncode:
        raise subprocess.SubprocessError(printed)
    return json.loads(printed.splitlines()[-1]) | {"seconds": seconds, "peak": peak / 1e6}


def _fits(files: dict[int, Path], folder: Path) -> None:
    def fit(file: Path, **variables: str) -> dict[str, Any]:
        options = ("-o", folder / "fit.themery", "--sweeps", SWEEPS)
        try:
            return _measured(_FIT, "fit", file, *options, **variables)
        finally:
            shutil.rmtree(folder / "fit.themery", ignore_errors=True)

    pl.read_csv(files[1], n_rows=20_000).write_csv(folder / "small.csv")
    fit(folder / "small.csv")  # Compiles the kernels.
    columns = ["Copies", "File, MB", "Tokens, M", "Reading, s", "A sweep, s", "In all, s"]
    table = Table(f"themery fit --sweeps {SWEEPS}", [*columns, "Peak MB"])
    runs = [(str(copies), file, {}) for copies, file in files.items()]
    for name, file, variables in [*runs, ("10, on disk", files[10], {"THEMERY_MEMORY": "500MB"})]:
        found = fit(file, **variables)
        (first, began), *_, (last, ended) = [event for event in found["sweeps"] if event[0]]
        times = found["read"], (ended - began) / (last - first), found["seconds"]
        table.row(name, file.stat().st_size / 1e6, found["tokens"] / 1e6, *times, found["peak"])


def _formats(file: Path, folder: Path) -> None:
    def packed(path: Path) -> None:
        with file.open("rb") as plain, gzip.open(path, "wb", compresslevel=1) as packing:
            shutil.copyfileobj(plain, packing)

    def parts(path: Path) -> None:
        path.mkdir()
        for number, part in enumerate(rows.collect_batches(chunk_size=5000)):
            part.write_csv(path / f"{number}.csv")

    rows = pl.scan_csv(file)
    writers = {
        "csv": lambda path: os.link(file, path),
        "csv.gz": packed,
        "jsonl": rows.sink_ndjson,
        "parquet": rows.sink_parquet,
        "txt": lambda path: rows.select("text").sink_csv(
            path, quote_style="never", include_header=False
        ),
        "files": parts,
    }
    table = Table("Ten copies to a table of documents", ["Layout", "Seconds", "Peak MB"])
    for name, write in writers.items():
        write(path := folder / f"reviews.{name}")
        found = _measured(_READ, path)
        table.row(name, found["read"], found["peak"])
        (shutil.rmtree if path.is_dir() else os.remove)(path)


def _cluster(file: Path) -> None:
    import numpy as np

    import themery
    from tests.loopback import Loopback

    table = Table("themery.read of ten copies", ["Who reads", "Seconds", "Same tokens"])
    seconds, alone = timed(lambda: themery.read(file))
    table.row("This process, two threads", seconds, None)
    with Loopback(n_workers=2, threads=1) as cluster:
        seconds, shared = timed(lambda: themery.read(file, cluster=cluster.client))
    table.row("Two workers", seconds, np.array_equal(alone.words, shared.words))


def run(bench: Bench) -> None:
    parts, reviews = bench.chosen("fit", "formats", "cluster"), bench.frame("imdb")
    with tempfile.TemporaryDirectory(dir=mmap.folder()) as name:
        folder = Path(name)
        files = {n: folder / f"imdb{n}.csv" for n in ((1, 3, 10) if "fit" in parts else (10,))}
        for copies, file in files.items():
            write_copies(reviews, copies, file)
        if "fit" in parts:
            _fits(files, folder)
        if "formats" in parts:
            _formats(files[10], folder)
        if "cluster" in parts:
            _cluster(files[10])
