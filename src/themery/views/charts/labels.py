"""The chart of how far a person's labels agree with the gold classes."""

import altair as alt
import polars as pl

from themery.views.charts.base import Chart


def purity_chart(curve: pl.DataFrame) -> Chart:
    """`project.labels.curve(gold)`, against documents labelled and against minutes of work."""
    line = alt.Chart(curve.with_row_index("step"), width=320, height=240).mark_line(point=True)
    purity = alt.Y("purity:Q", title="Purity", scale=alt.Scale(domain=[0, 1]))
    panels = [
        line.encode(alt.X(f"{name}:Q", title=title), purity, order="step:Q")
        for name, title in (("labelled", "Documents labelled"), ("minutes", "Minutes of work"))
    ]
    return Chart("Agreement with the known labels", alt.hconcat(*panels), curve)
