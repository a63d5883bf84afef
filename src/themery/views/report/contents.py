"""What goes into a report, whichever kind of file it is written to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from themery.analysis import anonymity
from themery.analysis.anonymity import LEAST_DOCUMENTS
from themery.analysis.coherence import languages_of
from themery.analysis.documents import Quoted, best_documents
from themery.analysis.hierarchy import set_aside_note, shown_topics
from themery.analysis.maps.documents import document_map
from themery.analysis.similarity import related_topics
from themery.analysis.statistics.findings import ColumnFindings, findings
from themery.analysis.statistics.groups import LONGEST_LABEL, group_columns, groups
from themery.analysis.statistics.shares import Breakdown
from themery.analysis.statistics.trends import date_column, trends
from themery.core.columns import input_documents, unread_rows
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.lazy_arrays import held, pieces_of
from themery.core.ledger import READ, n_documents_read, summary, unread_files
from themery.core.messages import counted, one_line
from themery.core.model import TopicModel
from themery.core.periods import written_span
from themery.project import Project
from themery.project.judging import project_warnings
from themery.text.languages.codes import UNKNOWN, language_name
from themery.text.recipe import Recipe
from themery.views.charts import drawing
from themery.views.charts.base import Chart
from themery.views.charts.documents import document_map_chart
from themery.views.charts.topics import group_chart, map_chart, trend_chart
from themery.views.methods import describe_methods
from themery.views.panels import Panel, View, offered, panels_of
from themery.views.report.first_page import first_page
from themery.views.saving_dates import has_saving_date, own_period
from themery.views.summaries import (
    TopicSummary,
    WarningBadge,
    WordList,
    spark_path,
    summarise_topics,
    word_lists,
)
from themery.views.workbook.section import codes_section
from themery.views.writers import byline, writers

CHARTED_TOPICS = 60

_COLUMNS_CHOSEN = 2
_GROUPS_SHOWN = 3
_LIKELIEST_WORDS, _DISTINCTIVE_WORDS = 10, 8
_LANGUAGES_NAMED = 3
_TREND_SIZE = 330, 80
_MAPPED_DOCUMENTS = 5000
_GRID_GROUPS = 30
_RELATED_WITHIN = 0.8
_MOST_SOURCES = 5000
_MOST_UNREAD = 200


@dataclass(frozen=True)
class ReportOptions:
    """What goes into a report.

    Attributes:
        title: By default the project's name, or a plain one when the text is left out.
        with_text: If False: no quotation, document id, file name, word of an edit or metadata, but
            for the dates' periods and the columns named in `by`. Nor is there any word, period,
            group or language of fewer than five documents.
        by: The columns to compare groups by. Left out, up to two are chosen.
        date, period: Those of `trends`.
        quotes: Quotations for each topic.
        unit: The column whose documents are not independent, "auto" or "none".
    """

    title: str | None = None
    with_text: bool = True
    by: Sequence[str] | str | None = None
    date: str | None = None
    period: str | None = None
    quotes: int = 2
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
    return group_chart(model, grouped, topics[:CHARTED_TOPICS]) if fits else None


def _quotations(project: Project, options: ReportOptions) -> dict[int | None, list[Quoted]]:
    quoted: dict[int | None, list[Quoted]] = defaultdict(list)
    if options.with_text and options.quotes:
        for each in best_documents(project.model, project.corpus, None, options.quotes):
            quoted[each.topic].append(each)
    return quoted


def _sources(corpus: Corpus) -> dict[str, Any] | None:
    """The ledger, and its files that were not wholly read. If it is cut, losses come first."""
    entries = corpus.sources
    if entries.is_empty():
        return None
    if entries.height > _MOST_SOURCES:
        entries = entries.sort(pl.col("status") == READ, maintain_order=True)
    ledger = input_documents(corpus).ledger
    unread = unread_files(ledger)
    return {
        "summary": summary(ledger),
        "unread": unread.head(_MOST_UNREAD).to_dicts(),
        "n_more_unread": max(unread.height - _MOST_UNREAD, 0),
        "entries": entries.head(_MOST_SOURCES).to_dicts(),
        "n_more": max(entries.height - _MOST_SOURCES, 0),
    }


def _map(model: TopicModel, project: Project, with_text: bool) -> Chart | None:
    """The documents' map. Each of its dots is a document, so without text it is the topics'."""
    if len(shown_topics(model)) < 3:
        return None
    if not with_text:
        return map_chart(_with_all_words(model, project))
    places = document_map(model, project.corpus, size=_MAPPED_DOCUMENTS)
    chart = document_map_chart(model, project.corpus, places=places)
    counts = chart.table.group_by("topic", name="colour").len("dots")
    return replace(chart, table=counts.sort("topic"))


def _with_all_words(model: TopicModel, project: Project) -> TopicModel:
    """Likeness names no word, so it is measured on all of them."""
    return project.model.renamed({topic: model.name(topic) for topic in model.topic_ids})


def _group_rows(grouped: Breakdown, topic: int, tested: ColumnFindings) -> pl.DataFrame:
    """A topic's leading groups, with the one that its finding is about."""
    named = [each.shares[0][0] for each in tested.found if each.topic == topic]
    cited = grouped.of(topic).filter(pl.col("group").is_in(named))
    rows = pl.concat([cited, leading_groups(grouped, topic)])
    rows = rows.unique("group", maintain_order=True).head(_GROUPS_SHOWN)
    return rows.sort("share", descending=True, maintain_order=True)


