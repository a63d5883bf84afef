"""A large array as blocks of rows, each stored whole or patched, and each read by itself."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from safetensors.numpy import save

from themery.core.arrays import Array
from themery.core.deferred import Deferred
from themery.runtime import spill
from themery.store import packs
from themery.store.errors import damaged
from themery.store.packs import Pack, Piece, in_order
from themery.store.patches import compacted, difference, patched, restored

# An array's `dtype`, its `shape`, and the `rows` of a block.
Layout = dict[str, Any]

_WHOLE, _PATCH = "{}@{}", "{}+{}"
# An array is loaded into memory only if there is room for the copies that an edit makes.
_COPIES = 4


def layout_of(array: Any, rows: int | None = None) -> Layout:
    row_bytes = max(1, array.dtype.itemsize * math.prod(array.shape[1:]))
    rows = rows or max(1, packs.PIECE_BYTES // row_bytes)
    return {"dtype": array.dtype.name, "shape": list(array.shape), "rows": rows}


class StoredArray(Deferred):
    """An array in the packs of the revisions that wrote and patched it, oldest first.

    Attributes:
        below: If set, the values are ids, which must be from 0 up to this.
    """

    def __init__(self, name: str, layout: Layout, steps: Sequence[Pack]) -> None:
        self.dtype, self.shape = np.dtype(layout["dtype"]), tuple(layout["shape"])
        self.ndim, self.nbytes = len(self.shape), self.dtype.itemsize * math.prod(self.shape)
        self.rows: int = layout["rows"]
        self.below: int | None = None
        self._name, self._steps = name, steps
        super().__init__(np.append(np.arange(0, self.shape[0], self.rows), self.shape[0]))

    def piece(self, number: int) -> Array:
        whole, patch = _WHOLE.format(self._name, number), _PATCH.format(self._name, number)
        first = max(step for step, pack in enumerate(self._steps) if whole in pack)
        block = restored("block", self._steps[first].arrays(whole))
        for pack in self._steps[first + 1 :]:
            if patch in pack:
                block = patched(block, pack.arrays(patch))
        # Kernels check no bounds, so nothing out of range may get past this point.
        shape = (self.starts[number + 1] - self.starts[number], *self.shape[1:])
        fits = (block.dtype, block.shape) == (self.dtype, shape)
        if not fits or (
            self.below is not None and not 0 <= block.min() <= block.max() < self.below
        ):
            raise damaged(self._steps[first].path)
        return block

    def _load(self) -> Array:
        array = spill.zeros(self.shape, self.dtype, spill.spills(_COPIES * self.nbytes))

        def fill(number: int) -> None:
            array[self.starts[number] : self.starts[number + 1]] = self.piece(number)

        list(in_order(fill, range(len(self.starts) - 1)))
        return array


def block_change(
    name: str, number: int, block: Array, old: StoredArray | None, order: Array | None
) -> Piece | None:
    """The piece that makes this block from that of `old`; None if they are the same."""
    block = np.ascontiguousarray(block)
    if old is not None and number < len(old.starts) - 1:
        patch = difference(old.piece(number), block, order)
        if patch is not None:
            return (_PATCH.format(name, number), save(patch)) if patch else None
    return _WHOLE.format(name, number), save(compacted("block", block))
