"""One request as a screen sees it, and how a function becomes a page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode
from weakref import proxy

from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from themery.core.errors import ProjectError, SettingError, UnknownError
from themery.core.messages import counted
from themery.project import Project
from themery.project.revision_text import described_with_names
from themery.runtime.monitor import Monitor
from themery.text.languages.codes import language_name
from themery.views.templating import environment
from themery.web.fields import for_workbench
from themery.web.history import Stamp, topic_steps
from themery.web.jobs import Job, Jobs
from themery.web.session import Cache, Session, ShownRevision
from themery.web.workspace import Workspace

if TYPE_CHECKING:
    from themery.project.labels import Labels

PROJECT = "/p/{project}"


@dataclass
class Site:
    """What one server holds.

    Attributes:
        sample: Writes the demo's documents to a Parquet file.
        downloads: Files that wait to be fetched, each in a temporary folder of its own.
        fit_choices: For each project, the last form that was sent to be fitted, as a query.
    """

    root: str
    workspace: Workspace
    sample: Callable[[Path], None] | None = None
    jobs: Jobs = field(default_factory=Jobs)
    previews: Cache = field(default_factory=Cache)
    downloads: dict[str, Path] = field(default_factory=dict)
    fit_choices: dict[Path, str] = field(default_factory=dict)

    def address_of(self, project: str) -> str:
        return self.root + PROJECT.format(project=quote(project, safe=""))


@dataclass(frozen=True)
class Paging:
    """One page of a list of `total` things. The first page is number 1."""

    number: int
    size: int
    total: int

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // self.size))

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def rows(self) -> slice:
        return slice(self.start, min(self.start + self.size, self.total))


@cache
def _templates() -> Environment:
    loader = ChoiceLoader([PackageLoader("themery.web"), PackageLoader("themery.views")])
    templates = environment().overlay(loader=loader, auto_reload=False)
    own = {"counted": counted, "described": described_with_names}
    own |= {"for_workbench": for_workbench, "topic_steps": topic_steps}
    templates.filters = {**templates.filters, **own, "language": language_name}
    return templates


class WebRequest:
    """`values` are the query's, or those that an action was sent. Neither can be trusted.

    Attributes:
        project: The project to change. Only an `action` has it.
    """

    project: Project

    def __init__(self, site: Site, http: Request, values: Mapping[str, Any]) -> None:
        self.site = site
        self.http = http
        self.values = {name: value for name, value in values.items() if name != "token"}
        self.name: str = http.path_params.get("project", "")
        self.base = site.address_of(self.name)
        self.monitor = Monitor()
        self._shown: ShownRevision | None = None
        self._stamp: Stamp | None = None

    @cached_property
    def session(self) -> Session:
        return self.site.workspace.session(self.name)

    @property
    def shown(self) -> ShownRevision:
        return self._shown or self._look()[0]

    @property
    def stamp(self) -> Stamp:
        """Names what `shown` and `labels` hold."""
        return self._stamp or self._look()[1]

    def _look(self) -> tuple[ShownRevision, Stamp]:
        """Taken before anything is read, a stamp is never newer than its page."""
        shown = self.session.shown()
        self._shown, self._stamp = shown, Stamp.of(shown)
        return self._shown, self._stamp

    @property
    def labels(self) -> "Labels":
        """Those of the open project, whose classifier is ready, once it has caught up."""
        return self.shown.source.labels

    @property
    def running_fit(self) -> Job | None:
        place = f"{self.base}/fit"
        return next((job for job in self.site.jobs.running() if job.place == place), None)

    def require_draft(self) -> None:
        """Refuse to change what a fit has read, as a tab left on the first screen might."""
        if self.site.workspace.is_fitted(self.name) or self.running_fit:
            raise ProjectError("These files are in use by a fit, so they stay. Reload the page.")

    @property
    def seen(self) -> Stamp:
        """What the sender was looking at."""
        return Stamp.parse(self.http.headers.get("themery-revision", ""))

    @property
    def coder(self) -> str:
        """The name that was typed in this tab's box on the Label screen, if any."""
        return unquote(self.http.headers.get("themery-coder", "")).strip()

    def text(self, name: str) -> str:
        value = self.values.get(name, "")
        if not isinstance(value, str | int):
            raise SettingError(f"{name} must be text.")
        return str(value)

    @property
    def unit(self) -> str:
        """The column whose documents are not independent, "auto" or "none"."""
        return self.text("unit") or "auto"

    def texts(self, name: str) -> list[str]:
        values = self.values.get(name, [])
        return [str(value) for value in values] if isinstance(values, list) else [self.text(name)]

    def number(self, name: str, default: int | None = None) -> int:
        text = self.text(name).strip()
        if not text and default is not None:
            return default
        if not (text.isdecimal() and len(text) < 10):
            raise SettingError(f"The {name} must be a whole number, not {text[:40]!r}.")
        return int(text)

    def topic(self) -> int:
        """The topic that the path or the values name, which must exist."""
        topic: int | None = self.http.path_params.get("topic")
        topic = self.number("topic") if topic is None else topic
        if topic not in self.shown.model.topic_ids:
            raise UnknownError(f"There is no topic {topic}. It may have been merged or deleted.")
        return topic

    def paging(self, total: int, size: int, default: int = 1) -> Paging:
        last = Paging(1, size, total).pages
        return Paging(min(max(self.number("page", default), 1), last), size, total)

    def query(self, **changes: object) -> str:
        """This page's query, with changes. None drops a value."""
        values = {**self.values, **changes}
        return "?" + urlencode({name: value for name, value in values.items() if value is not None})

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        # A template's macros keep its values in a cycle, which would keep a whole revision alive.
        shown = values.pop("shown", self._shown)
        shared = {"request": proxy(self), "shown": shown and proxy(shown)}
        shared |= {"root": self.site.root, "base": self.base, "link": self.base + "/topics/{}"}
        return HTMLResponse(_templates().get_template(template).render(shared | values), status)


Page = Callable[[WebRequest], Response]

# With each, whether it needs the slow libraries.
PAGES: dict[str, tuple[Page, bool]] = {}


def page(path: str, heavy: bool = False) -> Callable[[Page], Page]:
    """Answer GET with a page, or a part that a page loads afterwards."""
    return lambda function: PAGES.setdefault(path, (function, heavy))[0]
