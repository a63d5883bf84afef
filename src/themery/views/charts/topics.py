"""Charts of topics: their shares, words, map, trends and groups, and two models side by side."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import polars as pl
from altair.utils.schemapi import debug_mode

from themery.analysis.hierarchy import set_aside_note, shown_topics
from themery.analysis.similarity import compare_models, topic_map
from themery.analysis.statistics.shares import BLANK, Breakdown
from themery.core.arrays import Array
from themery.core.errors import LimitError
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.views.charts.base import ACCENT, INK, MUTED, PALETTE, Chart, topic_label
from themery.views.tables import topics_table, words_table

MAX_ROWS = 500
MAX_MARKS = 50_000
_ROW = {"step": 22}
_SHARE: dict[str, Any] = {"format": ".1~%", "tickCount": 5}
_TIME = {"type": "utc"}
_MAP = {"width": 760, "height": 460}
_NAMED_ON_MAP = 24
# Past this part of a heat map's greatest share, a cell is too dark for dark figures.
_DARK = 0.68
# Vega keeps a scale's values as an object's keys, where `constructor` is already taken.
_UNSEEN = "\u200e"


def _check_size(rows: int, marks: int = 0) -> None:
    if rows > MAX_ROWS or marks > MAX_MARKS:
        raise LimitError(
            f"A chart holds {MAX_ROWS} rows and {MAX_MARKS:,} points; this one would have {rows:,} "
            f"and {max(rows, marks):,}. Choose fewer topics, groups or periods, or export a table."
        )


def _labels(model: TopicModel, topics: pl.Series) -> pl.Series:
    labels = {topic: topic_label(model, topic) for topic in topics.drop_nulls().unique()}
    return topics.replace_strict(labels, default="", return_dtype=pl.String)


def _bars(labels: pl.Series, values: pl.Series, title: str, axis: Any = _SHARE) -> Any:
    _check_size(len(labels))
    return (
        alt.Chart(pl.DataFrame({"label": labels, "value": values}), width=460, height=_ROW)
        .mark_bar(cornerRadiusEnd=2, height=14)
        .encode(alt.X("value:Q", title=title, axis=axis), alt.Y("label:N", title=None, sort=None))
    )


def shares_chart(model: TopicModel) -> Chart:
    """Each topic's share of the documents, largest first."""
    table = topics_table(model).sort("share", descending=True, maintain_order=True)
    table = table.filter(pl.col("id").is_in(shown_topics(model)))
    bars = _bars(
        _labels(model, table["id"]), table["share"], f"Share of the {model.interpretation.whole}"
    )
    return Chart("Topics by share", bars, table, set_aside_note(model))


def words_chart(
    model: TopicModel, topic: int, n: int = 15, by: str = "probability", weight: float | None = None
) -> Chart:
    """A topic's leading words, in the order of `ranked_words`, with their probabilities."""
    table = words_table(model, n, by, weight, [topic])
    labels = _UNSEEN + table["word"]
    if "language" in table.columns:
        labels += " (" + table["language"] + ")"
    if model.signed:
        bars = _bars(labels, table["loading"], "Loading", alt.Axis(format=".2f"))
    else:
        bars = _bars(labels, table["probability"], "Share of the topic's words")
    return Chart(f"Words of topic {topic_label(model, topic)}", bars, table)


def _without_overlaps(points: Array, reach: Array) -> Array:
    """The points in pixels, nudged apart where boxes of these half sizes would overlap."""
    size = np.array([_MAP["width"], _MAP["height"]])
    spread = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    points = reach + spread * (size - 2 * reach)
    needed = reach[:, None] + reach
    for _ in range(80):
        gaps = points[:, None] - points
        overlap = (1 - np.abs(gaps) / needed).min(axis=2, keepdims=True).clip(0)
        points = (points + (np.sign(gaps) * overlap).sum(axis=1) * 20).clip(reach, size - reach)
    return np.asarray(points)


def map_chart(model: TopicModel) -> Chart:
    """Topics as circles, sized by share and placed near those with similar words."""
    table = topic_map(model).filter(pl.col("topic").is_in(shown_topics(model)))
    return Chart("Map of the topics", topic_circles(table)[0], table, set_aside_note(model))


