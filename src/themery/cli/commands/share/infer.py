"""`themery infer`."""

import sys
from collections.abc import Generator
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.cli.options import (
    Inputs,
    Output,
    ProjectPath,
    ReadingOptions,
    Threads,
    WithText,
    open_project,
    source_of,
)
from themery.cli.registry import Section, command
from themery.cli.results import check_table_output, deliver
from themery.cli.terminal import note

if TYPE_CHECKING:
    import polars as pl


@command(Section.SHARE, 10)
def infer(
    *,
    project: ProjectPath,
    inputs: Inputs,
    output: Output = None,
    passages: Annotated[
        bool,
        typer.Option(
            "--passages", metavar="", help="A row for each passage, if the fit used --split."
        ),
    ] = False,
    with_text: WithText = False,
    threads: Threads = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Share the work among this Dask scheduler's workers."),
    ] = None,
    reading: ReadingOptions,
) -> None:
    """Find the topics of new documents, and their labels. The project is unchanged."""
    from themery.cli.progress import TerminalMonitor
    from themery.views.new_documents import new_documents_table
    from themery.views.tables import Batches

    opened = open_project(project)
    check_table_output(opened, output, inputs)

    def tables() -> Generator["pl.DataFrame", None, None]:
        notes: list[str] = []
        # Rows that are printed would be torn by a progress bar on the same screen.
        watched = output is not None or not sys.stdout.isatty()
        with TerminalMonitor("Reading") if watched else nullcontext() as monitor:
            options: dict[str, Any] = {"n_jobs": threads, "monitor": monitor, "cluster": cluster}
            for new in opened.infer_in_batches(source_of(inputs), **options, **reading.arguments()):
                notes += new.corpus.notes
                yield new_documents_table(opened, new, passages, with_text)
        for message in notes:
            note(message)

    with closing(tables()) as frames:
        deliver(Batches(frames), output)
