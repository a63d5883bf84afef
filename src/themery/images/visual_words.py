"""Visual words (after Fei-Fei and Perona 2005): a patch's word is the centre nearest to it.

Patches and centres are small whole numbers, so that float32 holds every sum of their products
exactly. BLAS then gives the same bits in whatever order, and on however many threads, it adds.
"""

import base64
import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from themery.core.arrays import Array, largest
from themery.core.errors import DamagedError, SettingError
from themery.core.sizes import SIZES
from themery.core.vocabulary import Vocabulary
from themery.images.appearance import patches_along
from themery.kernels.image_patches import (
    CELLS,
    DIRECTIONS,
    GRADIENTS,
    ROOT_STEPS,
    UNIT,
    describe_patches,
    sum_by_word,
    sum_cells,
)
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

# A histogram, a colour, and a 1 that brings each centre's own length into the product.
_WIDTH = GRADIENTS + 4
_COLOUR = slice(GRADIENTS, GRADIENTS + 3)
# For each unit of Lab. More would make words of noise where all the colours are alike.
_COLOUR_SCALES = (1.0, 16.0)
_FARTHEST_COLOUR = 1200

_PATCHES_A_WORD, _SEEDING_A_WORD, _ROUNDS = 100, 16, 12
_PATCHES_SHOWN = 16

_levels, _light = np.arange(256) / 255, np.arange(ROOT_STEPS + 1) / ROOT_STEPS
_LINEAR = np.rint(
    ROOT_STEPS * np.where(_levels > 0.04045, ((_levels + 0.055) / 1.055) ** 2.4, _levels / 12.92)
).astype(np.int32)
_ROOTS = np.where(_light > 0.008856, np.cbrt(_light), 7.787 * _light + 16 / 116).astype(np.float32)

_HUES = {15: "red", 42: "orange", 70: "yellow", 165: "green", 195: "teal", 255: "blue"}
_HUES |= {295: "purple", 345: "pink", 360: "red"}


def describe(pixels: Array, patch_size: int) -> Array:
    """A row for each patch, left to right and then down: its histogram, and its mean in Lab."""
    cell = patch_size // CELLS
    rows, columns = pixels.shape[0] // cell, pixels.shape[1] // cell
    slopes = np.zeros((rows, columns, DIRECTIONS), np.float32)
    colours = np.zeros((rows, columns, 3), np.float32)
    lightness = np.empty(pixels.shape[:2], np.float32)
    pixels = np.ascontiguousarray(pixels).view()
    pixels.flags.writeable = False  # As Pillow's are, so that one compiled form serves all.
    sum_cells(pixels, _LINEAR, _ROOTS, cell, lightness, slopes, colours)
    down, across = (patches_along(side, patch_size) for side in pixels.shape[:2])
    described = np.ones((down * across, _WIDTH), np.float32)
    describe_patches(slopes, colours, cell, described)
    return described


@dataclass(frozen=True, eq=False)
class Codebook:
    """How patches become words. Colours are moved by `colour_mean`, then scaled."""

    picture_size: int
    patch_size: int
    colour_mean: list[float]
    colour_scale: float
    centres: Array

    def to_json(self) -> dict[str, Any]:
        packed = base64.b64encode(self.centres.astype("<i2").tobytes()).decode()
        names = ("picture_size", "patch_size", "colour_mean", "colour_scale")
        return {name: getattr(self, name) for name in names} | {"centres": packed}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        try:
            centres = np.frombuffer(base64.b64decode(stored["centres"]), "<i2")
            values = {name: stored[name] for name in cls.__dataclass_fields__}
            check_sizes(values["picture_size"], values["patch_size"])
            values["centres"] = centres.reshape(-1, _WIDTH - 1)
            return cls(**values)
        except (KeyError, TypeError, ValueError):
            raise DamagedError("The model's codebook of visual words is damaged.") from None

    @cached_property
    def _scorer(self) -> Array:
        """A patch's product with this is greatest for its nearest centre: x·c - c·c/2."""
        centres = self.centres.astype(np.float32)
        return np.ascontiguousarray(np.column_stack([centres, -(centres**2).sum(axis=1) / 2]).T)

    def scaled(self, described: Array) -> Array:
        """Turn the colours into whole numbers, in place."""
        colours = np.rint((described[:, _COLOUR] - self.colour_mean) * self.colour_scale)
        described[:, _COLOUR] = colours.clip(-_FARTHEST_COLOUR, _FARTHEST_COLOUR)
        return described

    def nearest(self, points: Array) -> Array:
        words = np.empty(len(points), np.int32)
        for first in range(0, len(points), SIZES.image_batch_patches):
            block = slice(first, first + SIZES.image_batch_patches)
            words[block] = (points[block] @ self._scorer).argmax(axis=1)
        return words

    def words_of(self, pixels: Array) -> Array:
        return self.nearest(self.scaled(describe(pixels, self.patch_size)))


def check_sizes(picture_size: int, patch_size: int) -> None:
    # In a picture of one patch, the patch and its caption would each hold the other in its topic.
    if patch_size % CELLS or not CELLS <= patch_size <= picture_size / 2 <= 512:
        raise SettingError(
            f"patch_size ({patch_size}) must be a multiple of 4 and at most half of picture_size "
            f"({picture_size}), which must be at most 1,024."
        )


