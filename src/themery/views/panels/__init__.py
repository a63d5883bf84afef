"""What only some models have to show. A module here is named after the part that it draws.

It may define `overview(view)` and `of_topic(view, topic)`, which give lists of panels;
`method(model)`, a sentence for the report's methods; `EXPORTS`, its tables by name; and
`anonymous(model, corpus, least)`, the model less whatever fewer than `least` documents are behind.
"""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import polars as pl

from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.views.panels.panel import Panel as Panel
from themery.views.panels.panel import View as View


@cache
def _drawn_parts() -> frozenset[str]:
    return frozenset(module.name for module in pkgutil.iter_modules(__path__))


def offered(model: TopicModel, name: str) -> list[Any]:
    """What the modules of the model's parts define under this name."""
    parts = [part for part in sorted(model.parts) if part in _drawn_parts()]
    modules = [import_module(f"{__name__}.{part}") for part in parts]
    return [getattr(module, name) for module in modules if hasattr(module, name)]


def panels_of(view: View, topic: int | None = None) -> list[Panel]:
    """The panels about one topic, or else about the whole model."""
    if topic is None:
        return [panel for draw in offered(view.model, "overview") for panel in draw(view)]
    return [panel for draw in offered(view.model, "of_topic") for panel in draw(view, topic)]


def tables_of(model: TopicModel) -> dict[str, Callable[[TopicModel, Corpus], pl.DataFrame]]:
    """The tables that the model's parts add to the exports."""
    return {name: make for tables in offered(model, "EXPORTS") for name, make in tables.items()}
