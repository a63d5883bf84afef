"""The flags that set up a model, made from the options that the models declare."""

from dataclasses import make_dataclass
from typing import Annotated, Any

import typer

from themery.models.options import Option, all_options
from themery.models.registry import DEFAULT_TOPICS, KINDS


def _number_of_topics(typed: str | None) -> str | None:
    if typed is None:
        return None
    if typed.isdecimal() and int(typed) > 0:
        return typed
    if typed.lower() == "auto":
        return "auto"
    raise typer.BadParameter(f"{typed!r} is not a whole number, 1 or more, or auto.")


NumberOfTopics = Annotated[
    str | None,
    typer.Option(
        "-k",
        "--topics",
        metavar="N|auto",
        callback=_number_of_topics,
        help="The number of topics. By default the standard model chooses it, and the others find "
        f"{DEFAULT_TOPICS}.",
    ),
]
ModelKind = Annotated[
    str | None,
    typer.Option(
        metavar="KIND",
        help=f"{', '.join(KINDS)}. The default is the first that suits your other options.",
    ),
]


def _flag(option: Option) -> Any:
    """The annotation from which Typer makes the option's flag."""
    value: Any = option.type
    help = option.help
    if option.repeatable:
        value = list[value]
        help += " Repeat it for several."
    flag = typer.Option(
        metavar=option.metavar, help=help, min=option.minimum, rich_help_panel=option.section
    )
    return Annotated[value | None, flag]


ModelOptions: Any = make_dataclass(
    "ModelOptions", [(name, _flag(option), None) for name, option in all_options().items()]
)
