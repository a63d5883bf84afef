"""The workbench: pages on IMDB, gestures on 20 Newsgroups, and pages during a fit.

A real `themery serve` is driven over HTTP and by Chromium. `--only pages`, `gestures` or `fit`.
A project in the current folder called imdb.themery or 20newsgroups.themery is copied, not refitted.
"""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import psutil

import themery
from benchmarks.harness import Bench, Table, timed
from tests.browser import chromium
from tests.web.serving import Client

# The clock starts at the user's key, click or drop, and stops at the frame that shows the result.
_STOPWATCH = """() => { window.shownAfter = new Promise((resolve) => {
  let began;
  for (const type of ["keydown", "click", "drop"]) {
    addEventListener(type, (event) => (began = event.timeStamp), true);
  }
  const painted = () => resolve(performance.now() - began);
  const stop = () => requestAnimationFrame(() => setTimeout(painted));
  document.addEventListener("drawn", stop, { once: true });
}); }"""


def _project(bench: Bench, home: Path, name: str, estimator: themery.LDA) -> themery.Project:
    path = home / f"{name}.themery"
    if Path(path.name).is_dir():
        shutil.copytree(path.name, path)
        return themery.Project.open(path)
    return themery.Project.create(path, themery.read(bench.path(f"{name}.parquet")), estimator)


@contextmanager
def served(project: themery.Project) -> Iterator[tuple[Client, Callable[[], None]]]:
    """A client, and a function that waits until the server has nothing left to prepare."""
    command = [sys.executable, "-m", "themery", "serve", project.path.name, "--no-browser"]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=project.path.parent, text=True, **pipes) as server:

        def rest() -> None:
            while psutil.Process(server.pid).cpu_percent(0.3) > 10:
                pass

        try:
            yield Client(server.stdout.readline().strip()), rest
        finally:
            server.terminate()


def _fetch(client: Client, path: str) -> float:
    seconds, reply = timed(lambda: client.get(path))
    assert reply.status == 200, (path, reply.status)
    return seconds


def _pages(project: themery.Project) -> None:
    ids = [quote(str(id), safe="") for id in project.corpus.ids.gather_every(9973).head(10)]
    words = ["zombie", "love", "great acting", "western", "bad", "music", "holmes", "war", "dvd"]
    pages = {
        "Overview": [f"?page={number}" for number in (1, 2, 3)],
        "Topic": [f"topics/{topic}" for topic in range(0, 100, 10)],
        "A topic's documents": [f"documents?topic={topic}&page=3" for topic in range(5, 100, 10)],
        "Search": [f"documents?q={quote(word)}" for word in words],
        "Document": [f"document?id={id}" for id in ids],
        "Steer": ["steer", "steer?page=2"],
        "Label": ["label", *(f"label?id={id}" for id in ids[:3])],
        "Check, Share, History": ["check", "share", "history"],
    }
    parts = {
        "Warnings": "parts/badges",
        "Map": "parts/map",
        "Groups": "topics/7/parts/groups",
        "Similar documents": f"parts/similar?id={ids[0]}",
        "Suggested edits": "parts/suggestions",
        "Documents to label": "parts/label-overview",
    }
    began = time.perf_counter()
    with served(project) as (client, rest):
        _fetch(client, "/p/imdb/")
        first = time.perf_counter() - began
        rest()
        print(f"\nFirst page {first:.1f} s after the command; all prepared after", end=" ")
        print(f"{time.perf_counter() - began:.1f} s.")
        table = Table("IMDB: first visits, in ms", ["Page", "Visits", "Median", "Slowest"])
        for name, paths in pages.items():
            times = [1000 * _fetch(client, f"/p/imdb/{path}") for path in paths]
            table.row(name, len(times), statistics.median(times), max(times))
        table = Table("IMDB: parts that load afterwards, in ms", ["Part", "First visit"])
        for name, path in parts.items():
            table.row(name, 1000 * _fetch(client, f"/p/imdb/{path}"))
        _after_changes(client, project)


def _after_changes(client: Client, project: themery.Project) -> None:
    """A change leaves nothing of the page worked out."""
    times: dict[str, list[float]] = {"Label": [], "Steer": []}
    for n in range(12):
        answer = {"do": "assign", "document": project.corpus.ids[n * 7919], "label": n % 4}
        assert client.act("/p/imdb/labels", answer).status == 200
        times["Label"].append(1000 * _fetch(client, "/p/imdb/label"))
    for topic in range(3):
        edit = {"edit": "remove-word", "topic": topic, "word": project.model.top_words(topic)[1]}
        assert client.act("/p/imdb/edit", edit, client.revision("imdb")).status == 200
        times["Steer"].append(1000 * _fetch(client, "/p/imdb/steer"))
    table = Table("IMDB: straight after a change, in ms", ["Page", "Visits", "Median", "Slowest"])
    for name, each in times.items():
        table.row(name, len(each), statistics.median(each), max(each))


