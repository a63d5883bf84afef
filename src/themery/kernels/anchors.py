"""The hot loops of anchor recovery: products with the co-occurrence matrix, and two solvers."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, fill, last, load, running_sum, store


@kernel
def multiply_strip(
    offsets: Array, words: Array, counts: Array, weights: Array, strip: Array, product: Array
) -> None:
    """Add Σ_d weight_d (x_d x_dᵀ - diag x_d) Z to `product`. Both it and Z have 16 columns."""
    for document in range(len(weights)):
        start, stop = offsets[document], offsets[document + 1]
        total = fill(0)
        for entry in range(start, stop):
            total += load(strip, words[at(entry)] * LANES) * fill(counts[at(entry)])
        weight = weights[document]
        for entry in range(start, stop):
            row = words[at(entry)] * LANES
            others = (total - load(strip, row)) * fill(weight * counts[at(entry)])
            store(product, row, load(product, row) + others)


@inline
def _factor_from(
    first: int, size: int, members: Array, gram: Array, target: Array, factor: Array
) -> None:
    """Extend the Cholesky factor L of the members' Gram matrix. Its diagonal is held inverted,
    and the last two rows of `factor` hold L⁻¹ target and L⁻¹ 1."""
    fitted, ones = factor[len(gram)], factor[len(gram) + 1]
    for place in range(first, size):
        topic, row = at(members[place]), factor[place]
        left = gram[topic, topic]
        toward = target[topic]
        unit = 1.0
        for before in range(place):
            value, other = gram[topic, at(members[at(before)])], factor[at(before)]
            for inner in range(before):
                value -= row[at(inner)] * other[at(inner)]
            value *= other[at(before)]
            row[at(before)] = value
            left -= value * value
            toward -= value * fitted[at(before)]
            unit -= value * ones[at(before)]
        row[place] = 1 / np.sqrt(max(left, 1e-12 * gram[topic, topic]))
        fitted[place], ones[place] = toward * row[place], unit * row[place]


@inline
def _best_on_face(size: int, factor: Array, best: Array) -> None:
    """The members' weights that fit best and sum to 1, whatever their signs."""
    fitted, ones = factor[len(factor) - 2], factor[len(factor) - 1]
    reached, reach = 0.0, 0.0
    for place in range(size):
        reached += fitted[place] * ones[place]
        reach += ones[place] * ones[place]
    level = (1 - reached) / reach
    for place in range(size):
        best[place] = fitted[place] + level * ones[place]
    for place in range(size - 1, -1, -1):
        row = factor[at(place)]
        value = best[at(place)] * row[at(place)]
        best[at(place)] = value
        for before in range(place):
            best[at(before)] -= row[at(before)] * value


@kernel
def nearest_mixes(
    gram: Array, targets: Array, tolerance: float, mixes: Array, members: Array, scratch: Array
) -> None:
    """For each row h of `targets`, minimise c G cᵀ - 2 c·h on the simplex, by active sets.

    A topic whose target is -∞ is barred; each row must allow one. `mixes` holds a guess, or zeros,
    and then the answer. `scratch` has five more rows than `gram`.
    """
    n_topics = len(gram)
    factor = scratch[: n_topics + 2]
    now, best, slopes = scratch[n_topics + 2], scratch[n_topics + 3], scratch[n_topics + 4]
    for word in range(len(targets)):
        target, mix = targets[word], mixes[word]
        size, factored, nearest, least = 0, 0, 0, np.inf
        for topic in range(n_topics):
            if mix[topic] > 0 and target[topic] > -np.inf:
                members[size], now[size] = topic, mix[topic]
                size += 1
            distance = gram[topic, topic] - 2 * np.float64(target[topic])
            if distance < least:
                nearest, least = topic, distance
        if size == 0:
            members[0] = nearest
            now[0] = 1
            size = 1

        for _ in range(10 * n_topics + 20):
            _factor_from(factored, size, members, gram, target, factor)
            _best_on_face(size, factor, best)
            step, blocking = 1.0, -1
            for place in range(size):
                if best[place] < 0 and now[place] < step * (now[place] - best[place]):
                    step, blocking = now[place] / (now[place] - best[place]), place
            for place in range(size):
                now[place] += step * (best[place] - now[place])
            if blocking >= 0:
                size, factored = size - 1, blocking
                for place in range(blocking, size):
                    members[place], now[place] = members[place + 1], now[place + 1]
                continue

            for topic in range(n_topics):
                slopes[topic] = -target[topic]
            for place in range(size):
                row, weight = gram[members[place]], now[place]
                for topic in range(n_topics):
                    slopes[topic] += weight * row[topic]
            entering = -1
            least = slopes[members[0]] - tolerance
            for place in range(size):
                slopes[members[place]] = np.inf
            for topic in range(n_topics):
                if slopes[topic] < least:
                    entering, least = topic, slopes[topic]
            if entering < 0:
                break
            members[size], now[size] = entering, 0
            size, factored = size + 1, size

        for topic in range(n_topics):
            mix[topic] = 0
        for place in range(size):
            mix[members[place]] = max(now[place], 0.0)


@kernel
def likeliest_mix(
    contexts: Array,
    shares: Array,
    anchors: Array,
    allowed: Array,
    max_rounds: int,
    tolerance: float,
    mix: Array,
    gains: Array,
) -> None:
    """Minimise KL(row ‖ mix · anchors) by EM, from the guess in `mix`.

    The row is `shares` at the words `contexts`; `anchors` is words by topics. No mix beats the
    present one by more than the log of its largest gain, which gives the stopping rule.
    """
    width = len(mix)
    for round_ in range(max_rounds):
        for column in range(0, width, LANES):
            store(gains, column, fill(0))
        for entry in range(len(contexts)):
            row = contexts[entry] * width
            total = fill(0)
            for column in range(0, width, LANES):
                total += load(anchors, row + column) * load(mix, column)
            ratio = fill(shares[entry] / last(running_sum(total)))
            for column in range(0, width, LANES):
                store(gains, column, load(gains, column) + load(anchors, row + column) * ratio)
        largest, n_allowed = 0.0, 0.0
        for topic in range(width):
            largest = max(largest, gains[topic] * allowed[topic])
            n_allowed += allowed[topic]
        if largest <= 1 + tolerance:
            break
        for topic in range(width):
            # EM never lifts a zero, so a guess that is not the answer is first moved inwards.
            inwards = 0.8 * mix[topic] + 0.2 * allowed[topic] / n_allowed
            mix[topic] = mix[topic] * gains[topic] if round_ else inwards


@kernel
def draw_tokens(
    offsets: Array, words: Array, word_topic: Array, doc_topic: Array, draws: Array, topics: Array
) -> None:
    """Give each token a topic, in proportion to p(word | topic) p(topic | document)."""
    for document in range(len(offsets) - 1):
        shares = doc_topic[document]
        for token in range(offsets[document], offsets[document + 1]):
            row = word_topic[words[token]]
            left = 0.0
            topic = 0
            for other in range(len(shares)):
                left += row[other] * shares[other]
            left = left * draws[token] - row[0] * shares[0]
            while left > 0 and topic < len(shares) - 1:
                topic += 1
                left -= row[topic] * shares[topic]
            topics[token] = topic
