"""The map of the documents, under the default model with 20 topics.

Themery and umap-learn 0.6 lay out the same points, one for each post of 20 Newsgroups, after both
have compiled their kernels. "Neighbours kept" is the share of a point's 15 nearest by cosine that
are among its 15 nearest on the map. The whole map also includes finding those points. It is then
panned in Chromium for 120 frames, each of which draws every dot again. A browser draws at most 60
frames a second, which is one in 16.7 ms.

The parts, for `--only`, are `umap` and `whole`.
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


def _corpus(bench: Bench, name: str) -> themery.Corpus:
    return themery.read(bench.path(f"{name}.parquet"), text="text", split=False)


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
    corpus = _corpus(bench, "20newsgroups")
    model = themery.NeighbourLDA(20).fit(corpus).model_
    table = Table("The same points laid out", ["Tool", "Seconds", "Neighbours kept"])
    with Workers() as workers:
        points = centred(document_points(model, corpus, np.flatnonzero(corpus.lengths), workers))
        layouts = {"Themery": partial(lay_out, workers=workers)}
        for is_old in (True, False):
            name = f"umap-learn, `compatibility_layout={is_old}`"
            layouts[name] = UMAP(metric="cosine", compatibility_layout=is_old).fit_transform
        for name, layout in layouts.items():
            layout(points[:4500])  # Enough for it to compile all that it will use.
            seconds, places = bench.time(partial(layout, points))
            table.row(name, seconds, f"{_recall(points, places):.0%}")


def frame_times(folder: Path, project: str) -> np.ndarray:
    """The milliseconds between frames, as a project's map is panned in Chromium."""
    from tests.browser import chromium, watched_page
    from tests.web.serving import serving

    with serving(folder) as client, chromium() as browser, watched_page(browser) as page:
        page.goto(client.url(f"/p/{project}/document-map"))
        page.wait_for_selector("#document-map[aria-busy=false]")
        return np.diff(page.evaluate(_PANNING))


def _whole(bench: Bench) -> None:
    columns = ["Corpus", "Documents", "From the model to the map, s"]
    table = Table("The whole map", [*columns, "The median frame, ms", "95th percentile, ms"])
    for name in ("20newsgroups", "imdb"):
        with tempfile.TemporaryDirectory() as folder:
            path, corpus = Path(folder, f"{name}.themery"), _corpus(bench, name)
            model = themery.Project.create(path, corpus, themery.NeighbourLDA(20)).model
            themery.analysis.document_map(model, corpus, size=100)  # Loads the kernels.
            seconds, places = bench.time(partial(themery.analysis.document_map, model, corpus))
            frames = np.percentile(frame_times(Path(folder), name), [50, 95]).tolist()
        table.row(f"`{name}`", f"{places.height:,}", seconds, *frames)


def run(bench: Bench) -> None:
    parts = {"umap": _beside_umap, "whole": _whole}
    for name in bench.chosen(*parts):
        parts[name](bench)
