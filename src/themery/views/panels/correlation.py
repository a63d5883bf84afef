"""A correlated model's topic graph, and the effects of its covariates.

The charts are imported where they are drawn, since exports need no Altair.
"""

from functools import lru_cache
from typing import Any

import polars as pl
from markupsafe import Markup

from themery.analysis.hierarchy import shown_topics
from themery.analysis.statistics.effects import covariate_effects, effects_note
from themery.analysis.statistics.topic_graph import topic_graph
from themery.core.corpus import Corpus
from themery.core.messages import counted, one_line
from themery.core.model import TopicModel
from themery.models.correlated.part import CorrelationPart
from themery.views.panels.panel import Panel, View, quoted_name
from themery.views.templating import render

_MOST_COMPARISONS = 6
_MOST_ROWS = 30
_MOST_COMPANIONS = 8
# The chance of any finding about columns that make no difference.
_FALSE_FINDINGS = 0.05
_HOW_TO_READ = (
    "A line shows where the true difference probably lies (a 95% interval). A hollow point could "
    "be chance, since its line crosses zero. These differences need not be causes."
)


@lru_cache(1)  # A report asks for every topic's links.
def _links(model: TopicModel, corpus: Corpus | None) -> pl.DataFrame:
    """Every link of either graph, from both ends. The sparse ones are `direct`, and first."""
    sparse, simple = (
        topic_graph(model, form, corpus=corpus).with_columns(direct=form == "sparse")
        for form in ("sparse", "simple")
    )
    links = pl.concat([sparse, simple]).unique(
        ["topic", "other"], keep="first", maintain_order=True
    )
    swapped = {"topic": "other", "other": "topic", "name": "other_name", "other_name": "name"}
    both = pl.concat([links, links.rename(swapped)], how="diagonal")
    return both.sort("direct", "strength", descending=True, maintain_order=True)


def _shown_effects(view: View, topics: list[int] | None = None) -> pl.DataFrame | None:
    """None if there are none, or if the names of columns and of their values are withheld."""
    if not view.with_text or not CorrelationPart.of(view.model).covariates:
        return None
    return covariate_effects(view.model, topics=topics, corpus=view.corpus, unit=view.unit)


def _how_to_read(view: View) -> str:
    return f"{_HOW_TO_READ} {effects_note(view.model, view.corpus, view.unit)}".strip()


