"""How sure each document's mode is: H = −∇²f, its determinant, and its inverse.

With r_w a word's shares of the topics and e their sum over the tokens,
H = P + N (diag θ − θθᵀ) − diag e + Σ_w c_w r_w r_wᵀ. Only lower triangles are meaningful.
"""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.correlated_e_step import add_row, chance_of
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, fill, load, store

WORDS_AT_ONCE = 48  # Their rows stay in the nearest cache.
_MAX_REPAIRS = 30
_NOT_SUBNORMAL = 1e-12


@inline
def _add_products(rows: Array, n_rows: int, n_topics: int, matrix: Array) -> None:
    """Add each row's outer product with itself, in tiles that stay in registers."""
    width = matrix.shape[1]
    for topic in range(0, n_topics, 4):
        for column in range(0, topic + 1, LANES):
            here = topic * width + column
            first, second = load(matrix, here), load(matrix, here + width)
            third, fourth = load(matrix, here + 2 * width), load(matrix, here + 3 * width)
            for row in range(n_rows):
                values = load(rows, row * width + column)
                first += values * fill(rows[at(row), at(topic)])
                second += values * fill(rows[at(row), at(topic + 1)])
                third += values * fill(rows[at(row), at(topic + 2)])
                fourth += values * fill(rows[at(row), at(topic + 3)])
            store(matrix, here, first)
            store(matrix, here + width, second)
            store(matrix, here + 2 * width, third)
            store(matrix, here + 3 * width, fourth)


@inline
def _sweep(matrix: Array, n_topics: int, least: float, line: Array) -> float:
    """Turn a matrix into minus its inverse (Goodnight 1979), and return ln of its determinant.

    Returns NaN at a pivot below `least`, since the matrix is then not safely positive definite.
    """
    width = matrix.shape[1]
    determinant = 1.0
    logarithm = 0.0
    for pivot in range(n_topics):
        size = matrix[at(pivot), at(pivot)]
        if not size > least:
            return np.nan
        determinant *= size
        if pivot % LANES == LANES - 1:
            determinant, logarithm = 1.0, logarithm + np.log(determinant)
        for column in range(0, pivot + 1, LANES):
            store(line, column, load(matrix, pivot * width + column))
        for row in range(pivot + 1, n_topics):
            line[0, at(row)] = matrix[at(row), at(pivot)]
        inverse = np.float32(1) / size
        for row in range(n_topics):
            add_row(matrix, row, -inverse * line[0, at(row)], line, 0, row + 1)
        for column in range(0, pivot + 1, LANES):
            store(matrix, pivot * width + column, load(line, column) * fill(inverse))
        for row in range(pivot + 1, n_topics):
            matrix[at(row), at(pivot)] = line[0, at(row)] * inverse
        matrix[at(pivot), at(pivot)] = -inverse
    return float(logarithm + np.log(determinant))


@inline
def _add_response(swept: Array, n_topics: int, shares: Array, row: int, weight: float,
                  line: Array, response: Array) -> None:  # fmt: skip
    """Add a multiple of (diag θ − θθᵀ) H⁻¹, given −H⁻¹."""
    width = swept.shape[1]
    for column in range(0, width, LANES):
        store(line, column, fill(0))
    for topic in range(n_topics):
        for other in range(topic + 1, width):
            swept[topic, other] = swept[other, topic] if other < n_topics else 0
        add_row(line, 0, shares[row, topic], swept, topic, width)
    for topic in range(n_topics):
        add_row(response, topic, -weight * shares[row, topic], swept, topic, width)
        add_row(response, topic, weight * shares[row, topic], line, 0, width)


@kernel
def measure_curvature(
    offsets: Array, words: Array, counts: Array, word_topic: Array, precision: Array,
    shares: Array, expected: Array, weights: Array, least: float, rows: Array, squares: Array,
    every: int,
) -> float:  # fmt: skip
    """For one document in `every`, add up the H⁻¹, and return the sum of the ln|H|.

    `squares` is four square matrices: two of scratch space, the sum of the H⁻¹, and the sum of
    (diag θ − θθᵀ) H⁻¹ times `weights`, if there are any. `rows` has room for `WORDS_AT_ONCE`.
    An H with a pivot below `least` gets a growing multiple of I.
    """
    n_topics, width = precision.shape
    hessian, swept, spread, response = squares[0], squares[1], squares[2], squares[3]
    log_determinants = 0.0
    for row in range(0, len(offsets) - 1, every):
        for place in range(0, n_topics * width, LANES):
            store(hessian, place, load(precision, place))
        length = 0.0
        for first in range(offsets[row], offsets[row + 1], WORDS_AT_ONCE):
            n_rows = min(WORDS_AT_ONCE, offsets[row + 1] - first)
            for place in range(n_rows):
                word, copies = words[at(first + place)], np.float32(counts[at(first + place)])
                length += float(copies)
                scale = fill(np.sqrt(copies) / chance_of(word_topic, word, shares, row))
                for column in range(0, width, LANES):
                    weight = load(word_topic, word * width + column) * scale
                    share = weight * load(shares, row * width + column)
                    store(rows, place * width + column, share + fill(_NOT_SUBNORMAL))
            _add_products(rows, n_rows, n_topics, hessian)
        for topic in range(n_topics):
            due = length * shares[row, topic]
            add_row(hessian, topic, -due, shares, row, topic + 1)
            hessian[topic, topic] += due - expected[row, topic]

        for repair in range(_MAX_REPAIRS):
            for place in range(0, n_topics * width, LANES):
                store(swept, place, load(hessian, place))
            for topic in range(n_topics * (repair > 0)):
                swept[topic, topic] += least * (1 << 2 * repair)
            log_determinant = _sweep(swept, n_topics, least, rows)
            if not np.isnan(log_determinant):
                break
        log_determinants += log_determinant
        for topic in range(n_topics):
            add_row(spread, topic, -1, swept, topic, topic + 1)
        if len(weights):
            _add_response(swept, n_topics, shares, row, weights[row], rows, response)
    return log_determinants
