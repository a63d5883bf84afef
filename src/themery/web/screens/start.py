"""Start: open a project, or upload documents, see how they are read, and fit them."""

import shutil
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from starlette.responses import RedirectResponse, Response

from themery.core.advice import Advice, Setting
from themery.core.errors import Cancelled, SettingError, ThemeryError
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
from themery.reading import ocr
from themery.reading.picture_names import is_mostly_pictures
from themery.reading.sources import column_names
from themery.reading.tables.vectors import names_a_column
from themery.runtime.monitor import Monitor
from themery.store.folder import is_project
from themery.text import inspect_input
from themery.text.inspection import Inspection
from themery.web import uploads
from themery.web.actions import task
from themery.web.errors import Problem
from themery.web.fields import FIELDS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.uploads import DICTIONARIES, DOCUMENTS

PROJECTS_A_PAGE = 12
_SECONDS_FOR_SCANS = 10
_PICTURES = "images"
_FILE_OPTIONS = ("sheet", "encoding", "format", "header_row")
_READING_OPTIONS = ("id", "date", "language_column", "date_format", "questions", "where")


@page("/")
def start(request: WebRequest) -> Response:
    projects = request.site.workspace.projects()
    paging = request.paging(len(projects), PROJECTS_A_PAGE)
    values = {"projects": projects[paging.rows], "paging": paging, "limit": uploads.BYTES.most}
    return request.render("start.html", **values)


@task("/open", "Opening the project")
def open_project(request: WebRequest) -> Outcome:
    # Windows's "Copy as path" adds the quotation marks.
    if not (typed := request.text("path").strip().strip('"')) or "\0" in typed:
        raise SettingError("Type the path of a project's folder.")
    path = Path(typed).expanduser() if typed.startswith(("~/", "~\\")) else Path(typed)
    if not is_project(request.site.workspace.home / path):
        raise SettingError(f"{path} is not a Themery project. To make one, drop its files above.")
    return Outcome(go=request.site.address_of(request.site.workspace.open(path)) + "/")


def new_project(request: WebRequest, wanted: str) -> str:
    workspace, n_files = request.site.workspace, request.number("files", 0)
    name = workspace.reserve(wanted)
    workspace.uploads(name).expect(n_files)
    workspace.mark(name)
    request.site.fit_choices.pop(workspace.path(name), None)
    return name


@task("/new", "Making a project")
def new(request: WebRequest) -> Outcome:
    name = new_project(request, PurePosixPath(request.text("name").removesuffix(".gz")).stem)
    return Outcome(go=f"{request.site.address_of(name)}/setup")


@task("/sample", "Unpacking the speeches")
def sample(request: WebRequest) -> Outcome:
    site = request.site
    if site.sample is None:
        raise SettingError("This workbench has no sample documents.")
    name = new_project(request, "state-of-the-union")
    try:
        site.sample(site.workspace.uploads(name).folder / DOCUMENTS / "speeches.parquet")
    except ThemeryError:
        shutil.rmtree(site.workspace.path(name))
        raise
    return Outcome(go=f"{site.address_of(name)}/setup?split=paragraphs")


@task(f"{PROJECT}/discard", "Discarding the upload")
def discard(request: WebRequest) -> Outcome:
    request.require_draft()
    shutil.rmtree(request.site.workspace.path(request.name))
    return Outcome(go=f"{request.site.root}/")


@task(f"{PROJECT}/drop-dictionaries", "Removing the dictionary")
def drop_dictionaries(request: WebRequest) -> Outcome:
    request.require_draft()
    request.site.workspace.uploads(request.name).remove(DICTIONARIES)
    return Outcome()


def _reading_options(request: WebRequest) -> dict[str, Any]:
    options: dict[str, Any] = {name: request.text(name).strip() for name in _READING_OPTIONS}
    options["ocr"] = bool(request.text("ocr"))
    options["ocr_language"] = request.text("ocr_language").strip()
    options["drop_duplicates"] = bool(request.text("drop_duplicates"))
    options["text"] = list(dict.fromkeys(filter(None, map(request.text, ("text", "more_text")))))
    if not request.text("text") and options["text"]:
        raise SettingError("Choose the column of text before another to join to it.")
    if names_a_column(vectors := request.text("vectors")):  # A form never names a file to open.
        options["vectors"] = vectors
    options["language"] = request.text("language").strip()
    return {name: value for name, value in options.items() if value} | _file_options(request)


def _file_options(request: WebRequest) -> dict[str, Any]:
    """The choices that decide which columns there are."""
    typed = {name: request.text(name).strip() for name in _FILE_OPTIONS}
    options: dict[str, Any] = {name: value for name, value in typed.items() if value}
    if "header_row" in options:
        options["header_row"] = request.number("header_row")
    return options


def _share(typed: str) -> float | None:
    with suppress(ValueError):
        if not typed or 0 < float(typed) <= 1:
            return float(typed) if typed else None
    raise SettingError(
        Advice("{} must be above 0 and at most 1, such as 0.5 for a half.", Setting("max_share"))
    )


def _word_options(request: WebRequest) -> dict[str, Any]:
    split = request.text("split")
    options = {
        "split": request.number("split") if split.isdecimal() else split,
        "stop_words": split_words(request.text("stop_words")),
        "keep_words": split_words(request.text("keep_words")),
        "keep_boilerplate": bool(request.text("keep_boilerplate")),
        "lemmas": bool(request.text("lemmas")),
        "min_docs": request.number("min_docs", 0),
        "max_share": _share(request.text("max_share")),
        "across": request.text("across"),
        "max_words": request.number("max_words", 0),
    }
    return {name: value for name, value in options.items() if value}


