"""Share: the report, tables and charts as downloads; and new documents."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import polars as pl
from starlette.responses import Response

from themery.core.advice import without_advice
from themery.core.errors import InputError, SettingError
from themery.views.exports import ExportOptions, export_named
from themery.views.new_documents import new_documents_table
from themery.views.panels import tables_of
from themery.views.tables import Batches, Table
from themery.views.writing import WRITERS, frames_of, write_table
from themery.web import uploads
from themery.web.actions import action, task
from themery.web.charts import chart_of
from themery.web.filters import filter_sent
from themery.web.history import TOPICS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens.structure import panel_chart


@page(f"{PROJECT}/share")
def share(request: WebRequest) -> Response:
    labelled = bool(request.labels.names)
    values = {"formats": list(WRITERS), "labelled": labelled, "limit": uploads.BYTES.most}
    own_tables = list(tables_of(request.shown.model))
    return request.render("share.html", shown=request.shown, own_tables=own_tables, **values)


def offer(request: WebRequest, name: str, write: Callable[[Path], object]) -> Outcome:
    site, key = request.site, secrets.token_hex(16)
    path = Path(mkdtemp(prefix="themery-")) / f"{request.name}-{name}"
    try:
        write(path)
        request.monitor.advance("Done", 1, 1)  # It stops here if Cancel was pressed.
    except Exception:
        shutil.rmtree(path.parent)
        raise
    site.downloads[key] = path
    return Outcome(f"Downloading {path.name}", download=f"{site.root}/downloads/{key}")


def ending_of(request: WebRequest, *allowed: str) -> str:
    if (ending := request.text("format")) not in allowed:
        raise SettingError(f"Choose one of {', '.join(allowed)}; not {ending!r}.")
    return ending


def offer_table(request: WebRequest, name: str, table: Table) -> Outcome:
    height = table.height

    def frames() -> Iterator[pl.DataFrame]:
        done = 0
        for frame in frames_of(table):
            request.monitor.advance("Writing the table", done, height or 0)
            yield frame
            done += frame.height

    watched = Batches(frames(), height)
    return offer(
        request, name + ending_of(request, *WRITERS), lambda path: write_table(watched, path)
    )


@task(f"{PROJECT}/report", "Writing the report")
def report(request: WebRequest) -> Outcome:
    from themery.views.report import write_report

    options: dict[str, Any] = {
        "title": request.text("title").strip() or None,
        "with_text": bool(request.text("with_text")),
        "by": request.texts("by"),
    }
    project = request.shown.project
    notes: list[str] = []

    def write(path: Path) -> None:
        notes.extend(write_report(project, path, **options))

    ending = ".docx" if request.text("format") == ".docx" else ".html"
    offered = offer(request, f"report{ending}", write)
    return replace(offered, notes=tuple(notes))


@task(f"{PROJECT}/table", "Writing the table")
def table(request: WebRequest) -> Outcome:
    name = request.text("table")
    options = ExportOptions(
        with_text=bool(request.text("with_text")),
        by=request.text("by") or None,
        unit=request.unit,
        roll_up=bool(request.text("roll_up")),
    )
    project = request.shown.project
    # The open project's labels have their classifier ready.
    source = request.session.project if name == "labels" else project
    return offer_table(request, name, export_named(source, name)(source, options))


@task(f"{PROJECT}/chart", "Drawing the chart")
def chart(request: WebRequest) -> Outcome:
    name, ending = (
        request.text("panel") or request.text("chart"),
        ending_of(request, ".png", ".svg"),
    )
    topic = request.topic() if request.text("topic") else None
    if request.text("panel"):
        drawn = panel_chart(request, name, topic)
    elif name == "size" and (choice := request.session.size_choice):
        from themery.views.charts.evaluation import size_chart

        drawn = size_chart(choice)
    else:
        period, by = request.text("period") or None, request.text("by") or None
        roll_up = bool(request.text("roll_up"))
        chosen = filter_sent(request)
        drawn = chart_of(request.shown, name, topic, period, by, request.unit, roll_up, chosen)
    return offer(request, (name if topic is None else f"{name}-{topic}") + ending, drawn.save)


@task(f"{PROJECT}/script", "Writing the script")
def script(request: WebRequest) -> Outcome:
    text = request.shown.project.script()
    return offer(request, "script.py", lambda path: path.write_text(text, encoding="utf-8"))


@contextmanager
def uploaded_source(request: WebRequest) -> Iterator[Path]:
    """The files of the request's `batch`. They are deleted if the work fails."""
    uploaded, batch = request.site.workspace.uploads(request.name), request.text("batch")
    if not batch.startswith(uploads.NEW):
        raise SettingError("Choose the files first.")
    try:
        yield uploaded.source(batch)
    except Exception as error:
        uploaded.remove(batch)
        if isinstance(error, InputError):  # This form has none of the fields that advice names.
            raise InputError(without_advice(error.message)) from error
        raise


@action(f"{PROJECT}/add-documents", "Reading the new documents", checks=[TOPICS])
def add_documents(request: WebRequest) -> Outcome:
    """Bring them into the project, which then keeps the files."""
    with uploaded_source(request) as source:
        added = request.project.add(source, monitor=request.monitor)
    request.site.workspace.uploads(request.name).claim(request.text("batch"))
    return Outcome(str(added), tuple(map(without_advice, added.notes)))


@task(f"{PROJECT}/new-documents", "Reading the new documents")
def new_documents(request: WebRequest) -> Outcome:
    """Offer a table of their topics and predicted labels."""
    project = request.shown.project
    notes: list[str] = []

    def frames(source: Path) -> Iterator[pl.DataFrame]:
        for new in project.infer_in_batches(source, monitor=request.monitor):
            notes.extend(map(without_advice, new.corpus.notes))
            yield new_documents_table(project, new)

    with uploaded_source(request) as source:
        offered = offer_table(request, "new-documents", Batches(frames(source)))
    request.site.workspace.uploads(request.name).remove(request.text("batch"))
    return replace(offered, notes=tuple(notes))
