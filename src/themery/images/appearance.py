"""What a topic of pictures looks like, and what to call it."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from themery.core.arrays import Array, largest, normalise_rows
from themery.core.errors import CorpusError, DamagedError

if TYPE_CHECKING:
    from themery.core.model import TopicModel

# A caption word names a topic if it is this much likelier there than in captions at large.
_LEAST_LIFT = 1.5
# A second or third name must weigh this much, beside the first.
_LEAST_WEIGHT = 0.3


def has_captions(model: "TopicModel") -> bool:
    return "caption_words" in model.parts.get("pictures", {})


def require_captions(model: "TopicModel") -> None:
    if not has_captions(model):
        raise CorpusError("This model was fitted without captions, so it has no caption words.")


def same_codebook(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Whether two recipes give pictures the same visual words."""
    ours, theirs = first.get("pictures", {}), second.get("pictures", {})
    names = ("picture_size", "patch_size", "colour_mean", "colour_scale", "centres")
    return all(ours.get(name) == theirs.get(name) for name in names)


def patches_along(pixels: int, patch_size: int) -> int:
    """The patches that fit along a side, each overlapping the last by half."""
    return max((pixels - patch_size) // (patch_size // 2) + 1, 0)


def patch_of(model: "TopicModel", word: str) -> str:
    """A visual word's picture, as a `data:` address; empty if it is withheld."""
    patch = model.recipe["pictures"]["patches"][model.vocabulary.ids(word)[0]]
    return f"data:image/png;base64,{patch}" if patch else ""


def caption_counts(model: "TopicModel") -> tuple[list[str], Array]:
    """The caption words, and the expected uses of each in each topic."""
    require_captions(model)
    part = model.parts["pictures"]
    words, counts = part["caption_words"], part["caption_counts"]
    if counts.shape != (model.n_topics, len(words)):
        raise DamagedError("The model's caption words do not match its topics.")
    return words, counts


def caption_topics(model: "TopicModel", topics: slice = slice(None)) -> Array:
    """Topics by caption words: p(word | topic)."""
    counts = caption_counts(model)[1][topics]
    return normalise_rows(counts + model.parts["pictures"]["caption_prior"])


def top_caption_words(model: "TopicModel", topic: int, n: int = 10) -> dict[str, float]:
    """A topic's likeliest caption words, with their probabilities. It has used each of them."""
    if not has_captions(model):
        return {}
    (words, counts), place = caption_counts(model), model.position(topic)
    shares = caption_topics(model, slice(place, place + 1))[0]
    least = max(0.5, counts[place].max() / 50)
    return {words[w]: float(shares[w]) for w in largest(shares, n) if counts[place, w] >= least}


def top_looks(model: "TopicModel", topic: int, n: int = 3) -> list[str]:
    """The commonest looks of a topic's patches, such as "red vertical"."""
    looks: Counter[str] = Counter()
    weights = model.word_weights[model.position(topic)]
    for word in largest(weights, 100).tolist():
        looks[model.vocabulary[word].rpartition("_")[0].replace("_", " ")] += weights[word]
    best = looks.most_common(n)
    return [look for look, weight in best if weight >= _LEAST_WEIGHT * best[0][1]]


def picture_topic_name(model: "TopicModel", topic: int) -> str:
    if has_captions(model):
        words, counts = caption_counts(model)
        own = counts[model.position(topic)]
        expected = counts.sum(axis=0) * own.sum() / max(counts.sum(), 1)
        # An excess must also be more than chance would give.
        telling = (own >= _LEAST_LIFT * expected) & (own - expected >= np.sqrt(expected) + 0.5)
        excess = np.where(telling, own - expected, 0)
        if excess.any():
            best = largest(excess, 3)
            best = best[excess[best] >= _LEAST_WEIGHT * excess.max()]
            return ", ".join(words[word].replace("_", " ") for word in best)
    return ", ".join(top_looks(model, topic))
