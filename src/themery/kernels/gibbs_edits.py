"""The passes over a corpus's tokens that edits make. `columns` gives each topic id's column."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at, choose
from themery.kernels.jit import kernel
from themery.kernels.random import uniform
from themery.kernels.simd import LANES, fill, load, prefetch, store


@kernel
def list_wanted(keys: Array, is_wanted: Array, first: int, found: Array) -> int:
    """List the positions, counted from `first`, of the wanted keys. Returns how many there are."""
    count = 0
    for position in range(len(keys)):
        # Writing every position is quicker than a branch that cannot be predicted.
        found[at(count)] = first + position
        count += is_wanted[at(keys[position])]
    return count


@kernel
def find_rows(offsets: Array, tokens: Array, rows: Array) -> None:
    """Each token's document. It is quickest for tokens in order."""
    row, n_rows = 0, len(offsets) - 1
    for place in range(len(tokens)):
        token = tokens[place]
        if token < offsets[at(row)]:
            row = 0
        step = 1
        while row + step < n_rows and offsets[at(row + step)] <= token:
            row += step
            step *= 2
        while step > 1:
            step //= 2
            if row + step < n_rows and offsets[at(row + step)] <= token:
                row += step
        rows[place] = row


@kernel
def count_tokens(words: Array, topics: Array, columns: Array, counts: Array) -> None:
    for token in range(len(words)):
        counts[at(words[token]), at(columns[at(topics[token])])] += 1


@kernel
def move_tokens(
    tokens: Array, targets: Array, words: Array, topics: Array, columns: Array, counts: Array
) -> None:
    """Give each token its target topic, and keep the words-by-columns counts true."""
    for place in range(len(tokens)):
        token = at(tokens[place])
        if topics[token] != targets[place]:
            counts[at(words[token]), at(columns[at(topics[token])])] -= 1
            counts[at(words[token]), at(columns[at(targets[place])])] += 1
            topics[token] = targets[place]


@kernel
def mark_changed_rows(offsets: Array, old: Array, new: Array, heirs: Array, marks: Array) -> None:
    """Mark each document with a token whose new topic is not the heir of its old one."""
    for row in range(len(marks)):
        then, now = old[offsets[row] : offsets[row + 1]], new[offsets[row] : offsets[row + 1]]
        differs = False
        for token in range(len(then)):
            differs |= then[token] != now[token]
        if differs:
            for token in range(len(then)):
                marks[row] |= heirs[at(then[token])] != now[token]


@kernel
def draw_tokens(
    tokens: Array,
    rows: Array,
    places: Array,
    offsets: Array,
    words: Array,
    topics: Array,
    columns: Array,
    word_topic: Array,
    alpha: Array,
    n_topics: int,
    sweeps: int,
    stream: np.uint64,
    scratch: Array,
) -> None:
    """Gibbs sweeps over some tokens, a document at a time, with the topics' words held fixed.

    `tokens` are in order, with their `rows` and `places`; a place of `n_topics` is none. Their
    documents' other tokens count by `topics`, unless that is empty. `alpha` and the rows of
    `word_topic` have at least one column of zeros after the topics.
    """
    width = len(alpha)
    fixed, counts, sums = scratch[:width], scratch[width : 2 * width], scratch[2 * width :]
    first = 0
    while first < len(tokens):
        row, end = rows[first], first
        while end < len(tokens) and rows[end] == row:
            for column in range(0, width, LANES):
                prefetch(word_topic, words[at(tokens[at(end)])] * width + column)
            end += 1
        for column in range(0, width, LANES):
            store(fixed, column, fill(0))
        if len(topics) and end - first < offsets[row + 1] - offsets[row]:
            for token in range(offsets[row], offsets[row + 1]):
                fixed[at(columns[at(topics[at(token)])])] += 1

        for sweep in range(min(sweeps, end - first)):
            for column in range(0, width, LANES):
                store(counts, column, load(fixed, column))
            for place in range(first, end):
                counts[at(places[at(place)])] += 1
            for place in range(first, end):
                token, old = tokens[at(place)], places[at(place)]
                counts[at(old)] -= 1
                word_row = words[at(token)] * width
                total = fill(0)
                for column in range(0, width, LANES):
                    uses = load(counts, column) + load(alpha, column)
                    total += uses * load(word_topic, word_row + column)
                    store(sums, column, total)
                share = uniform(stream + np.uint64(token * sweeps + sweep))
                new = min(choose(sums, width, share), n_topics)
                if word_topic[at(word_row + new)] == 0:
                    new = n_topics
                places[at(place)] = new
                # Tokens that had no topic do not see each other yet, or the first would lead all.
                counts[at(n_topics if old == n_topics else new)] += 1
        first = end
