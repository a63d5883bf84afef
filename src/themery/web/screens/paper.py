"""For a paper: figures at a journal's size, tables, the methods, and files for others."""

from pathlib import Path
from typing import TYPE_CHECKING

from starlette.responses import Response

from themery.analysis.hierarchy import at_level, shown_topics
from themery.core.errors import SettingError
from themery.models.registry import STARTING_KINDS
from themery.views.charts.base import FORMATS
from themery.views.charts.style import FigureStyle
from themery.web.actions import action, task
from themery.web.charts import chart_of
from themery.web.history import TOPICS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens import compare
from themery.web.screens.share import ending_of, offer

if TYPE_CHECKING:
    from themery.analysis.statistics.formula_effects import FormulaEffects

# The option that a kind of model makes of the column that is chosen with it.
_COLUMN_OPTIONS = {"correlated": "covariate", "dynamic": "time", "supervised": "response"}


def _effects(request: WebRequest) -> "FormulaEffects | None":
    """Those of the Compare page, if the user came from there."""
    if not request.text("compared"):
        return None
    return compare.effects_asked(request, compare.Question.asked(request))


@page(f"{PROJECT}/paper")
def paper(request: WebRequest) -> Response:
    from themery.views.paper.methods import paper_methods

    effects = _effects(request)
    methods = paper_methods(request.shown.project, effects)
    kinds = [(kind, kind.capitalize() if kind != "lda" else "LDA") for kind in STARTING_KINDS]
    return request.render("paper.html", effects=effects, methods=methods, kinds=kinds)


def _style(request: WebRequest) -> FigureStyle:
    width, size = request.text("width").strip(), request.text("font_size").strip()
    try:
        font_size = float(size) if size else None
    except ValueError:
        raise SettingError(f"The font size must be a number, not {size[:40]!r}.") from None
    title = "" if request.text("untitled") else request.text("title").strip() or None
    return FigureStyle(width or None, font_size, title, bool(request.text("greyscale")))


@task(f"{PROJECT}/figure", "Drawing the figure")
def figure(request: WebRequest) -> Outcome:
    from themery.views.charts.effects import wording_chart

    name, ending, style = request.text("chart"), ending_of(request, *FORMATS), _style(request)
    if name == "effects":
        chart = compare.chart_asked(request, compare.Question.asked(request))
    elif name == "wording":
        chart = wording_chart(*compare.wording_asked(request, compare.Question.asked(request)))
    else:
        chart = chart_of(
            request.shown, name, by=request.text("group_by") or None, unit=request.unit
        )
    return offer(request, name + ending, lambda path: chart.save(path, style))


@task(f"{PROJECT}/paper-text", "Writing it")
def paper_text(request: WebRequest) -> Outcome:
    from themery.views.paper.methods import paper_methods
    from themery.views.paper.tables import ENDINGS, paper_effects, paper_topics

    project, what, effects = request.shown.project, request.text("what"), _effects(request)
    if what == "references":
        bibtex = paper_methods(project, effects).bibtex()
        return offer(request, "methods.bib", lambda path: path.write_text(bibtex, "utf-8"))
    ending = ending_of(request, *ENDINGS)
    if what == "methods":
        return offer(request, what + ending, paper_methods(project, effects).save)
    model = at_level(project.model, request.text("of") == "groups")
    if what == "effects" and effects is not None:
        topics = None if request.text("of") == "labels" else shown_topics(model)
        return offer(request, what + ending, paper_effects(effects, topics).save)
    return offer(request, "topics" + ending, paper_topics(model).save)


@task(f"{PROJECT}/bundle", "Writing the bundle")
def bundle(request: WebRequest) -> Outcome:
    from themery.views.paper.bundle import write_bundle

    def write(path: Path) -> None:
        write_bundle(request.shown.project, path, with_text=bool(request.text("with_text")))

    return offer(request, "replication.zip", write)


@task(f"{PROJECT}/stm", "Writing the files for R")
def stm(request: WebRequest) -> Outcome:
    from themery.views.paper.stm import write_stm

    return offer(request, "for-r.zip", lambda path: write_stm(request.shown.project, path))


@action(f"{PROJECT}/switch", "Fitting from your topics", checks=[TOPICS])
def switch(request: WebRequest) -> Outcome:
    from themery.project.fit import choose_estimator

    kind, column = request.text("kind"), request.text("column")
    options: dict[str, object] = {}
    if column:
        if kind not in _COLUMN_OPTIONS:
            raise SettingError("Only a correlated, dynamic or supervised model takes a column.")
        options[_COLUMN_OPTIONS[kind]] = [column] if kind == "correlated" else column
    request.project.switch(choose_estimator(kind, **options), monitor=request.monitor)
    return Outcome(f"The model is now {kind}, with the same ids and names.")
