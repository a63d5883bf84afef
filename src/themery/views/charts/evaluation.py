"""Charts for choosing between models."""

from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import polars as pl

from themery.core.errors import SettingError
from themery.core.messages import one_line
from themery.views.charts.base import ACCENT, MUTED, PALETTE, Chart

if TYPE_CHECKING:
    from themery.analysis.selection import SizeChoice

_HELD_OUT = "Fit to unseen text (log likelihood of a word)"
_MEASURES = {
    "held_out": (_HELD_OUT, "~f"),
    "coherence": ("How well the top words go together (NPMI)", "~f"),
    "stability": ("Topics that came back in a second fit", "%"),
    "exclusivity": ("How far topics keep their top words to themselves", "%"),
}


def size_chart(choice: "SizeChoice") -> Chart:
    """Fit, coherence, stability and exclusivity at each number of topics, with the pick marked."""
    import altair as alt

    sizes = choice.table["topics"].to_list()
    across = alt.X(
        "topics:Q",
        title="Topics",
        scale=alt.Scale(type="log", nice=False, padding=12),
        axis=alt.Axis(values=sizes, grid=False, labelOverlap="greedy", labelSeparation=4),
    )
    base = alt.Chart(alt.InlineData(choice.table.to_dicts()), width=250, height=220).encode(across)
    chosen = base.transform_filter(alt.datum.chosen)
    panels = []
    for name, (title, style) in _MEASURES.items():
        scale = alt.Scale(domain=[0, 1]) if style == "%" else alt.Scale(zero=False)
        axis = alt.Axis(format=style, tickCount=5)
        up = alt.Y(f"{name}:Q", title=title, scale=scale, axis=axis)
        rule = chosen.mark_rule(color=MUTED, strokeDash=[3, 3])
        dot = chosen.mark_circle(color=PALETTE[1], size=160, opacity=1).encode(up)
        panels.append(alt.layer(rule, base.mark_line(point=True, color=ACCENT).encode(up), dot))
    title = f"Why {choice.best} topics? Higher is better in each panel"
    return Chart(title, alt.concat(*panels, columns=2, spacing=28), choice.table)


def precision_chart(table: pl.DataFrame) -> Chart:
    """What people made of each model, against its fit; from `precision_and_likelihood`."""
    import altair as alt

    drawn = table.drop_nulls(["precision", "held_out"])
    if not drawn.height:
        raise SettingError("No model has both a word-intrusion score and a held-out likelihood.")
    points: list[dict[str, Any]] = [
        {**row, "label": f"{one_line(PurePath(row['project']).stem, 24)}, {row['topics']} topics"}
        for row in drawn.to_dicts()
    ]
    up = alt.Y(
        "precision:Q",
        title="Intruders spotted (model precision)",
        scale=alt.Scale(domain=[0, 1]),
        axis=alt.Axis(format="%", tickCount=5),
    )
    across = alt.X(
        "held_out:Q",
        title=_HELD_OUT,
        scale=alt.Scale(zero=False, padding=70),
        axis=alt.Axis(tickCount=6),
    )
    models = alt.Chart(alt.InlineData(points)).encode(across, up)
    chance = alt.Chart(alt.InlineData([{"precision": 1 / 6}])).encode(up)
    figure = alt.layer(
        chance.mark_rule(color=MUTED, strokeDash=[3, 3]),
        chance.mark_text(text="guessing", color=MUTED, align="left", x=4, dy=-8),
        models.mark_circle(size=110, opacity=1),
        models.mark_text(dy=16).encode(text="label:N"),
    )
    return Chart("Do people prefer the models that predict best?", figure, table)
