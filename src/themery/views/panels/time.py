"""A dynamic model's drift: each period's words, and the rise and fall of words within a topic."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from markupsafe import Markup

from themery.analysis.anonymity import without_small_periods
from themery.analysis.hierarchy import shown_topics
from themery.analysis.statistics.drift import (
    NO_CHANGE,
    changing_words,
    period_words,
    with_tested_changes,
    word_history,
)
from themery.core.advice import without_advice
from themery.core.corpus import Corpus
from themery.core.errors import LimitError, ThemeryError
from themery.core.model import TopicModel
from themery.core.word_lists import SEPARATORS, split_words
from themery.models.dynamic.part import TimePart
from themery.views.charts.base import PALETTE, Chart, topic_label
from themery.views.panels.panel import Panel, View, quoted_name, quoted_words
from themery.views.templating import render

_MOST_TOPICS, _MOST_PERIODS = 100, 30
_MILLISECONDS_A_DAY = 86_400_000
_UNDATED: WeakKeyDictionary[TopicModel, TopicModel] = WeakKeyDictionary()
_TESTED: WeakKeyDictionary[TopicModel, TopicModel] = WeakKeyDictionary()


def drift_chart(model: TopicModel, topic: int, words: str | Iterable[str] | None = None) -> Chart:
    """The rise and fall of some words within a topic; by default, of those that changed most.

    A period with no documents has no point.
    """
    import altair as alt

    table = word_history(model, topic, words)
    drift = TimePart.drift(model)
    timeline = drift.timeline
    n_periods = len(drift.timeline.labels)
    count = table.height // n_periods
    if not 0 < count <= len(PALETTE):
        raise LimitError(f"A chart follows from 1 to {len(PALETTE)} words, not {count}.")
    middles = (timeline.edges[:-1] + timeline.edges[1:]) / 2
    if timeline.dated:
        time = middles * _MILLISECONDS_A_DAY
        x = alt.X("time:T", title=None, scale={"type": "utc"}, axis={"grid": False, "tickCount": 7})
    else:
        # The whole numbers of 1990–1999 lie around 1994.5.
        time = middles - 0.5 * np.all(timeline.edges % 1 == 0)
        axis = {"grid": False, "format": "~f", "tickCount": min(7, n_periods)}
        x = alt.X("time:Q", title=None, scale={"zero": False, "nice": False}, axis=axis)
    # The mark keeps a word such as `constructor` from being taken for a key of Vega's own.
    data = table.select("probability", word="\u200e" + pl.col("word").str.replace_all("_", " "))
    data = data.with_columns(
        time=np.tile(time, count), filled=np.tile(np.isin(range(n_periods), drift.filled), count)
    )
    order = data["word"].unique(maintain_order=True).to_list()
    share = {"format": ".2~%", "tickCount": 5}
    base = alt.Chart(data, width=560, height=240).encode(
        x, alt.Y("probability:Q", title="Share of the topic's words", axis=share)
    )
    colour = alt.Color("word:N", title=None, sort=order, legend={"symbolType": "stroke"})
    figure = alt.layer(
        base.mark_line(strokeWidth=2).encode(colour),
        base.transform_filter("datum.filled")
        .mark_circle(size=30 if n_periods <= 50 else 10, opacity=1)
        .encode(alt.Fill("word:N", sort=order, legend=None)),
    )
    return Chart(f"Words of topic {topic_label(model, topic)}, over time", figure, table)


def _typed(asked: str) -> list[str] | None:
    """Commas part phrases; with none, spaces part words."""
    entries = split_words(asked) if SEPARATORS.search(asked) else asked.split()
    return entries or None


def _tested(view: View) -> TopicModel:
    """The model, with its changes tested once for all of its panels if its fit did not do that."""
    if TimePart.of(view.model).is_tested or view.corpus is None:
        return view.model
    if view.model not in _TESTED:
        _TESTED[view.model] = with_tested_changes(view.model, view.corpus)
    return _TESTED[view.model]


def _shown(view: View) -> TopicModel:
    """The model; with numbers for its periods, where the documents' dates must not show."""
    model = _tested(view)
    if view.with_text:
        return model
    if model not in _UNDATED:
        edges = np.arange(1.0, len(TimePart.of(model).labels) + 2)
        numbered = {"dated": False, "edges": edges, "labels": [f"{n:.0f}" for n in edges[:-1]]}
        _UNDATED[model] = model.with_parts(TimePart.of(model) | numbered)
    return _UNDATED[model]


