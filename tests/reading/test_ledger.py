"""Every file and row is accounted for, under the number that the user sees."""

import pytest

import themery
from tests.reading.samples import delimited, noted, pdf_file, texts, workbook, zipped
from themery.core.ledger import sources_table, summary
from themery.reading import read_input
from themery.reading.picture_names import is_mostly_pictures

PROSE = [f"The ferry number {n} was late again this morning" for n in range(12)]
ROWS = [
    ["Ferry survey"],
    [],
    ["who", "text"],
    ["Ana", "two\nlines"],
    [],
    [],
    ["Bo", ""],
    ["who", "text"],
    ["Cy", "the end"],
]


def entries(reading):
    return sources_table(reading.documents.ledger).drop("reason").rows()


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_rows_are_those_of_the_spreadsheet(saved, name):
    reading = read_input(saved(delimited(ROWS) if name == "a.csv" else workbook(S=ROWS), name))
    assert reading.documents.origins["row"].to_list() == [4, 7, 9]
    assert "No text in 1 document: row 7." in reading.notes
    assert entries(reading) == [
        (name, "read", 3),
        *(
            (f"{name}, {rows}", "left out", 0)
            for rows in ("row 1", "rows 5 to 6", "row 7", "row 8")
        ),
    ]


def test_a_sheet_that_starts_lower_down_keeps_its_numbers(saved):
    book = workbook(Data={10: ["text", "n"], 11: ["a b", 1], 13: ["c d", 2]}, Codes=[["x"]])
    reading = read_input(saved(book, "a.xlsx"))
    assert reading.documents.origins["row"].to_list() == [12, 14]
    assert entries(reading)[:2] == [
        ("a.xlsx", "partly read", 2),
        ("a.xlsx, the sheet 'Codes'", "left out", 0),
    ]


def test_a_line_that_only_names_the_separator_is_no_row(saved):
    assert read_input(saved("sep=;\nn;text\n1;a b\n")).documents.origins["row"].to_list() == [2]


def test_rows_of_several_files_are_named_with_their_file(saved):
    paths = [saved("n,text\n1,a b\n2,\n", "a.csv"), saved("n,text\n\n3,\n4,c d\n", "b.csv")]
    assert f"row 3 of {str(paths[0])!r} and row 3 of {str(paths[1])!r}" in noted(read_input(paths))


def test_a_document_with_no_words_is_named_by_its_row(saved):
    path = saved(delimited([["n", "text"], [], ["1", "of the"], *(["2", text] for text in PROSE)]))
    assert "1 document has no words left, and so no topic (row 3)." in themery.read(path).notes


FILES = {f"{n}.txt": PROSE[n] for n in range(3)} | {
    "sub/report.pdf": pdf_file("A typed page about the ferry"),
    "broken.pdf": "%PDF-1.4",
    "empty.txt": " ",
    "list.csv": "file,year\n0.txt,2020\n",
    **{f"photo{n}.jpg": "" for n in range(30)},
}


@pytest.mark.parametrize("as_zip", [False, True])
def test_every_file_of_a_folder_has_one_entry(saved, tmp_path, as_zip):
    for name, content in FILES.items():
        saved(content, f"in/{name}")
    reading = read_input(saved(zipped(FILES), "in.zip") if as_zip else tmp_path / "in")
    table = sources_table(reading.documents.ledger)
    assert sorted(table["source"]) == sorted(FILES)
    assert table.filter(status="read")["source"].to_list() == [*FILES][:4]
    assert table.filter(status="left out")["reason"].null_count() == 0
    assert summary(reading.documents.ledger) == "Of 37 sources, 4 were read and 33 were left out."
    assert not is_mostly_pictures(tmp_path / "in")


def test_documents_are_not_thrown_out_for_spreadsheets(saved, tmp_path):
    for n in range(3):
        saved(PROSE[n], f"{n}.txt")
        saved("id,cost\n1,20\n", f"budget{n}.csv")
    saved(f"id,comment\n1,{PROSE[3]}\n2,{PROSE[4]}\n", "comments.csv")
    reading = read_input(tmp_path)
    assert texts(reading) == PROSE[:5]
    assert [status for _, status, _ in entries(reading)].count("left out") == 3
    assert texts(read_input(tmp_path, format="documents")) == PROSE[:3]
    for n in range(3):
        (tmp_path / f"budget{n}.csv").unlink()
    assert texts(read_input(tmp_path, format="tables")) == PROSE[3:5]


def test_a_quoted_cell_that_looks_like_many_rows_is_named(saved):
    swallowed = "".join(f"{n},row {n}\n" for n in range(3, 9))
    path = saved(f'id,text\n1,"real\nquoting"\n2,"Great\n{swallowed}9,only 5"\n')
    assert "A cell in row 3 " in noted(read_input(path))


def test_a_note_names_a_file_or_a_message_and_no_row_of_it(tmp_path):
    opening = "From a@example.org Wed Jan  1 00:00:00 2020\nFrom: a@example.org\n\n"
    (tmp_path / "box.mbox").write_text(f"{opening}{PROSE[0]}\n\n{opening}\n")
    (tmp_path / "empty.txt").write_text("")
    expected = "No text in 2 documents: message 2 of 'box.mbox' and 'empty.txt'."
    assert expected in read_input(tmp_path).notes
    assert "No text in 1 document: message 2." in read_input(tmp_path / "box.mbox").notes
