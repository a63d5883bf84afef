"""The report states what was planted, and nothing about shuffled metadata."""

import re
import zipfile

import docx
import numpy as np
import polars as pl
import pytest
from pypdfium2 import PdfDocument

import themery
from tests.bilingual import theme_rows
from tests.browser import browser, page  # noqa: F401
from tests.themed import themed_project
from tests.web.serving import serving
from themery import analysis, edits, views
from themery.analysis.statistics.findings import findings
from themery.core.model import TopicModel
from themery.views.methods import describe_methods
from themery.views.report import Report, ReportOptions, report_html

N, K = 600, 20
WORDS = [f"{chr(97 + topic)}word{chr(97 + place)}ing" for topic in range(K) for place in range(12)]


class Planted:
    """Topic 0 rises, 1 falls and 2 peaks; 3 belongs to the north, and 4 to the paid plan."""

    def __init__(self):
        rng = np.random.default_rng(0)
        year = np.repeat(np.arange(2001, 2013), N // 12)
        region = rng.choice(["north", "south", "east", "west", "isles"], N, p=[0.24] * 4 + [0.04])
        plan = rng.choice(["free", "paid"], N)
        prior = np.full((N, K), 0.1)
        marks = [
            year > 2008,
            year < 2005,
            abs(year - 2006.5) < 2,
            region == "north",
            plan == "paid",
        ]
        prior[:, :5] += 0.6 * np.column_stack(marks)
        self.counts = np.array([rng.multinomial(40, rng.dirichlet(row)) for row in prior])
        topics = [rng.permutation(np.repeat(np.arange(K), row)) for row in self.counts]
        self.tokens = [[WORDS[12 * t + rng.integers(12)] for t in row] for row in topics]
        self.metadata = pl.DataFrame({"year": year, "region": region, "plan": plan})

    def corpus(self, metadata=None):
        return themery.Corpus.from_tokens(
            self.tokens, self.metadata if metadata is None else metadata
        )

    def prepared(self, corpus, monitor=None):
        return corpus

    def fit(self, corpus, monitor=None):
        owns = np.array([WORDS.index(word) // 12 for word in corpus.vocabulary])
        weights = (owns == np.arange(K)[:, None]) * corpus.word_counts + 0.01
        self.model_ = TopicModel(
            corpus.vocabulary,
            list(range(K)),
            weights.astype(np.float32),
            self.counts.astype(np.float32),
            np.full(K, 0.1),
            corpus.lengths,
            corpus.word_counts,
            "lda",
            {},
            corpus.recipe,
            {topic: f"Theme {topic}" for topic in range(K)},
        )
        return self


@pytest.fixture(scope="module")
def planted():
    return Planted()


@pytest.fixture(scope="module")
def project(planted, tmp_path_factory):
    return themery.Project.create(tmp_path_factory.mktemp("home") / "p", planted.corpus(), planted)


def found_in(model, corpus, columns=("region", "plan")):
    grouped = [analysis.groups(model, corpus, column) for column in columns]
    return findings(model, corpus, [analysis.trends(model, corpus), *grouped])


def test_what_was_planted_leads_with_its_true_shares(planted, project):
    in_time, by_region, by_plan = found_in(project.model, project.corpus)
    kinds = {finding.topic: finding.kind for finding in in_time.found[:3]}
    assert kinds == {0: "rose", 1: "fell", 2: "peaked"}
    assert (in_time.n_tests, by_region.n_tests, by_plan.n_tests) == (3 * K, 5 * K, K)
    shares = (planted.counts + 0.1) / 42
    north, paid = by_region.found[0], by_plan.found[0]
    is_north = (planted.metadata["region"] == "north").to_numpy()
    assert north.topic == 3 and dict(north.shares) == pytest.approx(
        {"north": shares[is_north, 3].mean(), None: shares[~is_north, 3].mean()}, rel=1e-4
    )
    assert (paid.topic, [name for name, _ in paid.shares]) == (4, ["paid", "free"])
    rise = next(finding for finding in in_time.found if finding.topic == 0)
    assert dict(rise.shares) == pytest.approx(
        {"2001 to 2004": shares[:200, 0].mean(), "2009 to 2012": shares[400:, 0].mean()}, rel=1e-4
    )


def test_shuffled_metadata_has_no_finding(planted, project, tmp_path):
    for seed in range(10):
        corpus = planted.corpus(planted.metadata.sample(fraction=1, shuffle=True, seed=seed))
        assert not any(each.found for each in found_in(project.model, corpus))
    shuffled = themery.Project.create(tmp_path / "p", corpus, planted)
    _, *tested = Report(shuffled, ReportOptions(with_text=False, by="plan")).first_page.parts
    assert [(part.sentences, part.note[:3]) for part in tested] == [([], "No ")] * 2


def test_two_authors_do_not_make_a_difference_between_their_groups(planted, project):
    corpus = planted.corpus(planted.metadata.with_columns(author="by " + pl.col("plan")))
    grouped = analysis.groups(project.model, corpus, "plan", unit="author")
    [tested] = findings(project.model, corpus, [grouped], "author")
    assert not tested.found and "too few" in tested.untested


def test_twenty_topics_print_briefly_and_every_link_leads_somewhere(project, page):  # noqa: F811
    page.set_content(report_html(project))
    pages = PdfDocument(page.pdf(format="A4"))
    first = " ".join(pages[0].get_textpage().get_text_range().split())
    assert len(pages) <= 14
    assert re.search(r"Theme 0 rose from \S+ \(2001 to 2004\)", first)
    assert "of “north”" in first and "180 comparisons" in first
    for link in page.locator("#findings a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    share = analysis.groups(project.model, project.corpus, "region").of(3)["share"].max()
    assert f"{share:.1%}" in page.locator("#groups svg").first.text_content()
    assert page.locator("#map svg").count() == 1


def test_the_word_file_has_the_findings_and_is_kept_once_it_is_edited(tmp_path):
    project, path = themed_project(tmp_path / "p.themery"), tmp_path / "r.docx"
    with serving(tmp_path) as client:
        offered = client.act("/p/p/report", {"format": ".docx"})
        assert ".docx" in str(offered.json)
    views.write_report(project, path, title="<b>\x01")
    document = docx.Document(path)
    text = "\n".join(paragraph.text for paragraph in document.paragraphs)
    assert re.search(r"Sailing is \S+ of “sea”", text) and text.startswith("<b>")
    assert text.index("Findings") < text.index("Each topic") < text.index("Appendix")
    body = zipfile.ZipFile(path).read("word/document.xml").decode()
    links = set(re.findall(r'w:anchor="(\w+)"', body))
    assert "groups_0" in links and links <= set(re.findall(r'w:name="(\w+)"', body))
    assert len(document.inline_shapes) == 5

    document.core_properties.last_modified_by = "An editor"
    document.save(path)
    with pytest.raises(themery.ThemeryError, match="not an earlier copy"):
        views.write_report(project, path)


def test_names_are_no_changes_and_a_topic_set_aside_is_no_finding(tmp_path):
    project = themed_project(tmp_path / "p")
    project.edit(edits.RenameTopic(7, "Farming"))
    project.edit(edits.SetAside(2))
    assert "was not changed afterwards" in describe_methods(project).paragraph
    report = Report(project, ReportOptions())
    assert report.first_page.topics == {7, 40} and "Sailing" in report.set_aside


def test_a_report_without_text_names_no_rare_language(tmp_path):
    rows = theme_rows(("en",)) + theme_rows(("fr",), 2)
    corpus = themery.read(
        pl.DataFrame(rows), "text", language_column="lang", min_docs=1, max_share=1.0
    )
    estimator = themery.MultilingualLDA(2, link="story", max_sweeps=5, n_jobs=1)
    project = themery.Project.create(tmp_path / "p", corpus, estimator)
    whole, private = (report_html(project, ReportOptions(with_text=t)) for t in (True, False))
    assert "French" in whole and "English" in private
    assert "French" not in private and 'lang="fr"' not in private
