"""Telling pictures by their names, which needs no optional package."""

import os
from collections.abc import Iterable
from pathlib import Path

from themery.core.advice import Advice, Message, Setting
from themery.reading.formats import DOCUMENT_SUFFIXES
from themery.reading.streams import suffix_of

_READ = ".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .gif .bmp .avif .ppm .pgm .pbm"
PICTURE_SUFFIXES = frozenset(_READ.split())
_ABOUT_PICTURES = ("captions", "readme", "license", "licence", "citation")


def is_picture(path: str) -> bool:
    return suffix_of(path) in PICTURE_SUFFIXES


def is_mostly_pictures(path: Path) -> bool:
    """Whether a folder has several pictures, and no text but their captions."""
    names = [name.casefold() for _, _, found in os.walk(path) for name in found if name[0] != "."]
    pictures = list(filter(is_picture, names))
    stems = {*pictures, *(name.rpartition(".")[0] for name in pictures), *_ABOUT_PICTURES}
    documents = [name for name in names if suffix_of(name) in DOCUMENT_SUFFIXES]
    n_documents = sum(name.rpartition(".")[0] not in stems for name in documents)
    return len(pictures) > 1 and n_documents <= 1 and 2 * len(pictures) + 1 >= len(names)


def picture_advice(left_out: Iterable[str], n_read: int) -> str:
    """What to add to a message about files that were left out, if they are mostly the point."""
    if sum(map(is_picture, left_out)) < max(n_read, 1):
        return ""
    return Message(
        Advice("For the topics of the pictures, use {}.", Setting("model", "images", "ImageTopics"))
    )
