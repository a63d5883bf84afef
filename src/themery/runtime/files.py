"""Files that appear whole or not at all.

The rule for a result's file: unless told to, replace only an earlier copy of that result.
"""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from themery.core.advice import Advice, Setting
from themery.core.errors import ProjectError

PARTIAL = ".partial"


@contextmanager
def file_errors_explained(verb: str, path: Path) -> Iterator[None]:
    """Turn a full disk, a missing folder or a refused permission into a message."""
    try:
        yield
    except OSError as error:
        message = f"Cannot {verb} {path}: {error.strerror or error}."
        if isinstance(error, PermissionError) and os.name == "nt":
            message += " If another program, such as Excel, has it open, close it there."
        raise ProjectError(message) from error


@contextmanager
def draft_in(folder: Path, mode: int = 0o666) -> Iterator[Path]:
    """An empty file, which is deleted unless it has been published."""
    draft = folder / f".{secrets.token_hex(8)}{PARTIAL}"
    try:
        draft.touch(mode, exist_ok=False)
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def set_mode(path: Path, mode: int) -> None:
    """Set a file's permissions, unless its drive decides them, as SMB shares and FAT do."""
    with suppress(OSError):
        path.chmod(mode)


def check_writable(folder: Path) -> None:
    """Try what saving in this folder will need, before long work. The folder need not exist."""
    with file_errors_explained("write to", folder), ExitStack() as stack:
        tried = folder.absolute()
        if not tried.exists():
            nearest = next(filter(Path.exists, tried.parents), tried)
            tried = nearest / f".{secrets.token_hex(8)}{PARTIAL}"
            tried.mkdir()
            stack.callback(shutil.rmtree, tried, ignore_errors=True)
        draft = stack.enter_context(draft_in(tried))
        draft.write_bytes(b"Themery")
        with suppress(FileNotFoundError):  # Another process has tidied the folder meanwhile.
            draft.replace(stack.enter_context(draft_in(tried)))


def publish(drafts: Mapping[Path, Path]) -> None:
    """Move each path's draft into place, the first path's last. Old and new files never meet."""
    for draft in drafts.values():
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
    in_the_way = filter(Path.exists, drafts) if len(drafts) > 1 else ()
    aside = {path: path.with_name(f".{path.name}{drafts[path].stem}.old") for path in in_the_way}
    with ExitStack() as undo:
        for path, old in aside.items():
            path.replace(old)
            undo.callback(old.replace, path)
        for path in reversed(list(drafts)):
            drafts[path].replace(path)
            if len(drafts) > 1:
                undo.callback(path.unlink)
        undo.pop_all()
    for old in aside.values():
        old.unlink()
    for parent in {path.parent for path in drafts}:
        with suppress(OSError):  # Windows and some network drives cannot sync a folder.
            folder = os.open(parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


@contextmanager
def replacing_together(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a temporary path to write for each. They take their places once all are whole."""
    with file_errors_explained("write", paths[0]), ExitStack() as stack:
        drafts, modes = {}, {}
        for path in paths:
            target = path.resolve()  # Write through a link, not over it.
            if target.exists() and not target.is_file():
                raise ProjectError(
                    f"Cannot write {path}: it is not a file. Give the name of a file."
                )
            # A private file stays private, whatever permissions the library that writes prefers.
            old_mode = target.stat().st_mode & 0o777 | 0o200 if target.exists() else None
            drafts[target] = draft = stack.enter_context(draft_in(target.parent, old_mode or 0o666))
            modes[draft] = old_mode or draft.stat().st_mode
        yield list(modes)
        for draft, mode in modes.items():
            set_mode(draft, mode)
        publish(drafts)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write. It takes the place of `path` once it is whole."""
    with replacing_together([path]) as [draft]:
        yield draft


_OR_OVERWRITE = Advice("Choose another name, or replace it with {}.", Setting("overwrite", True))


def refuse_other_file(path: Path, what: str, is_same: Callable[[Path], bool]) -> None:
    """Refuse a place that holds a file, unless that is empty or `is_same` recognises it.

    Args:
        what: The result, as in "is not an earlier copy of this report".
    """
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        recognised = is_same(path)
    except Exception:  # The file may be anything, and whatever cannot be read is not ours.
        recognised = False
    if not recognised:
        raise ProjectError(
            f"{path} exists, and is not an earlier copy of this {what}.", _OR_OVERWRITE
        )


def marked_with(mark: bytes, within: int = 65_536) -> Callable[[Path], bool]:
    """An `is_same` for the files that have these bytes near their start."""

    def is_marked(path: Path) -> bool:
        with path.open("rb") as file:
            return mark in file.read(within)

    return is_marked
