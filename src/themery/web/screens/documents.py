"""Documents: lists of them, search, and one document coloured by topic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from starlette.responses import Response

from themery.analysis.documents import Quoted, quote_documents, quote_rows, topic_scores
from themery.analysis.search import documents_named, search_topics
from themery.analysis.similarity import similar_documents
from themery.analysis.statistics.trends import period_of
from themery.analysis.token_topics import colour_document, find_document
from themery.core.arrays import Array
from themery.core.columns import BLANK, input_documents, unread_rows
from themery.core.lazy_arrays import held
from themery.core.messages import one_line
from themery.project.search import search
from themery.views.templating import cell
from themery.web.filters import filter_form, filter_of, scope_of
from themery.web.request import PROJECT, Paging, WebRequest, page
from themery.web.session import ShownRevision

_A_PAGE = 10
_SIMILAR = 5
_MOST_NAMED = 20
_PIECES_A_PAGE = 8000
_HEADING_VALUES, _LONGEST_VALUE = 3, 80


@dataclass(frozen=True)
class Hit:
    """A quotation, under a line of its document's metadata."""

    quoted: Quoted
    heading: str
    language: str | None


def with_headings(shown: ShownRevision, quotations: Sequence[Quoted]) -> list[Hit]:
    corpus, hits = shown.corpus, []
    metadata, languages = held(input_documents(corpus), "metadata"), corpus.documents.languages
    for quoted in quotations:
        row = quoted.row if corpus.parents is None else int(corpus.parents.rows[quoted.row])
        values = [cell(column[0]) for column in metadata[row : row + 1]]
        short = [value for value in values if 0 < len(value) <= _LONGEST_VALUE]
        heading = " · ".join(short[:_HEADING_VALUES]) or f"Document {quoted.id}"
        language = None if languages is None else languages[quoted.row]
        hits.append(Hit(quoted, one_line(heading, 160), language))
    return hits


def _documents_at_point(request: WebRequest, topic: int) -> pl.DataFrame:
    shown = request.shown
    if period := request.text("period"):
        return shown.trend(period_of(period), request.unit).documents(topic, period)
    grouped = shown.groups(request.text("by"), request.unit)
    return grouped.documents(topic, request.text("group") or None)


def _rows_at_point(request: WebRequest) -> Array | None:
    """True for each row of the filter's period and group."""
    return request.shown.rows_of(scope_of(filter_of(request)))


def _searched(request: WebRequest, query: str, topic: int | None) -> tuple[list[Quoted], Paging]:
    asked = Paging(max(request.number("page", 1), 1), _A_PAGE, 0)
    within, meaning = _rows_at_point(request), filter_of(request).meaning
    project = request.shown.project
    page_from = partial(search, project, query, topic, _A_PAGE, within=within, meaning=meaning)
    found = page_from(asked.start)
    paging = request.paging(found.total, _A_PAGE)
    if paging.number != asked.number:
        found = page_from(paging.start)
    return found.documents, paging


def _named(shown: ShownRevision, query: str) -> dict[str, Any]:
    rows = documents_named(shown.corpus, query)
    ids = input_documents(shown.corpus).ids.gather(rows[:_MOST_NAMED]).to_list()
    return {"named": ids, "n_named": len(rows)}


def _behind_point(request: WebRequest, topic: int) -> tuple[list[Quoted], Paging]:
    shown, table = request.shown, _documents_at_point(request, topic)
    paging = request.paging(table.height, _A_PAGE)
    table = table[paging.rows]
    # A point is the mean over whole documents, so each is named and measured whole.
    passages = quote_documents(shown.model, shown.corpus, table["id"], topic)
    wholes = zip(passages, table["id"], table["share"], strict=True)
    return [replace(quoted, id=id, share=share) for quoted, id, share in wholes], paging


def _listed(request: WebRequest, topic: int | None) -> tuple[list[Quoted], Paging]:
    shown, model = request.shown, request.shown.model

    def best_first() -> Array:
        if topic is None:
            return np.flatnonzero(~unread_rows(shown.corpus))
        rows = np.flatnonzero(model.main_topics == topic)
        return rows[np.argsort(-topic_scores(model, topic)[rows], kind="stable")]

    rows = shown.kept(("documents", topic), best_first)
    if (within := _rows_at_point(request)) is not None:
        rows = rows[within[rows]]
    paging = request.paging(len(rows), _A_PAGE)
    return quote_rows(model, shown.corpus, rows[paging.rows].tolist()), paging


@page(f"{PROJECT}/documents")
def documents(request: WebRequest) -> Response:
    shown, query = request.shown, request.text("q").strip()
    topic = request.topic() if request.text("topic") else None
    values: dict[str, Any] = {"topic": topic, "query": query, "topics": [], "named": []}
    chosen = filter_of(request)
    point = list(filter(None, [chosen.period, chosen.by and (chosen.group or BLANK)]))
    values |= filter_form(request, counted=False) | {"point": ", ".join(point)}
    if query:
        values |= _named(shown, query)
        quoted, paging = _searched(request, query, topic)
        if topic is None:
            values["topics"] = search_topics(shown.model, query).rows(named=True)
    elif topic is not None and len(point) == 1:
        quoted, paging = _behind_point(request, topic)
    else:
        quoted, paging = _listed(request, topic)
    return request.render(
        "documents.html", hits=with_headings(shown, quoted), paging=paging, **values
    )


@page(f"{PROJECT}/document")
def document(request: WebRequest) -> Response:
    shown, id = request.shown, request.text("id")
    corpus = shown.corpus
    row, whole = find_document(corpus, id)
    coloured = shown.kept(("document", id), lambda: colour_document(shown.model, corpus, id))
    paging = request.paging(len(coloured.pieces), _PIECES_A_PAGE)
    parents = None if whole else corpus.parents
    documents = input_documents(corpus) if whole else corpus.documents
    languages, origins = documents.languages, documents.origins
    return request.render(
        "document.html",
        document=replace(coloured, pieces=coloured.pieces[paging.rows]),
        paging=paging,
        parent=parents and str(parents.documents.ids[int(parents.rows[row])]),
        language=None if languages is None else languages[row],
        origin=None if origins is None else origins.row(row, named=True),
    )


@page(f"{PROJECT}/parts/similar")
def similar(request: WebRequest) -> Response:
    shown = request.shown
    ids = similar_documents(shown.model, shown.corpus, request.text("id"), _SIMILAR)["id"]
    passages = quote_documents(shown.model, shown.corpus, ids)
    quoted = [replace(each, id=id, share=None) for each, id in zip(passages, ids, strict=True)]
    return request.render("parts/similar.html", hits=with_headings(shown, quoted))
