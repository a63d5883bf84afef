"""`themery export`."""

from pathlib import Path
from typing import Annotated

import typer

from themery.cli.coding import Weights
from themery.cli.exploring import DateColumn, Level, Period, Rank, RollUp, UnitColumn
from themery.cli.flags import used_by
from themery.cli.options import Output, ProjectPath, WithText, open_project
from themery.cli.registry import Section, command, overwriting
from themery.cli.results import check_table_output, deliver
from themery.cli.terminal import note
from themery.core.errors import SettingError
from themery.core.messages import counted

CORPUS, WORKBOOK = "corpus", "workbook"
_CORPUS_FORMATS = "lda-c, uci, matrix-market or mallet"
_EXPORT_FLAGS = {
    "--words": ["topics", "words"],
    "--rank": ["words"],
    "--with-text": ["documents", "passages", "labels"],
    "--by": ["groups", WORKBOOK],
    "--weights": [WORKBOOK],
    "--roll-up": ["documents", "passages", "topics", "words", "trends", "groups"],
    "--date": ["trends"],
    "--period": ["trends", WORKBOOK],
    "--level": ["trends", "groups", "effects"],
    "--unit": ["trends", "groups", "effects"],
}


@command(Section.SHARE, 20)
def export(
    project: ProjectPath,
    what: Annotated[
        str,
        typer.Argument(
            metavar="WHAT",
            help="workbook, documents, passages, topics, words, trends, groups, labels, "
            "given-labels, sources, or corpus for the word counts. Some models add "
            "tables of their own.",
        ),
    ],
    output: Output = None,
    n_words: Annotated[
        int | None,
        typer.Option(
            "-n",
            "--words",
            min=1,
            metavar="N",
            help="Words of each topic: 10 for topics, 100 for words.",
        ),
    ] = None,
    rank: Rank = "probability",
    with_text: WithText = False,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="The column to group by. A workbook takes several."),
    ] = None,
    weights: Weights = "auto",
    date: DateColumn = None,
    period: Period = None,
    level: Level = 0.95,
    unit: UnitColumn = "auto",
    roll_up: RollUp = False,
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"For corpus: {_CORPUS_FORMATS}.")
    ] = None,
) -> None:
    """Write results as a table or a workbook, or the corpus for another tool."""
    from themery.views.exports import ExportOptions, edited_corpus, export_named

    used_by(what, _EXPORT_FLAGS)
    opened = open_project(project)
    if what == CORPUS:
        from themery.reading import write_counts

        if output is None:
            raise SettingError("Name a file for the corpus with -o.")
        opened.check_output(output)
        ending = Path(output.name.removesuffix(".gz")).suffix
        if not (format or ending):
            raise SettingError(f"Choose the corpus's format with --format: {_CORPUS_FORMATS}.")
        files = write_counts(
            edited_corpus(opened), output, format or ending, overwrite=overwriting()
        )
        written = " and ".join(map(str, files))
        note(f"Wrote {counted(len(opened.corpus), 'document')} to {written}.")
        return
    if format is not None:
        raise SettingError("--format is for the corpus. A table's format is the ending of -o FILE.")
    if what == WORKBOOK:
        from themery.views.workbook import write_workbook

        if output is None:
            raise SettingError("Name a file for the workbook with -o, such as -o coded.xlsx.")
        notes = write_workbook(
            opened, output, by=by or None, period=period, weights=weights, overwrite=overwriting()
        )
        for text in (*notes, f"Wrote the workbook to {output}."):
            note(text)
        return
    if by and by[1:]:
        raise SettingError("--by takes one value here. Give it once.")
    column = by[0] if by else None
    make_table = export_named(opened, what)
    check_table_output(opened, output)
    options = ExportOptions(n_words, with_text, rank, column, date, period, level, unit, roll_up)
    deliver(make_table(opened, options), output)
