"""The Start form, for someone who has only the form."""

import re

import pytest

from tests.themed import themed_frame
from tests.web.test_mishaps import draft
from themery import Project
from themery.views.methods import describe_methods
from themery.web.wording import FIELDS, reworded

JARGON = r"--[a-z]|Python|\w=|[a-z]_[a-z]"


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"kind": "supervised"}, "“Column to predict”"),
        ({"kind": "shlda"}, "“Column to predict”"),
        ({"kind": "shlda", "response": "desk"}, "the model “Supervised”"),
        ({"kind": "dynamic"}, "“Dates or years”"),
        ({"kind": "multilingual"}, "“Language column”"),
        ({"kind": "multilingual-anchors"}, "“Language column”"),
        ({"kind": "dynamic", "time": "desk"}, "choose another column"),
        ({"kind": "images"}, "or choose another model"),
        ({"topics": 0}, "number of topics"),
        ({"min_docs": 9999}, "“Fewest documents for a word”"),
        ({"max_share": "half"}, "“Largest share of documents for a word”"),
    ],
)
def test_a_missing_choice_is_named_as_the_form_names_it(client, values, words):
    draft(client, themed_frame().drop("day"))
    message = client.act("/p/posts/fit", values).json["message"]
    assert words in message
    assert not re.search(JARGON, message), message


def test_every_field_that_a_message_names_is_in_the_form(client):
    draft(client)
    kinds = ("multilingual", "supervised", "correlated", "dynamic")
    forms = "".join(client.get(f"/p/posts/parts/setup?kind={kind}").text for kind in kinds)
    assert [label for label in FIELDS.values() if f">{label}<" not in forms] == ["Group by"]


def test_the_user_s_own_words_are_not_reworded():
    message = "The document's column 'min_docs --text' is blank. Name another with --text."
    assert reworded(message) == message.removesuffix("--text.") + "“Text”."


def test_the_form_s_choices_reach_the_project(client, tmp_path):
    draft(client)
    values = {"choose_topics": "on", "keep_words": "wheat", "max_share": "0.9"}
    assert client.act("/p/posts/fit", values).status == 200
    methods = describe_methods(Project.open(tmp_path / "posts.themery"))
    assert "was chosen automatically" in methods.paragraph
    assert {("max_share", "0.9"), ("English: always kept", "1: wheat")} <= {*methods.word_settings}
