"""Telegram Desktop's exports, of one chat or of all, in JSON or in HTML."""

import re
from collections.abc import Iterator
from typing import Any

from themery.reading.documents import Contents, Document
from themery.reading.formats.chats import objects_in, parsed_json, time_of
from themery.reading.formats.html import parsed_html
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream
from themery.reading.table import Options

_MESSAGES = re.compile(r'"messages":\s*\[')
_KEYS = re.compile(r'"(?:date_unixtime|from_id|actor_id|text_entities)":')
_NOTICES = LeftOut("the service messages", "Nobody wrote them.", is_loss=False)


def matches(start: str) -> bool:
    if 'class="page_body chat_page"' in start:
        return True
    if '"about": "Here is the data you requested' in start:
        return True
    is_old = all(key in start for key in ('"type":', '"date":', '"from":', '"text":'))
    return bool(_MESSAGES.search(start, 0, 1000) and (is_old or _KEYS.search(start)))


def read(stream: Stream, options: Options) -> Contents:
    if stream.read_text(100).lstrip().startswith("<"):
        yield from _read_page(stream)
        return
    has_notices = False
    for chat in _chats(parsed_json(stream)):
        for message in objects_in(chat.get("messages")):
            if message.get("type") == "service":
                has_notices = True
                continue
            columns = {
                "date": message.get("date") or time_of(message.get("date_unixtime")),
                "sender": message.get("from"),
                "chat": chat.get("name"),
            }
            yield Document(_text(message.get("text")), columns)
    if has_notices:
        yield _NOTICES


def _chats(export: Any) -> Iterator[dict[str, Any]]:
    for whole in objects_in([export]):
        yield whole
        for group in objects_in([whole.get("chats"), whole.get("left_chats")]):
            yield from objects_in(group.get("list"))


def _text(value: Any) -> str:
    """Text with links or bold in it is a list of strings and objects."""
    pieces = value if isinstance(value, list) else [value]
    texts = (piece.get("text") if isinstance(piece, dict) else piece for piece in pieces)
    return "".join(text for text in texts if isinstance(text, str))


def _read_page(stream: Stream) -> Contents:
    page = parsed_html(stream.read_text().replace("<br>", "\n"), stream.name)
    title = page.css_first(".page_header .text")
    chat = title.text().strip() if title else None
    sender = None
    for message in page.css(".message.default"):
        # A sender's next messages do not repeat the name.
        if name := message.css_first(".message > .body > .from_name"):
            sender = name.text(deep=False).strip()
        stamp = message.css_first(".date")
        written = (stamp.attributes.get("title") or "") if stamp else ""
        date = re.sub(r"(\d\d)\.(\d\d)\.(\d{4})( \S+).*", r"\3-\2-\1\4", written)
        text = "\n\n".join(node.text().strip() for node in message.css(".body > .text"))
        yield Document(text, {"date": date, "sender": sender, "chat": chat})
    if page.css_first(".message.service"):
        yield _NOTICES
