"""The tree of issues and their framings."""

from typing import Any

import numpy as np
import polars as pl
from markupsafe import Markup

from themery.analysis.statistics.slants import accuracy_note, shown_figures, slants, word_weights
from themery.core.corpus import Corpus
from themery.core.messages import counted, one_line
from themery.core.model import TopicModel
from themery.models.shlda.part import TreePart
from themery.models.supervised.part import ResponsePart
from themery.views.charts.slants import class_names
from themery.views.panels.panel import Panel, View
from themery.views.panels.response import slants_found, word_panel
from themery.views.templating import render

_MOST_ROWS = 300


def _slant_bar(model: TopicModel, place: int) -> dict[str, Any]:
    """A node's figures, and its bar and interval in hundredths of a cell from the middle."""
    part = ResponsePart.of(model)
    offsets = np.array([part[name][:, -1] for name in ("slants", "low", "high")])
    offsets -= part.average[-1]
    lean, low, high = np.round(50 * offsets[:, place] / (np.abs(offsets).max() or 1), 1).tolist()
    slant, interval, mean = shown_figures(model, place, -1)
    figures = {"slant": slant, "interval": interval, "mean": mean}
    return figures | {"lean": lean, "low": low, "high": high}


def _outline(view: View, places: list[int], current: int | None = None) -> Markup:
    """These nodes, each under its parent."""
    model = view.model
    rows = (
        slants(model, places=places).select("topic", "name", "level", "share", "words").to_dicts()
    )
    if ResponsePart.of(model).has_slants:
        rows = [row | _slant_bar(model, place) for row, place in zip(rows, places, strict=True)]
    names = class_names(model)
    return Markup(
        render(
            "panels/tree.html",
            rows=rows,
            link=view.link,
            current=current,
            ends=names or ["lower", "higher"],
            has_slants=ResponsePart.of(model).has_slants,
            accuracy=accuracy_note(model)
            if current is None or not ResponsePart.of(model).has_slants
            else None,
        )
    )


def _guide(view: View) -> str:
    if not ResponsePart.of(view.model).has_slants:
        return "Without slants, a framing is only a part of its issue, and takes no side."
    name = one_line(ResponsePart.of(view.model).name, 60)
    names = class_names(view.model)
    what = f"probability of {names[1]}" if names else name
    return (
        f"A slant is the {what} that is predicted for a document wholly about the topic. Its bar "
        "starts at the average, and is grey if the difference could be chance; the line is its "
        "95% interval. The actual average is that of the real documents that use the topic."
    )


def overview(view: View) -> list[Panel]:
    count = view.model.n_topics
    guide = (
        "Under the background words stand the issues, and under each issue its framings, which "
        f"are ways of talking about it. {_guide(view)}"
    )
    if count > _MOST_ROWS:
        guide += f" The first {_MOST_ROWS} topics are shown."
    html = _outline(view, list(range(min(count, _MOST_ROWS))))
    outline = Panel(
        "tree", "Issues and framings", guide, html=html, finding=slants_found(view.model)
    )
    return [outline, word_panel(view)] if ResponsePart.of(view.model).has_slants else [outline]


def of_topic(view: View, topic: int) -> list[Panel]:
    tree = TreePart.of(view.model)
    place = view.model.position(topic)
    paths = tree.paths()[0]
    if place == 0:
        kin = paths[:2]
    else:  # Its whole issue, since a framing is read beside its siblings.
        kin = paths[1:, paths[1] == paths[1, (paths == place).any(axis=0)][0]]
    html = _outline(view, np.unique(kin).tolist()[:_MOST_ROWS], topic)
    return [Panel("branch", "Its place in the tree", _guide(view), html=html)]


def method(model: TopicModel) -> str:
    sizes = np.bincount(TreePart.of(model)["levels"]).tolist()
    return (
        f"The topics are the nodes of a tree, with {counted(sizes[1], 'issue')} and "
        f"{counted(sum(sizes[2:]), 'framing')}, sampled sentence by sentence under a nested "
        "Chinese restaurant process (Nguyen, Boyd-Graber and Resnik 2013)."
    )


def _tree_table(model: TopicModel, corpus: Corpus) -> pl.DataFrame:
    return slants(model).with_columns(tables=TreePart.of(model)["tables"])


EXPORTS = {"tree": _tree_table, "word-weights": word_weights}
