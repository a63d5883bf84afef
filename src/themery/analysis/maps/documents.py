"""What each document is as a point, and the table of their places."""

import numpy as np
import polars as pl

from themery.analysis.maps.layout import lay_out
from themery.analysis.similarity import MAPPED_TOPICS, multidimensional_scaling
from themery.analysis.tree import tree_distances
from themery.analysis.warnings import check_same_documents
from themery.core.arrays import Array, spread_sample
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel
from themery.models.neighbour.algebra import centred, leading_components, principal_components, unit
from themery.models.neighbour.features import with_stems
from themery.runtime.blas import single_threaded_blas
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

MAPPED_DOCUMENTS = 100_000

_DIMENSIONS = 48
_FEW_TOPICS = 5
_MOST_TOPIC_DIMENSIONS = 128
# Beside the topics, which count 1. It orders the documents within a topic's region.
_WEIGHT_OF_CONTENT = 0.8
# A few strays must not shrink the rest of the map to a dot.
_STRAYS, _MARGIN = 0.002, 0.08


def document_map(
    model: TopicModel,
    corpus: Corpus,
    *,
    size: int = MAPPED_DOCUMENTS,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
) -> pl.DataFrame:
    """A place for each document or passage, near those with similar topics and words.

    The corpus's vectors, if it has any, take the place of its words. Only nearness means anything:
    directions, and the size of a gap, do not. Nothing is random, and the threads change no bit.

    Args:
        model: Any model.
        corpus: The documents that it is over. Those with no known word are left out.
        size: The most to place. Of more, an even sample is taken.
        n_jobs: How many threads to use; all by default.
        monitor: Hears of progress, and can cancel.

    Returns:
        `id`; `position` in the corpus; the main `topic`; and `x` and `y`, from 0 to 1.

    Example:
        `document_map(project.model, project.corpus).filter(topic=3)`
    """
    check_same_documents(model, corpus)
    if size < 1:
        raise SettingError(f"A map needs at least one document, not {size}.")
    filled = np.flatnonzero(model.doc_lengths)
    if not len(filled):
        raise CorpusError("No document has a known word, so there is nothing to map.")
    rows = filled[spread_sample(len(filled), size)]
    with Workers(n_jobs) as workers:
        points = document_points(model, corpus, rows, workers)
        places = _framed(lay_out(points, workers, monitor, _topics_places(model, rows)))
    columns = {"id": corpus.ids.gather(rows), "position": rows, "topic": model.main_topics[rows]}
    return pl.DataFrame(columns | {"x": places[:, 0], "y": places[:, 1]})


def document_points(model: TopicModel, corpus: Corpus, rows: Array, workers: Workers) -> Array:
    """A row of numbers for each of these documents: its topics, and then its content."""
    documents = bare_documents(corpus, rows)
    with single_threaded_blas():
        mixes = model.take(rows).doc_topic
        topics = centred(np.asarray(mixes if model.signed else np.sqrt(mixes), np.float32))
        if model.n_topics > _MOST_TOPIC_DIMENSIONS:
            topics = unit(principal_components(topics, _MOST_TOPIC_DIMENSIONS))
        if documents.vectors is not None:
            content = principal_components(centred(unit(documents.vectors)), _DIMENSIONS)
        elif model.languages:  # Their words would draw a map for each language.
            return topics
        else:
            words = with_stems(documents.counts, corpus.vocabulary)
            content = leading_components(words, _DIMENSIONS, workers)
    return np.hstack([topics, np.float32(_WEIGHT_OF_CONTENT) * centred(unit(content))])


def _topics_places(model: TopicModel, rows: Array) -> Array | None:
    """Each document at its main topic's place, so that the regions of a branch lie together."""
    if model.signed or not _FEW_TOPICS < model.n_topics <= MAPPED_TOPICS:
        return None
    with single_threaded_blas():
        places = np.zeros((max(model.topic_ids) + 1, 2))
        places[model.topic_ids] = multidimensional_scaling(tree_distances(model))
    return np.asarray(places[model.main_topics[rows]])


def _framed(places: Array) -> Array:
    """The places within a unit square, at one scale for both axes. Strays are drawn in."""
    low, high = np.quantile(places, [_STRAYS, 1 - _STRAYS], axis=0)
    span = max(float((high - low).max()), 1e-9)
    inside = places.clip(low, high)
    places = inside + _MARGIN * span * np.tanh((places - inside) / (_MARGIN * span))
    places = places - (places.min(axis=0) + places.max(axis=0)) / 2
    return np.asarray(0.5 + places / max(float(np.ptp(places, axis=0).max()), 1e-9), np.float32)
