"""What a Gibbs fit will hold, worked out before it starts, and so where it keeps its arrays."""

import os
import shutil
from typing import NamedTuple

from themery.core import mmap
from themery.core.errors import LimitError
from themery.core.memory import BUDGET_VARIABLE, require_memory
from themery.kernels.simd import padded

# Past this, tokens go to files even if they would fit. While there is memory to spare the system
# keeps the files in it, and so they cost little time; when there is none, it can take it back.
_ROOMY_TOKENS = 2**30
# Up to this, the pages that sweeps visit are held all the same. Finding them again in every sweep
# takes nearly 2 ns a token.
_HELD_TOKENS = 2.5 * 2**30


class Placement(NamedTuple):
    """Which arrays live in memory-mapped files. It never changes a result."""

    tokens_on_disk: bool = False
    documents_on_disk: bool = False
    held_between_sweeps: bool = False


IN_MEMORY = Placement()


class Footprint(NamedTuple):
    """Bytes, beside the corpus's own.

    Attributes:
        fixed: The tables of words by topics, and a few numbers for each document.
        documents: The larger of the documents' counts and their final proportions.
        tokens: The grid, and the copies of the assignments.
    """

    fixed: int
    documents: int
    tokens: int

    @classmethod
    def of(
        cls,
        n_tokens: int,
        n_documents: int,
        n_edges: int,
        n_topics: int,
        n_chains: int = 1,
        routed: bool = False,
        grid: bool = True,
    ) -> "Footprint":
        """With `routed`, a token has a route as well. A cluster's client holds no `grid`."""
        # A word, a group, a position and a batch size.
        position = 8 if n_tokens > 2**32 else 4
        per_token = 9 + position if grid else 0
        # The assignments: each chain's own, and two copies while a checkpoint is replaced.
        per_token += (4 if routed else 2) * (2 + n_chains)
        fixed = (24 + 4 * n_chains) * n_edges * padded(n_topics) + 64 * n_documents
        return cls(fixed, 4 * n_documents * padded(n_topics), per_token * n_tokens)

    def placement(self, allowance: float = float("inf")) -> Placement:
        """The way that fits, or a `LimitError`. `allowance` is a further limit on memory."""
        require_memory(self.fixed, "This fit", "Ask for fewer topics or words.")

        def too_much(needed: int) -> bool:
            return needed > allowance or mmap.spills(needed)

        if not too_much(sum(self)):
            roomy = self.tokens > _ROOMY_TOKENS and not os.environ.get(BUDGET_VARIABLE)
            if roomy and self.tokens + self.documents < _free_disk() / 2:
                return Placement(True, held_between_sweeps=self.tokens <= _HELD_TOKENS)
            return IN_MEMORY
        placement = Placement(True, too_much(self.fixed + self.documents))
        if (needed := self.tokens + self.documents) > (free := _free_disk()):
            raise LimitError(
                f"This fit is too large for memory, and needs {needed / 2**30:,.1f} GB of "
                f"temporary files, but {str(mmap.folder())!r} has {free / 2**30:,.1f} GB free. "
                f"Free some space, or set {mmap.FOLDER_VARIABLE} to a folder on another disk."
            )
        return placement


def _free_disk() -> int:
    with mmap.disk_errors():
        return shutil.disk_usage(mmap.folder()).free
