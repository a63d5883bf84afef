"""What a topic of pictures looks like, which caption words go with it, and what to call it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import polars as pl

from themery.core.arrays import Array, largest, normalise_rows
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, DamagedError
from themery.core.model import TopicModel
from themery.core.parts import Part
from themery.core.parts.interpretation import Interpretation

ANNOTATION_WORDS = 5
# Where no number of words was asked for, one that is far less likely than the best is only noise.
_WORTH_SHOWING = 0.1
# A caption word names a topic if it is this much likelier there than in captions at large.
_LEAST_LIFT = 1.5
# A second or third name must weigh this much, beside the first.
_LEAST_WEIGHT = 0.3


class PicturesPart(Part, Interpretation, key="pictures"):
    """Topics of visual words. The fields are there only if the pictures had captions.

    Attributes:
        caption_counts: Topics by `caption_words`: the expected uses.
    """

    missing = "This model was not fitted to pictures."
    of_pictures = True

    caption_words: Sequence[str] = ()
    caption_counts: Array = np.zeros((0, 0))
    caption_prior: float = 0.0

    @property
    def has_captions(self) -> bool:
        return "caption_words" in self

    @classmethod
    def with_captions(cls, model: TopicModel) -> Self:
        """`of`, for what needs caption words."""
        if not model.has_pictures or not cls.of(model).has_captions:
            raise CorpusError("This model was fitted without captions, so it has no caption words.")
        return cls.of(model)

    def check(self, model: TopicModel) -> None:
        if self.has_captions and self.caption_counts.shape != (
            model.n_topics,
            len(self.caption_words),
        ):
            raise DamagedError("The model's caption words do not match its topics.")

    def caption_topics(self, topics: slice = slice(None)) -> Array:
        """Topics by caption words: p(word | topic)."""
        return normalise_rows(self.caption_counts[topics] + self.caption_prior)

    def top_caption_words(self, position: int, n: int = 10) -> dict[str, float]:
        """A topic's likeliest caption words, with their probabilities. It has used each of them."""
        if not self.has_captions:
            return {}
        counts = self.caption_counts[position]
        shares = self.caption_topics(slice(position, position + 1))[0]
        least = max(0.5, counts.max() / 50)
        used = [word for word in largest(shares, n) if counts[word] >= least]
        return {self.caption_words[word]: float(shares[word]) for word in used}

    def caption_probabilities(self, doc_weights: Array) -> Iterator[Array]:
        """p(word | picture) = Σ_k (n_dk/N_d) χ_kw, for each picture in turn."""
        topics = self.caption_topics()
        # One at a time and without BLAS, so that no picture's result depends on the others.
        return (np.einsum("k,kw->w", mix, topics) for mix in normalise_rows(doc_weights))

    def annotations(self, doc_weights: Array, n: int | None = None) -> list[list[str]]:
        """The `n` likeliest caption words for each picture, or those worth showing."""
        least = 0 if n else _WORTH_SHOWING
        words = self.caption_words
        return [
            [words[w] for w in largest(row, n or ANNOTATION_WORDS) if row[w] > least * row.max()]
            for row in self.caption_probabilities(doc_weights)
        ]

    def document_columns(
        self, model: TopicModel, corpus: Corpus, passages: bool
    ) -> dict[str, pl.Series]:
        if not self.has_captions:
            return {}
        self.check(model)
        annotations = [", ".join(words) for words in self.annotations(model.doc_weights)]
        return {"annotation": pl.Series(annotations, dtype=pl.String)}

    def topic_name(self, model: TopicModel, topic: int) -> str:
        if self.has_captions:
            self.check(model)
            counts = self.caption_counts
            own = counts[model.position(topic)]
            expected = counts.sum(axis=0) * own.sum() / max(counts.sum(), 1)
            # An excess must also be more than chance would give.
            telling = (own >= _LEAST_LIFT * expected) & (own - expected >= np.sqrt(expected) + 0.5)
            excess = np.where(telling, own - expected, 0)
            if excess.any():
                best = largest(excess, 3)
                best = best[excess[best] >= _LEAST_WEIGHT * excess.max()]
                return ", ".join(self.caption_words[word].replace("_", " ") for word in best)
        return _looks(model, topic)

    def topic_summary(self, model: TopicModel, topic: int, n_words: int) -> str:
        self.check(model)
        captions = ", ".join(self.top_caption_words(model.position(topic), n_words))
        looks = _looks(model, topic)
        return f"{captions} ({looks})" if captions else looks


def _looks(model: TopicModel, topic: int) -> str:
    """The commonest looks of a topic's patches, such as "red vertical"."""
    looks: Counter[str] = Counter()
    weights = model.word_weights[model.position(topic)]
    for word in largest(weights, 100).tolist():
        looks[model.vocabulary[word].rpartition("_")[0].replace("_", " ")] += weights[word]
    best = looks.most_common(3)
    return ", ".join(look for look, weight in best if weight >= _LEAST_WEIGHT * best[0][1])
