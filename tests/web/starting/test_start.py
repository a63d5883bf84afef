"""The Start form, for someone who has only the form."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.themed import themed_frame
from tests.web.serving import go, press, settled
from tests.web.test_mishaps import draft, put
from tests.web.test_screens import serious_findings
from themery import Project
from themery.cli import run
from themery.views.methods import describe_methods
from themery.web.fields import FIELDS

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
        ({"kind": "images"}, "no pictures"),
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


def test_every_field_that_a_message_can_name_is_in_the_form(client):
    draft(client)
    put(client, "documents", "more.csv", b"text\nwheat\n")  # A folder has one more field.
    form = client.get("/p/posts/parts/setup").text
    assert [name for name, field in FIELDS.items() if f">{field.label}<" not in form] == ["by"]


def test_several_languages_start_from_the_command_line_s_model(client, tmp_path):
    frame = themed_frame()
    frame = frame.with_columns(language=pl.Series(["en", "de"] * (frame.height // 2)))
    draft(client, frame)
    form = client.get("/p/posts/parts/setup?language_column=language").text
    assert form.index("kind-multilingual") < form.index("More kinds")
    frame.write_csv(tmp_path / "typed.csv")
    flags = ["-k", "3", "--language-column", "language", "-o", str(tmp_path / "typed")]
    assert run(["fit", str(tmp_path / "typed.csv"), *flags]) == 0
    chosen = re.search(r'name="kind" value="([a-z-]+)"[^>]* checked', form)[1]
    assert chosen == Project.open(tmp_path / "typed").model.kind
    notes = client.act("/p/posts/fit", {"topics": 3, "language_column": "language"}).json["notes"]
    assert any("the model “Across languages”" in note for note in notes)


def test_the_form_s_choices_reach_the_project(client, tmp_path):
    draft(client)
    values = {"keep_words": "wheat", "max_share": "0.9"}
    assert client.act("/p/posts/fit", values).status == 200
    methods = describe_methods(Project.open(tmp_path / "posts.themery"))
    assert "was chosen automatically" in methods.paragraph
    assert "Finer: " in client.get("/p/posts/size").text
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
    expect(page.get_by_role("heading", name="Suggested edits")).to_be_visible()
    expect(page.locator(".suggestions li").first).to_be_visible()


def test_a_tree_says_how_many_topics_it_came_to(client, tmp_path):
    draft(client, themed_frame().with_columns(rating=pl.col("desk").rank("dense")))
    reply = client.act("/p/posts/fit", {"kind": "shlda", "response": "rating", "topics": 2})
    found = Project.open(tmp_path / "posts.themery").model.n_topics
    assert found > 2
    assert reply.json["message"] == f"Found {found} topics."
