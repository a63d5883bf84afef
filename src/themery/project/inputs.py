"""The files that a project was read from, so that no result is written over them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from themery.core.errors import SettingError


def describe_inputs(paths: Iterable[Path]) -> list[dict[str, Any]]:
    """JSON values for the `inputs` of a history entry."""
    existing = [path.resolve() for path in paths if path.exists()]
    return [{"path": str(path), "bytes": path.stat().st_size} for path in existing]


def refuse_input(output: Path, inputs: Iterable[dict[str, Any]], read_at: float) -> None:
    """Refuse to replace one of the inputs, which were read at this POSIX time."""
    if not output.is_file():
        return
    status = output.stat()
    for described in inputs:
        source = Path(described["path"])
        if source.is_dir():  # A file that came later is not an input, but an earlier result.
            is_input = output.resolve().is_relative_to(source) and status.st_mtime <= read_at
        else:
            moved = (output.name, status.st_size) == (source.name, described["bytes"])
            is_input = moved or (source.exists() and output.samefile(source))
        if is_input:
            raise SettingError(f"{output} is an input, and would be lost. Choose another name.")
