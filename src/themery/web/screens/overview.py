"""Overview: a card for each topic, and their map."""

from dataclasses import replace

from starlette.responses import RedirectResponse, Response

from themery.analysis.hierarchy import set_aside_note
from themery.core.columns import input_documents
from themery.core.ledger import has_losses, n_documents_read, summary
from themery.text.languages.codes import UNKNOWN
from themery.text.recipe import Recipe
from themery.views.panels import offered
from themery.views.summaries import TopicSummary, spark_path, summarise_topics, word_lists
from themery.views.templating import percent
from themery.web.charts import chart_of, picture
from themery.web.filters import filter_form, filter_of, filtered_model, fits_nothing
from themery.web.request import PROJECT, Paging, WebRequest, page

_CARDS_A_PAGE = 48


def _largest_first(request: WebRequest) -> list[TopicSummary]:
    shown, model = request.shown, filtered_model(request)
    topics = shown.topics if model is shown.model else summarise_topics(model, n_words=0)
    return [topic for topic in topics if topic.id not in shown.set_aside]


def _listed(request: WebRequest) -> tuple[list[TopicSummary], Paging]:
    topics = _largest_first(request)
    if request.text("order") == "number":
        topics = sorted(topics, key=lambda topic: topic.id)
    elif request.text("order") == "name":
        topics = sorted(topics, key=lambda topic: topic.name.casefold())
    paging = request.paging(len(topics), _CARDS_A_PAGE)
    return topics[paging.rows], paging


def facts(request: WebRequest) -> dict[str, object]:
    """What the heading of each of the overview's tabs says."""
    corpus = request.shown.corpus
    codes = request.shown.kept("languages", lambda: list(Recipe.from_json(corpus.recipe).scripts))
    languages = [code for code in codes if code != UNKNOWN]
    structured = bool(offered(request.shown.model, "overview"))
    ledger = input_documents(corpus).ledger
    n_documents = n_documents_read(ledger, len(input_documents(corpus)))
    return {
        "n_documents": n_documents,
        "languages": languages,
        "structured": structured,
        "footnote": set_aside_note(request.shown.model),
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
    values = facts(request) | filter_form(request) | {"largest": _largest_first(request)[0].share}
    return request.render("overview.html", tab="", topics=topics, paging=paging, **values)


@page(f"{PROJECT}/parts/sparks", heavy=True)
def sparks(request: WebRequest) -> Response:
    if fits_nothing(request):
        return request.render("parts/sparks.html", paths={}, periods=None)
    trend = request.shown.trend(chosen=filter_of(request))
    topics, _ = _listed(request)
    paths = {topic.id: spark_path(trend.of(topic.id)) for topic in topics}
    return request.render(
        "parts/sparks.html", paths=paths, periods=trend.of(topics[0].id)["period"]
    )


@page(f"{PROJECT}/parts/badges", heavy=True)
def badges(request: WebRequest) -> Response:
    return request.render("parts/badges.html", warnings=request.shown.warnings)


@page(f"{PROJECT}/map")
def topic_map(request: WebRequest) -> Response:
    return request.render("overview.html", tab="map", topics=None, **facts(request))


@page(f"{PROJECT}/structure")
def structure(request: WebRequest) -> Response:
    return request.render("overview.html", tab="structure", topics=None, **facts(request))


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
