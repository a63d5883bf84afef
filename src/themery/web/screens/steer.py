"""Steer: every edit."""

import numpy as np
from starlette.responses import HTMLResponse, Response

from themery.analysis.warnings import stopped_words
from themery.core.errors import EditError
from themery.core.lazy_arrays import held
from themery.core.model import TopicModel
from themery.core.word_lists import split_words
from themery.project.revision_text import described_with_names
from themery.steering import edits
from themery.steering.changes import COMPARED, Change
from themery.text import find_word
from themery.web.actions import action
from themery.web.history import TOPICS
from themery.web.jobs import Outcome
from themery.web.preload import prepare_to_edit
from themery.web.request import PROJECT, WebRequest, page
from themery.web.session import LastChange
from themery.web.words import top_words, words_of

_TOPICS_A_PAGE = 40


def highlight(request: WebRequest, before: TopicModel, text: str, made: list[edits.Edit]) -> None:
    """Mark on the next pages what has changed since `before`."""
    from themery.inference.refreshed_weights import is_pending

    project = request.project
    after = project.model
    if before.doc_lengths.shape != after.doc_lengths.shape:  # Documents came or went.
        return
    change = Change(made[-1] if made else edits.Edit(), after, before, project.corpus)
    words = frozenset(word for edit in made for word in edit.named("word"))
    by_words = {each.topic: each for each in change.words}
    # Edits in quick succession skip their shares, and counting the moves is not worth finding them.
    is_behind = is_pending(held(before, "doc_weights"))
    unfinished = None if is_behind else change.without_old_tokens()
    request.session.highlight(LastChange(text, by_words, words, unfinished=unfinished))


@action(f"{PROJECT}/edit", "Changing the topics", checks=[TOPICS])
def edit(request: WebRequest) -> Outcome:
    """One edit; or several, as `edits`, each a revision. Those before a refused one stand."""
    listed = request.values.get("edits", [request.values])
    if not isinstance(listed, list) or not listed:
        raise EditError("There is no edit to make.")
    return _make(request, [edits.from_form(values) for values in listed])


@action(f"{PROJECT}/stop-words", "Removing the words", checks=[TOPICS])
def stop_words(request: WebRequest) -> Outcome:
    """Typed words. All are looked up first, so that one misspelling removes nothing."""
    model, language = request.project.model, request.text("language") or None
    typed = split_words(request.text("words"))
    ids = [find_word(word, model.vocabulary, model.recipe, language) for word in typed]
    stopped = stopped_words(model)
    words = words_of(model, (id for id in dict.fromkeys(ids) if not stopped[id]))
    if not words:
        raise EditError("Type a word that has not been removed already.")
    return _make(request, [edits.StopWord(word.text, language=word.language) for word in words])


@action(f"{PROJECT}/move-documents", "Moving the documents", checks=[TOPICS])
def move_documents(request: WebRequest) -> Outcome:
    if not (documents := request.texts("documents")):
        raise EditError("Tick the documents to move first.")
    return _make(request, [edits.MoveDocuments(request.topic(), tuple(documents))])


def _make(request: WebRequest, wanted: list[edits.Edit]) -> Outcome:
    made: list[edits.Edit] = []
    texts: list[str] = []
    notes: list[str] = []
    project = request.project
    before = project.model
    for each in wanted:
        change = project.edit(each, base=project.revision, monitor=request.monitor, wait=False)
        made.append(change.edit)
        texts.append(described_with_names(project.history()[-1]))
        notes += change.notes
    text = "; ".join(texts)
    highlight(request, before, text, made)
    return Outcome(text, tuple(notes))


@action(f"{PROJECT}/pair", "Linking the words", checks=[TOPICS])
def pair(request: WebRequest) -> Outcome:
    from themery.project.pairs import change_pairs

    project = request.project
    before = project.model
    change_pairs(project, [request.texts("words")], monitor=request.monitor)
    highlight(request, before, text := described_with_names(project.history()[-1]), [])
    return Outcome(text)


@page(f"{PROJECT}/steer")
def steer(request: WebRequest) -> Response:
    shown, model = request.shown, request.shown.model
    # In order of number, so that a card stays where it is when its share changes.
    topics = shown.named_topics
    asked = request.number("topic", -1)
    place = next((place for place, topic in enumerate(topics) if topic.id == asked), 0)
    paging = request.paging(len(topics), _TOPICS_A_PAGE, place // _TOPICS_A_PAGE + 1)
    n_words = COMPARED // 2 if model.languages else COMPARED
    rules = model.constraints
    shares = model.shares if shown.caught_up.is_set() else None
    return request.render(
        "steer.html",
        cards=[(topic, top_words(model, topic.id, n_words)) for topic in topics[paging.rows]],
        shares=shares,
        paging=paging,
        asked=asked,
        stopped=words_of(model, np.flatnonzero(stopped_words(model)).tolist()),
        links=[
            (kind, words_of(model, ids))
            for kind in ("must", "cannot")
            for ids in rules.get(kind, ())
        ],
    )


@page(f"{PROJECT}/parts/caught-up")
def caught_up(request: WebRequest) -> Response:
    """It answers when the documents' shares are ready, and has the page drawn again."""
    request.shown.caught_up.wait()
    return HTMLResponse("<p data-redraws></p>")


@page(f"{PROJECT}/parts/suggestions", heavy=True)
def suggestions(request: WebRequest) -> Response:
    prepare_to_edit(request.shown)
    found = request.shown.kept("suggestions", request.shown.project.suggest_edits)
    return request.render("parts/suggestions.html", suggestions=found)
