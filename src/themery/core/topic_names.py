"""What a topic is called until the user names it."""

from typing import TYPE_CHECKING

import numpy as np

from themery.core.arrays import largest
from themery.images.appearance import picture_topic_name

if TYPE_CHECKING:
    from themery.core.model import TopicModel


def default_name(model: "TopicModel", topic: int) -> str:
    """Three words that set the topic apart."""
    if "pictures" in model.parts:
        return picture_topic_name(model, topic)
    if model.signed:  # A document that an axis leads may lie at either end.
        ends = model.top_words(topic, 2), model.opposite_words(topic, 2)
        return " vs ".join(", ".join(words).replace("_", " ") for words in ends if words)
    # A shared topic is named in one language: that of the interface, if it has it.
    codes = model.parts.get("languages", {}).get("codes", [None])
    ids = model.top_word_ids(topic, 30, "en" if "en" in codes else codes[0])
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