@dataclass(frozen=True)
class TopicSection:
    """A topic's half page. `writer` is the language model that named or described it."""

    summary: TopicSummary
    description: str
    writer: str | None
    distinctive: list[WordList]
    quotations: list[Quoted]
    related: list[int]
    trend: Chart | None = None
    groups: Sequence[tuple[str, pl.DataFrame]] = ()
    panels: Sequence[Panel] = ()


class Report:
    """All that a report says, for the web page and the Word file alike.

    Attributes:
        least: The fewest sources that anything shown may rest on.
        topics: Those that are not set aside, largest first.
        over_time, by_groups: The findings from the `trend`, and from each of the `groupings`.
        first_page: The findings in sentences.
        grids: Each grouping's column and heat map, if it has few enough groups for one.
    """

    def __init__(self, project: Project, options: ReportOptions) -> None:
        drawing.prepare()
        self.project = project
        self.options = options
        self.with_text = with_text = options.with_text
        self.least = 1 if with_text else LEAST_DOCUMENTS
        self.corpus = corpus = project.corpus
        self.model = model = project.model if with_text else _anonymous_model(project.model, corpus)
        if not shown_topics(model):
            raise SettingError("Every topic is set aside, so there is nothing to report.")
        own_title = f"Topics in {project.path.name.removesuffix('.themery')}"
        self.title = options.title or (own_title if with_text else "Topic report")
        self.unit = "passage" if corpus.parents else "document"
        self._compare()
        self._summarise()
        tested = self.over_time, self.by_groups
        self.first_page = first_page(model, corpus, self.topics, *tested, with_text)
        self.set_aside = set_aside_note(model)
        order = [topic.id for topic in self.topics]
        self.grids = [(each.column, _grid(model, each, order)) for each in self.groupings]
        self.writers = writers(model, corpus) if with_text else None
        self.map = _map(model, project, with_text)
        self._view = View(model, corpus, with_text, "#topic-{}", unit=options.unit)
        self.panels = panels_of(self._view)
        self.sections = self._sections()
        self.codes = codes_section(project, with_text)
        self.sources = _sources(corpus) if with_text else None
        self.methods = describe_methods(project, with_text)

    def _compare(self) -> None:
        model, corpus = self.model, self.corpus
        trend = _trend(model, corpus, self.options)
        groupings = _groupings(model, corpus, self.options)
        breakdowns = groupings if trend is None else [trend, *groupings]
        tested = findings(model, corpus, breakdowns, self.options.unit, self.least)
        self.trend: Breakdown | None = None
        self.over_time: ColumnFindings | None = None
        self.groupings: list[Breakdown] = []
        self.by_groups: list[ColumnFindings] = []
        for whole, found in zip(breakdowns, tested, strict=True):
            shown = whole if self.with_text else anonymity.without_small_sets(whole, self.least)
            if not self.with_text:  # Only the columns that the user chose may be named.
                found = replace(found, clustered_by=None)
            if shown and whole is trend:
                self.trend, self.over_time = shown, found
            elif shown:
                self.groupings.append(shown)
                self.by_groups.append(found)

    def _summarise(self) -> None:
        model, trend = self.model, self.trend
        shown = set(shown_topics(model))
        codes = [*Recipe.from_json(self.corpus.recipe).scripts, *filter(None, languages_of(model))]
        named = anonymity.named_languages(model, self.corpus, dict.fromkeys(codes), self.least)
        self.languages = [code for code in named if code != UNKNOWN]
        self._unnamed = set(codes) - set(named)
        sparks = {topic: spark_path(trend.of(topic)) for topic in shown} if trend else {}
        cautions = _cautions(self.project, self.with_text)
        self.topics = [
            replace(topic, word_lists=self._word_lists(topic.id, _LIKELIEST_WORDS))
            for topic in summarise_topics(model, 0, sparks, cautions)
            if topic.id in shown
        ]

    def _word_lists(self, topic: int, n: int, by: str = "probability") -> list[WordList]:
        lists = word_lists(self.model, topic, n, by)
        return [each for each in lists if each.code not in self._unnamed]

    def _sections(self) -> list[TopicSection]:
        model, trend = self.model, self.trend
        quotations = _quotations(self.project, self.options)
        related = related_topics(_with_all_words(model, self.project))
        shown = {topic.id for topic in self.topics}
        charted = {topic.id for topic in self.topics[:CHARTED_TOPICS]} | self.first_page.topics
        sections = []
        for shown_topic in self.topics:
            topic = shown_topic.id
            description = model.description(topic)
            if any(description.strip("“”…") in one_line(q.passage) for q in quotations[topic]):
                description = ""
            near = [other for other, distance in related[topic] if distance < _RELATED_WITHIN]
            section = TopicSection(
                shown_topic,
                description,
                model.writer(topic),
                self._word_lists(topic, _DISTINCTIVE_WORDS, "frex"),
                quotations[topic],
                [other for other in near if other in shown],
            )
            if topic in charted:
                compared = zip(self.groupings, self.by_groups, strict=True)
                section = replace(
                    section,
                    trend=trend_chart(model, trend, [topic], *_TREND_SIZE) if trend else None,
                    groups=[(g.column, _group_rows(g, topic, found)) for g, found in compared],
                    panels=panels_of(self._view, topic),
                )
            sections.append(section)
        return sections

    def _periods(self, trend: Breakdown) -> list[tuple[str, str]]:
        """The dates on which files were saved must not pass for the documents' own period."""
        whole = written_span(trend.of(self.topics[0].id), trend.unit)
        if not has_saving_date(self.corpus, trend.column).any():
            return [("Period", whole)]
        if (own := own_period(self.corpus, trend.column, trend.unit)) is None:
            return [("Files last saved", whole)]
        if own == whole:
            return [("Period", whole)]
        stretched = ("Period with files’ saving dates", whole)
        # Its ends may rest on one document, which a report without text must not tell of.
        return [("Period", own), stretched] if self.with_text else [stretched]

    @property
    def facts(self) -> list[tuple[str, str]]:
        """What stands under the title."""
        documents = input_documents(self.corpus)
        facts = [("Documents", f"{n_documents_read(documents.ledger, len(documents)):,}")]
        if self.corpus.parents:
            facts.append(("Passages", f"{np.count_nonzero(~unread_rows(self.corpus)):,}"))
        facts.append(("Words analysed", f"{self.model.doc_lengths.sum():,}"))
        facts.append(("Topics", f"{len(self.topics):,}"))
        if self.trend:
            facts += self._periods(self.trend)
        if names := [language_name(code) for code in self.languages]:
            listed = ", ".join(names) if len(names) <= _LANGUAGES_NAMED else str(len(names))
            facts.append(("Language" if len(names) == 1 else "Languages", listed))
        return facts

    def byline(self, quoted: Quoted) -> str:
        """Who wrote a quotation and when, if its writer is known."""
        return byline(self.corpus, quoted.row)

    def size_of(self, section: TopicSection) -> str:
        """How many documents a topic leads in, and whether a language model wrote of it."""
        count = section.summary.documents
        size = counted(count, self.unit)
        if not self.with_text and count < self.least:
            size = f"fewer than {self.least} {self.unit}s"
        written = "Model-written wording. " if section.writer else ""
        return f"{written}The main topic of {size}"
