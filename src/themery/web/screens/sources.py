"""Sources: what became of each file, page and row of the input."""

import polars as pl
from starlette.responses import Response

from themery.core.columns import input_documents
from themery.core.ledger import LEFT_OUT, PARTLY_READ, READ, summary
from themery.web.request import PROJECT, WebRequest, page

_ENTRIES_A_PAGE = 100
_STATUSES = (LEFT_OUT, PARTLY_READ, READ)


@page(f"{PROJECT}/sources")
def sources(request: WebRequest) -> Response:
    corpus = request.shown.corpus
    entries = request.shown.kept("sources", lambda: corpus.sources)
    if request.text("status") in _STATUSES:
        entries = entries.filter(pl.col("status") == request.text("status"))
    paging = request.paging(entries.height, _ENTRIES_A_PAGE)
    return request.render(
        "sources.html",
        summary=summary(input_documents(corpus).ledger),
        statuses=[(status, status.capitalize()) for status in _STATUSES],
        entries=entries[paging.rows].to_dicts(),
        paging=paging,
    )
