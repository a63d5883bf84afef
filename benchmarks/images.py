"""[Topics of pictures](models/pictures.md): how well they caption new pictures, and how fast they
are.

A scene is a grid of scikit-learn's handwritten digits, of three kinds, captioned with those kinds.
Forty topics are fitted to 600 scenes, with one seed. The 300 held-out scenes are made of digits
that none of those has. Shuffled captions, and always giving the commonest words, show what chance
scores.

Speed is of 200 JPEG files of 640 by 480 pixels, with 20 topics. The usual pipeline is
scikit-image's `hog` and `rgb2lab` on both cores, `MiniBatchKMeans`, and ten passes of
`LatentDirichletAllocation`, timed once. Themery's fit runs until it has converged. Both use the
same sizes of picture, patch and codebook, and the quality of their topics is not compared.

The parts, for `--only`, are `annotation` and `speed`.
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images

import themery
from benchmarks.harness import Bench, Table, timed

FITTED, HELD_OUT, DIGITS_A_SCENE, TOPICS = 600, 300, 3, 40
# Tiles along a side, and the settings that are tried on such scenes.
SCENES = [(2, {}), (2, {"picture_size": 32}), (4, {})]
PHOTOS, PHOTO_TOPICS, PEER_SWEEPS = 200, 20, 10


def scenes(digits, labels, count, side, rng):
    """Grids of handwritten digits of three kinds, each captioned with its kinds."""
    pictures, captions = [], []
    for _ in range(count):
        kinds = rng.choice(10, DIGITS_A_SCENE, replace=False)
        placed = rng.permutation(np.resize(kinds, side * side))
        tiles = np.array([digits[rng.choice(np.flatnonzero(labels == kind))] for kind in placed])
        grid = tiles.reshape(side, side, 8, 8).swapaxes(1, 2).reshape(8 * side, 8 * side)
        pictures.append((255 - grid * 255 / 16).astype(np.uint8))
        captions.append([str(kind) for kind in kinds])
    return pictures, captions


def split_scenes(side, fitted=FITTED, held_out=HELD_OUT):
    """Scenes to fit, and others made only of digits that no fitted scene has."""
    digits, rng = load_digits(), np.random.default_rng(0)
    first, rest = slice(1200), slice(1200, None)
    return [
        scenes(digits.images[part], digits.target[part], count, side, rng)
        for part, count in ((first, fitted), (rest, held_out))
    ]


def precision(answers, captions):
    return float(np.mean([np.isin(a, c).mean() for a, c in zip(answers, captions, strict=True)]))


def annotation():
    title = "The share of a held-out scene's three best words that are right"
    table = Table(title, ["Scenes", "Settings", "Themery", "Shuffled captions", "Commonest words"])
    for side, settings in SCENES:
        (pictures, captions), (unseen, truth) = split_scenes(side)
        shuffled = [captions[row] for row in np.random.default_rng(1).permutation(FITTED)]
        corpus = themery.read_pictures(pictures, **settings)
        models = (themery.ImageTopics(TOPICS).fit(corpus, given) for given in (captions, shuffled))
        scores = [precision(model.annotate(unseen, DIGITS_A_SCENE), truth) for model in models]
        counts = Counter(word for caption in captions for word in caption)
        commonest = [word for word, _ in counts.most_common(DIGITS_A_SCENE)]
        named = ", ".join(f"`{name}={value}`" for name, value in settings.items()) or "default"
        table.row(f"{side} by {side}", named, *scores, precision([commonest] * HELD_OUT, truth))


def write_photos(folder):
    """JPEG files of 640 by 480 pixels, each a turned crop of a photograph."""
    photos, rng = load_sample_images().images, np.random.default_rng(0)
    for number in range(PHOTOS):
        photo = Image.fromarray(photos[number % 2]).rotate(rng.uniform(-20, 20))
        left, top = int(rng.integers(40, 260)), int(rng.integers(40, 160))
        crop = photo.crop((left, top, left + 320, top + 240)).resize((640, 480))
        crop.save(folder / f"{number}.jpg", quality=90)
    return sorted(folder.iterdir())


def peer_patches(path):
    """The same patches by scikit-image: 4 by 4 cells of 8 directions, and the mean Lab colour."""
    from skimage import color, feature, io, transform

    lab = color.rgb2lab(transform.resize(io.imread(path), (192, 256)))
    blocks = feature.hog(lab[..., 0], 8, (4, 4), (4, 4), "L2", feature_vector=False)[::2, ::2]
    windows = np.lib.stride_tricks.sliding_window_view(lab, (16, 16), axis=(0, 1))[::8, ::8]
    colours = windows.mean(axis=(3, 4)).reshape(-1, 3) / 50
    return np.hstack([blocks.reshape(len(colours), -1), colours]).astype(np.float32)


def peer_read(paths, codebook=None):
    from joblib import Parallel, delayed
    from sklearn.cluster import MiniBatchKMeans

    patches = Parallel(-1)(map(delayed(peer_patches), paths))
    if codebook is None:
        sample = np.random.default_rng(0).permutation(np.vstack(patches))[:50_000]
        codebook = MiniBatchKMeans(500, random_state=0).fit(sample)
    words = codebook.predict(np.vstack(patches)).reshape(len(paths), -1)
    return np.array([np.bincount(row, minlength=500) for row in words]), codebook


def speed(bench):
    from sklearn.decomposition import LatentDirichletAllocation

    with tempfile.TemporaryDirectory() as folder:
        paths = write_photos(Path(folder))
        captions = [["temple"] if int(path.stem) % 2 == 0 else ["flower"] for path in paths]
        for given in (None, captions[:4]):  # Load the kernels, and start the peer's processes.
            themery.ImageTopics(2, max_sweeps=10).fit(paths[:4], given)
        peer_read(paths[:4])

        images = themery.ImageTopics(PHOTO_TOPICS)
        reading, corpus = bench.time(lambda: images.read(paths))
        captioned, _ = bench.time(lambda: images.fit(corpus, captions))
        fitting, _ = bench.time(lambda: images.fit(corpus))
        applying, _ = bench.time(lambda: images.transform(paths))
        lda = LatentDirichletAllocation(PHOTO_TOPICS, max_iter=PEER_SWEEPS, random_state=0)
        peer_reading, (counts, codebook) = timed(lambda: peer_read(paths))
        peer_fitting, _ = timed(lambda: lda.fit(counts))
        peer_applying, _ = timed(lambda: lda.transform(peer_read(paths, codebook)[0]))
    table = Table("Pictures a second", ["Step", "Themery", "The usual pipeline", "Times faster"])
    for step, ours, theirs in (
        ("Files to visual words, learning them", reading, peer_reading),
        ("Files to topics", reading + fitting, peer_reading + peer_fitting),
        ("Files to topics, with captions", reading + captioned, None),
        ("New files to their topics", applying, peer_applying),
    ):
        table.row(step, PHOTOS / ours, theirs and PHOTOS / theirs, theirs and theirs / ours)


def run(bench: Bench) -> None:
    for part in bench.chosen("annotation", "speed"):
        annotation() if part == "annotation" else speed(bench)
