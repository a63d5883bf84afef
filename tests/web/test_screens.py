"""Each screen in a real browser: what it leads to, hostile text, and accessibility."""

import threading
from urllib.parse import quote

import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import themery
from tests.bilingual import theme_pairs, themed
from tests.themed import themed_corpus, themed_frame
from tests.web.serving import fitted, go, press, said, serving, settled, topic_of
from themery.edits import AddWord, RenameTopic
from themery.project.intrusion import IntrusionTests

HOSTILE = """</bdi>'"><img src=x onerror=alert(1)><script>alert(2)</script>{0}{{7*7}}"""
SCREENS = {
    "/": False,
    "/p/draft/setup": True,
    "/p/posts/": True,
    "/p/posts/map": True,
    "/p/posts/topics/0": True,
    "/p/posts/documents?q=wheat": True,
    f"/p/posts/document?id={quote(HOSTILE + 'doc001', safe='')}": True,
    "/p/posts/steer": True,
    "/p/news/anchors": False,
    "/p/posts/label": True,
    "/p/posts/review": True,
    "/p/posts/check": True,
    "/p/posts/intrusion?judge=Me": False,
    "/p/posts/size": False,
    "/p/posts/share": True,
    "/p/posts/history": True,
}


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Markup in the ids, the text, a column's name and values, a topic's name and a label."""
    home = tmp_path_factory.mktemp("hostile")
    frame = themed_frame().with_columns(id=HOSTILE + pl.col("id"), text=HOSTILE + pl.col("text"))
    frame = frame.with_columns(desk=HOSTILE[:40] + themed_frame()["desk"]).rename({"desk": HOSTILE})
    project = fitted(home / "posts.themery", themed_corpus(frame))
    project.edit(RenameTopic(0, HOSTILE))
    project.edit(AddWord(0, "tide"))
    for row in range(12):
        project.labels.assign(frame["id"][row], f"{HOSTILE}{row % 3}")
    (home / "draft.themery/uploads/documents").mkdir(parents=True)
    frame.write_csv(home / "draft.themery/uploads/documents/posts.csv")
    anchors = themery.MultilingualAnchors(2, dictionary=theme_pairs("en", "de"), n_jobs=1)
    themery.Project.create(home / "news.themery", themed(), anchors)
    with serving(home) as client:
        yield client


def serious_findings(page, **options):
    found = Axe().run(page, options={"resultTypes": ["violations"], **options}).response
    return [
        (page.url, violation["id"], violation["nodes"][0]["html"])
        for violation in found["violations"]
        if violation["impact"] in ("serious", "critical")
    ]


def test_every_screen_keeps_text_as_text_and_is_accessible(page, hostile):
    page.goto(hostile.address)
    root, findings = page.url.rstrip("/"), []
    assert "token" not in root
    for path, shows_it in SCREENS.items():
        page.goto(root + path)
        settled(page)
        assert page.locator("main .problem:visible").all_inner_texts() == []
        assert page.locator("img[src=x], body script").count() == 0
        assert not shows_it or "<img" in page.locator("main").text_content(), path
        page.emulate_media(color_scheme="light", reduced_motion="reduce")
        findings += serious_findings(page)
        page.emulate_media(color_scheme="dark")
        findings += serious_findings(page, runOnly=["color-contrast"])
    assert findings == []


def test_charts_lead_to_their_documents(page, client, project):
    farm = topic_of(project, "wheat")
    page.goto(client.url("/p/posts/map"))
    page.locator(f".picture a[aria-label^='{farm} ·']").click()
    expect(page.get_by_label(f"Name of topic {farm}")).to_be_visible()
    settled(page)
    page.get_by_label("Relevance").fill("0")
    page.locator("#every").select_option("month")
    expect(page.locator("#trend a")).to_have_count(4)  # March has no document, and so no point.
    page.reload()
    expect(page.get_by_label("Relevance")).to_have_value("0")
    page.get_by_role("link", name="2024-04:").click()
    expect(page.locator(".eyebrow")).to_have_text("29 documents")
    for count in (10, 9):
        go(page, "Next")
        expect(page.locator(".hits > li")).to_have_count(count)

    page.goto(client.url(f"/p/posts/topics/{farm}"))
    page.get_by_role("link", name="farm (34)").click()
    page.locator(".hits .heading").first.click()
    expect(page.locator(".document .tint-0").first).to_have_attribute("data-topic", str(farm))
    expect(page.locator("#similar .heading")).to_contain_text(["farm"] * 5)
    page.keyboard.press("/")
    page.keyboard.type("secretbb\n")
    expect(page.locator(".hits figcaption")).to_contain_text(["doc027"])


def test_the_intrusion_test_is_played_by_number_keys(page, client, project):
    page.goto(client.url("/p/posts/intrusion"))
    page.get_by_label("Your name").fill("Me")
    press(page, "Start")
    for _ in range(3):
        question = page.locator("[data-question]").get_attribute("data-question")
        settled(page)
        words = page.locator(".options bdi").all_inner_texts()
        topics = [topic_of(project, word) for word in words]
        page.keyboard.press(str(1 + topics.index(min(topics, key=topics.count))))
        expect(page.locator(f"[data-question='{question}']")).to_have_count(0)
    expect(page.locator(".facts")).to_contain_text("100%")
    assert IntrusionTests(project).scores().precision == 1


def test_a_dropped_folder_shows_progress_and_can_be_cancelled(
    page, client, project, tmp_path, monkeypatch
):
    def endless(*_, monitor, **__):
        while not threading.Event().wait(0.01):
            monitor.advance("Finding topics", 1, 4)

    (tmp_path / "letters/old").mkdir(parents=True)
    for row, text in enumerate(themed_frame()["text"][:12]):
        (tmp_path / "letters" / ("old" * (row % 2)) / f"{row}.txt").write_text(text)
    page.goto(client.address)
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "letters")
    expect(page.locator(".facts dd").first).to_have_text("12")
    with monkeypatch.context() as patched:
        patched.setattr(themery.Project, "create", endless)
        press(page, "Find the topics")
        expect(page.locator("main .job-stage")).to_contain_text("Finding topics · 25%")
        assert client.get("/p/posts/topics/0").status == 200
        page.reload()
        expect(page.locator("main .job-stage")).to_contain_text("25%")
        press(page, "Cancel")
        said(page, "Stopped")
    press(page, "Find the topics")
    expect(page.locator(".card")).to_have_count(2)
    assert "old/1.txt" in themery.Project.open(tmp_path / "letters.themery").corpus.ids


def test_the_theme_is_remembered(page, client):
    page.goto(client.address)
    press(page, "Light or dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 24, 33)")
