"""E-mail: one message in a file, as in a Maildir, or many in an mbox."""

import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime
from functools import lru_cache

from themery.core.errors import InputError, LimitError
from themery.core.messages import counted, listed
from themery.reading import limits
from themery.reading.documents import Contents, Document
from themery.reading.formats.html import text_of_html
from themery.reading.formats.replies import is_forward, own_words, thread_name
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream, text_of_bytes
from themery.reading.table import Options

# The line that starts a message in an mbox. A sentence that starts with "From" has no such date.
_FROM_LINE = re.compile(
    rb"From (?:.{0,300}?\b[A-Z][a-z]{2},? .{0,20}\d\d?:\d\d.{0,30}|-? ?|\S{1,99}@\S{1,99} ?)\r?\n"
)
_HEADERS = re.compile(r"(?:[A-Za-z][\w.-]*+:.*+\n(?:[ \t].*+(?:\n|\Z))*+){3,}+")
_OF_MAIL = {"message-id", "received", "mime-version", "newsgroups", "return-path", "lines", "date"}
# Apple Mail puts a message's length before it, and its flags after it.
_EMLX_LENGTH = re.compile(rb"\d{1,12} *(?:\r\n?|\n)")
_EMLX_FLAGS = re.compile(rb"<\?xml[^<>]*>[^<>]{0,20}<(?:!DOCTYPE[^<>]{1,2})?plist")
# The names that an encrypted message's body goes by, in PGP and S/MIME.
_ENCRYPTED = re.compile(r".*[/.]pgp-encrypted|application/(x-)?pkcs7-mime|smime\.p7m")
# A mailing list's archive writes "kim at example.org (Kim)".
_DISGUISED = re.compile(r"^([\w.+-]{1,64}) at ([\w-]+\.[\w.-]+)(?= \(|$)")
_SIGNATURES = re.compile(r"application/(x-)?(pgp|pkcs7)-signature")


def is_mbox(stream: Stream) -> bool:
    first, _, rest = stream.head(600).lstrip(b"\xef\xbb\xbf\r\n").partition(b"\n")
    return first.startswith(b"From ") and re.match(rb">?From |[\w-]+:", rest) is not None


def is_message(start: str) -> bool:
    headers = _HEADERS.match(start)
    if headers is None:
        return False
    names = re.findall(r"(?m)^([\w.-]+):", headers[0].lower())
    # Messages that were pasted one after another must not pass for one.
    is_alone = len(re.findall(r"\n\nFrom: .*\n(?:\w+: .*\n){2}", start)) < 3 or "received" in names
    return "from" in names and not _OF_MAIL.isdisjoint(names) and is_alone


def read_mbox(stream: Stream, options: Options) -> Contents:
    threads: dict[str, str] = {}
    n_quoting = n_with_attachments = 0
    for number, content in enumerate(_messages(stream), 1):
        try:
            document, has_quotes = _document(content, threads, stream.name)
        except (InputError, LimitError) as error:
            yield LeftOut("message", str(error), [number])
            continue
        n_quoting += has_quotes
        n_with_attachments += bool(document.columns and document.columns["attachments"])
        yield document._replace(row=number)
    if n_quoting:
        yield left_out_quotes(f" in {counted(n_quoting, 'message')}")
    if n_with_attachments:
        part = f"the attachments of {counted(n_with_attachments, 'message')}"
        yield LeftOut(part, "Only their names are read, into the column 'attachments'.")


def read_message(stream: Stream, options: Options) -> Contents:
    limits.MESSAGE_BYTES.check(stream.size, stream.name)
    is_wide = b"\0" in stream.head(4)  # Windows saves some messages in UTF-16.
    content = stream.read_text().encode() if is_wide else stream.head()
    content = content.lstrip(b"\xef\xbb\xbf\r\n")
    if length := _EMLX_LENGTH.match(content):
        # The stated length is wrong once the file's line ends have been changed.
        ends = [found.start() for found in _EMLX_FLAGS.finditer(content)]
        content = content[length.end() : ends[-1] if ends else None]
    document, has_quotes = _document(content, {}, stream.name)
    yield document
    if has_quotes:
        yield left_out_quotes()
    if document.columns and (names := document.columns["attachments"]):
        yield left_out_attachments(names)


def left_out_quotes(where: str = "") -> LeftOut:
    reason = "They are not the message's own words."
    return LeftOut(f"the quoted replies and signatures{where}", reason, is_loss=False)


def left_out_attachments(names: list[str]) -> LeftOut:
    """What one message had attached. The body of an encrypted message is an attachment too."""
    if any(map(_ENCRYPTED.fullmatch, names)):
        reason = "Open the message in its mail program, and save its text."
        return LeftOut("the encrypted or sealed part", reason)
    return LeftOut("the attachments", f"Only their names are read: {listed(names)}.")


def _messages(stream: Stream) -> Iterator[bytes]:
    """The standard library's `mailbox` needs a path, which a file inside a zip file has not."""
    if not is_mbox(stream):
        raise InputError(
            f"{stream.name} does not start with a 'From' line, so it is not a mailbox in the mbox "
            "format. Export the mail again."
        )
    lines: list[bytes] = []
    size = 0
    while line := stream.data.readline(limits.MESSAGE_BYTES.most + 1):
        if line.startswith(b"From ") and _FROM_LINE.match(line):
            if any(map(bytes.strip, lines)):
                yield b"".join(lines).removeprefix(b"\xef\xbb\xbf")
            lines = []
            size = 0
        lines.append(line[1:] if line.startswith(b">From ") else line)
        size += len(line)
        if size > limits.MESSAGE_BYTES.most:
            raise limits.MESSAGE_BYTES.error(f"A message in {stream.name}")
    yield b"".join(lines)


