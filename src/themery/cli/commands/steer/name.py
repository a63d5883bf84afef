"""`themery name`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from themery.cli.flags import used_only
from themery.cli.options import ProjectPath, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_table, typed
from themery.core.errors import Cancelled, SettingError

if TYPE_CHECKING:
    from themery.project.naming.language_model import LanguageModel
    from themery.project.naming.names import Named, Names


@command(Section.STEER, 15)
def name(
    project: ProjectPath,
    table: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="A table of topic, name and description."),
    ] = None,
    llm: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="A language model's server, such as http://localhost:11434/v1. "
            "Put any key in THEMERY_LLM_KEY.",
        ),
    ] = None,
    llm_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model's name on that server.")
    ] = None,
    llm_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long to wait for each answer.")
    ] = 300,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would be sent or changed.")
    ] = False,
) -> None:
    """Name and describe the topics: from their documents, a table, or a language model."""
    from themery.project.naming.language_model import LanguageModel

    used_only("with --llm", llm is not None, "--llm-model", "--llm-timeout")
    used_only("without --llm", llm is None, "--from")
    if llm is not None and llm_model is None:
        raise SettingError("Say which of the server's models to use, with --llm-model NAME.")
    opened = open_project(project)
    revision = opened.revision
    if llm is not None:
        writer = LanguageModel(llm, llm_model or "", timeout=llm_timeout)
        show(opened.names.preview(writer) + "\n")
        sys.stdout.flush()
        if dry_run:
            note("Nothing was sent. Leave out --dry-run to send this.")
            return
        named = _written(opened.names, writer)
    elif table is not None:
        named = opened.names.import_table(table, dry_run=dry_run)
    else:
        named = opened.names.draw(dry_run=dry_run)
    model = named.model
    rows = [(str(topic), model.name(topic), model.description(topic)) for topic in model.topic_ids]
    show_table(["Topic", "Name", "Description"], rows, right=["Topic"])
    sys.stdout.flush()
    for message in named.notes:
        note(message)
    if dry_run:
        note("Nothing was saved. Leave out --dry-run to keep these.")
    elif opened.revision == revision:
        note(f"{named}.")
    else:
        note(f"{named}. To go back: themery undo {typed(project)}")


def _written(names: "Names", writer: "LanguageModel") -> "Named":
    from themery.cli.progress import TerminalMonitor

    if sys.stdin.isatty() and not typer.confirm(f"Send this to {writer.url}?", err=True):
        raise Cancelled("Nothing was sent.")
    with TerminalMonitor("Starting") as monitor:
        return names.write(writer, monitor=monitor)
