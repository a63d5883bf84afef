"""Overview: a card for each topic, and their map."""

from dataclasses import replace

from starlette.responses import RedirectResponse, Response

from themery.core.columns import input_documents
from themery.core.ledger import has_losses, summary
from themery.text.languages.codes import UNKNOWN
from themery.text.recipe import Recipe
from themery.views.panels import offered
from themery.views.summaries import TopicSummary, spark_path, word_lists
from themery.views.templating import percent
from themery.web.charts import chart_of, picture
from themery.web.request import PROJECT, Paging, Visit, page

_CARDS_A_PAGE = 48


def _listed(visit: Visit) -> tuple[list[TopicSummary], Paging]:
    topics = visit.shown.topics
    if visit.text("order") == "number":
        topics = sorted(topics, key=lambda topic: topic.id)
    elif visit.text("order") == "name":
        topics = sorted(topics, key=lambda topic: topic.name.casefold())
    paging = visit.paging(len(topics), _CARDS_A_PAGE)
    return topics[paging.rows], paging


def _facts(visit: Visit) -> dict[str, object]:
    corpus = visit.shown.corpus
    codes = visit.shown.kept("languages", lambda: list(Recipe.from_json(corpus.recipe).scripts))
    languages = [code for code in codes if code != UNKNOWN]
    structured = bool(offered(visit.shown.model, "overview"))
    n_documents = len(input_documents(corpus))
    ledger = input_documents(corpus).ledger
    return {
        "n_documents": n_documents,
        "languages": languages,
        "structured": structured,
        "not_read": summary(ledger) if has_losses(ledger) else "",
    }


@page(f"{PROJECT}/")
def overview(visit: Visit) -> Response:
    if not visit.site.workspace.is_fitted(visit.name):
        return RedirectResponse("setup")
    topics, paging = _listed(visit)
    topics = [replace(each, word_lists=word_lists(visit.shown.model, each.id)) for each in topics]
    return visit.render("overview.html", tab="", topics=topics, paging=paging, **_facts(visit))


@page(f"{PROJECT}/parts/sparks", heavy=True)
def sparks(visit: Visit) -> Response:
    trend, (topics, _) = visit.shown.trend(), _listed(visit)
    paths = {topic.id: spark_path(trend.of(topic.id)) for topic in topics}
    return visit.render("parts/sparks.html", paths=paths, periods=trend.of(topics[0].id)["period"])


@page(f"{PROJECT}/parts/badges", heavy=True)
def badges(visit: Visit) -> Response:
    return visit.render("parts/badges.html", warnings=visit.shown.warnings)


@page(f"{PROJECT}/map")
def topic_map(visit: Visit) -> Response:
    return visit.render("overview.html", tab="map", topics=None, **_facts(visit))


@page(f"{PROJECT}/structure")
def structure(visit: Visit) -> Response:
    return visit.render("overview.html", tab="structure", topics=None, **_facts(visit))


@page(f"{PROJECT}/parts/map", heavy=True)
def map_part(visit: Visit) -> Response:
    def draw() -> object:
        chart = chart_of(visit.shown, "map")
        links = [
            (f"{visit.base}/topics/{topic}", f"{topic} · {name} · {percent(share)}")
            for topic, name, share in chart.table.select("topic", "name", "share").iter_rows()
        ]
        return picture(chart, links)

    return visit.render("parts/map.html", picture=visit.shown.kept("map", draw))
