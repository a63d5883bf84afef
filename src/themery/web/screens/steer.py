"""Steer: every edit, and the history of them."""

from starlette.responses import JSONResponse, Response

from themery.core.errors import EditError, UnknownError
from themery.core.model import TopicModel
from themery.project import Project
from themery.project.history import described
from themery.steering import edits
from themery.steering.changes import COMPARED, Change
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, Visit, action, page
from themery.web.session import LastChange
from themery.web.words import top_words, words_of

_TOPICS_A_PAGE, _CHANGES_A_PAGE = 40, 50


def _highlight(visit: Visit, before: TopicModel, text: str, made: list[edits.Edit]) -> None:
    project = visit.desk.project
    after = project.model
    if before.doc_lengths.shape != after.doc_lengths.shape:  # Documents came or went.
        return
    change = Change(made[-1] if made else edits.Edit(), after, before, project.corpus)
    words = frozenset(word for edit in made for word in edit.named("word"))
    visit.desk.highlight(LastChange(text, {each.topic: each for each in change.topics}, words))


@action(f"{PROJECT}/edit", "Changing the topics")
def edit(visit: Visit) -> Outcome:
    """One edit; or several, as `edits`, each a revision. Those before a refused one stand."""
    listed = visit.values.get("edits", [visit.values])
    if not isinstance(listed, list) or not listed:
        raise EditError("There is no edit to make.")
    wanted = [edits.from_form(values) for values in listed]
    made: list[edits.Edit] = []
    notes: list[str] = []
    with visit.desk.changing(visit.stamp, visit.monitor) as project:
        before = project.model
        for each in wanted:
            change = project.edit(each, base=project.revision, monitor=visit.monitor)
            made.append(change.edit)
            notes += change.notes
        text = "; ".join(map(str, made))
        _highlight(visit, before, text, made)
    return Outcome(text, tuple(notes), undoable=not made[1:])


@action(f"{PROJECT}/pair", "Linking the words")
def pair(visit: Visit) -> Outcome:
    from themery.project.pairs import change_pairs

    with visit.desk.changing(visit.stamp, visit.monitor) as project:
        before = project.model
        change_pairs(project, [visit.texts("words")], monitor=visit.monitor)
        _highlight(visit, before, text := described(project.history()[-1]), [])
    return Outcome(text, undoable=True)


def _go_to(project: Project, wanted: int) -> None:
    if wanted not in (revision.number for revision in project.history()):
        raise UnknownError(f"There is no revision {wanted} in the history.")
    while project.revision != wanted:
        (project.undo if project.revision > wanted else project.redo)()


@action(f"{PROJECT}/move", "Moving through the history")
def move(visit: Visit) -> Outcome:
    """`to` is undo, redo, or the number of a revision."""
    with visit.desk.changing(visit.stamp, visit.monitor) as project:
        before = project.model
        match visit.text("to"):
            case "undo":
                text = f"Undone: {described(project.undo())}"
            case "redo":
                text = f"Redone: {described(project.redo())}"
            case _:
                _go_to(project, visit.number("to"))
                current = next(r for r in project.history() if r.number == project.revision)
                text = f"Now at: {described(current)}"
        _highlight(visit, before, text, [])
    return Outcome(text)


@page(f"{PROJECT}/revision")
def revision(visit: Visit) -> Response:
    return JSONResponse({"revision": visit.shown.stamp})


@page(f"{PROJECT}/history")
def history(visit: Visit) -> Response:
    entries = visit.shown.history[::-1]
    paging = visit.paging(len(entries), _CHANGES_A_PAGE)
    return visit.render("history.html", entries=entries[paging.rows], paging=paging)


@page(f"{PROJECT}/steer")
def steer(visit: Visit) -> Response:
    shown, model = visit.shown, visit.shown.model
    # In order of number, so that a card stays where it is when its share changes.
    topics = sorted(shown.topics, key=lambda topic: topic.id)
    asked = visit.number("topic", -1)
    place = next((place for place, topic in enumerate(topics) if topic.id == asked), 0)
    paging = visit.paging(len(topics), _TOPICS_A_PAGE, place // _TOPICS_A_PAGE + 1)
    n_words = COMPARED // 2 if "languages" in model.parts else COMPARED
    rules = model.parts.get("constraints", {})
    return visit.render(
        "steer.html",
        cards=[(topic, top_words(model, topic.id, n_words)) for topic in topics[paging.rows]],
        paging=paging,
        asked=asked,
        links=[
            (kind, words_of(model, ids))
            for kind in ("must", "cannot")
            for ids in rules.get(kind, ())
        ],
    )


@page(f"{PROJECT}/parts/suggestions", heavy=True)
def suggestions(visit: Visit) -> Response:
    found = visit.shown.kept("suggestions", visit.shown.project.suggest_edits)
    return visit.render("parts/suggestions.html", suggestions=found)
