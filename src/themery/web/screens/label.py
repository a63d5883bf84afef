"""Label: answer for a few documents, and approve what is predicted for the rest."""

from typing import TYPE_CHECKING, Any

import polars as pl
from starlette.responses import Response

from themery.analysis.hierarchy import group_names
from themery.core.columns import input_documents
from themery.core.errors import SettingError, UnknownError
from themery.core.messages import counted
from themery.labelling.importing import note_on_blank_marks
from themery.web import uploads
from themery.web.actions import action
from themery.web.history import LABELS, steps_of
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens.share import uploaded_source
from themery.web.words import top_words

if TYPE_CHECKING:
    from themery.labelling.evidence import Evidence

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
    return label_named(request, request.text(f"{field}_id"))


def label_named(request: WebRequest, label_id: str) -> str:
    names = {id: name for name, id in request.labels.ids.items()}
    if label_id not in names:
        raise UnknownError("That label has been deleted, merged or undone, so nothing was done.")
    return names[label_id]


def shared_values(request: WebRequest) -> dict[str, Any]:
    from themery.project.label_view import REVIEW_FROM

    labels = request.labels
    progress = labels.progress()
    return {
        "shown": request.shown,
        "progress": progress,
        "codebook": labels.codebook,
        "several": labels.several,
        "unclear_below": labels.unclear_below,
        "can_review": labels.view().can_review,
        # Later, the suggestions lead to the gaps by themselves.
        "uncovered": 0 if progress.labelled else len(labels.gaps()),
        "has_groups": bool(group_names(request.shown.model)),
        "upload_limit": uploads.BYTES.most,
        "steps": steps_of(request.shown.source, LABELS),
        "label_ids": labels.ids,
        "review_from": REVIEW_FROM,
        "columns": input_documents(request.shown.corpus).metadata.columns,
    }


def _pieces(text: str, evidence: list["Evidence"]) -> list[tuple[str, list[str]]]:
    """The text in order, each piece with the labels that it earned."""
    earned: dict[tuple[int, int], list[str]] = {}
    for found in evidence:
        earned.setdefault((found.start, found.end), []).append(found.label)
    pieces: list[tuple[str, list[str]]] = []
    position = len(text) - len(text.lstrip())
    for (start, end), names in sorted(earned.items()):
        pieces += [(text[position:start], []), (text[start:end], names)]
        position = end
    return [*pieces, (text[position:].rstrip(), [])]


@page(f"{PROJECT}/label", heavy=True)
def label(request: WebRequest) -> Response:
    labels = request.labels
    if (id := request.text("id")) or not request.text("audit"):
        current = (
            labels.show(id) if id else labels.suggestion(**_method(request), coder=request.coder)
        )
    else:
        current = labels.audit()
    ticked, evidence = [], []
    # A random check shows no guess, which would sway the answer.
    if current and labels.several and (current.guesses or current.labels):
        ticked, evidence = labels.of(current.document), labels.evidence(current.document)
    pieces = _pieces(current.text[:_LONGEST_TEXT], evidence) if current else []
    values = {"current": current, "ticked": ticked, "pieces": pieces, "longest": _LONGEST_TEXT}
    return request.render("label.html", **values, **shared_values(request))


@page(f"{PROJECT}/codebook", heavy=True)
def codebook(request: WebRequest) -> Response:
    return request.render("labels/codebook.html", **shared_values(request))


@page(f"{PROJECT}/parts/label-overview", heavy=True)
def overview(request: WebRequest) -> Response:
    labels, model = request.labels, request.shown.model
    table = labels.overview(_TITLES, with_text=False, **_method(request))
    table = table.with_columns(pl.col("id").cast(pl.String), document="id")
    asked = labels.suggestion(**_method(request), coder=request.coder)
    suggested = str(asked and asked.document)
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
    values: dict[str, Any] = {"queue": request.text("queue"), "name": None}
    table = pl.DataFrame()
    match values["queue"]:
        case "unclear":
            table = labels.unclear()
        case "mistakes":
            table = labels.mistakes()
        case "gaps":
            values["gaps"] = labels.gaps()
        case "alike":
            table = labels.alike(request.text("id"), _A_PAGE)
            values["likeliest"] = next(iter(labels.of(request.text("id"))), "")
        case _:
            # The open label may have been deleted or merged since.
            names = {id: name for name, id in labels.ids.items()}
            name = names.get(request.text("label")) or next(iter(names.values()), "")
            values |= {"queue": "", "name": name}
            table = labels.review(name) if name else table
    if table.height and "labels" not in table.columns:
        table = table.with_columns(labels="label")
    paging = request.paging(table.height, _A_PAGE)
    rows = table[paging.rows].rows(named=True)
    return request.render(
        "review.html", rows=rows, paging=paging, **values, **shared_values(request)
    )


def _is_a_coders_answer(request: WebRequest) -> bool:
    """None of these replaces another person's work, so coders need not wait for each other."""
    is_answer = request.text("do") in ("assign", "assign-several", "approve", "skip")
    return is_answer and bool(request.coder)


def _assign(request: WebRequest, names: list[str]) -> Outcome:
    labels, document, coder = request.labels, request.text("document"), request.coder
    is_stale = request.seen.labels != request.stamp.labels
    # They may not have seen the other's answer, so theirs is no correction of it.
    second = bool(coder) and is_stale and labels.is_by_another(document, coder)
    labels.assign(document, names, coder=coder, second=second)
    if second:
        return Outcome(f"Somebody else has labelled {document}, so yours is a second opinion.")
    return Outcome(_last_change(request))


def _last_change(request: WebRequest) -> str:
    done = [change.description for change in request.labels.history() if not change.undone]
    return "".join(done[-1:])


@action(f"{PROJECT}/labels", "Saving the labels", checks=[LABELS], spares=_is_a_coders_answer)
def change_labels(request: WebRequest) -> Outcome:
    labels = request.labels
    name = _label(request, "label")
    document = request.text("document")
    match request.text("do"):
        case "assign":
            kept = labels.show(document).labels if request.text("adding") else []
            return _assign(request, [*kept, name])
        case "assign-several":
            ticked = [label_named(request, id) for id in request.texts("label_ids")]
            return _assign(request, [*ticked, name] if name.strip() else ticked)
        case "from-topics" | "from-groups" as start:
            made = labels.from_topics(groups=start == "from-groups")
            return Outcome(f"Made {counted(made, 'label')}.")
        case "describe":
            texts = {field: request.text(field) for field in ("description", "examples", "group")}
            labels.describe(name, **texts)
        case "several" | "one" as number:
            labels.allow_several(number == "several")
        case "unclear-below":
            labels.set_unclear_below(request.number("percent") / 100)
        case "approve":
            if not request.texts("documents"):
                raise SettingError("Tick at least one document.")
            labels.approve(request.texts("documents"), name, coder=request.coder)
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
    return Outcome(_last_change(request))


@action(f"{PROJECT}/codebook/import", "Reading the codebook", checks=[LABELS], repeatable=False)
def import_codebook(request: WebRequest) -> Outcome:
    with uploaded_source(request) as source:
        taken = request.labels.import_codebook(source)
    request.site.workspace.uploads(request.name).remove(request.text("batch"))
    return Outcome(f"Took {counted(taken, 'label')} from the codebook.")


@action(f"{PROJECT}/feed-back", "Drawing the topics towards your labels")
def feed_back(request: WebRequest) -> Outcome:
    request.project.labels.feed_back()
    return Outcome("The topics have been drawn towards your labels.", go=f"{request.base}/")
