"""The words that are rising in a stream's topics."""

from itertools import islice

import polars as pl
from markupsafe import Markup

from themery.analysis.anonymity import common_words
from themery.analysis.statistics.rising_words import rising_words
from themery.core.corpus import Corpus
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.models.streaming.part import StreamPart
from themery.views.panels.panel import Panel, View, quoted_name, quoted_words
from themery.views.templating import render

_ROWS_SHOWN = 30


def _table(view: View, words: pl.DataFrame, by: list[str]) -> Markup:
    groups = islice(words.group_by(by, maintain_order=True), _ROWS_SHOWN)
    rows = [
        group.row(0, named=True) | {"name": view.model.name(key[-1]), "words": group.to_dicts()}
        for key, group in groups
    ]
    return Markup(render("panels/stream.html", rows=rows, link=view.link, past=len(by) > 1))


def _rises_found(model: TopicModel, rises: pl.DataFrame) -> str:
    if rises.is_empty():
        return "No word is clearly rising at present."
    topic = rises["topic"][0]
    words = quoted_words(rises.filter(topic=topic)["word"][:3].to_list())
    return f"The latest documents about {quoted_name(model, topic)} say {words} more than before."


def _panels(view: View, topic: int | None) -> list[Panel]:
    now, past = (rising_words(view.model, topic, past) for past in (False, True))
    lately = 5 * view.model.settings["batch_size"]
    guide = (
        f"Words whose share of a topic in about the last {lately:,} documents is clearly above "
        "what it was before, and by how many times."
    )
    panels = []
    if now.height or topic is None:
        html = _table(view, now, ["topic"])
        found = _rises_found(view.model, now) if topic is None else ""
        panels.append(Panel("rising", "Rising words", guide, html=html, finding=found))
    if past.height:
        guide = "How far into the stream each word began to rise, the latest first."
        html = _table(view, past, ["documents", "topic"])
        panels.append(Panel("risen", "When words rose", guide, html=html))
    return panels


def overview(view: View) -> list[Panel]:
    return _panels(view, None)


def of_topic(view: View, topic: int) -> list[Panel]:
    return _panels(view, topic)


def anonymous(model: TopicModel, corpus: Corpus, least: int) -> TopicModel:
    """A word can rise on three documents."""
    part = StreamPart.of(model)
    is_common = common_words(model, corpus, least)
    common = {word for word, shown in zip(model.vocabulary, is_common, strict=True) if shown}
    rises = {
        name: [rise for rise in part[name] if rise["word"] in common]
        for name in ("rising", "risen")
    }
    return model.with_parts(part | rises)


def method(model: TopicModel) -> str:
    settings, seen = model.settings, StreamPart.of(model).documents
    warmed = f", after a Gibbs fit to at most {settings['warm_up']:,} of them"
    return (
        "It is online LDA with an infinite vocabulary (Zhai and Boyd-Graber 2013), which took in "
        f"{counted(seen, 'document')}, {settings['batch_size']:,} at a time"
        f"{warmed * bool(settings['warm_up'])}. The topics lean towards the latest documents."
    )


EXPORTS = {
    "rising": lambda model, corpus: rising_words(model),
    "risen": lambda model, corpus: rising_words(model, past=True),
}