def _history(view: View, topic: int) -> Panel:
    words = _typed(view.asked)
    problem = None
    try:
        chart = drift_chart(_shown(view), topic, words)
    except ThemeryError as error:
        chart = drift_chart(_shown(view), topic)
        words = None
        problem = Markup(render("panels/time.html", problem=without_advice(error.message)))
    guide = "Each line is a word’s share of the topic, with a point for each period that has text."
    guide += " It is smoothed, so a word shows even before its first use."
    if not words and TimePart.of(_tested(view)).is_tested:
        has_changed = any(changing_words(_tested(view), topic))
        guide += " These words rose and fell the most." if has_changed else f" {NO_CHANGE}"
    asks = "Words to follow"
    return Panel("drift", "Words that rise and fall", guide, chart, problem, asks)


def _periods(view: View, topic: int) -> Panel:
    table = period_words(_shown(view), topic, 8)
    rows = table.group_by("period", "tokens", maintain_order=True).agg("word").to_dicts()
    guide = (
        "The likeliest words of each period; bold ones are new since the row above. Where the "
        "topic has little text, its words come from the periods on either side."
    )
    if len(rows) > _MOST_PERIODS:
        guide += f" These are {_MOST_PERIODS} of the {len(rows):,} periods; the export has all."
        rows = [rows[row] for row in np.linspace(0, len(rows) - 1, _MOST_PERIODS).astype(int)]
    for row, above in zip(rows, [rows[0], *rows], strict=False):
        row["new"] = set(row["word"]) - set(above["word"])
    html = Markup(render("panels/time.html", periods=rows))
    return Panel("periods", "Its words in each period", guide, html=html)


def of_topic(view: View, topic: int) -> list[Panel]:
    return [_history(view, topic), _periods(view, topic)]


def _changes_found(model: TopicModel) -> str:
    """The change in the largest of the topics that have most words to show for it."""
    changes = {topic: changing_words(model, topic, 3) for topic in shown_topics(model)}

    def clearness(topic: int) -> tuple[int, float]:
        return sum(map(len, changes[topic])), model.shares[model.position(topic)]

    topic = max(changes, key=clearness)
    ways = zip(("less", "more"), changes[topic], strict=True)
    said = " and ".join(f"{quoted_words(words)} {way}" for way, words in ways if words)
    return f"Later documents about {quoted_name(model, topic)} say {said}." if said else ""


def overview(view: View) -> list[Panel]:
    model = _tested(view)
    labels = TimePart.drift(view.model).timeline.labels
    title = "How the topics’ words changed"
    if not TimePart.of(model).is_tested:
        return []
    if not any(any(changing_words(model, topic, 1)) for topic in model.topic_ids):
        return [
            Panel("changes", title, NO_CHANGE, finding="The topics’ words did not clearly change.")
        ]
    rows = [
        {"topic": topic, "name": model.name(topic), **changing_words(model, topic, 5)._asdict()}
        for topic in model.topic_ids[:_MOST_TOPICS]
    ]
    guide = (
        "Each topic’s words that lost and gained the most between the earliest and the latest of "
        f"the {len(labels):,} periods. To rule out chance, a word is listed only if it changes "
        "more clearly than any does when the dates are shuffled."
    )
    html = Markup(render("panels/time.html", changes=rows, link=view.link))
    return [Panel("changes", title, guide, html=html, finding=_changes_found(model))]


def anonymous(model: TopicModel, corpus: Corpus, least: int) -> TopicModel:
    """A period's words would be those of its few documents."""
    return without_small_periods(with_tested_changes(model, corpus), corpus, least)


def method(model: TopicModel) -> str:
    part = TimePart.of(model)
    return (
        f"It is a dynamic topic model over {len(part.labels):,} periods, fitted by variational "
        "EM from a Gibbs-sampled static start. A word’s log weight in a topic takes a random walk, "
        f"with a variance of {part.variance:.3g} for each period."
    )


def _every_period(model: TopicModel, corpus: Corpus) -> pl.DataFrame:
    return period_words(model, n=20)


EXPORTS = {"drift": _every_period}
