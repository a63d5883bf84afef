"""Start: open a project, or upload documents, see how they are read, and fit them."""

import shutil
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from starlette.responses import RedirectResponse, Response

from themery.core.advice import Advice, Setting
from themery.core.errors import SettingError, ThemeryError
from themery.core.messages import counted
from themery.core.word_lists import split_words
from themery.images.build import DEFAULT_VISUAL_WORDS, preview_pictures
from themery.models.options import Option
from themery.models.registry import DEFAULT_TOPICS, KINDS
from themery.models.validation import topics_for
from themery.project.checkpoints import has_checkpoint
from themery.project.fit import (
    DEFAULT_KIND,
    choose_estimator,
    fit_project,
    options_of,
    read_for,
    suggested_kinds,
)
from themery.reading.picture_names import is_mostly_pictures
from themery.reading.sources import column_names
from themery.text import inspect_input
from themery.text.inspection import Inspection
from themery.web import uploads
from themery.web.actions import task
from themery.web.errors import Problem
from themery.web.fields import FIELDS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, Visit, page
from themery.web.uploads import DICTIONARIES, DOCUMENTS

_PROJECTS_A_PAGE = 12
_PICTURES = "images"
_FILE_OPTIONS = ("sheet", "encoding", "format", "header_row")
_READING_OPTIONS = ("id", "date", "language_column", "date_format", "questions", "where")


@page("/")
def start(visit: Visit) -> Response:
    projects = visit.site.workspace.projects()
    paging = visit.paging(len(projects), _PROJECTS_A_PAGE)
    values = {"projects": projects[paging.rows], "paging": paging, "limit": uploads.BYTES.most}
    return visit.render("start.html", **values)


@task("/open", "Opening the project")
def open_project(visit: Visit) -> Outcome:
    # Windows's "Copy as path" adds the quotation marks.
    if not (typed := visit.text("path").strip().strip('"')) or "\0" in typed:
        raise SettingError("Type the path of a project's folder.")
    path = Path(typed).expanduser() if typed.startswith(("~/", "~\\")) else Path(typed)
    return Outcome(go=visit.site.address_of(visit.site.workspace.open(path)) + "/")


def _new_project(visit: Visit, wanted: str) -> str:
    workspace, n_files = visit.site.workspace, visit.number("files", 0)
    name = workspace.reserve(wanted)
    workspace.uploads(name).expect(n_files)
    workspace.mark(name)
    visit.site.fit_choices.pop(workspace.path(name), None)
    return name


@task("/new", "Making a project")
def new(visit: Visit) -> Outcome:
    name = _new_project(visit, PurePosixPath(visit.text("name").removesuffix(".gz")).stem)
    return Outcome(go=f"{visit.site.address_of(name)}/setup")


@task("/sample", "Unpacking the speeches")
def sample(visit: Visit) -> Outcome:
    site = visit.site
    if site.sample is None:
        raise SettingError("This workbench has no sample documents.")
    name = _new_project(visit, "state-of-the-union")
    try:
        site.sample(site.workspace.uploads(name).folder / DOCUMENTS / "speeches.parquet")
    except ThemeryError:
        shutil.rmtree(site.workspace.path(name))
        raise
    return Outcome(go=f"{site.address_of(name)}/setup?split=paragraphs")


@task(f"{PROJECT}/discard", "Discarding the upload")
def discard(visit: Visit) -> Outcome:
    visit.require_draft()
    shutil.rmtree(visit.site.workspace.path(visit.name))
    return Outcome(go=f"{visit.site.root}/")


@task(f"{PROJECT}/drop-dictionaries", "Removing the dictionary")
def drop_dictionaries(visit: Visit) -> Outcome:
    visit.require_draft()
    visit.site.workspace.uploads(visit.name).remove(DICTIONARIES)
    return Outcome()


def _reading_options(visit: Visit) -> dict[str, Any]:
    options: dict[str, Any] = {name: visit.text(name).strip() for name in _READING_OPTIONS}
    options["ocr"] = bool(visit.text("ocr"))
    options["ocr_language"] = visit.text("ocr_language").strip()
    options["drop_duplicates"] = bool(visit.text("drop_duplicates"))
    options["text"] = list(dict.fromkeys(filter(None, map(visit.text, ("text", "more_text")))))
    if not visit.text("text") and options["text"]:
        raise SettingError("Choose the column of text before another to join to it.")
    options["language"] = visit.text("language").strip()
    return {name: value for name, value in options.items() if value} | _file_options(visit)


def _file_options(visit: Visit) -> dict[str, Any]:
    """The choices that decide which columns there are."""
    typed = {name: visit.text(name).strip() for name in _FILE_OPTIONS}
    options: dict[str, Any] = {name: value for name, value in typed.items() if value}
    if "header_row" in options:
        options["header_row"] = visit.number("header_row")
    return options


def _share(typed: str) -> float | None:
    with suppress(ValueError):
        if not typed or 0 < float(typed) <= 1:
            return float(typed) if typed else None
    raise SettingError(
        Advice("{} must be above 0 and at most 1, such as 0.5 for a half.", Setting("max_share"))
    )


def _word_options(visit: Visit) -> dict[str, Any]:
    split = visit.text("split")
    options = {
        "split": visit.number("split") if split.isdecimal() else split,
        "stop_words": split_words(visit.text("stop_words")),
        "keep_words": split_words(visit.text("keep_words")),
        "keep_boilerplate": bool(visit.text("keep_boilerplate")),
        "lemmas": bool(visit.text("lemmas")),
        "min_docs": visit.number("min_docs", 0),
        "max_share": _share(visit.text("max_share")),
        "max_words": visit.number("max_words", 0),
    }
    return {name: value for name, value in options.items() if value}


