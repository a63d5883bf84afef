"""Projects of 100,000 and a million documents: the commands, and a whole visit to the workbench.

Both are the default model of IMDB, with 20 topics. The larger is not fitted afresh, but has the
reviews' sentences dealt out ten times over; [a large file](#a-large-file) times a real fit. Each
figure is one run, with the files in the system's cache, and memory is the peak resident size of the
process. A command is timed from start to exit. In the workbench, each request follows the one
before at once, from the moment that the server starts, and an edit is timed until the page of
topics has come.

The parts, for `--only`, are the sizes `100000` and `1000000`, and `commands` and `workbench`.
"""

import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import polars as pl
import psutil

import themery
from benchmarks.harness import Bench, Table, timed
from benchmarks.large_corpus import Reviews
from tests.store.samples import Fixed
from tests.web.serving import Client

SIZES = ("100000", "1000000")
TOPICS = 20
ADDED = 1000
_OPEN = "import sys, themery; themery.Project.open(sys.argv[1]).model.shares"

# The work's name, its seconds, and the gigabytes of its process.
Row = tuple[str, float | None, float | None]
Steps = Iterator[tuple[str, Callable[[], Any]]]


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


@cache
def _reviews(path: Path) -> Reviews:
    return Reviews(path, TOPICS)


def _made(bench: Bench, size: int, path: Path) -> Iterator[Row]:
    """A project of that name in the current folder is copied, in place of making one."""
    if (kept := Path(f"imdb{size}.themery")).is_dir():
        shutil.copytree(kept, path)
        return
    reviews = _reviews(bench.path("imdb.parquet"))
    corpus, model = reviews.times(size // len(reviews.corpus))
    with _watching(psutil.Process()) as sizes:
        seconds, _ = timed(partial(themery.Project.create, path, corpus, Fixed(model)))
    yield "Save the fit and its search index (memory added)", seconds, max(sizes) - sizes[0]


def _new_documents(bench: Bench, batch: int) -> str:
    """As CSV. They bring new words, whose uses in the old texts must be found."""
    reviews = bench.frame("imdb").slice(batch * ADDED, ADDED)
    return reviews.with_columns(id="new/" + pl.col("id")).write_csv()


def _run(name: str, *arguments: object) -> Row:
    began, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        with _watching(process) as sizes:
            _, errors = process.communicate()
        assert process.returncode == 0, errors
    return name, time.perf_counter() - began, max(sizes)


def _commands(bench: Bench, path: Path) -> Iterator[Row]:
    def command(name: str, verb: str, *arguments: object) -> Row:
        return _run(name, "-m", "themery", verb, path, *arguments)

    new, output = path.with_name("new.csv"), path.with_name("out.parquet")
    new.write_text(_new_documents(bench, 0), encoding="utf-8")
    yield _run("Start Python and open the model", "-c", _OPEN, path)
    yield command("`topics`", "topics")
    yield command("`documents --topic 3`", "documents", "--topic", 3)
    yield command("`documents --search`, the first search", "documents", "--search", "western")
    yield command("`export documents`, Parquet", "export", "documents", "-o", output)
    yield command(f"`add`, {ADDED:,} documents", "add", new)
    yield command("`undo`", "undo")


class _Visit:
    """What a user asks of the workbench, each as a function that gives the replies."""

    def __init__(self, bench: Bench, client: Client, path: Path) -> None:
        self._bench, self._client, self._base = bench, client, f"/p/{path.stem}"
        self._path, project = path, themery.Project.open(path)
        self._ids, self._model = project.corpus.ids, project.model

    def _get(self, *pages: str) -> Callable[[], Any]:
        return lambda: [self._client.get(f"{self._base}/{page}") for page in pages]

    def _act(self, action: str, *then: str, **values: Any) -> Callable[[], Any]:
        return lambda: [self._client.act(f"{self._base}/{action}", values), *self._get(*then)()]

    def reading(self) -> Steps:
        get, id = self._get, quote(self._ids[65_432], safe="")
        yield "Overview", get("")
        yield "Warnings", get("parts/badges")
        yield "Topic", get("topics/7", "topics/7/parts/related")
        yield "The first search", get("documents?q=western")
        yield "Search for two words", get("documents?q=zombie+comedy")
        yield "Search for a phrase of common words", get("documents?q=%22one+of+the+best%22")
        yield "A topic's documents", get("documents?topic=5&page=3")
        yield "Document", get(f"document?id={id}")
        yield "Similar documents", get(f"parts/similar?id={id}")
        yield "A topic by group", get("topics/7/parts/groups")
        yield "Compare", get("compare", "parts/effects")
        yield "Compare wording", get("parts/wording?topic=7")
        yield "Map of topics", get("parts/map")
        yield "Map of documents", get("document-map", "parts/points")
        yield "Groups of topics", get("groups", "parts/tree")
        yield "Steer, with suggested edits", get("steer", "parts/suggestions")

    def edits(self) -> Steps:
        """Each is timed until the page of topics has come, and then until the shares have too."""
        words = [self._model.top_words(topic) for topic in range(TOPICS)]
        own = self._ids.filter(self._model.main_topics == 9).head(21).to_list()
        edits: dict[str, dict[str, Any]] = {
            "rename": {"topic": 3, "name": "Westerns"},
            "remove-word": {"topic": 5, "word": words[5][8]},
            "add-word": {"topic": 6, "word": words[5][7]},
            "promote-word": {"topic": 7, "word": words[7][8], "above": words[7][1]},
            "stop-word": {"word": words[4][9]},
            "remove-document": {"topic": 9, "document": own[0]},
            "move-documents": {"topic": 8, "documents": own[1:]},
            "split": {"topic": 10},
            "create": {"words": ["zombie", "vampire", "werewolf"]},
            "merge": {"keep": 1, "absorb": 2},
            "delete": {"topic": 11},
            "must-link": {"words": ["cowboy", "sheriff"]},
            "cannot-link": {"words": words[12][:2]},
        }
        for verb, values in edits.items():
            yield f"Edit: {verb}", self._act("edit", "steer", edit=verb, **values)
            yield f"Edit: {verb}, the shares afterwards", self._get("parts/caught-up")
        yield "Undo", self._act("move", "steer", to=themery.Project.open(self._path).revision - 1)
        yield "The overview after the edits", self._get("", "parts/badges")
        yield f"Add {ADDED:,} documents", self._adding()
        yield "Search after adding", self._get("documents?q=western")

    def _adding(self) -> Callable[[], Any]:
        rows = _new_documents(self._bench, 1).encode()
        self._client.send("PUT", f"{self._base}/upload?batch=new-1&name=new.csv", rows)
        return self._act("add-documents", "steer", batch="new-1")

    def finishing(self) -> Steps:
        yield "Check: scores", self._get("parts/scores")
        yield "Check: diagnostics", self._get("parts/diagnostics")
        yield "Report, with no labels", self._act("report", with_text="on")
        yield "Label, the first visit", self._get("label")
        for n in range(4):
            values = {"do": "assign", "document": self._ids[n * 7919], "label": n % 2}
            yield f"Label, answer {n + 1}", self._act("labels", "label", **values)
        yield "Documents to label", self._get("parts/label-overview")
        yield "Edit after labelling", self._act("edit", "steer", edit="stop-word", word="plot")
        yield "Edit after labelling, the shares afterwards", self._get("parts/caught-up")
        yield "Report, with every label predicted", self._act("report", with_text="on")


def _workbench(bench: Bench, path: Path) -> Iterator[Row]:
    began = time.perf_counter()
    command = [sys.executable, "-m", "themery", "serve", path.name, "--no-browser"]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, cwd=path.parent, text=True, **pipes) as server:
        try:
            with _watching(server) as sizes:
                client = Client(server.stdout.readline().strip())
                yield "`serve` prints its address", time.perf_counter() - began, None
                visit = _Visit(bench, client, path)
                for name, step in chain(visit.reading(), visit.edits(), visit.finishing()):
                    first = len(sizes) - 1
                    seconds, replies = timed(step)
                    for reply in replies:
                        assert reply.status == 200, (name, reply.text)
                    yield name, seconds, max(sizes[first:])
            yield "The server's peak over the whole visit", None, max(sizes)
        finally:
            server.terminate()


def run(bench: Bench) -> None:
    parts = {"commands": _commands, "workbench": _workbench}
    sizes = list(map(int, bench.chosen(*SIZES)))
    cells: dict[str, list[float | None]] = {}
    for size in sizes:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "large.themery"
            work = [parts[part](bench, path) for part in bench.chosen(*parts)]
            for name, *figures in chain(_made(bench, size, path), *work):
                cells.setdefault(name, []).extend(figures)
    columns = [f"{unit} at {size:,}" for size in sizes for unit in ("Seconds", "GB")]
    table = Table("Seconds and peak gigabytes, by the number of documents", ["Work", *columns])
    for name, figures in cells.items():
        table.row(name, *figures)
