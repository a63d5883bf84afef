import re
from html import unescape

import numpy as np
import pytest
from playwright.sync_api import expect

import themery
from tests.drawn import SMALL, drawn, drawn_folder
from tests.web.serving import go, press, settled
from themery.images.appearance import patch_of
from themery.views import picture_sheet
from themery.views.report import ReportOptions, report_html

_ALL_DRAWN = "images => images.length > 0 && images.every(each => each.naturalWidth > 0)"


def project_of(tmp_path, captions):
    drawn_folder(tmp_path / "photos", 30, captions=captions)
    images = themery.ImageTopics(6, **SMALL, max_sweeps=100, n_jobs=1)
    return themery.Project.create(tmp_path / "p.themery", images.read(tmp_path / "photos"), images)


def test_from_a_dropped_folder_to_a_picture_and_its_annotation(page, client, tmp_path):
    parts = drawn_folder(tmp_path / "photos", 16, size=128)
    page.goto(client.address)
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "photos")
    expect(page.get_by_text("Read 16 pictures, 16 with a caption.")).to_be_visible()
    page.get_by_label("Number of topics").fill("5")
    press(page, "Find the topics")
    expect(page.locator(".card")).to_have_count(5)
    assert page.eval_on_selector_all(".card .patch", _ALL_DRAWN)
    go(page, "Structure")
    assert page.eval_on_selector_all(".gallery img", _ALL_DRAWN)
    name = page.locator(".gallery img").first.get_attribute("title")
    page.locator(".gallery a").first.click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    settled(page)
    assert page.eval_on_selector_all(".painted img", _ALL_DRAWN)
    expect(page.locator(".painted rect").first).to_be_visible()
    assert set(parts[name]) <= set(page.locator("#text .words li").all_inner_texts())


@pytest.mark.parametrize("captions", [True, False])
def test_every_screen_opens(client, tmp_path, captions):
    project_of(tmp_path, captions)
    waiting, seen = ["/p/p/", "/p/p/documents?q=dots"], set()
    while waiting:
        address = waiting.pop()
        if (shape := re.sub(r"\d+|=[^&]*", "", address)) in seen:
            continue
        seen.add(shape)
        reply = client.get(address)
        assert reply.status < 400 or "do not apply to pictures" in reply.text, address
        links = re.findall(r'href="([^"#]*/p/p/[^"#]*)"', reply.text)
        waiting += [f"{part}?{address.partition('?')[2]}" for part in client.parts(reply)]
        waiting += map(unescape, links)
    assert len(seen) > 20
    assert "image/jpeg" in client.get("/p/p/label").text


def test_a_report_without_text_has_patches_but_no_pictures(tmp_path):
    project = project_of(tmp_path, True)
    whole, private = (report_html(project, ReportOptions(with_text=t)) for t in (True, False))
    for shown in ("image/jpeg", "p0-", "Some "):
        assert shown in whole and shown not in private
    assert "image/png" in private and "correspondence LDA" in private


def test_a_notebook_shows_patches_and_pictures(tmp_path):
    project = project_of(tmp_path, True)
    assert "image/png" in project.model._repr_html_()
    assert project.corpus._repr_html_().count("image/jpeg") == 5
    sheet = picture_sheet(project.model, project.corpus, [0, 1], n=3)._repr_html_()
    assert sheet.count("image/jpeg") == 6


def test_a_report_without_text_has_nothing_of_one_picture_alone(tmp_path):
    pictures, tags = drawn(30)
    pictures[3] = np.full_like(pictures[3], (0, 255, 255))
    tags[3] = ["Ann Lee at home"]
    images = themery.ImageTopics(8, **SMALL, max_sweeps=100, n_jobs=1)
    project = themery.Project.create(tmp_path / "p", images.read(pictures, tags), images)
    patch = patch_of(project.model, project.corpus.tokens(3)[0])
    whole, private = (report_html(project, ReportOptions(with_text=t)) for t in (True, False))
    for shown in ("ann lee", patch):
        assert shown in whole and shown not in private
    assert "stripes" in private and "image/png" in private
