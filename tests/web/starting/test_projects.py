"""The cards of the Start screen, and the form of a new project."""

import pytest
from playwright.sync_api import expect

import themery
from tests.themed import themed_corpus
from tests.web.serving import fitted, press, said, settled
from themery.edits import StopWord
from themery.web.workspace import identity_of

TEXTS = ["ship sail harbour tide wave", "wheat barley farm plough harvest"] * 30


def card(path):
    return {"project": path.stem, "identity": identity_of(path)}


def test_a_project_is_renamed_and_deleted_from_its_card(project, client, page, tmp_path):
    (project.path / "notes.txt").write_text("Mine")
    page.goto(client.url("/"))
    expect(page.locator(".projects")).to_contain_text("3 topics")
    page.get_by_label("Actions for posts").click()
    press(page, "Rename…")
    page.get_by_label("Name", exact=True).fill("My study")
    press(page, "Rename")
    said(page, "now called “My-study”")
    renamed = tmp_path / "My-study.themery"
    assert themery.Project.open(renamed).model.n_topics == 3
    page.get_by_label("Actions for My-study").click()
    press(page, "Delete…")
    expect(page.locator("#delete-project")).to_contain_text("“My-study” is deleted")
    press(page, "Delete for good")
    said(page, "Deleted “My-study”")
    assert [path.name for path in renamed.iterdir()] == ["notes.txt"]
    expect(page.locator(".projects li")).to_have_count(0)


def test_an_old_card_or_a_taken_name_changes_nothing(project, client, tmp_path):
    old = card(project.path)
    fitted(tmp_path / "other.themery")
    assert "already" in client.act("/rename-project", old | {"to": "other"}).json["message"]
    themery.Project.create(project.path, themed_corpus(), themery.LDA(2), overwrite=True)
    assert client.act("/delete-project", old).status == 409
    assert themery.Project.open(project.path).model.n_topics == 2


@pytest.mark.filterwarnings("ignore")
def test_a_refit_keeps_the_labels_and_the_removed_words(client, page, tmp_path):
    project = fitted(tmp_path / "posts.themery", themery.read(TEXTS, phrases=False), 2)
    project.edit(StopWord("tide"))
    first, second = project.corpus.ids[:2]
    project.labels.assign(first, "Sea")
    project.labels.assign(second, "Land")
    page.goto(client.url("/"))
    page.get_by_label("Actions for posts").click()
    press(page, "Fit again with other choices…")
    expect(page.get_by_label("Words to leave out")).to_have_value("tide")
    page.get_by_label("Number of topics").fill("3")
    press(page, "Find the topics")
    said(page, "Kept your labels for 2 documents")
    again = themery.Project.open(tmp_path / "posts-2.themery")
    assert again.model.n_topics == 3
    assert again.labels.table()["label"].to_list() == ["Sea", "Land"] * 30


def test_the_next_file_replaces_one_that_cannot_be_read(client, page, tmp_path):
    page.goto(client.url("/"))
    wrong = {"name": "posts.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2\n"}
    page.get_by_label("Choose files").set_input_files(wrong)
    expect(page.locator("#setup .problem").first).to_be_visible()
    right = wrong | {"buffer": "\n".join(["text", *TEXTS]).encode()}
    page.get_by_label("Choose another").set_input_files(right)
    expect(page.locator("#setup .facts")).to_contain_text("60")
    settled(page)
    assert [path.name for path in tmp_path.glob("*.themery")] == ["posts.themery"]


def test_reading_for_meaning_is_one_choice(client, page, tmp_path, monkeypatch):
    class Letters:
        def encode(self, texts):
            return [[text.count(letter) for letter in "aeiou"] for text in texts]

    monkeypatch.setattr("themery.encoders.corpora.default_for", lambda _: Letters())
    page.goto(client.url("/"))
    rows = "\n".join(["text", *TEXTS]).encode()
    file = {"name": "posts.csv", "mimeType": "text/csv", "buffer": rows}
    page.get_by_label("Choose files").set_input_files(file)
    page.get_by_label("Read the documents by").select_option("auto")
    press(page, "Find the topics")
    expect(page.locator(".card").first).to_be_visible()
    assert themery.Project.open(tmp_path / "posts.themery").corpus.vectors.shape == (60, 5)
