"""Who may talk to the server, and what its pages may do."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_COOKIE = "themery"
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


def _same(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(), secret.encode()))


class Access:
    """The secrets of one run of the server.

    Attributes:
        root: Where every path starts. A browser sends a cookie to all the ports of a host, so only
            a path that other local servers cannot guess keeps the token from them.
    """

    def __init__(self, port: int) -> None:
        self.port = port
        self.root = f"/{secrets.token_urlsafe(9)}"
        self.token = secrets.token_urlsafe(32)
        self._invitation: str | None = None

    def address(self, path: str, token: str | None = None) -> str:
        return f"http://{HOST}:{self.port}{self.root}{path}?token={token or self.token}"

    def invitation(self, path: str) -> str:
        """An address that works once. Other users can read the command that starts a browser."""
        self._invitation = secrets.token_urlsafe(32)
        return self.address(path, self._invitation)

    def admits(self, token: str | None) -> bool:
        if _same(token, self._invitation):
            self._invitation = None
            return True
        return _same(token, self.token)

    def is_local(self, request: HTTPConnection) -> bool:
        host = request.headers.get("host", "")
        names = (f"{HOST}:{self.port}", f"localhost:{self.port}")
        return host in names and request.headers.get("origin") in (None, f"http://{host}")


class Guard:
    """Refuses strangers, trades the address's token for a cookie, and sets the page's policy."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, access, app = HTTPConnection(scope), self._access, self._app
        arriving = False
        if not access.is_local(request):
            app = PlainTextResponse("The workbench answers only its own pages.", 403)
        elif access.admits(request.query_params.get("token")):
            arriving = True
        elif not _same(request.cookies.get(_COOKIE), access.token):
            advice = "Open the address that `themery serve` printed. It is new at each start."
            app = PlainTextResponse(advice, 403)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if arriving:
                    rules = f"Path={access.root}/; HttpOnly; SameSite=Strict"
                    headers.append("set-cookie", f"{_COOKIE}={access.token}; {rules}")
            await send(message)

        await app(scope, receive, send_guarded)
