"""The map of the documents: its layout beside UMAP's, the whole job, and panning in a browser.

Parts: umap (it needs umap-learn), whole and panning.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import themery
from benchmarks.harness import Bench, Table
from themery.analysis.maps.documents import document_points
from themery.analysis.maps.layout import lay_out
from themery.models.neighbour.algebra import centred
from themery.runtime.workers import Workers

_NEIGHBOURS = 15
# Each frame pans by one key, and so draws every dot again.
_PANNING = """async () => {
  const [canvas, times] = [document.querySelector("canvas"), []];
  for (let frame = 0; frame < 120; frame++) {
    const key = frame % 2 ? "ArrowLeft" : "ArrowRight";
    canvas.dispatchEvent(new KeyboardEvent("keydown", { key }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


def _fitted(bench: Bench, name: str) -> tuple[themery.TopicModel, themery.Corpus]:
    corpus = themery.read(bench.path(f"{name}.parquet"), text="text", split=False)
    return themery.NeighbourLDA(20).fit(corpus).model_, corpus


def _recall(points: np.ndarray, places: np.ndarray) -> float:
    """The share of a point's nearest by cosine that are among its nearest on the map."""
    asked = np.arange(0, len(points), 10)
    cosines = points[asked] @ points.T
    least = np.sort(cosines, axis=1)[:, -_NEIGHBOURS - 1, None]
    found = KDTree(places).query(places[asked], _NEIGHBOURS + 1)[1][:, 1:]
    return float((np.take_along_axis(cosines, found, axis=1) >= least).mean())


def _beside_umap(bench: Bench) -> None:
    from umap import UMAP

    warnings.simplefilter("ignore")
    model, corpus = _fitted(bench, "20newsgroups")
    table = Table("20 Newsgroups: the same points laid out", ["Tool", "Seconds", "Recall at 15"])
    with Workers() as workers:
        points = centred(document_points(model, corpus, np.flatnonzero(corpus.lengths), workers))
        layouts = {"Themery": partial(lay_out, workers=workers)}
        for name, is_old in (("UMAP", True), ("UMAP, new layout", False)):
            layouts[name] = UMAP(metric="cosine", compatibility_layout=is_old).fit_transform
        for name, layout in layouts.items():
            layout(points[:4500])  # Enough for it to compile all that it will use.
            seconds, places = bench.time(partial(layout, points))
            table.row(name, seconds, _recall(points, places))


def _whole(bench: Bench) -> None:
    table = Table("From a fitted model to the map", ["Corpus", "Documents", "Seconds"])
    for name in ("20newsgroups", "stackoverflow_titles", "imdb"):
        model, corpus = _fitted(bench, name)
        themery.analysis.document_map(model, corpus, size=100)
        seconds, places = bench.time(partial(themery.analysis.document_map, model, corpus))
        table.row(name, places.height, seconds)


def frame_times(folder: Path, project: str) -> np.ndarray:
    """The milliseconds between frames, as a project's map is panned in Chromium."""
    from tests.browser import chromium, watched_page
    from tests.web.serving import serving

    with serving(folder) as client, chromium() as browser, watched_page(browser) as page:
        page.goto(client.url(f"/p/{project}/document-map"))
        page.wait_for_selector("#document-map[aria-busy=false]")
        return np.diff(page.evaluate(_PANNING))


def _panning(bench: Bench) -> None:
    corpus = themery.read(bench.path("imdb.parquet"), text="text", split=False)
    with tempfile.TemporaryDirectory() as folder:
        themery.Project.create(Path(folder, "imdb.themery"), corpus, themery.NeighbourLDA(20))
        times = frame_times(Path(folder), "imdb")
    table = Table("Panning 100,000 dots, milliseconds a frame", ["Median", "95th percentile"])
    table.row(*map(float, np.percentile(times, [50, 95])))


def run(bench: Bench) -> None:
    parts = {"umap": _beside_umap, "whole": _whole, "panning": _panning}
    for name in bench.chosen(*parts):
        parts[name](bench)
