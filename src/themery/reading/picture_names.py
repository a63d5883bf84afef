"""Telling pictures by their names, which needs no optional package."""

import os
from collections.abc import Iterable
from pathlib import Path

from themery.core.advice import Advice, Message, Setting
from themery.reading.streams import suffix_of

_READ = ".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .gif .bmp .avif .ppm .pgm .pbm"
PICTURE_SUFFIXES = frozenset(_READ.split())


def is_picture(path: str) -> bool:
    return suffix_of(path) in PICTURE_SUFFIXES


def is_mostly_pictures(path: Path) -> bool:
    """Whether a file is a picture, or a folder has pictures and no more than their captions."""
    names = [name for _, _, found in os.walk(path) for name in found if name[0] != "."]
    pictures = sum(map(is_picture, names or [path.name]))
    return pictures > 0 and 2 * pictures + (pictures > 1) >= len(names)


def picture_advice(left_out: Iterable[str], n_read: int) -> str:
    """What to add to a message about files that were left out, if they are mostly the point."""
    if sum(map(is_picture, left_out)) < max(n_read, 1):
        return ""
    return Message(
        Advice("For the topics of the pictures, use {}.", Setting("model", "images", "ImageTopics"))
    )
