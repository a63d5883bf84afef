"""WhatsApp's exported chats, whose dates and times follow the telephone's locale."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from themery.reading.documents import Contents, Document
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream
from themery.reading.table import Options

_HALF = (
    r"[AaPp]\.?\s?[Mm]\.?|vorm\.|nachm\.|[صم]|오[전후]|午[前後]|[上中下]午|晚上|凌晨|早上|清晨|傍晚"
)
_AFTERNOON = ("p", "P", "nachm", "م", "오후", "午後", "中午", "下午", "晚上", "傍晚")
_STAMP = re.compile(
    r"(?P<bracket>\[)?(?P<day>\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4})\.?[,،]?\s{1,2}"
    r"(?:(?:à|um|klo|kl\.) )?"
    rf"(?:(?P<before>{_HALF})\s?)?(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    rf"(?:[:.](?P<second>\d\d))?(?:\s?(?P<after>{_HALF}))?"
    r"(?(bracket)\]:? |(?: [^\W\d][^\d:-]{0,14})?(?: [-–] |: ))"
)
_SENDER = re.compile(r"([^:\"“]{1,60}):(?: |$)")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_PLACEHOLDER = re.compile(
    r"<[^<>]*>|\S+\.\w{2,4} \([^()]*\)|\w+(?: card)? omitted|null"
    r"|(?:This message was|You) deleted(?: this message)?\.?"
)
_EDITED = re.compile(r" ?<This message was edited>$")
# Where the year, the month and the day stand.
_ORDERS = ((2, 1, 0), (2, 0, 1), (0, 1, 2))


class _Message(NamedTuple):
    day: str
    time: str
    lines: list[str]
    is_automatic: bool


def matches(start: str) -> bool:
    if _STAMP.search(start, 0, 300) is None:
        return False
    lines = _DIRECTION_MARKS.sub("", start).strip().split("\n", 50)[:50]
    stamps = [(line, _STAMP.match(line)) for line in lines]
    n_sent = sum(bool(_SENDER.match(line, stamp.end())) for line, stamp in stamps if stamp)
    return any(stamp for _, stamp in stamps[:5]) and n_sent >= min(3, len(lines) / 2)


def read(stream: Stream, options: Options) -> Contents:
    with stream.lines() as lines:
        messages = list(_messages(lines))
    days = _iso_days(list(dict.fromkeys(message.day for message in messages if message.day)))
    notices = []
    for number, message in enumerate(messages, 1):
        whole = "\n".join(message.lines).strip()
        sender = _SENDER.match(whole)
        if sender is None or not message.day:
            notices.append(number)
            continue
        first, _, rest = whole[sender.end() :].partition("\n")
        if message.is_automatic or _PLACEHOLDER.fullmatch(first):
            first = ""
        text = _EDITED.sub("", f"{first}\n{rest}".strip())
        when = f"{days.get(message.day, message.day)} {message.time}".strip()
        yield Document(text, {"date": when, "sender": sender[1].strip("~\u202f ")}, number)
    if notices:
        yield LeftOut("message", "It is a notice, with no sender.", notices, is_loss=False)


def _messages(lines: Iterable[str]) -> Iterator[_Message]:
    message = _Message("", "", [], False)
    for marked in lines:
        line = _DIRECTION_MARKS.sub("", marked).replace("\xa0", " ").rstrip("\n")
        stamp = _STAMP.match(line)
        if stamp is None:
            message.lines.append(line)
            continue
        if any(message.lines):
            yield message
        hour = int(stamp["hour"])
        if half := stamp["before"] or stamp["after"]:
            hour = hour % 12 + 12 * half.startswith(_AFTERNOON)
        time = f"{hour:02}:{int(stamp['minute']):02}:{int(stamp['second'] or 0):02}"
        # An iPhone marks its own words, in any language, with a left-to-right mark.
        is_automatic = bool(stamp["bracket"]) and ": \u200e" in marked[:100]
        message = _Message(stamp["day"], time, [line[stamp.end() :]], is_automatic)
    if any(message.lines):
        yield message


def _iso_days(days: list[str]) -> dict[str, str]:
    """Each day in ISO form, if one order fits best: messages follow each other in time."""
    readings = [found for order in _ORDERS if (found := _read_as(days, order))]
    if readings and "." in days[0]:  # No locale with dots puts the month first.
        readings = [found for found in readings if found != _read_as(days, _ORDERS[1])] or readings

    def disorder(dates: list[date]) -> tuple[int, int]:
        n_backwards = sum(first > second for first, second in pairwise(dates))
        return n_backwards, (max(dates) - min(dates)).days

    readings.sort(key=disorder)
    if not readings or any(
        other != readings[0] and disorder(other) == disorder(readings[0]) for other in readings
    ):
        return {}
    return {day: found.isoformat() for day, found in zip(days, readings[0], strict=True)}


def _read_as(days: list[str], order: tuple[int, int, int]) -> list[date]:
    dates = []
    for written in days:
        numbers = re.findall(r"\d+", written)
        year, month, day = (int(numbers[place]) for place in order)
        try:
            dates.append(date(year + 2000 if year < 100 else year, month, day))
        except ValueError:
            return []
    is_possible = all(2009 <= found.year <= date.today().year + 1 for found in dates)
    return dates if is_possible else []
