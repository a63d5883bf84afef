"""The variational E-step (Blei, Ng and Jordan 2003), and the counts that it leaves.

Documents are rows of a CSR matrix: `offsets`, `words` (rising within a row) and `weights`.
`table` is words by topics, padded to whole vectors, at any scale for each word.
"""

import math

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, fill, load, maximum, prefetch, store
from themery.kernels.simd_digamma import exp_digamma_after, peak
from themery.kernels.simd_math import total

_AHEAD = 6
# A topic leaves a document's loop once it has fewer tokens than this, or a tenth of the tolerance.
_NEGLIGIBLE = 1e-4


@kernel
def distinct_words(offsets: Array, words: Array, rows: Array, seen: Array, found: Array) -> int:
    """List these rows' words in `found`, which has a spare place. `seen` is left all 0."""
    count = 0
    for row in rows:
        for entry in range(offsets[row], offsets[row + 1]):
            word = words[at(entry)]
            found[at(count)] = word
            count += 1 - seen[at(word)]
            seen[at(word)] = 1
    for place in range(count):
        seen[at(found[place])] = 0
    return count


@kernel
def expect_topics(
    words: Array,
    word_topic: Array,
    floor: float,
    scale: float,
    log_totals: Array,
    scratch: Array,
    table: Array,
    log_scales: Array,
) -> None:
    """For these words, exp E[ln φ] = table * exp(log_scales), where λ = floor + scale * word_topic.

    `log_totals` is ψ(Σ_w λ), padded with infinity. `scratch` is two rows of `table`.
    """
    n_topics, width = word_topic.shape[1], table.shape[1]
    for place in range(len(words)):
        word = words[place]
        coming = words[min(place + _AHEAD, len(words) - 1)]
        for topic in range(0, n_topics, 8):
            prefetch(word_topic, coming * n_topics + topic)
        for topic in range(n_topics):
            scratch[at(topic)] = floor + scale * word_topic[at(word), at(topic)]
        highest = fill(-np.inf)
        for column in range(0, width, LANES):
            pole = fill(-1) / maximum(load(scratch, column), fill(1e-30))
            exponent = pole - load(log_totals, column)
            store(scratch, width + column, exponent)
            highest = maximum(highest, exponent)
        shift = peak(highest)
        log_scales[at(word)] = shift
        for column in range(0, width, LANES):
            exponent = load(scratch, width + column) - fill(shift)
            store(table, word * width + column, exp_digamma_after(load(scratch, column), exponent))


@inline
def _lay_out(words: Array, weights: Array, table: Array, n_topics: int, scratch: Array) -> float:
    """Copy a document to blocks of 16 words: a vector for each topic, then the words' weights.

    With words in the lanes no vector is wasted on padding, and a topic can be skipped.
    """
    block = (n_topics + 2) * LANES
    width = table.shape[1]
    length = 0.0
    tail = (len(words) - 1) // LANES * block
    for topic in range(n_topics + 1):
        store(scratch, tail + topic * LANES, fill(topic < n_topics))
    for place in range(len(words)):
        word, start = words[place], place // LANES * block + place % LANES
        coming = words[min(place + _AHEAD, len(words) - 1)]
        for column in range(0, width, LANES):
            prefetch(table, coming * width + column)
        for topic in range(n_topics):
            scratch[at(start + topic * LANES)] = table[at(word), at(topic)]
        scratch[at(start + n_topics * LANES)] = weights[place]
        length += weights[place]
    return length


@inline
def _weigh(gamma: Array, n_live: int, largest: np.float32, mix: Array) -> None:
    """mix ∝ exp ψ(γ), scaled so that the largest does not underflow."""
    for column in range(0, n_live, LANES):
        values = load(gamma, column)
        exponent = fill(np.float32(1) / largest) - fill(1) / values
        store(mix, column, exp_digamma_after(values, exponent))


