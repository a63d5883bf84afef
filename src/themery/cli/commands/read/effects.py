"""`themery effects`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.cli.exploring import (
    ChartFile,
    Level,
    RollUp,
    Topics,
    UnitColumn,
    save_chart,
    show_curves,
    show_rows,
)
from themery.cli.flags import used_only
from themery.cli.options import AsJson, ProjectPath, Threads, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_table
from themery.core.advice import Advice, Setting
from themery.core.errors import SettingError, UnknownError
from themery.core.messages import counted, listed, one_line

if TYPE_CHECKING:
    import polars as pl

    from themery.analysis.statistics.formula_effects import FormulaEffects
    from themery.project import Project

_POINTS = "Differences are in percentage points: a share that goes from 10% to 12% gains 2."


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, metavar="", help=help)


def _points(low: float | None, high: float | None) -> str | None:
    return None if low is None or high is None else f"{100 * low:+.2f} to {100 * high:+.2f}"


def _show_effects(table: "pl.DataFrame", level: float, starred: str, what: str = "Topic") -> None:
    for own in table.partition_by("covariate", "comparison"):
        column, comparison, documents = own.select("covariate", "comparison", "documents").row(0)
        show(one_line(f"{column}: {comparison} ({counted(documents, 'document')})"))
        rows = [
            (
                row["topic"],
                f"{100 * row['effect']:+.2f}",
                _points(row["low"], row["high"]),
                "*" if row[starred] else "",
                row["name"],
            )
            for row in own.iter_rows(named=True)
        ]
        headers = [what, "Difference", f"{100 * level:g}% interval", "", "Name"]
        show_table(headers, rows, right=[what, "Difference"])
        show()


def _fitted_effects(
    project: "Project",
    covariate: str | None,
    topics: list[int] | None,
    level: float,
    unit: str,
    chart: Path | None,
    as_json: bool,
) -> None:
    """Those of the covariates that a correlated model was fitted with."""
    from themery.analysis.statistics.effects import covariate_effects, effects_note
    from themery.models.correlated.part import CorrelationPart

    model, corpus = project.model, project.corpus
    prior = model.part(CorrelationPart)
    if prior is None or not prior.design:
        raise SettingError(
            "This model was fitted with no covariates, which are columns to compare by.",
            Advice("Name the columns to compare with {}.", Setting("formula")),
        )
    table = covariate_effects(model, covariate, topics, level, corpus=corpus, unit=unit)
    if sentences := effects_note(model, corpus, unit):
        note(sentences)
    if chart is not None:
        from themery.views.charts.correlated import effects_drawn

        save_chart(effects_drawn(model, table), chart, project)
    if as_json:
        show_rows(table)
    elif chart is None:
        _show_effects(table, level, "clear")
        note(f"{_POINTS} * marks an interval that excludes zero. A few may do so by chance.")


def _check_robustness(
    project: "Project",
    found: "FormulaEffects",
    seeds: int,
    threads: int | None,
    chart: Path | None,
    as_json: bool,
) -> None:
    from themery.analysis.statistics.robust_effects import robustness
    from themery.cli.progress import TerminalMonitor

    with TerminalMonitor("Fitting again") as monitor:
        checked = robustness(project.model, project.corpus, found, seeds, None, threads, monitor)
    if chart is not None and checked.claims.height:
        from themery.views.charts.effects import robustness_chart

        save_chart(robustness_chart(project.model, checked), chart, project)
    if as_json:
        show_rows(checked.table)
        return
    for own in checked.claims.partition_by("covariate", "comparison"):
        show(one_line(f"{own['covariate'][0]}: {own['comparison'][0]}"))
        rows = [
            (
                row["topic"],
                f"{100 * row['effect']:+.2f}",
                _points(row["least"], row["most"]),
                f"{row['found']} of {row['runs']}",
                row["verdict"],
                row["name"],
            )
            for row in own.iter_rows(named=True)
        ]
        headers = ["Topic", "Difference", "In other fits", "Topic found", "Verdict", "Name"]
        show_table(headers, rows, right=["Topic", "Difference"])
        show()
    show(checked.summary)
    if checked.claims.height:
        note(_POINTS)


@command(Section.READ, 35)
def effects(
    project: ProjectPath,
    formula: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            help='Columns to compare, such as "bloc * s(year)": + adds one, * lets two interact, '
            "s() draws a curve, and C(bloc, ref='West') names the reference.",
        ),
    ] = None,
    covariate: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help="Show only this column of the formula, or of those that a correlated model was "
            "fitted with. The others are still held equal.",
        ),
    ] = None,
    topics: Topics = None,
    level: Level = 0.95,
    unit: UnitColumn = "auto",
    weights: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of sampling weights.")
    ] = None,
    roll_up: RollUp = False,
    labels: Annotated[bool, _flag("--labels", "Compare your labels, in place of topics.")] = False,
    curves: Annotated[
        bool,
        _flag(
            "--curves", "Show the predicted shares and their intervals, in place of differences."
        ),
    ] = False,
    robustness: Annotated[
        bool,
        _flag(
            "--robustness",
            "Fit again from other random starts, and with more and fewer topics, to see which "
            "effects hold.",
        ),
    ] = False,
    seeds: Annotated[
        int,
        typer.Option(metavar="N", min=1, help="How many other random starts --robustness tries."),
    ] = 3,
    threads: Threads = None,
    chart: ChartFile = None,
    as_json: AsJson = False,
) -> None:
    """Show how each topic's share goes with columns such as party and year."""
    import polars as pl

    from themery.analysis.hierarchy import at_level, shown_topics
    from themery.analysis.statistics.effect_sentences import effect_sentences
    from themery.analysis.statistics.formula_effects import estimate_effects

    own_flags = "--weights", "--roll-up", "--labels", "--curves", "--robustness"
    used_only("with --formula", formula is not None, *own_flags)
    used_only("without --robustness", not robustness, "--covariate")
    used_only("with --robustness", robustness, "--seeds", "--threads")
    used_only(
        "without --robustness", not robustness, "--roll-up", "--labels", "--curves", "--topic"
    )
    used_only("without --labels", not labels, "--roll-up")
    opened = open_project(project)
    if formula is None:
        _fitted_effects(opened, covariate, topics, level, unit, chart, as_json)
        return
    model = None if labels else at_level(opened.model, roll_up)
    if model is None:
        found = opened.labels.effects(formula, unit, weights=weights, level=level)
    else:
        found = estimate_effects(model, opened.corpus, formula, unit, weights=weights, level=level)
    if covariate is not None:
        found = found.only(covariate)
    if unknown := [topic for topic in topics or () if topic not in found.topics]:
        raise UnknownError(f"There is no topic {unknown[0]}. Try {listed(list(found.topics))}.")
    if found.note:
        note(found.note)
    if robustness:
        _check_robustness(opened, found, seeds, threads, chart, as_json)
        return
    if chart is not None:
        from themery.views.charts.effects import curves_chart, formula_chart

        save_chart((curves_chart if curves else formula_chart)(model, found, topics), chart, opened)
    table = found.predictions() if curves else found.table
    table = table.filter(pl.col("topic").is_in(topics or list(found.topics)))
    if as_json:
        show_rows(table)
    elif chart is None and curves:
        show_curves(table, found.axes[0], level)
    elif chart is None:
        _show_effects(table, level, "discovery", "Label" if labels else "Topic")
        shown = None if model is None else shown_topics(model)
        for sentence in effect_sentences(found, topics or shown):
            show(sentence)
        note(
            f"{_POINTS} * marks one that is unlikely to be chance, even among so many "
            f"comparisons (false discovery rate {100 * (1 - level):.3g}%)."
        )