def topic_circles(table: pl.DataFrame) -> tuple[Any, Array]:
    """The layers that draw a table like `topic_map`'s, and each circle's place in pixels."""
    named = table.height <= _NAMED_ON_MAP
    largest = min(3000, 120_000 / table.height)
    area = (table["share"] / table["share"].max() * largest).clip(30)
    names = pl.Series([one_line(name, 28) for name in table["name"]])
    radii = area.sqrt().to_numpy() / 2
    reach = np.column_stack([radii + 3, radii + 3]).clip(9)
    if named:  # Room for the name below; a wide character takes more bytes too.
        widths = (names.str.len_chars() + names.str.len_bytes()).to_numpy() * 1.4
        reach = np.column_stack([np.maximum(reach[:, 0], widths), radii + 12])
    points = _without_overlaps(table.select("x", "y").to_numpy(), reach)
    data = table.select("topic").with_columns(
        x=points[:, 0], y=points[:, 1], area=area, label=names
    )
    base = alt.Chart(data).encode(
        alt.X("x:Q", axis=None, scale=None), alt.Y("y:Q", axis=None, scale=None)
    )
    circles = base.mark_circle(fill=PALETTE[4], fillOpacity=0.35, stroke=ACCENT, opacity=1)
    layers = [
        circles.encode(alt.Size("area:Q", scale=None)),
        base.mark_text(fontWeight="bold", fontSize=12).encode(text="topic:N"),
    ]
    if named:
        below = {"expr": "sqrt(datum.area) / 2 + 10"}
        layers.append(base.mark_text(color=MUTED, fontSize=11, dy=below).encode(text="label:N"))
    return alt.layer(*layers, **_MAP), points


def _share_qualifier(model: TopicModel) -> str:
    return " (of the squared scores)" if model.signed else ""


def _chosen(model: TopicModel, breakdown: Breakdown, topics: Sequence[int] | None) -> pl.DataFrame:
    if topics:
        return pl.concat(map(breakdown.of, dict.fromkeys(topics)))
    return breakdown.table.filter(pl.col("topic").is_in(shown_topics(model)))


