"""Slack's exports: a folder for each channel, and in it a file for each day."""

import html
import re
from pathlib import PurePath

from themery.reading.documents import Contents, Document
from themery.reading.formats.chats import objects_in, parsed_json, time_of
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream
from themery.reading.table import Options

_NOTICE = re.compile(r"(channel|group)_|bot_(add|remove)|(un)?pinned_item|tombstone|reminder_add")
_LINK = re.compile(r"<((?:[@#!]|[a-z]+:)[^<>|]*)(?:\|([^<>]*))?>")
_EMOJI = re.compile(r"(?<!\w):[a-z+][a-z0-9_+-]{0,40}:")


def matches(start: str) -> bool:
    is_list = start.lstrip().startswith("[") and '"message"' in start
    return is_list and re.search(r'"ts":\s*"\d{9,10}\.\d{6}"', start) is not None


def read(stream: Stream, options: Options) -> Contents:
    channel = PurePath(stream.path).parent.name or None
    notices = []
    for number, message in enumerate(objects_in(parsed_json(stream)), 1):
        if _NOTICE.match(str(message.get("subtype"))):
            notices.append(number)
            continue
        profile = next(objects_in([message.get("user_profile")]), {})
        columns = {
            "date": time_of(message.get("ts")),
            "sender": profile.get("real_name") or message.get("user") or message.get("username"),
            "channel": channel,
            "thread": f"{channel} {message.get('thread_ts') or message.get('ts')}",
        }
        text = _LINK.sub(_shown, str(message.get("text") or ""))
        yield Document(html.unescape(_EMOJI.sub("", text)).strip(), columns, number)
    if notices:
        yield LeftOut("message", "It is a notice from Slack.", notices, is_loss=False)


def _shown(link: re.Match[str]) -> str:
    """A link's words. A mention of a person is only a code."""
    return "" if link[1].startswith(("@", "!")) else link[2] or link[1]


def names_of_users(stream: Stream) -> dict[str, str]:
    """Each person's name by their code, from the export's users.json."""
    names = {}
    for user in objects_in(parsed_json(stream)):
        profile = next(objects_in([user.get("profile")]), {})
        if name := profile.get("real_name") or user.get("real_name") or user.get("name"):
            names[str(user.get("id"))] = str(name)
    return names
