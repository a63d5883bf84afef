"""Writing a piece of a paper, which replaces only an earlier one that nobody has changed."""

from hashlib import sha256
from pathlib import Path

from themery.core.errors import SettingError
from themery.runtime.files import refuse_other_file
from themery.store import refuse_project_files, replacing
from themery.views import word
from themery.views.paper.latex import MARK


def ending_of(path: Path, *endings: str) -> str:
    """The file's ending, if it is one of these and the place is one where it can go."""
    if path.suffix.lower() not in endings:
        raise SettingError(f"Cannot tell what to write to {path}. End it in {', '.join(endings)}.")
    if not path.parent.is_dir():
        raise SettingError(f"Cannot write {path}: there is no folder {path.parent}.")
    refuse_project_files(path)
    return path.suffix.lower()


def marked(text: str) -> bytes:
    """LaTeX or BibTeX, under a comment that shows whether it has been changed since."""
    return f"{MARK} ({sha256(text.encode()).hexdigest()[:8]})\n{text}".encode()


def _is_untouched(path: Path) -> bool:
    content = path.read_bytes()
    if path.suffix.lower() == ".docx":
        return word.is_ours(content)
    return content == marked(content.decode().partition("\n")[2])


def write_files(contents: dict[Path, bytes], what: str, overwrite: bool) -> None:
    """Write them all, or none if one would replace the user's own work."""
    if not overwrite:
        for path in contents:
            refuse_other_file(path, what, _is_untouched)
    for path, content in contents.items():
        with replacing(path) as draft:
            draft.write_bytes(content)
