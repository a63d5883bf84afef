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
from themery.web.request import PROJECT, Paging, WebRequest, page

_CARDS_A_PAGE = 48


def _listed(request: WebRequest) -> tuple[list[TopicSummary], Paging]:
    topics = request.shown.topics
    if request.text("order") == "number":
        topics = sorted(topics, key=lambda topic: topic.id)
    elif request.text("order") == "name":
        topics = sorted(topics, key=lambda topic: topic.name.casefold())
    paging = request.paging(len(topics), _CARDS_A_PAGE)
    return topics[paging.rows], paging


def _facts(request: WebRequest) -> dict[str, object]:
    corpus = request.shown.corpus
    codes = request.shown.kept("languages", lambda: list(Recipe.from_json(corpus.recipe).scripts))
    languages = [code for code in codes if code != UNKNOWN]
    structured = bool(offered(request.shown.model, "overview"))
    n_documents = len(input_documents(corpus))
    ledger = input_documents(corpus).ledger
    return {
        "n_documents": n_documents,
        "languages": languages,
        "structured": structured,
        "not_read": summary(ledger) if has_losses(ledger) else "",
    }


@page(f"{PROJECT}/")
def overview(request: WebRequest) -> Response:
    if not request.site.workspace.is_fitted(request.name):
        return RedirectResponse("setup")
    topics, paging = _listed(request)
    model = request.shown.model
    order = "probability" if model.has_pictures else "relevance"
    topics = [replace(each, word_lists=word_lists(model, each.id, by=order)) for each in topics]
    return request.render("overview.html", tab="", topics=topics, paging=paging, **_facts(request))


@page(f"{PROJECT}/parts/sparks", heavy=True)
def sparks(request: WebRequest) -> Response:
    trend, (topics, _) = request.shown.trend(), _listed(request)
    paths = {topic.id: spark_path(trend.of(topic.id)) for topic in topics}
    return request.render(
        "parts/sparks.html", paths=paths, periods=trend.of(topics[0].id)["period"]
    )


@page(f"{PROJECT}/parts/badges", heavy=True)
def badges(request: WebRequest) -> Response:
    return request.render("parts/badges.html", warnings=request.shown.warnings)


@page(f"{PROJECT}/map")
def topic_map(request: WebRequest) -> Response:
    return request.render("overview.html", tab="map", topics=None, **_facts(request))


@page(f"{PROJECT}/structure")
def structure(request: WebRequest) -> Response:
    return request.render("overview.html", tab="structure", topics=None, **_facts(request))


@page(f"{PROJECT}/parts/map", heavy=True)
def map_part(request: WebRequest) -> Response:
    def draw() -> object:
        chart = chart_of(request.shown, "map")
        links = [
            (f"{request.base}/topics/{topic}", f"{topic} · {name} · {percent(share)}")
            for topic, name, share in chart.table.select("topic", "name", "share").iter_rows()
        ]
        return picture(chart, links)

    return request.render("parts/map.html", picture=request.shown.kept("map", draw))
