"""A replication bundle: the script, settings, versions and hashes, with or without the texts."""

import ast
import hashlib
import json
import os
import platform
import re
import shutil
from importlib.metadata import PackageNotFoundError, distribution, requires, version
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from themery.core import mmap
from themery.core.advice import Advice, Setting
from themery.core.errors import ProjectError
from themery.project import Project
from themery.project.scripts import digest, script_of
from themery.views.paper.archives import new_archive
from themery.views.paper.methods import paper_methods

_STORED = "project.themery"
_README = """# Replication files

{paragraph}

## To rebuild the model

{texts}

Install Themery {version} with Python {python}, from its repository, whose address goes in place of
`ADDRESS`. In this folder:

    pip install "themery @ git+ADDRESS{at_commit}"
    pip install -r requirements.txt
    python rebuild.py

The script repeats the fit and every edit, and ends by saying whether the model is the same.
`sha256sum -c inputs.sha256` checks the inputs, and `settings.json` has the settings.
"""
_TEXTS = {
    True: "The texts are in this bundle.",
    False: "The texts are not in this bundle. Get the files that `inputs.sha256` lists, and put "
    "them in the places that it names.",
}


def _strings(script: str) -> list[ast.Constant]:
    nodes = ast.walk(ast.parse(script))
    return [n for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _with_paths(script: str, places: dict[str, str]) -> str:
    """The script, with each of these paths given its place in the bundle."""
    content = script.encode()  # The parser counts a line's bytes.
    starts = [0, *(found.end() for found in re.finditer(b"\n", content))]
    nodes = [node for node in _strings(script) if node.value in places]
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        assert node.end_lineno and node.end_col_offset
        start = starts[node.lineno - 1] + node.col_offset
        stop = starts[node.end_lineno - 1] + node.end_col_offset
        content = content[:start] + repr(places[str(node.value)]).encode() + content[stop:]
    return content.decode()


def _input_places(project: Project, named: set[object]) -> dict[str, str]:
    """For each input that the script names, its place in the bundle."""
    paths = [each["path"] for entry in project.history() for each in entry.action.get("inputs", ())]
    dictionary = project.model.settings.get("dictionary")
    listed = dictionary if isinstance(dictionary, list) else [dictionary]
    paths += [each for each in listed if isinstance(each, str) and Path(each).exists()]
    sources = {path: Path(path).resolve() for path in paths if path in named}
    if not sources:
        return {}
    root = os.path.commonpath([source.parent for source in sources.values()])
    return {path: f"inputs/{to.relative_to(root).as_posix()}" for path, to in sources.items()}


def _files(places: dict[str, str]) -> dict[str, Path]:
    """The files at and under these paths, by their places. Hidden ones are never read."""
    files = {}
    for path, place in places.items():
        if Path(path).is_file():
            files[place] = Path(path)
        for file in sorted(Path(path).rglob("*")):
            inner = file.relative_to(path)
            is_left_out = any(part[0] == "." or part.endswith(".themery") for part in inner.parts)
            if file.is_file() and not is_left_out:
                files[f"{place}/{inner.as_posix()}"] = file
    return files


def _hashes(files: dict[str, Path]) -> str:
    lines = []
    for place, path in files.items():
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {place}\n")
    return "".join(lines)


def _requirements() -> str:
    needed = [line for line in requires("themery") or () if "extra ==" not in line]
    lines = []
    for name in dict.fromkeys(["themery", *(re.split(r"[^\w.-]", line)[0] for line in needed)]):
        try:
            lines.append(f"{name}=={version(name)}\n")
        except PackageNotFoundError:  # It is for another system.
            continue
    return "".join(lines)


def _commit() -> str | None:
    """The commit that was installed from git. Commits with one version may fit differently."""
    origin = json.loads(distribution("themery").read_text("direct_url.json") or "{}")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit


def _write_project(project: Project, archive: ZipFile) -> None:
    """A copy of the project goes in, purged of what `undo` took out."""
    with TemporaryDirectory("", "themery-", mmap.folder(), ignore_cleanup_errors=True) as folder:
        copy = Path(folder, _STORED)
        with project.store.reading():
            shutil.copytree(project.path, copy)
        Project.open(copy).purge()
        for place, file in _files({str(copy): _STORED}).items():
            archive.write(file, place)


def write_bundle(
    project: Project, path: str | PathLike[str], *, with_text: bool = False, overwrite: bool = False
) -> None:
    """Write a zip file from which anyone can rebuild the project's model.

    Args:
        with_text: Whether to put in the input files, whole. Where those cannot give the documents
            again, a copy of the project goes in. Without it, the bundle has only their hashes.

    Example:
        `write_bundle(project, "replication.zip", with_text=True)`
    """
    script, model = script_of(project, with_text), project.model
    named: set[object] = {node.value for node in _strings(script)}
    places = _input_places(project, named)
    files = _files(places)
    needs_project = str(project.path) in named
    if needs_project and not with_text:
        raise ProjectError(
            "The input files have changed or cannot give these documents again, so only the "
            "project's own copy of them can rebuild the model.",
            Advice("Put that in the bundle with {}.", Setting("with_text", True)),
        )
    script = _with_paths(script, places | {str(project.path): _STORED})
    methods = paper_methods(project)
    settings = {"model": model.kind, "settings": model.settings, "digest": digest(model)}
    settings |= {"python": platform.python_version(), "machine": platform.machine()}
    written = json.dumps(settings, indent=2, ensure_ascii=False)
    for source, place in places.items():
        written = written.replace(json.dumps(source, ensure_ascii=False), json.dumps(place))
    commit = _commit()
    readme = _README.format(
        paragraph=methods.paragraph,
        texts=_TEXTS[with_text],
        version=version("themery"),
        python=settings["python"],
        at_commit=f"@{commit}" if commit else "",
    )
    with new_archive(project, Path(path), "bundle", overwrite) as archive:
        archive.writestr("README.md", readme)
        archive.writestr("rebuild.py", script)
        archive.writestr("settings.json", written)
        archive.writestr("requirements.txt", _requirements())
        archive.writestr("references.bib", methods.bibtex())
        archive.writestr("inputs.sha256", _hashes(files))
        for place, file in files.items() if with_text else ():
            archive.write(file, place)
        if needs_project:
            _write_project(project, archive)
