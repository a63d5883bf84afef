"""The local step of a stream: sampling a minibatch's tokens while the topics stand still."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at, choose
from themery.kernels.jit import kernel
from themery.kernels.random import mix, uniform
from themery.kernels.simd import LANES, fill, load, store


@kernel
def number_words(tokens: Array, slots: Array, distinct: Array, renumbered: Array) -> int:
    """Number the words as they first appear, and count them. `slots` is -1, before and after."""
    count = 0
    for token in range(len(tokens)):
        word = at(tokens[token])
        if slots[word] < 0:
            slots[word], distinct[count] = count, tokens[token]
            count += 1
        renumbered[token] = slots[word]
    for slot in range(count):
        slots[distinct[slot]] = -1
    return count


@kernel
def sample_documents(
    offsets: Array,
    tokens: Array,
    word_keys: Array,
    word_topic: Array,
    alpha: Array,
    n_topics: int,
    n_sweeps: int,
    key: np.uint64,
    scratch: Array,
    samples: Array,
) -> None:
    """Sweep each document with p(z = k) ∝ (n_dk + α_k) g_kw (Mimno, Hoffman and Blei 2012).

    `samples` is tokens by kept sweeps, and receives the last ones. The draws depend on `key` and
    on the document's words alone. `scratch` holds two rows as wide as `alpha`, and one vector.
    """
    width, n_kept = len(alpha), samples.shape[1]
    counts, sums = scratch[:width], scratch[width:]
    for document in range(len(offsets) - 1):
        start = offsets[document]
        stop = offsets[document + 1]
        counter = key
        for token in range(start, stop):
            counter = mix(counter + word_keys[at(tokens[at(token)])])
        for column in range(0, width, LANES):
            store(counts, column, fill(0))
        for sweep in range(n_sweeps):
            kept = sweep - (n_sweeps - n_kept)
            before, after = at(max(kept - 1, 0)), at(max(kept, 0))
            for token in range(start, stop):
                if sweep:
                    counts[at(samples[at(token), before])] -= np.float32(1)
                row = np.int64(tokens[at(token)]) * width
                total = fill(0)
                for column in range(0, width, LANES):
                    mixture = load(counts, column) + load(alpha, column)
                    total += mixture * load(word_topic, row + column)
                    store(sums, column, total)
                counter += np.uint64(1)
                topic = min(choose(sums, width, uniform(counter)), n_topics - 1)
                counts[at(topic)] += np.float32(1)
                samples[at(token), after] = topic


@kernel
def count_documents(
    offsets: Array, tokens: Array, samples: Array, listed: Array, doc_topic: Array
) -> None:
    """Add up each document's samples, over the tokens whose word is `listed`."""
    for document in range(len(offsets) - 1):
        for token in range(offsets[document], offsets[document + 1]):
            if listed[at(tokens[at(token)])]:
                for kept in range(samples.shape[1]):
                    doc_topic[document, at(samples[at(token), kept])] += 1


@kernel
def count_words(
    offsets: Array, tokens: Array, samples: Array, last_seen: Array, counts: Array, mentions: Array
) -> None:
    """Add up the samples by topic and word. Only a word's first token in a document mentions it.

    `last_seen` is -1 for every word.
    """
    for document in range(len(offsets) - 1):
        for token in range(offsets[document], offsets[document + 1]):
            word = at(tokens[at(token)])
            is_first = np.float32(last_seen[word] != document) / np.float32(samples.shape[1])
            last_seen[word] = document
            for kept in range(samples.shape[1]):
                topic = at(samples[at(token), kept])
                counts[topic, word] += 1
                mentions[topic, word] += is_first
