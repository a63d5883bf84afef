"""How a function becomes a command, and how commands share a group of flags."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from functools import wraps
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., None])


class Section(Enum):
    """The headings of `themery --help`, in order."""

    START = "Start"
    READ = "Read the topics"
    STEER = "Improve them"
    SHARE = "Use and share them"


@dataclass(frozen=True, order=True)
class Place:
    section: int
    order: int
    name: str


COMMANDS: dict[Place, Callable[..., None]] = {}


def command(section: Section, order: int, name: str = "") -> Callable[[Function], Function]:
    """Add a command, listed under `section` by `order`. Its parameters are Typer's.

    A parameter whose type is a dataclass stands for that class's fields, each a flag.
    """

    def register(function: Function) -> Function:
        place = Place(list(Section).index(section), order, name or function.__name__)
        COMMANDS[place] = _with_groups_spread(function)
        return function

    return register


def _with_groups_spread(function: Callable[..., None]) -> Callable[..., None]:
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(function).parameters.values():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(function)
    def spread(**values: Any) -> None:
        gathered = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        function(**values, **gathered)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    spread.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
