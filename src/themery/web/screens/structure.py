"""Structure: the panels that a model's parts bring, for the whole model and for one topic."""

from starlette.responses import Response

from themery.core.errors import UnknownError
from themery.views.charts.base import Chart
from themery.views.panels import Panel, View, panels_of
from themery.web.charts import picture
from themery.web.request import PROJECT, WebRequest, page


def _panels(request: WebRequest, topic: int | None) -> list[Panel]:
    shown, asked = request.shown, request.text("asked")
    view = View(
        shown.model, shown.corpus, link=request.base + "/topics/{}", asked=asked, unit=request.unit
    )
    return shown.kept(("panels", topic, asked, request.unit), lambda: panels_of(view, topic))


def panel_chart(request: WebRequest, name: str, topic: int | None) -> Chart:
    """The chart of the panel with this name."""
    for panel in _panels(request, topic):
        if panel.name == name and panel.chart:
            return panel.chart
    raise UnknownError(f"This model has no chart {name!r}.")


@page(f"{PROJECT}/parts/panels", heavy=True)
@page(PROJECT + "/topics/{topic:int}/parts/panels", heavy=True)
def panels(request: WebRequest) -> Response:
    shown = request.shown
    topic = request.topic() if "topic" in request.http.path_params else None

    def drawn(panel: Panel) -> object:
        links = [
            (f"{request.base}/topics/{each}", f"{each} · {shown.model.name(each)}")
            for each in panel.linked_topics
        ]
        return panel.chart and picture(panel.chart, links)

    found = _panels(request, topic)
    key = ("panel pictures", topic, request.text("asked"), request.unit)
    pictures = shown.kept(key, lambda: list(map(drawn, found)))
    # A topic's own page has the choice of unit already.
    has_effects = topic is None and any(panel.name.startswith("effects") for panel in found)
    paired = zip(found, pictures, strict=True)
    findings = [panel.finding for panel in found if panel.finding]
    return request.render(
        "parts/panels.html", panels=paired, findings=findings, topic=topic, has_effects=has_effects
    )
