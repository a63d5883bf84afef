"""Outlook's msg files, whose streams are named for the properties of [MS-OXPROPS]."""

import struct
from datetime import datetime, timedelta
from typing import Any

from themery.core.errors import InputError
from themery.reading import limits
from themery.reading.documents import Contents, Document
from themery.reading.formats import mail, office
from themery.reading.formats.replies import is_forward, own_words, thread_name
from themery.reading.streams import Stream, text_of_bytes
from themery.reading.table import Options

_PROPERTIES = "__properties_version1.0"
_SUBJECT, _TO, _BODY, _RTF_BODY, _HTML_BODY = "0037", "0E04", "1000", "1009", "1013"
_SENDER_SMTP, _SENDER_ADDRESS, _SENDER_NAME, _FILE_NAME = "5D01", "0C1F", "0C1A", "3707"
_TIME_SENT, _TIME_RECEIVED = 0x00390040, 0x0E060040


def has_signature(stream: Stream) -> bool:
    return office.has_ole_stream(stream, _PROPERTIES)


def read(stream: Stream, options: Options) -> Contents:
    import olefile

    limits.MESSAGE_BYTES.check(stream.size, stream.name)
    try:
        message = olefile.OleFileIO(stream.data)
        date = _date(_bytes(message, _PROPERTIES))
        body = _body(message, stream.name).replace("\r\n", "\n")
        subject = _string(message, _SUBJECT)
        address = _string(message, _SENDER_SMTP) or _string(message, _SENDER_ADDRESS)
        sender = address.lower() if "@" in address else _string(message, _SENDER_NAME)
        to = _string(message, _TO)
        folders = sorted({path[0] for path in message.listdir() if "__attach" in path[0]})
        attachments = [_string(message, _FILE_NAME, f"{f}/") or "unnamed" for f in folders]
    except office.OLE_ERRORS:
        raise InputError(f"{stream.name} is damaged, or is not an Outlook message.") from None
    text = own_words(body, is_forward(subject))
    columns = {"date": date, "sender": sender, "to": to, "subject": subject}
    columns |= {"thread": thread_name(subject), "attachments": "; ".join(attachments)}
    yield Document(text, {name: value or None for name, value in columns.items()})
    if text != body.strip():
        yield mail.left_out_quotes()
    if attachments:
        yield mail.left_out_attachments(attachments)


def _bytes(message: Any, path: str) -> bytes:
    return bytes(message.openstream(path).read()) if message.exists(path) else b""


def _string(message: Any, property: str, folder: str = "") -> str:
    path = f"{folder}__substg1.0_{property}"
    if wide := _bytes(message, f"{path}001F"):
        return wide.decode("utf-16-le", "replace").rstrip("\0")
    narrow = _bytes(message, f"{path}001E") or _bytes(message, f"{path}0102")
    return text_of_bytes(narrow.rstrip(b"\0"))


def _body(message: Any, name: str) -> str:
    if (plain := _string(message, _BODY)).strip():
        return plain
    if markup := _string(message, _HTML_BODY):
        return mail.text_of_mail_html(markup, name)
    if packed := _bytes(message, f"__substg1.0_{_RTF_BODY}0102"):
        from compressed_rtf import decompress

        try:
            content = decompress(packed)
        except Exception as error:  # It raises nothing more particular.
            raise ValueError from error
        return office.text_of(content, name)
    return ""


def _date(properties: bytes) -> str:
    """Times are tenths of a microsecond since 1601, in UTC."""
    values = {tag: value for tag, _, value in struct.iter_unpack("<IIQ", properties[32:])}
    ticks = values.get(_TIME_SENT) or values.get(_TIME_RECEIVED)
    return (datetime(1601, 1, 1) + timedelta(seconds=ticks // 10**7)).isoformat() if ticks else ""
