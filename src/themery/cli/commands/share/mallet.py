"""`themery import-mallet` and `themery export-mallet`."""

from pathlib import Path
from typing import Annotated

import typer

from themery.cli.options import NewProject, Overwrite, ProjectPath, open_project
from themery.cli.registry import Section, command, overwriting
from themery.cli.terminal import note
from themery.cli.topic_lists import list_topics
from themery.core.messages import counted


@command(Section.START, 80, "import-mallet")
def import_mallet(
    state: Annotated[
        Path, typer.Argument(metavar="STATE", help="From `mallet train-topics --output-state`.")
    ],
    output: NewProject,
    overwrite: Overwrite = False,
) -> None:
    """Make a project from MALLET's state file, with its topics and their numbers."""
    from themery.cli.progress import TerminalMonitor
    from themery.project.mallet import import_state

    with TerminalMonitor("Reading"):
        project = import_state(state, output, overwrite)
    n_documents = int((project.corpus.lengths > 0).sum())  # The file omits the empty ones.
    note(f"Saved {output}: {counted(n_documents, 'document')}, with words but no texts.")
    list_topics(project.model, project.corpus)


@command(Section.SHARE, 80, "export-mallet")
def export_mallet(
    project: ProjectPath,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="Such as state.gz.")
    ],
) -> None:
    """Write the topic of every word in every document, as MALLET's state file."""
    from themery.project.mallet import write_state

    opened = open_project(project)
    opened.check_output(output)
    write_state(opened.model, opened.corpus, output, overwrite=overwriting())
    note(f"Wrote {output}.")
    if moved := [f"{id} is {k}" for k, id in enumerate(opened.model.topic_ids) if id != k]:
        note(f"MALLET's topic numbers have no gaps, so in the file {', '.join(moved)}.")
