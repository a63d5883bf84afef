"""A project's history, in words."""

import os
from pathlib import Path
from typing import Any

from themery.store import Revision


def paths_in(source: Any) -> list[Path]:
    """The files or folders that a source names; none when it holds the documents themselves."""
    items = source if isinstance(source, list | tuple) else [source]
    # Unlike Path.exists, this is false for text that no path could be.
    if all(isinstance(item, str | os.PathLike) and os.path.exists(item) for item in items):  # noqa: PTH110
        return list(map(Path, items))
    return []


def described(revision: Revision) -> str:
    """What was done, in a line."""
    action = revision.action
    text = action.get("text") or str(action.get("action", "change")).capitalize()
    names = ", ".join(Path(source["path"]).name for source in action.get("inputs", ())[:3])
    return f"{text} ({names})" if names else text


def described_with_names(revision: Revision) -> str:
    """`described`, with the name that each of its topics had at the time."""
    return str(revision.action.get("named") or described(revision))
