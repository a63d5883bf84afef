"""`themery graph`."""

from typing import Annotated

import typer

from themery.cli.exploring import ChartFile, save_chart
from themery.cli.options import AsJson, ProjectPath, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show_json, show_table


@command(Section.READ, 34)
def graph(
    project: ProjectPath,
    form: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="sparse shows only direct links; simple also shows those through a third topic.",
        ),
    ] = "sparse",
    cutoff: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="A higher one gives fewer links. By default 0.1, or 0.01 for simple.",
        ),
    ] = None,
    chart: ChartFile = None,
    as_json: AsJson = False,
) -> None:
    """Show which topics come together in the same documents."""
    from themery.analysis.statistics.topic_graph import topic_graph

    opened = open_project(project)
    links = topic_graph(opened.model, form, cutoff, opened.corpus)
    if chart is not None:
        from themery.views.charts.correlated import graph_chart

        save_chart(graph_chart(opened.model, form, cutoff, opened.corpus), chart, opened)
    if as_json:
        show_json(links.to_dicts())
    elif links.is_empty():
        note("No two topics have a link that is both unlikely to be chance and above the --cutoff.")
    elif chart is None:
        rows = [(*row[:4], f"{row[4]:.2f}", f"{row[5]:.2f}") for row in links.iter_rows()]
        headers = ["Topic", "Name", "With", "Name", "Strength", "Correlation"]
        show_table(headers, rows, right=["Topic", "With", "Strength", "Correlation"])
