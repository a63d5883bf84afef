"""The documents that are being labelled, and all that is known of them before any answer."""

import zlib
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise, starmap
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of, positions_in_runs, spread_sample
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.documents import Documents, Parents
from themery.core.lazy_arrays import Deferred, cell, held
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.labelling.features import LANDMARKS, Embedder, Features, Traits

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from themery.labelling.classifier import Classifier
    from themery.labelling.codebook import Seeds
    from themery.labelling.tfidf import Tfidf
    from themery.models.neighbour.graph import NeighbourGraph

_GRAPH_THEMES = 64
_UNLABELLED = 4000
_SHORT_ANSWER_BYTES = 40
# What no edit of the topics changes.
_LASTING = {"_tfidf", "_languages", "_runs", "_scanned", "_graph"}


def _readable(tokens: list[str]) -> str:
    """Words in reading order. Counts have no order, so there the commonest come first."""
    counts = Counter(tokens)
    if sum(1 for _ in groupby(tokens)) > len(counts):
        return " ".join(tokens)
    return " ".join(word if n == 1 else f"{word}×{n}" for word, n in counts.most_common())


def _prints_of(texts: pl.Series) -> Array:
    """A number for each text. Short answers such as "Nothing!" and "nothing" get the same one."""
    prints = texts.hash().to_numpy().copy()
    short = np.flatnonzero((texts.str.len_bytes() <= _SHORT_ANSWER_BYTES).to_numpy())
    plain = texts.gather(short).str.strip_chars().str.to_lowercase()
    prints[short] = plain.str.replace(r"(\p{L})[\s.!。]+$", "${1}").hash().to_numpy()
    return np.asarray(prints)


def _is_all(rows: Array, count: int) -> bool:
    return len(rows) == count and np.array_equal(rows, np.arange(count))


def _summed(values: Any, owners: Array, n_owners: int) -> Any:
    """The sum of each owner's rows."""
    from themery.labelling.tfidf import indicator

    return indicator(owners, np.arange(len(owners)), (n_owners, len(owners))) @ values


