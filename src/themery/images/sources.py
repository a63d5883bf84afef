"""Finding the pictures of folders, lists and arrays, and the files that lie beside them."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from themery.core.errors import InputError
from themery.core.messages import counted, listed
from themery.images.pixels import Picture, is_image
from themery.reading import limits
from themery.reading.folders import is_project, natural_order, walk
from themery.reading.formats import TABLE_SUFFIXES
from themery.reading.ledger import File
from themery.reading.own_files import WRITTEN_BY_THEMERY, is_chart, left_out_note
from themery.reading.picture_names import is_picture
from themery.reading.streams import suffix_of
from themery.reading.table import encodable

_CAPTION_SUFFIXES = (".txt", ".caption")
_WHAT_IS_TAKEN = "Give a folder of pictures, or a list of paths, arrays or Pillow images."


@dataclass
class Found:
    """The pictures of a source.

    Attributes:
        ids: A distinct name for each picture; None when they have only their positions.
        folders: The subfolder of each picture, where it has one.
        caption_files: The text file that has each picture's name, where there is one.
        given_tables, nearby_tables: The tables that were named, and those found in a folder.
    """

    pictures: list[Picture] = field(default_factory=list)
    ids: list[str] | None = None
    folders: list[str | None] = field(default_factory=list)
    caption_files: list[Path | None] = field(default_factory=list)
    given_tables: list[Path] = field(default_factory=list)
    nearby_tables: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: list[File] = field(default_factory=list)

    def add(self, name: str, source: Any, folder: str = "", caption: Path | None = None) -> None:
        self.pictures.append(Picture(repr(name) if self.ids is not None else name, source))
        if self.ids is not None:
            self.ids.append(encodable(name))
        self.folders.append(encodable(folder) or None)
        self.caption_files.append(caption)


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _path(item: Any) -> Path:
    path = Path(os.path.expanduser(item))  # noqa: PTH111 - pathlib's raises for a name like ~$a.png
    if not os.path.exists(path):  # noqa: PTH110 - pathlib's raises for an overlong name
        raise InputError(f"There is no picture or folder {listed([str(item)])}. {_WHAT_IS_TAKEN}")
    return path


def find_pictures(source: Any) -> Found:
    """The pictures of a folder, of a list, of an array of them, or of a dict of them by name."""
    if _is_path(source) or is_image(source) or _is_one_array(source):
        source = [source]
    if isinstance(source, bytes) or not isinstance(source, Iterable) or hasattr(source, "columns"):
        raise InputError(f"Cannot read a {type(source).__name__} as pictures. {_WHAT_IS_TAKEN}")
    names = list(map(str, source)) if isinstance(source, Mapping) else None
    items = list(source.values() if isinstance(source, Mapping) else source)
    limits.FILES.check(len(items), "The input")
    if names is None and all(map(_is_path, items)):
        found = _of_paths(list(map(_path, items)))
    else:
        found = Found(ids=None if names is None else [])
        for position, item in enumerate(items):
            found.add(names[position] if names else f"Picture {position:,}", _in_hand(item))
    if not found.pictures:
        raise InputError(" ".join(["There are no pictures.", *found.notes, _WHAT_IS_TAKEN]))
    if repeated := [name for name, count in Counter(found.ids).items() if count > 1]:
        raise InputError(f"These pictures are given more than once: {listed(repeated)}.")
    return found


def _is_one_array(source: Any) -> bool:
    """Three axes are one picture if the last is its channels, and else many grey ones."""
    if not isinstance(source, np.ndarray) or source.dtype.kind not in "biuf":
        return False
    if source.ndim < 3:
        raise InputError(
            "An array of two axes could be one picture, or one in each row. Put a single picture "
            "in a list, and give several as pictures by rows by columns."
        )
    return source.ndim == 3 and source.shape[2] <= 4


def _in_hand(item: Any) -> Any:
    if _is_path(item):
        return _path(item)
    try:
        return item if is_image(item) else np.asarray(item)
    except ValueError:
        raise InputError(f"The rows of a picture differ in length. {_WHAT_IS_TAKEN}") from None


def _of_paths(paths: list[Path]) -> Found:
    found = Found(ids=[])
    tables = [path for path in paths if path.is_file() and _may_be_table(path.name)]
    found.given_tables, named = tables, set(tables)
    paths = [path for path in paths if path not in named]
    for path in paths:
        if path.is_dir():
            _add_folder(found, path, f"{path.as_posix()}/" * (len(paths) > 1))
        elif suffix_of(path.name) == ".zip":
            raise InputError(f"{str(path)!r} is a zip file. Unpack it, and give the folder.")
        else:
            endings = (case(end) for end in _CAPTION_SUFFIXES for case in (str.lower, str.upper))
            beside = (path.with_name(stem + end) for end in endings for stem in _stems(path.name))
            found.add(path.as_posix(), path, "", next(filter(os.path.isfile, beside), None))
    return found


def _may_be_table(name: str) -> bool:
    return suffix_of(name) in (*TABLE_SUFFIXES, ".txt")


def _stems(name: str) -> tuple[str, str]:
    """The caption of a.jpg is in a.jpg.txt, or else in a.txt."""
    return name, name.rpartition(".")[0] or name


def _add_folder(found: Found, folder: Path, prefix: str) -> None:
    subject, files = repr(str(folder)), {}
    if is_project(folder):
        raise InputError(f"{subject} is a Themery project. Give the pictures themselves.")
    for name, entry in walk(folder, ""):
        files[name] = entry
        limits.FILES.check(len(files), subject)
    names = sorted(files, key=natural_order)
    if charts := [name for name in names if is_chart(name, files)]:
        found.notes.append(left_out_note(charts, subject))
        found.left_out += [File(prefix + name, failure=WRITTEN_BY_THEMERY) for name in charts]
        names = [name for name in names if not is_chart(name, files)]
    plain = [name for name in names if files[name].is_file()]
    by_key, used = {name.casefold(): name for name in plain}, set()
    for name in filter(is_picture, plain):
        keys = (stem.casefold() + end for end in _CAPTION_SUFFIXES for stem in _stems(name))
        caption = next((by_key[key] for key in keys if key in by_key), None)
        used |= {name, caption}
        within = (prefix + name).rpartition("/")[0]
        found.add(prefix + name, folder / name, within, folder / caption if caption else None)
        found.pictures[-1] = replace(found.pictures[-1], in_folder=True)
    for name in plain:
        stem = _stems(name.rpartition("/")[2])[1].casefold()
        if suffix_of(name) in TABLE_SUFFIXES or (suffix_of(name), stem) == (".txt", "captions"):
            used.add(name)
            found.nearby_tables.append(folder / name)
    if others := [name for name in names if name not in used]:
        reason = "It is neither a picture that Themery reads, nor a caption."
        found.left_out += [File(prefix + name, failure=reason) for name in others]
        has_heic = any(suffix_of(name) == ".heic" for name in others)
        advice = " Save HEIC pictures as JPEG." if has_heic else ""
        count = counted(len(others), "file")
        found.notes.append(
            f"Left out {count} of other kinds in {subject}: {listed(others)}.{advice}"
        )
