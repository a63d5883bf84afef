"""`themery edit` and `themery suggest`."""

from typing import Annotated

import typer

from themery.cli.flags import used_only
from themery.cli.options import AsJson, ProjectPath, Threads, open_project
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_json, typed
from themery.core.messages import one_line
from themery.core.word_lists import split_words


def _usages() -> str:
    from themery.steering.edits import KINDS

    return ", ".join(f"`{kind.usage()}`" for kind in KINDS.values())


@command(Section.STEER, 20, more_help=_usages)
def edit(
    project: ProjectPath,
    verb: Annotated[
        str | None,
        typer.Argument(
            metavar="EDIT", help="The edit to make. Give none to list those that the model takes."
        ),
    ] = None,
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="ARGUMENTS", help="Topic ids, words or a name.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="The language of the words.")
    ] = None,
    stay: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="For split: the words that stay in the topic, as a,b,c."),
    ] = None,
    unassign: Annotated[
        str | None,
        typer.Option(
            metavar="HOW",
            help="For links, what is sorted into topics afresh: topic, doc, term, none or all.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", metavar="", help="Show what would change; save nothing.")
    ] = False,
    as_json: AsJson = False,
    threads: Threads = None,
) -> None:
    """Correct a topic, and leave the others as they are."""
    from themery.cli.progress import TerminalMonitor
    from themery.cli.steering import show_change
    from themery.steering.applying import apply_edit
    from themery.steering.edits import from_arguments

    used_only("with an edit", verb, "--language", "--stay", "--unassign", "--dry-run", "--json")
    opened = open_project(project)
    if verb is None:
        for kind in opened.offered_edits():
            show(f"{kind.usage():32}  {one_line((kind.__doc__ or '').splitlines()[0])}")
        return
    staying = tuple(split_words(*stay or ()))
    flags = {"language": language, "stay": staying, "unassign": unassign}
    wanted = from_arguments(verb, arguments or (), flags)
    with TerminalMonitor("Editing") as monitor:
        if dry_run:
            next_topic = opened.store.next_topic()
            change = apply_edit(opened.model, opened.corpus, wanted, threads, monitor, next_topic)
        else:
            change = opened.edit(wanted, n_jobs=threads, monitor=monitor)
    if as_json:
        show_json(change.to_json())
    else:
        show_change(change)
    note("Nothing was saved." if dry_run else f"To take it back: themery undo {typed(project)}")


@command(Section.STEER, 10)
def suggest(
    project: ProjectPath,
    limit: Annotated[
        int, typer.Option("-n", "--limit", min=1, metavar="N", help="The most suggestions to show.")
    ] = 10,
    as_json: AsJson = False,
) -> None:
    """Suggest edits: topics to merge, split or delete."""
    from themery.cli.steering import command_line

    found = open_project(project).suggest_edits()[:limit]
    if as_json:
        show_json([suggestion.to_json() for suggestion in found])
        return
    for number, suggestion in enumerate(found, 1):
        show(one_line(f"{number}. {suggestion.edit}; {suggestion.reason}."))
        show(f"   {command_line(project, suggestion.edit)}")
    if not found:
        note("There is nothing to suggest: no topic repeats, lies unused or gains from a split.")
