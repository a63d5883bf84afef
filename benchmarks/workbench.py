"""A real `themery serve`, on 20 Newsgroups under the default model with 20 topics. [A million
documents](#a-million-documents) has larger projects.

A page is timed from the request to its last byte, on a first visit, once the server has prepared
search, edits and labelling. Charts, warnings and suggested edits load after their page. A gesture
is timed in Chromium, from the key, click or drop to the frame that shows its result, on each of
three topics. Pages are also asked for while a fit of 200 topics has every core.

The last table is of labelling in Python, on one thread, with the encoder on 4,000 questions of
`banking77`. A step saves an answer, learns from it, and returns the next document with its guesses.

The parts, for `--only`, are `pages`, `gestures`, `fit` and `answers`.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import psutil
from threadpoolctl import threadpool_limits

import themery
from benchmarks.harness import Bench, Table, timed
from tests.browser import chromium
from tests.web.serving import Client
from themery.encoders import encoded

TOPICS = 20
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
    seconds, reply = timed(lambda: client.get(f"/p/20newsgroups/{path}"))
    assert reply.status == 200, (path, reply.status)
    return seconds


def _timings(title: str, times: dict[str, list[float]]) -> None:
    table = Table(title, ["What", "Median, ms", "Slowest, ms"])
    for name, seconds in times.items():
        table.row(name, 1000 * statistics.median(seconds), 1000 * max(seconds))


def _pages(project: themery.Project) -> None:
    ids = [quote(str(id), safe="") for id in project.corpus.ids.gather_every(1999)]
    words = ["space", "god", "hard drive", "hockey", "good", "encryption", "gun", "windows"]
    pages = {
        "Topic": [f"topics/{topic}" for topic in range(0, TOPICS, 2)],
        "A topic's documents": [f"documents?topic={topic}&page=3" for topic in range(1, TOPICS, 2)],
        "Search": [f"documents?q={quote(word)}" for word in words],
        "Document": [f"document?id={id}" for id in ids],
        "Steer": ["steer"],
        "Label": ["label", *(f"label?id={id}" for id in ids[:3])],
        "Check, Share and History": ["check", "share", "history"],
        "Parts that load after their page": [
            "parts/badges",
            "parts/map",
            "topics/7/parts/groups",
            f"parts/similar?id={ids[0]}",
            "parts/suggestions",
            "parts/label-overview",
        ],
    }
    began = time.perf_counter()
    with served(project) as (client, rest):
        _fetch(client, "")
        first = time.perf_counter() - began
        rest()
        table = Table("Seconds from the command", ["To the first page", "Until all is prepared"])
        table.row(first, time.perf_counter() - began)
        times = {name: [_fetch(client, path) for path in paths] for name, paths in pages.items()}
    _timings("Pages", times)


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
        times: dict[str, list[float]] = {name: [] for name in (*gestures, "Undo")}
        for name, gesture in gestures.items():
            for n in (0, 3, 6):
                times[name].append(measure(partial(gesture, n)))
                times["Undo"].append(measure(page.locator("#undo").click))

        page.goto(client.url("/p/20newsgroups/label"))
        times["Label a document"] = []
        for n in range(8):
            page.get_by_label("New label").fill(f"Label {n % 3}")
            times["Label a document"].append(measure(lambda: page.keyboard.press("Enter")))
    _timings("From a gesture to its result", times)


def _cancel(client: Client, job: str) -> dict[str, Any]:
    while (reply := client.send("DELETE", f"/jobs/{job}")).status == 202:
        pass
    return reply.json


def _during_fit(project: themery.Project) -> None:
    with served(project) as (client, rest):
        rest()
        begin = partial(client.begin, "/p/20newsgroups/refit", {"topics": 200})
        job = begin().json["job"]
        pages = [f"topics/{topic}" for topic in range(TOPICS)] + ["", "steer", "documents?q=space"]
        times = [_fetch(client, path) for path in pages]
        assert client.get(f"/jobs/{job}").status == 202, "The fit ended before the pages did."
        _cancel(client, job)

        # That fit may have been too near its end to stop, so another is cancelled early on.
        seconds, outcome = timed(partial(_cancel, client, begin().json["job"]))
        assert outcome.get("cancelled"), outcome
    _timings("During a fit", {"Pages": times, "Cancel, early in the fit": [seconds]})


def _steps(labels: Any, classes: dict[Any, str]) -> list[float]:
    def step() -> None:
        document = labels.suggest()
        labels.assign(document, classes[document])
        labels.suggestion()

    return [timed(step)[0] for _ in range(100)]


def _answers(bench: Bench) -> None:
    frame = bench.frame("banking77").sample(4000, seed=0)
    corpus = encoded(themery.Corpus.from_texts(frame["text"]), "auto")
    classes = dict(zip(corpus.ids, frame["label"], strict=True))
    codebook = frame["label"].unique().sort().to_list()
    times = {}
    for way, names in (("100 steps", []), ("100 steps from a codebook of 77 labels", codebook)):
        with TemporaryDirectory() as folder:
            estimator = themery.NeighbourLDA(TOPICS, encoder="auto")
            labels = themery.Project.create(folder, corpus, estimator).labels
            with threadpool_limits(1):
                times.setdefault("The first suggestion", [timed(labels.suggestion)[0]])
                if names:
                    labels.import_codebook(names)
                times[way] = _steps(labels, classes)
    _timings("Labelling with the encoder", times)


def run(bench: Bench) -> None:
    served_parts = {"pages": _pages, "gestures": _gestures, "fit": _during_fit}
    parts = bench.chosen(*served_parts, "answers")
    if chosen := [served_parts[name] for name in parts if name in served_parts]:
        corpus = themery.read(bench.path("20newsgroups.parquet"))
        with TemporaryDirectory() as folder:
            path = Path(folder, "20newsgroups.themery")
            project = themery.Project.create(path, corpus, themery.NeighbourLDA(TOPICS))
            for part in chosen:
                part(project)
    if "answers" in parts:
        _answers(bench)
