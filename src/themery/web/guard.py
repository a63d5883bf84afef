"""Who may talk to the server, and what its pages may do."""

import secrets
from urllib.parse import SplitResult, quote, unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from themery.core.errors import SettingError

HOST = "127.0.0.1"
_COOKIE = "themery"
_USUAL_PORTS = {"http": 80, "https": 443}
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
    # By this a page tells a reply of ours from a proxy's.
    "themery-workbench": "1",
}


def _same(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(), secret.encode()))


def parse_address(address: str) -> SplitResult:
    """The address that a browser is to use, spelt as a browser sends it."""
    try:
        parts = urlsplit(address.strip())
        usual_port = _USUAL_PORTS[parts.scheme]
        host = parts.hostname or ""
        port = parts.port
        name = f"[{host}]" if ":" in host else host.encode("idna").decode()
    except (KeyError, ValueError):
        name = ""
    if not name or parts.query or parts.fragment or parts.username:
        raise SettingError(
            f"{address!r} is not an address for the workbench. Give one such as "
            "http://localhost:9000 or https://hub.example.org/user/ana/proxy/8765/."
        )
    netloc = name if port in (None, usual_port) else f"{name}:{port}"
    return parts._replace(netloc=netloc, path=quote(parts.path.rstrip("/"), safe="/%@:~+,="))


class Access:
    """The secrets of one run of the server, and the names that it answers to.

    Args:
        public: The address of a proxy or tunnel that leads here, from `parse_address`.

    Attributes:
        root: Where every path starts. A browser sends a cookie to all the ports of a host, so only
            a path that other local servers cannot guess keeps the token from them.
    """

    def __init__(self, port: int, public: SplitResult | None = None) -> None:
        self._own = [f"{HOST}:{port}", f"localhost:{port}"]
        self.public = public or urlsplit(f"http://{HOST}:{port}")
        self._origin = f"{self.public.scheme}://{self.public.netloc}"
        self.root = f"{self.public.path}/{secrets.token_urlsafe(9)}"
        self.token = secrets.token_urlsafe(32)
        self._invitation: str | None = None

    def address(self, path: str, token: str | None = None) -> str:
        return f"{self._origin}{self.root}{path}?token={token or self.token}"

    def invitation(self, path: str) -> str:
        """An address that works once. Other users can read the command that starts a browser."""
        self._invitation = secrets.token_urlsafe(32)
        return self.address(path, self._invitation)

    def admits(self, token: str | None) -> bool:
        if _same(token, self._invitation):
            self._invitation = None
            return True
        return _same(token, self.token)

    def objection(self, request: HTTPConnection) -> str | None:
        """Why a request is refused whatever token it has, if it is."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if host not in (*self._own, self.public.netloc):
            problem = f"This request was addressed to “{host[:200]}”"
        elif origin not in (None, self._origin, host in self._own and f"http://{host}"):
            problem = f"This request came from a page at “{origin!s:.200}”"
        else:
            return None
        return (
            f"{problem}, which is not the workbench's address. It answers only to its own, so "
            "that other web sites cannot reach it. Behind a proxy or a tunnel, start it with "
            "`themery serve --port N --address URL`, where URL is what your browser opens."
        )

    def whole_path(self, path: str) -> str:
        """Some proxies take their own part off the path, and some leave it on."""
        prefix = unquote(self.public.path)
        return path if path.startswith(f"{prefix}/") else prefix + path


class Guard:
    """Refuses strangers, trades the address's token for a cookie, and sets the page's policy."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        access = self._access
        app = self._app
        arriving = False
        if objection := access.objection(request):
            app = PlainTextResponse(objection, 403)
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
                    if access.public.scheme == "https":
                        rules += "; Secure"
                    headers.append("set-cookie", f"{_COOKIE}={access.token}; {rules}")
            await send(message)

        await app({**scope, "path": access.whole_path(scope["path"])}, receive, send_guarded)
