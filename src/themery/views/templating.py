"""The Jinja templates and styles that the report, notebooks and the workbench share."""

import base64
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from themery.core.looks import patch_of
from themery.core.wording import one_line
from themery.views.charts import Chart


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


def _inline_svg(chart: Chart) -> Markup:
    return Markup(chart.svg(titled=False))  # Vega has escaped the text within it.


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
        percent=percent, cell=cell, svg=_inline_svg, shortened=one_line, commas="{:,}".format
    )
    shared.filters["jpeg"] = _jpeg_address
    shared.globals.update(shared_styles=shared_styles, patch_of=patch_of)
    return shared


def render(template: str, **values: Any) -> str:
    return environment().get_template(template).render(**values)
