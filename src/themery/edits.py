"""The edits that `Project.edit` takes."""

from typing import TYPE_CHECKING

from themery.steering.base import KINDS
from themery.steering.edits import *  # noqa: F403

if not TYPE_CHECKING:  # A type checker cannot read a computed list, and would hide the edits.
    __all__ = [kind.__name__ for kind in KINDS.values()]
    __all__.extend(["Edit", "from_json"])