def _top_rows(table: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """The rows that a panel has room for, and a sentence if they are not all."""
    if table.height <= _MOST_ROWS:
        return table, ""
    rank = (pl.col("effect") / (pl.col("high") - pl.col("low"))).abs()
    shown = table.filter(rank.rank("ordinal", descending=True) <= _MOST_ROWS)
    return shown, f" These are the {_MOST_ROWS} clearest of {table.height:,}; the export has all."


def _effect_in_words(model: TopicModel, row: dict[str, Any]) -> str:
    column = one_line(row["covariate"], 60)
    covariate = next(c for c in CorrelationPart.of(model).design if c.column == row["covariate"])
    says = f"say {'more' if row['effect'] > 0 else 'less'} about {quoted_name(model, row['topic'])}"
    if covariate.kind != "category":
        way = "later" if covariate.kind == "date" else "higher"
        return f"Documents with a {way} {column} {says}."
    baseline = covariate.levels[0]
    level = one_line(row["comparison"].removesuffix(f" vs {baseline}"), 60)
    return (
        f"Documents whose {column} is “{level}” {says} than those where it is "
        f"“{one_line(baseline, 60)}”."
    )


def _effects_found(view: View, rows: pl.DataFrame, n_tested: int) -> str:
    """The largest rise and fall among these rows that stand, allowing for all that were tested."""
    from themery.views.charts.correlated import comparison_label

    model, level = view.model, 1 - _FALSE_FINDINGS / n_tested
    strict = covariate_effects(
        model, None, shown_topics(model), level, corpus=view.corpus, unit=view.unit
    )
    keys = ["covariate", "comparison"]
    clear = strict.join(rows, keys, "semi").filter("clear").sort("effect", descending=True)
    ends = clear.filter(pl.col("effect") > 0).head(1), clear.filter(pl.col("effect") < 0).tail(1)
    sentences = [_effect_in_words(model, row) for end in ends for row in end.to_dicts()]
    if sentences:
        return " ".join(sentences)
    columns = " or ".join(one_line(name, 60) for name in rows["covariate"].unique().sort())
    if rows.height == model.n_topics:
        columns = comparison_label(rows.row(0, named=True))
    doubt = " Among so many comparisons, its chart’s filled points could be chance."
    return f"No topic differs clearly with {columns}.{doubt if rows['clear'].any() else ''}"


def _effects(view: View) -> list[Panel]:
    from themery.views.charts.correlated import comparison_label, effects_drawn

    if (table := _shown_effects(view)) is None:
        return []
    tables = table.partition_by("covariate", "comparison")
    if len(tables) > _MOST_COMPARISONS:
        tables = table.partition_by("covariate")
    if len(tables) > _MOST_COMPARISONS:
        tables = [table]
    panels = []
    for number, rows in enumerate(tables, 1):
        title = rows["covariate"][0] if rows["covariate"].n_unique() == 1 else "each column"
        if rows.height == view.model.n_topics:
            title = comparison_label(rows.row(0, named=True))
        shown, more = _top_rows(rows)
        guide = (
            "How each topic’s share differs, among documents that are alike in any other columns. "
        )
        guide += _how_to_read(view)
        chart = effects_drawn(view.model, shown)
        topics = shown["topic"].to_list()
        name, title = f"effects-{number}", f"How topics differ with {title}"
        found = _effects_found(view, rows, table.height)
        panels.append(Panel(name, title, guide + more, chart, linked_topics=topics, finding=found))
    return panels


def _links_found(model: TopicModel, links: pl.DataFrame) -> str:
    shown = shown_topics(model)
    links = links.filter(pl.col("topic").is_in(shown), pl.col("other").is_in(shown))
    if links.is_empty():
        return "No two topics are directly linked by sharing documents."
    one, other = (quoted_name(model, links[end][0]) for end in ("topic", "other"))
    return f"The topics that most clearly share documents are {one} and {other}."


def overview(view: View) -> list[Panel]:
    from themery.views.charts.correlated import MOST_LINES, graph_chart

    model = view.model
    chart = graph_chart(model, "sparse", corpus=view.corpus)
    guide = (
        "A line joins two topics that share documents, and not just through a third topic. Thicker "
        f"is stronger. The graph has {counted(chart.table.height, 'link')}."
    )
    if chart.table.height > MOST_LINES:
        guide += f" The {MOST_LINES:,} strongest are drawn."
    graph = Panel(
        "sparse-graph",
        "Topics that come together",
        guide,
        chart,
        linked_topics=model.topic_ids,
        finding=_links_found(model, chart.table),
    )
    return [*_effects(view), graph]


def of_topic(view: View, topic: int) -> list[Panel]:
    from themery.views.charts.correlated import effects_drawn

    rows = _links(view.model, view.corpus).filter(topic=topic).head(_MOST_COMPANIONS).to_dicts()
    guide = (
        "Topics that share its documents more than chance would have them, the closest first."
        if rows
        else "No other topic tends to share its documents."
    )
    html = Markup(render("panels/correlation.html", rows=rows, link=view.link)) if rows else None
    panels = [Panel("companions", "Comes with", guide, html=html)]
    if (table := _shown_effects(view, [topic])) is not None:
        shown, more = _top_rows(table)
        chart = effects_drawn(view.model, shown)
        panels.append(Panel("effects", "What changes its share", _how_to_read(view) + more, chart))
    return panels


def method(model: TopicModel) -> str:
    n_covariates = len(CorrelationPart.of(model).covariates)
    sentence = (
        "Its documents’ shares are logistic-normal, so topics may be correlated. It was fitted by "
        f"Laplace EM, with β = {model.fit.word_prior:.3g}."
    )
    if not n_covariates:
        return sentence
    return (
        f"{sentence} The expected shares depend on {counted(n_covariates, 'covariate')}. Effects "
        "are least squares on the input documents’ shares, with robust intervals that allow for "
        "those shares being estimates."
    )


EXPORTS = {
    "graph": lambda model, corpus: topic_graph(model, corpus=corpus),
    "correlations": lambda model, corpus: topic_graph(model, "simple", corpus=corpus),
    "effects": lambda model, corpus: covariate_effects(model, corpus=corpus),
}
