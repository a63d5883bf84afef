"""Charts of a correlated model: the topic graph, and the covariates' effects."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from themery.analysis.similarity import multidimensional_scaling
from themery.analysis.statistics.effects import covariate_effects
from themery.analysis.statistics.topic_graph import topic_graph
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import LimitError
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.views.charts.base import ACCENT, INK, MUTED, PALETTE, Chart, topic_label
from themery.views.charts.topics import MAX_ROWS, topic_circles

_POINTS = "Change in share, in percentage points"
_LINK = "#8a97a5"
MOST_LINES = 1000


def _path_lengths(n_topics: int, left: Array, right: Array) -> Array:
    """The links between each two topics. Those with no path are a little further than any."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import shortest_path

    links = csr_array((np.ones(len(left)), (left, right)), (n_topics, n_topics))
    lengths = shortest_path(links, directed=False)
    return np.asarray(np.minimum(lengths, max(lengths[np.isfinite(lengths)].max() + 0.5, 2.5)))


def graph_chart(
    model: TopicModel,
    form: str = "sparse",
    cutoff: float | None = None,
    corpus: Corpus | None = None,
) -> Chart:
    """`topic_graph` as circles, in the model's order and sized by share, and lines between them."""
    table = topic_graph(model, form, cutoff, corpus)
    drawn = table.head(MOST_LINES)
    places = {topic: place for place, topic in enumerate(model.topic_ids)}
    left, right = (
        np.array([places[topic] for topic in drawn[end]], np.int32) for end in ("topic", "other")
    )
    spots = multidimensional_scaling(_path_lengths(model.n_topics, left, right))
    names = [model.name(topic) for topic in model.topic_ids]
    columns = {"topic": model.topic_ids, "name": names, "share": model.shares}
    circles, points = topic_circles(pl.DataFrame(columns | {"x": spots[:, 0], "y": spots[:, 1]}))
    ends = pl.DataFrame(
        np.hstack([points[left], points[right]]), ["x", "y", "x2", "y2"], orient="row"
    )
    lines = (
        alt.Chart(ends.with_columns(width=0.6 + 9 * drawn["strength"].clip(upper_bound=1)))
        .mark_rule(color=_LINK, opacity=0.55)
        .encode(
            alt.X("x:Q", axis=None, scale=None),
            alt.Y("y:Q", axis=None, scale=None),
            alt.StrokeWidth("width:Q", scale=None),
            x2="x2:Q",
            y2="y2:Q",
        )
    )
    figure = alt.layer(lines, circles, width=circles.width, height=circles.height)
    return Chart(f"Topics that come together ({form} graph)", figure, table)


def comparison_label(row: dict[str, Any]) -> str:
    """A row of `covariate_effects`, as its column and what is compared."""
    column, comparison = one_line(row["covariate"], 80), one_line(row["comparison"], 200)
    if " vs " not in row["comparison"] and comparison.endswith(" more"):
        return f"{column} \u200ehigher by {comparison.removesuffix(' more')}"
    return f"{column}: \u200e{comparison}"


def interval_chart(
    title: str, table: pl.DataFrame, labels: Sequence[str], panels: Sequence[str] = ()
) -> Chart:
    """Rows of `covariate_effects` as points with intervals, filled where they exclude zero.

    With a name in `panels` for each row, those with the same label stand side by side.
    """
    if table.height > MAX_ROWS:
        raise LimitError(
            f"A chart holds {MAX_ROWS} rows; this one would have {table.height:,}. Choose fewer "
            "topics or one column, or export a table."
        )
    data = table.select(pl.col("effect", "low", "high") * 100, "clear").with_row_index("row")
    if panels:
        places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
        data = data.with_columns(
            row=pl.Series([places[label] for label in labels]), panel=pl.Series(panels)
        )
    # Rows go by number, since two labels may be the same once they are cut short.
    data = data.with_columns(label=pl.format("{} {}", "row", pl.Series(labels, dtype=pl.String)))
    axis = {"grid": True, "labelLimit": 440, "labelExpr": "replace(datum.value, /^[0-9]+ /, '')"}
    order = data["label"].unique(maintain_order=True).to_list()
    base = alt.Chart().encode(alt.Y("label:N", title=None, sort=order, axis=axis))
    sign = [
        {"test": "!datum.clear", "value": MUTED},
        {"test": "datum.effect < 0", "value": PALETTE[5]},
    ]
    colour = {"condition": sign, "value": ACCENT}
    fill = {"condition": [{**sign[0], "value": "white"}, sign[1]], "value": ACCENT}
    unit, n_ticks = ("Percentage points", 4) if panels else (_POINTS, 6)
    lines = [unit]
    comparisons = {comparison_label(row) for row in table.iter_rows(named=True)}
    if len(comparisons) == 1:  # Pages and papers leave out the title, which says it too.
        lines.append(one_line(comparisons.pop(), 40))
    across = alt.X(
        "low:Q", title=lines, axis={"tickCount": n_ticks, "format": ",.4~f", "grid": False}
    )
    figure = alt.layer(
        alt.Chart().mark_rule(color=INK).encode(x=alt.datum(0)),
        base.mark_rule(strokeWidth=2).encode(across, x2="high:Q", color=colour),
        base.mark_point(size=55, opacity=1).encode(x="effect:Q", stroke=colour, fill=fill),
        data=data,
        width=200 if panels else 420,
        height={"step": 22 if table.height <= 30 else 16},
    )
    if names := list(dict.fromkeys(panels)):
        header: Any = {"labelColor": INK, "labelFontWeight": "bold", "labelLimit": 210}
        facet = alt.Facet("panel:N", title=None, sort=names, header=header)
        return Chart(title, figure.facet(facet, columns=min(3, len(names))), table)
    return Chart(title, figure, table)


def effects_chart(
    model: TopicModel,
    covariate: str | None = None,
    topics: Sequence[int] | None = None,
    level: float = 0.95,
) -> Chart:
    """`covariate_effects`, with their intervals."""
    return effects_drawn(model, covariate_effects(model, covariate, topics, level))


def effects_drawn(model: TopicModel, table: pl.DataFrame) -> Chart:
    """Some rows of `covariate_effects`, labelled by what differs between them."""
    comparisons = [comparison_label(row) for row in table.iter_rows(named=True)]
    names = {topic: topic_label(model, topic) for topic in table["topic"].unique()}
    topics = [names[topic] for topic in table["topic"]]
    if len(names) == 1:
        return interval_chart(f"Effects on topic {topics[0]}", table, comparisons)
    if table.n_unique(["covariate", "comparison"]) == 1:
        return interval_chart(f"Effects of {comparisons[0]}", table, topics)
    labels = [f"{left}\u200e  |  {right}" for left, right in zip(comparisons, topics, strict=True)]
    return interval_chart("How the shares differ with each column", table, labels)
