"""The flags that fit a chart to a journal, which every command that draws one has."""

from contextvars import ContextVar
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from themery.cli.flags import flags_of, used_only

if TYPE_CHECKING:
    from themery.views.charts.style import FigureStyle

_style: ContextVar["FigureStyle | None"] = ContextVar("style", default=None)


def _flag(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="For a journal")


@dataclass(frozen=True)
class FigureOptions:
    width: Annotated[
        str | None, _flag("--width", "LENGTH", "The figure's width, such as 85mm or 3.3in.")
    ] = None
    font_size: Annotated[
        float | None, _flag("--font-size", "PT", "The size of the lettering, in points.")
    ] = None
    title: Annotated[str | None, _flag("--title", "TEXT", 'The title; "" for none.')] = None
    greyscale: Annotated[bool, _flag("--greyscale", "", "Use no colour.")] = False


def choose_figure(options: FigureOptions, is_drawn: bool) -> None:
    """Check the running command's flags before its work starts, and keep them for its chart."""
    used_only("with --chart", is_drawn, *flags_of(FigureOptions))
    _style.set(None)
    if options != FigureOptions():
        from themery.views.charts.style import FigureStyle

        _style.set(FigureStyle(**asdict(options)))


def figure_style() -> "FigureStyle | None":
    """What the running command's flags ask of its chart."""
    return _style.get()
