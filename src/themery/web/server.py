"""The server, on this machine's loopback address only."""

import shutil
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn

from themery.core.advice import Advice, Setting
from themery.core.errors import SettingError
from themery.web.app import build_app
from themery.web.guard import HOST, Access, Guard, parse_address
from themery.web.request import Site
from themery.web.workspace import Workspace


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise SettingError(
            f"The workbench cannot use port {port} ({error.strerror}).",
            Advice(
                "Choose another with {}, or leave that out to take a free one.", Setting("port")
            ),
        ) from None
    # Otherwise a reply's body waits for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Workbench:
    """A server that listens once it is made, and answers once it is `run`.

    Args:
        project: The project to show first. Left out, the first page is Start.
        port: 0 takes a free one.
        sample: Writes documents to try, as a Parquet file.
        address: Where a browser reaches the port, if a proxy or a tunnel is in between.
    """

    def __init__(
        self,
        workspace: Workspace,
        project: Path | None = None,
        port: int = 0,
        sample: Callable[[Path], None] | None = None,
        address: str | None = None,
    ) -> None:
        public = None if address is None else parse_address(address)
        name = project and workspace.open(project)
        self._listener = _listening(port)
        self._access = access = Access(self._listener.getsockname()[1], public)
        self._site = site = Site(access.root, workspace, sample)
        self._first = (site.address_of(name).removeprefix(site.root) if name else "") + "/"
        config = uvicorn.Config(
            Guard(build_app(site), access),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    @property
    def address(self) -> str:
        """The first page, with the token."""
        return self._access.address(self._first)

    def invitation(self) -> str:
        """The same page, with a token that works once."""
        return self._access.invitation(self._first)

    def run(self) -> None:
        """Answer until Ctrl-C, or `stop` from another thread."""
        try:
            self._server.run([self._listener])
        finally:
            self._site.jobs.stop()
            self._site.workspace.close()
            for path in list(self._site.downloads.values()):
                shutil.rmtree(path.parent, ignore_errors=True)
            self._listener.close()

    def stop(self) -> None:
        self._server.should_exit = True
