"""The Python reference lists every public name, in its own place."""

import re
from pathlib import Path

import pytest

import themery
from themery.models.registry import KINDS

PAGE = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
PROSE = re.sub(r"```.*?```", "", PAGE, flags=re.DOTALL)


def code_in(text):
    """The names that pieces of code start with."""
    return {re.match(r"[\w.]*", code)[0] for code in re.findall(r"`([^`]+)`", text)}


def column(header):
    """The names in the table's column that has this header."""
    for table in re.findall(r"(?:^\|.*\n)+", PROSE, flags=re.MULTILINE):
        rows = [[cell.strip() for cell in line.split("|")] for line in table.splitlines()]
        if header in rows[0]:
            return code_in(" ".join(row[rows[0].index(header)] for row in rows[2:]))
    raise AssertionError(f"No table has the column {header}.")


@pytest.mark.parametrize("package", [themery.analysis, themery.views])
def test_a_package_s_column_has_its_names_and_no_others(package):
    listed = column(f"`{package.__name__}`")
    headed = code_in(PROSE.rpartition("|")[2])  # The sentence under the table.
    assert not set(package.__all__) - listed - headed
    modules = {path.stem for path in Path(package.__file__).parent.glob("*.py")}
    assert not listed - set(package.__all__) - modules


def test_the_paragraph_on_edits_has_them_all():
    (paragraph,) = [text for text in PROSE.split("\n\n") if text.startswith("`themery.edits`")]
    kinds = [kind.__name__ for kind in themery.edits.KINDS.values()]
    assert code_in(paragraph) - {"themery.edits"} == {"Edit", "from_json", *kinds}


def test_the_table_of_estimators_has_every_kind():
    assert column("Estimator") == {kind.estimator for kind in KINDS.values()}


def test_every_other_name_has_a_heading_or_is_written_in_full():
    headings = set(re.findall(r"^#+ (\w+)$", PROSE, flags=re.MULTILINE))
    in_full = {name.removeprefix("themery.") for name in code_in(PROSE) if "themery." in name}
    # A vocabulary is only ever reached through a corpus or a model.
    assert set(themery.__all__) - headings - in_full - column("Estimator") == {"Vocabulary"}
