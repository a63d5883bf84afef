"""Label's last tabs: the shares, a second coder and their disagreements; and the workbook."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from starlette.responses import Response

from themery.core.columns import input_documents
from themery.core.errors import CorpusError
from themery.core.periods import date_column
from themery.web.actions import action, task
from themery.web.history import LABELS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens.label import label_named, shared_values
from themery.web.screens.share import offer

_A_PAGE = 20
_LONGEST_TEXT = 20_000
# A table has room for what a chart has not: every country, or a choice that is a whole sentence.
_MOST_GROUPS, _LONGEST_GROUP = 100, 200


def _choices(request: WebRequest) -> dict[str, Any]:
    """The columns that can be counted by, those that are at first, and those that could weigh."""
    from themery.analysis.statistics.groups import group_columns
    from themery.views.workbook.counts import usual_columns
    from themery.views.workbook.own_table import question_column

    corpus = request.shown.corpus
    documents, date = input_documents(corpus), date_column(corpus)
    grouping = {*group_columns(corpus, _MOST_GROUPS, _LONGEST_GROUP), date}
    return {
        "grouping": [name for name in documents.metadata.columns if name in grouping],
        "usual": usual_columns(corpus),
        "question": question_column(documents),
        "numeric": [name for name, kind in documents.metadata.schema.items() if kind.is_numeric()],
    }


@page(f"{PROJECT}/shares", heavy=True)
def shares(request: WebRequest) -> Response:
    from themery.project.coding.shares import label_shares

    values: dict[str, Any] = _choices(request) | {"margin": request.number("points", 5) / 100}
    values["usual"] = [*values["usual"], request.text("by")]
    by, weights = request.text("by") or values["question"], request.text("weights") or "auto"
    try:
        found = label_shares(request.labels.view(), by, weights=weights)
    except CorpusError as error:
        values["problem"] = error.message
    else:
        table = found.table().sort("share", descending=True, maintain_order=True)
        groups = table.partition_by("group", as_dict=True)
        values["groups"] = {name: groups[name,].rows(named=True) for name in found.groups}
        values |= {"found": found, "longest": table["high"].fill_null(table["share"]).max()}
    return request.render("labels/shares.html", **values, **shared_values(request))


@page(f"{PROJECT}/parts/workbook", heavy=True)
def workbook_form(request: WebRequest) -> Response:
    return request.render("labels/workbook.html", **_choices(request))


@task(f"{PROJECT}/workbook", "Writing the workbook")
def workbook(request: WebRequest) -> Outcome:
    from themery.views.workbook import write_workbook

    notes: list[str] = []

    def write(path: Path) -> None:
        by, weights = request.texts("by"), request.text("weights") or "auto"
        notes.extend(write_workbook(request.shown.source, path, by=by, weights=weights))

    offered = offer(request, "coded.xlsx", write)
    return replace(offered, notes=tuple(notes))


@page(f"{PROJECT}/coders", heavy=True)
def coders(request: WebRequest) -> Response:
    found = request.labels.agreement()
    paging = request.paging(len(found.unsettled), _A_PAGE)
    return request.render(
        "labels/coders.html", found=found, paging=paging, **shared_values(request)
    )


@page(f"{PROJECT}/second", heavy=True)
def second(request: WebRequest) -> Response:
    coder = request.text("coder").strip()
    values = {
        "coder": coder,
        "current": request.labels.second_opinion(coder),
        "compared": request.labels.agreement().documents,
        "longest": _LONGEST_TEXT,
    }
    # The history would give the first coder's answers away.
    hidden: dict[str, Any] = {"steps": []}
    return request.render("labels/second.html", **values, **shared_values(request) | hidden)


def _ticked(request: WebRequest) -> list[str]:
    return [label_named(request, id) for id in request.texts("label_ids")]


@action(f"{PROJECT}/second", "Saving the labels", checks=[LABELS], spares=lambda _: True)
def give_second(request: WebRequest) -> Outcome:
    """It replaces nobody else's answer, so no change elsewhere can make it wrong."""
    document, coder = request.text("document"), request.text("coder")
    request.labels.assign(document, _ticked(request), coder=coder, second=True)
    return Outcome(f"Saved your second opinion on {document}.")


def _is_unsettled(request: WebRequest) -> bool:
    left = request.labels.agreement().unsettled
    return any(str(each.document) == request.text("document") for each in left)


@action(f"{PROJECT}/settle", "Saving the labels", checks=[LABELS], spares=_is_unsettled)
def settle(request: WebRequest) -> Outcome:
    names = _ticked(request)
    request.labels.settle(request.text("document"), names)
    return Outcome(f"Settled {request.text('document')} as {' and '.join(names)}.")
