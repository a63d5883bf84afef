"""Figures, tables, methods and files for a paper."""

import hashlib
import io
import re
import runpy
import sys
from types import SimpleNamespace
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import bibtexparser
import docx
import numpy as np
import polars as pl
import pypdfium2
import pytest
from scipy.io import mmread

import themery
from tests.manual_files import speeches
from themery import Project, analysis, views
from themery.cli import run
from themery.core.errors import ProjectError, SettingError
from themery.edits import DescribeTopic, MergeTopics, RenameTopic, StopWord
from themery.text.recipe import Recipe, Rules
from themery.views.paper.latex import escaped
from themery.views.paper.preprocessing import preprocessing_steps
from themery.views.paper.tables import PaperTable

NAME = r"R&D at 100% \input{x}, and the long dispute over arms between the two superpowers"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    source = tmp_path_factory.mktemp("paper") / "un speeches.csv"
    speeches().write_csv(source)
    corpus = themery.read(source)
    project = Project.create(source.with_name("p.themery"), corpus, themery.LDA(6), inputs=[source])
    project.edit(RenameTopic(3, NAME))
    project.edit(StopWord("goal"))
    return project


@pytest.fixture(scope="module")
def effects(project):
    return analysis.estimate_effects(project.model, project.corpus, "bloc", unit="country")


def test_a_pdf_has_the_width_and_the_whole_name(project, tmp_path):
    chart, style = views.shares_chart(project.model), views.FigureStyle("85mm", 8, "")
    for _ in range(2):  # It knows its own file again.
        figure, table = chart.save(tmp_path / "f.pdf", style)
    page = pypdfium2.PdfDocument(figure)[0]
    assert page.get_width() == pytest.approx(85 * 72 / 25.4, abs=0.1)
    text = "".join(page.get_textpage().get_text_range().split())
    assert "superpowers" in text
    assert "".join(chart.title.split()) not in text
    assert pl.read_csv(table).height == 6


def test_a_grey_figure_has_no_colour_and_the_font_size(project, effects, tmp_path):
    style = views.FigureStyle("6in", 9, greyscale=True)
    figure, _ = views.formula_chart(project.model, effects).save(tmp_path / "f.svg", style)
    svg = figure.read_text()
    assert all(r == g == b for r, g, b in re.findall(r'"#(\w\w)(\w\w)(\w\w)"', svg))
    root = fromstring(svg)
    assert root.get("width") == "432.00pt"
    assert 12 * 432 / float(root.get("viewBox").split()[2]) == pytest.approx(9, rel=0.02)


def test_a_figure_that_cannot_fit_says_what_it_needs(project, tmp_path):
    with pytest.raises(SettingError, match="needs more than 40mm"):
        views.shares_chart(project.model).save(tmp_path / "f.svg", views.FigureStyle("40mm", 30))


def test_a_name_stays_text_in_tables(project, effects, tmp_path):
    assert r"R\&D at 100\% \textbackslash{}input\{x\}" in views.paper_topics(project.model).latex()
    views.paper_effects(effects, [3]).save(tmp_path / "t.docx")
    cells = [cell.text for cell in docx.Document(tmp_path / "t.docx").tables[0].rows[1].cells]
    effect = effects.table.filter(topic=3)["effect"][0]
    assert cells[1] == f"3 {NAME}"
    assert float(cells[2].rstrip("*").replace("−", "-")) == pytest.approx(100 * effect, abs=0.005)


def test_a_table_that_the_user_has_changed_is_kept(project, tmp_path):
    table, path = views.paper_topics(project.model), tmp_path / "t.tex"
    table.save(path)
    table.save(path)
    path.write_text(path.read_text().replace("Topics and", "Our topics and"))
    with pytest.raises(ProjectError, match="not an earlier copy"):
        table.save(path)


def test_the_methods_cite_exactly_their_references(project, effects):
    methods = views.paper_methods(project, effects)
    for words in ("1 further stop word", "12 clusters by 'country'", "did not check", "on bloc"):
        assert words in methods.paragraph
    keys = {entry.key for entry in bibtexparser.parse_string(methods.bibtex()).entries}
    assert set(re.findall(r"cite\w*\{(\w+)\}", methods.latex())) == keys
    assert {"themery", "bell2002", "blei2003"} <= keys


def rebuilt(bundle, folder, monkeypatch):
    ZipFile(bundle).extractall(folder)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", ["rebuild.py"])
    runpy.run_path("rebuild.py")  # It exits if the model differs.
    return Project.open("rebuilt.themery").model


