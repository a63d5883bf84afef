"""Interviews and debates in which each turn starts with its speaker's name."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from themery.reading.documents import Contents, Document
from themery.reading.streams import Stream
from themery.reading.table import Options

SPEAKER = r"[^\W\d_][\w.'’-]{0,24}+(?:,? [\w(][\w.'’()-]{0,24}+){0,3}?"
_TIME = r"[\[(#]?((?:\d\d?:)?\d\d?:\d\d)(?:[.,-]\d{1,3})?[\])#]?"
_LABELS = (
    # "Kim: words", perhaps in bold, with a time before or after the name.
    re.compile(
        rf"(?:{_TIME}[ \t-]+)?\**(?P<speaker>{SPEAKER})(?: +{_TIME})? ?\**(?::\**(?:\s+|$)|：)"
    ),
    # "Kim  0:03" on a line of its own, as transcription programs write.
    re.compile(rf"(?P<speaker>{SPEAKER})[ \t]+{_TIME}$"),
)
# Records of fields look just like turns.
FIELD_NAMES = frozenset(
    """title author authors abstract date subject from to source keywords year id url text name
    description type category body summary rating review tags location published publication
    label content doi link time note error warning info debug received message-id content-type
    mime-version content-transfer-encoding return-path""".split()  # noqa: SIM905
)
_FEWEST_TURNS = 6
_FEWEST_CHARACTERS = 25  # In an average turn. Settings and lists of values have fewer.


class _Label(NamedTuple):
    speaker: str
    time: str | None
    rest: str


def seconds_of(time: str) -> int:
    """The whole seconds in a time such as 1:02:03.5."""
    parts = re.split("[.,]", time)[0].split(":")[:3]
    return sum(int(part) * 60**power for power, part in enumerate(reversed(parts)))


def _label(line: str) -> _Label | None:
    for pattern in _LABELS:
        if match := pattern.match(line[:200].replace("\xa0", " ")):
            speaker = match["speaker"]
            words = speaker.split()
            if not (words[0].islower() or words[-1].islower()) or len(words) == 1:
                times = (group for group in match.groups() if group and group != speaker)
                return _Label(speaker, next(times, None), line[match.end() :])
    return None


def matches(start: str) -> bool:
    if start.count(":") + start.count("：") < _FEWEST_TURNS:
        return False
    lines = [line.strip() for line in start.split("\n", 400)[:400]]
    labels = list(map(_label, lines))
    counts = Counter(label.speaker for label in labels if label)
    turns = [label.speaker for label in labels if label and counts[label.speaker] > 1]
    speakers = set(turns)
    if len(turns) < max(_FEWEST_TURNS, 0.6 * counts.total()) or len(speakers) < 2:
        return False
    if 2 * sum(speaker.lower() in FIELD_NAMES for speaker in turns) >= len(turns):
        return False
    if 2 < len(speakers) <= len(turns) / 3 and _keep_their_order(turns):
        return False
    if len(start) < _FEWEST_CHARACTERS * len(turns) or any(line.endswith("{") for line in lines):
        return False
    # A line that goes on with a sentence is not another chance to name a speaker.
    n_unnamed = sum(
        bool(line)
        and not label
        and (not before or before[-1] in '.!?。！？"”' or len(before) > 120)
        for before, line, label in zip(["", *lines], lines, labels, strict=False)
    )
    n_changes = sum(first != second for first, second in pairwise(turns))
    is_dialogue = n_changes >= max(10, 0.9 * len(turns))
    return n_unnamed <= (4 if is_dialogue else 1) * len(turns)


def _keep_their_order(turns: list[str]) -> bool:
    """Fields come in one order, though some are missing. People answer each other."""
    changes = {(first, second) for first, second in pairwise(turns) if first != second}
    return not any((second, first) in changes for first, second in changes)


def read(stream: Stream, options: Options) -> Contents:
    lines = [line.strip() for line in stream.read_text().split("\n")]
    labels = list(map(_label, lines))
    counts = Counter(label.speaker for label in labels if label)
    is_every_line = counts.total() > 0.9 * sum(map(bool, lines))
    columns: dict[str, str | int] = {}
    said: list[str] = []
    for line, label in zip(lines, labels, strict=True):
        if label is None or not (is_every_line or _is_speaker(label, counts)):
            said.append(line)
            continue
        if any(said):
            yield Document("\n".join(said).strip(), columns)
        columns = {"speaker": label.speaker}
        if label.time:
            columns["seconds"] = seconds_of(label.time)
        said = [label.rest]
    if any(said):
        yield Document("\n".join(said).strip(), columns)


def _is_speaker(label: _Label, counts: Counter[str]) -> bool:
    is_marked = label.speaker.isupper() or label.time is not None or not label.rest
    return counts[label.speaker] > 1 or is_marked
