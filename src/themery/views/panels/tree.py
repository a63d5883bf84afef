"""The tree of issues and their framings."""

import numpy as np
import polars as pl
from markupsafe import Markup

from themery.analysis.slanting import accuracy_note, shown_slants, slants, word_weights
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.wording import counted, one_line
from themery.inference.hierarchy import paths_of, tree_part
from themery.inference.supervised import response_part
from themery.views.panels.panel import Panel, View
from themery.views.panels.response import word_panel
from themery.views.slant_charts import class_names
from themery.views.templating import render

_MOST_ROWS = 300


def _outline(view: View, places: list[int], current: int | None = None) -> Markup:
    """These nodes, each under its parent. A bar's ends are in hundredths of its cell."""
    model, part = view.model, response_part(view.model)
    values, means, average = part["slants"][:, -1], part["means"][:, -1], part["average"][-1]
    reach = float(np.abs(values - average).max()) or 1.0
    rows = (
        slants(model, places=places).select("topic", "name", "level", "share", "words").to_dicts()
    )
    for row, place in zip(rows, places, strict=True):
        row["slant"], row["mean"] = shown_slants(model, (values[place], means[place]))
        row["lean"] = round(float(50 * (values[place] - average) / reach), 1)
    names = class_names(model)
    return Markup(
        render(
            "panels/tree.html",
            rows=rows,
            link=view.link,
            current=current,
            ends=names or ["lower", "higher"],
            accuracy=accuracy_note(model) if current is None else None,
        )
    )


def _guide(view: View) -> str:
    name, names = one_line(response_part(view.model)["name"], 60), class_names(view.model)
    what = f"probability of {names[1]}" if names else name
    return (
        f"A slant is the {what} that a document wholly on the topic would be given, and its bar "
        "starts at the average. The mean is that of the real documents that use the topic."
    )


def overview(view: View) -> list[Panel]:
    count = view.model.n_topics
    guide = f"Under the background stand the issues, and under each its framings. {_guide(view)}"
    guide += f" The first {_MOST_ROWS} topics are shown." * (count > _MOST_ROWS)
    html = _outline(view, list(range(min(count, _MOST_ROWS))))
    return [Panel("tree", "Issues and framings", guide, html=html), word_panel(view)]


def of_topic(view: View, topic: int) -> list[Panel]:
    tree, place = tree_part(view.model), view.model.position(topic)
    paths = paths_of(tree)[0]
    if place == 0:
        kin = paths[:2]
    else:  # Its whole issue, since a framing is read beside its siblings.
        kin = paths[1:, paths[1] == paths[1, (paths == place).any(axis=0)][0]]
    html = _outline(view, np.unique(kin).tolist()[:_MOST_ROWS], topic)
    return [Panel("branch", "Its place in the tree", _guide(view), html=html)]


def method(model: TopicModel) -> str:
    sizes = np.bincount(tree_part(model)["levels"]).tolist()
    return (
        f"The topics are the nodes of a tree, with {counted(sizes[1], 'issue')} and "
        f"{counted(sum(sizes[2:]), 'framing')}, sampled sentence by sentence under a nested "
        "Chinese restaurant process (Nguyen, Boyd-Graber and Resnik 2013)."
    )


def _tree_table(model: TopicModel, corpus: Corpus) -> pl.DataFrame:
    return slants(model).with_columns(tables=tree_part(model)["tables"])


EXPORTS = {"tree": _tree_table, "word-weights": word_weights}
