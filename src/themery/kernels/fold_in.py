"""A document's topics when the topics are fixed."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import kernel
from themery.kernels.simd import LANES, fill, last, load, maximum, prefetch, running_sum, store


@kernel
def fold_in_documents(
    offsets: Array,
    words: Array,
    word_topic: Array,
    priors: Array,
    max_rounds: int,
    tolerance: float,
    places: Array,
    distinct: Array,
    scratch: Array,
    doc_weights: Array,
) -> None:
    """Iterate the expected Gibbs draw, r_wk ∝ φ_kw (α_k + n_k - r_wk), to its fixed point.

    This is CVB0 (Asuncion, Welling, Smyth and Teh 2009) with φ frozen. It draws nothing, so a
    document's result depends on its words alone. `places` is -1 for every word, before and after.
    `priors` has α for each document, or one row for all.
    `distinct` and `scratch` have room for the document with the most distinct words.
    """
    width = priors.shape[1]
    counts, before, fresh = scratch[:width], scratch[width : 2 * width], scratch[2 * width :]
    shares = scratch[3 * width :]
    for document in range(len(offsets) - 1):
        alpha = priors[min(document, len(priors) - 1)]
        n_distinct = 0
        for token in range(offsets[document], offsets[document + 1]):
            word = words[at(token)]
            if places[at(word)] < 0:
                places[at(word)] = n_distinct
                distinct[at(n_distinct), 0], distinct[at(n_distinct), 1] = word, 0
                n_distinct += 1
                for column in range(0, width, LANES):
                    prefetch(word_topic, word * width + column)
            distinct[at(places[at(word)]), 1] += 1
        for place in range(n_distinct):
            places[distinct[place, 0]] = -1
        for column in range(0, (n_distinct + 3) * width, LANES):
            store(scratch, column, fill(0))

        length = offsets[document + 1] - offsets[document]
        for round_ in range(max_rounds):
            # In the first round no word sees the others, so that none leads by coming first.
            seen = fill(min(round_, 1))
            for place in range(n_distinct):
                word_row, row = distinct[at(place), 0] * width, place * width
                total = fill(0)
                for column in range(0, width, LANES):
                    others = maximum(load(counts, column) - load(shares, row + column), fill(0))
                    weight = (others * seen + load(alpha, column)) * load(
                        word_topic, word_row + column
                    )
                    store(fresh, column, weight)
                    total += weight
                scale = fill(np.float32(1) / last(running_sum(total)))
                copies = fill(distinct[at(place), 1])
                for column in range(0, width, LANES):
                    share = load(fresh, column) * scale
                    change = (share - load(shares, row + column)) * copies
                    store(counts, column, load(counts, column) + change)
                    store(shares, row + column, share)
            moved = fill(0)
            for column in range(0, width, LANES):
                moved += maximum(load(counts, column) - load(before, column), fill(0))
                store(before, column, load(counts, column))
            if last(running_sum(moved)) <= tolerance * length:
                break
        for topic in range(doc_weights.shape[1]):
            doc_weights[document, topic] = max(counts[topic], np.float32(0))
