"""History: Undo and Redo, the list of steps, and erasing what was undone."""

from starlette.responses import JSONResponse, Response

from themery.core.errors import ProjectError, UnknownError
from themery.project import StaleError
from themery.project.history import described
from themery.web.actions import action
from themery.web.history import TOPICS, Step, steps_of
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, Visit, page
from themery.web.screens.steer import highlight
from themery.web.session import Memo

_CHANGES_A_PAGE = 50


@page(f"{PROJECT}/revision")
def revision(visit: Visit) -> Response:
    return JSONResponse({"revision": str(visit.stamp)})


@page(f"{PROJECT}/history")
def history(visit: Visit) -> Response:
    entries = visit.shown.history[::-1]
    paging = visit.paging(len(entries), _CHANGES_A_PAGE)
    return visit.render("history.html", entries=entries[paging.rows], paging=paging)


def _take_steps(visit: Visit, verb: str, waiting: list[Step]) -> Outcome:
    """Undo or redo the `steps` that the request names, if they are the first of those waiting."""
    named, project = visit.texts("steps"), visit.project
    if not named:
        raise ProjectError(f"There is nothing to {verb}.")
    steps = waiting[: len(named)]
    if [step.id for step in steps] != named:
        visit.shown.kept = Memo()  # What can be redone may have changed within one revision.
        raise StaleError(
            f"The history has changed since that {verb.capitalize()} was offered, here or "
            f"elsewhere, so nothing was {verb}ne. History lists the steps as they are now."
        )
    is_of_topics = visit.text("history") == TOPICS
    before = project.model
    for _ in steps:
        getattr(project if is_of_topics else project.labels, verb)()
    text = f"{verb.capitalize()}ne: {'; '.join(step.text for step in steps)}"
    if is_of_topics:
        highlight(visit, before, text, [])
    return Outcome(text)


@action(f"{PROJECT}/undo", "Undoing", checks=())
def undo(visit: Visit) -> Outcome:
    steps = steps_of(visit.project, visit.text("history"))
    return _take_steps(visit, "undo", [step for step in reversed(steps) if not step.undone])


@action(f"{PROJECT}/redo", "Redoing", checks=())
def redo(visit: Visit) -> Outcome:
    steps = steps_of(visit.project, visit.text("history"))
    return _take_steps(visit, "redo", [step for step in steps if step.undone])


@action(f"{PROJECT}/move", "Moving through the history", checks=[TOPICS], repeatable=False)
def move(visit: Visit) -> Outcome:
    """`to` is the number of a revision."""
    project, wanted = visit.project, visit.number("to")
    revisions = {each.number: each for each in project.history()}
    if wanted not in revisions:
        raise UnknownError(f"There is no revision {wanted} in the history.")
    before = project.model
    while project.revision != wanted:
        (project.undo if project.revision > wanted else project.redo)()
    text = f"Now at: {described(revisions[wanted])}"
    highlight(visit, before, text, [])
    return Outcome(text)


@action(f"{PROJECT}/purge", "Erasing what was undone", repeatable=False)
def purge(visit: Visit) -> Outcome:
    from themery.project.purging import purged_note

    return Outcome(purged_note(visit.project.purge()))
