import numpy as np
import pytest
from playwright.sync_api import expect

import themery
from tests.correlated import drawn, found_as, linked, overlapping_topics
from tests.web.serving import settled
from themery.views.panels import View, panels_of

TOPICS = overlapping_topics(6)
SIDES = np.array(["plain", "plain", "<b>bold</b>"] * 200)


@pytest.fixture(scope="module")
def corpus():
    means = np.outer(SIDES != "plain", [0, 0, 1.5, 0, 0, 0])
    columns = {"side": SIDES, "region": [f"region {row % 10}" for row in range(600)]}
    return drawn(TOPICS, means, linked(6, [(0, 5)], 0.9), 100, metadata=columns)[0]


def test_the_graph_leads_to_a_topic_with_its_companions_and_effects(corpus, client, page, tmp_path):
    estimator = themery.CorrelatedTopics(6, covariates=["side"], n_jobs=1)
    model = themery.Project.create(tmp_path / "posts.themery", corpus, estimator).model
    ids = found_as(model, TOPICS)
    page.goto(client.url("/p/posts/"))
    page.get_by_role("link", name="Structure").click()
    expect(page.locator("#panel-effects-1 h2")).to_contain_text("<b>bold</b> vs plain")
    settled(page)
    expect(page.locator("#findings p").first).to_contain_text(
        f"Documents whose side is “<b>bold</b>” say more about “{model.name(ids[2])}”"
    )
    assert page.locator("#panel-effects-1 svg a").first.get_attribute("href").endswith(f"/{ids[2]}")
    page.locator(f"#panel-sparse-graph svg a[href$='/{ids[0]}'] path").dispatch_event("click")
    expect(page.locator("#panel-companions tbody tr").first).to_contain_text(model.name(ids[5]))
    expect(page.locator("#panel-effects .picture")).to_contain_text("<b>bold</b> vs plain")


def test_many_levels_share_a_panel_and_private_views_name_none(corpus):
    model = themery.CorrelatedTopics(6, covariates=["side", "region"], n_jobs=1).fit(corpus).model_
    effects = [panel for panel in panels_of(View(model)) if panel.name.startswith("effects")]
    assert [panel.chart.table.height for panel in effects] == [6, 30]
    assert "30 clearest of 54" in effects[1].guide
    assert effects[1].finding.startswith("No topic differs clearly with region.")
    private = View(model, corpus, with_text=False)
    names = [panel.name for topic in (None, 0) for panel in panels_of(private, topic)]
    assert names == ["sparse-graph", "companions"]
    assert "Topics that come together" in model._repr_html_()


def test_blanks_are_a_group_but_never_the_baseline():
    sides = [None, " ", "", "left", "left", "right"] * 100
    means = np.outer([side not in ("left", "right") for side in sides], [0, 0, 1.5, 0, 0, 0])
    gappy = drawn(TOPICS, means, np.eye(6), 100, metadata={"side": sides})[0]
    model = themery.CorrelatedTopics(6, covariates=["side"], n_jobs=1).fit(gappy).model_
    raised = model.name(found_as(model, TOPICS)[2])
    assert panels_of(View(model))[0].finding.startswith(
        f"Documents whose side is “(blank)” say more about “{raised}” than those where it is “left”"
    )
