"""The filter that a page's query names. static/filter.js carries it from screen to screen."""

from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlencode

import numpy as np
import polars as pl

from themery.core.columns import metadata_column
from themery.core.model import TopicModel
from themery.core.periods import (
    date_column,
    days_of,
    fitting_period,
    period_names,
    period_numbers,
    period_starts,
)
from themery.project.filters import DocumentFilter
from themery.views.writers import writer_columns
from themery.web.request import WebRequest
from themery.web.session import ShownRevision

_MOST_WRITERS = 100
_MOST_PERIODS, _MOST_COLUMNS = 400, 12


def filter_of(request: WebRequest) -> DocumentFilter:
    """A topic that has since been merged or deleted is dropped from it."""
    query, by, topic = request.text("q").strip(), request.text("by"), request.number("topic", -1)
    return DocumentFilter(
        query,
        bool(query and request.text("meaning")),
        topic if topic in request.shown.model.topic_ids else None,
        request.text("period") or None,
        by or None,
        (request.text("group") or None) if by else None,
    )


def filter_sent(request: WebRequest) -> DocumentFilter:
    """The filter of a request whose own values have the same names: it comes as one, `filter`."""
    return filter_of(
        WebRequest(request.site, request.http, dict(parse_qsl(request.text("filter"))))
    )


def fits_nothing(request: WebRequest) -> bool:
    """Whether the page's filter leaves no document with words."""
    rows = request.shown.rows_of(filter_of(request))
    return rows is not None and not request.shown.model.doc_lengths[rows].any()


def query_of(chosen: DocumentFilter) -> str:
    """The filter, as the query of an address."""
    return urlencode(_values(chosen))


def scope_of(chosen: DocumentFilter) -> DocumentFilter:
    """Just the period and the group."""
    return replace(chosen, query="", meaning=False, topic=None)


def filtered_model(request: WebRequest) -> TopicModel:
    """The topics over the documents that fit the page's filter."""
    shown, chosen = request.shown, filter_of(request)
    if (rows := shown.rows_of(chosen)) is None:
        return shown.model
    return shown.kept(("filtered", chosen), lambda: shown.model.take(np.flatnonzero(rows)))


def _values(chosen: DocumentFilter) -> dict[str, object]:
    values: dict[str, object] = {"q": chosen.query, "meaning": "on" if chosen.meaning else None}
    values |= {"topic": chosen.topic, "period": chosen.period}
    values |= {"by": chosen.by, "group": chosen.group}
    return {name: value for name, value in values.items() if value not in (None, "")}


def _periods(shown: ShownRevision) -> list[str]:
    if (name := date_column(shown.corpus)) is None:
        return []
    days = days_of(metadata_column(shown.corpus, name)).drop_nulls().to_numpy()
    if not len(days):
        return []
    period = fitting_period(days)
    numbers = np.unique(period_numbers(days, period))[:_MOST_PERIODS]
    return list(period_names(period_starts(numbers, period), period))


def _groups(shown: ShownRevision) -> dict[str, list[str]]:
    found = {}
    for name in shown.group_columns[:_MOST_COLUMNS]:
        values = metadata_column(shown.corpus, name).drop_nulls().unique().sort()
        found[name] = list(dict.fromkeys(filter(None, values.cast(pl.String).str.strip_chars())))
    for name in writer_columns(shown.corpus):  # A mailbox has too many senders to be groups.
        names = metadata_column(shown.corpus, name).cast(pl.String).str.strip_chars().alias("name")
        counts = names.filter(names != "").value_counts()
        most = counts.sort("count", "name", descending=[True, False]).head(_MOST_WRITERS)
        found.setdefault(name, sorted(most["name"]))
    return found


def filter_form(request: WebRequest, counted: bool = True) -> dict[str, Any]:
    """What filter.html draws. Unless `counted`, the documents that fit are not looked for."""
    shown, chosen = request.shown, filter_of(request)
    rows = shown.rows_of(chosen) if counted else None
    periods, groups = shown.kept("filter choices", lambda: (_periods(shown), _groups(shown)))
    if chosen.period and chosen.period not in periods:
        periods = [chosen.period, *periods]
    if chosen.by and (chosen.group or "") not in groups.get(chosen.by, []):
        groups = groups | {chosen.by: [chosen.group or "", *groups.get(chosen.by, [])]}
    form = {"chosen": chosen, "periods": periods, "groups": groups}
    form |= {"query": query_of(chosen), "count": None if rows is None else rows.sum()}
    return {"filter": form, "scope": _values(scope_of(chosen))}
