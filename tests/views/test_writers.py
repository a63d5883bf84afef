"""The report says who wrote about what and when, and what could not be read."""

import zipfile
from collections import Counter
from dataclasses import replace

import polars as pl

from tests.reading.formats.exports import slides
from tests.themed import themed_corpus, themed_frame, themed_project
from themery import read, views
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
    assert "Of 41 names and addresses, these 20" in found.note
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


def test_spellings_of_one_address_or_name_are_one_writer(tmp_path):
    senders = ["Kim Lee <Kim@X.org>", '"Lee, Kim" <kim@x.org>', "KIM@x.org (Kim)", "'kim@x.org'"]
    senders += ["Kim Lee <kim@home.org>", "Bo Ek", "Bo Ek", "BO  EK", "kim@x.org; bo@x.org", None]
    frame = themed_frame().head(50).with_columns(sender=pl.Series(senders * 5))
    project = themed_project(tmp_path / "p", themed_corpus(frame))
    found = writers(project.model, project.corpus)
    counts = {writer.name: writer.documents for writer in found.rows}
    assert counts == {"kim@x.org": 20, "Bo Ek": 15, "kim@home.org": 5, "kim@x.org; bo@x.org": 5}
    assert "a person who used two is counted twice" in found.note


def test_saving_dates_do_not_pass_for_the_documents_own(tmp_path):
    (folder := tmp_path / "dump").mkdir()
    texts = themed_frame()["text"][10:50]
    for number, text in enumerate(texts[:34]):
        headers = f"From: ana@x.org\nDate: 3 May {2000 + number % 2} 09:00"
        (folder / f"{number}.eml").write_text(f"{headers}\n\n{text}")
    for number, text in enumerate(texts[34:]):
        (path := folder / f"{number}.pptx").write_bytes(slides([text]))
        properties = f"<p><creator>Bo</creator><modified>{2023 + number % 2}-02-01T09:00:00Z"
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("docProps/core.xml", f"{properties}</modified></p>")
    corpus = read(folder, language="en", phrases=False, max_share=1.0)
    project = themed_project(tmp_path / "p", corpus)
    html = report_html(project, ReportOptions(period="year"))
    assert "<dt>Period</dt><dd>2000 to 2001</dd>" in html
    assert "<dt>Period with files’ saving dates</dt><dd>2000 to 2024</dd>" in html
    assert "have the date of their last saving" in html
    whens = [writer.when for writer in writers(project.model, corpus).rows]
    assert whens == ["2000-05-03 to 2001-05-03", "last saved 2023-02-01 to 2024-02-01"]
    assert byline(corpus, corpus.documents.row("0.pptx")) == "Bo, last saved 2023-02-01"
