"""A set of named arrays through many revisions, each of which stores only what changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from themery.core.arrays import Array
from themery.core.sizes import SIZES
from themery.store.blocks import Layout, StoredArray, layout_of, write_blocks
from themery.store.files import Arrays, Files
from themery.store.packs import Pack
from themery.store.patches import compacted, difference, entries_of, patched, restored
from themery.store.values import Values, is_large

# An array is stored whole again once its patches outweigh it this many times.
MOST_PATCH_WEIGHT = 8
# A large array's patches are read at every commit, since no copy of it is kept to compare with.
MOST_BLOCK_PATCH_WEIGHT = 1


@dataclass(frozen=True)
class Deltas:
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
        """Build the small arrays. `records[number][section]` is each earlier `Deltas`."""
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
        plain = self._with_small(files, number, old, small, orders)
        blocked = self._with_large(files, number, old, large, orders)

        def merged(table: str) -> dict[str, Any]:
            kept = {name: value for name, value in getattr(self, table).items() if name in same}
            return {**kept, **getattr(plain, table), **getattr(blocked, table)}

        return type(self)(
            merged("steps"), merged("weights"), plain.file, merged("layouts"), blocked.pack
        )

    def _with_small(
        self, files: Files, number: int, old: Values, new: Arrays, orders: Mapping[str, Array]
    ) -> "Deltas":
        stored: Arrays = {}
        steps, weights = {}, {}
        for name, array in new.items():
            comparable = name in old and name not in self.layouts
            patch = difference(old[name], array, orders.get(name)) if comparable else None
            chain = self.steps.get(name, [])
            weight = self.weights.get(name, 0) + sum(part.nbytes for part in (patch or {}).values())
            worn = len(chain) > SIZES.max_patches or weight > MOST_PATCH_WEIGHT * array.nbytes
            if patch is None or (patch and worn):
                stored |= compacted(name, array)
                steps[name] = [number]
                continue
            stored |= {f"{name}:{key}": part for key, part in patch.items()}
            steps[name] = [*chain, number] if patch else chain
            if weight:
                weights[name] = weight
        return Deltas(steps, weights, files.add_arrays(stored) if stored else None)

    def _with_large(
        self, files: Files, number: int, old: Values, new: Values, orders: Mapping[str, Array]
    ) -> "Deltas":
        bases = {name: old[name] for name in new if self._takes_patch(name, old, new[name])}
        layouts = {name: layout_of(array, bases.get(name)) for name, array in new.items()}
        pack, patched_bytes = write_blocks(files, new, layouts, bases, orders)
        steps, weights = {name: [number] for name in new}, {}
        for name in bases:
            changed = name in patched_bytes or layouts[name] != self.layouts[name]
            steps[name] = [*self.steps[name], number] if changed else self.steps[name]
            weights[name] = self.weights.get(name, 0) + patched_bytes.get(name, 0)
        return Deltas(steps, weights, None, layouts, pack)

    def _takes_patch(self, name: str, old: Values, array: Any) -> bool:
        return (
            name in self.layouts
            and (old[name].dtype, old[name].ndim) == (array.dtype, array.ndim)
            and len(self.steps[name]) <= SIZES.max_patches
            and self.weights.get(name, 0) <= MOST_BLOCK_PATCH_WEIGHT * array.nbytes
        )
