"""What a report without text withholds: whatever too few documents are behind."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from themery.analysis.statistics.shares import Breakdown
from themery.analysis.traceable_names import without_traceable_names
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.lazy_arrays import replaced
from themery.core.model import TopicModel
from themery.core.naming import DescriptionsPart
from themery.inference.regression.units import AUTO, sources_under
from themery.models.dynamic.part import TimePart

LEAST_DOCUMENTS = 5


def row_sources(model: TopicModel, corpus: Corpus) -> Array:
    """Each row's source, which a document shares with its passages, copies and translations."""
    sources = sources_under(corpus, AUTO, model.settings.get("link"))
    return sources if corpus.parents is None else sources[corpus.parents.rows]


def common_words(model: TopicModel, corpus: Corpus, least: int) -> Array:
    """For each of the model's words, whether at least `least` sources have it."""
    sources = row_sources(model, corpus).astype(np.int64)
    stride = int(sources.max(initial=0)) + 1
    is_common = np.zeros(len(corpus.vocabulary), bool)
    # Only the words that are still rare are followed, so memory does not grow with the text.
    pairs = np.zeros(0, np.int64)
    for rows, words in corpus.token_batches():
        met = words.astype(np.int64) * stride + np.repeat(sources[rows], corpus.lengths[rows])
        pairs = np.union1d(pairs, met[~is_common[words]])
        is_common |= np.bincount(pairs // stride, minlength=len(is_common)) >= least
        pairs = pairs[~is_common[pairs // stride]]
    # A word that the corpus lacks has the id -1, which finds the last entry.
    return np.asarray(np.append(is_common, False)[model.vocabulary.ids_in(corpus.vocabulary)])


def named_languages(
    model: TopicModel, corpus: Corpus, codes: Iterable[str], least: int
) -> list[str]:
    """Those of the languages that at least `least` sources are written in."""
    languages = corpus.documents.languages
    if languages is None or least <= 1:
        return list(codes)
    rows = pl.DataFrame({"code": languages, "source": row_sources(model, corpus)})
    counts = dict(rows.group_by("code").agg(pl.n_unique("source")).iter_rows())
    return [code for code in codes if counts.get(code, 0) >= least]


def without_rare_words(model: TopicModel, corpus: Corpus, least: int) -> TopicModel:
    """The model with no weight on its rare words, and no name or description that has one."""
    is_common = common_words(model, corpus, least)
    if not is_common.any():
        raise CorpusError(
            f"No word is in {least} different documents, so a report without text would have "
            "nothing to show that could not give a document away."
        )
    rare = {_spaced(word) for word in model.vocabulary.spelt(np.flatnonzero(~is_common))}
    rare -= {_spaced(word) for word in model.vocabulary.spelt(np.flatnonzero(is_common))}
    model = without_traceable_names(model, corpus, row_sources(model, corpus), least)
    names = {
        topic: name
        for topic, name in model.names.items()
        if not any(word in _spaced(name) for word in rare)
    }
    described = model.part(DescriptionsPart) or DescriptionsPart()
    withheld = {
        int(topic): None
        for topic, text in described.entries.items()
        if any(word in _spaced(text) for word in rare)
    }
    model = model.with_parts(described.updated(withheld))
    return replaced(model, word_weights=model.word_weights * is_common, names=names)


def _spaced(text: str) -> str:
    """Text in lower case with a space on each side of each word, so that only whole words match."""
    words = "".join(letter if letter.isalnum() else " " for letter in text.casefold()).split()
    return f" {' '.join(words)} "


def without_small_periods(model: TopicModel, corpus: Corpus, least: int) -> TopicModel:
    """A dynamic model as if its small periods were empty; with no drift, unless two are left."""
    drift = TimePart.drift(model)
    part = TimePart.of(model)
    cells = np.column_stack([drift.timeline.periods_of(corpus), row_sources(model, corpus)])
    periods = np.unique(cells[corpus.lengths > 0], axis=0)[:, 0]
    is_large = np.bincount(periods[periods >= 0], minlength=len(part.labels)) >= least
    is_kept = is_large[drift.filled]
    filled = drift.filled[is_kept]
    if len(filled) < 2:
        return model.without_part(TimePart)
    first, stop = filled[0], filled[-1] + 1
    changes = {
        "filled": filled - first,
        "shifts": part.shifts[is_kept],
        "tokens": (part.tokens * is_large[:, None])[first:stop],
        "labels": part.labels[first:stop],
        "edges": part.edges[first : stop + 1],
    }
    return model.with_parts(part | changes)


def is_small(least: int) -> pl.Expr:
    """Whether a breakdown's row is of too few sources. A stream's sums know only documents."""
    return pl.coalesce("sources", "documents") < least


def without_small_sets(breakdown: Breakdown, least: int) -> Breakdown | None:
    """A trend or comparison without its small periods or groups; None if all are small.

    A small period between others is left blank, exactly as an empty one is. The counts of a
    topic's own documents go too, since they are often 1.
    """
    n_sets = len(breakdown._keys)
    is_kept = ~breakdown.table.head(n_sets).select(is_small(least)).to_series().to_numpy()
    if not is_kept.any():
        return None
    table = breakdown.table.drop("topic_documents")
    if breakdown.unit != "group":
        blanks = dict.fromkeys(("share", "low", "high")) | {"documents": 0, "sources": 0}
        table = table.with_columns(
            pl.when(is_small(least)).then(blank).otherwise(name).alias(name)
            for name, blank in (blanks | {"thin": False}).items()
        )
        first, last = np.flatnonzero(is_kept)[[0, -1]]
        is_kept[first:last] = True
    table = table.filter(np.tile(is_kept, table.height // n_sets))
    return replace(breakdown, table=table, _keys=breakdown._keys.filter(is_kept))
