"""Topic: its words, its documents, and where it is found."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from themery.analysis.documents import Quoted, best_rows, quote_rows
from themery.analysis.similarity import related_topics
from themery.analysis.statistics.trends import PERIODS, date_column
from themery.core.messages import counted
from themery.views.panels import offered
from themery.views.summaries import summarise_topics
from themery.views.templating import percent
from themery.web.charts import chart_of, picture
from themery.web.filters import filter_form, filter_of, filtered_model, fits_nothing, query_of
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens.documents import with_headings
from themery.web.session import NamedTopic
from themery.web.words import top_words

_TOPIC = PROJECT + "/topics/{topic:int}"
_WORDS = 20
_QUOTES = 5
_RELATED = 4
_LEADING_GROUPS, _GROUPS_A_PAGE = 8, 40


def _words(request: WebRequest) -> dict[str, Any]:
    weight = min(request.number("frequency", 100), 100)
    model = request.shown.model
    n_words = _WORDS // 2 if model.languages else _WORDS
    lists = top_words(model, request.topic(), n_words, weight / 100)
    return {"word_lists": lists, "frequency": weight}


def _documents_at(request: WebRequest, topic: int, **point: Any) -> str:
    """The address of the topic's documents that fit the filter, and a period or group if given."""
    query = query_of(replace(filter_of(request), topic=topic, **point))
    unit = f"&{urlencode({'unit': request.unit})}" if request.text("unit") else ""
    return f"{request.base}/documents?{query}{unit}"


@page(_TOPIC)
def topic_page(request: WebRequest) -> Response:
    shown, topic = request.shown, request.topic()
    if not shown.caught_up.is_set():
        named = NamedTopic(topic, shown.model.name(topic))
        return request.render("topic_words.html", topic=named, **_words(request))
    place = next(place for place, summary in enumerate(shown.topics) if summary.id == topic)
    chosen, model = filter_of(request), filtered_model(request)
    summaries = shown.topics if model is shown.model else summarise_topics(model, n_words=0)

    def quote() -> list[Quoted]:
        rows = best_rows(shown.model, shown.corpus, topic, _QUOTES, shown.rows_of(chosen))
        return quote_rows(shown.model, shown.corpus, rows, [topic] * len(rows))

    quoted = shown.kept(("quotes", topic, chosen), quote)
    columns = dict.fromkeys([*shown.group_columns, *shown.columns])
    return request.render(
        "topic.html",
        topic=next(summary for summary in summaries if summary.id == topic),
        documents=_documents_at(request, topic),
        place=place,
        hits=with_headings(shown, quoted),
        has_panels=bool(offered(shown.model, "of_topic")),
        periods=PERIODS,
        columns=[name for name in columns if name != date_column(shown.corpus)],
        by=request.text("across") or next(iter(shown.group_columns), ""),
        **_words(request),
        **filter_form(request),
    )


@page(f"{_TOPIC}/parts/words")
def words(request: WebRequest) -> Response:
    return request.render("parts/words.html", **_words(request))


@page(f"{_TOPIC}/parts/cautions", heavy=True)
def cautions(request: WebRequest) -> Response:
    return request.render("parts/cautions.html", warnings=request.shown.warnings[request.topic()])


@page(f"{_TOPIC}/parts/related")
def related(request: WebRequest) -> Response:
    shown = request.shown
    found = shown.kept("related", lambda: related_topics(shown.model, _RELATED))
    return request.render("parts/related.html", related=found[request.topic()])


@page(f"{_TOPIC}/parts/trend", heavy=True)
def trend(request: WebRequest) -> Response:
    shown = request.shown
    topic = request.topic()
    period = request.text("every") or None

    if fits_nothing(request):
        return request.render("parts/nothing_fits.html")
    chosen = filter_of(request)

    def draw() -> object:
        chart = chart_of(shown, "trends", topic, period, unit=request.unit, chosen=chosen)
        points = chart.table.drop_nulls("share").select("period", "share", "documents")
        links = [
            (
                _documents_at(request, topic, period=name),
                f"{name}: {percent(share)} of {counted(count, 'document')}",
            )
            for name, share, count in points.iter_rows()
        ]
        return picture(chart, links)

    drawn = shown.kept(("trend chart", topic, period, request.text("unit"), chosen), draw)
    found = shown.trend(period, request.unit, chosen=chosen)
    values = {"picture": drawn, "trend": found, "topic": topic, "filter": query_of(chosen)}
    return request.render("parts/trend.html", **values)


@page(f"{_TOPIC}/parts/groups", heavy=True)
def groups(request: WebRequest) -> Response:
    from themery.views.report import leading_groups

    shown, topic = request.shown, request.topic()
    if not (by := request.text("across") or next(iter(shown.group_columns), "")):
        return request.render("parts/groups.html", rows=None)
    if fits_nothing(request):
        return request.render("parts/nothing_fits.html")
    chosen = filter_of(request)
    grouped = shown.groups(by, request.unit, chosen=chosen)
    every = grouped.of(topic).drop_nulls("share").sort("share", descending=True)
    paging = request.paging(every.height, _GROUPS_A_PAGE) if request.text("page") else None
    rows = every[paging.rows] if paging else leading_groups(grouped, topic, _LEADING_GROUPS)
    values = {"rows": rows, "total": every.height, "paging": paging, "topic": topic, "by": by}
    links = [_documents_at(request, topic, by=by, group=group) for group in rows["group"]]
    values |= {"links": links, "filter": query_of(chosen)}
    return request.render("parts/groups.html", note=grouped.note, **values)
