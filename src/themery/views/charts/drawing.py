"""Charts are drawn by vl-convert in a process of its own, which is started once and kept.

Its JavaScript engine aborts the process that it is in when it cannot reserve address space.
A plain subprocess, unlike `multiprocessing`, does not run the user's script a second time.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from themery.core.errors import ChartError

_PROGRAM = Path(__file__).absolute().with_name("drawing_process.py")
_RESERVED_GB = 70
_PRINT_DPI = 300
# A report has dozens of charts. If the engine cannot start, it is not tried again for each.
_SECONDS_BEFORE_RETRY = 30


class _Engine:
    """The drawing process. Its methods are called with `lock` held."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._has_replied = False
        self._failure = ""
        self._retry_at = 0.0

    def start(self) -> "subprocess.Popen[bytes]":
        if time.monotonic() < self._retry_at:
            raise ChartError(self._failure)
        if self._process and self._has_replied and self._process.poll() is not None:
            self.stop()  # Something ended it while it was idle.
        if self._process is None:
            self._process = _launch()
            self._has_replied = False
        return self._process

    def ask(self, request: bytes) -> bytes:
        process = self.start()
        try:
            status, content = _exchange(process, request)
        except (OSError, EOFError):
            self.stop()
            self._failure = _why_it_ended(process.returncode)
            if not self._has_replied:
                self._retry_at = time.monotonic() + _SECONDS_BEFORE_RETRY
            raise ChartError(self._failure) from None
        except BaseException:
            self.stop()  # After Ctrl-C, its late reply would be taken for the next chart.
            raise
        self._has_replied = True
        if status != b"ok":
            reason = content.decode().split("\n    at ")[0]  # The rest is JavaScript's traceback.
            raise ChartError(f"The chart could not be drawn: {' '.join(reason.split())}")
        return content

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:  # Leaving it closes the pipes, and waits.
                process.kill()


def _launch() -> "subprocess.Popen[bytes]":
    # A notebook may have added the folder that vl-convert is in.
    search_path = [str(Path(folder).absolute()) for folder in sys.path]
    try:
        return subprocess.Popen(
            [sys.executable, "-P", _PROGRAM, *search_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=_PROGRAM.parent,  # Windows cannot delete a folder that a process is in.
            # Ctrl-C at the terminal is not meant for it, and it needs no window.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise ChartError(f"The program that draws charts could not start: {error}.") from error


def _exchange(process: "subprocess.Popen[bytes]", request: bytes) -> tuple[bytes, bytes]:
    assert process.stdin and process.stdout
    process.stdin.write(request + b"\n")
    process.stdin.flush()
    while line := process.stdout.readline():
        # Python's start-up files may print something before the first reply.
        status, _, length = line.strip().partition(b" ")
        if status in (b"ok", b"error") and length.isdigit():
            content = process.stdout.read(int(length))
            if len(content) == int(length):
                return status, content
    raise EOFError


def _why_it_ended(status: int) -> str:
    if sys.platform != "win32":
        import resource

        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        if 0 < limit < _RESERVED_GB * 1e9:
            return (
                f"Charts cannot be drawn while virtual memory is limited to {limit / 1e9:.0f} GB "
                f"(ulimit -v). Drawing reserves {_RESERVED_GB} GB, though it uses little of it. "
                "Raise the limit, or open the project on another computer."
            )
    return f"The program that draws charts ended with status {status}. Memory may have run out."


_engine = _Engine()


def _forget_engine() -> None:
    """A forked process must not share its parent's pipes."""
    global _engine
    _engine = _Engine()


atexit.register(lambda: _engine.stop())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_engine)


def prepare() -> None:
    """Let the engine start in the background, since a chart will soon be wanted."""
    with _engine.lock, suppress(ChartError):  # `draw` will say what is wrong.
        _engine.start()


def draw(spec: str, scale: float | None = None) -> bytes:
    """A Vega-Lite definition as SVG or, with a `scale`, as PNG. Raises `ChartError`."""
    request = json.dumps({"spec": spec, "scale": scale}).encode()
    with _engine.lock:
        return _engine.ask(request)


def convert(svg: str, format: str) -> bytes:
    """An SVG whose size is in points, as a "pdf" or as a "png" that is fine enough to print."""
    request = json.dumps({"spec": svg, "scale": _PRINT_DPI, "convert_to": format}).encode()
    with _engine.lock:
        return _engine.ask(request)
