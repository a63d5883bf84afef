"""The manual's examples run, its links lead somewhere, and the docstrings' examples hold."""

import doctest
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import themery
from tests.manual_files import write_files
from themery.cli import run
from themery.models.registry import KINDS

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
# A block after this comment needs something that the tests lack. The comment says what.
BLOCK = re.compile(r"(<!-- not run: [^>]+-->\s*)?^```(python|sh)\n(.*?)^```", re.M | re.S)
# These wait for a person or a server. Other tests drive them.
WAITING = re.compile(r"themery (serve|demo)\b|themery label \S+ *(--|#|$)|--cluster")


def examples(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, code) for skipped, language, code in found if not skipped]


def commands(code):
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("themery ") and not WAITING.search(line):
            yield shlex.split(line, comments=True)[1:]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("manual"))
    return folder


@pytest.mark.parametrize("page", [*filter(examples, MANUAL)], ids=lambda page: page.stem)
def test_the_examples_of_a_page_run_in_order(page, files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here"))
    speeches = themery.samples.speeches
    monkeypatch.setattr(themery.samples, "speeches", lambda: speeches().gather_every(5))
    # What a page may take for granted.
    project = themery.Project.open("posts.themery")
    names = {"themery": themery, "project": project, "model": project.model}
    names |= {"corpus": project.corpus, "texts": project.corpus.documents.texts.to_list()}
    for language, code in examples(page):
        if language == "python":
            for made in re.findall(r'Project\.create\("([^"]+)"', code):
                shutil.rmtree(made, ignore_errors=True)
            exec(code, names)
            continue
        for words in commands(code):
            replacing = ["--overwrite"] * (words[0] in ("fit", "import-mallet"))
            assert run([*words, *replacing]) == 0, (words, capsys.readouterr().err)
            if words[1].endswith(".themery"):
                names["project"] = themery.Project.open(words[1])


def headings(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)
    titles = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8"))
    targets = [(page.parent / file if file else page, heading) for file, heading in links]
    assert not [t for t, h in targets if not t.exists() or (h and h not in headings(t))]


def test_the_contents_list_every_page():
    contents = (ROOT / "docs" / "index.md").read_text(encoding="utf-8")
    names = {page.relative_to(ROOT / "docs").as_posix() for page in MANUAL[1:]} - {"index.md"}
    assert not [name for name in names if f"({name})" not in contents]


def test_the_guide_is_short_enough_to_finish():
    guide = [page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md")]
    assert sum(len(text.split()) for text in guide) <= 20_000


@pytest.mark.parametrize("kind", KINDS)
def test_an_estimator_s_own_example_holds(kind):
    module = import_module(f"themery.models.{KINDS[kind].module}")
    failed, tried = doctest.testmod(module)
    assert tried and not failed
