"""Saving a project of 50 topics, committing 200 edits to it in a row, and opening it.

The model has random assignments, which weigh as much as fitted ones and pack no better. Each edit
changes 2% of the assignments, the rows of 2,500 documents and 40,000 word weights. Saving covers
the corpus, its text and the model. Opening reads the model, and is timed after every tenth edit.
Growth is the disk that the edits add, in copies of the saved model.

The parts, for `--only`, are `start-up`, `20newsgroups` and `imdb`.
"""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import themery
from benchmarks.harness import Bench, Table, timed
from tests.store.samples import Fixed, make_model, nudged, size_of

EDITS = 100


def _command(*arguments: object) -> None:
    command = [sys.executable, "-m", "themery", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def _storage(bench: Bench, name: str, folder: Path, table: Table) -> None:
    corpus = themery.read(bench.path(f"{name}.parquet"), text="text")
    model = make_model(corpus, n_topics=50)
    model.save(folder / "model")
    path = folder / name
    create = partial(themery.Project.create, path, corpus, Fixed(model), overwrite=True)
    saving, project = bench.time(create)
    fitted_size = size_of(path)
    commits, openings = [], []
    for edit in range(EDITS):
        edited = nudged(project.model, edit, docs=2500, words=40_000)
        commits.append(timed(partial(project.commit, edited, {"edit": edit}))[0])
        if edit % 10 == 9:  # Among these is the longest chain of patches.
            openings.append(timed(partial(themery.load, path))[0])
    table.row(
        f"`{name}`",
        saving,
        statistics.median(commits),
        statistics.quantiles(commits, n=20)[-1],
        (size_of(path) - fitted_size) / (folder / "model").stat().st_size,
        statistics.median(openings),
        max(openings),
    )


def _start_up(bench: Bench, folder: Path) -> None:
    posts = bench.frame("20newsgroups").select("body").sample(500, seed=0)
    posts.select(posts["body"].str.slice(0, 300)).write_csv(folder / "posts.csv")
    fit = ("fit", folder / "posts.csv", "-o", folder / "posts", "--overwrite")
    _command(*fit)  # Compile the kernels first.
    table = Table("Commands on 500 short documents, from start to exit", ["Command", "Seconds"])
    for arguments in (("--help",), fit, ("topics", folder / "posts")):
        table.row(f"`themery {arguments[0]}`", bench.time(partial(_command, *arguments))[0])


def run(bench: Bench) -> None:
    parts = bench.chosen("start-up", "20newsgroups", "imdb")
    with tempfile.TemporaryDirectory() as folder:
        if "start-up" in parts:
            _start_up(bench, Path(folder))
        if corpora := [name for name in parts if name != "start-up"]:
            columns = ["Corpus", "Save, s", "The median commit, s", "95th percentile, s"]
            columns += ["Growth, in models", "The median opening, s", "The slowest, s"]
            table = Table(f"{EDITS} edits in a row", columns)
            for name in corpora:
                _storage(bench, name, Path(folder), table)
