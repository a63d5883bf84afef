"""Finding documents' topics a batch of rows at a time: on a Dask cluster, or within memory here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from themery.cluster.connection import checked_workers, connected
from themery.cluster.tasks import mapped
from themery.core import mmap
from themery.core.advice import Message
from themery.core.arrays import Array, offsets_of, row_ranges
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.documents import Documents, Parents
from themery.core.errors import ThemeryError
from themery.core.lazy_arrays import held, replaced
from themery.core.model import TopicModel
from themery.core.naming import ByTopicPart
from themery.core.parts import InferencePart
from themery.core.sizes import SIZES
from themery.inference.finding import STAGE
from themery.inference.transform import infer
from themery.runtime.monitor import Monitor

_LEAST_TOKENS_A_WORD = 16
_MOST_NOTES = 5


class _Batch(NamedTuple):
    """A corpus without its vocabulary, which the workers have already."""

    words: Array
    offsets: Array
    documents: Documents
    parents: Parents | None


class _Found(NamedTuple):
    doc_weights: Array
    doc_lengths: Array
    notes: list[str]


class _BatchMonitor(Monitor):
    """Collects a batch's notes, and reports its progress as a part of the whole."""

    def __init__(self, whole: Monitor, rows: slice, n_rows: int) -> None:
        self.notes: list[str] = []
        self._whole, self._rows, self._n_rows = whole, rows, n_rows

    def note(self, message: str) -> None:
        self.notes.append(message)

    def advance(self, stage: str, done: int, total: int) -> None:
        first, end = self._rows.start, self._rows.stop
        self._whole.advance(STAGE, first + (end - first) * done // max(total, 1), self._n_rows)


def infer_in_batches(
    model: TopicModel, corpus: Corpus, n_jobs: int | None, monitor: Monitor
) -> TopicModel:
    """What `infer` gives, with the proportions in a memory-mapped file."""
    batches = _batches(model, corpus, SIZES.transform_local_tokens)
    bare = _without_documents(model)

    def found(rows: slice) -> _Found:
        listener = _BatchMonitor(monitor, rows, len(corpus))
        return _inferred(_batch(model, corpus, rows), bare, n_jobs, listener)

    return _joined(model, corpus, batches, map(found, batches), True, monitor)


def infer_on_cluster(
    model: TopicModel, corpus: Corpus, cluster: Any, monitor: Monitor | None = None
) -> TopicModel:
    """What `infer` gives, worked out by a cluster's workers. They are sent no text and no id."""
    monitor, sent = monitor or Monitor(), [0]

    def report() -> None:
        monitor.advance(STAGE, sent[0], len(corpus))

    def counted(results: Iterable[_Found]) -> Iterator[_Found]:
        for found in results:
            sent[0] += len(found.doc_lengths)
            yield found

    with connected(cluster) as client:
        even = corpus.n_tokens // (4 * sum(checked_workers(client, report).values()))
        size = min(
            max(even, _LEAST_TOKENS_A_WORD * len(model.vocabulary)), SIZES.transform_cluster_tokens
        )
        batches = _batches(model, corpus, size)
        bare = _without_documents(model)
        tasks = map(partial(_batch, model, corpus), batches)
        results = counted(mapped(client, _inferred, tasks, bare, meanwhile=report))
        on_disk = mmap.spills(8 * len(corpus) * model.n_topics)
        return _joined(model, corpus, batches, results, on_disk, monitor)


def _batches(model: TopicModel, corpus: Corpus, size: int) -> list[slice]:
    # A row of proportions takes room too, however short its document is.
    return row_ranges(offsets_of(corpus.lengths + model.n_topics // 2 + 1), size)


def _without_documents(model: TopicModel) -> TopicModel:
    model = model.without_part(ByTopicPart)  # Names and descriptions may quote the documents.
    return model.with_documents(np.zeros((0, model.n_topics), np.float32), np.zeros(0, np.int64))


def _batch(model: TopicModel, corpus: Corpus, rows: slice) -> _Batch:
    """These rows' word ids, and no more of their metadata than the model may read."""
    offsets = corpus.offsets[rows.start : rows.stop + 1]
    words = held(corpus, "words")[int(offsets[0]) : int(offsets[-1])]
    numbered = Documents.numbered(rows.stop - rows.start)
    part = Corpus(corpus.vocabulary, words, offsets - offsets[0], numbered)
    part = part.with_vocabulary(model.vocabulary)
    documents, parents = numbered, None
    if model.part(InferencePart):
        named = set(
            _strings([model.settings, model.parts, input_documents(corpus).columns.get("date")])
        )
        documents = _anonymous(corpus.documents, rows, named)
        if corpus.parents is not None:
            own, places = np.unique(corpus.parents.rows[rows], return_inverse=True)
            inputs = _anonymous(corpus.parents.documents, own, named)
            parents = Parents(inputs, places, corpus.parents.starts[rows])
    return _Batch(part.words, part.offsets, documents, parents)


def _anonymous(documents: Documents, rows: Array | slice, named: set[str]) -> Documents:
    some = replaced(documents, texts=None, pictures=None).take(rows)
    kept = [column for column in some.metadata if column.name.strip().casefold() in named]
    return replaced(some, ids=Documents.numbered(len(some)).ids, metadata=pl.DataFrame(kept))


def _strings(value: Any) -> Iterator[str]:
    """Every string in a JSON value, as a column's name would be matched."""
    if isinstance(value, str):
        yield value.strip().casefold()
    elif isinstance(value, Mapping):
        # Going by the keys would load what is on disk, and only arrays ever are.
        yield from _strings(list(getattr(value, "stored", value).values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)


def _inferred(
    batch: _Batch, model: TopicModel, n_jobs: int | None = 1, monitor: _BatchMonitor | None = None
) -> _Found:
    monitor = monitor or _BatchMonitor(Monitor(), slice(0, 0), 0)
    found = infer(model, Corpus(model.vocabulary, *batch, model.recipe), n_jobs, monitor)
    mmap.release(batch.words)
    notes = [note for note in monitor.notes if not note.startswith("Compiling")]
    return _Found(found.doc_weights, found.doc_lengths, notes)


def _joined(
    model: TopicModel,
    corpus: Corpus,
    batches: list[slice],
    results: Iterator[_Found],
    on_disk: bool,
    monitor: Monitor,
) -> TopicModel:
    doc_weights = mmap.zeros((len(corpus), model.n_topics), np.float32, on_disk)
    doc_lengths = np.zeros(len(corpus), np.int64)
    noted = defaultdict(list)
    for rows in batches:
        try:
            doc_weights[rows], doc_lengths[rows], notes = next(results)
        except (ValueError, LookupError) as error:
            if isinstance(error, ThemeryError) and rows.start:
                error.args = (_placed(error.message, corpus, rows),)
            raise
        mmap.release(doc_weights[rows])
        for note in notes:
            noted[note].append(rows)
    for note, where in list(noted.items())[:_MOST_NOTES]:
        monitor.note(note if len(where) == len(batches) else _placed(note, corpus, where[0]))
    if len(noted) > _MOST_NOTES:
        monitor.note("There are more such notes, about later documents.")
    return model.with_documents(doc_weights, doc_lengths)


def _placed(message: str, corpus: Corpus, rows: slice) -> str:
    """A batch knows nothing of the rows before it."""
    ends = np.array([rows.start, rows.stop - 1])
    first, last = (ends if corpus.parents is None else corpus.parents.rows[ends]) + 1
    return Message(
        f"In documents {first:,} to {last:,}, counting from the first of those:", message
    )
