"""Names: every topic's name and description, and the ways to give many at once."""

from hashlib import sha256

from starlette.responses import Response

from themery.core.errors import SettingError
from themery.project import StaleError
from themery.project.naming.language_model import KEY_VARIABLE, LanguageModel
from themery.project.naming.names import Named
from themery.web import uploads
from themery.web.actions import action
from themery.web.history import TOPICS
from themery.web.jobs import Outcome
from themery.web.request import PROJECT, WebRequest, page
from themery.web.screens.share import uploaded_source

_TOPICS_A_PAGE = 100


def _language_model(request: WebRequest) -> LanguageModel:
    return LanguageModel(request.text("url").strip(), request.text("model").strip())


def _digest(preview: str) -> str:
    return sha256(preview.encode()).hexdigest()


def _outcome(named: Named, go: str | None = None) -> Outcome:
    return Outcome(named.text, named.notes, go=go)


@page(f"{PROJECT}/names")
def names(request: WebRequest) -> Response:
    paging = request.paging(len(request.shown.topics), _TOPICS_A_PAGE)
    topics = request.shown.topics[paging.rows]
    return request.render("names/list.html", topics=topics, paging=paging, limit=uploads.BYTES.most)


@page(f"{PROJECT}/names/language-model", heavy=True)
def language_model(request: WebRequest) -> Response:
    """Looking at this page sends nothing."""
    values: dict[str, object] = {"key_variable": KEY_VARIABLE}
    shown = request.shown
    if request.text("url") or request.text("model"):
        try:
            llm = _language_model(request)
            preview = shown.source.names.preview(llm)
            values |= {"llm": llm, "preview": preview, "digest": _digest(preview)}
        except SettingError as error:
            values["problem"] = error.message
    return request.render("names/language_model.html", **values)


@action(f"{PROJECT}/names/write", "Asking the language model", checks=[TOPICS], repeatable=False)
def write(request: WebRequest) -> Outcome:
    names, llm = request.project.names, _language_model(request)
    if _digest(names.preview(llm)) != request.text("digest"):
        raise StaleError("That is not what this page showed, so nothing was sent. Look again.")
    return _outcome(names.write(llm, monitor=request.monitor), go=f"{request.base}/names")


@action(f"{PROJECT}/names/draw", "Naming the topics", checks=[TOPICS])
def draw(request: WebRequest) -> Outcome:
    return _outcome(request.project.names.draw())


@action(f"{PROJECT}/names/import", "Reading the names", checks=[TOPICS], repeatable=False)
def import_table(request: WebRequest) -> Outcome:
    with uploaded_source(request) as source:
        named = request.project.names.import_table(source)
    request.site.workspace.uploads(request.name).remove(request.text("batch"))
    return _outcome(named)
