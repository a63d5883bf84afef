"""`themery infer`."""

from typing import Annotated

import typer

from themery.cli.options import (
    Inputs,
    Output,
    ProjectPath,
    ReadingOptions,
    Threads,
    WithText,
    source_of,
)
from themery.cli.registry import Section, command
from themery.cli.results import check_table_output, deliver
from themery.cli.terminal import note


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
    reading: ReadingOptions,
) -> None:
    """Find the topics of new documents, and their labels. The project is unchanged."""
    from themery.cli.progress import TerminalMonitor
    from themery.project import Project
    from themery.views.tables import documents_table, rows_of, with_metadata

    opened = Project.open(project)
    check_table_output(opened, output, inputs)
    with TerminalMonitor("Reading") as monitor:
        new = opened.infer(
            source_of(inputs), n_jobs=threads, monitor=monitor, **reading.arguments()
        )
    for message in new.corpus.notes:
        note(message)
    table = documents_table(new.model, new.corpus, passages=passages, with_text=with_text)
    labels = opened.labels.passages if passages and new.corpus.parents else opened.labels
    if labels.can_predict:
        metadata = rows_of(new.model, new.corpus, passages)[1].metadata
        predicted = labels.predict(new)
        ours = table[:, : table.width - metadata.width].with_columns(
            predicted_label=predicted["label"], label_confidence=predicted["confidence"]
        )
        table = with_metadata(ours, metadata)
    deliver(table, output)
