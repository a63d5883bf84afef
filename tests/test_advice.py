"""A message carries settings as data, and each interface spells them."""

import ast
import pickle
import re
from pathlib import Path

import pytest
import typer

import themery
from themery.cli.app import build_app
from themery.cli.terminal import as_flag
from themery.core.advice import Advice, Message, Setting, spelled, without_advice
from themery.core.errors import InputError
from themery.core.periods import PERIODS
from themery.models.options import all_options
from themery.models.registry import KINDS
from themery.project.fit import options_of
from themery.web.fields import for_workbench

PACKAGE = Path(themery.__file__).parent
FLAG = re.compile(r"(?<![\w(-])(--[a-z][a-z-]*|-k\b)")
# A whole command to type, such as MALLET's, is the same in every interface.
COMMAND = re.compile(r"`(themery|mallet) [^`]*`")
# These are flags of Tesseract and of Dask's workers, which no interface spells another way.
OTHER_PROGRAMS = {"ocr.py": {"--list-langs", "--psm"}, "connection.py": {"--memory-limit"}}


@pytest.fixture(scope="module")
def library():
    """Every piece of syntax outside the command line, with its place."""
    paths = [path for path in PACKAGE.rglob("*.py") if path.relative_to(PACKAGE).parts[0] != "cli"]
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in paths}
    return [(path.name, node) for path, tree in trees.items() for node in ast.walk(tree)]


def calls_of(name, library):
    calls = [(file, node) for file, node in library if isinstance(node, ast.Call)]
    return [(file, call) for file, call in calls if getattr(call.func, "id", "") == name]


def test_no_string_of_the_library_names_a_flag(library):
    docstrings = {node.value for _, node in library if isinstance(node, ast.Expr)}
    named = [
        (file, flag)
        for file, node in library
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
        for flag in FLAG.findall(COMMAND.sub("", node.value))
        if flag not in OTHER_PROGRAMS.get(file, ())
    ]
    assert named == []


def test_no_template_can_hold_a_user_s_text(library):
    calls = calls_of("Advice", library)
    assert len(calls) > 50
    for file, call in calls:
        template, *values = call.args
        assert isinstance(template, ast.Constant), (file, call.lineno)
        assert template.value.count("{") == len(values), (file, call.lineno)


def test_every_setting_is_a_real_flag_and_every_model_a_real_class(library):
    commands = typer.main.get_command(build_app()).commands.values()
    options = [option for command in commands for option in command.params]
    flags = {flag for option in options for flag in option.opts}
    for file, call in calls_of("Setting", library):
        given = [each.value for each in call.args if isinstance(each, ast.Constant)]
        if given and isinstance(call.args[0], ast.Constant):
            assert as_flag(Setting(given[0])) in flags, (file, given)
        if given[:1] == ["model"] and len(given) > 1:
            assert given[2:] == [KINDS[given[1]].estimator], file


def test_each_face_spells_the_settings_and_leaves_the_user_s_words():
    cause = "The column '{min_docs} --text' is blank."
    error = InputError(
        cause,
        Advice("Use {}.", Setting("date_format", "day-first")),
        Advice("Or {}.", Setting("tokenizer")),
        Advice("Or {}.", Setting("split", 7)),
    )
    message = Message(pickle.loads(pickle.dumps(error)).message, "Done.")
    assert str(error) == f'{cause} Use date_format="day-first". Or tokenizer=. Or split=7.'
    assert spelled(message, as_flag) == (
        f"{cause} Use --date-format day-first. Or --tokenizer. Or --split 7. Done."
    )
    assert for_workbench(message) == f"{cause} Use “Date order” set to “Day first”. Done."
    assert without_advice(message) == f"{cause} Done."


def test_every_option_suits_some_model():
    assert {option.name for kind in KINDS for option in options_of(kind)} == set(all_options())
    assert tuple(all_options()["period"].choices) == PERIODS
