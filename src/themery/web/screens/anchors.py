"""Anchors: each topic's anchor words and top words, with the languages side by side."""

import json
from collections import defaultdict
from dataclasses import asdict

import polars as pl
from starlette.responses import JSONResponse, Response

from themery.analysis.coherence import languages_of
from themery.core.arrays import largest
from themery.core.errors import SettingError, ThemeryError
from themery.runtime.workers import Workers
from themery.steering import edits
from themery.text import find_word
from themery.web.actions import action
from themery.web.errors import Problem
from themery.web.history import TOPICS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.session import ShownRevision
from themery.web.words import Word, top_words, words_of

_TOPICS_A_PAGE = 40
_WORDS = 12
_MATCHES = 8


def translations(shown: ShownRevision) -> dict[int, list[int]]:
    """For each word's id, those of its translations."""

    def both_ways() -> dict[int, list[int]]:
        found = defaultdict(list)
        for one, other in shown.model.translations.tolist():
            found[one].append(other)
            found[other].append(one)
        return dict(found)

    return shown.kept("translations", both_ways)


@page(f"{PROJECT}/anchors")
def anchors(request: WebRequest) -> Response:
    from themery.models.anchors.anchoring import Anchoring

    shown, model = request.shown, request.shown.model
    if "set-anchors" not in shown.offered:
        raise SettingError("This model has no anchors. Change its topics under Steer.")
    state = Anchoring.of(model)
    topics = sorted(shown.topics, key=lambda topic: topic.id)
    paging = request.paging(len(topics), _TOPICS_A_PAGE)
    rows = [
        (topic, words_of(model, state.words_of(topic.id)), top_words(model, topic.id, _WORDS))
        for topic in topics[paging.rows]
    ]
    return request.render(
        "anchors.html",
        rows=rows,
        paging=paging,
        codes=languages_of(model),
        translations=translations(shown),
        unaligned=state.unaligned,
    )


@page(f"{PROJECT}/parts/anchor-preview", heavy=True)
def preview(request: WebRequest) -> Response:
    """The top words that each topic of the `edits` would have, by language. Nothing is saved."""
    from themery.steering.anchors import edit_topics

    model, corpus = request.shown.model, request.shown.corpus
    try:
        wanted = [edits.from_form(values) for values in json.loads(request.text("edits"))]
        topics = [topic for edit in wanted for topic in edit.named("topic")]
        if "set-anchors" not in request.shown.offered or set(topics) - set(model.topic_ids):
            raise SettingError("The topics have changed since this page was drawn.")
        with Workers() as workers:
            for edit in wanted:
                model = edit_topics(model, corpus, edit, workers)
    except ThemeryError as error:
        return JSONResponse({"problem": Problem.of(error).message})
    lists = {
        topic: [list(map(asdict, words)) for words in top_words(model, topic, _WORDS).values()]
        for topic in topics
    }
    return JSONResponse({"topics": lists})


def _described(shown: ShownRevision, word: Word) -> dict[str, object]:
    ids = translations(shown).get(word.id, [])
    return asdict(word) | {"linked": ids, "meanings": [shown.model.vocabulary[id] for id in ids]}


@page(f"{PROJECT}/vocabulary")
def vocabulary(request: WebRequest) -> Response:
    """The commonest words that start with `q`, or translate a word that is spelt so."""
    shown, model = request.shown, request.shown.model
    typed = "_".join(request.text("q").lower().split())
    spelling = shown.kept(
        "spelling", lambda: pl.Series(model.vocabulary.words, dtype=pl.String).str.to_lowercase()
    )
    fits = spelling.str.starts_with(typed).to_numpy(writable=True)
    for word in model.vocabulary.ids(typed):
        fits[translations(shown).get(word, [])] = True
    ids = model.vocabulary.of_language(request.text("language") or None)
    ids = ids[fits[ids]]
    best = ids[largest(model.word_counts[ids], _MATCHES)].tolist()
    return JSONResponse([_described(shown, word) for word in words_of(model, best)])


@page(f"{PROJECT}/parts/word")
def word(request: WebRequest) -> Response:
    """The word that the user means by `q`."""
    model, language = request.shown.model, request.text("language") or None
    found = find_word(request.text("q"), model.vocabulary, model.recipe, language)
    return JSONResponse(_described(request.shown, *words_of(model, [found])))


@action(f"{PROJECT}/polish", "Polishing the topics", checks=[TOPICS])
def polish(request: WebRequest) -> Outcome:
    from themery.project.polishing import polish_project

    project = request.project
    polish_project(project, base=project.revision, monitor=request.monitor)
    return Outcome("Polished. Undo brings the anchors back.", go=f"{request.base}/steer")
