"""Moving documents, and mending topics that are one source, in the workbench and the commands."""

import numpy as np
import polars as pl

from tests.web.serving import press, settled
from tests.web.test_mishaps import draft
from tests.web.test_screens import serious_findings
from themery import Project
from themery.analysis.sources import one_source_topics
from themery.cli import run

THEMES = ["wheat barley harvest cattle plough", "harbour vessel cargo anchor sailor"]
OWN = {
    "Peru": "lima andes inca cusco",
    "Chad": "sahel tibesti logone chari",
    "Fiji": "suva nadi kava lautoka",
}


def speeches():
    rng = np.random.default_rng(0)
    countries = list(OWN) * 40
    texts = [
        " ".join([*rng.choice(THEMES[row % 2].split(), 3), *rng.choice(OWN[country].split(), 12)])
        for row, country in enumerate(countries)
    ]
    return pl.DataFrame({"text": texts, "country": countries})


def test_a_fit_warns_of_topics_that_are_countries_but_not_of_chance(tmp_path, capsys):
    frame, path = speeches(), tmp_path / "p"
    for shuffled in (False, True):
        country = frame["country"].shuffle(0) if shuffled else frame["country"]
        frame.with_columns(country).write_csv(tmp_path / "un.csv")
        run(["fit", str(tmp_path / "un.csv"), "-o", str(path), "-k", "3", "--overwrite"])
        assert ("--across country" in capsys.readouterr().err) != shuffled
    run(["edit", str(path), "move-documents", "1", *map(str, Project.open(path).corpus.ids[:3])])
    assert Project.open(path).model.main_topics[:3].tolist() == [1, 1, 1]


def test_the_warning_offers_a_new_fit_and_ticked_documents_move(page, client, tmp_path):
    draft(client, speeches())
    assert client.act("/p/posts/fit", {"topics": 3, "language": "en"}).status == 200
    refused = client.act("/p/posts/move-documents", {"topic": 0}, client.revision("posts"))
    assert "Tick the documents" in refused.text
    page.goto(client.url("/p/posts/documents"))
    ticks = page.locator("[name=documents]")
    chosen = [ticks.nth(number).get_attribute("value") for number in range(2)]
    for number in range(2):
        ticks.nth(number).check()
    page.get_by_label("Move the ticked documents to").select_option("2")
    assert serious_findings(page) == []
    press(page, "Move")
    settled(page)
    project = Project.open(tmp_path / "posts.themery")
    assert {project.model.main_topics[project.corpus.documents.row(id)] for id in chosen} == {2}

    page.goto(client.url("/p/posts/topics/1"))
    press(page, "Do that, as a new project")
    page.wait_for_url("**/posts-3-topics/")
    mended = Project.open(tmp_path / "posts-3-topics.themery")
    assert set(mended.corpus.vocabulary) == set(" ".join(THEMES).split())
    assert one_source_topics(mended.model, mended.corpus) == []