def _document(content: bytes, threads: dict[str, str], name: str) -> tuple[Document, bool]:
    """A message, and whether it quoted others. `threads` has the thread of each id so far."""
    try:
        message = message_from_bytes(content)
        body = _body(message, name)
        attachments = _attachments(message)
    except RecursionError:
        raise InputError(f"A message in {name} has parts nested too deeply.") from None
    headers = {key.lower(): str(value) for key, value in reversed(list(message.raw_items()))}
    subject = _decoded(headers.get("subject", ""))
    own_id = headers.get("message-id", "").strip()
    earlier = re.findall(r"<[^<>]+>", headers.get("references") or headers.get("in-reply-to", ""))
    known = (threads[id] for id in earlier if id in threads)
    thread = next(known, None) or thread_name(subject) or next(iter(earlier), own_id)
    threads[own_id] = thread
    columns = {
        "date": _date(headers.get("date", "")),
        "sender": _people(headers.get("from", "")),
        "to": _people(headers.get("to") or headers.get("newsgroups", "")),
        "subject": subject or None,
        "thread": thread or None,
        "attachments": attachments or None,
    }
    if "x-gmail-labels" in headers:
        columns["labels"] = _decoded(headers["x-gmail-labels"])
    body = body.replace("\r\n", "\n").replace("\r", "\n")
    text = own_words(body, is_forward(subject))
    return Document(text, columns), text != body.strip()


def _is_body(part: Message) -> bool:
    kind = part.get_content_type()
    is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
    return is_text and part.get_content_disposition() != "attachment"


def _attachments(part: Message) -> list[str]:
    """The names of the files in a part. Apple Mail puts them in the HTML version alone."""
    kind = part.get_content_type()
    if part.is_multipart():
        inner = [child for child in part.get_payload() if isinstance(child, Message)]
        if kind == "multipart/alternative":
            inner = [child for child in inner if child.is_multipart() or child.get_filename()]
        return [name for child in inner for name in _attachments(child)]
    is_decoration = kind.startswith("image/") and "content-id" in part
    if _is_body(part) or is_decoration or _SIGNATURES.fullmatch(kind):
        return []
    return [_decoded(part.get_filename() or kind)]


def _body(part: Message, name: str) -> str:
    kind = part.get_content_type()
    if part.is_multipart():
        inner = [child for child in part.get_payload() if isinstance(child, Message)]
        if kind != "multipart/alternative":
            return "\n\n".join(filter(None, (_body(child, name) for child in inner)))
        inner.sort(key=lambda child: child.get_content_type() != "text/plain")
        return next(filter(str.strip, (_body(child, name) for child in inner)), "")
    if not _is_body(part):
        return ""
    content = part.get_payload(decode=True)
    text = _text(content if isinstance(content, bytes) else b"", part.get_content_charset())
    if kind == "text/html":
        return text_of_mail_html(text, name)
    if str(part.get_param("delsp")).lower() == "yes":  # Lines may be wrapped within words.
        return re.sub(r"(?<!--) \r?\n(?!>)", "", text)
    return text


def text_of_mail_html(markup: str, name: str) -> str:
    """The text of a message in HTML, with its quotes marked as they are in plain text."""
    markup = re.sub(r"(?i)<br\b[^<>]*>", "<br>\ue000", markup)
    markup = re.sub(r"(?i)<(/?)blockquote\b[^<>]*>", "<p>\ue001\\1</p>", markup)
    lines = []
    depth = 0
    for line in text_of_html(markup, name).replace("\ue000", "\n").split("\n"):
        if line.startswith("\ue001"):
            depth = max(depth - 1, 0) if line.endswith("/") else depth + 1
        else:
            lines.append(f"> {line.strip()}" if depth else line.strip())
    return "\n".join(lines)


def _text(content: bytes, charset: str | None) -> str:
    # Mail often names a charset that it is not in, or that does not exist.
    with suppress(LookupError, ValueError):
        return content.decode("cp1252" if charset == "iso-8859-1" else charset or "utf-8")
    return text_of_bytes(content)


def _decoded(header: str) -> str:
    """A header's value on one line, whether it came in encoded words or in raw bytes."""
    if not header.isascii():
        header = _text(header.encode(errors="surrogateescape"), None)
    elif "=?" in header and len(header) < 10_000:
        with suppress(HeaderParseError):
            parts = decode_header(header)
            header = "".join(_text(p, code) if isinstance(p, bytes) else p for p, code in parts)
    return " ".join(header.split())


@lru_cache(maxsize=4096)  # The same people write again and again, and parsing is slow.
def _people(header: str) -> str | None:
    """Addresses, which are steadier than names; or, where there are none, what was written."""
    found = []
    header = _DISGUISED.sub(r"\1@\2", header)
    with suppress(RecursionError):
        found = [address for _, address in getaddresses([header[:10_000]]) if "@" in address]
    people = [_decoded(address).lower() for address in found] or [_decoded(header)]
    return "; ".join(people) or None


def _date(header: str) -> str | None:
    try:
        return parsedate_to_datetime(header).replace(tzinfo=None).isoformat()
    except (ValueError, OverflowError):
        return header.strip() or None
