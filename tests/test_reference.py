"""The generated pages have every public name, command and figure. `make docs` mends a failure."""

import re
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

import themery
from benchmarks import __main__ as command
from benchmarks import figures
from benchmarks.harness import Table
from docs import generate


@pytest.fixture(scope="module")
def pages():
    return generate.pages()


def names_in(text):
    """Headings, members and flags. The rest may be worded otherwise by another Python or Typer."""
    return re.findall(r"^(?:#+ .*|\*\*`\w+|\| `[^` ]+)", text, flags=re.MULTILINE)


@pytest.mark.parametrize("name", ["python.md", "commands.md"])
def test_a_page_has_the_names_that_the_code_has(pages, name):
    path = generate.REFERENCE / name
    assert names_in(path.read_text(encoding="utf-8")) == names_in(pages[path])


def test_the_page_of_figures_is_that_of_the_data_file(pages):
    path = generate.REFERENCE / "benchmarks.md"
    assert path.read_text(encoding="utf-8") == pages[path]


def test_a_name_has_its_signature_and_its_arguments(pages):
    page = pages[generate.REFERENCE / "python.md"]
    assert not [name for name in themery.__all__ if f"### `themery.{name}`" not in page]
    assert "`NeighbourLDA(n_components=20, *, encoder=None," in page
    assert "- `n_components`: The number of topics." in page


def test_a_recorded_run_replaces_its_own_tables_and_is_marked(tmp_path, monkeypatch):
    before = figures.load()
    copy = tmp_path / "figures.json"
    copy.write_bytes(figures.FILE.read_bytes())
    monkeypatch.setattr(figures, "FILE", copy)
    benchmark = SimpleNamespace(run=lambda _: Table("Speed", ["Tool", "s"]).row("Ours", 0.12345))
    monkeypatch.setattr(command, "import_module", lambda _: benchmark)
    monkeypatch.setattr(sys, "argv", ["benchmarks", "sweeps", "--data", ".", "--record", "9.9"])
    command.main()
    after = figures.load()
    assert [table["rows"] for table in after["sweeps"]["tables"]] == [[["Ours", "0.123"]]]
    assert [name for name in before if before[name] != after[name]] == ["sweeps"]
    assert "**These figures were measured on 9.9. Times are medians of 3.**" in figures.page()


def test_arguments_under_a_long_heading_are_a_list():
    assert "\n- `max_iter`: The most passes" in generate._described(themery.LDA)


def test_the_version_is_the_cited_one_and_no_release_while_changes_are_unreleased():
    root = Path(__file__).parents[1]
    version = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (root / "CITATION.cff").read_text("utf-8")
    is_unreleased = "\n## Unreleased\n" in (root / "CHANGELOG.md").read_text("utf-8")
    assert (".dev" in version) == is_unreleased
