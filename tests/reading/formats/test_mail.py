from datetime import datetime
from email.message import EmailMessage
from textwrap import indent

import pytest

from tests.reading.formats import exports
from tests.reading.samples import texts, zipped
from themery.core.errors import LimitError
from themery.reading import limits, read_input
from themery.reading.formats.replies import own_words

OUTLOOK = "From: Bo Lind\nSent: Monday\nTo: Ana\nSubject: Ferry\n\nIs it late?"


@pytest.mark.parametrize(
    "rest",
    [
        "On Mon, 1 Jan 2024, Bo Lind <\nbo@example.org> wrote:\n\n> Is it late?\n>> Well?",
        "From: Bo Lind <bo@example.org>\nDate: Mon, 1 Jan 2024 09:00\n\n> Is it late?",
        "Am 01.01.2024 um 09:00 schrieb Bo Lind:\n> Is it late?",
        "On 1/1/24, bo@example.org wrote:\nIs it late?",
        f"-----Original Message-----\n{OUTLOOK}",
        f"________________________________\n{OUTLOOK}",
        "-- \nAna Ruiz\nHarbour Office",
        "Sent from my telephone",
    ],
)
def test_quotes_and_signatures_are_dropped(rest):
    assert own_words(f"It left late.\n\n{rest}") == "It left late."


def test_answers_between_quotes_and_forwarded_text_stay():
    assert own_words("> Late?\nYes.\n> Full?\nNo.") == "Yes.\nNo."
    forwarded = f"See this.\n\n----- Forwarded message -----\n{OUTLOOK}"
    assert own_words(forwarded) == "See this.\n\nIs it late?"


def mail(subject, **headers):
    message = EmailMessage()
    message["From"] = "Ana Ruíz <Ana@example.org>"
    message["Subject"] = subject
    message["Date"] = "Sat, 13 Jan 2024 23:30:00 -0800"
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    return message


def test_bodies_are_decoded_and_replies_join_their_thread(saved):
    first = mail("Café hours", Message_ID="<1@a>")
    first.set_content("Паром опоздал.", charset="koi8-r", cte="base64")
    first.add_attachment(b"%PDF", "application", "pdf", filename="plan.pdf")
    second = mail("Something else", In_Reply_To="<1@a>")
    second.set_content("<p>Café <b>open</b></p><blockquote>Паром</blockquote>", subtype="html")
    third = mail("RE: Re: Café hours")
    third.set_content("Good.\nFrom then on it sailed.", cte="quoted-printable")
    third.add_alternative("<p>Good.</p>", subtype="html")
    separator = b"From - Sat Jan 13 09:00:00 2024\n"
    content = b"".join(separator + each.as_bytes() + b"\n" for each in (first, second, third))
    reading = read_input(saved(content, "Inbox"))
    assert texts(reading) == ["Паром опоздал.", "Café open", "Good.\nFrom then on it sailed."]
    columns = reading.documents.metadata
    assert columns["thread"].to_list() == ["Café hours"] * 3
    assert columns["date"][0] == datetime(2024, 1, 13, 23, 30)
    assert columns["attachments"].to_list() == ["plan.pdf", None, None]
    assert reading.documents.ledger["status"][0] == "partly read"


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_maildir_with_a_mailbox_that_looks_hidden(saved, tmp_path, is_zipped):
    files = {"dovecot-uidlist": "3 V1 N2"}
    folders = [".Sent/cur", ".Sent/new", "cur", "new"]
    for folder, entry in zip(folders, exports.entries(exports.TEXTS[:4]), strict=True):
        files[f"{folder}/170513640{entry[0]}.M1P2.host,S=99"] = exports.message(*entry)
    for name, content in files.items():
        saved(content, f"mail/{name}")
    source = saved(zipped(files), "mail.zip") if is_zipped else tmp_path / "mail"
    assert texts(read_input(source)) == exports.TEXTS[:4]


@pytest.mark.parametrize(
    ("written", "sender"),
    [("Kim at example.org (Kim Bo)", "kim@example.org"), ("Kim at work", "Kim at work")],
)
def test_an_address_from_a_lists_archive(saved, written, sender):
    reading = read_input(saved(f"From: {written}\n\nIt left late.", "a.eml"))
    assert reading.documents.metadata["sender"].to_list() == [sender]


def test_an_outlook_message(saved):
    content = exports.outlook_message("RE: Ferry", f"It left late.\r\n\r\n{OUTLOOK}")
    reading = read_input(saved(content, "a.msg"))
    assert texts(reading) == ["It left late."]
    columns = reading.documents.metadata
    assert (columns["thread"][0], columns["date"][0]) == ("Ferry", datetime(2024, 1, 13, 9))


def test_a_message_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", limits.Limit(500, "bytes"))
    with pytest.raises(LimitError, match="500 bytes"):
        read_input(saved(exports.mbox(["word " * 200]), "a.mbox"))


def test_a_forward_of_a_forward_stays_in_any_language():
    start = "Anfang der weitergeleiteten Nachricht:\n\nVon: Bo\nBetreff: {}\nAn: Ana\n\n"
    first = start.format("Ferry") + "It is late.\n\nAm 1.1.24 schrieb Kim:\n> Is it?"
    second = start.format("Wtr: Ferry") + "See below.\n\n" + indent(first, "> ", bool)
    assert own_words(indent(second, "> ", bool), is_forwarded=True) == "See below.\n\nIt is late."


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_apple_mails_flags_are_no_text_and_its_attachments_are_named(saved, line_end):
    message = mail("Plans")
    message.set_content("The plan is ready.")
    message.add_alternative("<p>The plan is ready.</p>", subtype="html")
    message.get_payload(1).add_attachment(b"%PDF", "application", "pdf", filename="plan.pdf")
    plain = mail("Plans")
    plain.set_content("It sails at noon.\n> When?")
    flags = '<?xml version="1.0"?>\n<!DOCTYPE plist>\n<plist><key>flags</key></plist>\n'
    for name, content in (("1", message.as_string()), ("2", plain.as_string())):
        whole = f"{len(content)}   \n{content}{flags}"
        path = saved(whole.replace("\n", line_end), f"mail/{name}.emlx")
    reading = read_input(path.parent)
    assert texts(reading) == ["The plan is ready.", "It sails at noon."]
    assert reading.documents.metadata["attachments"].to_list() == ["plan.pdf", None]


def test_no_note_asks_to_tidy_the_columns_of_mail_but_a_missing_date_is_named(saved):
    for number, subject in enumerate(["Ferry", "FERRY", ""]):
        message = mail(subject)
        message.set_content("It is late.")
        if not subject:
            del message["Date"]
        path = saved(message.as_bytes(), f"mail/{number}.eml")
    assert read_input(path.parent).notes[1:] == (
        "Using the column 'date' as the dates.",
        "The column 'date' is blank in '2.eml'.",
    )
