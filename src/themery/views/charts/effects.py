"""Charts of what goes with metadata: effects, curves by group, wording and robustness."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import altair as alt
import polars as pl

from themery.analysis.hierarchy import shown_topics
from themery.analysis.statistics.shares import BLANK, Breakdown
from themery.core.errors import LimitError
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.views.charts.base import INK, MUTED, PALETTE, Chart, topic_label
from themery.views.charts.correlated import comparison_label, interval_chart
from themery.views.charts.topics import MAX_MARKS, MAX_ROWS

if TYPE_CHECKING:
    from themery.analysis.statistics.formula_effects import FormulaEffects
    from themery.analysis.statistics.robust_effects import Robustness
    from themery.analysis.statistics.wording import Wording

MOST_LINES = 12
_SHARE: dict[str, Any] = {"format": ".1~%", "tickCount": 4}
_HEADER = {"labelAnchor": "start", "labelColor": INK, "labelFontWeight": "bold", "labelLimit": 240}
# Lines differ in their dashes too, so that they can be told apart in grey.
_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 4]]
_UNSEEN = "\u200e"


def _chosen_labels(
    model: TopicModel | None, effects: "FormulaEffects", topics: Sequence[int] | None
) -> dict[int, str]:
    """What to call each topic that is drawn. With no model, they are the user's labels."""
    if model is None:
        return {number: _UNSEEN + effects.topics[number] for number in topics or effects.topics}
    return {topic: topic_label(model, topic) for topic in topics or shown_topics(model)}


def _of_topics(table: pl.DataFrame, labels: Mapping[int, str]) -> tuple[pl.DataFrame, pl.Series]:
    table = table.filter(pl.col("topic").is_in(list(labels)))
    return table, table["topic"].replace_strict(labels, return_dtype=pl.String)


