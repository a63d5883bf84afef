"""An action does what the user saw, once, or is refused.

A page is drawn with a `Stamp` of what it shows. Each action that is made on it carries that stamp
and an id of its own, and each Undo or Redo names its steps.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

from themery.project import StaleError
from themery.web.errors import Problem
from themery.web.history import HISTORIES, Stamp, steps_of
from themery.web.jobs import Outcome
from themery.web.request import WebRequest

Work = Callable[[WebRequest], Outcome]
Spares = Callable[[WebRequest], bool]


@dataclass(frozen=True)
class Action:
    """`title` is that of its progress bar."""

    run: Callable[[WebRequest], Outcome | Problem]
    title: str


ACTIONS: dict[str, Action] = {}


def action(
    path: str,
    title: str,
    *,
    checks: Collection[str] = HISTORIES,
    repeatable: bool = True,
    spares: Spares | None = None,
) -> Callable[[Work], Work]:
    """Answer POST by changing `request.project`, unless that has changed since the page was drawn.

    Changes take turns. The message offers to undo the steps that the function adds to a history.

    Args:
        title: For the progress bar, which `request.monitor` moves.
        checks: The histories that must be as the page showed them: `TOPICS`, `LABELS` or both.
        repeatable: Whether a refusal offers to make the change on the project as it now is. Say
            no if the values are not ids that last, or if it would take back the other change.
        spares: Whether this request does what its sender meant, whatever has changed elsewhere.
    """

    def register(work: Work) -> Work:
        ACTIONS[path] = Action(partial(_change, work, checks, repeatable, spares), title)
        return work

    return register


def task(path: str, title: str) -> Callable[[Work], Work]:
    """Answer POST with work that changes neither topics nor labels, and so waits for nothing."""

    def register(work: Work) -> Work:
        ACTIONS[path] = Action(partial(_run_task, work), title)
        return work

    return register


def _run_task(work: Work, request: WebRequest) -> Outcome:
    if request.name and request.seen.documents:
        request.shown.require_documents(request.seen.documents)
    return work(request)


def _change(
    work: Work,
    checks: Collection[str],
    repeatable: bool,
    spares: Spares | None,
    request: WebRequest,
) -> Outcome | Problem:
    with request.session.changing(request.monitor) as project:
        seen, before = request.seen, request.stamp
        request.shown.require_documents(seen.documents)
        for history in checks:
            is_stale = getattr(seen, history) != getattr(before, history)
            if is_stale and not (spares and spares(request)):
                stale = StaleError(
                    f"The {history} were changed elsewhere since this page was drawn, so your "
                    "change was not made. The page now shows them as they are."
                )
                return replace(Problem.of(stale), repeatable=repeatable)
        known = {history: {step.id for step in steps_of(project, history)} for history in checks}
        request.project = project
        outcome = work(request)
        for history, old in known.items():
            if new := [step.id for step in steps_of(project, history) if step.id not in old]:
                values = {"history": history, "steps": new[::-1]}
                outcome = replace(
                    outcome, undo={"address": f"{request.base}/undo", "values": values}
                )
        after = Stamp.of(request.session.shown())
        return replace(outcome, revision=str(seen.advanced(before, after)))