def test_a_bundle_rebuilds_the_model_elsewhere(project, tmp_path, monkeypatch):
    views.write_bundle(project, tmp_path / "b.zip", with_text=True)
    assert rebuilt(tmp_path / "b.zip", tmp_path / "out", monkeypatch).name(3) == NAME
    assert str(project.path.parent) not in (tmp_path / "out/rebuild.py").read_text()


def test_a_bundle_without_texts_has_their_hashes(project, tmp_path):
    views.write_bundle(project, tmp_path / "b.zip")
    bundle, source = ZipFile(tmp_path / "b.zip"), project.path.with_name("un speeches.csv")
    assert not any(name.startswith("inputs/") for name in bundle.namelist())
    expected = f"{hashlib.sha256(source.read_bytes()).hexdigest()}  inputs/un speeches.csv\n"
    assert bundle.read("inputs.sha256").decode() == expected


def test_a_project_with_no_files_goes_in_only_with_its_texts(project, tmp_path, monkeypatch):
    made = Project.create(tmp_path / "p.themery", project.corpus, themery.LDA(3))
    with pytest.raises(ProjectError, match="own copy"):
        views.write_bundle(made, tmp_path / "b.zip")
    views.write_bundle(made, tmp_path / "b.zip", with_text=True)
    assert rebuilt(tmp_path / "b.zip", tmp_path / "out", monkeypatch).n_topics == 3


def test_a_bundle_has_nothing_that_was_undone(project, tmp_path, monkeypatch):
    corpus = themery.read(speeches()["text"].to_list())
    made = Project.create(tmp_path / "p.themery", corpus, themery.LDA(3))
    made.add(["A private letter on peace and security."])
    made.undo()
    views.write_bundle(made, tmp_path / "b.zip", with_text=True)
    assert rebuilt(tmp_path / "b.zip", tmp_path / "out", monkeypatch).n_topics == 3
    assert len(Project.open("project.themery").history()) == 1
    made.redo()
    assert "private letter" in made.corpus.documents.texts[-1]


def test_a_bundle_without_texts_has_no_description(project, tmp_path):
    inputs = [project.path.with_name("un speeches.csv")]
    made = Project.create(tmp_path / "p.themery", project.corpus, themery.LDA(3), inputs=inputs)
    made.names.take_written("tiny", {0: ("Debt", "Okonkwo tells of his debts. " * 9)})
    made.names.update({1: "Arms"}, {1: "“Zabrowski sold arms.”"})
    made.edit(DescribeTopic(2, "“Lindqvist wants peace.”"))
    views.write_bundle(made, tmp_path / "b.zip")
    script = ZipFile(tmp_path / "b.zip").read("rebuild.py").decode()
    assert not re.search("Okonkwo|Zabrowski|Lindqvist", script)
    assert "Debt" in script and "Arms" in script
    assert "Okonkwo" in made.script()


def test_the_files_for_r_agree_with_the_model(project, tmp_path):
    views.write_stm(project, tmp_path / "r.zip")
    files = ZipFile(tmp_path / "r.zip")
    vocab, meta, theta = (pl.read_csv(files.read(f"{n}.csv")) for n in ("vocab", "meta", "theta"))
    counts = mmread(io.BytesIO(files.read("counts.mtx")), spmatrix=False).toarray()
    assert "goal" not in vocab["word"]
    assert counts.shape == (meta.height, vocab.height)
    assert np.array_equal(counts.sum(axis=1), project.model.doc_lengths)
    assert np.allclose(theta.to_numpy(), project.model.doc_topic, atol=1e-6)
    assert meta.select("bloc", "year").equals(speeches().select("bloc", "year"))


@pytest.fixture(scope="module")
def with_copies(tmp_path_factory):
    table = speeches()
    table = pl.concat([table, table.head(7)]).with_columns(weight=1 + pl.col("year") % 3)
    folder = tmp_path_factory.mktemp("copies")
    table.write_csv(folder / "speeches.csv")
    corpus = themery.read(folder / "speeches.csv", max_share=0.3)
    estimator = themery.NeighbourLDA(6, prior_strength=1)
    project = Project.create(folder / "p.themery", corpus, estimator)
    project.edit(MergeTopics(0, 1))
    project.edit(RenameTopic(0, "Arms"))
    return project


