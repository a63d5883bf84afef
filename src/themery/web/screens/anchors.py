"""Anchors: each topic's anchor words and top words, with the languages side by side."""

from collections import defaultdict
from dataclasses import asdict

import polars as pl
from starlette.responses import JSONResponse, Response

from themery.analysis.coherence import languages_of
from themery.core.arrays import largest
from themery.core.errors import SettingError
from themery.models.anchors.part import AnchorsPart
from themery.text import find_word
from themery.web.actions import action
from themery.web.history import TOPICS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, Visit, page
from themery.web.session import Shown
from themery.web.words import Word, top_words, words_of

_TOPICS_A_PAGE = 40
_WORDS = 12
_MATCHES = 8


def translations(shown: Shown) -> dict[int, list[int]]:
    """For each word's id, those of its translations."""

    def both_ways() -> dict[int, list[int]]:
        found = defaultdict(list)
        for one, other in shown.model.translations.tolist():
            found[one].append(other)
            found[other].append(one)
        return dict(found)

    return shown.kept("translations", both_ways)


@page(f"{PROJECT}/anchors")
def anchors(visit: Visit) -> Response:
    shown, model = visit.shown, visit.shown.model
    if "set-anchors" not in shown.offered:
        raise SettingError("This model has no anchors. Change its topics under Steer.")
    held: dict[int, dict[int, None]] = defaultdict(dict)
    for anchor in AnchorsPart.of(model).anchors:
        held[anchor["topic"]] |= dict.fromkeys(anchor["words"])
    topics = sorted(shown.topics, key=lambda topic: topic.id)
    paging = visit.paging(len(topics), _TOPICS_A_PAGE)
    rows = [
        (topic, words_of(model, held[topic.id]), top_words(model, topic.id, _WORDS))
        for topic in topics[paging.rows]
    ]
    return visit.render(
        "anchors.html",
        rows=rows,
        paging=paging,
        codes=languages_of(model),
        translations=translations(shown),
        unaligned=AnchorsPart.of(model).unaligned,
    )


def _described(shown: Shown, word: Word) -> dict[str, object]:
    ids = translations(shown).get(word.id, [])
    return asdict(word) | {"linked": ids, "meanings": [shown.model.vocabulary[id] for id in ids]}


@page(f"{PROJECT}/vocabulary")
def vocabulary(visit: Visit) -> Response:
    """The commonest words that start with `q`, or translate a word that is spelt so."""
    shown, model = visit.shown, visit.shown.model
    typed = "_".join(visit.text("q").lower().split())
    spelling = shown.kept(
        "spelling", lambda: pl.Series(model.vocabulary.words, dtype=pl.String).str.to_lowercase()
    )
    fits = spelling.str.starts_with(typed).to_numpy(writable=True)
    for word in model.vocabulary.ids(typed):
        fits[translations(shown).get(word, [])] = True
    ids = model.vocabulary.of_language(visit.text("language") or None)
    ids = ids[fits[ids]]
    best = ids[largest(model.word_counts[ids], _MATCHES)].tolist()
    return JSONResponse([_described(shown, word) for word in words_of(model, best)])


@page(f"{PROJECT}/parts/word")
def word(visit: Visit) -> Response:
    """The word that the user means by `q`."""
    model, language = visit.shown.model, visit.text("language") or None
    found = find_word(visit.text("q"), model.vocabulary, model.recipe, language)
    return JSONResponse(_described(visit.shown, *words_of(model, [found])))


@action(f"{PROJECT}/polish", "Polishing the topics", checks=[TOPICS])
def polish(visit: Visit) -> Outcome:
    from themery.project.polishing import polish_project

    project = visit.project
    polish_project(project, base=project.revision, monitor=visit.monitor)
    return Outcome("Polished. Undo brings the anchors back.", go=f"{visit.base}/steer")
