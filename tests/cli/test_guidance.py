"""What the command line tells someone who knows no Python."""

import re
import shutil

import polars as pl
import pytest

from tests.themed import themed_frame
from themery.cli.app import build_app
from themery.cli.registry import COMMANDS


def test_help_names_no_python_type(themery):
    build_app()
    for name in ["", *(place.name for place in COMMANDS)]:
        assert not re.findall(r"<[\w\[\]| ]+>", themery(f"{name} --help").out), name


def test_help_leads_with_five_commands(themery):
    first = themery("--help").out.split("Most people need")[1].split("Other ways")[0]
    assert re.findall(r"^\W (\w+)  ", first, re.M) == ["serve", "demo", "fit", "report", "export"]


@pytest.mark.parametrize(
    ("flags", "own"),
    [
        ("--sweeps 30", []),
        ("--covariate desk", ["graph", "effects"]),
        ("--model dynamic", ["drift"]),
        ("--response rating --sweeps 30", ["slants"]),
        ("--model anchors", ["anchors"]),
    ],
)
def test_what_a_fit_says_to_type_next_works(themery, flags, own):
    themed_frame().with_columns(rating=pl.col("desk").rank("dense")).write_csv("posts.csv")
    shutil.copy("posts.csv", "NEW.csv")
    said = themery(f"fit posts.csv -k 3 {flags}").err.partition("Next:")[2]
    serve, *steps = re.findall(r"^ +themery (.*)$", said, re.MULTILINE)
    assert serve.startswith("serve ")
    assert [step.split()[0] for step in steps] == [*own, "documents", "report", "export", "infer"]
    for step in steps:
        themery(step)


def test_a_spreadsheet_in_place_of_a_project_is_not_called_damaged(themery, posts):
    assert "Make one from it with `themery fit`" in themery("topics posts.csv", status=1).err


def test_a_name_with_spaces_is_asked_for_in_quotation_marks(themery):
    themed_frame().write_csv("my posts.csv")
    assert 'marks: "my posts.csv"' in themery("fit my posts.csv", status=1).err
