from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from tests.bilingual import theme_pairs, themed
from tests.browser import browser, page  # noqa: F401
from tests.themed import themed_corpus, themed_frame, themed_project, true_model
from themery import (
    LDA,
    MultilingualLDA,
    Project,
    ThemeryError,
    Vocabulary,
    analysis,
    edits,
    read,
    views,
)
from themery.project.judging import check_stability
from themery.views.notebook import corpus_html, model_html
from themery.views.report import ReportOptions, report_html

HOSTILE = "</svg></style><img src=x onerror=alert(1)>{{7*7}}\"']]><script>alert(1)</script>"


def record(project, edit):
    project.commit(project.model, {"action": "edit", "edit": edit.to_json(), "text": str(edit)})


def test_hostile_text_stays_text_in_a_browser(tmp_path, page):  # noqa: F811
    frame = themed_frame().with_columns(
        id=HOSTILE + pl.col("id"),
        text=pl.col("text").str.replace_all(" and the ", " and <i>the</i> ", literal=True),
        desk=pl.col("desk").replace({"farm": HOSTILE[:55], "sea": "__proto__\x01"}),
    )
    project = themed_project(tmp_path / "p", themed_corpus(frame.rename({"desk": HOSTILE})))
    project.commit(replace(project.model, names={2: HOSTILE}), {"action": HOSTILE})
    views.write_report(project, tmp_path / "r.html", title=HOSTILE)
    page.goto((tmp_path / "r.html").as_uri())
    assert page.title() == HOSTILE and page.locator("img, script, i").count() == 0
    assert page.locator("#topic-2 h3").inner_text() == f"2 {HOSTILE}"
    assert page.locator("#groups h3").inner_text() == f"By {HOSTILE}"
    assert "<i>the</i>" in page.locator("blockquote").first.inner_text()
    assert page.locator(".picture > svg").count() == 5
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    model, corpus = project.model, project.corpus
    coloured = analysis.colour_document(model, corpus, corpus.ids[1])
    cells = [model_html(model), corpus_html(corpus), views.document_html(model, coloured)]
    page.set_content("".join(cells) + views.shares_chart(model)._repr_html_())
    assert page.locator("img, script, i").count() == 0
    assert page.locator(".document").text_content() == frame["text"][1]


def test_methods_have_every_setting_and_edit_but_none_that_was_undone(tmp_path):
    project = themed_project(tmp_path / "p", themed_corpus(stop_words=["zebra"]))
    made = [edits.AddWord(7, "keel"), edits.RemoveDocument(2, "doc001"), edits.DeleteTopic(40)]
    for edit in made:
        record(project, edit)
    project.undo()
    methods = report_html(project).partition('id="methods"')[2]
    assert [str(edit) in methods for edit in made] == [True, True, False]
    assert all(name in methods for name in (*project.model.settings, "max_share", "zebra"))
    assert "seed 11" in methods and "changed 2 times" in methods


def test_a_report_without_text_leaks_none(tmp_path):
    source = tmp_path / "secret-input.csv"
    source.write_text("x")
    frame = themed_frame().with_columns(
        id="secret " + pl.col("id"), title="secret " + pl.col("desk"), body=pl.col("text")
    )
    # One document holds most of a topic, so that a warning would name it.
    frame = frame.with_columns(frame["text"].scatter(0, "violin piano opera " * 3000))
    project = themed_project(tmp_path / "secret.themery", themed_corpus(frame), inputs=[source])
    record(project, edits.RemoveDocument(2, "secret doc001"))
    settings = project.model.settings | {"dictionary": ["/secret/words.txt"], "link": "secret"}
    project.commit(replace(project.model, settings=settings), {"action": "add", "text": "secret"})
    whole = report_html(project)
    assert "in document secret doc000" in whole and str(tmp_path) not in whole
    private = report_html(project, ReportOptions(with_text=False, by="desk"))
    assert (
        "secret" not in private.lower()
        and " and the " not in private.partition("<main")[2].partition("<h2>Each")[0]
    )
    assert "<blockquote" not in private and "stage" in private and "mostly one document" in private
    with pytest.raises(ThemeryError, match="give documents away"):
        report_html(project, ReportOptions(with_text=False, by="body"))


def test_words_are_listed_for_each_language(tmp_path):
    project = themed_project(tmp_path / "p")
    vocabulary = Vocabulary(project.model.vocabulary, ["en", "fr"] * 15)
    model = replace(
        project.model, vocabulary=vocabulary, parts={"languages": {"codes": ["en", "fr"]}}
    )
    french = model.top_words(7, 10, "fr")
    assert f"French: <bdi>{' · '.join(french)}<" in model_html(model)
    assert views.topics_table(model)["words_fr"][0].to_list() == french
    assert views.words_table(model, 2, "relevance", topics=[7])["language"].to_list() == [
        "en",
        "en",
        "fr",
        "fr",
    ]


def test_a_chart_shows_a_gap_and_is_saved_with_its_table(tmp_path):
    corpus = themed_corpus()
    model = true_model(corpus, {2: "Sail\x00ing <&>"})
    chart = views.trend_chart(model, analysis.trends(model, corpus, period="month"), [2])
    picture, table = chart.save(tmp_path / "trend.svg")
    drawn = ElementTree.parse(picture)
    [line] = [group for group in drawn.iter() if "mark-line" in group.get("class", "")]
    assert line[0].get("d").count("M") == 2
    assert pl.read_csv(table)["share"].to_list() == pytest.approx(chart.table["share"].to_list())
    assert chart.png().startswith(b"\x89PNG")


