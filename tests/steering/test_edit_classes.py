"""An edit is one class and its handlers: all its forms follow from its fields."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import themery
from tests.steering.themes import CORPUS, fitted
from themery import edits
from themery.core.errors import EditError
from themery.steering import arguments
from themery.steering.applying import EDITORS, apply_edit

CONTRIBUTING = Path(__file__).parents[2] / "CONTRIBUTING.md"

USE_THE_NEW_EDIT = """
import themery
from themery.cli import run
from themery.project.scripts import script_of

assert run(["edit", "p", "copy-name", "0", "2"]) == 0
project = themery.Project.open("p")
assert project.model.names == {0: "Farms", 2: "Farms"}
form = {"edit": "copy-name", "source": "0", "target": "2", "language": ""}
assert themery.edits.from_form(form) == themery.edits.CopyName(0, 2)
assert "project.edit(edits.CopyName(source=0, target=2))" in script_of(project)
assert run(["edit", "p", "copy-name", "0", "99"]) == 1
assert run(["edit", "p"]) == run(["history", "p"]) == run(["undo", "p"]) == 0
assert themery.load("p").names == {0: "Farms"}
"""


def test_following_the_page_adds_an_edit(tmp_path):
    section = CONTRIBUTING.read_text("utf-8").split("## Adding an edit")[1].split("\n## ")[0]
    steps = re.findall(r"`src/(themery/\S+)`:\n\n```python\n(.*?)```", section, re.S)
    assert len(steps) == 2
    source = Path(themery.__file__).parent
    shutil.copytree(source, tmp_path / "themery", ignore=shutil.ignore_patterns("*.nb?"))
    for name, code in steps:
        with (tmp_path / name).open("a", encoding="utf-8") as file:
            file.write(f"\n\n{code}")
    project = themery.Project.create(tmp_path / "p", CORPUS, themery.LDA(4, max_sweeps=5))
    project.edit(edits.RenameTopic(0, "Farms"))

    done = subprocess.run(
        [sys.executable, "-c", USE_THE_NEW_EDIT],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert "copy-name SOURCE TARGET" in done.stdout
    assert "Give topic 2 the name of topic 0" in done.stdout


def test_each_edit_s_example_holds():
    failed, tried = doctest.testmod(themery.steering.edits)
    assert tried and not failed


def test_every_handler_that_is_named_exists():
    for kind in edits.KINDS.values():
        assert kind.handlers and set(kind.handlers) <= set(EDITORS)
        assert all(callable(kind.handler(editor)) for editor in kind.handlers)


@pytest.fixture
def group():
    @dataclass(frozen=True)
    class Group(edits.Edit):
        name: arguments.Text
        topics: arguments.Topics
        verb = "example-group"
        sentence = "Group {topics} as {name}"

    yield Group
    del edits.KINDS[Group.verb]


@pytest.fixture
def move():
    @dataclass(frozen=True)
    class Move(edits.Edit):
        topic: arguments.Topic
        documents: arguments.Documents
        verb = "example-move"
        sentence = "Move {documents} to {topic}"

    yield Move
    del edits.KINDS[Move.verb]


def test_a_list_of_topics_has_every_form(group):
    edit = group("Farm life", [3, 1, 3])
    assert group.usage() == "example-group NAME TOPIC..."
    assert edit.to_arguments() == ["example-group", "Farm life", 3, 1]
    assert edits.from_arguments("example-group", ["Farm life", "3", "1"], {}) == edit
    assert edits.from_form({"edit": "example-group", "name": "Farm life", "topics": "3, 1"}) == edit
    assert edits.from_json(edit.to_json()) == edit
    assert (str(edit), edit.redacted("?")) == ("Group 3, 1 as Farm life", "Group 3, 1 as ?")
    with pytest.raises(EditError, match="each topic must be a whole number, not 'x'"):
        edits.from_arguments("example-group", ["Farms", "3", "x"], {})


def test_a_document_s_id_is_never_cut_and_a_long_list_is_shortened(move):
    assert edits.from_arguments("example-move", ["1", "a, b", "7"], {}) == move(1, ["a, b", "7"])
    assert str(move(1, range(5000))).endswith("999 and 4,000 more to 1")


def test_an_edit_with_no_handler_is_refused_in_words(group):
    with pytest.raises(EditError, match=r"lda model cannot take example-group\. It takes merge, "):
        apply_edit(fitted(), CORPUS, group("Farms", [0, 1]))
