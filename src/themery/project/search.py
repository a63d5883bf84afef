"""Full-text search of a project. The index is built by the first search, and never by the fit."""

import hashlib
import json
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from themery.analysis.search import (
    HAS_UNSPACED,
    Found,
    SearchIndex,
    Segment,
    parse_query,
    query_scores,
    search_documents,
    segment_rows,
)
from themery.core.arrays import Array
from themery.core.errors import DamagedError, ProjectError
from themery.core.lazy_arrays import Deferred
from themery.core.sizes import SIZES
from themery.project.project import Project
from themery.runtime.monitor import Monitor
from themery.store import StaleError, Store, Tables
from themery.store.packs import Pack
from themery.store.revisions import Snapshot
from themery.text import search_words
from themery.text.recipe import Recipe

Result = TypeVar("Result")

_KEY = "search"
_FIELDS = ("spelling", "starts", "rows", "offsets")

_loaded: WeakKeyDictionary[object, SearchIndex] = WeakKeyDictionary()
_building: WeakKeyDictionary[object, threading.Lock] = WeakKeyDictionary()


def search(
    project: Project,
    query: str,
    topic: int | None = None,
    n: int = 10,
    skip: int = 0,
    monitor: Monitor | None = None,
    within: Array | None = None,
    meaning: bool = False,
) -> Found:
    """`themery.analysis.search_documents` on the project's current documents."""
    asked = project.model, project.corpus, query, topic, n, skip
    return _with_index(
        project, query, monitor, lambda index: search_documents(*asked, index, within, meaning)
    )


def search_scores(project: Project, query: str, meaning: bool = False) -> Array:
    """How well each of the project's documents fits a query; 0 if it does not."""
    asked = project.model, project.corpus, query
    return _with_index(project, query, None, lambda index: query_scores(*asked, index, meaning))


def rows_that_may_have(project: Project, words: list[str]) -> Array | None:
    """Every row whose text has one of these would-be words of the vocabulary, and perhaps others.

    None if only reading them all can tell: no index is stored, or it cuts words in another way.
    """
    store, snapshot = project.store, project.store.snapshot
    recipe = Recipe.from_json(snapshot.corpus.recipe)
    if recipe.tokenizer or recipe.verbatim or any(map(HAS_UNSPACED.search, words)):
        return None
    found = [np.zeros(0, np.int64)]
    with suppress(DamagedError, StaleError):
        segments = [(rows.start, _kept(store, key)) for key, rows in _stretches(snapshot)]
        keys = _index_words(words, recipe, snapshot.corpus.recipe)
        for first, segment in segments:
            if segment is None:
                return None
            found.append(first + segment.rows_with(keys))
        return np.unique(np.concatenate(found))
    return None


def _index_words(words: list[str], steps: Recipe, recipe: dict[str, Any]) -> list[str]:
    """The index has phrases, handles and the like in parts. The longest is likely to be rarest."""
    parts = [word.split("_") for word in words]
    for language in steps.scripts:
        parts += search_words([word.replace("_", " ") for word in words], recipe, language)
    return sorted({max(own, key=len) for own in parts if own})


def _with_index(
    project: Project, query: str, monitor: Monitor | None, use: Callable[[SearchIndex], Result]
) -> Result:
    store, snapshot = project.store, project.store.snapshot
    monitor = monitor or Monitor()
    parse_query(query, snapshot.corpus.recipe)  # Refuse a bad query before building anything.
    try:
        return use(_index(store, snapshot, monitor))
    except (DamagedError, StaleError):  # If the fault is the index's, it can be made again.
        return use(_index(store, snapshot, monitor, doubting=True))


def drop_index(tables: Tables, wanted: Collection[str] = ()) -> None:
    """Forget the stored segments, but for those `wanted`. The next search makes what it needs."""
    for key in tables.rows("arrays"):
        if key.partition("/")[0] == _KEY and key not in wanted:
            tables.delete("arrays", key)


class _Positions(Deferred):
    def __init__(self, pack: Pack, count: int) -> None:
        super().__init__(np.append(np.arange(0, count, SIZES.search_piece_positions), count))
        self._pack = pack

    def piece(self, number: int) -> Array:
        return self._pack.arrays(str(number))["positions"]


def _index(
    store: Store, snapshot: Snapshot, monitor: Monitor, doubting: bool = False
) -> SearchIndex:
    corpus = snapshot.corpus
    with _building.setdefault(corpus, threading.Lock()):
        if corpus in _loaded and not doubting:
            return _loaded[corpus]
        if corpus.documents.has_texts:
            wanted, segments = list(_stretches(snapshot)), []
            keys = {key for key, _ in wanted}
            for key, rows in wanted:
                if (segment := _kept(store, key, doubting)) is None:
                    monitor.advance("Preparing the search", rows.start, len(corpus))
                    segment = Segment.build(corpus, rows)
                    if _keep(store, key, segment, keys):
                        segment = _kept(store, key) or segment
                segments.append((rows.start, segment))
            _loaded[corpus] = SearchIndex(len(corpus), segments)
        else:
            _loaded[corpus] = SearchIndex.build(corpus)
        return _loaded[corpus]


def _stretches(snapshot: Snapshot) -> Iterator[tuple[str, slice]]:
    """The key and the rows of each segment. Adding documents leaves the earlier ones as they are.

    A key holds the hash of the file of texts, so an index of any other texts is never used.
    """
    corpus, first = snapshot.corpus, 0
    languages, recipe = corpus.documents.languages, json.dumps(corpus.recipe, sort_keys=True)
    for name, texts in snapshot.text_files():
        for rows in segment_rows(texts, first):
            codes = None if languages is None else languages[rows].fill_null("").str.join(" ")[0]
            source = json.dumps([name, rows.start - first, rows.stop - first, recipe, codes])
            yield f"{_KEY}/{hashlib.sha256(source.encode()).hexdigest()}", rows
        first += len(texts)


def _kept(store: Store, key: str, doubting: bool = False) -> Segment | None:
    """A stored segment. If `doubting`, all of it is checked first."""
    with suppress(ProjectError), store.reading() as tables:
        if (pack := store.pack(tables, key)) is not None:
            arrays = pack.arrays("words")
            positions = _Positions(pack, int(arrays["starts"][-1]))
            for _ in positions.pieces() if doubting else ():
                pass
            return Segment(positions=positions, **arrays)
    return None


def _keep(store: Store, key: str, segment: Segment, wanted: set[str]) -> bool:
    """Store a segment, and drop those of other texts. Returns whether it was stored."""
    positions, size = segment.positions, SIZES.search_piece_positions
    if len(positions) < SIZES.stored_index_min_tokens:
        return False
    pieces = {"words": {name: getattr(segment, name) for name in _FIELDS}}
    for start in range(0, len(positions), size):
        pieces[str(start // size)] = {"positions": positions[start : start + size]}
    # A project that is read-only or busy can still be searched.
    with suppress(ProjectError), store.writing() as tables:
        drop_index(tables, wanted)
        store.put_pack(tables, key, pieces)
        return True
    return False
