"""Folders that a program laid out, in which only some files hold messages."""

import os
import re
from pathlib import Path

import polars as pl

from themery.reading.formats.slack import names_of_users
from themery.reading.streams import Stream

SLACK_USERS = "users.json"
_SLACK_DAY = re.compile(r"[^/]+/\d{4}-\d\d-\d\d\.json")
_MAILDIR_MESSAGE = re.compile(r"(?:^|/)(?:cur|new)/\d{9,}[._][^/]{5,}$")
_MAILDIR_RECORD = re.compile(
    r"(?:^|/)(?:dovecot[.-][^/]+|courier[a-z]+|maildirfolder|maildirsize|subscriptions"
    r"|tmp/\d{9,}[._][^/]{5,}|courier[a-z]+/[^/]+)$"
)
_TELEGRAM_PAGE = re.compile(r"(?:^|/)messages\d*\.html$")


def is_maildir(folder: Path) -> bool:
    """A Maildir keeps its other mailboxes in folders that look hidden, such as `.Sent`."""
    return all(os.path.isdir(folder / name) for name in ("cur", "new"))  # noqa: PTH112


def is_in_maildir(path: str) -> bool:
    return _MAILDIR_MESSAGE.search(path) is not None and not path.startswith("__MACOSX")


def maildir_records(paths: set[str]) -> set[str]:
    """The indexes and half-delivered messages that a mail server keeps in its Maildirs."""
    if not any(map(is_in_maildir, paths)):
        return set()
    return set(filter(_MAILDIR_RECORD.search, paths))


def is_slack_day(path: str) -> bool:
    return _SLACK_DAY.fullmatch(path) is not None


def messages_among(paths: set[str]) -> set[str]:
    """The files of messages, if these are the paths of a chat's export."""
    if SLACK_USERS in paths or "channels.json" in paths:
        return set(filter(is_slack_day, paths))
    if "css/style.css" in paths and "images/back.png" in paths:
        return set(filter(_TELEGRAM_PAGE.search, paths))
    if "_chat.txt" in paths:  # WhatsApp on an iPhone, beside what was sent.
        return {"_chat.txt"}
    return set()


def with_names(messages: pl.DataFrame, users: Stream) -> pl.DataFrame:
    """Slack's messages, with names for the senders that had only codes."""
    return messages.with_columns(pl.col("sender").replace(names_of_users(users)))
