"""The Gibbs kernels of correspondence LDA (Blei and Jordan 2003), in its discrete form.

A picture's patches follow LDA. Each word of its caption takes the topic of one of them.
"""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at, choose_in_lane, choose_lane
from themery.kernels.jit import kernel
from themery.kernels.random import uniform
from themery.kernels.simd import LANES, fill, load, store

# The most pictures whose patches are drawn side by side.
BATCH = 8


def scratch_size(width: int) -> int:
    return width + BATCH * (2 * width + LANES) + BATCH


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
    caption_factors: Array,
    n_topics: int,
    batch: int,
    scratch: Array,
    stream: np.uint64,
) -> None:
    """Redraw patches from (n_dk + α_k) ((n_dk + 1)/n_dk)^m_dk (n_kv + β)/(n_k + Vβ).

    `caption_factors[m, n]` is the second factor. One draw is a long chain of steps that wait on
    each other, so each step is done for a patch of each of `batch` pictures. With 1 it is exact.
    """
    width, n_pictures = len(alpha), len(offsets) - 1
    starts, ends = offsets[:-1], offsets[1:]
    stride, beta_sum = width + LANES, len(in_word) * beta
    scales, terms = scratch[:width], scratch[width:]
    sums = terms[BATCH * width :]
    lanes = sums[BATCH * stride :].view(np.int32)
    for first in range(0, n_pictures, batch):
        size = min(batch, n_pictures - first)
        longest = 0
        for member in range(size):
            picture = at(first + member)
            longest = max(longest, ends[picture] - starts[picture])
            for k in range(width):
                count = in_picture[picture, k]
                factor = caption_factors[in_caption[picture, k], count]
                terms[member * width + k] = (np.float32(count) + alpha[k]) * factor

        for step in range(longest):
            for member in range(size):
                picture = at(first + member)
                token = starts[picture] + step
                if token < ends[picture]:
                    old = at(topics[at(token)])
                    count = in_picture[picture, old] - 1
                    in_picture[picture, old] = count
                    in_word[at(words[at(token)]), old] -= 1
                    totals[old] -= 1
                    factor = caption_factors[at(in_caption[picture, old]), at(count)]
                    terms[at(member * width) + old] = (np.float32(count) + alpha[old]) * factor

            for column in range(0, width, LANES):
                store(scales, column, fill(1) / (load(totals, column) + fill(beta_sum)))

            for member in range(size):
                picture = at(first + member)
                token = starts[picture] + step
                if token < ends[picture]:
                    row = words[at(token)] * width
                    running = fill(0)
                    for column in range(0, width, LANES):
                        term = load(terms, member * width + column) * load(scales, column)
                        running += term * (load(in_word, row + column) + fill(beta))
                        store(sums, member * stride + column, running)
                    share = uniform(stream + at(token))
                    lanes[at(member)] = choose_lane(sums, member * stride, width, share)

            for member in range(size):
                picture = at(first + member)
                token = starts[picture] + step
                if token < ends[picture]:
                    old = at(topics[at(token)])
                    drawn = choose_in_lane(sums, member * stride, width, lanes[at(member)])
                    # A word of the caption may rest on this patch alone.
                    held = (in_picture[picture, old] == 0) & (in_caption[picture, old] > 0)
                    new = old if held else at(min(drawn, n_topics - 1))
                    topics[at(token)] = new
                    count = in_picture[picture, new] + 1
                    in_picture[picture, new] = count
                    in_word[at(words[at(token)]), new] += 1
                    totals[new] += 1
                    factor = caption_factors[at(in_caption[picture, new]), at(count)]
                    terms[at(member * width) + new] = (np.float32(count) + alpha[new]) * factor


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
        draw = total * uniform(stream + at(token))
        new = 0
        for k in range(len(sums) - 1):
            new += sums[k] < draw
        topics[token] = new
        in_caption[picture, new] += 1
        in_word[word, new] += 1
        totals[new] += 1
