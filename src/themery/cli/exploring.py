"""The flags and output that the commands for reading and comparing topics share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from themery.cli.figures import figure_style
from themery.cli.registry import overwriting
from themery.cli.terminal import note, show, show_json, show_table
from themery.core.messages import one_line

if TYPE_CHECKING:
    import polars as pl

    from themery.project import Project
    from themery.views.charts.base import Chart

By = Annotated[str | None, typer.Option(metavar="COL", help="The column to group documents by.")]
DateColumn = Annotated[
    str | None,
    typer.Option(
        metavar="COL", help="The column of dates or years, if not the one that the fit used."
    ),
]
Period = Annotated[
    str | None,
    typer.Option(
        metavar="UNIT", help="The length of a period: day, week, month, quarter, year or decade."
    ),
]
Level = Annotated[
    float,
    typer.Option(
        metavar="P", help="How sure each interval is to hold the true value: its confidence level."
    ),
]
UnitColumn = Annotated[
    str,
    typer.Option(
        metavar="COL",
        help="A column, such as the author, whose documents may be alike and so are not "
        "separate evidence. auto looks for one; none counts every document apart, even "
        "copies.",
    ),
]
Rank = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="The order of the words: probability puts the commonest first; relevance and frex "
        "favour those that set the topic apart.",
    ),
]
Topics = Annotated[
    list[int] | None,
    typer.Option("--topic", metavar="ID", help="Only this topic. Repeat it for several."),
]
RollUp = Annotated[
    bool,
    typer.Option("--roll-up", metavar="", help="Give each group of topics in place of its topics."),
]
ChartFile = Annotated[
    Path | None,
    typer.Option(
        "--chart",
        metavar="FILE",
        help="Draw a chart as .png, .svg or .pdf, and write its numbers beside it.",
    ),
]


def show_rows(table: "pl.DataFrame") -> None:
    """A table as JSON."""
    import polars as pl

    show_json(table.cast({pl.Date: pl.String, pl.Datetime: pl.String}).to_dicts())


def show_curves(table: "pl.DataFrame", over: str, level: float) -> None:
    """Rows of `FormulaEffects.predictions`, as a table for each topic and group."""
    for own in table.partition_by("topic", "group"):
        topic, name, group = own.select("topic", "name", "group").row(0)
        show(one_line(f"Topic {topic}: {name}" + ("" if group is None else f" ({group})")))
        rows = [
            (
                f"{value:.6g}" if isinstance(value, float) else str(value),
                f"{share:.1%}",
                None if low is None else f"{low:.1%} to {high:.1%}",
            )
            for value, share, low, high in own.select("value", "share", "low", "high").iter_rows()
        ]
        show_table([one_line(over), "Share", f"{100 * level:g}% interval"], rows, right=["Share"])
        show()


def save_chart(chart: "Chart", path: Path, *projects: "Project") -> None:
    """Write a chart and its table, unless either would replace something of these projects'."""
    from themery.views.charts.base import chart_files

    for file in chart_files(path):
        for project in projects:
            project.check_output(file)
    picture, table = chart.save(path, figure_style(), overwrite=overwriting())
    note(f"Wrote {picture}, and its numbers to {table}.")
