"""An array as the cells that are not zero, or as those whose bits changed since a version of it."""

import math
import zlib

import numpy as np

from themery.core.arrays import Array
from themery.store.files import Arrays

_GAP = np.dtype("<u4")
# With more of its cells filled, a table would be little smaller, and slower to read.
_SPARSE_UP_TO = 0.8


def _aligned(old: Array, shape: tuple[int, ...], order: Array | None) -> Array:
    """`old` laid out in the new shape, with zeros in the places that are new.

    `order` is an axis number followed by, for each place on that axis, its old place or -1.
    """
    if order is not None:
        axis = int(order[0])
        places = order[1:]
        old = old.take(places, axis)
        np.moveaxis(old, axis, 0)[places < 0] = 0
    if old.shape == shape:
        return old
    resized = np.zeros(shape, old.dtype)
    overlap = tuple(map(slice, map(min, old.shape, shape)))
    resized[overlap] = old[overlap]
    return resized


def _bits(array: Array) -> Array:
    """Compared as numbers, NaN would differ from itself and -0.0 would pass for 0.0."""
    return array.reshape(-1).view(f"u{array.itemsize}")


def compacted(name: str, array: Array) -> Arrays:
    """The entries that store an array whole: a table with many zeros has only its other cells."""
    if array.dtype.kind != "f" or array.ndim != 2 or array.nbytes < 1024:
        return {name: array}
    present = _bits(array) != 0
    if np.count_nonzero(present) > _SPARSE_UP_TO * array.size:
        return {name: array}
    return {
        f"{name}:shape": np.array(array.shape, np.int64),
        f"{name}:present": np.packbits(present),
        f"{name}:values": array.reshape(-1).compress(present),
    }


def entries_of(name: str, stored: Arrays) -> Arrays:
    prefix = f"{name}:"
    return {key.removeprefix(prefix): stored[key] for key in stored if key.startswith(prefix)}


def restored(name: str, stored: Arrays) -> Array:
    """The array that `compacted` was given."""
    if name in stored:
        return stored[name]
    entries = entries_of(name, stored)
    shape = entries["shape"].tolist()
    array = np.zeros(math.prod(shape), entries["values"].dtype)
    array[np.flatnonzero(np.unpackbits(entries["present"]).view(bool))] = entries["values"]
    return array.reshape(shape)


def difference(old: Array, new: Array, order: Array | None = None) -> Arrays | None:
    """What `patched` needs to make `new` from `old`.

    Empty when they are the same, and None when `new` is better stored whole.
    """
    if (old.dtype, old.ndim) != (new.dtype, new.ndim) or new.size > np.iinfo(_GAP).max:
        return None
    changed = _bits(_aligned(old, new.shape, order)) != _bits(new)
    count = np.count_nonzero(changed)
    if count == 0 and order is None and old.shape == new.shape:
        return {}
    if count > new.size / 3 or new.nbytes < 1024:
        return None
    cells = np.flatnonzero(changed)
    # Gaps between changed cells are small, and within a changed row all 1, so they pack well.
    gaps = zlib.compress(np.diff(cells, prepend=0).astype(_GAP).tobytes(), 1)
    patch: Arrays = {
        "shape": np.array(new.shape, np.int64),
        "gaps": np.frombuffer(gaps, np.uint8),
        "values": new.reshape(-1)[cells],
    }
    return patch if order is None else patch | {"order": order}


def patched(old: Array, patch: Arrays) -> Array:
    """The next version of `old`, which is overwritten where that saves a copy."""
    new = np.asarray(_aligned(old, tuple(patch["shape"].tolist()), patch.get("order")), order="C")
    gaps = np.frombuffer(zlib.decompress(patch["gaps"].data), _GAP)
    new.reshape(-1)[np.cumsum(gaps, dtype=np.int64)] = patch["values"]
    return new
