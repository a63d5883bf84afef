"""The left-to-right estimate of documents' likelihood (Wallach et al. 2009)."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.jit import inline, kernel
from themery.kernels.random import uniform


@inline
def _draw(chances: Array, weights: Array, counter: np.uint64) -> tuple[int, float]:
    """A topic in proportion to `chances * weights`, and the sum of those products."""
    total = 0.0
    for topic in range(len(weights)):
        total += chances[topic] * weights[topic]
    left = total * uniform(counter)
    topic = 0
    while topic < len(weights) - 1:
        left -= chances[topic] * weights[topic]
        if left <= 0:
            break
        topic += 1
    return topic, total


@kernel
def follow_particles(
    words: Array,
    word_topic: Array,
    alpha: Array,
    resample: bool,
    stream: np.uint64,
    weights: Array,
    topics: Array,
    by_token: Array,
    by_particle: Array,
) -> None:
    """For one document, add each particle's p(token | those before) to `by_token`, and its log to
    `by_particle`. `weights` and `topics` are scratch, as long as `alpha` and `words`."""
    counter, alpha_sum = stream, 0.0
    for prior in alpha:
        alpha_sum += prior
    for particle in range(len(by_particle)):
        for topic in range(len(alpha)):
            weights[topic] = alpha[topic]
        for last in range(len(words)):
            total = 0.0
            for token in range(0 if resample else last, last + 1):
                if token < last:
                    weights[topics[token]] -= 1
                counter += np.uint64(1)
                drawn, total = _draw(word_topic[words[token]], weights, counter)
                topics[token] = drawn
                weights[drawn] += 1
            chance = total / (alpha_sum + last)
            by_token[last] += chance
            by_particle[particle] += np.log(chance)
