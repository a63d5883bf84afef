"""How a function becomes a command, and how commands share a group of flags."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from themery.cli.figures import FigureOptions, choose_figure
from themery.cli.terminal import note
from themery.core.errors import SettingError

Function = TypeVar("Function", bound=Callable[..., None])


class Section(Enum):
    """The headings of `themery --help`, in order."""

    MAIN = "Most people need only these"
    START = "Other ways to start"
    READ = "Read the topics"
    STEER = "Improve them"
    SHARE = "Use and share them"


# These are listed first, in this order, and not under their own sections.
MAIN_COMMANDS = ("serve", "demo", "fit", "report", "export")


@dataclass(frozen=True, order=True)
class Place:
    section: int
    order: int
    name: str


COMMANDS: dict[Place, Callable[..., None]] = {}

# A command with a parameter of one of these names writes a file.
_OUTPUTS = ("output", "chart", "script")
OverwriteFile = Annotated[
    bool, typer.Option("--overwrite", metavar="", help="Replace any file that is there.")
]
_OVERWRITE = inspect.Parameter(
    "overwrite", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=OverwriteFile
)
_overwriting = ContextVar("overwriting", default=False)


def overwriting() -> bool:
    """Whether the running command was given --overwrite. Pass it to whatever writes its files."""
    return _overwriting.get()


def _place_of(name: str, section: Section, order: int) -> Place:
    if name in MAIN_COMMANDS:
        section, order = Section.MAIN, MAIN_COMMANDS.index(name)
    return Place(list(Section).index(section), order, name)


def command(
    section: Section, order: int, name: str = "", more_help: Callable[[], str] | None = None
) -> Callable[[Function], Function]:
    """Add a command, listed under `section` by `order`. Its parameters are Typer's.

    A parameter whose type is a dataclass stands for that class's fields, each a flag. One named
    `output`, `chart` or `script` brings the flag --overwrite, which `overwriting` reports.
    `chart` also brings the `FigureOptions`.
    `more_help` gives text to follow the docstring, and is called only for --help.
    """

    def register(function: Function) -> Function:
        place = _place_of(name or function.__name__, section, order)
        shows_results = section in (Section.READ, Section.SHARE)
        noted = _with_coverage(function) if shows_results else function
        COMMANDS[place] = _with_groups_spread(noted)
        vars(COMMANDS[place])["more_help"] = more_help
        return function

    return register


def _with_coverage(function: Callable[..., None]) -> Callable[..., None]:
    """Results that are of only part of a stream say so, whichever command gave them."""

    @wraps(function)
    def covered(**values: Any) -> None:
        function(**values)
        from themery.project import Project
        from themery.store.folder import DATABASE

        for path in filter(lambda value: isinstance(value, Path), values.values()):
            if (path / DATABASE).is_file() and (coverage := Project.open(path).coverage):
                note(coverage)

    return covered


def _with_groups_spread(function: Callable[..., None]) -> Callable[..., None]:
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(function).parameters.values():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    names = [parameter.name for parameter in parameters]
    outputs = [name for name in names if name in _OUTPUTS]
    gains_overwrite = bool(outputs) and "overwrite" not in names
    draws = "chart" in (*names, function.__name__)
    if draws:
        parameters += inspect.signature(FigureOptions).parameters.values()
    if gains_overwrite:
        parameters.append(_OVERWRITE)

    @wraps(function)
    def spread(**values: Any) -> None:
        _overwriting.set(values.get("overwrite", False))
        if gains_overwrite and values.pop("overwrite") and not any(map(values.get, outputs)):
            raise SettingError("--overwrite replaces a file, and no file to write was named.")
        if draws:
            figure = {field.name: values.pop(field.name) for field in fields(FigureOptions)}
            choose_figure(FigureOptions(**figure), any(map(values.get, outputs)))
        gathered = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        function(**values, **gathered)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    spread.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
