"""The chart of a supervised model's slants."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from themery.analysis.slanting import slants
from themery.core.arrays import largest
from themery.core.model import TopicModel
from themery.core.wording import one_line
from themery.inference.supervised import response_part
from themery.views.charts import ACCENT, INK, PALETTE, Chart, topic_label

MOST_TOPICS = 60
_ROW = {"step": 22}


def class_names(model: TopicModel) -> list[str]:
    """The classes as they are shown; none for a number."""
    return [one_line(str(name), 40) for name in response_part(model)["classes"] or ()]


def _grid(labels: list[str], names: list[str], chances: Any) -> Any:
    # The marks keep alike names apart, and clear of the keys that Vega's objects already have.
    names = ["\u200e" * (1 + names[:place].count(name)) + name for place, name in enumerate(names)]
    cells = {"label": np.repeat(labels, len(names)), "class": names * len(labels)}
    step = {"step": max(14, min(90, 520 // len(names)))}
    top = {"orient": "top", "labelAngle": -40 if len(names) > 3 else 0, "labelLimit": 170}
    shades = {"range": ["#f3f7fa", PALETTE[4], "#003a63"], "domain": [0, 0.5, 1]}
    return (
        alt.Chart(pl.DataFrame(cells | {"chance": chances.ravel()}), width=step, height=_ROW)
        .mark_rect(stroke="white")
        .encode(
            alt.X("class:N", title=None, sort=None, axis=top),
            alt.Y("label:N", title=None, sort=None),
            alt.Color("chance:Q", title="Probability", scale=shades, legend={"format": ".0%"}),
        )
    )


def _bars(labels: list[str], values: Any, means: Any, average: float, axis: dict[str, Any]) -> Any:
    data = pl.DataFrame({"label": labels, "slant": values, "mean": means, "average": average})
    base = alt.Chart(data, width=460, height=_ROW).encode(alt.Y("label:N", title=None, sort=None))
    fill = {"condition": {"test": "datum.slant < datum.average", "value": PALETTE[1]}}
    bars = base.mark_bar(height=14, opacity=0.8).encode(
        alt.X("slant:Q", scale={"zero": False}, axis=axis),
        x2="average:Q",
        color=fill | {"value": ACCENT},
    )
    return alt.layer(bars, base.mark_circle(color=INK, size=36, opacity=1).encode(x="mean:Q"))


def slants_chart(model: TopicModel) -> Chart:
    """Each topic's slant as a bar from the average, with a dot at its documents' mean response.

    More than two classes make a grid of shades. Of many topics, the largest are drawn.
    """
    part, names, table = response_part(model), class_names(model), slants(model)
    places = largest(model.shares, MOST_TOPICS)
    values = part["slants"][places]
    keys = (-values.max(axis=1), values.argmax(axis=1)) if len(names) > 2 else (-values[:, -1],)
    places = places[np.lexsort(keys)]
    labels = [topic_label(model, model.topic_ids[place]) for place in places]
    title = one_line(part["name"], 60)
    if len(names) > 2:
        figure = _grid(labels, names, part["slants"][places])
    else:
        axis = (
            {"title": f"Probability of {names[1]}", "format": ".0%"} if names else {"title": title}
        )
        ends = part["slants"][places, -1], part["means"][places, -1], float(part["average"][-1])
        figure = _bars(labels, *ends, axis | {"tickCount": 6})
    return Chart(f"Each topic’s slant on {title}", figure, table[places])
