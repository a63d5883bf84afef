"""The Gibbs kernels of correspondence LDA (Blei and Jordan 2003), in its discrete form.

A picture's patches follow LDA. Each word of its caption takes the topic of one of them.
"""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.draw import at, choose
from themery.kernels.jit import inline, kernel
from themery.kernels.lanes import LANES, fill, last, load, running_sum, store
from themery.kernels.random import uniform

# Holds a patch as firmly as infinity would, and leaves room in float32 for the other factors.
_STRONGEST_PULL = 1e15


@inline
def _term(patches: int, alpha: float, captions: int, total: float) -> np.float32:
    """(n_dk + α_k) ((n_dk + 1)/n_dk)^m_dk / (n_k + Vβ)."""
    term = (patches + alpha) / total
    if captions and patches > 0:
        term *= min(((patches + 1) / patches) ** captions, _STRONGEST_PULL)
    return np.float32(term)


@inline
def _running_weights(
    terms: Array, in_word: Array, row: int, beta: np.float32, sums: Array
) -> np.float32:
    """The total weight of a word's topics. Each lane's running sum is left in `sums`."""
    running = fill(0)
    for column in range(0, len(terms), LANES):
        running += load(terms, column) * (load(in_word, row + column) + fill(beta))
        store(sums, column, running)
    total: np.float32 = last(running_sum(running))
    return total


@kernel
def sweep_patches(
    offsets: Array,
    words: Array,
    topics: Array,
    in_picture: Array,
    in_caption: Array,
    in_word: Array,
    totals: Array,
    alpha: Array,
    beta: np.float32,
    scratch: Array,
    stream: np.uint64,
) -> None:
    """Redraw the patches of these pictures. `scratch` is 3 rows of `in_word` and 16 more, zeroed.

    Most patches keep their topic, so that is asked first, and then no count is written.
    """
    n_topics, width = len(alpha), in_word.shape[1]
    beta_sum = len(in_word) * np.float64(beta)
    # A topic's term for a patch that is not in it, and for one that is.
    terms, own_terms, sums = scratch[:width], scratch[width : 2 * width], scratch[2 * width :]
    for picture in range(len(offsets) - 1):
        patches, captions = in_picture[picture], in_caption[picture]
        for k in range(n_topics):
            total = totals[k] + beta_sum
            terms[k] = _term(patches[k], alpha[k], captions[k], total)
            own_terms[k] = _term(patches[k] - 1, alpha[k], captions[k], total - 1)
        for token in range(offsets[picture], offsets[picture + 1]):
            old, word = at(topics[at(token)]), at(words[at(token)])
            if patches[old] == 1 and captions[old]:
                continue  # A word of the caption rests on this patch alone.
            row, count = np.int64(word) * width, np.float32(in_word[word, old])
            others = _running_weights(terms, in_word, row, beta, sums) - terms[old] * (count + beta)
            stay = own_terms[old] * (count - np.float32(1) + beta)
            draw = stream + at(2 * token)
            if uniform(draw) * (others + stay) <= stay:
                continue

            held, terms[old] = terms[old], 0
            _running_weights(terms, in_word, row, beta, sums)
            new = at(min(choose(sums, width, uniform(draw + at(1))), n_topics - 1))
            if new == old:  # Only by rounding.
                terms[old] = held
                continue
            topics[at(token)] = new
            patches[old] -= 1
            patches[new] += 1
            in_word[word, old] -= 1
            in_word[word, new] += 1
            totals[old] -= 1
            totals[new] += 1
            terms[old], own_terms[new] = own_terms[old], terms[new]
            smaller, larger = totals[old] + beta_sum - 1, totals[new] + beta_sum
            own_terms[old] = _term(patches[old] - 1, alpha[old], captions[old], smaller)
            terms[new] = _term(patches[new], alpha[new], captions[new], larger)


@kernel
def sweep_captions(
    pictures: Array,
    words: Array,
    topics: Array,
    in_picture: Array,
    in_caption: Array,
    in_word: Array,
    totals: Array,
    prior: float,
    sums: Array,
    stream: np.uint64,
) -> None:
    """Redraw each caption word from n_dk (m_kw + β′)/(m_k + V′β′)."""
    prior_sum = len(in_word) * prior
    for token in range(len(words)):
        picture, word, old = at(pictures[token]), at(words[token]), at(topics[token])
        in_caption[picture, old] -= 1
        in_word[word, old] -= 1
        totals[old] -= 1
        total = 0.0
        for k in range(len(sums)):
            total += in_picture[picture, k] * (in_word[word, k] + prior) / (totals[k] + prior_sum)
            sums[k] = total
        draw, new = total * uniform(stream + at(token)), 0
        for k in range(len(sums) - 1):
            new += sums[k] < draw
        topics[token] = new
        in_caption[picture, new] += 1
        in_word[word, new] += 1
        totals[new] += 1


@kernel
def count_topics(
    offsets: Array, words: Array, topics: Array, in_row: Array, in_word: Array
) -> None:
    for row in range(len(offsets) - 1):
        for token in range(offsets[row], offsets[row + 1]):
            in_row[row, topics[token]] += 1
            in_word[words[token], topics[token]] += 1
