"""A project of a million documents: saving, opening, exporting, inferring and the workbench.

The project is a fit of IMDB laid end to end ten times. `--only 20` or `100` chooses the topics, and
`commands`, `workbench` or `add` the part. A project in the current folder called imdb20.themery or
imdb100.themery is used in place of that fit. Memory is the peak resident size of the process.
"""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import numpy as np
import polars as pl
import psutil

import themery
from benchmarks.harness import Bench, Table, timed
from tests.store.samples import Fixed, size_of
from tests.web.serving import Client
from themery.core.arrays import offsets_of

COPIES = 10
_COLUMNS = ("texts", "metadata", "languages", "origins")
_OPEN = "import sys, themery; themery.Project.open(sys.argv[1]).model.shares"


def tiled(small: themery.Project, copies: int) -> tuple[themery.Corpus, themery.TopicModel]:
    corpus, model, documents = small.corpus, small.model, small.corpus.documents

    def repeated(column: Any) -> Any:
        return pl.concat([column] * copies, rechunk=False)

    ids = pl.concat([f"{copy}/" + corpus.ids.cast(pl.String) for copy in range(copies)])
    given = {name: getattr(documents, name) for name in _COLUMNS}
    columns = {name: repeated(column) for name, column in given.items() if column is not None}
    corpus = replace(
        corpus,
        words=np.tile(corpus.words, copies),
        offsets=offsets_of(np.tile(corpus.lengths, copies)),
        documents=replace(documents, ids=ids.alias("id"), **columns),
    )
    assigned = model.parts["assignments"]
    beta = np.float32(assigned["beta"])
    return corpus, replace(
        model,
        word_weights=(model.word_weights - beta) * copies + beta,
        doc_weights=np.tile(model.doc_weights, (copies, 1)),
        doc_lengths=corpus.lengths,
        word_counts=model.word_counts * copies,
        parts=model.parts
        | {"assignments": assigned | {"topics": np.tile(assigned["topics"], copies)}},
    )


@contextmanager
def _watching(process: psutil.Process) -> Iterator[list[float]]:
    """The resident size in GB, every few milliseconds."""
    sizes, done = [process.memory_info().rss / 1e9], threading.Event()

    def watch() -> None:
        while not done.wait(0.01) and process.is_running():
            try:
                sizes.append(process.memory_info().rss / 1e9)
            except psutil.Error:
                return

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


def _save(bench: Bench, topics: int, path: Path, table: Table) -> None:
    if Path(kept := f"imdb{topics}.themery").is_dir():
        small = themery.Project.open(kept)
    else:
        estimator = themery.LDA(topics, max_sweeps=50, tol=0)
        small = themery.Project.create(path, themery.read(bench.path("imdb.parquet")), estimator)
    corpus, model = tiled(small, COPIES)
    with _watching(psutil.Process()) as sizes:
        seconds, _ = timed(
            partial(themery.Project.create, path, corpus, Fixed(model), overwrite=True)
        )
    table.row(f"Save {size_of(path) / 1e9:.2f} GB (added memory)", seconds, max(sizes) - sizes[0])


def _run(table: Table, name: str, *arguments: object) -> None:
    began, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        with _watching(process) as sizes:
            _, errors = process.communicate()
        assert process.returncode == 0, errors
    table.row(name, time.perf_counter() - began, max(sizes))


def _commands(bench: Bench, path: Path, table: Table) -> None:
    def command(name: str, verb: str, *arguments: object) -> None:
        _run(table, name, "-m", "themery", verb, path, *arguments)

    _run(table, "Start Python and open the model", "-c", _OPEN, path)
    command("`topics`", "topics")
    command("`documents --topic 3`", "documents", "--topic", 3)
    command("`edit rename`", "edit", "rename", 3, "Westerns")
    command("`undo`", "undo")
    for ending in ("parquet", "csv"):
        output = path.with_name(f"out.{ending}")
        command(f"`export documents`, .{ending}", "export", "documents", "-o", output)
        output.unlink()
    reviews, new = bench.frame("imdb").drop("id"), path.with_name("new.csv")
    for copies in (1, 3):
        pl.concat([reviews] * copies).write_csv(new)
        name = f"`infer`, {copies * reviews.height:,} documents"
        command(name, "infer", new, "-o", path.with_name("new.parquet"))


