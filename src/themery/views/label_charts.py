"""Charts of labelling: a person's purity, and the simulated user's under each rule."""

import altair as alt
import polars as pl

from themery.views.charts import Chart


def purity_chart(curve: pl.DataFrame) -> Chart:
    """`project.labels.curve(gold)`, against documents labelled and against minutes of work."""
    line = alt.Chart(curve.with_row_index("step"), width=320, height=240).mark_line(point=True)
    purity = alt.Y("purity:Q", title="Purity", scale=alt.Scale(domain=[0, 1]))
    panels = [
        line.encode(alt.X(f"{name}:Q", title=title), purity, order="step:Q")
        for name, title in (("labelled", "Documents labelled"), ("minutes", "Minutes of work"))
    ]
    return Chart("Agreement with the gold classes", alt.hconcat(*panels), curve)


def methods_chart(curves: pl.DataFrame) -> Chart:
    """A panel for each `corpus`, with a line of `purity` against `labelled` for each `method`."""
    methods, corpora = (
        curves[name].unique(maintain_order=True).to_list() for name in ("method", "corpus")
    )
    first = alt.datum.method == methods[0]
    lines = (
        alt.Chart(curves, width=320, height=240)
        .mark_line()
        .encode(
            alt.X("labelled:Q", title="Documents labelled"),
            alt.Y("purity:Q", title="Purity", scale=alt.Scale(zero=False)),
            alt.Color("method:N", sort=methods, title=None),
            strokeWidth=alt.when(first).then(alt.value(3)).otherwise(alt.value(1.5)),
        )
        .facet(alt.Facet("corpus:N", sort=corpora, title=None), columns=2)
        .resolve_scale(y="independent")
    )
    return Chart("Median purity of the simulated user", lines, curves)
