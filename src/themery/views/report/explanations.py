"""The report's explanations, which the web page and the Word file share."""

from collections.abc import Iterator
from datetime import date

from themery.analysis.refit import RESAMPLED, is_resampled
from themery.analysis.statistics.findings import FALSE_DISCOVERY_RATE, MOST_GROUPS, TESTED_DOCUMENTS
from themery.core.columns import input_documents
from themery.core.messages import counted
from themery.project.judging import kept_stability
from themery.views.report.contents import CHARTED_TOPICS, Report
from themery.views.saving_dates import has_saving_date


def _n_tests(report: Report) -> int:
    return sum(each.n_tests for each in [report.over_time, *report.by_groups] if each)


def _guide(report: Report) -> Iterator[str]:
    unit = report.unit
    if report.model.signed:
        yield f"Each topic here is an axis along which {unit}s differ in their words."
        yield (
            f"Its share says how strongly the average {unit} leans to either end (its part of the "
            "squared scores), and is not a probability."
        )
    else:
        yield "A topic is a set of words that tend to appear together, found by a computer."
        yield (
            f"Each {unit} is a mix of topics. A share of 10% means that the topic makes up a "
            f"tenth of the average {unit}."
        )
    if (n_tests := _n_tests(report)) and report.first_page.parts:
        yield (
            "A change or difference is stated only if chance is unlikely to explain it, allowing "
            f"for the {counted(n_tests, 'comparison')} made. It does not show a cause."
        )
    if writers := sorted({section.writer for section in report.sections if section.writer}):
        yield f"The language model {', '.join(writers)} wrote names or descriptions."
    if report.with_text:
        yield "Read a topic’s quotations before you rely on it."
    else:
        yield "The documents’ text is left out of this report."
        yield f"So is every word, period and group that fewer than {report.least} documents have."


def _map(report: Report) -> Iterator[str]:
    if not report.with_text:
        yield "Topics that use similar words lie close together. A larger circle is a larger share."
    elif report.map:
        yield f"Each dot is a {report.unit}, near those like it and coloured by its main topic."
        if (n_dots := report.map.table["dots"].sum()) < len(report.corpus):
            yield f"The map shows {n_dots:,} of the {len(report.corpus):,}."
    yield "Directions mean nothing."


def _grids(report: Report) -> Iterator[str]:
    yield "Each number is a topic’s share of that group’s text."
    yield "These are the shares as counted, so a small difference may be chance."


def _topics(report: Report) -> Iterator[str]:
    yield "Largest first."
    if report.with_text and report.options.quotes:
        yield f"The quotations come from the {report.unit}s most about the topic."
    if trend := report.trend:
        yield (
            "Over time, the band shows where the true share probably lies (a 95% confidence "
            f"interval). A break is a {trend.unit} with {'no' if report.with_text else 'too few'} "
            f"documents, and a hollow point is a {trend.unit} that is incomplete or has very few "
            "documents."
        )
    if report.groupings:
        yield (
            "For groups, the number in brackets counts documents, and a range shows where the "
            "true share probably lies (a 95% interval)."
        )
    if len(report.topics) > CHARTED_TOPICS:
        yield f"Only the {CHARTED_TOPICS} largest topics, and those in the findings, have charts."


def _checks(report: Report) -> Iterator[str]:
    if report.first_page.refusal:
        yield report.first_page.refusal
    elif any(topic.cautions for topic in report.topics):
        yield "Automatic checks gave some topics a warning. Read those with care."
    elif report.model.signed:
        yield "The automatic checks for mixed and repeated themes do not apply to axes."
    else:
        yield (
            "Automatic checks found no topic that mixes two themes, repeats another, rests on one "
            "document or holds only background words."
        )
    resampled = is_resampled(report.model)
    if checked := kept_stability(report.project):
        sample = f" and on a random {RESAMPLED:.0%} of the documents" if resampled else ""
        yield (
            f"The topics were compared with {counted(len(checked.fits), 'other fit')}, each from "
            f"another random start{sample}."
        )
    else:
        other = "sample of documents" if resampled else "random start"
        yield f"Another {other} may give other topics, and that has not been checked."


def _statistics(report: Report) -> Iterator[str]:
    if not report.model.signed:
        yield (
            "A topic’s likeliest words are its commonest, even if other topics use them as much. "
            "Its distinctive words are both common in it and rare in the others (FREX, with the "
            "two weighed equally)."
        )
    yield "Related topics are those that use the most similar words (by the Hellinger distance)."
    breakdowns = [each for each in [report.trend, *report.groupings] if each]
    if breakdowns:
        yield (
            "A share of a period or group is the average over its whole documents, each counted "
            "once. Its interval shows how far the share might move if other such documents had "
            "been collected, and is wider where they are few or differ much. It does not allow "
            "for another fit giving other topics. (The method is Wilson’s score interval, "
            "adjusted to the documents’ variance.)"
        )
    if report.with_text:
        yield from (f"By {each.column}: {each.note}" for each in breakdowns if each.note)
    elif any(each.note for each in breakdowns):
        yield (
            "The intervals allow for documents that are not independent, such as copies or those "
            "of one author."
        )
    if report.trend and (left_out := report.trend.left_out):
        count = f" ({left_out:,})" if left_out >= report.least else ""
        yield f"The trends leave out documents with no date or no word{count}."
    if report.trend and has_saving_date(report.corpus, report.trend.column).any():
        yield (
            "In the trends, slides and OpenDocument files have the date of their last saving, "
            "which may be long after they were written."
        )
    if not _n_tests(report):
        return
    if report.over_time:
        yield (
            "For the findings, the periods were cut into up to three stretches with about as many "
            "documents in each, and these were compared in pairs."
        )
    if report.by_groups:
        yield (
            f"Each of a column’s groups, up to the {MOST_GROUPS} largest, was compared with the "
            "rest, leaving out blanks. The groups may differ in other columns too, and the "
            "comparison does not allow for that."
        )
    yield (
        "The tests allow for documents that belong together (cluster-robust CR2 errors; Bell and "
        "McCaffrey 2002). They are strict enough that, on average, at most "
        f"{FALSE_DISCOVERY_RATE:.0%} of the findings are due to chance (the false discovery rate "
        "of Benjamini and Hochberg 1995, divided equally among the columns)."
    )
    if len(input_documents(report.corpus)) > TESTED_DOCUMENTS:
        yield f"They use an even sample of up to {TESTED_DOCUMENTS:,} documents."


def explanations(report: Report) -> dict[str, str]:
    """A paragraph for each part of the report, and the `date`."""
    parts = {
        "guide": _guide,
        "map": _map,
        "grids": _grids,
        "topics": _topics,
        "checks": _checks,
        "statistics": _statistics,
    }
    today = date.today()
    paragraphs = {name: " ".join(sentences(report)) for name, sentences in parts.items()}
    return paragraphs | {"date": f"{today.day} {today:%B %Y}"}
