"""Describing a picture's patches by their gradients and their colour."""

import numpy as np

from themery.core.arrays import Array
from themery.kernels.categorical import at
from themery.kernels.jit import inline, kernel
from themery.kernels.simd import LANES, fill, last, load, running_sum, store

CELLS, DIRECTIONS = 4, 8
GRADIENTS = CELLS * CELLS * DIRECTIONS
# Whole numbers up to this stand for the entries of a histogram of unit length.
UNIT = 127
# The steps of the table of CIE Lab's cube root.
ROOT_STEPS = 16384

# A patch whose lightness changes by less than this over two pixels is flat, but for noise.
_FLAT_SLOPE = 0.75
# Adding and subtracting this rounds a float32 to a whole number.
_ROUNDER = np.float32(1.5 * 2**23)


@inline
def _root(roots: Array, red: int, green: int, blue: int, weights: tuple[int, int, int]) -> float:
    """The table's entry for a mix of linear colours whose weights sum to 2**15."""
    root: float = roots[at((red * weights[0] + green * weights[1] + blue * weights[2]) >> 15)]
    return root


@kernel
def sum_cells(
    pixels: Array,
    linear: Array,
    roots: Array,
    cell: int,
    lightness: Array,
    slopes: Array,
    colours: Array,
) -> None:
    """Add up each square cell's gradients, by direction, and its Lab colours. Both start at 0.

    A gradient is split between the two directions on either side of it, as the sides of a
    parallelogram, which needs no angle. Direction 0 points right, and 2 down.
    """
    height, width = lightness.shape
    rows, columns = slopes.shape[:2]
    for y in range(height):
        for x in range(width):
            red, green = linear[pixels[y, x, 0]], linear[pixels[y, x, 1]]
            blue = linear[pixels[y, x, 2]]
            lightness[y, x] = 116 * _root(roots, red, green, blue, (6969, 23434, 2365)) - 16
    for y in range(rows * cell):
        row, above, below = at(y // cell), at(max(y - 1, 0)), at(min(y + 1, height - 1))
        for column in range(columns):
            light = sum_x = sum_z = np.float32(0)
            for x in range(column * cell, (column + 1) * cell):
                here = at(x)
                red, green = linear[pixels[y, here, 0]], linear[pixels[y, here, 1]]
                blue = linear[pixels[y, here, 2]]
                light += lightness[y, here]
                sum_x += _root(roots, red, green, blue, (14220, 12328, 6220))
                sum_z += _root(roots, red, green, blue, (582, 3587, 28599))

                across = lightness[y, at(min(x + 1, width - 1))] - lightness[y, at(max(x - 1, 0))]
                down = lightness[below, here] - lightness[above, here]
                wide, tall = abs(across), abs(down)
                left, up = np.int64(across < 0), np.int64(down < 0)
                straight = 4 * left if wide >= tall else 2 + 4 * up
                slopes[row, column, at(straight)] += abs(wide - tall)
                slanted = 1 + 4 * up + 2 * (left ^ up)
                slopes[row, column, at(slanted)] += min(wide, tall) * np.float32(2**0.5)
            sum_y = (light + 16 * cell) / 116
            colours[row, column, 0] += light
            colours[row, column, 1] += 500 * (sum_x - sum_y)
            colours[row, column, 2] += 200 * (sum_y - sum_z)


@kernel
def describe_patches(slopes: Array, colours: Array, cell: int, described: Array) -> None:
    """A row for each patch of 4 by 4 cells, every second cell: its histogram, then its colour."""
    rows, columns = slopes.shape[:2]
    stride = described.shape[1]
    patch = 0
    flat = _FLAT_SLOPE * cell * cell * CELLS
    for top in range(0, rows - CELLS + 1, 2):
        for left in range(0, columns - CELLS + 1, 2):
            squares = fill(0)
            for row in range(top, top + CELLS):
                for start in range(0, CELLS * DIRECTIONS, LANES):
                    values = load(slopes, (row * columns + left) * DIRECTIONS + start)
                    squares += values * values
            length = np.sqrt(last(running_sum(squares)))
            scale, place = fill(UNIT / length if length > flat else 0), patch * stride
            for row in range(top, top + CELLS):
                for start in range(0, CELLS * DIRECTIONS, LANES):
                    values = load(slopes, (row * columns + left) * DIRECTIONS + start) * scale
                    store(described, place, values + fill(_ROUNDER) - fill(_ROUNDER))
                    place += LANES
            for channel in range(3):
                total = 0.0
                for row in range(top, top + CELLS):
                    for column in range(left, left + CELLS):
                        total += colours[row, column, channel]
                described[patch, GRADIENTS + channel] = total / (cell * CELLS) ** 2
            patch += 1


@kernel
def sum_by_word(points: Array, words: Array, sums: Array) -> None:
    for point in range(len(points)):
        row = sums[words[point]]
        for column in range(points.shape[1]):
            row[column] += points[point, column]
