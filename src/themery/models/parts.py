"""Finds the classes of a stored model's parts, without loading the code that fits them."""

from collections.abc import Collection
from importlib import import_module
from pathlib import Path

from themery.core.parts import PART_CLASSES


def import_part_classes(keys: Collection[str]) -> None:
    """Import the models' `part.py` files, until each of these keys has its class."""
    for path in sorted(Path(__file__).parent.glob("*/part.py")):
        if all(key in PART_CLASSES for key in keys):
            return
        import_module(f"themery.models.{path.parent.name}.part")
