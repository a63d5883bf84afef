"""The report as a Word file, for people who edit it before they send it."""

import base64
import json
from collections.abc import Sequence

import polars as pl

from themery.analysis.documents import Quoted
from themery.analysis.statistics.shares import BLANK
from themery.core.errors import ChartError
from themery.core.messages import one_line
from themery.views.charts import drawing
from themery.views.charts.base import Chart
from themery.views.panels import Panel
from themery.views.report.contents import Report, TopicSection
from themery.views.report.explanations import explanations
from themery.views.report.first_page import Sentence
from themery.views.report.word_panels import add_html
from themery.views.summaries import WordList
from themery.views.templating import percent
from themery.views.word import NOTE, Picture, Run, WordDocument

# The most width and height, in inches.
_WIDE, _MAP, _TREND = (7.0, 7.5), (7.0, 4.3), (3.3, 1.0)
_PATCH, _THUMBNAIL = (0.3, 0.3), (1.0, 1.0)
_SCALE = 2.0
_LONGEST_SETTING = 120
_MOST_SOURCES = 20

Line = list[Run | Picture]


def _words(title: str, lists: Sequence[WordList]) -> Line:
    line: Line = [Run(f"{title}: ", bold=True)]
    for each in lists:
        if each.language:
            line.append(Run(f"{each.language}: ", italic=True))
        if each.patches:
            patches = (base64.b64decode(address.partition(",")[2]) for address in each.patches)
            line += [Picture(patch, *_PATCH) for patch in patches]
        else:
            line.append(Run(", ".join(each.words).replace("_", " ") + ". "))
    return line


def _quotation(quoted: Quoted, byline: str) -> Line:
    line: Line = [Picture(quoted.picture, *_THUMBNAIL)] if quoted.picture else []
    for text, topic in quoted.pieces:
        line.append(Run(text.replace("\n", " "), bold=topic is not None))
    source = "; ".join(filter(None, [byline, f"Document {one_line(str(quoted.id), 80)}"]))
    return [*line, Run(f" ({source})", italic=True)]


def _interval(low: float | None, high: float | None) -> str:
    return "not known" if low is None else f"{percent(low)} to {percent(high)}"


def _groups(column: str, rows: pl.DataFrame) -> Line:
    shares = [
        f"{one_line(row['group'] or BLANK, 40)} ({row['documents']:,}) {percent(row['share'])}"
        + ("" if row["low"] is None else f", range {_interval(row['low'], row['high'])}")
        for row in rows.iter_rows(named=True)
    ]
    return [Run(f"Highest by {column}: ", bold=True), Run("; ".join(shares) + ".")]