# A report has dozens of these, and checking each piece against the schema would be most of it.
@debug_mode(False)
def trend_chart(
    model: TopicModel,
    trend: Breakdown,
    topics: Sequence[int] | None = None,
    width: int = 640,
    height: int = 170,
) -> Chart:
    """Shares over time with their intervals, a panel for each topic. Gaps show as gaps, and a
    period that the dates do not span has a hollow point. So has a thin one, which the line and
    the band pass by; if it is above the scale, it is a triangle at the top."""
    if trend.by is not None:
        from themery.views.charts.effects import grouped_trend_chart

        return grouped_trend_chart(model, trend, topics)
    table = _chosen(model, trend, topics)
    count = table["topic"].n_unique()
    _check_size(count, table.height)
    top = table.filter(~pl.col("thin")).select(pl.max_horizontal("share", "high").max()).item()
    data = table.select("share", "low", "high", "partial", "thin").with_columns(
        start=table["start"].dt.epoch("ms"),
        label=_labels(model, table["topic"]),
        point=pl.col("share").clip(upper_bound=top),
    )
    size = {"width": width, "height": height} if count == 1 else {"width": 250, "height": 110}
    time_axis = {"grid": False, "tickCount": min(size["width"] // 80, table.height // count)}
    base = alt.Chart().encode(alt.X("start:T", title=None, scale=_TIME, axis=time_axis))
    band = alt.Y("low:Q", title=None, axis=_SHARE | {"tickCount": 4})
    gaps: dict[str, Any] = {"invalid": "break-paths-show-domains"}
    fill = {"condition": {"test": "datum.partial || datum.thin", "value": "white"}, "value": ACCENT}
    above = {"test": "datum.share > datum.point", "value": "triangle-up"}
    solid = base.transform_filter("!datum.thin")
    figure: Any = alt.layer(
        solid.mark_area(opacity=0.16, **gaps).encode(band, y2="high:Q"),
        solid.mark_line(strokeWidth=2 if count == 1 else 1.5, **gaps).encode(y="share:Q"),
        base.mark_point(size=26 if count == 1 else 10, opacity=1, strokeWidth=1.2).encode(
            y="point:Q", fill=fill, shape={"condition": above, "value": "circle"}
        ),
        data=data,
        **size,
    )
    if count == 1:
        title = f"Share of topic {data['label'][0]}, by {trend.unit}{_share_qualifier(model)}"
        return Chart(title, figure, table)
    header = {"labelAnchor": "start", "labelColor": INK, "labelFontWeight": "bold"}
    order = data["label"].unique(maintain_order=True).to_list()
    figure = figure.facet(alt.Facet("label:N", title=None, sort=order, header=header), columns=3)
    title = f"Topic shares by {trend.unit}{_share_qualifier(model)}"
    footnote = None if topics else set_aside_note(model)
    return Chart(title, figure.resolve_scale(x="independent"), table, footnote)


def group_chart(
    model: TopicModel, grouped: Breakdown, topics: Sequence[int] | None = None
) -> Chart:
    """One topic's share of each group, with intervals; or several topics' as a heat map."""
    table = _chosen(model, grouped, topics)
    count = table["topic"].n_unique()
    n_groups = table.height // count
    _check_size(max(count, n_groups), table.height)
    data = table.select("share", "low", "high").with_columns(
        group=_UNSEEN + table["group"].fill_null(BLANK), label=_labels(model, table["topic"])
    )
    if count == 1:
        whole = "squared scores" if model.signed else "documents"
        base = alt.Chart(data, width=460, height=_ROW).encode(
            alt.Y("group:N", title=None, sort=None)
        )
        figure: Any = alt.layer(
            base.mark_bar(height=14, color=PALETTE[4]).encode(
                alt.X("share:Q", title=f"Share of the group's {whole}", axis=_SHARE)
            ),
            base.mark_rule(color=INK).encode(x="low:Q", x2="high:Q"),
        )
        return Chart(f"Share of topic {data['label'][0]}, by {grouped.column}", figure, table)
    step = {"step": max(28, min(90, 520 // n_groups))}
    top = {"orient": "top", "labelAngle": -40 if n_groups > 3 else 0, "labelLimit": 170}
    cells = alt.Chart().encode(
        alt.X("group:N", title=None, sort=None, axis=top), alt.Y("label:N", title=None, sort=None)
    )
    shades = {"range": ["#f3f7fa", PALETTE[4], "#003a63"], "zero": True}
    is_dark = f"datum.share > {_DARK * data.select(pl.max('share').fill_null(0)).item()}"
    ink = {"condition": {"test": is_dark, "value": "white"}, "value": INK}
    written = alt.Text("share:Q", format=".1%" if step["step"] >= 40 else ".0%")
    figure = alt.layer(
        cells.mark_rect(stroke="white").encode(alt.Color("share:Q", scale=shades, legend=None)),
        cells.mark_text(fontSize=11).encode(written, color=ink),
        data=data,
        width=step,
        height={"step": 18 if count <= 30 else 16},
    )
    footnote = None if topics else set_aside_note(model)
    return Chart(f"Topic shares by {grouped.column}", figure, table, footnote)


def comparison_chart(left: TopicModel, right: TopicModel) -> Chart:
    """The matched topics of two models, and how far apart each pair is."""
    table = compare_models(left, right)
    pairs = table.drop_nulls("distance")
    labels = _labels(left, pairs["left_topic"]) + "\u200e  =  "
    _check_size(pairs.height)
    data = pairs.select("distance", label=labels + _labels(right, pairs["right_topic"]))
    title = "Distance (Hellinger): 0 is the same words, 1 is no word in common"
    figure = (
        alt.Chart(data, width=380, height=_ROW)
        .mark_circle(size=80, opacity=1)
        .encode(
            alt.X("distance:Q", title=title, scale={"domain": [0, 1]}),
            alt.Y("label:N", title=None, sort=None, axis={"grid": True, "labelLimit": 480}),
        )
    )
    return Chart("Matched topics", figure, table)
