"""The Python reference has every public name."""

import re
from pathlib import Path

import pytest

import themery

REFERENCE = Path(__file__).parents[1] / "docs" / "python.md"


@pytest.mark.parametrize("package", [themery, themery.analysis, themery.views, themery.edits])
def test_every_public_name_is_listed(package):
    listed = set(re.findall(r"\w+", REFERENCE.read_text(encoding="utf-8")))
    assert not set(package.__all__) - listed