class _Writer:
    """Adds a report's parts to a document. `failures` has the reason for each missing chart."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.says = explanations(report)
        self.document = WordDocument(compact=True)
        self.failures: list[str] = []

    def _chart(self, chart: Chart, size: tuple[float, float]) -> Line:
        try:
            png = drawing.draw(json.dumps(chart.spec(titled=False)), _SCALE)
        except ChartError as error:
            self.failures.append(str(error))
            return [Run(f"A chart is missing here. {error}", italic=True)]
        return [Picture(png, *size, description=chart.title)]

    def _sentence(self, sentence: Sentence) -> Line:
        report = self.report
        section = f"topic_{sentence.topic}"
        chart = "overview" if sentence.chart == "overview" else section
        for number, (_, grid) in enumerate(report.grids):
            if grid and sentence.chart.startswith(f"groups-{number}-"):
                chart = f"groups_{number}"
        line: Line = [Run(sentence.subject, bold=True), Run(f" {sentence.said} ")]
        if sentence.warnings:
            line.append(Run(f"(Warning: {', '.join(sentence.warnings)}.) ", italic=True))
        line.append(Run("Chart", link=chart))
        if report.with_text and report.options.quotes:
            line += [Run(" "), Run("Quotations", link=section)]
        if sentence.aside:
            line.append(Run(f"\n{sentence.aside}", italic=True))
        return line

    def findings(self) -> None:
        report, document = self.report, self.document
        document.heading(report.title, 0)
        facts = [f"{name}: {value}" for name, value in report.facts]
        document.paragraph(" · ".join([self.says["date"], *facts]), NOTE)
        document.heading("Findings")
        if report.project.coverage:
            document.paragraph(report.project.coverage)
        if refusal := report.first_page.refusal:
            document.paragraph(f"{refusal} Do not draw conclusions from the topics below.")
        for part in report.first_page.parts:
            document.heading(part.heading, 2)
            for sentence in part.sentences:
                document.line(self._sentence(sentence), "List Bullet")
            if part.note:
                document.paragraph(part.note, NOTE if part.sentences else None)
        if report.sources and report.sources["unread"]:
            document.heading("What could not be read", 2)
            summary = Run(f"{report.sources['summary']} ")
            document.line([summary, Run("Sources", link="sources")])
        document.paragraph(self.says["guide"], NOTE)
        if report.set_aside:
            document.paragraph(report.set_aside, NOTE)

    def overview(self) -> None:
        report, document = self.report, self.document
        document.heading("All the topics", bookmark="overview", new_page=True)
        rows = []
        for topic in report.topics:
            words = [word for each in topic.word_lists if not each.patches for word in each.words]
            listed = ", ".join(words[:5]).replace("_", " ")
            rows.append([f"{topic.id}  {topic.name}", listed, percent(topic.share)])
        heading = "Words at its positive end" if report.model.signed else "Likeliest words"
        document.table(["Topic", heading, "Share"], rows, right=[2])
        document.paragraph(self.says["checks"], NOTE)
        if report.writers:
            document.heading("Who wrote about what, and when")
            rows = [[w.name, f"{w.documents:,}", w.when, w.topics] for w in report.writers.rows]
            document.table(["Name or address", "Documents", "When", "Main topics"], rows, right=[1])
            document.paragraph(report.writers.note, NOTE)
        if report.map:
            document.heading(report.map.title)
            document.line(self._chart(report.map, _MAP))
            document.paragraph(self.says["map"], NOTE)
        for number, (column, chart) in enumerate(report.grids):
            if chart:
                document.heading(f"Shares by {column}", bookmark=f"groups_{number}")
                document.line(self._chart(chart, _MAP if len(report.topics) <= 30 else _WIDE))
                document.paragraph(self.says["grids"], NOTE)
        for panel in report.panels:
            document.heading(panel.title)
            self._panel(panel)

    def _panel(self, panel: Panel) -> None:
        if panel.finding:
            self.document.paragraph(panel.finding)
        if panel.chart:
            self.document.line(self._chart(panel.chart, _WIDE))
        if panel.html:
            add_html(self.document, panel.html)
        self.document.paragraph(panel.guide, NOTE)

    def codes(self) -> None:
        document = self.document
        if (codes := self.report.codes) is None:
            return
        document.heading("The codes")
        for text in codes.method.values():
            document.paragraph(text)
        for title, shares in codes.tables:
            document.heading(title, 2)
            rows = []
            for row in shares:
                interval = _interval(row["low"], row["high"])
                rows.append(
                    [row["label"], f"{row['documents']:,}", percent(row["share"]), interval]
                )
            document.table(["Label", "Documents", "Share", "95% interval"], rows, right=[1, 2, 3])
        if codes.codebook:
            document.heading("The codebook", 2)
        for name, code in codes.codebook.items():
            examples = [Run(f" “{example}”", italic=True) for example in code.examples[:1]]
            document.line([Run(f"{name}. ", bold=True), Run(code.description), *examples])

    def topics(self) -> None:
        self.document.heading("Each topic")
        self.document.paragraph(self.says["topics"], NOTE)
        for section in self.report.sections:
            self._topic(section)

    def _topic(self, section: TopicSection) -> None:
        report, document, topic = self.report, self.document, section.summary
        title = f"{topic.id}  {topic.name}\u200e: {percent(topic.share)}"
        document.heading(title, 2, bookmark=f"topic_{topic.id}")
        lines: list[Line] = [[Run(f"{report.size_of(section)}. {section.description}")]]
        if not report.first_page.refusal:
            lines += [[Run("Warning: ", bold=True), Run(each.text)] for each in topic.cautions]
        if not report.model.signed:
            words = _words("Likeliest words", topic.word_lists)
            lines.append(words + _words("Distinctive words", section.distinctive))
        for line in lines:
            document.line(line, NOTE, keep_with_next=True)
        shares = [self._chart(section.trend, _TREND)] if section.trend else []
        shares += [_groups(column, rows) for column, rows in section.groups]
        shares += [[Run(panel.finding)] for panel in section.panels if panel.finding]
        if report.model.signed:  # An axis has its panels in place of lists of words.
            for panel in section.panels:
                add_html(document, panel.html or "")
        quotations = [_quotation(each, report.byline(each)) for each in section.quotations]
        document.side_by_side([quotations, shares])

    def topic_panels(self) -> None:
        """What the web page folds away under each topic."""
        sections = [section for section in self.report.sections if section.panels]
        if self.report.model.signed or not sections:
            return
        self.document.heading("Appendix: more on each topic")
        for section in sections:
            self.document.heading(f"{section.summary.id}  {section.summary.name}", 2)
            for panel in section.panels:
                self.document.heading(panel.title, 3)
                self._panel(panel)

    def appendix(self) -> None:
        report, document, methods = self.report, self.document, self.report.methods
        document.heading("Appendix: methods, settings and sources")
        document.paragraph(methods.paragraph)
        document.paragraph(self.says["statistics"])
        document.heading("History", 2)
        for time, change in methods.changes:
            document.paragraph(f"{time}: {change}", NOTE)
        settings = {"Model": methods.model_settings, "Word": methods.word_settings}
        for kind, rows in settings.items():
            document.heading(f"{kind} settings", 2)
            written = (f"{name}: {one_line(value, _LONGEST_SETTING)}" for name, value in rows)
            document.paragraph("; ".join(written) + ".", NOTE)
        if sources := report.sources:
            document.heading("Sources", 2, bookmark="sources")
            document.paragraph(str(sources["summary"]))
            entries, unread = sources["entries"], sources["unread"]
            others = [entry for entry in entries if entry not in unread]
            others.sort(key=lambda entry: not entry["reason"])
            listed = unread + others[: max(_MOST_SOURCES - len(unread), 0)]
            shown = [[e["source"], e["status"], e["reason"] or ""] for e in listed]
            document.table(["Source", "Status", "Reason"], shown)
            if n_more := len(entries) - len(shown) + sources["n_more"]:
                document.paragraph(f"The project’s table of sources has {n_more:,} more.", NOTE)


def report_docx(report: Report) -> tuple[bytes, list[str]]:
    """The content of a .docx file, and the reason for each chart that it has to go without."""
    writer = _Writer(report)
    writer.findings()
    writer.overview()
    writer.codes()
    writer.topics()
    writer.appendix()
    writer.topic_panels()
    return writer.document.to_bytes(), writer.failures
