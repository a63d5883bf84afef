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
from themery.views.panels import tables_of
from themery.views.tables import Batches, Table, documents_table
from themery.views.writing import WRITERS, frames_of, write_table
from themery.web import uploads
from themery.web.actions import action, task
from themery.web.charts import chart_of
from themery.web.history import TOPICS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, Visit, page
from themery.web.screens.structure import panel_chart


@page(f"{PROJECT}/share")
def share(visit: Visit) -> Response:
    labelled = bool(visit.labels.names)
    values = {"formats": list(WRITERS), "labelled": labelled, "limit": uploads.BYTES.most}
    own_tables = list(tables_of(visit.shown.model))
    return visit.render("share.html", shown=visit.shown, own_tables=own_tables, **values)


def _offer(visit: Visit, name: str, write: Callable[[Path], object]) -> Outcome:
    site, key = visit.site, secrets.token_hex(16)
    path = Path(mkdtemp(prefix="themery-")) / f"{visit.name}-{name}"
    try:
        write(path)
        visit.monitor.advance("Done", 1, 1)  # It stops here if Cancel was pressed.
    except Exception:
        shutil.rmtree(path.parent)
        raise
    site.downloads[key] = path
    return Outcome(f"Downloading {path.name}", download=f"{site.root}/downloads/{key}")


def _ending(visit: Visit, *allowed: str) -> str:
    if (ending := visit.text("format")) not in allowed:
        raise SettingError(f"Choose one of {', '.join(allowed)}; not {ending!r}.")
    return ending


def _offer_table(visit: Visit, name: str, table: Table) -> Outcome:
    height = table.height

    def frames() -> Iterator[pl.DataFrame]:
        done = 0
        for frame in frames_of(table):
            visit.monitor.advance("Writing the table", done, height or 0)
            yield frame
            done += frame.height

    watched = Batches(frames(), height)
    return _offer(visit, name + _ending(visit, *WRITERS), lambda path: write_table(watched, path))


@task(f"{PROJECT}/report", "Writing the report")
def report(visit: Visit) -> Outcome:
    from themery.views.report import write_report

    options: dict[str, Any] = {
        "title": visit.text("title").strip() or None,
        "with_text": bool(visit.text("with_text")),
        "by": visit.texts("by"),
    }
    project = visit.shown.project
    notes: list[str] = []

    def write(path: Path) -> None:
        notes.extend(write_report(project, path, **options))

    offered = _offer(visit, "report.html", write)
    return replace(offered, notes=tuple(notes))


@task(f"{PROJECT}/table", "Writing the table")
def table(visit: Visit) -> Outcome:
    name = visit.text("table")
    options = ExportOptions(
        with_text=bool(visit.text("with_text")), by=visit.text("by") or None, unit=visit.unit
    )
    project = visit.shown.project
    # The open project's labels have their classifier ready.
    source = visit.desk.project if name == "labels" else project
    return _offer_table(visit, name, export_named(source, name)(source, options))


@task(f"{PROJECT}/chart", "Drawing the chart")
def chart(visit: Visit) -> Outcome:
    name, ending = visit.text("panel") or visit.text("chart"), _ending(visit, ".png", ".svg")
    topic = visit.topic() if visit.text("topic") else None
    if visit.text("panel"):
        drawn = panel_chart(visit, name, topic)
    elif name == "size" and (choice := visit.desk.size_choice):
        from themery.views.charts.evaluation import size_chart

        drawn = size_chart(choice)
    else:
        period, by = visit.text("period") or None, visit.text("by") or None
        drawn = chart_of(visit.shown, name, topic, period, by, visit.unit)
    return _offer(visit, (name if topic is None else f"{name}-{topic}") + ending, drawn.save)


@task(f"{PROJECT}/script", "Writing the script")
def script(visit: Visit) -> Outcome:
    text = visit.shown.project.script()
    return _offer(visit, "script.py", lambda path: path.write_text(text, encoding="utf-8"))


@contextmanager
def _new_documents(visit: Visit) -> Iterator[Path]:
    """The files of the request's `batch`. They are deleted if the work fails."""
    uploaded, batch = visit.site.workspace.uploads(visit.name), visit.text("batch")
    if not batch.startswith(uploads.NEW):
        raise SettingError("Choose the new documents first.")
    try:
        yield uploaded.source(batch)
    except Exception as error:
        uploaded.remove(batch)
        if isinstance(error, InputError):  # This form has none of the fields that advice names.
            raise InputError(without_advice(error.message)) from error
        raise


@action(f"{PROJECT}/add-documents", "Reading the new documents", checks=[TOPICS])
def add_documents(visit: Visit) -> Outcome:
    """Bring them into the project, which then keeps the files."""
    with _new_documents(visit) as source:
        added = visit.project.add(source, monitor=visit.monitor)
    visit.site.workspace.uploads(visit.name).claim(visit.text("batch"))
    return Outcome(str(added), tuple(map(without_advice, added.notes)))


@task(f"{PROJECT}/new-documents", "Reading the new documents")
def new_documents(visit: Visit) -> Outcome:
    """Offer a table of their topics."""
    notes: list[str] = []

    def frames(source: Path) -> Iterator[pl.DataFrame]:
        for new in visit.shown.project.infer_in_batches(source, monitor=visit.monitor):
            notes.extend(map(without_advice, new.corpus.notes))
            yield documents_table(new.model, new.corpus)

    with _new_documents(visit) as source:
        offered = _offer_table(visit, "new-documents", Batches(frames(source)))
    visit.site.workspace.uploads(visit.name).remove(visit.text("batch"))
    return replace(offered, notes=tuple(notes))
