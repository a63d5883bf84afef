"""Moving whole documents between topics."""

import math

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.random import uniform
from themery.kernels.simd import LANES, fill, load, store

# A topic this far behind the best, in logs, is as good as never drawn.
_HOPELESS = 15.0


@inline
def _count(
    words: Array, copies: Array, topic: int, sign: int, beta: float, counts: Array, logs: Array
) -> None:
    for entry in range(len(words)):
        counts[at(words[entry]), topic] += sign * copies[entry]
        logs[at(words[entry] * counts.shape[1] + topic)] = math.log(
            np.float32(counts[at(words[entry]), topic] + beta)
        )


@kernel
def sweep_documents(
    offsets: Array,
    words: Array,
    copies: Array,
    lengths: Array,
    beta: float,
    stream: np.uint64,
    topics: Array,
    members: Array,
    tokens: Array,
    counts: Array,
    logs: Array,
    scores: Array,
) -> None:
    """Redraw each document's topic from the counts of all the others.

    This is nearly the collapsed Gibbs draw, and serves only as a start for EM. `logs` holds
    ln(`counts` + β), flat; both are words by padded topics.
    """
    n_topics, (n_words, width) = len(members), counts.shape
    for document in range(len(topics)):
        start, stop, length = offsets[document], offsets[document + 1], lengths[document]
        for column in range(0, width, LANES):
            total = fill(0)
            for entry in range(start, stop):
                total += load(logs, words[at(entry)] * width + column) * fill(copies[at(entry)])
            store(scores, column, total)
        old = topics[document]
        members[old] -= 1
        tokens[old] -= length
        # Most documents stay, so the words' counts are written only for a move.
        scores[old] = 0
        for entry in range(start, stop):
            others = counts[at(words[at(entry)]), old] - copies[at(entry)]
            scores[old] += copies[at(entry)] * math.log(np.float32(others + beta))
        best = -np.inf
        for topic in range(n_topics):
            scores[topic] -= length * math.log(tokens[topic] + n_words * beta + (length - 1) / 2)
            best = max(best, scores[topic])
        summed = 0.0
        for topic in range(n_topics):
            behind = best - scores[topic]
            if behind < _HOPELESS:
                summed += (members[topic] + 1) * math.exp(np.float32(-behind))
            scores[topic] = summed
        new = 0
        target = uniform(stream + np.uint64(document)) * scores[n_topics - 1]
        while scores[new] < target:
            new += 1
        members[new] += 1
        tokens[new] += length
        if new != old:
            _count(words[start:stop], copies[start:stop], old, -1, beta, counts, logs)
            _count(words[start:stop], copies[start:stop], new, 1, beta, counts, logs)
            topics[document] = new
