"""LSI's components, each an axis with words at both ends."""

from dataclasses import replace

import polars as pl
from markupsafe import Markup

from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.models.lsi.part import LoadingsPart
from themery.views.panels.panel import Panel, View, quoted_words
from themery.views.templating import render

_SHOWN = 50


def axes_table(model: TopicModel, corpus: Corpus | None = None, n_words: int = 8) -> pl.DataFrame:
    """Each component's share of all the documents' squared length, and the words at its ends."""
    part = LoadingsPart.of(model)
    words = pl.List(pl.String)
    columns = {
        "topic": model.topic_ids,
        "singular_value": part.singular_values,
        "explained": part.explained,
        "positive": [model.top_words(topic, n_words) for topic in model.topic_ids],
        "negative": [model.opposite_words(topic, n_words) for topic in model.topic_ids],
    }
    return pl.DataFrame(columns, schema_overrides={"positive": words, "negative": words})


def _panel(view: View, title: str, topics: list[int]) -> list[Panel]:
    rows = axes_table(view.model).filter(pl.col("topic").is_in(topics)).to_dicts()
    guide = (
        "Each component, or topic, is an axis, not a set of likely words: a document scores above "
        "zero for the words at one end, and below zero for those at the other. Its share "
        "elsewhere is its part of the documents’ squared scores."
    )
    html = Markup(render("panels/loadings.html", rows=rows, link=view.link))
    return [Panel("axes", title, guide, html=html)]


def _contrast_found(model: TopicModel) -> str:
    # The first component is mostly what all the documents have in common.
    for topic in model.topic_ids[1:]:
        if opposite := model.opposite_words(topic, 3):
            return (
                f"The main contrast is between documents that say "
                f"{quoted_words(model.top_words(topic, 3))} and those that say "
                f"{quoted_words(opposite)}."
            )
    return "No contrast between the documents was found."


def overview(view: View) -> list[Panel]:
    (panel,) = _panel(view, "The two ends of each component", view.model.topic_ids[:_SHOWN])
    return [replace(panel, finding=_contrast_found(view.model))]


def of_topic(view: View, topic: int) -> list[Panel]:
    return _panel(view, "Its two ends", [topic])


def method(model: TopicModel) -> str:
    explained = LoadingsPart.of(model).explained.sum()
    return (
        "It is a truncated singular value decomposition of tf-idf rows of unit length, and holds "
        f"{explained:.1%} of their squared length. Loadings and scores are signed, and are not "
        "probabilities."
    )


EXPORTS = {"axes": axes_table}
