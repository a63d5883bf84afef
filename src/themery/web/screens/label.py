"""Label: answer for a few documents, and approve what is predicted for the rest."""

from typing import Any

import polars as pl
from starlette.responses import Response

from themery.core.columns import input_documents
from themery.core.errors import SettingError, UnknownError
from themery.core.messages import counted
from themery.project.labels import note_on_blank_marks
from themery.web.actions import action
from themery.web.history import LABELS, steps_of
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.words import top_words

_TITLES = 20
_WORDS = 20
_TOPICS_A_PAGE = 10
_A_PAGE = 20
_LONGEST_TEXT = 20_000


def _method(request: WebRequest) -> dict[str, Any]:
    return {"method": request.text("method")} if request.text("method") else {}


def _label(request: WebRequest, field: str) -> str:
    """The name that was typed in the field, or the present name of the label in FIELD_id."""
    if f"{field}_id" not in request.values:
        return request.text(field)
    names = {id: name for name, id in request.labels.ids.items()}
    if request.text(f"{field}_id") not in names:
        raise UnknownError("That label has been deleted, merged or undone, so nothing was done.")
    return names[request.text(f"{field}_id")]


def _shared(request: WebRequest) -> dict[str, Any]:
    from themery.project.label_view import REVIEW_FROM

    labels = request.labels
    return {
        "shown": request.shown,
        "progress": labels.progress(),
        "steps": steps_of(request.shown.source, LABELS),
        "label_ids": labels.ids,
        "review_from": REVIEW_FROM,
        "columns": input_documents(request.shown.corpus).metadata.columns,
    }


@page(f"{PROJECT}/label", heavy=True)
def label(request: WebRequest) -> Response:
    labels = request.labels
    if (id := request.text("id")) or not request.text("audit"):
        current = labels.show(id) if id else labels.suggestion(**_method(request))
    else:
        current = labels.audit()
    return request.render("label.html", current=current, longest=_LONGEST_TEXT, **_shared(request))


@page(f"{PROJECT}/parts/label-overview", heavy=True)
def overview(request: WebRequest) -> Response:
    labels, model = request.labels, request.shown.model
    table = labels.overview(_TITLES, with_text=False, **_method(request))
    table = table.with_columns(pl.col("id").cast(pl.String), document="id")
    suggested = str(labels.suggest(**_method(request)))
    current = request.text("id") or suggested
    by_topic = not request.text("method").startswith("list")
    if by_topic:
        groups = table.partition_by("topic", maintain_order=True)
    else:
        groups = list(table.iter_slices(_TITLES * 2))
    size = _TOPICS_A_PAGE if by_topic else 1
    place = next((place for place, group in enumerate(groups) if current in group["id"]), 0)
    paging = request.paging(len(groups), size, place // size + 1)
    sections = []
    for group in groups[paging.rows]:
        topic = group["topic"][0] if by_topic else None
        lists = top_words(model, topic, _WORDS) if topic in model.topic_ids else {}
        listed = group.with_columns(labels.texts(group["document"]).str.head(300))
        sections.append((topic if lists else None, lists, listed.rows(named=True)))
    values = {"sections": sections, "paging": paging, "suggested": suggested, "current": current}
    return request.render("parts/label_overview.html", **values)


@page(f"{PROJECT}/review", heavy=True)
def review(request: WebRequest) -> Response:
    labels = request.labels
    # The open label may have been deleted or merged since.
    names = {id: name for name, id in labels.ids.items()}
    name = names.get(request.text("label")) or next(iter(names.values()), "")
    table = labels.review(name) if name else pl.DataFrame()
    paging = request.paging(table.height, _A_PAGE)
    rows = table[paging.rows].rows(named=True)
    return request.render("review.html", name=name, rows=rows, paging=paging, **_shared(request))


@action(f"{PROJECT}/labels", "Saving the labels", checks=[LABELS])
def change_labels(request: WebRequest) -> Outcome:
    labels = request.labels
    name = _label(request, "label")
    document = request.text("document")
    match request.text("do"):
        case "assign":
            labels.assign(document, name)
        case "approve":
            labels.approve(request.texts("documents"), name)
        case "skip":
            labels.skip(document)
        case "unskip":
            labels.unskip()
        case "clear":
            labels.clear(document)
        case "add":
            labels.add(name)
        case "rename":
            labels.rename(name, request.text("to"))
        case "merge":
            labels.merge(_label(request, "to"), name)
        case "delete":
            labels.delete(name)
        case "import":
            known = len(labels.names)
            taken = labels.import_column(request.text("column"))
            doubt = note_on_blank_marks(labels.names[known:])
            return Outcome(f"Took {counted(taken, 'label')}. {doubt}".strip())
        case other:
            raise SettingError(f"Labels cannot be changed by {other!r}.")
    done = [change.description for change in labels.history() if not change.undone]
    return Outcome("".join(done[-1:]))


@action(f"{PROJECT}/feed-back", "Drawing the topics towards your labels")
def feed_back(request: WebRequest) -> Outcome:
    request.project.labels.feed_back()
    return Outcome("The topics have been drawn towards your labels.", go=f"{request.base}/")
