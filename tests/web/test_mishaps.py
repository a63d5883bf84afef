"""Tabs left behind, uploads cut short, and projects that change under the workbench."""

import sys

import polars as pl
import pytest
from playwright.sync_api import expect

import themery
from tests.bilingual import theme_pairs, theme_rows
from tests.browser import watched_page
from tests.themed import themed_corpus, themed_frame
from tests.web.serving import said, serving, settled
from themery.cli.app import run
from themery.core.advice import Advice, Message, Setting
from themery.edits import RenameTopic
from themery.models.registry import DEFAULT_TOPICS
from themery.project.fit import DEFAULT_KIND
from themery.views.summaries import summarise_topics
from themery.web.jobs import Job, Outcome

FRESH = "id,text\nfresh,Wheat and barley at harvest\nblank,\n"


def put(client, batch, name, body):
    return client.send("PUT", f"/p/posts/upload?batch={batch}&name={name}", body)


def draft(client, frame=None):
    client.act("/new", {"name": "posts.csv", "files": 1})
    put(
        client,
        "documents",
        "posts.csv",
        (themed_frame() if frame is None else frame).write_csv().encode(),
    )


def add(client, revision):
    return client.act("/p/posts/add-documents", {"batch": "new-1"}, revision)


def refit_script(client, tmp_path, monkeypatch):
    """The script of a refit, which exits with an error unless it rebuilds the same model."""
    assert client.act("/p/posts/refit", {"topics": 2}).status == 200
    script = themery.Project.open(tmp_path / "posts-2-topics.themery").script()
    monkeypatch.setattr(sys, "argv", ["script", str(tmp_path / "again")])
    exec(script, {})
    return script


@pytest.mark.parametrize("undone", [False, True])
def test_a_refit_s_script_has_the_added_documents(client, tmp_path, monkeypatch, undone):
    draft(client)
    client.act("/p/posts/fit", {"topics": 3})
    put(client, "new-1", "a.csv", FRESH)
    assert add(client, client.revision("posts")).status == 200
    if undone:
        client.act("/p/posts/move", {"to": 1}, client.revision("posts"))
    assert ("posts.csv" in refit_script(client, tmp_path, monkeypatch)) == undone


def test_a_refit_s_script_has_the_dictionary(client, tmp_path, monkeypatch):
    draft(client, pl.DataFrame(theme_rows()))
    pairs = pl.DataFrame(theme_pairs("en", "de"), ["en", "de"], orient="row")
    put(client, "dictionaries", "d.csv", pairs.write_csv().encode())
    values = {"topics": 3, "kind": "multilingual", "language_column": "lang"}
    assert "Linked" in " ".join(client.act("/p/posts/fit", values).json["notes"])
    assert "d.csv" not in refit_script(client, tmp_path, monkeypatch)

    # A tab that still shows the first screen changes nothing.
    assert client.act("/p/posts/drop-dictionaries").status == 400
    assert put(client, "dictionaries", "d.csv", "en,de").status == 400
    assert "fitted already" in client.act("/p/posts/fit", values).json["message"]
    assert pl.read_csv(tmp_path / "posts.themery/uploads/dictionaries/d.csv").equals(pairs)


def test_an_upload_that_was_cut_short_cannot_be_fitted(client):
    client.act("/new", {"name": "posts", "files": 2})
    put(client, "documents", "posts/a.txt", themed_frame()["text"][0])
    assert "Only 1 of the 2 files" in client.get("/p/posts/parts/setup").text
    assert "Only 1 of the 2 files" in client.act("/p/posts/fit").json["message"]
    put(client, "documents", "posts/b.txt", themed_frame()["text"][1])
    assert "Find the topics" in client.get("/p/posts/parts/setup").text


def test_uploads_are_not_read_with_the_folder_above(client, tmp_path):
    (tmp_path / "own.txt").write_text(themed_frame()["text"][0])
    draft(client)
    assert len(themery.read(tmp_path)) == 1
    assert client.act("/p/posts/fit", {"topics": 0}).status == 400
    assert len(themery.read(tmp_path)) == 1


@pytest.mark.parametrize("kind", [DEFAULT_KIND, "lda"])
def test_the_usual_number_of_topics_is_the_command_line_s(client, tmp_path, kind):
    draft(client)
    source, path = (
        tmp_path / "posts.themery/uploads/documents/posts.csv",
        tmp_path / "posts.themery",
    )
    form = client.get(f"/p/posts/parts/setup?kind={kind}").text
    client.act("/p/posts/fit", {"kind": kind, "topics": ""})
    n_topics = themery.load(path).n_topics
    assert run(["fit", str(source), "-o", str(path), "--model", kind, "--overwrite"]) == 0
    assert themery.load(path).n_topics == n_topics < DEFAULT_TOPICS
    offered = "" if kind == DEFAULT_KIND else n_topics  # The default model chooses as it fits.
    assert f'name="topics" min="1" value="{offered}"' in form
    assert source.is_file()


