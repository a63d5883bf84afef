"""The Jinja templates and styles that the report, notebooks and the workbench share."""

import base64
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
import polars as pl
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
        if abs(value) >= 999.5:
            return f"{value:,.0f}"
        if abs(value) < 1e-9:  # Written out, it would be a long row of zeros.
            return f"{value:.3g}"
        return np.format_float_positional(value, precision=3, fractional=False, trim="-")
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    return "" if value is None else str(value)


def _points(difference: float) -> str:
    return f"{100 * difference:+.1f} points"


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _small_percent(share: float) -> str:
    """With enough places to tell a topic's rarer words apart."""
    return "<0.01%" if 0 < share < 0.00005 else f"{share:.2%}"


def result_rows(table: pl.DataFrame) -> Iterator[list[str]]:
    """A table of results as text, with shares in percent and p-values as papers give them."""
    formats: dict[str, Callable[[float], str]] = {
        "share": percent,
        "precision": percent,
        "probability": _small_percent,
        "effect": _points,
        "p": _p_value,
        "q": _p_value,
    }
    # An interval is in the unit of the estimate that it is for.
    if "effect" in table.columns:
        formats |= {"low": _points, "high": _points}
        formats["error"] = lambda error: _points(error).removeprefix("+")
    elif "log_odds" in table.columns:
        formats |= {"share": _small_percent, "other_share": _small_percent}
    elif "share" in table.columns and "slant" not in table.columns:
        formats |= {"low": percent, "high": percent}
    for row in table.iter_rows(named=True):
        yield [
            formats.get(name, cell)(value) if _is_number(value) else cell(value)
            for name, value in row.items()
        ]


def _is_number(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)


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
    shared.globals["result_rows"] = result_rows
    return shared


def render(template: str, **values: Any) -> str:
    return environment().get_template(template).render(**values)