def _seeds(points: Array, n_words: int, rng: np.random.Generator) -> Array:
    """k-means++ (Arthur and Vassilvitskii 2007). There are fewer if the patches run out."""
    lengths = (points.astype(np.float64) ** 2).sum(axis=1)
    chosen, distances = [int(rng.integers(len(points)))], np.full(len(points), np.inf)
    while len(chosen) < n_words:
        products = (points @ points[chosen[-1]]).astype(np.float64)
        np.minimum(distances, lengths + lengths[chosen[-1]] - 2 * products, out=distances)
        if not (sums := distances.cumsum())[-1]:
            break
        chosen.append(int(np.searchsorted(sums, rng.random() * sums[-1], side="right")))
    return points[chosen, :-1]


def _assigned(codebook: Codebook, points: Array, workers: Workers) -> Array:
    words = np.empty(len(points), np.int32)

    def assign(first: int) -> None:
        block = slice(first, first + SIZES.image_batch_patches)
        words[block] = codebook.nearest(points[block])

    workers.run(assign, range(0, len(points), SIZES.image_batch_patches))
    return words


def learn_codebook(
    pictures: Sequence[Array],
    n_words: int,
    picture_size: int,
    patch_size: int,
    seed: int,
    workers: Workers,
    monitor: Monitor,
) -> tuple[Codebook, Array, list[int]]:
    """k-means on patches drawn from these pictures.

    It comes with a picture of each word, commonest first, and how many of `pictures` each blends.
    """
    each = -(-n_words * _PATCHES_A_WORD // len(pictures))
    drawn: dict[int, tuple[Array, Array]] = {}

    def draw(number: int) -> None:
        described = describe(pictures[number], patch_size)
        places = np.random.default_rng([seed, number]).permutation(len(described))[:each]
        drawn[number] = described[places], np.column_stack([np.full_like(places, number), places])

    workers.run(draw, range(len(pictures)))
    points, origins = map(np.concatenate, zip(*map(drawn.pop, range(len(pictures))), strict=True))
    spread = points.var(axis=0, dtype=np.float64)
    scale = np.sqrt(spread[:GRADIENTS].sum() / max(spread[_COLOUR].sum(), 1e-9))
    mean = points[:, _COLOUR].mean(axis=0, dtype=np.float64).tolist()
    book = Codebook(picture_size, patch_size, mean, float(scale.clip(*_COLOUR_SCALES)), points[:0])
    points, rng = book.scaled(points), np.random.default_rng([seed, len(pictures)])
    some = points[rng.permutation(len(points))[: n_words * _SEEDING_A_WORD]]
    book = replace(book, centres=_seeds(some, n_words, rng))
    # Ours for the same bits on any threads: scikit-learn's `KMeans` does not keep centres whole.
    for round_ in range(_ROUNDS):
        monitor.advance("Finding visual words", round_, _ROUNDS)
        words, sums = _assigned(book, points, workers), np.zeros((len(book.centres), _WIDTH))
        sum_by_word(points, words, sums)
        sums = sums[largest(sums[:, -1], int(np.count_nonzero(sums[:, -1])))]
        book = replace(book, centres=np.rint(sums[:, :-1] / sums[:, -1:]).astype(np.int16))

    # A word is shown as the mean of its most typical patches, which keeps it sharp.
    words, sources = _assigned(book, points, workers), []
    shown = np.zeros((len(book.centres), patch_size, patch_size, 3), np.uint8)
    order = np.argsort(words, kind="stable")
    for word, own in enumerate(
        np.split(order, np.searchsorted(words[order], range(1, len(shown))))
    ):
        own = own if len(own) else np.arange(len(points))
        distances = ((points[own, :-1] - book.centres[word]) ** 2).sum(axis=1)
        typical = origins[own[largest(-distances, _PATCHES_SHOWN)]].tolist()
        shown[word] = np.mean([_patch(pictures[n], at, patch_size) for n, at in typical], axis=0)
        sources.append(len({number for number, _ in typical}))
    return book, shown, sources


def _patch(pixels: Array, place: int, size: int) -> Array:
    row, column = divmod(place, patches_along(pixels.shape[1], size))
    return pixels[row * size // 2 :, column * size // 2 :][:size, :size]


def _colour_name(patch: Array) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*patch.mean(axis=(0, 1)) / 255)
    if value < 0.16 or saturation < 0.15:
        return "black" if value < 0.16 else "white" if value > 0.85 else "grey"
    name = next(name for limit, name in _HUES.items() if 360 * hue <= limit)
    return "brown" if name == "orange" and value < 0.65 else name


def _pattern_name(centre: Array) -> str:
    histogram = centre[:GRADIENTS].astype(np.float64)
    if np.linalg.norm(histogram) < UNIT / 4:
        return "plain"
    # A line lies across its gradient, and opposite gradients are the same line.
    lines = histogram.reshape(-1, DIRECTIONS // 2).sum(axis=0)
    if lines.max() < 0.42 * lines.sum():
        return "textured"
    return ("vertical", "diagonal", "horizontal", "diagonal")[int(lines.argmax())]


def word_names(codebook: Codebook, patches: Array) -> Vocabulary:
    """Names that say how each word looks, such as red_vertical_12."""
    return Vocabulary(
        f"{_colour_name(patch)}_{_pattern_name(centre)}_{number}"
        for number, (patch, centre) in enumerate(zip(patches, codebook.centres, strict=True))
    )
