"""A folder that mixes mail, slides and scans is read whole, and its losses are easy to find."""

import pytest

from tests.reading.formats import exports
from tests.reading.samples import texts
from themery.core.ledger import sources_table
from themery.reading import read_input

MINUTES = "The board met on Monday, and sold the ferry."


def maildir(saved, ending=""):
    for number, time, name, text in exports.entries(exports.TEXTS[:4]):
        message = exports.message(number, time, name, text + ending)
        saved(message, f"dump/mail/cur/170513640{number}.M1P2.host")


def reasons(reading):
    return dict(sources_table(reading.documents.ledger).select("source", "reason").iter_rows())


def test_documents_beside_a_maildir_are_read_and_its_indexes_are_not(saved, tmp_path):
    maildir(saved)
    saved("3 V1 N2", "dump/mail/dovecot-uidlist")
    saved(MINUTES, "dump/minutes.txt")
    reading = read_input(tmp_path / "dump")
    assert texts(reading) == [*exports.TEXTS[:4], MINUTES]
    assert "mail server" in reasons(reading)["mail/dovecot-uidlist"]


def test_quoted_replies_have_one_entry_for_all_the_files(saved, tmp_path):
    maildir(saved, "\n\n> Is it late?")
    sources = list(reasons(read_input(tmp_path / "dump")))
    assert sources[4:] == ["in 4 files, the quoted replies and signatures"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.mbox", "", "is empty"),
        ("a.msg", "", "is empty"),
        ("a.zip", "PK", "Unpack it"),
        ("a.pst", "!BDN", "Convert it to mbox"),
        ("a.tiff", "II*", "any writing in it was not read"),
        ("a.eml", "From: a@b.c\nContent-Type: application/pkcs7-mime\n\nMIAG", "encrypted"),
        ("a.eml", "From: a@b.c\nContent-Type: application/pdf; name=plan.pdf\n\n%PDF", "plan.pdf"),
    ],
)
def test_the_reason_names_the_cause(saved, tmp_path, name, content, reason):
    maildir(saved)
    saved(content, f"dump/{name}")
    assert reason in reasons(read_input(tmp_path / "dump"))[name]


def test_what_came_with_a_chat_is_not_said_to_be_beside_tables(saved, tmp_path):
    lines = [f"13/01/2024, 1{n}:00 - Ana: {text}" for n, text in enumerate(exports.TEXTS[:4])]
    saved("\n".join(lines), "dump/_chat.txt")
    saved(MINUTES, "dump/minutes.txt")
    assert "exported chat" in reasons(read_input(tmp_path / "dump"))["minutes.txt"]


def test_a_note_lists_blank_files_with_commas(saved, tmp_path):
    saved(exports.mbox(exports.TEXTS[:4]), "dump/mail.mbox")
    for name in "abc":
        saved("", f"dump/{name}.txt")
    notes = read_input(tmp_path / "dump").notes
    assert "No text in 3 documents: 'a.txt', 'b.txt' and 'c.txt'." in notes
