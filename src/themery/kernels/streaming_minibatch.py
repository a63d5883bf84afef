"""The local step of a stream: sampling a minibatch's tokens while the topics stand still."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at, choose_in_lane, choose_lane
from themery.kernels.jit import inline, kernel
from themery.kernels.random import mix, uniform
from themery.kernels.simd import LANES, fill, load, maximum, store
from themery.kernels.simd_digamma import peak
from themery.kernels.simd_math import exp

# One draw is a long chain of steps that wait on each other, so this many documents take turns.
SEATS = 8
# What is known of the document in a seat. `_ROW` is where its counts start, and its sums.
SEAT_COLUMNS = 8
_START, _STOP, _TOKEN, _SWEEP, _COUNTER, _ROW, _LANE, _KEPT = range(SEAT_COLUMNS)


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
def exponentiate(log_weights: Array, word_topic: Array) -> None:
    """Turn logarithms, as topics by words, into padded rows of weights whose greatest is 1."""
    n_topics, width = len(log_weights), word_topic.shape[1]
    for word in range(len(word_topic)):
        for topic in range(width):
            word_topic[word, topic] = log_weights[at(min(topic, n_topics - 1)), word]
    for row in range(0, word_topic.size, width):
        greatest = load(word_topic, row)
        for place in range(row, row + width, LANES):
            greatest = maximum(greatest, load(word_topic, place))
        greatest = fill(peak(greatest))
        for place in range(row, row + width, LANES):
            # The floor keeps every product clear of the slow, subnormal range.
            store(word_topic, place, exp(maximum(load(word_topic, place) - greatest, fill(-60))))


@inline
def _draw(
    seats: Array, n_seated: int, tokens: Array, word_topic: Array, alpha: Array, n_topics: int,
    counts: Array, sums: Array, samples: Array,
) -> None:  # fmt: skip
    """Redraw the next token of each seated document. Each step is done for them all in turn."""
    width = len(alpha)
    for seat in range(n_seated):
        if seats[seat, _SWEEP]:
            old = samples[at(seats[seat, _TOKEN]), at(max(seats[seat, _KEPT] - 1, 0))]
            counts[at(seats[seat, _ROW] + old)] -= np.float32(1)
    for seat in range(n_seated):
        row, word_row = seats[seat, _ROW], np.int64(tokens[at(seats[seat, _TOKEN])]) * width
        total = fill(0)
        for column in range(0, width, LANES):
            mixture = load(counts, row + column) + load(alpha, column)
            total += mixture * load(word_topic, word_row + column)
            store(sums, row + column, total)
    for seat in range(n_seated):
        seats[seat, _COUNTER] += 1
        share = uniform(np.uint64(seats[seat, _COUNTER]))
        seats[seat, _LANE] = choose_lane(sums, seats[seat, _ROW], width, share)
    for seat in range(n_seated):
        row = seats[seat, _ROW]
        new = min(choose_in_lane(sums, row, width, seats[seat, _LANE]), n_topics - 1)
        counts[at(row + new)] += np.float32(1)
        samples[at(seats[seat, _TOKEN]), at(max(seats[seat, _KEPT], 0))] = new
        seats[seat, _TOKEN] += 1


@kernel
def sample_documents(
    documents: Array, offsets: Array, tokens: Array, word_keys: Array, word_topic: Array,
    alpha: Array, n_topics: int, n_sweeps: int, key: np.uint64, seats: Array, counts: Array,
    sums: Array, samples: Array,
) -> None:  # fmt: skip
    """Sweep these documents with p(z = k) ∝ (n_dk + α_k) g_kw (Mimno, Hoffman and Blei 2012).

    `samples` is tokens by kept sweeps, and receives the last ones. The draws depend on `key` and
    on the document's words alone. `counts` and `sums` have a row for each of the `seats`, a vector
    wider than `alpha`.
    """
    width, n_begun, n_seated = len(alpha), 0, 0
    for seat in range(SEATS):
        seats[seat, _ROW] = seat * (width + LANES)
    while n_seated or n_begun < len(documents):
        while n_seated < SEATS and n_begun < len(documents):
            own, document = seats[n_seated], documents[n_begun]
            own[_START], own[_STOP] = offsets[document], offsets[document + 1]
            counter = key
            for token in range(own[_START], own[_STOP]):
                counter = mix(counter + word_keys[at(tokens[at(token)])])
            own[_TOKEN], own[_COUNTER] = own[_START], np.int64(counter)
            own[_SWEEP], own[_KEPT] = 0, samples.shape[1] - n_sweeps
            for column in range(0, width, LANES):
                store(counts, own[_ROW] + column, fill(0))
            n_seated, n_begun = n_seated + 1, n_begun + 1

        until_a_sweep_ends = len(tokens)
        for seat in range(n_seated):
            until_a_sweep_ends = min(until_a_sweep_ends, seats[seat, _STOP] - seats[seat, _TOKEN])
        for _ in range(until_a_sweep_ends):
            _draw(seats, n_seated, tokens, word_topic, alpha, n_topics, counts, sums, samples)

        for seat in range(n_seated - 1, -1, -1):
            own = seats[seat]
            if own[_TOKEN] == own[_STOP]:
                own[_TOKEN] = own[_START]
                own[_SWEEP] += 1
                own[_KEPT] += 1
            if own[_SWEEP] == n_sweeps:
                n_seated -= 1
                for column in range(SEAT_COLUMNS):
                    own[column], seats[n_seated, column] = seats[n_seated, column], own[column]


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
