"""A typed list of words is cut in the same way, wherever it is typed."""

import doctest

import pytest

from themery import Project
from themery.cli.options import WordOptions
from themery.core import word_lists
from themery.project.fit import choose_estimator
from themery.steering.edits import from_arguments, from_form

COMMAS = [",", "\uff0c", "\u3001", "\uff64", "\u060c", "\n"]


def test_docstring_example():
    assert doctest.testmod(word_lists) == (0, 1)


@pytest.mark.parametrize("comma", COMMAS, ids=ascii)
def test_every_list_takes_every_comma(comma):
    words = ["wheat", "and/or", "new york"]
    typed = f"{comma} ".join(words) + comma
    for name in ("must_link", "cannot_link", "seed_words", "anchors"):
        assert getattr(choose_estimator(**{name: [typed]}), name) == [words]
    for name in ("stop_words", "keep_words"):
        assert WordOptions(**{name: [typed]}).arguments()[name] == words
    edit = from_arguments("must-link", [typed], {})
    assert list(edit.words) == words
    assert from_form(edit.to_json() | {"words": typed}) == edit


def test_a_fit_links_words_with_an_arabic_comma_between_them(themery, posts):
    themery("fit posts.csv -k 3 --sweeps 20 --must-link wheat\u060cbarley")
    assert Project.open("posts.themery").model.settings["must_link"] == [["wheat", "barley"]]
