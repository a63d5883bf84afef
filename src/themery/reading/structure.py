"""Text whose lines are not documents, and which no format here reads."""

import re

from themery.core.advice import Advice, Setting
from themery.core.errors import InputError
from themery.reading.formats.transcript import FIELD_NAMES

_FEWEST_LINES = 8
_CODE = (
    r"[{}\])][;,]?$|.*(?:\) ?\{|\);|[\w\])\"'] ?[-+*]?= ?[^=]*;)$|(?://|/\*|#include|#!/|\"\"\")"
    r"|(?:def|class) \w+.*:$|(?:import [\w.]+(?: as \w+)?|from [\w.]+ import .*)$"
    r"|(?:if|elif|for|while|with) .*:$|(?:else|try):$|return(?: \S+){0,4}$"
    r"|[\w.$\[\]]+ ?(?:[-+]?=|<-) ?\S|[\w.]+\(.*[(),]$"
)
_FOR_CODE = "Save its prose as plain text"
# What a file is, the lines that show it, their least share, and what to do.
_KINDS = (
    ("a calendar or address book", r"(?:BEGIN|END):V[A-Z]+$", 0.02, "Export it as CSV"),
    ("subtitles", r"Dialogue: \d|\[\d\d:\d\d\.\d\d\]|\{\d+\}\{\d+\}", 0.3, "Save them as SRT"),
    ("subtitles", r".{0,12}\d:\d\d\S* --> \d", 0.15, "Save them as SRT"),
    ("XML or HTML", r"</?[\w:-]+(?: [^<>]*)?/?>(?:$|[^<>]*</[\w:-]+>$)", 0.6, "Convert it to CSV"),
    ("a piece of JSON", r"\"[^\"]+\": ?\S|[\[\]{}],?$", 0.7, "Correct it, and call it .json"),
    ("LaTeX", r"\\(?:documentclass|usepackage|begin|end|(?:sub)*section)\b", 0.1, "Give its PDF"),
    ("code or settings", _CODE, 0.5, _FOR_CODE),
)
_TAG = re.compile(
    r"(?:- |\{)?([A-Za-z][\w /-]{0,24})\}?:(?:\s|$)|([A-Z][A-Z0-9]{1,3}) +-? ?|(%\w) "
)
_CODE_SUFFIXES = re.compile(
    r"\.(py|ipynb|[jt]sx?|java|[ch](pp)?|cs|go|rs|rb|php|r|sh|sql|css|ya?ml|toml|ini)"
)


def refuse_code(suffix: str, name: str) -> None:
    if _CODE_SUFFIXES.fullmatch(suffix):
        raise _refusal(name, "code or settings", _FOR_CODE)


def refuse_structure(lines: list[str], name: str) -> None:
    """Raise an `InputError` if these lines, the first that are not blank, have such a structure."""
    lines = [line.strip()[:1000] for line in lines]
    if len(lines) < _FEWEST_LINES:
        return
    for kind, pattern, share, advice in _KINDS:
        if sum(map(bool, map(re.compile(pattern).match, lines))) >= share * len(lines):
            raise _refusal(name, kind, advice)
    tags = [match[0].strip("-:{} \t") for match in map(_TAG.match, lines) if match]
    distinct = list(dict.fromkeys(tags))
    repeated = [tag for tag in distinct if tags.count(tag) > 1]
    n_tagged = sum(map(tags.count, repeated))
    are_fields = len(repeated) > 2 or len(FIELD_NAMES.intersection(map(str.lower, repeated))) > 1
    if are_fields and n_tagged >= len(lines) / 2:
        kind = f"records with tagged fields ({', '.join(repeated[:4])})"
        raise _refusal(name, kind, "Export them as CSV or RIS")


def _refusal(name: str, kind: str, advice: str) -> InputError:
    return InputError(
        f"{name} looks like {kind}, so its lines are not documents. {advice}.",
        Advice("To read each line all the same, give {}.", Setting("format", "lines")),
    )
