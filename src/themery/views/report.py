"""One HTML file, with no script and no link outside itself, for someone who was not there."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from themery.analysis import anonymity
from themery.analysis.anonymity import LEAST_DOCUMENTS
from themery.analysis.documents import Quoted, best_documents
from themery.analysis.refit import RESAMPLED, is_resampled
from themery.analysis.similarity import related_topics
from themery.analysis.statistics.groups import LONGEST_LABEL, group_columns, groups
from themery.analysis.statistics.shares import Breakdown
from themery.analysis.statistics.trends import date_column, trends
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.lazy_arrays import held, pieces_of
from themery.core.ledger import READ, summary
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.project import Project
from themery.project.judging import kept_stability, project_warnings
from themery.runtime.files import marked_with, refuse_other_file
from themery.store import replacing
from themery.text.languages.codes import UNKNOWN, language_name
from themery.text.recipe import Recipe
from themery.views.charts import drawing
from themery.views.charts.base import Chart
from themery.views.charts.topics import group_chart, map_chart, trend_chart
from themery.views.methods import describe_methods
from themery.views.panels import View, offered, panels_of
from themery.views.summaries import WarningBadge, spark_path, summarise_topics, word_lists
from themery.views.templating import collecting_chart_failures, render

_COLUMNS_CHOSEN = 2
_GROUPS_SHOWN = 6
_GRID_TOPICS, _GRID_GROUPS = 60, 30
_RELATED_WITHIN = 0.8
_MOST_SOURCES = 5000


@dataclass(frozen=True)
class ReportOptions:
    """What goes into a report.

    Attributes:
        title: By default the project's name, or a plain one when the text is left out.
        with_text: If False: no quotation, document id, file name, word of an edit or metadata, but
            for the dates' periods and the columns named in `by`. Nor is there any word, period or
            group of fewer than five documents.
        by: The columns to compare groups by. Left out, up to two are chosen.
        date, period: Those of `trends`.
        quotes: Quotations for each topic.
    """

    title: str | None = None
    with_text: bool = True
    by: Sequence[str] | str | None = None
    date: str | None = None
    period: str | None = None
    quotes: int = 3
    unit: str = "auto"


def _trend(model: TopicModel, corpus: Corpus, options: ReportOptions) -> Breakdown | None:
    if options.date or options.period:
        return trends(model, corpus, options.date, options.period, unit=options.unit)
    name = date_column(corpus)
    if name is None or input_documents(corpus).metadata[name].drop_nulls().n_unique() < 2:
        return None
    return trends(model, corpus, unit=options.unit)


def _check_anonymous(grouped: Breakdown, corpus: Corpus, topic: int) -> None:
    """A group's name is printed, so it must not be a document's text or stand for one document."""
    named = grouped.of(topic).drop_nulls("group")
    names = named["group"]
    texts = held(input_documents(corpus), "texts")
    pieces = () if texts is None else pieces_of(texts)
    if (
        named.filter(anonymity.is_small(LEAST_DOCUMENTS)).height
        or (names.str.len_chars() > LONGEST_LABEL).any()
        or any(piece.str.strip_chars().is_in(names.implode()).any() for piece in pieces)
    ):
        raise SettingError(
            f"The column {grouped.column!r} could give documents away, so a report without text "
            f"cannot show it. Each value must be a short name that {LEAST_DOCUMENTS} "
            "or more different documents share."
        )


def _anonymous_model(model: TopicModel, corpus: Corpus) -> TopicModel:
    for anonymous in offered(model, "anonymous"):
        model = anonymous(model, corpus, LEAST_DOCUMENTS)
    return anonymity.without_rare_words(model, corpus, LEAST_DOCUMENTS)


def _groupings(model: TopicModel, corpus: Corpus, options: ReportOptions) -> list[Breakdown]:
    columns = [options.by] if isinstance(options.by, str) else options.by
    if columns is None:
        columns = group_columns(corpus)[:_COLUMNS_CHOSEN] if options.with_text else []
    found = [groups(model, corpus, name, unit=options.unit) for name in columns]
    if not options.with_text:
        for grouped in found:
            _check_anonymous(grouped, corpus, model.topic_ids[0])
    return found


def _cautions(project: Project, with_text: bool) -> dict[int, list[WarningBadge]]:
    return {
        # A warning's reason may name a document.
        topic: [
            WarningBadge(w.title, w.text if with_text else f"{w.title.capitalize()}.")
            for w in found
        ]
        for topic, found in project_warnings(project).items()
    }


def leading_groups(grouped: Breakdown, topic: int, n: int = _GROUPS_SHOWN) -> pl.DataFrame:
    """The groups that most surely have much of a topic, by share. One document proves little."""
    table = grouped.of(topic).drop_nulls("share")
    surest = table.sort("low", "share", descending=True, nulls_last=True, maintain_order=True)
    return surest.head(n).sort("share", descending=True, maintain_order=True)


def _grid(model: TopicModel, grouped: Breakdown, topics: list[int]) -> Chart | None:
    fits = len(topics) > 1 and grouped.of(topics[0]).height <= _GRID_GROUPS + 1
    return group_chart(model, grouped, topics[:_GRID_TOPICS]) if fits else None


def _quotations(project: Project, options: ReportOptions) -> dict[int | None, list[Quoted]]:
    quoted: dict[int | None, list[Quoted]] = defaultdict(list)
    if options.with_text and options.quotes:
        for each in best_documents(project.model, project.corpus, None, options.quotes):
            quoted[each.topic].append(each)
    return quoted


def _sources(corpus: Corpus) -> dict[str, Any] | None:
    """The ledger. If it is too long for a page, what was not read comes first."""
    entries = corpus.sources
    if entries.is_empty():
        return None
    if entries.height > _MOST_SOURCES:
        entries = entries.sort(pl.col("status") == READ, maintain_order=True)
    return {
        "summary": summary(input_documents(corpus).ledger),
        "entries": entries.head(_MOST_SOURCES).to_dicts(),
        "n_more": max(entries.height - _MOST_SOURCES, 0),
    }


def report_html(project: Project, options: ReportOptions | None = None) -> str:
    """The report of the project's current model, as one page."""
    drawing.prepare()
    options = options or ReportOptions()
    model, corpus = project.model, project.corpus
    if not options.with_text:
        model = _anonymous_model(model, corpus)
    trend = _trend(model, corpus, options)
    groupings = _groupings(model, corpus, options)
    if not options.with_text:
        trend = trend and anonymity.without_small_sets(trend, LEAST_DOCUMENTS)
        large = (anonymity.without_small_sets(each, LEAST_DOCUMENTS) for each in groupings)
        groupings = [each for each in large if each]
    # Likeness names no word, so it is measured on all of them.
    with_all_words = project.model.renamed({topic: model.name(topic) for topic in model.topic_ids})
    sparks = {t: spark_path(trend.of(t)) for t in model.topic_ids} if trend else {}
    topics = summarise_topics(model, 12, sparks, _cautions(project, options.with_text))
    order = [topic.id for topic in topics]
    quotations = _quotations(project, options)
    related = related_topics(with_all_words)
    view = View(model, corpus, options.with_text, "#topic-{}", unit=options.unit)
    details: dict[int, dict[str, Any]] = {
        topic: {
            "distinctive": word_lists(model, topic, 8, "frex"),
            "panels": panels_of(view, topic),
            "quotations": quotations[topic],
            "trend": trend and trend_chart(model, trend, [topic], width=720),
            "groups": [(grouped, leading_groups(grouped, topic)) for grouped in groupings],
            "related": [other for other, distance in related[topic] if distance < _RELATED_WITHIN],
        }
        for topic in order
    }
    codes = [code for code in Recipe.from_json(corpus.recipe).scripts if code != UNKNOWN]
    own_title = project.path.name.removesuffix(".themery") if options.with_text else None
    return render(
        "report.html",
        title=options.title or (f"Topics in {own_title}" if own_title else "Topic report"),
        today=date.today(),
        with_text=options.with_text,
        least=1 if options.with_text else LEAST_DOCUMENTS,
        coverage=project.coverage,
        model=model,
        n_documents=len(input_documents(corpus)),
        n_passages=corpus.parents and len(corpus),
        n_tokens=int(model.doc_lengths.sum()),
        other_seeds=len(checked.fits) if (checked := kept_stability(project)) else 0,
        resampled=RESAMPLED * is_resampled(model),
        languages=[language_name(code) for code in codes],
        document_languages=corpus.documents.languages,
        topics=topics,
        details=details,
        panels=panels_of(view),
        map=map_chart(with_all_words) if model.n_topics > 2 else None,
        trend=trend,
        grids=[(grouped, _grid(model, grouped, order)) for grouped in groupings],
        sources=_sources(corpus) if options.with_text else None,
        methods=describe_methods(project, options.with_text),
    )


def write_report(
    project: Project, path: str | PathLike[str], *, overwrite: bool = False, **options: Any
) -> tuple[str, ...]:
    """Write the report to an .html file. `options` are the fields of `ReportOptions`.

    Without `overwrite`, only an earlier report is replaced. Returns notes, which say why
    if the report has to go without charts.
    """
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"A report is a web page, so end {path} in .html. Print that for a PDF.")
    if not path.parent.is_dir():
        raise SettingError(f"Cannot write {path}: there is no folder {path.parent}.")
    project.check_output(path)
    if not overwrite:
        refuse_other_file(path, "report", marked_with(b'<body class="themery">'))
    with collecting_chart_failures() as failures:
        content = report_html(project, ReportOptions(**options)).encode()
    with replacing(path) as draft:
        draft.write_bytes(content)
    if not failures:
        return ()
    missing = counted(len(failures), "chart")
    return (f"The report has only the numbers of {missing}. {failures[0]}",)
