"""History: Undo and Redo, the list of steps, and erasing what was undone."""

from starlette.responses import JSONResponse, Response

from themery.core.errors import ProjectError, UnknownError
from themery.project import StaleError
from themery.project.revision_text import described_with_names
from themery.web.actions import action
from themery.web.history import TOPICS, Step, steps_of
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens.steer import highlight
from themery.web.session import Cache

_CHANGES_A_PAGE = 50


@page(f"{PROJECT}/revision")
def revision(request: WebRequest) -> Response:
    return JSONResponse({"revision": str(request.stamp)})


@page(f"{PROJECT}/history")
def history(request: WebRequest) -> Response:
    entries = request.shown.history[::-1]
    paging = request.paging(len(entries), _CHANGES_A_PAGE)
    return request.render("history.html", entries=entries[paging.rows], paging=paging)


def _take_steps(request: WebRequest, verb: str, waiting: list[Step]) -> Outcome:
    """Undo or redo the `steps` that the request names, if they are the first of those waiting."""
    named, project = request.texts("steps"), request.project
    if not named:
        raise ProjectError(f"There is nothing to {verb}.")
    steps = waiting[: len(named)]
    if [step.id for step in steps] != named:
        request.shown.kept = Cache()  # What can be redone may have changed within one revision.
        raise StaleError(
            f"The history has changed since that {verb.capitalize()} was offered, here or "
            f"elsewhere, so nothing was {verb}ne. History lists the steps as they are now."
        )
    is_of_topics = request.text("history") == TOPICS
    before = project.model
    for _ in steps:
        getattr(project if is_of_topics else project.labels, verb)()
    text = f"{verb.capitalize()}ne: {'; '.join(step.text for step in steps)}"
    if is_of_topics:
        highlight(request, before, text, [])
    return Outcome(text)


@action(f"{PROJECT}/undo", "Undoing", checks=())
def undo(request: WebRequest) -> Outcome:
    steps = steps_of(request.project, request.text("history"))
    return _take_steps(request, "undo", [step for step in reversed(steps) if not step.undone])


@action(f"{PROJECT}/redo", "Redoing", checks=())
def redo(request: WebRequest) -> Outcome:
    steps = steps_of(request.project, request.text("history"))
    return _take_steps(request, "redo", [step for step in steps if step.undone])


@action(f"{PROJECT}/move", "Moving through the history", checks=[TOPICS], repeatable=False)
def move(request: WebRequest) -> Outcome:
    """`to` is the number of a revision."""
    project, wanted = request.project, request.number("to")
    revisions = {each.number: each for each in project.history()}
    if wanted not in revisions:
        raise UnknownError(f"There is no revision {wanted} in the history.")
    before = project.model
    while project.revision != wanted:
        (project.undo if project.revision > wanted else project.redo)()
    text = f"Now at: {described_with_names(revisions[wanted])}"
    highlight(request, before, text, [])
    return Outcome(text)


@action(f"{PROJECT}/purge", "Erasing what was undone", repeatable=False)
def purge(request: WebRequest) -> Outcome:
    from themery.project.purging import purged_note

    return Outcome(purged_note(request.project.purge()))
