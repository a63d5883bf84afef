"""Topics of words that suit every theme: a little of most documents, and the subject of few."""

import numpy as np

from themery.core.arrays import Array
from themery.core.model import TopicModel

_BACKGROUND_FOCUS, _OF_USUAL_FOCUS = 0.3, 0.7


def focus(model: TopicModel) -> Array:
    """For each topic: 1 if it has its documents to itself, 0 if all have the same share of it.

    It is the mutual information of a token's document and whether the token is of this topic,
    over the entropy of the latter.
    """
    tokens = max(float(model.topic_tokens.sum()), 1e-9)
    after = np.zeros(model.n_topics)
    for _, batch in model.batches():
        lengths = batch.doc_weights.sum(axis=1, dtype=np.float32)
        after += lengths @ _entropy(batch.doc_weights / np.maximum(lengths, 1e-9)[:, None])
    before = _entropy(model.topic_tokens / tokens)
    return np.asarray(np.clip(1 - after / tokens / np.maximum(before, 1e-9), 0, 1), float)


def _entropy(chances: Array) -> Array:
    """Of a yes or a no. SciPy's `entr` takes several times as long."""
    yes, no = np.clip(chances, 1e-30, 1), np.clip(1 - chances, 1e-30, 1)
    return np.asarray(-(yes * np.log(yes) + no * np.log(no)))


def is_background(model: TopicModel, values: Array, used: Array) -> Array:
    """True for each common topic whose `focus` is low, and well under that of the `used` ones."""
    if used.sum() < 3:  # Each of two topics is exactly as focused as the other.
        return np.zeros(model.n_topics, bool)
    limit = min(_BACKGROUND_FOCUS, _OF_USUAL_FOCUS * float(np.median(values[used])))
    return np.asarray((model.topic_tokens >= model.topic_tokens.mean() / 2) & (values < limit))
