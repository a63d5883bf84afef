"""The flags and output that the commands for reading and comparing topics share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from themery.cli.registry import overwriting
from themery.cli.terminal import note

if TYPE_CHECKING:
    from themery.project import Project
    from themery.views.charts.base import Chart

By = Annotated[str | None, typer.Option(metavar="COL", help="The column to group documents by.")]
DateColumn = Annotated[
    str | None, typer.Option(metavar="COL", help="The dates or years. Left out, the fit's.")
]
Period = Annotated[
    str | None, typer.Option(metavar="UNIT", help="day, week, month, quarter, year or decade.")
]
Level = Annotated[float, typer.Option(metavar="P", help="The intervals' confidence level.")]
UnitColumn = Annotated[
    str,
    typer.Option(
        metavar="COL",
        help="The column whose documents are not independent, such as the author. auto looks "
        "for one; none counts every document apart, even copies.",
    ),
]
Rank = Annotated[
    str, typer.Option(metavar="NAME", help="Order words by probability, relevance or frex.")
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
    typer.Option("--chart", metavar="FILE", help="Draw a .png or .svg, with its table beside it."),
]


def save_chart(chart: "Chart", path: Path, *projects: "Project") -> None:
    """Write a chart and its table, unless either would replace something of these projects'."""
    from themery.views.charts.base import chart_files

    for file in chart_files(path):
        for project in projects:
            project.check_output(file)
    picture, table = chart.save(path, overwrite=overwriting())
    note(f"Wrote {picture}, and its numbers to {table}.")
