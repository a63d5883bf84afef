"""The documents that are being labelled, and all that is known of them before any answer."""

import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.documents import Documents, Parents
from themery.core.model import TopicModel
from themery.labelling.features import Features, Layout

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from themery.labelling.wording import Wording


def _readable(tokens: list[str]) -> str:
    """Words in reading order. Counts have no order, so there the commonest come first."""
    counts = Counter(tokens)
    if sum(1 for _ in groupby(tokens)) > len(counts):
        return " ".join(tokens)
    return " ".join(word if n == 1 else f"{word}×{n}" for word, n in counts.most_common())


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
            kept = {"_worded", "_languages", "texts", "is_blank", "prints"} & vars(self).keys()
            vars(edited).update({name: vars(self)[name] for name in kept})
        return edited

    @property
    def _pairs(self) -> Array:
        return np.asarray(self.fitted.parts.get("languages", {}).get("pairs", ()))

    def _counts(self) -> "csr_matrix":
        from themery.labelling.wording import indicator

        counts, parents = self.corpus.counts.astype(np.float32), self.parents
        if parents is None:
            return counts
        passages = np.arange(len(self.corpus))
        return indicator(parents.rows, passages, (len(self), len(passages))) @ counts

    @cached_property
    def _languages(self) -> Array:
        """The number of the language that most of each document's words have."""
        codes = self.corpus.vocabulary.languages
        if codes is None:
            return np.zeros(len(self), np.int64)
        members = np.array(codes)[:, None] == np.unique(codes)
        return np.asarray((self._counts() @ members).argmax(axis=1))

    @cached_property
    def _worded(self) -> tuple["Wording", "csr_matrix", Array]:
        """The wording, and under it each document's terms and latent dimensions."""
        from themery.labelling.wording import Wording  # SciPy is not needed to save an answer.

        if self.like is None:
            wording, rows = Wording.learn(self._counts(), self.corpus.vocabulary, self._pairs)
        else:
            wording = self.like._worded[0]
            rows = wording.rows(self._counts())
        return wording, rows, rows @ wording.directions

    @cached_property
    def _layout(self) -> Layout:
        seen = (self._worded[2], self.model.doc_topic, self._languages)
        latent, doc_topic, languages = (values[self.has_words] for values in seen)
        n_languages = len(self.corpus.vocabulary.by_language) or 1
        return Layout.learn(latent, doc_topic, languages, n_languages)

    @cached_property
    def features(self) -> Features:
        _, rows, latent = self._worded
        layout = self._layout if self.like is None else self.like._layout
        return Features(rows, layout.place(latent, self.model.doc_topic, self._languages))

    @cached_property
    def has_words(self) -> Array:
        return np.asarray(self.model.doc_lengths > 0)

    @cached_property
    def topics(self) -> Array:
        """The position of each document's main topic; -1 when it has no known word."""
        places = {topic: place for place, topic in enumerate(self.model.topic_ids)}
        return pl.Series(self.model.main_topics).replace_strict(places, default=-1).to_numpy()

    @cached_property
    def strengths(self) -> Array:
        """The share of each document that its main topic has."""
        shares = self.model.doc_topic[np.arange(len(self)), self.topics]
        return np.where(self.has_words, shares, 0)

    @cached_property
    def texts(self) -> pl.Series:
        """What a person reads: the text, or the words where there is none."""
        if self.documents.pictures is not None:
            captions, names = self._given_texts, self.documents.ids.cast(pl.String)
            return captions.zip_with(captions.str.contains(r"\S"), "Picture " + names)
        rows = np.flatnonzero(self._is_bare).tolist()
        if not rows:
            return self._given_texts
        words = [_readable(self.corpus.tokens(row)) for row in rows]
        return self._given_texts.clone().scatter(rows, words)

    @cached_property
    def _given_texts(self) -> pl.Series:
        texts = self.documents.texts
        return pl.repeat("", len(self), eager=True) if texts is None else texts

    @cached_property
    def _is_bare(self) -> Array:
        """True for a document that came as words or counts. Such ones can be added to texts."""
        if self.parents is not None:
            return np.zeros(len(self), bool)
        return np.asarray((self._given_texts == "").to_numpy() & (self.corpus.lengths > 0))

    @cached_property
    def _checksums(self) -> dict[int, int]:
        return {}

    def checksum(self, row: int) -> int:
        """An id can pass to another text, when added documents are undone and others are added."""
        if row not in self._checksums:
            bare = self._is_bare[row]
            text = " ".join(self.corpus.tokens(row)) if bare else self._given_texts[row]
            pictures = self.documents.pictures
            self._checksums[row] = zlib.crc32(text.encode() if pictures is None else pictures[row])
        return self._checksums[row]

    @cached_property
    def is_blank(self) -> Array:
        return (self.texts.str.strip_chars() == "").to_numpy()

    @cached_property
    def prints(self) -> Array:
        """A number that exact copies share. Equal words are not enough: *not* is a stop word."""
        pictures = self.documents.pictures
        return (self.texts if pictures is None else pictures).hash().to_numpy()