@page(f"{PROJECT}/setup")
def setup(visit: Visit) -> Response:
    if visit.site.workspace.is_fitted(visit.name):
        return RedirectResponse("./")
    choices = visit.site.fit_choices.get(visit.site.workspace.path(visit.name))
    if choices and not visit.values:
        return RedirectResponse(f"setup{choices}")
    return visit.render("setup.html", fit=visit.running_fit)


def _column_names(source: Path, visit: Visit) -> list[str]:
    """The columns to choose from, even when the choices so far cannot be read."""
    with suppress(ThemeryError):
        return column_names(source, **_file_options(visit))
    return []


def _fields_of(kind: str) -> dict[str, Option]:
    """The options of this kind of model that have a field."""
    return {option.name: option for option in options_of(kind) if option.label}


def _model_choices(visit: Visit, found: Inspection | None, n_pictures: int = 0) -> dict[str, Any]:
    """The kinds to offer first and the rest, the one chosen, and its own fields."""
    leading = suggested_kinds(1)
    usual_topics = DEFAULT_TOPICS
    if n_pictures:
        leading = [_PICTURES]
        n_patches = DEFAULT_VISUAL_WORDS * n_pictures
        usual_topics = topics_for(n_pictures, DEFAULT_VISUAL_WORDS, n_patches)
    elif found:
        rows = (found.passages or found.documents) - found.empty
        leading = suggested_kinds(len(found.languages))
        usual_topics = topics_for(rows, found.words, found.tokens)
    kind = visit.text("kind") or leading[0]
    return {
        "kinds": KINDS,
        "kind": kind,
        "leading": leading,
        "options": _fields_of(kind),
        "usual_topics": usual_topics,
    }


def _typed_value(option: Option, typed: str) -> Any:
    try:
        return option.type(typed)
    except ValueError:
        wanted = "a whole number" if option.type is int else "a number"
        raise SettingError(Advice("{} must be {}.", Setting(option.name), wanted)) from None


def _model_options(visit: Visit, kind: str) -> dict[str, Any]:
    """What the model's own fields hold."""
    values: dict[str, Any] = {}
    for name, option in _fields_of(kind).items():
        if name == "dictionary":
            values[name] = visit.site.workspace.uploads(visit.name).entries(DICTIONARIES)
        elif option.repeatable:
            both = dict.fromkeys([visit.text(name), visit.text(f"second_{name}")])
            values[name] = [_typed_value(option, typed) for typed in both if typed]
        elif visit.text(name):
            values[name] = _typed_value(option, visit.text(name))
    return values


@page(f"{PROJECT}/parts/setup")
def preview(visit: Visit) -> Response:
    workspace, previews = visit.site.workspace, visit.site.previews
    uploaded = workspace.uploads(visit.name)
    source = uploaded.source(DOCUMENTS)
    found = None
    problem = None
    upload = source, source.stat().st_mtime_ns
    kind = visit.text("kind")
    pictures = None
    names = []
    notes: tuple[str, ...] = ()
    as_pictures = kind == _PICTURES if kind else is_mostly_pictures(source)
    try:
        if as_pictures:
            pictures, notes = preview_pictures(source, **_reading_options(visit))
        else:
            options = _reading_options(visit) | _word_options(visit)
            found = previews((upload, repr(options)), lambda: inspect_input(source, **options))
            names = [name for column in found.columns for name in column.name.split(" + ")]
    except ThemeryError as error:
        problem = Problem.of(error)
        names = [] if as_pictures else _column_names(source, visit)
    return visit.render(
        "parts/setup.html",
        fields=FIELDS,
        found=found,
        problem=problem.message if problem else found and found.problem,
        columns=names,
        is_folder=source.is_dir() or source.suffix.lower() == ".zip",
        picture_notes=notes if as_pictures else None,
        dictionaries=[path.name for path in uploaded.entries(DICTIONARIES)],
        resumable=has_checkpoint(workspace.path(visit.name)),
        **_model_choices(visit, found, len(pictures) if pictures else int(as_pictures)),
    )


@task(f"{PROJECT}/fit", "Finding the topics")
def fit(visit: Visit) -> Outcome:
    workspace, monitor = visit.site.workspace, visit.monitor
    if workspace.is_fitted(visit.name):
        return Outcome("These documents had been fitted already.", go=f"{visit.base}/")
    visit.site.fit_choices[workspace.path(visit.name)] = visit.query() if visit.values else ""
    kind = visit.text("kind") or DEFAULT_KIND
    options = _model_options(visit, kind)
    estimator = choose_estimator(kind, seed=visit.number("seed", 0), **options)
    n_topics: int | Literal["auto"] | None = None
    if visit.text("choose_topics"):
        n_topics = "auto"
    elif visit.text("topics"):
        n_topics = visit.number("topics")

    monitor.advance("Reading the documents", 0, 0)
    source = workspace.uploads(visit.name).source(DOCUMENTS)
    reading = _reading_options(visit)
    corpus = read_for(estimator, source, monitor, **reading, **_word_options(visit))
    monitor.advance("Starting", 0, 0)
    try:
        project, _ = fit_project(
            workspace.mark(visit.name),
            corpus,
            estimator,
            n_topics,
            monitor,
            inputs=[source, *options.get("dictionary", [])],
            details={"reading": reading},
        )
    finally:
        workspace.mark(visit.name)  # A fit that is stopped early takes the mark with it.
    found = counted(project.model.n_topics, "topic")  # A tree decides its own number.
    return Outcome(f"Found {found}.", go=f"{visit.base}/")
