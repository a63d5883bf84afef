"""Where a picture's topics lie, and the words that would annotate it."""

import struct
from dataclasses import dataclass
from itertools import groupby

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.lazy_arrays import cell, held
from themery.core.model import TopicModel
from themery.images.appearance import patches_along
from themery.models.images.part import PicturesPart

_JPEG_FRAME = b"\xff\xc0\x00\x11\x08"


@dataclass(frozen=True)
class PatchTopics:
    """A picture, with its grid of patches.

    Attributes:
        picture: Its thumbnail, as a JPEG.
        runs: Each stretch of a row that is in one topic: the row, first column, length and topic.
    """

    picture: bytes
    rows: int
    columns: int
    runs: list[tuple[int, int, int, int]]
    annotation: list[str]


def picture_of(corpus: Corpus, row: int) -> bytes | None:
    documents = corpus.documents
    return None if held(documents, "pictures") is None else cell(documents, "pictures", row)


def patch_topics(model: TopicModel, corpus: Corpus, row: int, places: Array) -> PatchTopics | None:
    """`places` has the position of each patch's topic, or -1."""
    if (picture := picture_of(corpus, row)) is None:
        return None
    height, width = struct.unpack_from(">HH", picture, picture.index(_JPEG_FRAME) + 5)
    own = corpus.recipe["pictures"]
    along = patches_along(own["picture_size"], own["patch_size"])
    across, rest = divmod(len(places), along)
    rows, columns = (across, along) if width >= height else (along, across)
    runs = []
    for line, cells in enumerate([] if rest else places.reshape(rows, columns).tolist()):
        column = 0
        for place, run in groupby(cells):
            length = len(list(run))
            if place >= 0:
                runs.append((line, column, length, model.topic_ids[place]))
            column += length
    part = PicturesPart.of(model)
    words = part.annotations(model.weights_of(slice(row, row + 1)))[0] if part.has_captions else []
    return PatchTopics(picture, rows, columns, runs, words)