def test_refused_documents_can_be_added_again_and_unused_ones_go(project, tmp_path):
    with serving(tmp_path) as client:
        before = client.revision("posts")
        project.edit(RenameTopic(0, "Elsewhere"))
        for batch in ("new-1", "new-2"):
            put(client, batch, "a.csv", FRESH)
        assert add(client, before).status == 409
        assert "no known word" in " ".join(add(client, client.revision("posts")).json["notes"])
    assert [path.name for path in (project.path / "uploads").iterdir()] == ["new-1"]


def test_a_job_s_warnings_outlast_its_progress_bar():
    advised = Message("It is empty.", Advice("Use {}.", Setting("sheet")))
    job = Job("Polishing", "/polish", result=Outcome("Done", (advised,)))
    for note in ("Compiling for this machine.", "An edit could not be kept."):
        job.note(note)
    assert job.report()[1]["notes"] == ("It is empty. Use “Sheet”.", "An edit could not be kept.")


@pytest.mark.parametrize("path", ["label", "review", "share", "parts/label-overview"])
def test_labels_catch_up_with_a_new_fit(client, project, path):
    client.get("/p/posts/label")
    themery.Project.create(project.path, themed_corpus(), themery.LDA(2), overwrite=True)
    assert client.get(f"/p/posts/{path}").status == 200


def test_a_lapsed_random_check_is_explained(client, project):
    labels, desks = project.labels, dict(themed_frame().select("id", "desk").iter_rows())
    for _ in range(12):
        labels.assign(document := labels.audit().document, desks[document])
    assert "of all the predictions are right" in client.get("/p/posts/label").text
    labels.approve(labels.review("farm", 20)["id"])
    assert "accuracy no longer holds" in client.get("/p/posts/review").text


def test_summaries_can_go_without_words(project):
    short, whole = summarise_topics(project.model, 0), summarise_topics(project.model)
    assert [vars(each) for each in short] == [vars(each) | {"word_lists": []} for each in whole]


def test_a_refused_undo_is_not_offered_again(browser, client, project):
    project.edit(RenameTopic(0, "Mine"))
    with watched_page(browser, expected=["409"]) as page:
        page.goto(client.url("/p/posts/history"))
        project.edit(RenameTopic(1, "Theirs"))
        page.locator("#undo").click()
        said(page, "nothing was undone")
        expect(page.get_by_role("button", name="Make it now")).to_have_count(0)


def test_undo_leaves_labels_that_the_page_has_not_shown(browser, client, project):
    project.labels.add("Mine")
    with watched_page(browser, expected=["409"]) as page:
        page.goto(client.url("/p/posts/review"))
        project.labels.add("Theirs")
        page.locator("#undo").click()
        said(page, "nothing was undone")
        assert project.labels.names == ["Mine", "Theirs"]
        page.locator("#undo").click()
        said(page, "Undone")
    assert project.labels.names == ["Mine"]


def test_a_bad_file_is_called_by_its_own_name(client):
    client.act("/new", {"name": "posts.xlsx"})
    put(client, "documents", "posts.xlsx", b"PK\3\4" + bytes(300))
    assert client.act("/p/posts/fit").json["message"].startswith("'posts.xlsx' cannot be read")


def refit(project):
    """The same ids, for other texts."""
    corpus = themery.read(themed_frame().with_columns(pl.col("text").reverse()))
    return themery.Project.create(project.path, corpus, themery.LDA(3, n_jobs=1), overwrite=True)


def test_a_tab_left_across_a_new_fit_labels_nothing_and_catches_up(browser, client, project):
    project.labels.add("Old")
    with watched_page(browser, expected=["409"]) as page:
        page.goto(client.url("/p/posts/label"))
        settled(page)
        replacement = refit(project)
        page.locator("#label-1").click()
        said(page, "replaced by a new fit")
        assert replacement.labels.history() == []
        expect(page.locator("#label-1")).to_have_count(0)
        expect(page.get_by_role("button", name="Make it now")).to_have_count(0)
        page.get_by_label("New label").fill("New")
        page.keyboard.press("Enter")
        said(page, "as New")
    assert replacement.labels.names == ["New"]


def test_an_edit_for_a_replaced_fit_is_not_offered_again(browser, client, project):
    with watched_page(browser, expected=["409"]) as page:
        page.goto(client.url("/p/posts/steer"))
        settled(page)
        replacement = refit(project)
        page.get_by_label("Name of topic 0").fill("Mine")
        page.keyboard.press("Enter")
        said(page, "replaced by a new fit")
        expect(page.get_by_role("button", name="Make it now")).to_have_count(0)
    assert len(replacement.history()) == 1


def test_a_label_outlasts_an_edit_but_not_its_document(client, project):
    def label(seen):
        values = {"do": "assign", "document": "fresh", "label": "Farm"}
        return client.act("/p/posts/labels", values, seen).status

    project.add(pl.DataFrame({"id": ["fresh"], "text": ["Wheat and barley"]}))
    seen = client.revision("posts")
    project.edit(RenameTopic(0, "Theirs"))
    assert label(seen) == 200
    project.undo()
    project.undo()
    project.add(pl.DataFrame({"id": ["fresh"], "text": ["The mast and the tide"]}))
    assert label(seen) == 409
    assert project.labels.show("fresh").label is None