def _gestures(project: themery.Project) -> None:
    with served(project) as (client, rest), chromium() as browser:
        page = browser.new_page(viewport={"width": 1920, "height": 1400})
        page.goto(client.url("/p/20newsgroups/steer"))
        rest()

        def card(n: int) -> Any:
            return page.locator("#steer [data-topic]").nth(n)

        def word(n: int, place: int) -> Any:
            return card(n).locator(".word").nth(place)

        def choose(button: str, *words: Any) -> None:
            for each in words:
                each.click()
            page.get_by_role("toolbar").get_by_role("button", name=button).click()

        def by_menu(n: int, *buttons: str) -> None:
            card(n).locator("summary").click()
            for button in buttons:
                page.get_by_role("button", name=button, exact=True).click()

        def rename(n: int) -> None:
            card(n).locator("[name=name]").fill("A name")
            page.keyboard.press("Enter")

        def measure(gesture: Callable[[], object]) -> float:
            page.locator("body:not([data-working], :has([aria-busy=true]))").wait_for()
            page.evaluate(_STOPWATCH)
            gesture()
            return float(page.evaluate("window.shownAfter")) / 1000

        gestures: dict[str, Callable[[int], object]] = {
            "Rename": rename,
            "Drag a word to another topic": lambda n: word(n, 8).drag_to(card(n + 1)),
            "Drag a word up its topic": lambda n: word(n, 8).drag_to(word(n, 1)),
            "Remove a word": lambda n: word(n, 1).press("Delete"),
            "Remove a word everywhere": lambda n: choose("Remove everywhere", word(n, 0)),
            "Keep together": lambda n: choose("Keep together", word(n, 6), word(n + 1, 9)),
            "Keep apart": lambda n: choose("Keep apart", word(n, 2), word(n, 5)),
            "Create": lambda n: choose("New topic", word(n, 9), word(n, 12)),
            "Split": lambda n: by_menu(n, "Split…", "Split"),
            "Merge": lambda n: card(n + 1).locator(".handle").drag_to(card(n)),
            "Delete": lambda n: by_menu(n, "Delete"),
        }
        table = Table("20 Newsgroups: gesture to result, in s", ["Gesture", "Median", "Slowest"])
        undos = []
        for name, gesture in gestures.items():
            times = []
            for n in (0, 3, 6):
                times.append(measure(lambda gesture=gesture, n=n: gesture(n)))
                undos.append(measure(page.locator("#undo").click))
            table.row(name, statistics.median(times), max(times))
        table.row("Undo", statistics.median(undos), max(undos))

        page.goto(client.url("/p/20newsgroups/label"))
        times = []
        for n in range(8):
            page.get_by_label("New label").fill(f"Label {n % 3}")
            times.append(measure(lambda: page.keyboard.press("Enter")))
        table.row("Label a document", statistics.median(times), max(times))


def _during_fit(project: themery.Project) -> None:
    with served(project) as (client, rest):
        rest()
        job = client.begin("/p/20newsgroups/refit", {"topics": 100}).json["job"]
        pages = [f"topics/{topic}" for topic in range(20)] + ["", "steer", "documents?q=space"]
        times = [1000 * _fetch(client, f"/p/20newsgroups/{path}") for path in pages]
        assert client.get(f"/jobs/{job}").status == 202, "The fit ended before the pages did."
        seconds, _ = timed(lambda: client.send("DELETE", f"/jobs/{job}"))
        assert client.get(f"/jobs/{job}").json["cancelled"]
        columns = ["Pages", "Median", "Slowest", "Cancel"]
        table = Table("20 Newsgroups: while 100 topics are fitted on every core, in ms", columns)
        table.row(len(times), statistics.median(times), max(times), 1000 * seconds)


def run(bench: Bench) -> None:
    for part in bench.chosen("pages", "gestures", "fit"):
        with TemporaryDirectory() as folder:
            if part == "pages":
                _pages(
                    _project(bench, Path(folder), "imdb", themery.LDA(100, max_sweeps=30, tol=0))
                )
            else:
                project = _project(bench, Path(folder), "20newsgroups", themery.LDA(20))
                (_gestures if part == "gestures" else _during_fit)(project)
