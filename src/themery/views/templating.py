"""The Jinja templates and styles that the report, notebooks and the workbench share."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from themery.core.errors import ChartError
from themery.core.headings import headings
from themery.core.messages import one_line
from themery.images.appearance import patch_of
from themery.views.charts.base import Chart

_chart_failures: ContextVar[list[str]] = ContextVar("chart_failures")


def percent(share: float | None) -> str:
    """A share as people write it."""
    if share is None:
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def cell(value: Any) -> str:
    """Any value of a table, as text."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    return "" if value is None else str(value)


def _jpeg_address(picture: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(picture).decode()


def _drawn(chart: Chart) -> tuple[Markup | None, str | None]:
    """A chart's SVG, or else why there is none. The rest of the page is still worth having."""
    try:
        return Markup(chart.svg(titled=False)), None  # Vega has escaped the text within it.
    except ChartError as error:
        _chart_failures.get([]).append(str(error))
        return None, str(error)


@contextmanager
def collecting_chart_failures() -> Iterator[list[str]]:
    """Yield a list that gains the reason for each chart that a page has to go without."""
    failures: list[str] = []
    token = _chart_failures.set(failures)
    try:
        yield failures
    finally:
        _chart_failures.reset(token)


@cache
def shared_styles() -> Markup:
    """The styles of the macros and of every panel."""
    names = [name for name in environment().list_templates(["css"]) if name.startswith("panels/")]
    return Markup("\n".join(render(name) for name in ("components.css", *names)))


@cache
def environment() -> Environment:
    """Everything is escaped. To add templates, call `overlay` on this with another loader."""
    shared = Environment(
        loader=PackageLoader("themery.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared.filters.update(
        percent=percent, cell=cell, drawn=_drawn, shortened=one_line, commas="{:,}".format
    )
    shared.filters["jpeg"] = _jpeg_address
    shared.globals.update(shared_styles=shared_styles, patch_of=patch_of, headings=headings)
    return shared


def render(template: str, **values: Any) -> str:
    return environment().get_template(template).render(**values)
