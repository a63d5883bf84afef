"""SRT, WebVTT and SBV: cues are joined into turns or, where nobody is named, into passages."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from themery.reading.documents import Contents, Document
from themery.reading.formats.transcript import SPEAKER, seconds_of
from themery.reading.streams import Stream
from themery.reading.table import Options

_TIME = r"(?:\d{1,3}:)?\d\d?:\d\d?(?:[.,:]\d{1,3})?"
# Only the start is used, so a mistyped end costs no cue.
_TIMING = re.compile(rf"[ \t]*+({_TIME})(?: *--> *\d|,(?=\d:){_TIME})")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_LABEL = re.compile(rf"(?:>> ?|- ?)?({SPEAKER}): +")
_STYLE = re.compile(r"<[^<>]*>|\{\\[^{}]*\}")
# Without speakers, a passage ends at a sentence's end once it is this long, or at twice the length.
_PASSAGE_CHARACTERS = 400


class _Cue(NamedTuple):
    """One line of a cue."""

    start: str
    speaker: str | None
    text: str


def matches(start: str) -> bool:
    lines = start.lstrip().split("\n", 3)[:3]
    return lines[0].startswith("WEBVTT") or any(map(_TIMING.match, lines[:2]))


def read(stream: Stream, options: Options) -> Contents:
    with stream.lines() as lines:
        cues = _with_labels_as_speakers(_with_first_lines_as_speakers(list(_cues(lines))))
    has_speakers = 2 * sum(cue.speaker is not None for cue in cues) > len(cues) / 5
    turn: list[_Cue] = []
    size = 0
    for cue in cues:
        if turn and cue.text == turn[-1].text and cue.speaker in (None, turn[0].speaker):
            continue  # Automatic captions show each line twice.
        if turn and _starts_turn(cue, turn, size, has_speakers):
            yield _document(turn, has_speakers)
            turn = []
            size = 0
        turn.append(cue)
        size += len(cue.text)
    if turn:
        yield _document(turn, has_speakers)


def _starts_turn(cue: _Cue, turn: list[_Cue], size: int, has_speakers: bool) -> bool:
    if has_speakers:
        return cue.speaker not in (None, turn[0].speaker)
    ends_sentence = turn[-1].text.endswith(tuple(".!?。！？"))
    return size >= (1 if ends_sentence else 2) * _PASSAGE_CHARACTERS


def _document(turn: list[_Cue], has_speakers: bool) -> Document:
    columns = {"speaker": turn[0].speaker} if has_speakers else {}
    text = " ".join(cue.text for cue in turn)
    return Document(text, columns | {"seconds": str(seconds_of(turn[0].start))})


def _cues(lines: Iterable[str]) -> Iterator[_Cue]:
    """What is not under a timing is a cue's number, a note or a style."""
    start = None
    is_empty = False
    for line, following in pairwise(chain(lines, [""])):
        if timing := _TIMING.match(line):
            start = timing[1]
            is_empty = True
        elif not line.strip():
            start = start if is_empty and line != "\n" else None
        elif start is not None:
            is_empty = False
            voice = _VOICE.search(line)
            text = html.unescape(_STYLE.sub("", line)).replace("\xa0", " ").strip()
            is_next_number = line.strip().isdigit() and _TIMING.match(following)
            if text and not is_next_number:
                yield _Cue(start, voice[1].strip() if voice else None, text)


def _with_first_lines_as_speakers(cues: list[_Cue]) -> list[_Cue]:
    """Teams writes the name on a line of its own, above the words."""
    groups = [list(group) for _, group in groupby(cues, lambda cue: cue.start)]
    names = {group[0].text for group in groups}
    if len(names) > max(len(groups) / 2, 3) or any(len(group) < 2 for group in groups):
        return cues
    if not all(re.fullmatch(SPEAKER, name) and not name.endswith(".") for name in names):
        return cues
    return [cue._replace(speaker=name.text) for name, *said in groups for cue in said]


def _with_labels_as_speakers(cues: list[_Cue]) -> list[_Cue]:
    """Zoom and others write "Name: words". A label that comes once may be part of a sentence."""
    labels = [None if cue.speaker else _LABEL.match(cue.text) for cue in cues]
    counts = Counter(label[1] for label in labels if label)
    is_usual = 2 * counts.total() > len(cues)
    return [
        _Cue(cue.start, label[1], cue.text[label.end() :])
        if label and (is_usual or counts[label[1]] > 1)
        else cue
        for cue, label in zip(cues, labels, strict=True)
    ]
