from playwright.sync_api import expect

from tests.streams import NEW, stream_of, topic_with
from tests.web.serving import settled
from themery import Corpus, Project, StreamingLDA

WORD = "<b>quinoa</b>"


def test_a_rising_word_is_shown_as_text_and_leads_to_its_topic(client, page, tmp_path):
    rows = [[WORD if word == NEW else word for word in row] for row in stream_of(700, 580)]
    estimator = StreamingLDA(4, batch_size=20, warm_up=100, shuffle=False, n_jobs=1)
    model = Project.create(tmp_path / "feed.themery", Corpus.from_tokens(rows), estimator).model
    page.goto(client.url("/p/feed/"))
    page.get_by_role("link", name="Structure").click()
    expect(page.locator("#panel-rising .words bdi")).to_have_text([WORD])
    settled(page)
    page.locator("#panel-rising tbody a").click()
    expect(page.locator("#panel-risen .words bdi")).to_have_text([WORD])
    assert page.url.endswith(f"/{topic_with(model, WORD)}")
    assert "Rising words" in model._repr_html_()
