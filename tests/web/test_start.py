"""The Start form, for someone who has only the form."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.themed import themed_frame
from tests.web.serving import go, press, settled
from tests.web.test_mishaps import draft
from tests.web.test_screens import serious_findings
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


def test_from_a_model_s_own_choices_to_its_structure(page, client):
    draft(client)
    page.goto(client.url("/p/posts/setup"))
    page.get_by_text("More kinds").click()
    page.locator("#kind-correlated").click()
    column = page.get_by_label("Column that may change shares")
    column.select_option("desk")
    assert "text" not in column.locator("option").all_inner_texts()
    settled(page)
    assert serious_findings(page) == []
    press(page, "Find the topics")
    go(page, "Structure")
    expect(page.get_by_role("heading", name="Topics that come together")).to_be_visible()
    assert serious_findings(page) == []
    go(page, "Steer")
    expect(page.get_by_text("Suggested edits")).to_have_count(0)


def test_a_tree_says_how_many_topics_it_came_to(client, tmp_path):
    draft(client, themed_frame().with_columns(rating=pl.col("desk").rank("dense")))
    reply = client.act("/p/posts/fit", {"kind": "shlda", "response": "rating", "topics": 2})
    found = Project.open(tmp_path / "posts.themery").model.n_topics
    assert found > 2
    assert reply.json["message"] == f"Found {found} topics."
