"""`themery polish`."""

from typing import Annotated

import typer

from themery.cli.options import ProjectPath, Threads, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, typed
from themery.cli.topic_lists import list_topics
from themery.core.messages import counted


@command(Section.STEER, 60)
def polish(
    project: ProjectPath,
    sweeps: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Make exactly this many passes over the text. By default, go on until the topics "
            "settle.",
        ),
    ] = None,
    threads: Threads = None,
) -> None:
    """Fit an anchor model's topics more closely to the text. Topics keep their ids and names."""
    from themery.cli.progress import TerminalMonitor
    from themery.project.polishing import polish_project

    opened = open_project(project)
    settings = {} if sweeps is None else {"max_sweeps": sweeps, "tol": 0}
    with TerminalMonitor("Starting") as monitor:
        model = polish_project(opened, base=None, n_jobs=threads, monitor=monitor, **settings)
    list_topics(model, opened.corpus)
    made = counted(model.fit.sweeps, "sweep")
    note(f"Polished in {made}. To go back: themery undo {typed(project)}")
