"""WhatsApp's exported chats, whose dates and times follow the telephone's locale."""

import csv
import re
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from themery.reading import limits
from themery.reading.documents import MATCHED_CHARACTERS, Contents, Document
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream, suffix_of
from themery.reading.table import Options

_HALF = (
    r"[AaPp]\.?\s?[Mm]\.?|vorm\.|nachm\.|[صم]|오[전후]|午[前後]|[上中下]午|晚上|凌晨|早上|清晨|傍晚"
)
_AFTERNOON = ("p", "P", "nachm", "م", "오후", "午後", "中午", "下午", "晚上", "傍晚")
_STAMP = re.compile(
    r"(?P<bracket>\[)?(?P<day>\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4})\.?(?: ?[,،])?\s{1,2}"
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
_QUOTED_CELL = re.compile(r'(?m)^\[?\d[\d./-]{5,9}," ?\d')
# A spreadsheet's column of days, moved from before the times to after the messages.
_DAY_LAST = re.compile(r"(?m)^( ?\d\d?:\d\d.{0,9} - .*?),+(\d{1,4}[./-]\d\d?[./-]\d{1,4})\r?$")
_SEPARATORS = ("\t", ";", ",")
# Where the year, the month and the day stand.
_ORDERS = ((2, 1, 0), (2, 0, 1), (0, 1, 2))


class _Message(NamedTuple):
    day: str
    time: str
    lines: list[str]
    is_automatic: bool


def matches(start: str) -> bool:
    top = start[:1000].replace('"', "").replace(";", ",")
    if not _STAMP.search(top[:300]) and not _DAY_LAST.search(top.replace("\t", ",")):
        return False
    return _separator(start, ("", *_SEPARATORS)) is not None


def _separator(start: str, candidates: Iterable[str]) -> str | None:
    """The first of these under which the text is a chat. "" is for one that was never cut up."""
    lines = _DIRECTION_MARKS.sub("", start).strip().split("\n", 50)[:50]
    return next((each for each in candidates if _is_chat(list(_rejoined(lines, each)))), None)


def _rejoined(lines: Iterable[str], separator: str) -> Iterable[str]:
    """The lines as they were before a spreadsheet cut them at their commas, and padded them."""
    if not separator:
        return lines
    csv.field_size_limit(limits.LINE.most)
    rows = (next(csv.reader([line.rstrip("\n")], delimiter=separator), []) for line in lines)
    return (_DAY_LAST.sub(r"\2,\1", ",".join(row).strip(",")) for row in rows)


def _is_chat(lines: list[str]) -> bool:
    stamps = [(line, _STAMP.match(line)) for line in lines]
    n_sent = sum(bool(_SENDER.match(line, stamp.end())) for line, stamp in stamps if stamp)
    return any(stamp for _, stamp in stamps[:5]) and n_sent >= min(3, len(lines) / 2)


def read(stream: Stream, options: Options) -> Contents:
    start = stream.read_text(MATCHED_CHARACTERS)
    first_line = start.lstrip().partition("\n")[0]
    used = [each for each in _SEPARATORS if each in first_line[:14] or first_line.endswith(each)]
    is_table = suffix_of(stream.path) in (".csv", ".tsv") or "\t" in used
    is_table = is_table or _QUOTED_CELL.search(start) is not None
    separator = _separator(start, [*(used if is_table else ()), "", *_SEPARATORS])
    with stream.lines() as lines:
        messages = list(_messages(_rejoined(lines, separator or "")))
    days = _iso_days(list(dict.fromkeys(message.day for message in messages if message.day)))
    notices = []
    for number, message in enumerate(messages, 1):
        whole = "\n".join(message.lines).strip()
        sender = _SENDER.match(whole)
        if not message.day:
            yield LeftOut("the lines above the first message", "They have no date and time.")
            continue
        if sender is None:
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
