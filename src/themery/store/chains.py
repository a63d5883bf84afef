"""A set of named arrays through many revisions, each of which stores only what changed."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from themery.core.arrays import Array
from themery.runtime import spill
from themery.store.blocks import Layout, StoredArray, block_change, layout_of
from themery.store.files import Arrays, Files
from themery.store.packs import Pack, Piece, write_pack
from themery.store.patches import compacted, difference, entries_of, patched, restored
from themery.store.values import Values, is_large

# An array is stored whole again after this many patches, or once they outweigh it this many
# times. Both bound the work of opening a project, however long its history.
MOST_PATCHES = 50
MOST_PATCH_WEIGHT = 8
# A large array's patches are read at every commit, since no copy of it is kept to compare with.
MOST_BLOCK_PATCH_WEIGHT = 0.5


@dataclass(frozen=True)
class Chains:
    """Where each array is stored.

    Attributes:
        steps: For each array, the revision that holds it whole, then those that patch it.
        weights: For each patched array, the bytes of those patches.
        file: The file that this revision added for its small arrays, if it added one.
        layouts: For each large array, how it is cut into blocks.
        pack: The file that this revision added for those, if it added one.
    """

    steps: dict[str, list[int]] = field(default_factory=dict)
    weights: dict[str, int] = field(default_factory=dict)
    file: str | None = None
    layouts: dict[str, Layout] = field(default_factory=dict)
    pack: str | None = None

    def read(self, files: Files, records: Mapping[int, Any], section: str) -> Values:
        """Build the small arrays. `records[number][section]` is each earlier `Chains`."""
        arrays: Arrays = {}
        small = {name: steps for name, steps in self.steps.items() if name not in self.layouts}
        for number in sorted(set().union(*small.values())):
            stored = files.arrays(records[number][section]["file"])
            for name, steps in small.items():
                if number == steps[0]:
                    arrays[name] = restored(name, stored)
                elif number in steps:
                    arrays[name] = patched(arrays[name], entries_of(name, stored))
        return arrays | self.large(files, records, section)

    def large(self, files: Files, records: Mapping[int, Any], section: str) -> Values:
        """The large arrays, unread. Revisions that have the same one share it."""
        numbers = {number for name in self.layouts for number in self.steps[name]}
        packs = {number: Pack.held(files, records[number][section]["pack"]) for number in numbers}
        return {
            name: files.shared(
                (section, name, *self.steps[name]),
                partial(StoredArray, name, layout, [packs[number] for number in self.steps[name]]),
            )
            for name, layout in self.layouts.items()
        }

    def extended(
        self, files: Files, number: int, old: Values, new: Values, orders: Mapping[str, Array]
    ) -> Self:
        """Write what revision `number` changes. `orders` realigns arrays whose topics moved.

        A value that is the very one in `old` is taken to be unchanged.
        """
        same = {name for name in new if new[name] is old.get(name)}
        large = {name: new[name] for name in new if name not in same and is_large(name, new[name])}
        small = {name: new[name] for name in new if name not in same and name not in large}
        steps = {name: self.steps[name] for name in same}
        weights = {name: self.weights[name] for name in same & self.weights.keys()}
        layouts = {name: self.layouts[name] for name in same & self.layouts.keys()}
        stored: Arrays = {}
        for name, array in small.items():
            comparable = name in old and name not in self.layouts
            patch = difference(old[name], array, orders.get(name)) if comparable else None
            chain = self.steps.get(name, [])
            weight = self.weights.get(name, 0) + sum(part.nbytes for part in (patch or {}).values())
            worn = len(chain) > MOST_PATCHES or weight > MOST_PATCH_WEIGHT * array.nbytes
            if patch is None or (patch and worn):
                stored |= compacted(name, array)
                steps[name] = [number]
                continue
            stored |= {f"{name}:{key}": part for key, part in patch.items()}
            steps[name] = [*chain, number] if patch else chain
            if weight:
                weights[name] = weight

        bases = {name: old[name] for name in large if self._takes_patch(name, old, large[name])}
        for name, array in large.items():
            layouts[name] = layout_of(array, bases[name].rows if name in bases else None)
        pack, written = _write_blocks(files, large, layouts, bases, orders)
        for name in large:
            if name not in bases:
                steps[name] = [number]
            else:
                changed = written[name] or layouts[name] != self.layouts[name]
                steps[name] = [*self.steps[name], number] if changed else self.steps[name]
                weights[name] = self.weights.get(name, 0) + written[name]
        return type(self)(
            steps, weights, files.add_arrays(stored) if stored else None, layouts, pack
        )

    def _takes_patch(self, name: str, old: Values, array: Any) -> bool:
        return (
            name in self.layouts
            and (old[name].dtype, old[name].ndim) == (array.dtype, array.ndim)
            and len(self.steps[name]) <= MOST_PATCHES
            and self.weights.get(name, 0) <= MOST_BLOCK_PATCH_WEIGHT * array.nbytes
        )


def _write_blocks(
    files: Files,
    arrays: Values,
    layouts: Mapping[str, Layout],
    bases: Mapping[str, StoredArray],
    orders: Mapping[str, Array],
) -> tuple[str | None, Counter[str]]:
    """One pack with every block that differs from its base, and the bytes of each array in it."""
    sizes: list[tuple[str, int]] = []

    def blocks() -> Iterator[tuple[str, int]]:
        for name, array in arrays.items():
            yield from ((name, n) for n in range(-(-len(array) // layouts[name]["rows"])))

    def change(block: tuple[str, int]) -> Piece | None:
        (name, number), rows = block, layouts[block[0]]["rows"]
        values = arrays[name][number * rows : (number + 1) * rows]
        if piece := block_change(name, number, values, bases.get(name), orders.get(name)):
            sizes.append((name, len(piece[1])))
        spill.release(values)
        return piece

    pack, written = write_pack(files, change, blocks()) if arrays else None, Counter[str]()
    for name, size in sizes:
        written[name] += size
    return pack, written
