"""The routes: pages, actions, their jobs, and files in and out."""

import json
import mimetypes
import pkgutil
import shutil
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from themery.core.errors import SettingError, ThemeryError, UnknownError
from themery.core.memory import release_freed_memory
from themery.reading.limits import Limit
from themery.views.templating import shared_styles
from themery.web import screens
from themery.web.actions import ACTIONS, Action
from themery.web.errors import Problem
from themery.web.jobs import Job, Outcome
from themery.web.preload import load_libraries
from themery.web.request import PAGES, PROJECT, Page, Site, WebRequest
from themery.web.uploads import NEW

_REQUEST = Limit(1_000_000, "bytes")
# How long a reply waits for its job, before it gives the progress instead.
_PATIENCE_SECONDS = 0.5
# Every start has its own addresses, so a browser never holds an old file.
_KEEP = {"cache-control": "private, max-age=31536000, immutable"}


class _Static(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_KEEP)
        return response


def _refusal(error: Exception) -> Response:
    problem = Problem.of(error)
    return JSONResponse(asdict(problem), problem.status)


def _error_page(request: WebRequest, error: Exception) -> Response:
    problem, shown = Problem.of(error), None
    if "/parts/" in request.http.url.path.removeprefix(unquote(request.base)):
        return request.render("parts/problem.html", problem.status, problem=problem)
    with suppress(ThemeryError):  # The project's own menus stay, unless it cannot be read.
        shown = request.shown if request.name and request.shown.model else None
    return request.render("problem.html", problem.status, problem=problem, shown=shown)


def _page(site: Site, draw: Page, heavy: bool, http: Request) -> Response:
    request = WebRequest(site, http, http.query_params)
    try:
        if heavy:
            load_libraries()
        return draw(request)
    except Exception as error:
        return _error_page(request, error)
    finally:
        if heavy:
            release_freed_memory()


async def _values(http: Request) -> dict[str, Any]:
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        _REQUEST.check(len(body), "This request")
    with suppress(ValueError, RecursionError):
        values = json.loads(body)
        json.dumps(values, ensure_ascii=False).encode()  # Half a character could never be shown.
        if isinstance(values, dict):
            return values
    raise SettingError("The request is not a JSON object of valid text.")


async def _report(job: Job) -> Response:
    await run_in_threadpool(job.ended.wait, _PATIENCE_SECONDS)
    status, values = job.report()
    return JSONResponse(values, status)


async def _act(site: Site, action: Action, http: Request) -> Response:
    try:
        request = WebRequest(site, http, await _values(http))
    except ClientDisconnect:
        return Response(status_code=400)
    except ThemeryError as error:
        return _refusal(error)

    def run() -> Outcome | Problem:
        load_libraries()
        return action.run(request)

    job = Job(action.title, f"{request.base}/{http.url.path.rpartition('/')[2]}")
    job.id = http.headers.get("themery-action", job.id)
    request.monitor = job
    if (started := site.jobs.start(job, run)) is None:
        return _refusal(UnknownError("That was sent before. History shows whether it was done."))
    return await _report(started)


async def _job(site: Site, http: Request) -> Response:
    if (job := site.jobs.get(http.path_params["job"])) is None:
        return _refusal(UnknownError("That work has ended."))
    job.cancelled |= http.method == "DELETE"
    return await _report(job)


async def _upload(site: Site, http: Request) -> Response:
    request = WebRequest(site, http, http.query_params)
    try:
        uploads = site.workspace.uploads(request.name)
        if not request.text("batch").startswith(NEW):
            request.require_draft()
        size = int(http.headers.get("content-length", 0))
        await uploads.receive(request.text("batch"), request.text("name"), size, http.stream())
    except ClientDisconnect:
        return Response(status_code=400)
    except (ThemeryError, OSError) as error:
        return _refusal(error)
    return JSONResponse({})


def _download(site: Site, http: Request) -> Response:
    if (path := site.downloads.pop(http.path_params["key"], None)) is None:
        return _refusal(UnknownError("That file has been downloaded already. Ask for it again."))
    tidy = BackgroundTask(shutil.rmtree, path.parent, ignore_errors=True)
    return FileResponse(path, filename=path.name, background=tidy)


def _shared_styles(http: Request) -> Response:
    return Response(shared_styles(), headers=_KEEP, media_type="text/css")


def build_app(site: Site) -> Starlette:
    """It checks no access: serve it behind a `Guard`."""
    for module in pkgutil.iter_modules(screens.__path__):
        import_module(f"{screens.__name__}.{module.name}")
    # Windows takes these from its registry, where they are often wrong.
    for kind, ending in (("text/javascript", ".js"), ("text/css", ".css")):
        mimetypes.add_type(kind, ending)

    def lost(http: Request, _: Exception) -> Response:
        error = UnknownError("There is no page at this address.")
        return _error_page(WebRequest(site, http, {}), error)

    routes = [
        *(Route(path, partial(_page, site, *how), methods=["GET"]) for path, how in PAGES.items()),
        *(Route(path, partial(_act, site, how), methods=["POST"]) for path, how in ACTIONS.items()),
        Route("/jobs/{job}", partial(_job, site), methods=["GET", "DELETE"]),
        Route(f"{PROJECT}/upload", partial(_upload, site), methods=["PUT"]),
        Route("/downloads/{key}", partial(_download, site), methods=["GET"]),
        Route("/static/css/components.css", _shared_styles),
        Mount("/static", _Static(directory=Path(__file__).parent / "static")),
    ]
    return Starlette(
        routes=[Mount(unquote(site.root), routes=routes)], exception_handlers={404: lost}
    )
