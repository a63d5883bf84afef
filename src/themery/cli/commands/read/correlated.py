"""`themery graph` and `themery effects`."""

from typing import Annotated

import typer

from themery.cli.exploring import ChartFile, Level, Topics, UnitColumn, save_chart
from themery.cli.options import AsJson, ProjectPath, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_json, show_table
from themery.core.messages import counted, one_line


@command(Section.READ, 34)
def graph(
    project: ProjectPath,
    form: Annotated[
        str,
        typer.Option(metavar="NAME", help="sparse: direct links only. simple: any correlation."),
    ] = "sparse",
    cutoff: Annotated[
        float | None,
        typer.Option(metavar="X", help="More gives fewer links. 0.1 if sparse, 0.01 if simple."),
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
        note("No two topics are linked beyond chance and above the --cutoff.")
    elif chart is None:
        rows = [(*row[:4], f"{row[4]:.2f}", f"{row[5]:.2f}") for row in links.iter_rows()]
        headers = ["Topic", "Name", "With", "Name", "Strength", "Correlation"]
        show_table(headers, rows, right="Topic With Strength Correlation")


@command(Section.READ, 35)
def effects(
    project: ProjectPath,
    covariate: Annotated[
        str | None, typer.Option(metavar="COL", help="Only this covariate.")
    ] = None,
    topics: Topics = None,
    level: Level = 0.95,
    unit: UnitColumn = "auto",
    chart: ChartFile = None,
    as_json: AsJson = False,
) -> None:
    """Show how a correlated model's covariates change each topic's share."""
    from themery.analysis.statistics.effects import covariate_effects, effects_note

    opened = open_project(project)
    model, corpus = opened.model, opened.corpus
    table = covariate_effects(model, covariate, topics, level, corpus=corpus, unit=unit)
    if sentences := effects_note(model, corpus, unit):
        note(sentences)
    if chart is not None:
        from themery.views.charts.correlated import effects_drawn

        save_chart(effects_drawn(opened.model, table), chart, opened)
    if as_json:
        show_json(table.to_dicts())
    if as_json or chart is not None:
        return
    for own in table.partition_by("covariate", "comparison"):
        column, comparison, documents = own.select("covariate", "comparison", "documents").row(0)
        show(one_line(f"{column}: {comparison} ({counted(documents, 'document')})"))
        rows = [
            (
                row["topic"],
                f"{100 * row['effect']:+.2f}",
                f"{100 * row['low']:+.2f} to {100 * row['high']:+.2f}",
                "*" if row["clear"] else "",
                row["name"],
            )
            for row in own.iter_rows(named=True)
        ]
        show_table(
            ["Topic", "Points", f"{100 * level:g}% interval", "", "Name"], rows, "Topic Points"
        )
        show()
    note("Points are percentage points of a document. * marks an interval that excludes zero.")