def _add(bench: Bench, path: Path, table: Table) -> None:
    """They bring new words, so the old texts are searched for those."""
    new, reviews = path.with_name("more.csv"), bench.frame("imdb").head(1000)
    reviews.with_columns(id="new/" + pl.col("id")).write_csv(new)
    _run(table, "`add` 1,000 documents", "-m", "themery", "add", path, new)


def _visits(client: Client, path: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    project, base = themery.Project.open(path), f"/p/{path.stem}"
    ids, words = project.corpus.ids, project.model.top_words(5)

    def get(*pages: str) -> Callable[[], Any]:
        return lambda: [client.get(f"{base}/{page}") for page in pages]

    def act(name: str, then: str | None, /, **values: Any) -> Callable[[], Any]:
        return lambda: [
            client.act(f"{base}/{name}", values, client.revision(path.stem)),
            *(get(then)() if then else ()),
        ]

    yield "Overview", get("")
    yield "Topic", get("topics/7")
    yield "A topic's documents", get("documents?topic=5&page=3")
    yield "Document", get(f"document?id={quote(ids[654_321], safe='')}")
    yield "Similar documents", get(f"parts/similar?id={quote(ids[654_321], safe='')}")
    yield "Groups", get("topics/7/parts/groups")
    yield "Warnings", get("parts/badges")
    yield "Map", get("parts/map")
    yield "First search, which builds the index", get("documents?q=western")
    yield "Search for a word", get("documents?q=zombie")
    yield "Search for a phrase of common words", get("documents?q=%22one+of+the+best%22")
    yield "Steer", get("steer")
    yield "Rename", act("edit", "steer", edit="rename", topic=3, name="Westerns")
    yield (
        f"Remove *{words[8]}* from a topic",
        act("edit", "steer", edit="remove-word", topic=5, word=words[8]),
    )
    yield "Merge two topics", act("edit", "steer", edit="merge", keep=1, absorb=2)
    yield "Undo", act("move", "steer", to="undo")
    yield "Label, first visit", get("label")
    for n in range(4):
        yield (
            f"Answer {n + 1}",
            act("labels", "label", do="assign", document=ids[n * 7919], label=n % 2),
        )
    yield "Documents to label", get("parts/label-overview")
    yield "Check: scores", get("parts/scores")
    yield "Check: diagnostics", get("parts/diagnostics")
    yield "Report", act("report", None, with_text="on")


def _workbench(_: Bench, path: Path, table: Table) -> None:
    """Each request follows the one before at once, so none gains from a pause."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "themery", "serve", path.name, "--no-browser"]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, cwd=path.parent, text=True, **pipes) as server:
        try:
            client = Client(server.stdout.readline().strip())
            table.row("`serve` prints its address", time.perf_counter() - began, None)
            for name, visit in _visits(client, path):
                with _watching(server) as sizes:
                    seconds, replies = timed(visit)
                assert all(reply.status == 200 for reply in replies), (name, replies[0].text)
                table.row(name, seconds, max(sizes))
        finally:
            server.terminate()


def run(bench: Bench) -> None:
    for topics in map(int, bench.chosen("20", "100")):
        with TemporaryDirectory() as folder:
            path = Path(folder) / "large.themery"
            table = Table(f"IMDB {COPIES} times, {topics} topics", ["Work", "Seconds", "GB"])
            _save(bench, topics, path, table)
            parts = {"commands": _commands, "workbench": _workbench, "add": _add}
            for part in bench.chosen(*parts):
                parts[part](bench, path, table)