@page(f"{PROJECT}/setup")
def setup(request: WebRequest) -> Response:
    if request.site.workspace.is_fitted(request.name):
        return RedirectResponse("./")
    choices = request.site.fit_choices.get(request.site.workspace.path(request.name))
    if choices and not request.values:
        return RedirectResponse(f"setup{choices}")
    has_labels = request.site.workspace.uploads(request.name).has_labels
    return request.render(
        "setup.html", fit=request.running_fit, has_labels=has_labels, limit=uploads.BYTES.most
    )


def _column_names(source: Path, request: WebRequest) -> list[str]:
    """The columns to choose from, even when the choices so far cannot be read."""
    with suppress(ThemeryError):
        return column_names(source, **_file_options(request))
    return []


def _fields_of(kind: str) -> dict[str, Option]:
    """The options of this kind of model that have a field."""
    return {option.name: option for option in options_of(kind) if option.label}


def _model_choices(
    request: WebRequest, found: Inspection | None, n_pictures: int = 0
) -> dict[str, Any]:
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
    kind = request.text("kind") or leading[0]
    return {
        "kinds": KINDS,
        "kind": kind,
        "leading": leading,
        "options": _fields_of(kind),
        "usual_topics": "" if kind == DEFAULT_KIND else usual_topics,
    }


def _typed_value(option: Option, typed: str) -> Any:
    try:
        return option.type(typed)
    except ValueError:
        wanted = "a whole number" if option.type is int else "a number"
        raise SettingError(Advice("{} must be {}.", Setting(option.name), wanted)) from None


def _model_options(request: WebRequest, kind: str) -> dict[str, Any]:
    """What the model's own fields hold."""
    values: dict[str, Any] = {}
    for name, option in _fields_of(kind).items():
        if name == "dictionary":
            values[name] = request.site.workspace.uploads(request.name).entries(DICTIONARIES)
        elif option.repeatable:
            both = dict.fromkeys([request.text(name), request.text(f"second_{name}")])
            values[name] = [_typed_value(option, typed) for typed in both if typed]
        elif request.text(name):
            values[name] = _typed_value(option, request.text(name))
    return values


class _PreviewMonitor(Monitor):
    """Gives up on scans that take long, since a preview shows no progress and cannot be stopped."""

    def __init__(self) -> None:
        self._deadline = time.monotonic() + _SECONDS_FOR_SCANS

    def advance(self, stage: str, done: int, total: int) -> None:
        if stage.startswith(ocr.STAGE) and time.monotonic() > self._deadline:
            raise Cancelled


@page(f"{PROJECT}/parts/setup")
def preview(request: WebRequest) -> Response:
    workspace, previews = request.site.workspace, request.site.previews
    uploaded = workspace.uploads(request.name)
    source = uploaded.source(DOCUMENTS)
    found = None
    problem = None
    upload = source, source.stat().st_mtime_ns
    kind = request.text("kind")
    pictures = None
    names = []
    notes: tuple[str, ...] = ()
    has_slow_scans = False
    as_pictures = kind == _PICTURES if kind else is_mostly_pictures(source)
    try:
        if as_pictures:
            pictures, notes = preview_pictures(source, **_reading_options(request))
        else:
            options = _reading_options(request) | _word_options(request)
            found = previews(
                (upload, repr(options)),
                lambda: inspect_input(source, monitor=_PreviewMonitor(), **options),
            )
            names = [name for column in found.columns for name in column.name.split(" + ")]
    except Cancelled:
        has_slow_scans = True
    except ThemeryError as error:
        problem = Problem.of(error)
        names = [] if as_pictures else _column_names(source, request)
    return request.render(
        "parts/setup.html",
        fields=FIELDS,
        found=found,
        problem=problem.message if problem else found and found.problem,
        columns=names,
        has_slow_scans=has_slow_scans,
        is_folder=source.is_dir() or source.suffix.lower() == ".zip",
        picture_notes=notes if as_pictures else None,
        dictionaries=[path.name for path in uploaded.entries(DICTIONARIES)],
        resumable=has_checkpoint(workspace.path(request.name)),
        **_model_choices(request, found, len(pictures) if pictures else int(as_pictures)),
    )


@task(f"{PROJECT}/fit", "Finding the topics")
def fit(request: WebRequest) -> Outcome:
    from themery.project.carrying_over import take_labels

    workspace, monitor = request.site.workspace, request.monitor
    if workspace.is_fitted(request.name):
        return Outcome("These documents had been fitted already.", go=f"{request.base}/")
    request.site.fit_choices[workspace.path(request.name)] = (
        request.query() if request.values else ""
    )
    kind = request.text("kind") or DEFAULT_KIND
    options = _model_options(request, kind)
    estimator = choose_estimator(kind, seed=request.number("seed", 0), **options)
    n_topics: int | Literal["auto"] | None = None
    if request.text("choose_topics"):
        n_topics = "auto"
    elif request.text("topics"):
        n_topics = request.number("topics")

    monitor.advance("Reading the documents", 0, 0)
    source = workspace.uploads(request.name).source(DOCUMENTS)
    reading = _reading_options(request)
    corpus = read_for(estimator, source, monitor, **reading, **_word_options(request))
    monitor.advance("Starting", 0, 0)
    try:
        project, _ = fit_project(
            workspace.mark(request.name),
            corpus,
            estimator,
            n_topics,
            monitor,
            inputs=[source, *options.get("dictionary", [])],
            details={"reading": reading},
        )
    finally:
        workspace.mark(request.name)  # A fit that is stopped early takes the mark with it.
    found = counted(project.model.n_topics, "topic")  # A tree decides its own number.
    uploaded = workspace.uploads(request.name)
    kept = take_labels(project, uploaded.pop_labels()) if uploaded.has_labels else ""
    return Outcome(f"Found {found}. {kept}".strip(), go=f"{request.base}/")