def test_pyldavis_shows_topic_zero_last_and_says_so():
    model = replace(true_model(themed_corpus()), topic_ids=[0, 1, 3], names={})
    given = views.pyldavis_arguments(model)
    first, second, third = model.shares
    assert given["doc_topic_dists"].mean(axis=0) == pytest.approx(
        [second, 0, third, first], abs=1e-6
    )
    assert "topic 0 is 4" in given["plot_opts"]["ylab"]


def test_pyldavis_keeps_the_numbering():
    model = true_model(themed_corpus())
    given = views.pyldavis_arguments(model)
    # For a word, pyLDAvis's page swells the circle in the place `Topic - 1`.
    assert (given["sort_topics"], given.get("start_index", 1)) == (False, 1)
    for topic in model.topic_ids:
        top = given["topic_term_dists"][topic - 1].argmax()
        assert given["vocab"][top] == model.top_words(topic)[0]
    assert given["doc_topic_dists"].shape[1] == 40
    assert given["doc_topic_dists"][:, [6, 1, 39]].mean(axis=0) == pytest.approx(model.shares)
    assert np.allclose(given["topic_term_dists"].sum(axis=1), 1)
    edited = replace(model, parts={"constraints": {"stop_words": [0]}})
    assert views.pyldavis_arguments(edited)["vocab"] == model.vocabulary[1:]


def test_a_word_that_javascript_reserves_gets_its_bar():
    model = true_model(themed_corpus())
    best = model.top_words(7, 1)[0]
    words = Vocabulary("constructor" if word == best else word for word in model.vocabulary)
    drawn = ElementTree.fromstring(views.words_chart(replace(model, vocabulary=words), 7, 3).svg())
    assert any("constructor" in (each.text or "") for each in drawn.iter())
    assert sum(len(group) for group in drawn.iter() if "mark-rect" in group.get("class", "")) == 3


def test_a_word_that_was_stopped_to_hide_it_is_not_told_in_the_methods(tmp_path):
    estimator = LDA(3, seed_words=[["rudder"]], max_sweeps=30, n_jobs=1)
    project = Project.create(tmp_path / "p", themed_corpus(), estimator)
    for edit in (
        edits.RenameTopic(0, "Rudder"),
        edits.RenameTopic(0, ""),
        edits.StopWord("rudder"),
    ):
        project.edit(edit)
    private = report_html(project, ReportOptions(with_text=False))
    assert "rudder" not in private.lower() and "Make (withheld) a stop word" in private
    assert "Name topic 0 " in private and "of 29 different words" in private
    assert "Make rudder a stop word" in report_html(project)


def test_the_report_tells_what_other_seeds_found(tmp_path):
    project = Project.create(tmp_path / "p", themed_corpus(), LDA(3, max_sweeps=60, n_jobs=1))
    assert "has not been checked" in report_html(project)
    check_stability(project, 1, n_jobs=1)
    assert "Not found again" not in report_html(project)
    project.edit(edits.CreateTopic(["wheat", "violin"]))
    warnings = report_html(project).partition('id="warnings"')[2]
    assert warnings.count("May be an accident of this fit") == 1
    assert "compared with 1 other fit," in warnings


def test_the_report_of_a_multilingual_fit(tmp_path):
    estimator = MultilingualLDA(2, dictionary=theme_pairs("de", "en"), max_sweeps=40, n_jobs=1)
    project = Project.create(tmp_path / "p", themed(), estimator)
    section = report_html(project).partition('id="topic-0"')[2].partition("</article>")[0]
    for code in ("de", "en"):
        first = section.partition(f'dir="auto" lang="{code}">')[2].split('"')[1]
        assert first == project.model.top_words(0, 1, code)[0]
    quoted = analysis.best_documents(project.model, project.corpus, 0, 30)
    codes = project.corpus.documents.languages.gather([each.row for each in quoted]).to_list()
    assert all(one != other for one, other in zip(codes[::2], codes[1::2], strict=True))


def test_a_column_called_year_that_holds_no_years_does_not_stop_the_report(tmp_path):
    frame = themed_frame().drop("day").with_columns(year=pl.int_range(pl.len()) % 4)
    project = themed_project(tmp_path / "p", read(frame, "text", "id", language="en"))
    report = report_html(project)
    assert "Over time" not in report and "By <bdi>year" in report


def test_negative_numbers_are_drawn_with_a_plain_minus():
    import altair as alt

    table = pl.DataFrame({"x": [-3000.0, 1000.0]})
    drawn = views.Chart("Signs", alt.Chart(table).mark_point().encode(x="x:Q"), table).svg()
    assert ">-2,000<" in drawn and "−" not in drawn


def test_the_report_counts_no_unread_file_and_gives_weeks_as_days(tmp_path):
    (tmp_path / "mail").mkdir()
    for number, text in enumerate([*filter(str.strip, themed_frame()["text"])][:40]):
        message = f"From: ana@example.org\nDate: {1 + number % 28} Jan 2024 09:00\n\n{text}"
        (tmp_path / f"mail/{number}.eml").write_text(message)
    (tmp_path / "mail/damaged.pdf").write_text("%PDF-")
    project = Project.create(tmp_path / "p", read(tmp_path / "mail"), LDA(2, max_sweeps=5))
    html = report_html(project, ReportOptions(period="week"))
    assert "<dt>Documents</dt><dd>40</dd>" in html and "We analysed 40 documents" in html
    assert "<dd>1 Jan 2024 to 28 Jan 2024</dd>" in html
    assert "with no word left" not in html
