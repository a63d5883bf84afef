"""Drawn pictures, each made of two parts that its caption names."""

import numpy as np
from PIL import Image

_Y, _X = np.mgrid[:128, :128]
PARTS = {
    "stripes": ((220, 30, 30), _X % 8 < 4),
    "dots": ((30, 60, 220), (_X % 12 - 6) ** 2 + (_Y % 12 - 6) ** 2 < 14),
    "bars": ((20, 150, 50), _Y % 10 < 5),
    "checks": ((20, 20, 20), (_X // 6 + _Y // 6) % 2 == 0),
    "slashes": ((240, 170, 0), (_X + _Y) % 12 < 6),
    "waves": ((150, 40, 170), (_Y + 4 * np.sin(_X / 3)) % 12 < 5),
}
SMALL = {"n_visual_words": 60, "picture_size": 64}


def drawn(count, seed=0, size=64):
    """Pictures as arrays, and the names of each one's parts. Stripes and dots are commonest."""
    rng, pictures, captions = np.random.default_rng(seed), [], []
    for _ in range(count):
        names = rng.choice(list(PARTS), 2, replace=False, p=[0.25, 0.25, *[0.125] * 4]).tolist()
        cut, pixels = int(rng.integers(size // 3, 2 * size // 3)), np.full((size, size, 3), 245.0)
        for name, half in zip(names, (slice(cut), slice(cut, None)), strict=True):
            colour, mask = PARTS[name]
            shifted = np.roll(mask, rng.integers(12, size=2), (0, 1))[:size, :size]
            pixels[:, half][shifted[:, half]] = colour
        pictures.append((pixels + rng.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8))
        captions.append(names)
    return pictures, captions


def drawn_folder(folder, count, seed=0, captions=True, size=64):
    """Write such pictures, with a table of captions and dates. Returns each one's parts by name."""
    folder.mkdir(parents=True)
    pictures, parts = drawn(count, seed, size)
    names = [f"p{seed}-{number}.png" for number in range(count)]
    for name, pixels in zip(names, pictures, strict=True):
        Image.fromarray(pixels).save(folder / name)
    if captions:
        rows = [
            f"{name},Some {first} and {second},20{10 + number % 8}-03-14\n"
            for number, (name, (first, second)) in enumerate(zip(names, parts, strict=True))
        ]
        (folder / "captions.csv").write_text("file,caption,date\n" + "".join(rows))
    return dict(zip(names, parts, strict=True))
