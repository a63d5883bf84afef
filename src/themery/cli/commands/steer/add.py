"""`themery add`."""

from themery.cli.options import (
    Inputs,
    ProjectPath,
    ReadingOptions,
    Threads,
    open_project,
    source_of,
)
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, typed
from themery.core.messages import counted


@command(Section.STEER, 40)
def add(
    *, project: ProjectPath, inputs: Inputs, threads: Threads = None, reading: ReadingOptions
) -> None:
    """Add new documents, and their new words. Topics keep their ids, names and edits."""
    from themery.cli.progress import TerminalMonitor

    opened, options = open_project(project), reading.arguments()
    with TerminalMonitor("Reading") as monitor:
        added = opened.add(source_of(inputs), n_jobs=threads, monitor=monitor, **options)
    for message in added.notes:
        note(message)
    words = counted(len(added.words), "new word")
    show(f"Added {counted(added.n_documents, 'document')} and {words}.")
    note(f"To take it back: themery undo {typed(project)}")
