"""A set of named arrays through many revisions, each of which stores only what changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from themery.core.arrays import Array
from themery.store.files import Arrays, Files
from themery.store.patches import difference, patched

# An array is stored whole again after this many patches, or once they outweigh it this many
# times. Both bound the work of opening a project, however long its history.
MOST_PATCHES = 50
MOST_PATCH_WEIGHT = 8


@dataclass(frozen=True)
class Chains:
    """Where each array is stored.

    Attributes:
        steps: For each array, the revision that holds it whole, then those that patch it.
        weights: For each patched array, the bytes of those patches.
        file: The file that this revision added, if it added one.
    """

    steps: dict[str, list[int]] = field(default_factory=dict)
    weights: dict[str, int] = field(default_factory=dict)
    file: str | None = None

    def read(self, files: Files, records: Mapping[int, Any], section: str) -> Arrays:
        """Build the arrays. `records[number][section]` is each earlier revision's `Chains`."""
        arrays: Arrays = {}
        for number in sorted(set().union(*self.steps.values())):
            stored = files.arrays(records[number][section]["file"])
            for name, steps in self.steps.items():
                if number == steps[0]:
                    arrays[name] = stored[name]
                elif number in steps:
                    prefix = f"{name}:"
                    keys = (key for key in stored if key.startswith(prefix))
                    patch = {key.removeprefix(prefix): stored[key] for key in keys}
                    arrays[name] = patched(arrays[name], patch)
        return arrays

    def extended(
        self, files: Files, number: int, old: Arrays, new: Arrays, orders: Mapping[str, Array]
    ) -> Self:
        """Write what revision `number` changes. `orders` realigns arrays whose topics moved."""
        stored: Arrays = {}
        steps, weights = {}, {}
        for name, array in new.items():
            patch = difference(old[name], array, orders.get(name)) if name in old else None
            chain = self.steps.get(name, [])
            weight = self.weights.get(name, 0) + sum(part.nbytes for part in (patch or {}).values())
            worn = len(chain) > MOST_PATCHES or weight > MOST_PATCH_WEIGHT * array.nbytes
            if patch is None or (patch and worn):
                stored[name] = array
                steps[name] = [number]
                continue
            stored |= {f"{name}:{key}": part for key, part in patch.items()}
            steps[name] = [*chain, number] if patch else chain
            if weight:
                weights[name] = weight
        return type(self)(steps, weights, files.add_arrays(stored) if stored else None)
