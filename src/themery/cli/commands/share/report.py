"""`themery report` and `themery chart`."""

from pathlib import Path
from typing import Annotated

import typer

from themery.cli.exploring import (
    By,
    DateColumn,
    Period,
    Rank,
    RollUp,
    Topics,
    UnitColumn,
    save_chart,
)
from themery.cli.flags import used_by, used_only
from themery.cli.options import ProjectPath, open_project
from themery.cli.registry import OverwriteFile, Section, command
from themery.cli.terminal import note
from themery.core.errors import SettingError

_CHARTS = "topics, words, map, documents, trends or groups"
_CHART_FLAGS = {
    "--topic": ["words", "trends", "groups"],
    "--rank": ["words"],
    "--by": ["groups", "documents"],
    "--roll-up": ["topics", "map", "documents", "trends", "groups"],
    "--date": ["trends"],
    "--period": ["trends"],
    "--unit": ["trends", "groups"],
}


@command(Section.SHARE, 5)
def report(
    project: ProjectPath,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="A .html or .docx file. By default, NAME-report.html.",
        ),
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading.")] = None,
    no_text: Annotated[
        bool,
        typer.Option(
            "--no-text",
            metavar="",
            help="Leave out quotations, ids, file names and the values of your other columns.",
        ),
    ] = False,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column to compare groups by. Repeat it for several."),
    ] = None,
    date: DateColumn = None,
    period: Period = None,
    unit: UnitColumn = "auto",
    quotes: Annotated[int, typer.Option(min=0, metavar="N", help="Quotations for each topic.")] = 2,
    overwrite: OverwriteFile = False,
) -> None:
    """Write the findings and topics as a web page or a Word file."""
    from themery.views.report import write_report

    used_only("without --no-text", not no_text, "--quotes")
    opened = open_project(project)
    output = output or Path(f"{opened.path.resolve().name.removesuffix('.themery')}-report.html")
    choices = {"title": title, "by": by or None, "date": date, "period": period, "quotes": quotes}
    notes = write_report(
        opened, output, overwrite=overwrite, with_text=not no_text, unit=unit, **choices
    )
    for message in notes:
        note(message)
    note(f"Wrote {output}.")
    if quotes and not no_text:
        note("It quotes the documents; --no-text leaves them out.")


@command(Section.SHARE, 7)
def chart(
    project: ProjectPath,
    what: Annotated[str, typer.Argument(metavar="WHAT", help=f"{_CHARTS}.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="A .png, .svg or .pdf.")
    ],
    topics: Topics = None,
    rank: Rank = "probability",
    by: By = None,
    date: DateColumn = None,
    period: Period = None,
    unit: UnitColumn = "auto",
    roll_up: RollUp = False,
) -> None:
    """Draw a chart, and write its numbers beside it."""
    from themery import analysis, views
    from themery.analysis.hierarchy import at_level
    from themery.views.charts import drawing

    used_by(what, _CHART_FLAGS)
    opened = open_project(project)
    drawing.prepare()
    model = at_level(opened.model, roll_up)
    match what:
        case "topics":
            drawn = views.shares_chart(model)
        case "map":
            drawn = views.map_chart(model)
        case "documents":
            places = analysis.document_map(opened.model, opened.corpus)
            drawn = views.document_map_chart(model, opened.corpus, by, places)
        case "words" if topics and len(topics) == 1:
            drawn = views.words_chart(model, topics[0], by=rank)
        case "words":
            raise SettingError("Name one topic for its words, with --topic.")
        case "trends":
            shares = analysis.trends(model, opened.corpus, date, period, unit=unit)
            drawn = views.trend_chart(model, shares, topics)
        case "groups":
            shares = analysis.groups(model, opened.corpus, by, unit=unit)
            drawn = views.group_chart(model, shares, topics)
        case _:
            raise SettingError(f"There is no chart {what!r}. Choose {_CHARTS}.")
    if what in ("trends", "groups") and shares.note:
        note(shares.note)
    save_chart(drawn, output, opened)
