"""The map of the documents: its points, what they say, and what is done with a selection."""

from typing import Any

import numpy as np
from starlette.responses import JSONResponse, Response

from themery.analysis.documents import quote_rows
from themery.analysis.hierarchy import topic_groups
from themery.core.arrays import Array
from themery.core.columns import input_documents, parent_rows
from themery.core.errors import SettingError
from themery.core.messages import counted
from themery.steering import edits
from themery.views.map_colours import drawn_map
from themery.web.actions import action
from themery.web.filters import filter_form, filter_of
from themery.web.history import LABELS, TOPICS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens.documents import with_headings
from themery.web.screens.overview import facts

# A place is sent as a whole number up to this.
_GRID = 65_535
_MOST_READ = 20
_COLUMN = "column:"


def _colouring(request: WebRequest) -> tuple[str | None, bool]:
    """The column to colour by, if any; and whether topics are rolled up to their groups."""
    colour = request.text("colour")
    by = colour.removeprefix(_COLUMN) if colour.startswith(_COLUMN) else None
    return by, colour == "groups" and bool(topic_groups(request.shown.model))


@page(f"{PROJECT}/document-map")
def document_map(request: WebRequest) -> Response:
    shown, (by, roll_up) = request.shown, _colouring(request)
    colours = [("", "Topic")]
    if topic_groups(shown.model):
        colours.append(("groups", "Group of topics"))
    columns = dict.fromkeys([*shown.group_columns, *shown.columns])
    colours += [(_COLUMN + name, name) for name in columns]
    return request.render(
        "overview/document_map.html",
        tab="document-map",
        topics=None,
        colours=colours,
        asked={"chart": "documents", "by": by or "", "roll_up": "on" if roll_up else ""},
        **facts(request),
        **filter_form(request),
    )


@page(f"{PROJECT}/parts/points", heavy=True)
def points(request: WebRequest) -> Response:
    shown, (by, roll_up) = request.shown, _colouring(request)
    drawn = shown.kept(
        ("drawn map", by, roll_up),
        lambda: drawn_map(shown.at_level(roll_up), shown.corpus, shown.document_map, by),
    )
    table, fits = drawn.points, shown.rows_of(filter_of(request))
    rows = table["position"].to_numpy()
    values: dict[str, Any] = {
        axis: (table[axis].to_numpy() * _GRID).astype(np.int32).tolist() for axis in "xy"
    }
    values |= {"grid": _GRID, "rows": rows.tolist(), "key": table["key"].to_list()}
    values |= {"keys": drawn.keys, "colours": drawn.colours, "hasLegend": by is not None}
    values["lit"] = None if fits is None else fits[rows].astype(np.uint8).tolist()
    values["names"] = drawn.names.select("name", "x", "y").to_dicts()
    n_filled, n_placed = int(np.count_nonzero(shown.model.doc_lengths)), shown.document_map.height
    sampled = f"This is an even sample of {n_placed:,} of the {counted(n_filled, shown.unit)}."
    values |= {"unit": shown.unit, "note": sampled if n_placed < n_filled else ""}
    return JSONResponse(values)


def _rows(request: WebRequest) -> Array:
    """A position stands for one document for as long as a page's actions are accepted."""
    typed = request.text("rows").split(",")
    n_rows = len(request.shown.corpus)
    if not all(row.isdecimal() and len(row) < 12 and int(row) < n_rows for row in typed):
        raise SettingError("Those documents are not on the map. Reload it, and select them again.")
    return np.array(list(map(int, typed)))


@page(f"{PROJECT}/parts/pointed")
def pointed(request: WebRequest) -> Response:
    shown = request.shown
    quoted = quote_rows(shown.model, shown.corpus, _rows(request)[:_MOST_READ].tolist())
    return request.render("parts/similar.html", hits=with_headings(shown, quoted))


@action(f"{PROJECT}/label-selection", "Saving the labels", checks=[LABELS])
def label_selection(request: WebRequest) -> Outcome:
    corpus, labels = request.shown.corpus, request.labels
    ids = input_documents(corpus).ids.gather(np.unique(parent_rows(corpus)[_rows(request)]))
    before = len(labels.view().answers)
    labels.approve(ids.to_list(), request.text("label"), coder=request.coder)
    given = len(labels.view().answers) - before
    kept = f"Documents that kept the label that they already had: {len(ids) - given:,}."
    message = f"Labelled {counted(given, 'document')} “{request.text('label').strip()}”."
    return Outcome(message, (kept,) if given < len(ids) else ())


@action(f"{PROJECT}/move-selection", "Changing the topics", checks=[TOPICS])
def move_selection(request: WebRequest) -> Outcome:
    """To the `topic`; or, with none, to a new one."""
    project = request.project
    ids = tuple(project.corpus.ids.gather(_rows(request)))
    wanted: edits.Edit = edits.CreateTopicFromDocuments(ids)
    if request.text("topic"):
        wanted = edits.MoveDocuments(request.topic(), ids)
    change = project.edit(wanted, monitor=request.monitor, wait=False)
    (topic,) = change.created or wanted.named("topic")
    if change.created and (name := request.text("name").strip()):
        project.edit(edits.RenameTopic(topic, name))
    moved = counted(len(ids), request.shown.unit)
    return Outcome(f"Moved {moved} to topic {topic}, “{project.model.name(topic)}”.", change.notes)