@dataclass(frozen=True, eq=False)
class Collection:
    """Its rows are the input documents; with `passages`, the passages that were cut from them.

    Attributes:
        fitted: The model, with a row for each row of `corpus`.
        like: For new documents, the collection whose classifier is to read them.
    """

    fitted: TopicModel
    corpus: Corpus
    passages: bool = False
    like: "Collection | None" = None

    def __len__(self) -> int:
        return len(self.documents)

    @cached_property
    def parents(self) -> Parents | None:
        """What joins the corpus's rows into this collection's, where they differ."""
        return None if self.passages else self.corpus.parents

    @cached_property
    def documents(self) -> Documents:
        return (self.parents or self.corpus).documents

    @cached_property
    def model(self) -> TopicModel:
        return self.fitted.rolled_up(self.parents)

    def with_model(self, fitted: TopicModel, corpus: Corpus) -> "Collection":
        """The collection after an edit, with whatever the edit has left true."""
        edited = Collection(fitted, corpus, self.passages)
        if corpus is self.corpus and np.array_equal(edited._pairs, self._pairs):
            kept = _LASTING & vars(self).keys()
            vars(edited).update({name: vars(self)[name] for name in kept})
            if self.is_large and "_reference" in vars(self):
                sample = edited.model.take(self.pool), self._reference.corpus
                vars(edited)["_reference"] = self._reference.with_model(*sample)
        return edited

    def emptied(self) -> "Collection":
        """Only what `with_model` carries over, so that the model's large arrays can go."""
        left = Collection(self.fitted.take(np.zeros(0, np.int64)), self.corpus, self.passages)
        lasting = (_LASTING | {"_reference"} if self.is_large else _LASTING) & vars(self).keys()
        vars(left).update({name: vars(self)[name] for name in lasting})
        return left

    @property
    def is_large(self) -> bool:
        return len(self) > SIZES.label_rows_in_memory

    @cached_property
    def pool(self) -> Array:
        """The rows from which documents are offered: all, or a large collection's sample."""
        if not self.is_large:
            return np.arange(len(self))
        return np.sort(
            np.random.default_rng(0).choice(len(self), SIZES.label_pool_rows, replace=False)
        )

    @cached_property
    def _reference(self) -> "Collection":
        """The collection from which the tf-idf and the embedding are learnt."""
        if self.like is not None:
            return self.like._reference
        return self.part(self.pool) if self.is_large else self

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """The passages in the order of their parents, and where each parent's start among them."""
        assert self.parents is not None
        rows = self.parents.rows
        return np.argsort(rows, kind="stable"), offsets_of(np.bincount(rows, minlength=len(self)))

    def part(self, rows: Array, like: "Collection | None" = None) -> "Collection":
        """Some of the documents, with nothing but their words, vectors and topics."""
        if self.parents is None:
            return Collection(self.model.take(rows), bare_documents(self.corpus, rows), like=like)
        order, firsts = self._runs
        cut = bare_documents(self.corpus, order[positions_in_runs(firsts, rows)])
        offsets = cut.offsets[offsets_of(firsts[rows + 1] - firsts[rows])]
        joined = replace(cut, offsets=offsets, documents=Documents.numbered(len(rows)))
        if cut.vectors is not None:
            owners = np.repeat(np.arange(len(rows)), firsts[rows + 1] - firsts[rows])
            joined = joined.with_vectors(_summed(cut.vectors, owners, len(rows)))
        return Collection(self.model.take(rows), joined, like=like)

    def features_of(self, rows: Array) -> Features:
        if not self.is_large:
            return self.features if _is_all(rows, len(self)) else self.features.take(rows)
        places = np.searchsorted(self.pool, rows).clip(max=len(self.pool) - 1)
        pooled = (self.pool[places] == rows) & (self.like is None)
        if pooled.all():
            return self._reference.features_of(places)
        others = self._features_outside_pool(rows[~pooled])
        if not pooled.any():
            return others
        both = Features.stacked([self._reference.features_of(places[pooled]), others])
        return both.take(np.argsort(np.argsort(~pooled, kind="stable")))

    def _features_outside_pool(self, rows: Array) -> Features:
        """The latest are kept, since the classifiers of a check ask for the same rows in turn."""
        latest: tuple[Array, Features] | None = vars(self).get("_latest")
        if latest is None or not np.array_equal(latest[0], rows):
            latest = vars(self)["_latest"] = rows, self.part(rows, self._reference).features
        return latest[1]

    def feature_batches(self, rows: Array) -> Iterator[tuple[slice, Features]]:
        """Stretches of `rows`, each with its features."""
        step = (
            SIZES.label_batch_rows if self.is_large and rows is not self.pool else max(len(rows), 1)
        )
        for start in range(0, len(rows), step):
            yield slice(start, start + step), self.features_of(rows[start : start + step])

    @property
    def _pairs(self) -> Array:
        return self.fitted.translations

    def _counts(self) -> "csr_matrix":
        counts = self.corpus.counts.astype(np.float32)
        return counts if self.parents is None else _summed(counts, self.parents.rows, len(self))

    def _traits(self) -> Traits:
        vectors = self.corpus.vectors
        if vectors is not None and self.parents is not None:
            vectors = _summed(vectors, self.parents.rows, len(self))
        return Traits(self._tfidf[2], self.model.doc_topic, vectors, self._languages)

    @cached_property
    def _languages(self) -> Array:
        """The number of the language that most of each document's words have."""
        codes = self.corpus.vocabulary.languages
        if codes is None:
            return np.zeros(len(self), np.int64)
        members = np.array(codes)[:, None] == np.unique(codes)
        return np.asarray((self._counts() @ members).argmax(axis=1))

    @cached_property
    def _tfidf(self) -> tuple["Tfidf", "csr_matrix", Array]:
        """The tf-idf, and under it each document's terms and latent dimensions."""
        from themery.labelling.tfidf import Tfidf  # SciPy is not needed to save an answer.

        if self.like is None:
            tfidf, rows = Tfidf.fit(self._counts(), self.corpus.vocabulary, self._pairs)
        else:
            tfidf = self._reference._tfidf[0]
            rows = tfidf.transform(self._counts())
        return tfidf, rows, rows @ tfidf.directions

    @cached_property
    def _graph(self) -> "NeighbourGraph | None":
        """None for several languages, each of which would be an island in it."""
        from themery.models.neighbour.graph import neighbour_graph
        from themery.runtime.workers import Workers

        if len(self.corpus.vocabulary.by_language) > 1:
            return None
        whole = self if self.parents is None else self.part(np.arange(len(self)))
        with Workers(None) as workers:
            return neighbour_graph(whole.corpus, workers, n_topics=_GRAPH_THEMES, size=LANDMARKS)

    @cached_property
    def _embedder(self) -> Embedder:
        n_languages = len(self.corpus.vocabulary.by_language) or 1
        usable = np.flatnonzero(self.has_words)
        return Embedder.fit(self._traits(), usable, n_languages, self._graph)

    @cached_property
    def features(self) -> Features:
        embedder = self._embedder if self.like is None else self._reference._embedder
        return embedder.transform(self._tfidf[1], self._traits())

    @cached_property
    def sample(self) -> tuple[Array, Features]:
        """Rows that stand for the whole collection, and their features."""
        rows = self.pool[self.is_readable[self.pool]]
        rows = rows[spread_sample(len(rows), _UNLABELLED)]
        return rows, self.features_of(rows)

    @cached_property
    def classifiers(self) -> dict[Hashable, "Classifier"]:
        """Where learners keep their slow fits to these features, by the answers that each saw."""
        return {}

    @cached_property
    def has_words(self) -> Array:
        return np.asarray(self.model.doc_lengths > 0)

    @cached_property
    def is_readable(self) -> Array:
        """Whether the classifier has anything to go on: a known word, or the vector of a text."""
        if not self.corpus.has_vectors or self.has_words.all():
            return self.has_words
        return np.asarray(self.has_words | ~self.is_blank)

    @cached_property
    def seeds(self) -> dict[Hashable, "Seeds | None"]:
        """Where the examples of codebooks are kept, since an encoder is slow to read them."""
        return {}

    @cached_property
    def scales(self) -> dict[Hashable, float]:
        """Where learners keep their calibrations, by the answers that each saw."""
        return {}

    @cached_property
    def topics(self) -> Array:
        """The position of each document's main topic; -1 when it has no known word."""
        places = {topic: place for place, topic in enumerate(self.model.topic_ids)}
        return pl.Series(self.model.main_topics).replace_strict(places, default=-1).to_numpy()

    @cached_property
    def strengths(self) -> Array:
        """The share of each document that its main topic has."""
        shares = np.zeros(len(self))
        for rows, batch in self.model.batches():
            shares[rows] = batch.proportions()[np.arange(rows.stop - rows.start), self.topics[rows]]
        return np.where(self.has_words, shares, 0)

    def texts_of(self, rows: Array | slice) -> pl.Series:
        """What a person reads: the text, or the words where there is none."""
        texts = self._given_texts(rows)
        if self._has_pictures:
            names = self.documents.ids[rows].cast(pl.String)
            return texts.zip_with(texts.str.contains(r"\S"), "Picture " + names)
        if not len(places := np.flatnonzero(self._are_bare(texts, rows))):
            return texts
        bare = places + rows.start if isinstance(rows, slice) else rows[places]
        return texts.clone().scatter(places, [_readable(self.corpus.tokens(row)) for row in bare])

    @property
    def _has_pictures(self) -> bool:
        return held(self.documents, "pictures") is not None

    def _given_texts(self, rows: Array | slice) -> pl.Series:
        texts = held(self.documents, "texts")
        given: pl.Series = (pl.repeat("", len(self), eager=True) if texts is None else texts)[rows]
        return given

    def _are_bare(self, texts: pl.Series, rows: Array | slice) -> Array:
        """True for a document that came as words or counts. Such ones can be added to texts."""
        if self.parents is not None:
            return np.zeros(len(texts), bool)
        return np.asarray((texts == "").to_numpy() & (self.corpus.lengths[rows] > 0))

    @cached_property
    def _checksums(self) -> dict[int, int]:
        return {}

    def checksum(self, row: int) -> int:
        """An id can pass to another text, when added documents are undone and others are added."""
        if row not in self._checksums:
            if self._has_pictures:
                content = cell(self.documents, "pictures", row)
            else:
                text = cell(self.documents, "texts", row) if self.documents.has_texts else ""
                bare = not text and self.parents is None
                content = (" ".join(self.corpus.tokens(row)) if bare else text).encode()
            self._checksums[row] = zlib.crc32(content)
        return self._checksums[row]

    @cached_property
    def _scanned(self) -> tuple[Array, Array]:
        column = held(self.documents, "pictures" if self._has_pictures else "texts")
        cuts = (
            column.starts[: -1 : SIZES.label_batches_at_once].tolist()
            if isinstance(column, Deferred)
            else [0]
        )
        blanks, prints = np.empty(len(self), bool), np.empty(len(self), np.uint64)
        for rows in starmap(slice, pairwise([*cuts, len(self)])):
            texts = self.texts_of(rows)
            blanks[rows] = ~texts.str.contains(r"\S").to_numpy()
            if self._has_pictures:
                prints[rows] = column[rows].hash().to_numpy()
            else:
                prints[rows] = _prints_of(texts)
        return blanks, prints

    @property
    def is_blank(self) -> Array:
        return self._scanned[0]

    @property
    def prints(self) -> Array:
        """A number that copies share. Equal words are not enough: *not* is a stop word."""
        return self._scanned[1]
