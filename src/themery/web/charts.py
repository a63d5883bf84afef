"""The report's charts, with marks that lead somewhere."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from markupsafe import Markup

from themery import views
from themery.core.errors import ChartError, SettingError
from themery.project.filters import DocumentFilter
from themery.views.charts.base import Chart
from themery.web.session import NO_FILTER, ShownRevision

_TREND_WIDTH = 620
_REACH = "9"  # The least radius, in pixels, within which a click finds a mark.


def chart_of(
    shown: ShownRevision,
    name: str,
    topic: int | None = None,
    period: str | None = None,
    by: str | None = None,
    unit: str = "auto",
    roll_up: bool = False,
    chosen: DocumentFilter = NO_FILTER,
) -> Chart:
    model, topics = shown.at_level(roll_up), None if topic is None else [topic]
    match name:
        case "topics":
            chart = views.shares_chart(model)
        case "map":
            chart = views.map_chart(model)
        case "documents":
            chart = views.document_map_chart(model, shown.corpus, by, shown.document_map)
        case "words" if topic is not None:
            chart = views.words_chart(model, topic)
        case "trends":
            trend = shown.trend(period, unit, roll_up, chosen)
            chart = views.trend_chart(model, trend, topics, _TREND_WIDTH)
        case "groups":
            chart = views.group_chart(model, shown.groups(by, unit, roll_up, chosen), topics)
        case _:
            raise SettingError(f"There is no chart {name!r}.")
    assert isinstance(chart, Chart)
    return chart


def picture(chart: Chart, links: Sequence[tuple[str, str]] = ()) -> Markup:
    """The chart as SVG for a page. `links` has an address and a label for each of its points."""
    try:
        svg = fromstring(chart.svg(titled=False))
    except ChartError as error:  # The rest of the page is still worth having.
        return Markup('<p class="note">{}</p>').format(error)
    for element in svg.iter():
        element.tag = element.tag.rpartition("}")[2]
        # The page's policy allows no inline style, and only the links are for screen readers.
        for name in [
            name for name in element.attrib if name.startswith(("style", "role", "aria-"))
        ]:
            del element.attrib[name]
    svg.attrib.update({"role": "group" if links else "img", "aria-label": chart.title})
    if links:
        points = next(g for g in svg.iter("g") if "mark-symbol role-mark" in g.get("class", ""))
        points[:] = [_linked(mark, *link) for mark, link in zip(points, links, strict=True)]
    return Markup(tostring(svg, "unicode"))  # Serialising has escaped the text within it.


def _linked(mark: Element, address: str, label: str) -> Element:
    link = Element("a", {"href": address, "aria-label": label, "data-tip": label})
    SubElement(
        link, "circle", {"class": "reach", "r": _REACH, "transform": mark.attrib["transform"]}
    )
    link.append(mark)
    return link
