"""The cards of the Start screen: a project's kind, and renaming, deleting and fitting it again."""

import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from themery.core.errors import ProjectError, ThemeryError
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.models.registry import KINDS
from themery.project import Project, StaleError
from themery.project.fit import options_of
from themery.web.actions import task
from themery.web.jobs import Outcome
from themery.web.request import WebRequest, page
from themery.web.screens.start import PROJECTS_A_PAGE, new_project
from themery.web.uploads import DICTIONARIES, DOCUMENTS, Uploads
from themery.web.workspace import identity_of


def _kind(path: Path) -> str:
    with suppress(ThemeryError):
        model = Project.open(path).model
        title = KINDS[model.kind].title if model.kind in KINDS else model.kind
        return f"{title} · {counted(model.n_topics, 'topic')}"
    return "Cannot be read"


@page("/parts/kinds")
def kinds(request: WebRequest) -> Response:
    """It follows the page, since each model must be read."""
    projects = request.site.workspace.projects()
    shown = projects[request.paging(len(projects), PROJECTS_A_PAGE).rows]
    found = {
        each.identity: request.site.previews(("kind", each), partial(_kind, each.path))
        for each in shown
        if each.fitted
    }
    return request.render("parts/kinds.html", kinds=found)


def _chosen(request: WebRequest) -> str:
    """The name of the project, if it is still the one that the card showed and is not at work."""
    site, name = request.site, request.text("project")
    if identity_of(site.workspace.path(name)) != request.text("identity"):
        raise StaleError(f"{name!r} has been replaced or fitted since this page was drawn.")
    if any(job.place.startswith(f"{site.address_of(name)}/") for job in site.jobs.running()):
        raise ProjectError(f"{name!r} is still at work. Wait for that to end, or cancel it.")
    return name


@task("/rename-project", "Renaming the project")
def rename(request: WebRequest) -> Outcome:
    name = request.site.workspace.rename(_chosen(request), request.text("to"))
    return Outcome(f"The project is now called “{name}”.")


@task("/delete-project", "Deleting the project")
def delete(request: WebRequest) -> Outcome:
    name = _chosen(request)
    path = request.site.workspace.path(name)
    is_gone = request.site.workspace.delete(name)
    notes = () if is_gone else (f"The folder {path} stays, with any files of your own.",)
    return Outcome(f"Deleted “{name}”.", notes)


def _typed(name: str, value: Any) -> str:
    """An argument of `themery.read`, as its field holds it."""
    if isinstance(value, list):
        return ", ".join(value)
    if value is False:
        return "none" if name == "split" else ""
    return "yes" if value is True else str(value)


def _model_choices(model: TopicModel) -> dict[str, Any]:
    kind = model.kind if model.kind in KINDS else next(iter(KINDS))
    choices = {"kind": kind, "topics": model.settings.get("n_components") or model.n_topics}
    choices["seed"] = model.settings.get("random_state", 0)
    for option in options_of(kind):
        value = model.settings.get(option.argument or option.name)
        if option.label and option.name != "dictionary" and value is not None:
            values = value if isinstance(value, list) else [value]
            choices |= dict(zip((option.name, f"second_{option.name}"), values, strict=False))
    return choices


def _copy_inputs(project: Project, old: Uploads, new: Uploads) -> dict[str, Any]:
    """Give a new project the old one's documents and dictionaries. Returns how to read them."""
    from themery.project.carrying_over import write_documents

    named = project.model.settings.get("dictionary")
    paths = [
        Path(each)
        for each in (named if isinstance(named, list) else [named])
        if isinstance(each, str)
    ]
    for path in old.entries(DICTIONARIES) or filter(Path.is_file, paths):
        (new.folder / DICTIONARIES).mkdir(exist_ok=True)
        shutil.copy(path, new.folder / DICTIONARIES)
    if not project.model.has_pictures:
        return write_documents(project, new.folder / DOCUMENTS / "documents.parquet")
    if not old.entries(DOCUMENTS):
        raise ProjectError("This project has only small copies of its pictures. Drop them again.")
    shutil.copytree(old.folder / DOCUMENTS, new.folder / DOCUMENTS, dirs_exist_ok=True)
    return {}


@task("/fit-again", "Copying the documents")
def fit_again(request: WebRequest) -> Outcome:
    """A new project that waits at its form, which is filled in as the old one was fitted."""
    from themery.project.carrying_over import label_events

    site, old = request.site, _chosen(request)
    project = Project.open(site.workspace.path(old))
    name = new_project(request, old)
    uploads = site.workspace.uploads(name)
    try:
        reading = _copy_inputs(project, site.workspace.uploads(old), uploads)
        uploads.keep_labels(label_events(project))
    except Exception:
        shutil.rmtree(site.workspace.path(name))
        raise
    choices = {key: _typed(key, value) for key, value in reading.items()}
    query = "?" + urlencode(choices | _model_choices(project.model))
    site.fit_choices[site.workspace.path(name)] = query
    return Outcome(go=f"{site.address_of(name)}/setup{query}")
