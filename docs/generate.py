"""`python -m docs.generate`: write the reference pages that come from the code and the figures."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperArgument

from benchmarks import figures
from themery import LDA
from themery.cli.app import build_app

REFERENCE = Path(__file__).parent / "reference"
MODULES = ("themery", "themery.edits", "themery.analysis", "themery.views", "themery.text")
# Users reach these through a project, and never import them.
ATTRIBUTES = {
    "project.labels": ("themery.project.labels", "Labels"),
    "project.names": ("themery.project.naming.names", "Names"),
}
NOTICE = "<!-- Written by `make docs`. Change its source, and not this page. -->"
SECTION = re.compile(r"^(\w[\w ]*|Args .*):\n((?:    .*\n|\n)+)", re.M)


def _section(match: re.Match[str]) -> str:
    """A docstring's `Args:`, `Returns:` or `Example:`, as Markdown."""
    title, body = match[1], inspect.cleandoc("\n" + match[2])
    if body.startswith(">>>") or title.startswith("Example"):
        body = f"```pycon\n{body}\n```"
    elif title.startswith(("Args", "Attributes", "Raises")):
        body = re.sub(r"\n +", " ", body)
        body = re.sub(r"^([\w*, ]+):", r"- `\1`:", body, flags=re.M)
    return f"*{title}*\n\n{body}\n\n"


def _described(thing: Any) -> str:
    text = inspect.getdoc(thing) or ""
    if inspect.isclass(thing) and text.startswith(f"{thing.__name__}("):  # A bare dataclass.
        return ""
    return SECTION.sub(_section, text + "\n").strip()


def _signature(name: str, thing: Any) -> str:
    """The call, without types, which mostly name classes that users never import."""
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return name
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
        if parameter.name != "self"
    ]
    shown = str(inspect.Signature(parameters))
    return name + re.sub(r"<[^<>]+>", "...", shown)


def _members(owner: type) -> Iterator[str]:
    """Its documented methods and properties, with those that it inherits from Themery's classes."""
    ours = [base for base in owner.__mro__ if base.__module__.startswith("themery")]
    for name in sorted({name for base in ours for name in vars(base) if name[0] != "_"}):
        member = getattr(owner, name)
        is_property = isinstance(member, property | cached_property)
        is_listed_under_lda = owner is not LDA and member is getattr(LDA, name, None)
        is_scikit_learn_s = name.startswith("set_") and name.endswith("_request")
        if is_listed_under_lda or is_scikit_learn_s:
            continue
        if (is_property or inspect.isroutine(member)) and (text := _described(member)):
            title = name if is_property else _signature(name, member)
            yield f"**`{title}`**: {text}"


def _entry(name: str, thing: Any) -> Iterator[str]:
    if inspect.ismodule(thing):
        for inner, function in inspect.getmembers(thing, inspect.isfunction):
            if inner[0] != "_" and function.__module__ == thing.__name__:
                yield from _entry(f"{name}.{inner}", function)
        return
    yield f"### `{name}`"
    yield f"`{_signature(name.rpartition('.')[2], thing)}`"
    yield _described(thing)
    if inspect.isclass(thing) and not name.startswith("edits."):
        yield from _members(thing)


def python_page() -> Iterator[str]:
    yield "# Python names"
    yield "[Use it in a pipeline](../pipeline.md) shows how these fit together."
    yield "The methods that every estimator has are listed once, under [`LDA`](#themerylda)."
    for name in MODULES:
        module = import_module(name)
        yield f"## `{name}`"
        for public in sorted(module.__all__, key=str.lower):
            yield from _entry(f"{name.rpartition('.')[2]}.{public}", getattr(module, public))
    for name, (home, owner) in ATTRIBUTES.items():
        yield f"## `{name}`"
        yield from _members(getattr(import_module(home), owner))


def _parameter_row(parameter: Any) -> str:
    if isinstance(parameter, TyperArgument):
        typed = parameter.metavar or parameter.name.upper()
    else:
        typed = ", ".join([*parameter.opts, *parameter.secondary_opts])
        if not parameter.is_flag:
            typed += f" {parameter.metavar or 'VALUE'}"
    meaning = " ".join((parameter.help or "").split())
    if type(parameter.default) in (int, float, str) and parameter.default != "":
        meaning += f" The default is `{parameter.default}`."
    cells = [cell.replace("|", r"\|") for cell in (f"`{typed}`", meaning)]
    return f"| {' | '.join(cells)} |"


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield "`themery COMMAND --help` prints the same."
    group: Any = typer.main.get_command(build_app())
    section = None
    for name, command in group.commands.items():
        if command.rich_help_panel != section:
            section = command.rich_help_panel
            yield f"## {section}"
        yield f"### `themery {name}`"
        yield inspect.cleandoc(command.help)
        if more_help := getattr(command.callback, "more_help", None):
            yield more_help()
        rows = [_parameter_row(parameter) for parameter in command.params if not parameter.hidden]
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])


def pages() -> dict[Path, str]:
    """Each generated page's text, by its path."""
    blocks = {
        REFERENCE / "python.md": python_page(),
        REFERENCE / "commands.md": commands_page(),
        REFERENCE / "benchmarks.md": figures.page(),
    }
    return {
        path: "\n\n".join([NOTICE, *filter(None, page)]) + "\n" for path, page in blocks.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
