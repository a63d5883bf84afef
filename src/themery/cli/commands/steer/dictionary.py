"""`themery dictionary`."""

from typing import Annotated

import typer

from themery.cli.flags import used_only
from themery.cli.options import Output, ProjectPath, Threads, open_project
from themery.cli.registry import Section, command
from themery.cli.results import check_table_output, deliver
from themery.cli.terminal import note
from themery.models.options import word_lists


@command(Section.STEER, 80)
def dictionary(
    project: ProjectPath,
    pair: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Link a word and its translation. Repeat it for several."),
    ] = None,
    remove_pair: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Unlink two words. Repeat it for several."),
    ] = None,
    output: Output = None,
    threads: Threads = None,
) -> None:
    """List or change the pairs of words that tie a project's languages.

    Where two languages have a word, say which: en:chat,fr:bavarder.
    """
    from themery.cli.progress import TerminalMonitor
    from themery.project.pairs import change_pairs, pairs_table

    used_only("with --pair or --remove-pair", pair or remove_pair, "--threads")
    opened = open_project(project)
    check_table_output(opened, output)
    if pair or remove_pair:
        with TerminalMonitor("Changing the dictionary") as monitor:
            changes = word_lists(pair or []), word_lists(remove_pair or [])
            change_pairs(opened, *changes, n_jobs=threads, monitor=monitor)
        note(f"{opened.history()[-1].action['text']}: done. `themery undo` takes it back.")
    if output or not (pair or remove_pair):
        deliver(pairs_table(opened.model), output)