def test_the_methods_say_how_the_standard_model_was_fitted(with_copies):
    methods = views.paper_methods(with_copies)
    for words in (
        "in over 30% of the documents",
        "(neighbour LDA)",
        "at strength 1, adds pseudo-counts to α",
        "The fit was for 6 topics",
        "has 5 topics",
        "named 4 topics automatically",
    ):
        assert words in methods.paragraph
    assert "The Themery project. Themery" in str(methods)
    assert "Blei, David M.; Ng, Andrew Y. and Jordan" in str(methods)
    assert "passed over" in views.paper_topics(with_copies.model).note


def test_the_method_of_effects_says_how_documents_were_weighted(with_copies):
    model, corpus = with_copies.model, with_copies.corpus
    weighted = analysis.estimate_effects(model, corpus, "bloc", "country", weights="weight")
    assert weighted.fit.n_copies == np.count_nonzero(model.doc_lengths[-7:]) > 1
    for words in ("weighted least squares", "those in 'weight'", f"{weighted.fit.n_copies} repeat"):
        assert words in weighted.method
    plain = analysis.estimate_effects(model, corpus, "bloc", "none")
    assert "weight" not in plain.method and "copies" not in plain.method
    own = analysis.estimate_effects(model, corpus, "country", "country")
    assert "'country' itself are not clustered" in own.method


def test_one_covariate_is_shown_with_the_others_held_equal(project, tmp_path):
    formula = "bloc + s(year, df=4)"
    both = analysis.estimate_effects(project.model, project.corpus, formula, "country")
    expected = both.table.filter(covariate="bloc")
    assert both.only("BLOC").table.equals(expected)
    assert both.only("year").axes == ("year", None)
    flags = [str(project.path), "--formula", formula, "--unit", "country", "--covariate", "bloc"]
    assert run(["effects", *flags, "--chart", str(tmp_path / "f.svg")]) == 0
    drawn = pl.read_csv(tmp_path / "f.table.csv")
    np.testing.assert_allclose(drawn["effect"], expected["effect"], atol=1e-5)
    assert run(["table", *flags, "-o", str(tmp_path / "t.docx")]) == 0
    assert len(docx.Document(tmp_path / "t.docx").tables[0].rows) == 1 + expected.height


def test_numbers_in_a_word_table_have_room_beside_long_names():
    rows = [[NAME, NAME, "−11.24*", "[−10.60, −5.32]", "<0.001"]]
    header = ["Comparison", "Topic", "Effect", "95% interval", "q"]
    content = PaperTable("Effects", header, rows, (2, 3, 4), "").word()
    widths = [column.width.pt for column in docx.Document(io.BytesIO(content)).tables[0].columns]
    assert sum(widths) == pytest.approx(6 * 72, abs=1)
    for width, whole in zip(widths, [*header[:2], *rows[0][2:]], strict=True):
        assert width - 10.8 > 0.6 * 9 * len(whole)  # Word's margins, and digits at 9 points.


def test_a_bundle_names_the_commit_that_was_installed(project, tmp_path, monkeypatch):
    origin = '{"url": "file:///private", "vcs_info": {"vcs": "git", "commit_id": "abc123"}}'
    installed = SimpleNamespace(read_text=lambda name: origin)
    monkeypatch.setattr("themery.views.paper.bundle.distribution", lambda name: installed)
    views.write_bundle(project, tmp_path / "b.zip")
    readme = ZipFile(tmp_path / "b.zip").read("README.md").decode()
    assert "git+ADDRESS@abc123" in readme and "private" not in readme


def test_a_figure_with_no_title_still_says_what_is_compared(project, tmp_path):
    effects = analysis.estimate_effects(project.model, project.corpus, "year", "country")
    style = views.FigureStyle("85mm", 8, "")
    figure, _ = views.formula_chart(project.model, effects).save(tmp_path / "f.svg", style)
    texts = fromstring(figure.read_text()).itertext()
    assert any(text.startswith("year: ") for text in texts)


def test_quotation_marks_open_and_close_in_latex():
    assert escaped("by 'speaker' ('a b'), as in Bell's") == "by ‘speaker’ (‘a b’), as in Bell's"
    assert escaped("""by "voter's age" in the '90s""") == "by “voter's age” in the '90s"


def test_the_methods_state_the_automatic_limit_on_common_words():
    recipe = Recipe(rules=[Rules(language="en", too_common=["film"])])
    steps = " ".join(preprocessing_steps(recipe, "document"))
    assert "in over 50% and among the most widespread 1% of words, or in over 90%" in steps
