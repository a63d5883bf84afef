"""A large array as blocks of rows, each stored whole or patched, and each read by itself."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from safetensors.numpy import save

from themery.core import mmap
from themery.core.arrays import Array
from themery.core.lazy_arrays import Inserted
from themery.core.sizes import SIZES
from themery.store.files import Files
from themery.store.packs import Pack, ParallelDecoding, Piece, write_pack
from themery.store.patches import compacted, difference, patched, restored

# An array's `dtype`, its `shape`, and the `rows` of a block. Once values have been inserted, the
# blocks differ in length, and it has their `starts` too.
Layout = dict[str, Any]

_WHOLE, _PATCH, _INSERTION = "{}@{}", "{}+{}", "{}^{}"
# An array is loaded into memory only if there is room for the copies that an edit makes.
_COPIES = 4


def layout_of(array: Any, base: "StoredArray | None") -> Layout:
    """An array that is patched keeps its blocks, even if its rows have grown."""
    row_bytes = max(1, array.dtype.itemsize * math.prod(array.shape[1:]))
    rows = max(1, SIZES.pack_piece_bytes // row_bytes) if base is None else base.rows
    layout = {"dtype": array.dtype.name, "shape": list(array.shape), "rows": rows}
    if _is_inserted_in(array, base):
        layout["starts"] = array.starts.tolist()
    elif base is not None and base.is_uneven and len(array) == len(base):
        layout["starts"] = base.starts.tolist()
    return layout


def _is_inserted_in(array: Any, base: "StoredArray | None") -> bool:
    return isinstance(array, Inserted) and array.base is base


def _starts(layout: Layout) -> Array:
    if "starts" in layout:
        return np.array(layout["starts"], np.int64)
    return np.append(np.arange(0, layout["shape"][0], layout["rows"]), layout["shape"][0])


class StoredArray(ParallelDecoding):
    """An array in the packs of the revisions that wrote and patched it, oldest first.

    Attributes:
        below: If set, the values are ids, which must be from 0 up to this.
    """

    def __init__(self, name: str, layout: Layout, steps: Sequence[Pack]) -> None:
        self.dtype = np.dtype(layout["dtype"])
        self.shape = tuple(layout["shape"])
        self.ndim, self.nbytes = len(self.shape), self.dtype.itemsize * math.prod(self.shape)
        self.rows: int = layout["rows"]
        self.below: int | None = None
        self._name, self._steps = name, steps
        self.is_uneven = "starts" in layout
        super().__init__(_starts(layout))

    def piece(self, number: int) -> Array:
        whole, patch = _WHOLE.format(self._name, number), _PATCH.format(self._name, number)
        first = max(step for step, pack in enumerate(self._steps) if whole in pack)
        block = restored("block", self._steps[first].arrays(whole))
        for pack in self._steps[first + 1 :]:
            if patch in pack:
                block = patched(block, pack.arrays(patch))
            elif (insertion := _INSERTION.format(self._name, number)) in pack:
                added = pack.arrays(insertion)
                block = np.insert(block, added["places"], added["values"])
        # Kernels check no bounds, so nothing out of range may get past this point.
        shape = (self.starts[number + 1] - self.starts[number], *self.shape[1:])
        fits = (block.dtype, block.shape) == (self.dtype, shape)
        if not fits or (
            self.below is not None and not 0 <= block.min() <= block.max() < self.below
        ):
            raise self._steps[first].files.damaged(self._steps[first].name)
        return block

    def stored_piece(self, number: int) -> Array:
        """`piece`, from memory if the array is there and cannot have been changed."""
        if self.loaded is None or self.loaded.flags.writeable:
            return self.piece(number)
        return np.asarray(self.loaded[self.starts[number] : self.starts[number + 1]])

    def _load(self) -> Array:
        array = mmap.zeros(self.shape, self.dtype, mmap.spills(_COPIES * self.nbytes))

        def fill(number: int) -> None:
            array[self.starts[number] : self.starts[number + 1]] = self.piece(number)

        list(self._each(fill, range(len(self.starts) - 1)))
        # Every edit changes these, and must be able to compare with them and not read them again.
        array.flags.writeable = self._name != "parts/assignments/topics"
        return array


def write_blocks(
    files: Files,
    arrays: Mapping[str, Any],
    layouts: Mapping[str, Layout],
    bases: Mapping[str, StoredArray],
    orders: Mapping[str, Array],
) -> tuple[str | None, dict[str, int]]:
    """One pack with every block that differs from its base's.

    Returns its name and, for each array that has a block in it, the bytes of its patches.
    """
    sizes: dict[str, list[int]] = {name: [] for name in arrays}
    starts = {name: _starts(layouts[name]) for name in arrays}

    def insertion(name: str, number: int) -> Piece | None:
        places, values = arrays[name].insertions(number)
        if not len(places):
            return None
        content = save({"places": places, "values": values})
        sizes[name].append(len(content))
        return _INSERTION.format(name, number), content

    def change(place: tuple[str, int]) -> Piece | None:
        (name, number) = place
        is_old = name in bases and number < len(bases[name].starts) - 1
        if is_old and _is_inserted_in(arrays[name], bases[name]):
            return insertion(name, number)
        patch = None
        given = arrays[name][int(starts[name][number]) : int(starts[name][number + 1])]
        block = np.ascontiguousarray(given)
        if is_old:
            patch = difference(bases[name].stored_piece(number), block, orders.get(name))
        piece = None
        if patch is None:
            piece = _WHOLE.format(name, number), save(compacted("block", block))
            sizes[name].append(0)
        elif patch:
            piece = _PATCH.format(name, number), save(patch)
            sizes[name].append(len(piece[1]))
        mmap.release(given)
        return piece

    places = [(name, number) for name in arrays for number in range(len(starts[name]) - 1)]
    pack = write_pack(files, change, places) if arrays else None
    return pack, {name: sum(each) for name, each in sizes.items() if each}
