"""The `themery` command: finds the subcommands, runs one, and turns mishaps into messages."""

import errno
import gc
import glob
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from themery.cli import commands
from themery.cli.help import PlainCommand, PlainGroup
from themery.cli.interrupts import interrupted, watching_for_interrupts
from themery.cli.registry import COMMANDS, Section
from themery.cli.terminal import error, note, show
from themery.core.errors import OLD_PROCESSOR_WARNING, Cancelled, MissingExtraError, ThemeryError

# What a shell reports for a process ended by SIGINT and by SIGPIPE.
INTERRUPTED, PIPE_CLOSED = 130, 141
_TAKE_PATTERNS = (["--tokenizer"], ["--search"])


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"themery {version('themery')}")
        raise typer.Exit


def _themery(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the topics in a pile of documents. Start with `themery demo` or `themery fit FILE`."""


def build_app(only: str | None = None) -> typer.Typer:
    """The app with every command; or, since each takes time to build, just the one named."""
    for module in pkgutil.walk_packages(commands.__path__, f"{commands.__name__}."):
        import_module(module.name)
    app = typer.Typer(
        cls=PlainGroup,
        callback=_themery,
        add_completion=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for place in [place for place in COMMANDS if place.name == only] or sorted(COMMANDS):
        section = list(Section)[place.section]
        app.command(place.name, cls=PlainCommand, rich_help_panel=section.value)(COMMANDS[place])
    return app


def _invoke(arguments: list[str]) -> int:
    group = typer.main.get_command(build_app(arguments[0]))
    try:
        with group.make_context("themery", arguments) as context:
            group.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    finally:
        sys.stdout.flush()  # A closed pipe or a full disk must show now, not as Python exits.
    return 0


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    with watching_for_interrupts():
        try:
            return _invoke(list(arguments) or ["--help"])
        except BaseException as problem:
            # A library that is interrupted may raise an error of its own instead.
            if interrupted() or isinstance(problem, KeyboardInterrupt | Cancelled | typer.Abort):
                note(" ".join(["Stopped.", *getattr(problem, "__notes__", ())]))
                return INTERRUPTED
            return _explain(problem)


def _explain(problem: BaseException) -> int:
    match problem:
        case BrokenPipeError():
            return PIPE_CLOSED
        case OSError(errno=errno.EINVAL, filename=None) if os.name == "nt":  # Its broken pipe.
            return PIPE_CLOSED
        case RuntimeWarning() if str(problem).startswith(OLD_PROCESSOR_WARNING):
            error(str(MissingExtraError.of("A processor without AVX2", "old-cpu")))
        case typer.TyperException():
            context = getattr(problem, "ctx", None)
            command = context.command_path if context else "themery"
            error(f"{problem.format_message()}\nSee `{command} --help`.")
            return problem.exit_code
        case ThemeryError():
            error(problem.message)
        case OSError():
            place = f"{problem.filename}: " if problem.filename else ""
            error(f"{place}{problem.strerror or problem}.")
        case MemoryError():
            error("There is not enough memory. Try fewer topics, or fewer words with --max-words.")
        case _:
            raise problem
    return 1


def with_wildcards_expanded(arguments: Sequence[str]) -> list[str]:
    """What a Unix shell makes of `speeches/*.txt`. Those of Windows leave it to the program."""
    expanded: list[str] = []
    for argument in arguments:
        is_wild = bool({"*", "?"} & set(argument)) and expanded[-1:] not in _TAKE_PATTERNS
        matches = glob.glob(argument.replace("[", "[[]")) if is_wild else []  # noqa: PTH207
        expanded += sorted(matches) or [argument]
    return expanded


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a file or a pipe a code page that holds few scripts.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            errors = "strict" if stream is sys.stdin else "backslashreplace"
            stream.reconfigure(encoding=encoding, errors=errors)
    # Importing makes many objects that all stay alive, so searching them for garbage is
    # wasted, both on the way in and on the way out.
    gc.set_threshold(200_000)
    status = run(with_wildcards_expanded(sys.argv[1:]) if os.name == "nt" else sys.argv[1:])
    gc.freeze()
    if status:  # Output that could not be written would be tried again, with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
