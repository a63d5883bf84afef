"""`themery trends` and `themery groups`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.cli.exploring import (
    By,
    ChartFile,
    DateColumn,
    Level,
    Period,
    RollUp,
    Topics,
    UnitColumn,
    save_chart,
    show_curves,
    show_rows,
)
from themery.cli.flags import used_only
from themery.cli.options import AsJson, ProjectPath, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_table
from themery.cli.topic_lists import note_on_axes
from themery.core.messages import counted, one_line

if TYPE_CHECKING:
    from themery.analysis.statistics.formula_effects import FormulaEffects
    from themery.analysis.statistics.shares import Breakdown
    from themery.core.model import TopicModel
    from themery.project import Project

_BAR = 24


def _period_label(row: dict[str, Any]) -> str:
    part = " (part)" if row["partial"] else ""
    few = " (few)" if row["thin"] else ""
    return f"{row.get('point', row['period'])}{part}{few}"


def _present(
    project: "Project",
    model: "TopicModel",
    shares: "Breakdown",
    topics: list[int] | None,
    chart: Path | None,
    as_json: bool,
) -> None:
    import polars as pl

    from themery.analysis.hierarchy import is_group, set_aside_note, shown_topics
    from themery.analysis.statistics.shares import BLANK

    grouped = shares.unit == "group"
    tables = {topic: shares.of(topic) for topic in topics or shown_topics(model)}
    if not topics and (footnote := set_aside_note(model)):
        note(footnote)
    note_on_axes(model)
    if shares.left_out:
        lacking = "known word" if grouped else "date or no known word"
        note(f"Left out {counted(shares.left_out, 'document')} with no {lacking}.")
    if shares.note:
        note(shares.note)
    if chart is not None:
        from themery.views.charts.topics import group_chart, trend_chart

        save_chart((group_chart if grouped else trend_chart)(model, shares, topics), chart, project)
    if as_json:
        table = pl.concat(tables.values()).with_columns(unit=pl.lit(shares.clustered_by))
        show_rows(table)
        return
    if chart is not None:
        return
    interval = f"{shares.level:.0%} interval"
    for topic, table in tables.items():
        heading = "Group" if is_group(model, topic) else f"Topic {topic}"
        show(f"{heading}: {one_line(model.name(topic))}")
        bars = table["share"].fill_null(0) * (1 if grouped else ~table["thin"])
        peak = max(bars) or 1
        rows = [
            (
                (row["group"] or BLANK) if grouped else _period_label(row),
                row["documents"],
                row["topic_documents"],
                None if row["share"] is None else f"{row['share']:.1%}",
                None if row["low"] is None else f"{row['low']:.1%} to {row['high']:.1%}",
                "#" * round(_BAR * bar / peak),
            )
            for row, bar in zip(table.iter_rows(named=True), bars, strict=True)
        ]
        headers = [shares.unit.capitalize(), "Documents", "Mainly on it", "Share", interval, ""]
        show_table(headers, rows, right=["Documents", "Mainly on it", "Share"])
        show()
    note(
        f"Documents counts all those of the {shares.unit}, and the next column those whose main "
        "topic this is. The interval shows where the true share probably lies."
    )


def _present_curves(
    project: "Project",
    model: "TopicModel",
    curves: "FormulaEffects",
    topics: list[int] | None,
    chart: Path | None,
    as_json: bool,
) -> None:
    import polars as pl

    places = [model.position(topic) for topic in topics or model.topic_ids]
    table = curves.predictions()
    table = table.filter(pl.col("topic").is_in([model.topic_ids[place] for place in places]))
    note_on_axes(model)
    if curves.note:
        note(curves.note)
    if chart is not None:
        from themery.views.charts.effects import curves_chart

        save_chart(curves_chart(model, curves, topics), chart, project)
    if as_json:
        show_rows(table)
    elif chart is None:
        show_curves(table, curves.axes[0], curves.level)


@command(Section.READ, 30)
def trends(
    project: ProjectPath,
    topics: Topics = None,
    by: By = None,
    period: Period = None,
    smooth: Annotated[
        bool, typer.Option("--smooth", metavar="", help="Fit a smooth curve, in place of periods.")
    ] = False,
    date: DateColumn = None,
    level: Level = 0.95,
    unit: UnitColumn = "auto",
    roll_up: RollUp = False,
    chart: ChartFile = None,
    as_json: AsJson = False,
) -> None:
    """Show topic shares over time, with confidence intervals."""
    from themery.analysis.hierarchy import at_level
    from themery.analysis.statistics import trends as periods

    opened = open_project(project)
    model = at_level(opened.model, roll_up)
    used_only("without --smooth", not smooth, "--period")
    if smooth:
        curves = periods.smooth_trends(model, opened.corpus, date, level, unit, by=by)
        _present_curves(opened, model, curves, topics, chart, as_json)
        return
    shares = periods.trends(model, opened.corpus, date, period, level, unit, by=by)
    _present(opened, model, shares, topics, chart, as_json)


@command(Section.READ, 32)
def groups(
    project: ProjectPath,
    by: By = None,
    topics: Topics = None,
    level: Level = 0.95,
    unit: UnitColumn = "auto",
    roll_up: RollUp = False,
    chart: ChartFile = None,
    as_json: AsJson = False,
) -> None:
    """Compare topic shares between the values of a column."""
    from themery.analysis.hierarchy import at_level
    from themery.analysis.statistics import groups as grouping

    opened = open_project(project)
    model = at_level(opened.model, roll_up)
    shares = grouping.groups(model, opened.corpus, by, level, unit)
    _present(opened, model, shares, topics, chart, as_json)
