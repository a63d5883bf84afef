"""Compare: how topics go with the documents' columns. Menus write the formula."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from starlette.responses import Response

from themery.analysis.hierarchy import at_level, shown_topics, topic_groups
from themery.analysis.statistics.trends import date_column, trends
from themery.core.columns import input_documents, metadata_column
from themery.core.errors import SettingError, UnknownError
from themery.core.model import TopicModel
from themery.inference.regression.formula import Factor
from themery.reading.values import as_categories, is_date
from themery.web.actions import task
from themery.web.charts import picture
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens.share import ending_of, offer, offer_table

if TYPE_CHECKING:
    from themery.analysis.statistics.formula_effects import FormulaEffects
    from themery.analysis.statistics.robust_effects import Robustness
    from themery.analysis.statistics.wording import Wording
    from themery.views.charts.base import Chart

NOTHING = "-"
_PANELS, _MOST_REFERENCES, _WORDS = 12, 60, 10


@dataclass(frozen=True)
class Question:
    """What the menus ask. Each is a column's name or a choice, and empty if there is none.

    Attributes:
        by, reference: The groups, and the one that the others are compared with.
        over, shape: A date or a number; and "curve", "line" or "period".
        control: A column to hold equal.
        of: "groups" of topics or "labels", in place of topics.
    """

    by: str
    reference: str
    over: str
    shape: str
    control: str
    weights: str
    of: str
    unit: str

    @classmethod
    def asked(cls, request: WebRequest) -> Self:
        shown = request.shown
        by = request.text("by") or next(reversed(shown.group_columns), "")
        over = request.text("over") or date_column(shown.corpus) or ""
        by, over = ("" if each == NOTHING else each for each in (by, over))
        # A choice that was made for another column stays in the address, and is passed over.
        reference = request.text("reference")
        if reference not in _levels(request, by):
            reference = ""
        shape = request.text("shape") or "curve"
        if shape == "period" and over != date_column(shown.corpus):
            shape = "curve"
        control = "" if request.text("control") in (by, over) else request.text("control")
        others = request.text("weights"), request.text("of"), request.unit
        return cls(by, reference, "" if over == by else over, shape, control, *others)

    @property
    def formula(self) -> str:
        crossed = []
        if self.by:
            crossed.append(Factor(self.by, "category", reference=self.reference or None))
        if self.over:
            crossed.append(Factor(self.over, "" if self.shape == "line" else "spline"))
        terms = [" * ".join(map(str, crossed)), str(Factor(self.control)) if self.control else ""]
        return " + ".join(filter(None, terms))


def _levels(request: WebRequest, by: str) -> list[str]:
    def find() -> list[str]:
        column = metadata_column(request.shown.corpus, by)
        if column.dtype.is_nested() or column.n_unique() > _MOST_REFERENCES:
            return []
        return as_categories(column).drop_nulls().unique().sort().to_list()

    return request.shown.kept(("levels", by), find) if by else []


def _model(request: WebRequest, question: Question) -> TopicModel | None:
    """The topics or their groups; None for labels."""
    if question.of == "labels":
        return None
    shown, roll_up = request.shown, question.of == "groups"
    return shown.kept(("compared", roll_up), lambda: at_level(shown.model, roll_up))


def effects_asked(request: WebRequest, question: Question) -> "FormulaEffects":
    from themery.analysis.statistics.formula_effects import estimate_effects

    if not question.formula:
        raise SettingError("Choose a column to compare.")
    asked, weights = (question.formula, question.unit), question.weights or None
    if (model := _model(request, question)) is None:
        return request.labels.effects(*asked, weights=weights)
    corpus = request.shown.corpus
    return request.shown.kept(
        ("effects", question), lambda: estimate_effects(model, corpus, *asked, weights=weights)
    )


def _shown_effects(request: WebRequest, question: Question) -> "FormulaEffects":
    """A column that is only held equal would crowd out the groups that were asked about."""
    effects = effects_asked(request, question)
    if question.by and question.control and not question.over:
        return effects.only(question.by)
    return effects


def _names(request: WebRequest, question: Question) -> dict[int, str]:
    """The topics, groups or labels that can be chosen."""
    if (model := _model(request, question)) is None:
        return dict(request.labels.view().state.ledger.names)
    return {topic: model.name(topic) for topic in shown_topics(model)}


def _topic(request: WebRequest, question: Question) -> int | None:
    topic = request.number("topic") if request.text("topic") else None
    return topic if topic in _names(request, question) else None


def _drawn_topics(request: WebRequest, question: Question, effects: "FormulaEffects") -> list[int]:
    """The chosen topic, or else those that differ most surely."""
    if (topic := _topic(request, question)) is not None:
        return [topic]
    surest = effects.table.sort("p", nulls_last=True)["topic"].unique(maintain_order=True)
    names = _names(request, question)
    return [topic for topic in surest if topic in names][:_PANELS]


def chart_asked(request: WebRequest, question: Question) -> "Chart":
    from themery.views.charts.effects import curves_chart, formula_chart
    from themery.views.charts.topics import trend_chart

    model, effects = _model(request, question), _shown_effects(request, question)
    topics, by = _drawn_topics(request, question, effects), question.by or None
    if not question.over:
        return formula_chart(model, effects, topics)
    if question.shape == "period" and model is not None:
        found = trends(model, request.shown.corpus, question.over, unit=question.unit, by=by)
        return trend_chart(model, found, topics)
    return curves_chart(model, effects, topics, question.over, by)


def wording_asked(request: WebRequest, question: Question) -> tuple[TopicModel, "Wording"]:
    from themery.analysis.statistics.wording import wording_by_group

    model, topic = _model(request, question), _topic(request, question)
    if model is None or topic is None or not question.by:
        raise UnknownError("Choose one topic and a column of groups, to compare their words.")
    asked = model, request.shown.corpus, topic, question.by
    key = "wording", question.of, topic, question.by, question.unit
    return model, request.shown.kept(key, lambda: wording_by_group(*asked, unit=question.unit))


def _checks(request: WebRequest) -> "dict[Question, Robustness]":
    """The checks of robustness that were made on this revision."""
    return request.shown.kept("robustness", dict)


@page(f"{PROJECT}/compare", heavy=True)
def compare(request: WebRequest) -> Response:
    shown, question = request.shown, Question.asked(request)
    metadata = input_documents(shown.corpus).metadata
    numbers = [column.name for column in metadata if column.dtype.is_numeric()]
    dates = [column.name for column in metadata if is_date(column)]
    subjects = [("", "topics")]
    if topic_groups(shown.model):
        subjects.append(("groups", "groups of topics"))
    if request.labels.names:
        subjects.append(("labels", "your labels"))
    values: dict[str, Any] = {"numbers": numbers, "measures": dates + numbers, "subjects": subjects}
    return request.render(
        "compare.html",
        question=question,
        levels=_levels(request, question.by),
        has_periods=question.over == date_column(shown.corpus) and question.of != "labels",
        names=_names(request, question),
        topic=_topic(request, question),
        checked=_checks(request).get(question),
        **values,
    )


@page(f"{PROJECT}/parts/effects", heavy=True)
def effects_part(request: WebRequest) -> Response:
    from themery.analysis.statistics.effect_sentences import effect_sentences

    question = Question.asked(request)
    effects, topic = _shown_effects(request, question), _topic(request, question)
    topics = list(_names(request, question)) if topic is None else [topic]
    return request.render(
        "parts/effects.html",
        effects=effects,
        sentences=effect_sentences(effects, topics),
        picture=picture(chart_asked(request, question)),
        table=effects.table.filter(effects.table["topic"].is_in(topics)),
        left_out=max(len(topics) - _PANELS, 0),
    )


@page(f"{PROJECT}/parts/wording", heavy=True)
def wording_part(request: WebRequest) -> Response:
    from themery.views.charts.effects import wording_chart

    model, wording = wording_asked(request, Question.asked(request))
    drawn = picture(wording_chart(model, wording, _WORDS))
    return request.render("parts/wording.html", wording=wording, picture=drawn)


@task(f"{PROJECT}/robustness", "Fitting again, with more and fewer topics")
def check_robustness(request: WebRequest) -> Outcome:
    from themery.analysis.statistics.robust_effects import robustness

    shown, question = request.shown, Question.asked(request)
    effects = effects_asked(request, question)
    checked = robustness(shown.model, shown.corpus, effects, monitor=request.monitor)
    _checks(request)[question] = checked
    return Outcome("The differences have been checked in other fits.")


@task(f"{PROJECT}/comparison", "Preparing the download")
def download(request: WebRequest) -> Outcome:
    from themery.views.charts.effects import wording_chart

    question, what = Question.asked(request), request.text("what")
    if what == "table":
        checked = _checks(request).get(question)
        return offer_table(request, "effects", (checked or effects_asked(request, question)).table)
    name = "wording" if what == "wording" else "effects"
    if what == "wording":
        chart = wording_chart(*wording_asked(request, question), _WORDS)
    else:
        chart = chart_asked(request, question)
    return offer(request, name + ending_of(request, ".png", ".svg", ".pdf"), chart.save)
