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
from themery.web.request import PROJECT, Visit, page
from themery.web.words import top_words

_TITLES = 20
_WORDS = 20
_TOPICS_A_PAGE = 10
_A_PAGE = 20
_LONGEST_TEXT = 20_000


def _method(visit: Visit) -> dict[str, Any]:
    return {"method": visit.text("method")} if visit.text("method") else {}


def _label(visit: Visit, field: str) -> str:
    """The name that was typed in the field, or the present name of the label in FIELD_id."""
    if f"{field}_id" not in visit.values:
        return visit.text(field)
    names = {id: name for name, id in visit.labels.ids.items()}
    if visit.text(f"{field}_id") not in names:
        raise UnknownError("That label has been deleted, merged or undone, so nothing was done.")
    return names[visit.text(f"{field}_id")]


def _shared(visit: Visit) -> dict[str, Any]:
    from themery.project.labels import REVIEW_FROM

    labels = visit.labels
    return {
        "shown": visit.shown,
        "progress": labels.progress(),
        "steps": steps_of(visit.shown.source, LABELS),
        "label_ids": labels.ids,
        "review_from": REVIEW_FROM,
        "columns": input_documents(visit.shown.corpus).metadata.columns,
    }


@page(f"{PROJECT}/label", heavy=True)
def label(visit: Visit) -> Response:
    labels = visit.labels
    if (id := visit.text("id")) or not visit.text("audit"):
        current = labels.show(id) if id else labels.suggestion(**_method(visit))
    else:
        current = labels.audit()
    return visit.render("label.html", current=current, longest=_LONGEST_TEXT, **_shared(visit))


@page(f"{PROJECT}/parts/label-overview", heavy=True)
def overview(visit: Visit) -> Response:
    labels, model = visit.labels, visit.shown.model
    table = labels.overview(_TITLES, with_text=False, **_method(visit))
    table = table.with_columns(pl.col("id").cast(pl.String), document="id")
    suggested = str(labels.suggest(**_method(visit)))
    current = visit.text("id") or suggested
    by_topic = not visit.text("method").startswith("list")
    if by_topic:
        groups = table.partition_by("topic", maintain_order=True)
    else:
        groups = list(table.iter_slices(_TITLES * 2))
    size = _TOPICS_A_PAGE if by_topic else 1
    place = next((place for place, group in enumerate(groups) if current in group["id"]), 0)
    paging = visit.paging(len(groups), size, place // size + 1)
    sections = []
    for group in groups[paging.rows]:
        topic = group["topic"][0] if by_topic else None
        lists = top_words(model, topic, _WORDS) if topic in model.topic_ids else {}
        listed = group.with_columns(labels.texts(group["document"]).str.head(300))
        sections.append((topic if lists else None, lists, listed.rows(named=True)))
    values = {"sections": sections, "paging": paging, "suggested": suggested, "current": current}
    return visit.render("parts/label_overview.html", **values)


@page(f"{PROJECT}/review", heavy=True)
def review(visit: Visit) -> Response:
    labels = visit.labels
    # The open label may have been deleted or merged since.
    names = {id: name for name, id in labels.ids.items()}
    name = names.get(visit.text("label")) or next(iter(names.values()), "")
    table = labels.review(name) if name else pl.DataFrame()
    paging = visit.paging(table.height, _A_PAGE)
    rows = table[paging.rows].rows(named=True)
    return visit.render("review.html", name=name, rows=rows, paging=paging, **_shared(visit))


@action(f"{PROJECT}/labels", "Saving the labels", checks=[LABELS])
def change_labels(visit: Visit) -> Outcome:
    labels = visit.labels
    name = _label(visit, "label")
    document = visit.text("document")
    match visit.text("do"):
        case "assign":
            labels.assign(document, name)
        case "approve":
            labels.approve(visit.texts("documents"), name)
        case "skip":
            labels.skip(document)
        case "unskip":
            labels.unskip()
        case "clear":
            labels.clear(document)
        case "add":
            labels.add(name)
        case "rename":
            labels.rename(name, visit.text("to"))
        case "merge":
            labels.merge(_label(visit, "to"), name)
        case "delete":
            labels.delete(name)
        case "import":
            known = len(labels.names)
            taken = labels.import_column(visit.text("column"))
            doubt = note_on_blank_marks(labels.names[known:])
            return Outcome(f"Took {counted(taken, 'label')}. {doubt}".strip())
        case other:
            raise SettingError(f"Labels cannot be changed by {other!r}.")
    done = [change.description for change in labels.history() if not change.undone]
    return Outcome("".join(done[-1:]))


@action(f"{PROJECT}/feed-back", "Drawing the topics towards your labels")
def feed_back(visit: Visit) -> Outcome:
    visit.project.labels.feed_back()
    return Outcome("The topics have been drawn towards your labels.", go=f"{visit.base}/")
