"""Full-text search of a project. The index is built by the first search, and never by the fit."""

import hashlib
import json
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np

from themery.analysis.searching import Found, SearchIndex, parse_query, search_documents
from themery.core.corpus import Corpus
from themery.core.errors import ProjectError
from themery.project.project import Project

_KEY = "search"
_FIELDS = ("spelling", "tokens", "offsets")
# A smaller index is built in a moment, and is not worth a file.
_STORED_FROM_TOKENS = 500_000

_loaded: WeakKeyDictionary[Corpus, SearchIndex] = WeakKeyDictionary()


def search(
    project: Project, query: str, topic: int | None = None, n: int = 10, skip: int = 0
) -> Found:
    """`themery.analysis.search_documents` on the project's current documents."""
    snapshot = project.store.snapshot
    parse_query(query, snapshot.corpus.recipe)  # Refuse a bad query before building anything.
    index = _index(project, snapshot.corpus, snapshot.record["documents"])
    return search_documents(snapshot.model, snapshot.corpus, query, topic, n, skip, index)


def _index(project: Project, corpus: Corpus, documents_record: object) -> SearchIndex:
    if corpus in _loaded:
        return _loaded[corpus]
    # The record names the texts by their hash, so an index of any other texts is never used.
    source = json.dumps([documents_record, corpus.recipe], sort_keys=True).encode()
    stamp = np.frombuffer(hashlib.sha256(source).digest(), np.uint8)
    store, stored = project.store, None
    with suppress(ProjectError), store.reading() as tables:
        stored = store.arrays(tables, _KEY)
    if stored is not None and np.array_equal(stored["stamp"], stamp):
        index = SearchIndex(*(stored[name] for name in _FIELDS))
    else:
        index = SearchIndex.build(corpus)
        if len(index.tokens) >= _STORED_FROM_TOKENS and corpus.documents.texts is not None:
            arrays = {name: getattr(index, name) for name in _FIELDS} | {"stamp": stamp}
            # A project that is read-only or busy can still be searched.
            with suppress(ProjectError), store.writing() as tables:
                store.put_arrays(tables, _KEY, arrays)
    _loaded[corpus] = index
    return index