@kernel
def update_documents(
    offsets: Array,
    words: Array,
    weights: Array,
    rows: Array,
    table: Array,
    alpha: Array,
    max_rounds: int,
    tolerance: float,
    carry_over: bool,
    live: Array,
    scratch: Array,
    counts: Array,
    mixes: Array,
    ratios: Array,
    bounds: Array,
) -> None:
    """Iterate γ = α + t Σ_w c_w b_w / (t · b_w), with t = exp ψ(γ), and leave γ - α in `counts`.

    A topic whose α is 0 gets nothing. With `carry_over`, `counts` is also the start. If `mixes`
    has rows, one more round leaves t in it and each entry's c / (t · b) in `ratios`, for
    `add_counts`. If `bounds` has rows, it gets each document's bound, in the scale of `table`.
    `scratch` holds two rows of `table`, and K + 2 vectors for every 16 words of a document.
    """
    n_topics = len(alpha)
    width = table.shape[1]
    extra = int(len(mixes) > 0)
    gamma, mix, blocks = scratch[:width], scratch[width : 2 * width], scratch[2 * width :]
    block = (n_topics + 2) * LANES
    own_weights, own_ratios = n_topics * LANES, (n_topics + 1) * LANES
    for document in range(len(rows)):
        first, stop = offsets[rows[document]], offsets[rows[document] + 1]
        own, end = counts[document], (stop - first + LANES - 1) // LANES * block
        if first == stop:
            continue
        length = _lay_out(words[first:stop], weights[first:stop], table, n_topics, blocks)
        least = np.float32(min(_NEGLIGIBLE, tolerance / 10) * min(1, length / n_topics))
        n_live, largest = 0, np.float32(0)
        for topic in range(n_topics):
            if alpha[topic] > 0:
                if not carry_over:
                    own[topic] = length / n_topics
                gamma[n_live] = own[topic] + alpha[topic] if carry_over else 1
                live[n_live], largest = topic, max(largest, gamma[n_live])
                n_live += 1

        round_ = 0
        limit = max_rounds + extra
        while round_ < limit:
            _weigh(gamma, n_live, largest, mix)
            for start in range(0, end, block):
                chance = fill(0)
                for place in range(n_live):
                    chance += fill(mix[at(place)]) * load(blocks, start + live[at(place)] * LANES)
                store(blocks, start + own_ratios, load(blocks, start + own_weights) / chance)
            moved = np.float32(0)
            for place in range(n_live):
                topic = live[at(place)]
                pull = fill(0)
                for start in range(0, end, block):
                    pull += load(blocks, start + own_ratios) * load(blocks, start + topic * LANES)
                count = total(pull) * mix[at(place)]
                moved += abs(count - own[at(topic)])
                own[at(topic)] = count
            round_ += 1
            if round_ > 1 and moved < tolerance * n_topics:
                limit = min(limit, round_ + extra)
            if round_ == limit:
                break
            n_kept, largest = 0, np.float32(0)
            for place in range(n_live):
                topic = live[at(place)]
                if own[at(topic)] < least:
                    own[at(topic)] = 0
                else:
                    value = own[at(topic)] + alpha[at(topic)]
                    live[at(n_kept)] = topic
                    gamma[at(n_kept)] = value
                    largest = max(largest, value)
                    n_kept += 1
            n_live = n_kept

        if extra:
            for place in range(n_live):
                mixes[document, live[place]] = mix[place]
            for place in range(stop - first):
                ratio = blocks[at(place // LANES * block + own_ratios + place % LANES)]
                ratios[at(first + place)] = ratio
        if len(bounds) and round_:
            bound = 0.0
            for place in range(stop - first):
                weight = weights[at(first + place)]
                ratio = blocks[at(place // LANES * block + own_ratios + place % LANES)]
                bound += np.float64(weight) * math.log(weight / ratio)
            for place in range(n_live):
                prior, tokens = np.float64(alpha[live[place]]), np.float64(own[live[place]])
                bound += math.lgamma(prior + tokens) - math.lgamma(prior)
                bound -= tokens * math.log(mix[place])
            bounds[document] = bound


@kernel
def add_counts(
    offsets: Array,
    words: Array,
    rows: Array,
    table: Array,
    mixes: Array,
    ratios: Array,
    first_word: int,
    stop_word: int,
    gain: float,
    sums: Array,
) -> None:
    """Add `gain` times the expected counts of a range of words to `sums`, which is words by topics.

    A word's counts are added in the order of the rows, however the words are shared out.
    """
    n_topics, width = sums.shape[1], table.shape[1]
    for document in range(len(rows)):
        low, stop = offsets[rows[document]], offsets[rows[document] + 1]
        high, mix = stop, mixes[document]
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if words[at(middle)] < first_word else (low, middle)
        for entry in range(low, stop):
            word, coming = words[at(entry)], words[at(min(entry + _AHEAD, stop - 1))]
            if word >= stop_word:
                break
            for topic in range(0, n_topics, 8):
                prefetch(sums, coming * n_topics + topic)
                prefetch(table, coming * width + topic)
            ratio = gain * ratios[at(entry)]
            for topic in range(n_topics):
                sums[at(word), at(topic)] += ratio * (mix[at(topic)] * table[at(word), at(topic)])
