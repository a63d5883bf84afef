"""How a model's weights are read: as shares, as each document's main topic, and as names."""

from typing import TYPE_CHECKING, Any

import numpy as np

from themery.core.arrays import Array, largest, normalise_rows

if TYPE_CHECKING:
    from themery.core.model import TopicModel


class Interpretation:
    """Weights as expected counts of tokens. A part whose model reads them otherwise extends this.

    Attributes:
        signed: Whether the topics are axes, with loadings and scores in place of probabilities.
        word_measure, document_measure: What `topic_word` and `doc_topic` hold, for a heading.
        whole: What a topic's share is a share of.
        of_pictures: Whether the words are patches of pictures.
    """

    signed = False
    word_measure = "probability"
    document_measure = "share"
    whole = "documents"
    of_pictures = False

    def topic_word(self, model: "TopicModel") -> Array:
        return model.word_shares

    def word_shares(self, model: "TopicModel") -> Array:
        return normalise_rows(model.word_weights)

    def fold_in_weights(self, model: "TopicModel") -> Array:
        """Topics by words, in proportion to p(word | topic)."""
        return model.word_weights

    def doc_topic(self, model: "TopicModel") -> Array:
        return model.proportions()

    def doc_mix(self, doc_weights: Array, doc_prior: Any) -> Array:
        """Proportions, unnormalised."""
        mix: Array = doc_weights + doc_prior
        return mix

    def sizes(self, model: "TopicModel") -> Array:
        """How much each topic is used."""
        return model.topic_tokens

    def typicality(self, model: "TopicModel", topic: int) -> Array:
        """What ranks the documents as examples of a topic; 0 for one that has none of it."""
        weights = model.doc_weights[:, model.position(topic)]
        return np.where(weights > 0, model.proportions_of(topic), 0)

    def token_weights(self, model: "TopicModel", rows: Array) -> Array:
        """Rows by topics: times `topic_word`, how well each topic explains a token there."""
        return model.doc_mix(rows)

    def has_share(self, model: "TopicModel", topic: int, least: float) -> Array:
        """For each document, whether this share of it or more is on the topic, prior apart."""
        weights = model.doc_weights[:, model.position(topic)]
        return np.asarray(weights >= least * model.doc_lengths)

    def evidence(self, model: "TopicModel") -> Array:
        """Documents by topics: how much the words speak for the topic as the main one."""
        return model.doc_weights

    def main_positions(self, model: "TopicModel") -> Array:
        """The position of each document's largest topic."""
        weights = self.evidence(model)
        mix = model.doc_mix()
        best: Array = mix.argmax(axis=1)
        # A large prior alone must not win a short document: its words must back the topic.
        rows = np.arange(len(best))
        most = weights[rows, weights.argmax(axis=1)]
        unsure = np.flatnonzero(2 * weights[rows, best] < most)
        backed = 2 * weights[unsure] >= most[unsure, None]
        best[unsure] = np.where(backed, mix[unsure], -1).argmax(axis=1)
        return best

    def naming_language(self) -> str | None:
        return None

    def topic_summary(self, model: "TopicModel", topic: int, n_words: int) -> str:
        """A topic's leading words, on one line."""
        return ", ".join(model.top_words(topic, n_words))

    def topic_name(self, model: "TopicModel", topic: int) -> str:
        """What a topic is called until the user names it: three words that set it apart."""
        ids = model.top_word_ids(topic, 30, self.naming_language())
        weights = model.word_weights[model.position(topic), ids]
        relevance = weights / np.maximum(model.word_counts[ids], 1) ** 0.4  # At λ = 0.6.
        chosen: list[str] = []
        for word in ids[largest(relevance, len(ids))].tolist():
            text = model.vocabulary[word].replace("_", " ")
            # One of tax, taxes and income tax is enough.
            if not any(_alike(text, other) for other in chosen):
                chosen.append(text)
            if len(chosen) == 3:
                break
        return ", ".join(chosen)


def _alike(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    inflected = len(short) >= 3 and long.startswith(short) and long[len(short) :] in ("s", "es")
    return inflected or not set(short.split()).isdisjoint(long.split())
