"""Full-text search of a project. A large one is indexed as it is made, others when searched."""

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
from themery.core.errors import Cancelled, DamagedError, ProjectError
from themery.core.lazy_arrays import Deferred
from themery.core.sizes import SIZES
from themery.project.project import Project
from themery.runtime.monitor import Monitor
from themery.store import StaleError, Store, Tables
from themery.store.packs import Pack, in_order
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
    _refuse_before_building(project, query)
    asked = project.model, project.corpus, query, topic, n, skip
    return _with_index(
        project, monitor, lambda index: search_documents(*asked, index, within, meaning)
    )


def search_scores(project: Project, query: str, meaning: bool = False) -> Array:
    """How well each of the project's documents fits a query; 0 if it does not."""
    _refuse_before_building(project, query)
    asked = project.model, project.corpus, query
    return _with_index(project, None, lambda index: query_scores(*asked, index, meaning))


def _refuse_before_building(project: Project, query: str) -> None:
    if project.corpus not in _loaded:
        parse_query(query, project.corpus.recipe)


def prepare_index(project: Project, monitor: Monitor) -> None:
    """Store the index now, if the first search would have to wait for it.

    That of a vast project is left until it is wanted, for the disk that it takes.
    """
    store, snapshot = project.store, project.store.snapshot
    if not snapshot.corpus.documents.has_texts:
        return
    if 1 < len(list(_stretches(snapshot))) <= SIZES.prepared_search_segments:
        with suppress(Cancelled):  # The project is whole, and a search finishes what is left.
            _index(store, snapshot, monitor)


def rows_that_may_have(project: Project, words: list[str]) -> Array | None:
    """Every row whose text has one of these would-be words of the vocabulary, and perhaps others.

    None if only reading them all can tell: much text has no index, or it cuts words in another way.
    """
    store, snapshot = project.store, project.store.snapshot
    recipe = Recipe.from_json(snapshot.corpus.recipe)
    if recipe.tokenizer or recipe.verbatim or any(map(HAS_UNSPACED.search, words)):
        return None
    with store.reading() as tables:
        stored = set(tables.rows("arrays"))
    missing = [rows for key, rows in _stretches(snapshot) if key not in stored]
    if 2 * sum(rows.stop - rows.start for rows in missing) > len(snapshot.corpus):
        return None
    keys = _index_words(words, recipe, snapshot.corpus.recipe)

    def rows_in(index: SearchIndex) -> Array:
        found = in_order(lambda each: each[0] + each[1].rows_with(keys), index.segments)
        return np.unique(np.concatenate(list(found)))

    return _with_index(project, None, rows_in)


def _index_words(words: list[str], steps: Recipe, recipe: dict[str, Any]) -> list[str]:
    """The index has phrases, handles and the like in parts. The longest is likely to be rarest."""
    parts = [word.split("_") for word in words]
    for language in steps.scripts:
        parts += search_words([word.replace("_", " ") for word in words], recipe, language)
    return sorted({max(own, key=len) for own in parts if own})


def _with_index(
    project: Project, monitor: Monitor | None, use: Callable[[SearchIndex], Result]
) -> Result:
    store, snapshot = project.store, project.store.snapshot
    monitor = monitor or Monitor()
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
            stored = list(in_order(lambda each: _kept(store, each[0], doubting), wanted))
            for (key, rows), segment in zip(wanted, stored, strict=True):
                if segment is None:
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
