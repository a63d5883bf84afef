"""Label: answer for a few documents, and approve what is predicted for the rest."""

from typing import TYPE_CHECKING, Any

import polars as pl
from starlette.responses import Response

from themery.core.columns import input_documents
from themery.core.errors import SettingError
from themery.core.messages import counted
from themery.project import StaleError
from themery.project.labels import note_on_blank_marks
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, Visit, action, page
from themery.web.words import top_words

if TYPE_CHECKING:
    from themery.project.labels import LabelChange

_TITLES, _WORDS, _TOPICS_A_PAGE, _A_PAGE = 20, 20, 10, 20
_LONGEST_TEXT = 20_000


def _method(visit: Visit) -> dict[str, Any]:
    return {"method": visit.text("method")} if visit.text("method") else {}


def _latest(changes: list["LabelChange"]) -> str:
    """Names a state of the labels, as a revision names one of the topics."""
    done = [change.time.isoformat() for change in changes if not change.undone]
    return f"{len(done)}/{len(changes)}@{''.join(done[-1:])}"


def _shared(visit: Visit) -> dict[str, Any]:
    from themery.project.labels import REVIEW_FROM

    labels = visit.labels
    changes = labels.history()
    return {
        "shown": visit.shown,
        "progress": labels.progress(),
        "changes": changes,
        "latest": _latest(changes),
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
    name = visit.text("label") or next(iter(labels.names), "")
    table = labels.review(name) if name else pl.DataFrame()
    paging = visit.paging(table.height, _A_PAGE)
    rows = table[paging.rows].rows(named=True)
    return visit.render("review.html", name=name, rows=rows, paging=paging, **_shared(visit))


@action(f"{PROJECT}/labels", "Saving the labels")
def change_labels(visit: Visit) -> Outcome:
    labels, name, document = visit.labels, visit.text("label"), visit.text("document")
    if visit.text("seen") not in ("", _latest(labels.history())):
        raise StaleError(
            "The labels have changed since this page was drawn, so nothing was undone or redone. "
            "The page now shows them as they are."
        )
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
            labels.merge(visit.text("to"), name)
        case "delete":
            labels.delete(name)
        case "import":
            known = len(labels.names)
            taken = labels.import_column(visit.text("column"))
            doubt = note_on_blank_marks(labels.names[known:])
            return Outcome(f"Took {counted(taken, 'label')}. {doubt}".strip(), undoable=taken > 0)
        case "undo":
            return Outcome(f"Undone: {labels.undo()}")
        case "redo":
            return Outcome(f"Redone: {labels.redo()}")
        case other:
            raise SettingError(f"Labels cannot be changed by {other!r}.")
    done = [change.description for change in labels.history() if not change.undone]
    return Outcome("".join(done[-1:]), undoable=True)


@action(f"{PROJECT}/feed-back", "Drawing the topics towards your labels")
def feed_back(visit: Visit) -> Outcome:
    with visit.desk.changing(visit.stamp, visit.monitor) as project:
        project.labels.feed_back()
    return Outcome("The topics have been drawn towards your labels.", go=f"{visit.base}/")
