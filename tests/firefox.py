"""Real Firefox for tests, driven by WebDriver BiDi. Playwright drives only a build of its own."""

import json
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.browser import PATIENCE_SECONDS, on_path

ENTER, CONTROL = "\ue006", "\ue009"


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "Firefox never got there."
        time.sleep(0.05)
    return result


class Tab:
    """Elements are named by CSS selectors, and waited for. `errors` are the console's."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]
        self._call("browsingContext.setViewport", viewport={"width": 1280, "height": 900})

    def _send(self, method, **params):
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(PATIENCE_SECONDS))).get("id") != id:
            if reply["params"].get("level") == "error":
                self.errors.append(reply["params"]["text"])
        if reply["type"] == "error":
            raise RuntimeError(f"{method}: {reply['message']}")
        return reply["result"]

    def _call(self, method, **params):
        return self._send(method, context=self._context, **params)

    def go(self, address):
        self._call("browsingContext.navigate", url=address, wait="complete")

    def find(self, selector, text=""):
        """The first such element that holds the text, once the page has nothing left to do."""
        script = f"""(() => {{
          if (document.querySelector("body[data-working], [aria-busy=true]")) return null;
          const found = [...document.querySelectorAll({json.dumps(selector)})]
            .filter((each) => each.checkVisibility())
            .find((each) => each.textContent.includes({json.dumps(text)}));
          found?.scrollIntoView({{ block: "center" }});
          return found;
        }})()"""

        def look():
            target = {"context": self._context}
            try:
                reply = self._send(
                    "script.evaluate", expression=script, target=target, awaitPromise=False
                )
            except RuntimeError:  # The page was being left.
                return None
            return reply["result"].get("sharedId")

        return {"sharedId": eventually(look)}

    def click(self, selector, text="", times=1):
        origin = {"type": "element", "element": self.find(selector, text)}
        steps = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")] * times
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        self._perform("pointer", [move, *steps])

    def type(self, text, holding=""):
        strokes = [(kind, key) for key in text for kind in ("keyDown", "keyUp")]
        if holding:
            strokes = [("keyDown", holding), *strokes, ("keyUp", holding)]
        self._perform("key", [{"type": kind, "value": key} for kind, key in strokes])

    def _perform(self, device, steps):
        actions = [{"type": device, "id": device, "actions": steps}]
        self._call("input.performActions", actions=actions)

    def choose_file(self, selector, path):
        self._call("input.setFiles", element=self.find(selector), files=[str(path)])


@contextmanager
def firefox(folder):
    """A tab of a new profile, which downloads into the folder. A console error fails the test."""
    assert on_path("firefox"), "Install Firefox: `python -m tests.browser` does so on Debian."
    preferences = {
        "browser.download.dir": str(folder),
        "browser.download.folderList": 2,
        "browser.download.alwaysOpenPanel": False,
        # With no names to look up, its own updates and telemetry reach nobody.
        "network.dns.disabled": True,
        "network.proxy.type": 0,
    }
    (profile := folder / "profile").mkdir(parents=True)
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [on_path("firefox"), "--headless", "--no-remote", "--profile", profile]
    with subprocess.Popen([*command, "--remote-debugging-port", "0"]) as process:
        try:
            record = profile / "WebDriverBiDiServer.json"
            port = json.loads(eventually(lambda: record.exists() and record.read_text()))["ws_port"]
            address = f"ws://127.0.0.1:{port}/session"
            with connect(address, proxy=None, open_timeout=None, ping_interval=None) as socket:
                yield (tab := Tab(socket))
        finally:
            process.terminate()
    assert not tab.errors, tab.errors
