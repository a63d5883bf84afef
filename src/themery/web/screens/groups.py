"""Groups: topics arranged in groups or set aside, their proposed tree, and the groups' charts."""

from starlette.responses import Response

from themery.analysis.hierarchy import group_names, set_aside_topics, shown_topics, topic_groups
from themery.analysis.tree import topic_tree
from themery.views.summaries import summarise_topics
from themery.web.charts import chart_of, picture
from themery.web.filters import filter_form, filter_of, filtered_model, fits_nothing, query_of
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens.overview import facts


@page(f"{PROJECT}/groups")
def groups(request: WebRequest) -> Response:
    model = filtered_model(request)
    summaries = {topic.id: topic for topic in summarise_topics(model, n_words=0)}
    aside = set_aside_topics(model)
    placed = {*group_names(model), *aside}
    n_shown = len(shown_topics(model))
    return request.render(
        "overview/groups.html",
        tab="groups",
        topics=None,
        groups=topic_groups(model),
        summaries=summaries,
        loose=[topic for topic in summaries.values() if topic.id not in placed],
        aside=[summaries[topic] for topic in aside],
        n_shown=n_shown,
        suggested=max(1, min(round(1.2 * n_shown**0.5), n_shown - 1)),
        **facts(request),
        **filter_form(request),
    )


@page(f"{PROJECT}/parts/tree", heavy=True)
def tree(request: WebRequest) -> Response:
    shown = request.shown
    root = shown.kept("tree", lambda: topic_tree(shown.model))
    return request.render("overview/tree.html", tree=root)


@page(f"{PROJECT}/parts/rolled-up", heavy=True)
def rolled_up(request: WebRequest) -> Response:
    shown = request.shown
    if fits_nothing(request):
        return request.render("parts/nothing_fits.html")
    chosen = filter_of(request)
    by = request.text("across") or (None if shown.dated else next(iter(shown.group_columns), None))
    name = "groups" if by else "trends"
    if by:
        shares = shown.groups(by, roll_up=True, chosen=chosen)
    else:
        shares = shown.trend(roll_up=True, chosen=chosen)
    drawn = shown.kept(
        ("rolled-up chart", by, chosen),
        lambda: picture(chart_of(shown, name, by=by, roll_up=True, chosen=chosen)),
    )
    asked = {"chart": name, "by": by or "", "roll_up": "on", "filter": query_of(chosen)}
    return request.render("overview/rolled_up.html", picture=drawn, note=shares.note, asked=asked)
