"""`themery fit FILE -k 20`, with the default model, from the start of the process to its exit.

One file is IMDB's 100,000 reviews, as CSV. The other has ten copies of them, with their sentences
shuffled and some words respelt, so that no copy repeats another and the vocabulary grows. Each row
is one run, with the file in the system's cache. Reading includes start-up and all the work on
words, and the whole includes naming and saving. The peak is of resident memory, mapped pages
included.

The parts, for `--only`, are the numbers of copies, `1` and `10`.
"""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil

from benchmarks.harness import Bench, Table
from themery.core import mmap

# The real command, which also says when it has read the file.
_FIT = """
import time
start = time.perf_counter()
from themery.cli import main
from themery.cli.commands.start import fit

def timed_fit(path, corpus, *others, plain_fit=fit.fit_with_progress, **options):
    print("read", time.perf_counter() - start, corpus.n_tokens, flush=True)
    return plain_fit(path, corpus, *others, **options)

fit.fit_with_progress = timed_fit
main()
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


def _fit(file: Path) -> tuple[float, float, float, float]:
    """Millions of tokens, seconds of reading, seconds in all, and the peak in MB."""
    options = ["-k", "20", "-o", str(file.with_suffix(".themery")), "--overwrite"]
    command, peak = [sys.executable, "-c", _FIT, "fit", str(file), *options], 0
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        start = time.perf_counter()
        with psutil.Popen(command, stdout=output, stderr=output) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, process.memory_info().rss)
                time.sleep(0.005)
        seconds = time.perf_counter() - start
        output.seek(0)
        printed = output.read()
    if process.returncode:
        raise subprocess.SubprocessError(printed)
    [(reading, tokens)] = re.findall(r"^read (\S+) (\d+)$", printed, re.MULTILINE)
    return int(tokens) / 1e6, float(reading), seconds, peak / 1e6


def run(bench: Bench) -> None:
    reviews = bench.frame("imdb")
    columns = ["Documents", "File, MB", "Tokens, millions", "Reading, s", "In all, s", "Peak, MB"]
    table = Table("From a CSV file to a saved project", columns)
    with tempfile.TemporaryDirectory(dir=mmap.folder()) as folder:
        file = Path(folder, "reviews.csv")
        write_copies(reviews.head(5000), 1, file)
        _fit(file)  # Compiles the kernels.
        for copies in map(int, bench.chosen("1", "10")):
            write_copies(reviews, copies, file)
            table.row(f"{copies * len(reviews):,}", file.stat().st_size / 1e6, *_fit(file))
