"""The report says who wrote about what and when, and what could not be read."""

import zipfile
from collections import Counter
from dataclasses import replace

import polars as pl

from tests.themed import themed_corpus, themed_frame, themed_project
from themery import views
from themery.reading.ledger import File, LeftOut, ledger_of
from themery.views.report import ReportOptions, report_html
from themery.views.writers import byline, writers


def mailbox():
    """One busy sender, and more others than a comparison of groups takes."""
    row = pl.int_range(pl.len())
    sender = pl.when(row % 2 == 0).then(pl.lit("busy@x.org")).otherwise(pl.format("{}@x", row % 80))
    return themed_frame().with_columns(sender=sender)


def test_writers_are_counted_as_the_documents_have_them(tmp_path):
    project = themed_project(tmp_path / "p", themed_corpus(mailbox()))
    model, corpus = project.model, project.corpus
    found = writers(model, corpus)
    own = corpus.metadata.with_row_index().filter(pl.col("sender") == "busy@x.org")
    rows = [row for row in own["index"] if model.doc_lengths[row]]
    mains = Counter(model.topic_ids[model.doc_topic[row].argmax()] for row in rows)
    topic, count = mains.most_common(1)[0]
    busy = found.rows[0]
    assert (busy.name, busy.documents) == ("busy@x.org", own.height)
    assert busy.when == f"{own['day'].min()} to {own['day'].max()}"
    assert f"{model.name(topic)} ({count})" in busy.topics
    assert "Of 41 writers, these 20" in found.note
    assert byline(corpus, 0) == f"busy@x.org, {own['day'][0]}"
    assert "busy@x.org" not in str(report_html(project, ReportOptions(with_text=False)))


def test_both_reports_name_the_writers_and_every_unread_file(tmp_path):
    corpus = themed_corpus(mailbox())
    blank_rows = LeftOut("row", "It is blank.", range(1, 99, 2), is_loss=False)
    files = [File("mail.csv", len(corpus), left_out=[blank_rows])]
    files += [File(f"scan-{n}.pdf", failure="It is damaged.") for n in range(25)]
    corpus = replace(corpus, documents=replace(corpus.documents, ledger=ledger_of(files)))
    project = themed_project(tmp_path / "p", corpus)
    views.write_report(project, tmp_path / "r.html")
    views.write_report(project, tmp_path / "r.docx")
    printed = (tmp_path / "r.html").read_text().rpartition("The whole list")[0]
    word = zipfile.ZipFile(tmp_path / "r.docx").read("word/document.xml").decode()
    for report in (printed, word):
        assert "What could not be read" in report and "scan-24.pdf" in report
        assert "Who wrote about what" in report and "busy@x.org, " in report
