"""Files that passed through another program read as the originals do."""

import csv
import io

import polars as pl
import pytest

from themery.core.errors import InputError, SettingError
from themery.reading import read_input

TEXTS = [f"The ferry left the harbour late, and {n} people waited there." for n in range(12)]
CHAT = [f"13/01/2024, {10 + n}:00 - Ana Ruiz: {text}" for n, text in enumerate(TEXTS)]


def texts_in(path, content):
    path.write_text(content)
    return read_input(path).documents.texts.to_list()


def as_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n", **dialect).writerows(rows)
    return file.getvalue()


def test_old_qualtrics_with_a_space_after_each_comma(tmp_path):
    head = "V1, V8, Q1, Q2\nResponseID, StartDate, Rate your visit from 1 to 5, Tell us more.\n"
    rows = [f'R_{n}, 2024-01-01 09:30:00, {n % 5}, "{text}"\n' for n, text in enumerate(TEXTS)]
    assert texts_in(tmp_path / "a.csv", head + "".join(rows)) == TEXTS


@pytest.mark.parametrize("under", [["-", "", ""], ["---", "---", "---"]])
def test_dashes_under_the_header_are_no_document(tmp_path, under):
    rows = [["id", "year", "text"], under, *([n, 2000 + n, text] for n, text in enumerate(TEXTS))]
    assert texts_in(tmp_path / "a.csv", as_csv(rows)) == TEXTS


def test_na_is_blank_when_every_field_is_quoted(tmp_path):
    rows = [["id", "text"], *enumerate([*TEXTS, "NA", "NA"])]
    found = texts_in(tmp_path / "a.csv", as_csv(rows, quoting=csv.QUOTE_ALL))
    assert list(filter(None, found)) == TEXTS


@pytest.mark.parametrize("name", ["a.ris", "a.txt"])
def test_colour_codes_hide_no_tag(tmp_path, name):
    head = "TY  - JOUR", "AU  - Ruiz, Ana"
    lines = [line for text in TEXTS for line in (*head, f"AB  - {text}", "ER  - ")]
    assert texts_in(tmp_path / name, "".join(f"\x1b[32m{x}\x1b[0m\n" for x in lines)) == TEXTS


@pytest.mark.parametrize(
    ("name", "dialect"),
    [
        ("a.csv", {}),
        ("a.csv", {"delimiter": ";"}),
        ("a.txt", {"delimiter": "\t"}),
        ("a.txt", {"quoting": csv.QUOTE_ALL}),
    ],
)
def test_a_chat_that_a_spreadsheet_cut_at_its_commas(tmp_path, name, dialect):
    rows = [[*line.split(","), ""] for line in CHAT]
    assert texts_in(tmp_path / name, as_csv(rows, **dialect)) == TEXTS


def test_a_chat_in_a_workbook_is_named(tmp_path):
    frame = pl.DataFrame([line.split(",") for line in CHAT], orient="row")
    frame.write_excel(tmp_path / "a.xlsx", include_header=False)
    with pytest.raises(InputError, match="WhatsApp"):
        read_input(tmp_path / "a.xlsx")


def test_a_sheet_is_used_or_refused_among_several_files(tmp_path):
    for name in "ab":
        pl.DataFrame({"text": TEXTS}).write_csv(tmp_path / f"{name}.csv")
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        with pytest.raises(SettingError, match="workbook"):
            read_input(source, sheet="Answers")
    pl.DataFrame({"text": TEXTS}).write_excel(tmp_path / "c.xlsx", "Answers")
    assert len(read_input(tmp_path, sheet="Answers").documents) == 36


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("layout", ["day last", "indented", "own columns"])
def test_a_chat_that_was_rearranged_in_a_spreadsheet(tmp_path, name, separator, layout):
    cells = [line.split(",") for line in CHAT]
    rows = {
        "day last": [[*row[1:], row[0]] for row in cells],
        "indented": [["", *row] for row in cells],
        "own columns": [["date", "time", "sender", "message"]]
        + [["13/01/2024", f"{10 + n}:00", "Ana Ruiz", text] for n, text in enumerate(TEXTS)],
    }
    assert texts_in(tmp_path / name, as_csv(rows[layout], delimiter=separator)) == TEXTS
    columns = read_input(tmp_path / name).documents.metadata
    assert (columns["sender"][0], columns["date"][0].day) == ("Ana Ruiz", 13)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Café Паром 港 👩 open", "utf-8"), ("Café open", "cp1252")],
)
def test_bare_letters_in_rtf(tmp_path, text, encoding):
    (tmp_path / "a.rtf").write_bytes(rf"{{\rtf1\ansi\uc0 {text}\par}}".encode(encoding))
    assert read_input(tmp_path / "a.rtf").documents.texts.to_list() == [text]
