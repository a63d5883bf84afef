"""The program that `drawing.py` starts. It is run by its path, and imports nothing of Themery's.

A request is a line of JSON. A reply is a line with `ok` or `error` and a length, then those bytes.
It ends when its input does, and so never outlives the program that started it.
"""

import json
import os
import sys
from contextlib import suppress

_REHEARSAL = json.dumps({"data": {"values": [{}]}, "mark": "point", "title": "A"})


def _draw(spec: str, scale: float | None, convert_to: str | None = None) -> bytes:
    import vl_convert

    if convert_to == "pdf":
        return vl_convert.svg_to_pdf(spec)
    if convert_to == "png":
        return vl_convert.svg_to_png(spec, ppi=scale)
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return svg.encode() if scale is None else vl_convert.svg_to_png(svg, scale=scale)


def _serve() -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # An abort must leave no huge file.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever the engine prints must not pass for a reply.
    with suppress(Exception):  # The first real request will report it.
        _draw(_REHEARSAL, None)  # The engine starts while the first chart is being prepared.
    for line in sys.stdin.buffer:
        try:
            status = b"ok"
            content = _draw(**json.loads(line))
        except Exception as error:
            status = b"error"
            content = str(error).encode(errors="replace")
        replies.write(b"%s %d\n%s" % (status, len(content), content))
        replies.flush()


if __name__ == "__main__":
    sys.path.extend(sys.argv[1:])
    _serve()
