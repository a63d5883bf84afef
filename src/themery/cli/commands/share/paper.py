"""`themery table`, `methods`, `bundle` and `export-stm`: what goes into a paper."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.cli.exploring import Level, RollUp, Topics, UnitColumn
from themery.cli.flags import used_only
from themery.cli.options import ProjectPath, open_project
from themery.cli.registry import Section, command, overwriting
from themery.cli.terminal import note, show
from themery.core.messages import counted, row_noun

if TYPE_CHECKING:
    from themery.analysis.statistics.formula_effects import FormulaEffects
    from themery.core.model import TopicModel
    from themery.project import Project

Formula = Annotated[
    str | None, typer.Option(metavar="TEXT", help='The columns to compare, such as "bloc + year".')
]
Weights = Annotated[str | None, typer.Option(metavar="COL", help="The column of sampling weights.")]


def _output(help: str) -> Any:
    return typer.Option("-o", "--output", metavar="FILE", help=help)


def _effects(
    project: "Project",
    model: "TopicModel",
    formula: str | None,
    unit: str,
    weights: str | None,
    level: float,
) -> "FormulaEffects | None":
    from themery.analysis.statistics.formula_effects import estimate_effects

    used_only("with --formula", formula is not None, "--unit", "--weights", "--level")
    if formula is None:
        return None
    found = estimate_effects(model, project.corpus, formula, unit, weights=weights, level=level)
    if found.note:
        note(found.note)
    return found


@command(Section.SHARE, 12)
def table(
    project: ProjectPath,
    output: Annotated[Path, _output("A .tex or .docx.")],
    formula: Formula = None,
    covariate: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help="Show only this column of the formula. The others are still held equal.",
        ),
    ] = None,
    topics: Topics = None,
    n_words: Annotated[
        int, typer.Option("-n", "--words", min=1, metavar="N", help="Words of each topic.")
    ] = 8,
    unit: UnitColumn = "auto",
    weights: Weights = None,
    level: Level = 0.95,
    roll_up: RollUp = False,
) -> None:
    """Set a table for a paper: the topics or, with --formula, their effects."""
    from themery.analysis.hierarchy import at_level, shown_topics
    from themery.views.paper.tables import paper_effects, paper_topics

    used_only("without --formula", formula is None, "--words")
    used_only("with --formula", formula is not None, "--covariate")
    opened = open_project(project)
    opened.check_output(output)
    model = at_level(opened.model, roll_up)
    for topic in topics or ():
        model.position(topic)
    if effects := _effects(opened, model, formula, unit, weights, level):
        shown = effects if covariate is None else effects.only(covariate)
        made = paper_effects(shown, topics or shown_topics(model))
    else:
        made = paper_topics(model, n_words, topics)
    made.save(output, overwrite=overwriting())
    note(f"Wrote {counted(len(made.rows), 'row')} to {output}.")


@command(Section.SHARE, 13)
def methods(
    project: ProjectPath,
    output: Annotated[Path | None, _output("A .tex or .docx; a .bib goes beside it.")] = None,
    formula: Formula = None,
    unit: UnitColumn = "auto",
    weights: Weights = None,
    level: Level = 0.95,
) -> None:
    """Write a paper's methods paragraph, with its references."""
    from themery.views.paper.methods import paper_methods

    opened = open_project(project)
    written = paper_methods(opened, _effects(opened, opened.model, formula, unit, weights, level))
    if output is None:
        for line in str(written).splitlines():
            show(line)
        return
    for file in (output, output.with_suffix(".bib")):
        opened.check_output(file)
    text, bibliography = written.save(output, overwrite=overwriting())
    note(f"Wrote {text}, and its references to {bibliography}.")


@command(Section.SHARE, 14)
def bundle(
    project: ProjectPath,
    output: Annotated[Path, _output("A .zip.")],
    with_text: Annotated[
        bool,
        typer.Option(
            "--with-text", metavar="", help="Include whole copies of the files that were read."
        ),
    ] = False,
) -> None:
    """Write the files from which others can rebuild your model."""
    from themery.views.paper.bundle import write_bundle

    write_bundle(open_project(project), output, with_text=with_text, overwrite=overwriting())
    note(f"Wrote {output}, with {'the texts' if with_text else 'hashes in place of the texts'}.")


@command(Section.SHARE, 45, "export-stm")
def export_stm(project: ProjectPath, output: Annotated[Path, _output("A .zip.")]) -> None:
    """Write the counts, metadata and topics for R's stm and quanteda."""
    from themery.views.paper.stm import write_stm

    opened = open_project(project)
    rows = counted(write_stm(opened, output, overwrite=overwriting()), row_noun(opened.corpus))
    note(f'Wrote {rows} to {output}. Unzip it, and in R run source("load.R").')
