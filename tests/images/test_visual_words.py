import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.drawn import drawn
from themery.core.errors import DamagedError
from themery.images.visual_words import Codebook, describe, learn_codebook, word_names
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


def lab(pixels):
    """CIE Lab under D65, from its definition."""
    levels = pixels / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    mix = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    xyz = linear @ mix.T / mix.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def test_patches_agree_with_a_description_by_angles():
    pixels = np.random.default_rng(0).integers(256, size=(43, 58, 3), dtype=np.uint8)
    colours = lab(pixels)
    light = np.pad(colours[..., 0], 1, "edge")
    slopes = (light[1:-1, 2:] - light[1:-1, :-2]) + 1j * (light[2:, 1:-1] - light[:-2, 1:-1])
    apart = np.abs(np.angle(slopes[..., None] * np.exp(-1j * np.pi / 4 * np.arange(8))))
    votes = np.abs(slopes)[..., None] * np.sin(np.pi / 4 - apart).clip(0) * (apart < np.pi / 4)
    expected = []
    for top in range(0, 43 - 15, 8):
        for left in range(0, 58 - 15, 8):
            patch = np.s_[top : top + 16, left : left + 16]
            cells = votes[patch].reshape(4, 4, 4, 4, 8).sum(axis=(1, 3)).ravel()
            expected.append([*127 * cells / np.linalg.norm(cells), *colours[patch].mean((0, 1))])
    assert_allclose(describe(pixels, 16)[:, :-1], expected, atol=0.56)


def test_a_flat_patch_has_no_histogram_even_with_noise():
    noise = np.random.default_rng(0).integers(2, size=(16, 16, 3))
    for pixels in (np.full((16, 16, 3), (255, 0, 0)), noise + (254, 0, 0)):  # noqa: RUF005
        (described,) = describe(pixels.astype(np.uint8), 16)
        assert not described[:128].any()
        assert_allclose(described[128:131], [53.2, 80.1, 67.2], atol=0.4)


def learnt(pictures, n_jobs=1):
    with Workers(n_jobs) as workers:
        return learn_codebook(pictures, 40, 64, 16, 0, workers, Monitor())


def test_words_are_the_nearest_centres_with_both_parts_weighed_alike():
    pictures = drawn(40)[0]
    book, patches, _ = learnt(pictures)
    assert_array_equal(book.centres, learnt(pictures, 3)[0].centres)
    points = np.vstack([book.scaled(describe(each, 16)) for each in pictures])[:, :-1].astype(int)
    spread = points.var(axis=0)
    assert spread[:128].sum() == pytest.approx(spread[128:].sum(), rel=0.02)
    distances = ((points[:, None] - book.centres) ** 2).sum(axis=2)
    reloaded = Codebook.from_json(book.to_json())
    assert_array_equal(np.concatenate(list(map(reloaded.words_of, pictures))), distances.argmin(1))
    assert distances.min(axis=1).mean() < spread.sum() / 4
    looks = {word.rpartition("_")[0] for word in word_names(book, patches)}
    assert {"red_vertical", "green_horizontal", "yellow_diagonal"} <= looks


def test_identical_patches_make_one_word():
    book, patches, _ = learnt([np.full((64, 64, 3), 255, np.uint8)] * 3)
    assert word_names(book, patches) == ["white_plain_0"]
    with pytest.raises(DamagedError):
        Codebook.from_json(book.to_json() | {"patch_size": 3})
