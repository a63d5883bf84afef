"""Gestures do what they say, and the screens say what happened."""

import runpy
import sys

import polars as pl
from playwright.sync_api import expect

import themery
from tests.web.serving import fitted, press, said, topic_of
from tests.web.tabs import in_force
from themery.edits import MergeTopics, RenameTopic
from themery.project.intrusion import IntrusionTests
from themery.project.judging import check_stability


def audited(project, wrong=()):
    """Label random documents by their main topics, but for the answers at these places."""
    mains = dict(zip(project.corpus.ids, project.model.main_topics.tolist(), strict=True))
    documents = []
    for place in range(12):
        documents.append(document := project.labels.audit().document)
        project.labels.assign(document, "Odd" if place in wrong else f"T{mains[document]}")
    return documents


def test_an_anchors_effect_is_shown_before_update_on_a_phone(bench):
    project = bench.project("anchors")
    stranger = project.model.top_words(1, 5)[-1]
    page = bench.tab("anchors")
    page.set_viewport_size({"width": 375, "height": 700})
    page.get_by_label("Add an anchor to topic 0").fill(stranger)
    page.keyboard.press("Enter")
    expect(page.locator("#preview-0")).to_contain_text(stranger)
    promised = page.locator("#preview-0 .word").all_inner_texts()
    assert in_force(project) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    press(page, "Update")
    said(page, f"Anchor topic 0 “{project.model.name(0)}”")
    expect(page.locator("[data-topic='0'] .sides .chips .word")).to_have_text(promised)
    expect(page.locator("#preview-0")).to_be_hidden()


def test_typed_words_are_removed_listed_and_brought_back(bench):
    project = bench.project()
    first, second = project.model.top_words(0, 2)
    page = bench.tab("steer")
    press(page, "Remove words…")
    page.get_by_label("Words to remove").fill(f"{first}, zzzz")
    press(page, "Remove")
    expect(page.locator("#stop-words .problem")).to_contain_text("zzzz")
    assert in_force(project) == []
    page.get_by_label("Words to remove").fill(f"{first.upper()}, {second}")
    press(page, "Remove")
    expect(page.locator("#removed li")).to_have_count(2)
    press(page, f"Bring back {first}")
    expect(page.locator("#removed li bdi")).to_have_text([second])
    assert topic_of(project, first) == 0


def test_history_keeps_the_names_and_old_scores_say_that_they_are_old(project, client):
    check_stability(project, 1)
    tests = IntrusionTests(project)
    tests.answer(tests.next_question("Me").id, "Me", 0)
    assert "have changed since" not in client.get("/p/posts/parts/scores").text
    for edit in (RenameTopic(0, "Sea"), RenameTopic(1, "Land"), MergeTopics(0, 1)):
        project.edit(edit)
    assert "Merge topic 1 “Land” into topic 0 “Sea”" in client.get("/p/posts/history").text
    scores = client.get("/p/posts/parts/scores").text
    assert "changed since the last test" in scores and "Found again" not in scores
    assert "changed since the last intruder test" in scores
    client.act("/p/posts/stability")
    assert "Found again" in client.get("/p/posts/parts/scores").text


def test_a_random_check_counts_and_shows_its_misses(project, client):
    documents = audited(project, wrong=[4])
    progress = project.labels.progress()
    assert documents[4] in [miss.document for miss in progress.misses]
    right = 12 - len(progress.misses)
    text = client.get("/p/posts/label?audit=1").text
    assert f"{right} of 12 were predicted right" in text
    assert "You said <b><bdi>Odd" in text


def test_a_script_repeats_feedback_with_the_labels_of_the_time(project, tmp_path, monkeypatch):
    documents = audited(project)
    project.labels.feed_back(50)
    project.labels.assign(documents[0], "Later")
    project.labels.feed_back()
    project.labels.delete("Later")
    (tmp_path / "script.py").write_text(project.script(), encoding="utf-8")
    monkeypatch.setattr(sys, "argv", ["script.py", str(tmp_path / "again")])
    runpy.run_path(str(tmp_path / "script.py"))
    again = themery.Project.open(tmp_path / "again")
    assert again.revision == 3
    assert (again.model.word_weights == project.model.word_weights).all()


def test_scored_documents_get_labels(project, client):
    audited(project)
    words = " ".join(project.model.top_words(0, 5))
    client.send("PUT", "/p/posts/upload?batch=new-1&name=new.txt", words.encode())
    reply = client.act("/p/posts/new-documents", {"batch": "new-1", "format": ".csv"})
    assert pl.read_csv(client.get(reply.json["download"]).body)["predicted_label"][0] == "T0"


def test_a_search_finds_ids_and_keeps_its_group(client, tmp_path):
    texts = ["ship sail harbour tide", "wheat barley farm plough"] * 30
    ids = [f"Letter-{row:02}.txt" for row in range(60)]
    frame = pl.DataFrame({"id": ids, "text": texts, "side": ["A"] * 10 + ["B"] * 50})
    fitted(tmp_path / "posts.themery", themery.read(frame, text="text", id="id"), 2)
    assert "document?id=Letter-07.txt" in client.get("/p/posts/documents?q=letter-07").text
    assert "30 documents" in client.get("/p/posts/documents?q=ship").text
    within = client.get("/p/posts/documents?q=ship&by=side&group=A").text
    assert "5 documents" in within
    assert 'name="group" value="A"' in within.partition('role="search"')[2].partition("</form>")[0]
