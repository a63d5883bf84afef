"""What the writer of a message wrote, without what they quoted and without their signature."""

import re

_REPLY = "re|aw|sv|vs|antw|res|rif|r|odp|ynt|ответ|回复|答复|回覆"
_FORWARD = "fwd?|wg|wtr|tr|rv|enc|doorst|vb|pd|转发|轉寄"
_PREFIXES = re.compile(rf"(?i)^(?:(?:{_REPLY}|{_FORWARD}) ?(?:\[\d+\])?[:：] *|\[[^\]]*\] *)+")
_FORWARDED = re.compile(rf"(?i)(?:\[[^\]]*\] *)?(?:{_FORWARD}) ?[:：]")
_FROM = "from|von|de|da|van|från|fra|od|от|发件人|差出人"
# The headers of an earlier message, which Outlook puts above it in place of marking its lines.
_EARLIER = re.compile(
    rf"(?im)^ *\**(?:{_FROM}) ?[:：].*\n(?:.+\n)??"
    r"(?:\n? *\**\w[\w -]{0,15}[:：].*(?:\n|\Z)){2,9}"
    r"|^ *-{3,20} ?(?:original message|reply message|ursprüngliche nachricht|message d'origine"
    r"|mensaje original) ?-{3,20} *\n(?:\n? *\w[\w -]{0,15}[:：].*\n){0,9}"
)
_FORWARD_MARK = re.compile(
    r"(?im)^[- ]*+(?:(?:begin )?forwarded (?:message|by)\b.*"
    r"|(?:[\w ]{0,14} )?(?:weitergeleiteten? nachricht|message (?:réexpédié|transféré)"
    r"|mensaje reenviado|messaggio inoltrato|doorgestuurd bericht|mensagem (?:re)?encaminhada"
    r"|vidarebefordrat meddelande|пересылаемое сообщение|转发的?邮件)[-:： ]*)\n"
)
_SUBJECT_OF_FORWARD = re.compile(rf"(?im)^[^:：\n]+[:：][* ]*(?:{_FORWARD}) ?[:：]")
_MOST_FORWARDS = 20
_WROTE = (
    "wrote|writes|said|says|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev"
    "|napisał|написал|пишет|写道"
)
_ATTRIBUTION = re.compile(rf"(?i)(?:{_WROTE}).{{0,120}}[:：]$|@.*[:：]$|<.+ at .+>:$")
_STARTS_ATTRIBUTION = re.compile(r"(?:On|Am|Le|El|Em|Il|Op|Den|In article) .*[\d<]|-+ On ")
# Mew, a mail program, names what it quotes by two or three of its headers.
_QUOTED_HEADERS = re.compile(r"(?m)^From: .*\n(?:Subject: .*\n)?Date: .*\n(?=\n?>)")
_SIGNATURE = re.compile(r"-- ?|Sent (?:from|with|via) .{2,50}|Get Outlook for .{2,60}")
# Where a list's archive took an attachment out.
_SCRUBBED = re.compile(r"-{14} next part -{14}\n(?:A|An) [\w -]+ was scrubbed")
_RULE = re.compile(r"[-_]{8,}")
_LONGEST_SIGNATURE = 15


def is_forward(subject: str) -> bool:
    return _FORWARDED.match(subject) is not None


def thread_name(subject: str) -> str:
    """The subject without "Re:" and the like."""
    return _PREFIXES.sub("", subject)


def own_words(body: str, is_forwarded: bool = False) -> str:
    """The body without quotes and signature. What was forwarded stays, as it may be nowhere else.

    Example:
        >>> own_words("Yes.\\n\\nOn Monday, Kim wrote:\\n> Lunch?")
        'Yes.'
    """
    body = _SCRUBBED.split(body, 1)[0]
    texts = []
    for _ in range(_MOST_FORWARDS):  # What was forwarded may itself be a forward.
        headers = _EARLIER.search(body)
        own = body[: headers.start()] if headers else body
        if not is_forwarded and not _FORWARD_MARK.search(own):
            texts.append(own)
            break
        body = re.sub(r"(?m)^> ?", "", body)
        headers = _EARLIER.search(body)
        texts.append(_FORWARD_MARK.sub("", body[: headers.start()] if headers else body))
        if headers is None:
            break
        body = body[headers.end() :]
        is_forwarded = _SUBJECT_OF_FORWARD.search(headers[0]) is not None
    return "\n\n".join(filter(None, map(_unquoted, texts)))


def _unquoted(body: str) -> str:
    kept: list[str] = []
    is_quote = False
    for line in _QUOTED_HEADERS.sub("", body).split("\n"):
        line = line.rstrip()
        if line.lstrip().startswith(">"):
            if not is_quote:
                _drop_attribution(kept)
            is_quote = True
        elif line or (kept and kept[-1]):
            kept.append(line)
            is_quote = is_quote and not line
    for number in range(max(len(kept) - _LONGEST_SIGNATURE, 0), len(kept)):
        if _SIGNATURE.fullmatch(kept[number]):
            del kept[number:]
            break
    # Some programs put nothing but "On Monday, Kim wrote:" above the earlier message.
    for number, line in enumerate(kept):
        if number and _STARTS_ATTRIBUTION.match(line) and "@" in line and _is_attribution(line):
            del kept[number:]
            break
    while kept and (not kept[-1] or _RULE.fullmatch(kept[-1].strip())):
        kept.pop()
    return "\n".join(kept).strip()


def _is_attribution(line: str) -> bool:
    return len(line) < 300 and _ATTRIBUTION.search(line) is not None


def _drop_attribution(lines: list[str]) -> None:
    """Take "On Monday, Kim wrote:", which may be wrapped, off the end."""
    end = len(lines) - 1 if lines and not lines[-1] else len(lines)
    if end > 1 and (_STARTS_ATTRIBUTION.match(lines[end - 2]) or lines[end - 2].endswith("<")):
        if _is_attribution(" ".join(lines[end - 2 : end])):
            del lines[end - 2 :]
    elif end and _is_attribution(lines[end - 1]):
        del lines[end - 1 :]
