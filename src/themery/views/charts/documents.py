"""The map of the documents, as a picture."""

from textwrap import wrap
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from themery.analysis.hierarchy import set_aside_note
from themery.analysis.maps.documents import document_map
from themery.core.arrays import Array, spread_sample
from themery.core.corpus import Corpus
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.views.charts.base import INK, Chart
from themery.views.map_colours import DrawnMap, drawn_map

DRAWN_DOCUMENTS = 10_000

_WIDTH, _HEIGHT, _MARGIN = 760, 600, 12
_LINE_LENGTH, _LINE_HEIGHT = 20, 13
# Vega keeps a scale's values as an object's keys, where `constructor` is already taken.
_UNSEEN = "\u200e"


def document_map_chart(
    model: TopicModel, corpus: Corpus, by: str | None = None, places: pl.DataFrame | None = None
) -> Chart:
    """Documents as dots, near those like them, with the topics' names over their regions.

    Args:
        model: Any model. With `by_group(model)`, the colours and names are the groups'.
        corpus: Its documents. Of more than 10,000, a sample is drawn.
        by: A column to colour by, in place of the topics.
        places: A `document_map` that has been made already.

    Returns:
        The chart. Its table has each dot's `id`, `topic`, `x` and `y`, and what its `colour` means.

    Example:
        `document_map_chart(project.model, project.corpus, by="party").save("map.png")`
    """
    if places is None:
        places = document_map(model, corpus, size=DRAWN_DOCUMENTS)
    drawn = drawn_map(model, corpus, places[spread_sample(places.height, DRAWN_DOCUMENTS)], by)
    points = drawn.points.select("x", "y").to_numpy()
    low, high = points.min(axis=0, initial=0.5), points.max(axis=0, initial=0.5)
    scale = (np.array([_WIDTH, _HEIGHT]) - 2 * _MARGIN) / np.maximum(high - low, 1e-9)
    centres = (drawn.names.select("x", "y").to_numpy() - low) * scale + _MARGIN
    layers = [_dots(drawn, (points - low) * scale + _MARGIN), *_names(drawn, centres)]
    colour = pl.Series(drawn.keys, dtype=pl.String).gather(drawn.points["key"])
    table = drawn.points.select("id", "topic", "x", "y", colour=colour)
    title = "Map of the documents" + (f", by {drawn.column}" if drawn.column else "")
    figure = alt.layer(*layers, width=_WIDTH, height=_HEIGHT)
    return Chart(title, figure, table, set_aside_note(model))


def _dots(drawn: DrawnMap, pixels: Array) -> Any:
    """All the dots of a colour are one path, which is a tenth of the size of a mark for each."""
    whole = pixels.round().astype(np.int64)
    dots = drawn.points.select("key", x=whole[:, 0], y=whole[:, 1])
    paths = dots.group_by("key").agg(path=pl.format("M{} {}h.1", "x", "y").str.join()).sort("key")
    keys = [_UNSEEN + key for key in drawn.keys]
    data = paths.select("path", label=pl.Series(keys, dtype=pl.String).gather(paths["key"]))
    if drawn.column is None:
        data = data.with_columns(label=pl.Series(drawn.colours).gather(paths["key"]))
        colours = alt.Stroke("label:N", scale=None)
    else:
        legend = alt.Legend(title=None, symbolType="circle", symbolSize=30, symbolStrokeWidth=7)
        colours = alt.Stroke(
            "label:N", scale={"domain": keys, "range": drawn.colours}, legend=legend
        )
    width = float(np.clip(190 / max(len(pixels), 1) ** 0.45, 2.8, 8))
    # At a size of 4, a shape's own units are pixels.
    marks = alt.Chart(data).mark_point(size=4, strokeWidth=width, strokeCap="round", opacity=0.7)
    return marks.encode(colours, alt.Shape("path:N", scale=None), x=alt.value(0), y=alt.value(0))


def _names(drawn: DrawnMap, centres: Array) -> list[Any]:
    """The largest topics' names, as many as do not overlap."""
    boxes: list[tuple[float, float, float, float]] = []
    rows = []
    for name, (x, y) in zip(drawn.names["name"], centres.tolist(), strict=True):
        lines = wrap(one_line(name), _LINE_LENGTH, max_lines=2, placeholder="…") or [""]
        # A wide character has more bytes too.
        wide = 1.6 * max(len(line) + len(line.encode()) for line in lines) + 3
        high = len(lines) * _LINE_HEIGHT / 2 + 1
        x = min(max(x, wide), _WIDTH - wide)
        if all(abs(x - at) > wide + w or abs(y - up) > high + h for at, up, w, h in boxes):
            boxes.append((x, y, wide, high))
            top = y - (len(lines) - 1) * _LINE_HEIGHT / 2
            rows += [(line, x, top + number * _LINE_HEIGHT) for number, line in enumerate(lines)]
    schema = {"label": pl.String, "x": pl.Float64, "y": pl.Float64}
    base = alt.Chart(pl.DataFrame(rows, schema, orient="row")).encode(
        alt.X("x:Q", axis=None, scale=None), alt.Y("y:Q", axis=None, scale=None), text="label:N"
    )
    font: dict[str, Any] = {"fontSize": 11.5, "fontWeight": "bold"}
    halo = base.mark_text(stroke="white", strokeWidth=3, strokeJoin="round", opacity=0.85, **font)
    return [halo, base.mark_text(color=INK, **font)]
