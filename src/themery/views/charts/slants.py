"""The chart of a supervised model's slants."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from themery.analysis.statistics.slants import slants
from themery.core.arrays import Array, largest
from themery.core.errors import CorpusError
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.models.supervised.part import ResponsePart
from themery.views.charts.base import ACCENT, INK, PALETTE, Chart, topic_label

MOST_TOPICS = 60
_ROW = {"step": 22}
_UNCLEAR = "#c4c9ce"


def class_names(model: TopicModel) -> list[str]:
    """The classes as they are shown; none for a number."""
    return [one_line(str(name), 40) for name in ResponsePart.of(model).classes or ()]


def _grid(labels: list[str], names: list[str], chances: Array, clear: Array) -> Any:
    # The marks keep alike names apart, and clear of the keys that Vega's objects already have.
    names = ["\u200e" * (1 + names[:place].count(name)) + name for place, name in enumerate(names)]
    cells = {"label": np.repeat(labels, len(names)), "class": names * len(labels)}
    step = {"step": max(14, min(90, 520 // len(names)))}
    top = {"orient": "top", "labelAngle": -40 if len(names) > 3 else 0, "labelLimit": 170}
    shades = {"range": ["#f3f7fa", PALETTE[4], "#003a63"], "domain": [0, 0.5, 1]}
    data = pl.DataFrame(cells | {"chance": chances.ravel(), "clear": clear.ravel()})
    base = alt.Chart(data, width=step, height=_ROW).encode(
        alt.X("class:N", title=None, sort=None, axis=top), alt.Y("label:N", title=None, sort=None)
    )
    squares = base.mark_rect(stroke="white").encode(
        alt.Color("chance:Q", title="Probability", scale=shades, legend={"format": ".0%"})
    )
    dots = base.transform_filter("datum.clear").mark_point(fill="white", stroke=INK, opacity=1)
    return alt.layer(squares, dots)


def _bars(labels: list[str], part: ResponsePart, places: Array, axis: dict[str, Any]) -> Any:
    keys = {"slant": "slants", "low": "low", "high": "high", "mean": "means"}
    figures = {name: part[key][places, -1] for name, key in keys.items()}
    data = pl.DataFrame({"label": labels, **figures, "average": float(part.average[-1])})
    base = alt.Chart(data, width=460, height=_ROW).encode(alt.Y("label:N", title=None, sort=None))
    below = {"test": "datum.high < datum.average", "value": PALETTE[1]}
    above = {"test": "datum.low > datum.average", "value": ACCENT}
    bars = base.mark_bar(height=14, opacity=0.8).encode(
        alt.X("slant:Q", scale={"zero": False}, axis=axis),
        x2="average:Q",
        color={"condition": [below, above], "value": _UNCLEAR},
    )
    intervals = base.mark_rule(color=INK).encode(x="low:Q", x2="high:Q")
    return alt.layer(
        bars, intervals, base.mark_circle(color=INK, size=36, opacity=1).encode(x="mean:Q")
    )


def slants_chart(model: TopicModel) -> Chart:
    """Each topic's slant as a bar from the average, its interval as a line, its mean as a dot.

    More than two classes make a grid of shades. Of many topics, the largest are drawn. Unless the
    text predicts the response there is nothing to draw, and a `CorpusError` says so.
    """
    if not ResponsePart.of(model).has_slants:
        raise CorpusError(ResponsePart.of(model).no_slants_reason())
    part = ResponsePart.of(model)
    names = class_names(model)
    table = slants(model)
    places = largest(model.shares, MOST_TOPICS)
    values = part.slants[places]
    keys = (-values.max(axis=1), values.argmax(axis=1)) if len(names) > 2 else (-values[:, -1],)
    places = places[np.lexsort(keys)]
    labels = [topic_label(model, model.topic_ids[place]) for place in places]
    title = one_line(part.name, 60)
    if len(names) > 2:
        clear = (part.low > part.average) | (part.high < part.average)
        figure = _grid(labels, names, part.slants[places], clear[places])
    else:
        axis = (
            {"title": f"Probability of {names[1]}", "format": ".0%"} if names else {"title": title}
        )
        figure = _bars(labels, part, places, axis | {"tickCount": 6})
    return Chart(f"Each topic’s slant on {title}", figure, table[places])