def _panels(data: pl.DataFrame, over: str, by: str | None) -> Any:
    """A panel for each `label`, with each `group`'s `share` and band along `value`."""
    n_groups, n_panels = data["group"].n_unique(), data["label"].n_unique()
    if n_groups > MOST_LINES or n_panels > MAX_ROWS or data.height > MAX_MARKS:
        raise LimitError(
            f"A chart holds {MOST_LINES} groups and {MAX_MARKS:,} points; this one would have "
            f"{n_groups:,} and {data.height:,}. Choose fewer topics or groups, or export a table."
        )
    data = data.with_columns(group=_UNSEEN + data["group"].fill_null(BLANK))
    size = {"width": 560, "height": 240} if n_panels == 1 else {"width": 250, "height": 130}
    symbols = {"symbolOpacity": 1, "symbolSize": 400, "symbolType": "stroke"}
    legend = {"orient": "top", "columns": 6, **symbols} if by else None
    band = alt.Y("low:Q", title=None, axis=_SHARE)
    if data["value"].dtype == pl.String:
        data = data.with_columns(value=_UNSEEN + data["value"])
        colour = alt.Color("group:N", title=by, sort=None, legend=legend)
        across = alt.X("value:N", title=over, sort=None, axis={"labelAngle": -30})
        base = alt.Chart().encode(across, colour, alt.XOffset("group:N", sort=None))
        layers = [
            base.mark_rule(strokeWidth=2).encode(band, y2="high:Q"),
            base.mark_circle(size=60, opacity=1).encode(y="share:Q"),
        ]
    else:
        axis = {"grid": False, "tickCount": size["width"] // 70}
        scale = {"zero": False, "nice": False}
        across = alt.X("value:Q", title=over, scale=scale, axis=axis | {"format": "~f"})
        if data["value"].dtype.is_temporal():
            data = data.with_columns(pl.col("value").dt.epoch("ms"))
            across = alt.X("value:T", title=None, scale={"type": "utc"}, axis=axis)
        base = alt.Chart().encode(across)
        stroke = alt.Stroke("group:N", title=by, sort=None, legend=legend)
        fill = alt.Fill("group:N", title=by, sort=None, legend=legend)
        dashes = alt.StrokeDash(
            "group:N", title=by, sort=None, scale={"range": _DASHES}, legend=legend
        )
        gaps: dict[str, Any] = {"invalid": "break-paths-show-domains"}
        layers = [
            base.mark_area(opacity=0.14, **gaps).encode(band, fill, y2="high:Q"),
            base.mark_line(strokeWidth=2, **gaps).encode(stroke, dashes, y="share:Q"),
        ]
    figure = alt.layer(*layers, data=data, **size)
    if n_panels == 1:
        return figure
    order = data["label"].unique(maintain_order=True).to_list()
    panels = figure.facet(alt.Facet("label:N", title=None, sort=order, header=_HEADER), columns=3)
    return panels.resolve_scale(x="independent", y="independent")


def _title(labels: Mapping[int, str], over: str, by: str | None) -> str:
    subject = f"Share of {next(iter(labels.values()))}" if len(labels) == 1 else "Shares"
    return f"{subject}, by {over}" if by is None else f"{subject}, by {over} and {by}"


def curves_chart(
    model: TopicModel | None,
    effects: "FormulaEffects",
    topics: Sequence[int] | None = None,
    over: str | None = None,
    by: str | None = None,
) -> Chart:
    """The `predictions` of `estimate_effects`: a panel for each topic, a curve for each group.

    For effects on labels, `model` is None.
    """
    if over is None:
        over, usual = effects.axes
        by = by or usual
    labels = _chosen_labels(model, effects, topics)
    table, names = _of_topics(effects.predictions(over, by), labels)
    data = table.select("group", "value", "share", "low", "high", label=names)
    return Chart(_title(labels, over, by), _panels(data, over, by), table)


def grouped_trend_chart(
    model: TopicModel, trend: Breakdown, topics: Sequence[int] | None = None
) -> Chart:
    """`trends` by a column: a line for each group, which passes by its thin periods."""
    labels = {topic: topic_label(model, topic) for topic in topics or shown_topics(model)}
    table, names = _of_topics(trend.table, labels)
    data = table.with_columns(label=names).filter(~pl.col("thin"))
    data = data.select("group", "share", "low", "high", "label", value="start")
    return Chart(_title(labels, trend.unit, trend.by), _panels(data, trend.unit, trend.by), table)


def formula_chart(
    model: TopicModel | None, effects: "FormulaEffects", topics: Sequence[int] | None = None
) -> Chart:
    """The chart that suits a formula: curves if it has one or an interaction, else the effects."""
    if any(len(term) > 1 or term[0].is_curved for term in effects.terms):
        return curves_chart(model, effects, topics)
    table, names = _of_topics(effects.table, _chosen_labels(model, effects, topics))
    drawn = _effect_rows("Effects", table, names, "discovery")
    rate = f"{100 * (1 - effects.level):.3g}%"
    return replace(
        drawn, footnote=f"A filled point is unlikely to be chance (false discovery rate {rate})."
    )


def _effect_rows(title: str, table: pl.DataFrame, names: pl.Series, filled: str) -> Chart:
    comparisons = [comparison_label(row) for row in table.iter_rows(named=True)]
    labels, panels = names.to_list(), comparisons
    if len(set(comparisons)) == 1:
        title, panels = f"{title} of {comparisons[0]}", []
    elif len(set(labels)) == 1:
        title, labels, panels = f"{title} on {labels[0]}", comparisons, []
    figure = interval_chart(title, table.with_columns(clear=filled), labels, panels).figure
    return Chart(title, figure, table)


def robustness_chart(model: TopicModel, checked: "Robustness") -> Chart:
    """Each discovery with its range over the other fits, filled where it holds."""
    from themery.analysis.statistics.robust_effects import HOLDS

    labels = {topic: topic_label(model, topic) for topic in model.topic_ids}
    claims, names = _of_topics(checked.claims, labels)
    ranges = claims.with_columns(low="least", high="most", holds=pl.col("verdict") == HOLDS)
    drawn = _effect_rows("Effects in other fits", ranges, names, "holds")
    footnote = (
        "Lines span the estimates of the other fits. A filled point keeps its direction and size."
    )
    return Chart(drawn.title, drawn.figure, claims, footnote)


def wording_chart(model: TopicModel, wording: "Wording", n: int = 12) -> Chart:
    """The words that each group favours within a topic, filled where the difference is clear."""
    table = wording.leading(n)
    data = table.select("log_odds", "low", "high", "clear").with_columns(
        group=_UNSEEN + table["group"], word=_UNSEEN + table["word"]
    )
    order = data["group"].unique(maintain_order=True).to_list()
    base = alt.Chart().encode(alt.Y("word:N", title=None, sort=None))
    colour = {"condition": {"test": "datum.clear", "value": PALETTE[0]}, "value": MUTED}
    across = alt.X(
        "low:Q", title="How much more than the others (log odds ratio)", axis={"tickCount": 5}
    )
    figure = alt.layer(
        alt.Chart().mark_rule(color=INK).encode(x=alt.datum(0)),
        base.mark_rule(strokeWidth=2).encode(across, x2="high:Q", color=colour),
        base.mark_point(size=55, opacity=1).encode(
            x="log_odds:Q", stroke=colour, fill=colour | {"value": "white"}
        ),
        data=data,
        width=190,
        height={"step": 20},
    )
    panels = figure.facet(alt.Facet("group:N", title=None, sort=order, header=_HEADER), columns=3)
    footnote = (
        "A filled point is unlikely to be chance, even allowing for how many words were tried."
    )
    title = f"How each {one_line(wording.column, 30)} words {topic_label(model, wording.topic)}"
    return Chart(title, panels.resolve_scale(y="independent"), table, footnote)
