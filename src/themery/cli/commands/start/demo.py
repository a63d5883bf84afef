"""`themery demo`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from themery.cli.commands.start import serve
from themery.cli.fitting import fit_with_progress, show_outcome
from themery.cli.options import NewProject, Overwrite, Threads, open_project
from themery.cli.registry import Section, command
from themery.cli.start_up import load_scikit_learn
from themery.cli.terminal import note

if TYPE_CHECKING:
    from themery.project import Project


def _show(project: "Project", path: Path) -> None:
    show_outcome(project, path)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        note()
        serve.serve(path)


@command(Section.START, 10)
def demo(
    output: NewProject = Path("demo.themery"),
    overwrite: Overwrite = False,
    threads: Threads = None,
) -> None:
    """Try Themery on the paragraphs of every State of the Union address.

    On a terminal it ends in the workbench. Run again, it shows the project that it made, with any
    edits of yours.
    """
    from themery.cli.progress import TerminalMonitor
    from themery.project.fit import choose_estimator
    from themery.samples import speeches
    from themery.store import check_destination
    from themery.store.folder import DATABASE
    from themery.text import read

    if not overwrite and (output / DATABASE).exists():
        project = open_project(output)
        if project.history()[0].action.get("demo"):
            note(f"The demo is already in {output}. Fit it afresh with --overwrite.")
            _show(project, output)
            return
    check_destination(output, overwrite)
    load_scikit_learn()
    with TerminalMonitor("Reading"):
        corpus = read(speeches(), "text", "id", "date", "en", split="paragraphs")
    note("State of the Union addresses, from the American Presidency Project at UC Santa Barbara.")
    estimator = choose_estimator(threads=threads)
    details = {"demo": True}
    project = fit_with_progress(
        output, corpus, estimator, None, overwrite=overwrite, details=details
    )
    _show(project, output)
