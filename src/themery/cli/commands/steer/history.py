"""`themery undo`, `themery redo`, `themery purge` and `themery history`."""

from pathlib import Path
from typing import Annotated

import typer

from themery.cli.flags import used_only
from themery.cli.options import AsJson, ProjectPath, open_project
from themery.cli.registry import Section, command, overwriting
from themery.cli.terminal import note, show, show_json, show_table, typed
from themery.core.messages import one_line


@command(Section.STEER, 30)
def undo(project: ProjectPath) -> None:
    """Take back the last edit or addition."""
    from themery.project.revision_text import described

    undone = open_project(project).undo()
    show(f"Undid: {one_line(described(undone))}")
    if undone.action.get("action") == "add":
        note(f"Their text stays on disk, for redo. To erase it: themery purge {typed(project)}")


@command(Section.STEER, 31)
def redo(project: ProjectPath) -> None:
    """Make again what was last undone."""
    from themery.project.revision_text import described

    show(f"Redid: {one_line(described(open_project(project).redo()))}")


@command(Section.STEER, 33)
def purge(project: ProjectPath) -> None:
    """Erase from disk what undo took out. It can then not be redone."""
    from themery.project.purging import purged_note

    show(purged_note(open_project(project).purge()))


@command(Section.STEER, 32)
def history(
    project: ProjectPath,
    script: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a Python script that rebuilds the model."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the fit and every change since, or export them as a script."""
    from themery.project.revision_text import described
    from themery.project.scripts import write_script

    used_only("without --script", script is None, "--json")
    opened = open_project(project)
    if script is not None:
        write_script(opened, script, overwrite=overwriting())
        note(f"Wrote {script}. Run it with: python {typed(script)} NEW_PROJECT")
    elif as_json:
        show_json(
            [
                {**vars(revision), "time": revision.time.isoformat(), "text": described(revision)}
                for revision in opened.history()
            ]
        )
    else:
        rows = [
            (
                str(revision.number),
                f"{revision.time.astimezone():%Y-%m-%d %H:%M}",
                f"(undone) {described(revision)}" if revision.undone else described(revision),
            )
            for revision in opened.history()
        ]
        show_table(["Revision", "Time", "Change"], rows, right=["Revision"])
