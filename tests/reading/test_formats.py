"""Workbooks, JSON, Parquet and text files."""

import json
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reading import samples
from tests.reading.samples import CLEAN, HEADER, ROWS, contents, noted, seeded, texts, workbook
from themery.core.errors import InputError, SettingError, UnknownError
from themery.reading import read_input

CELLS = [
    HEADER,
    *([id, date.fromisoformat(day), int(score), text] for id, day, score, text in ROWS),
]
RECORDS = [
    dict(zip(HEADER, [id, day, int(score), text], strict=True)) for id, day, score, text in ROWS
]
COLUMNS = {name: [record[name] for record in RECORDS] for name in HEADER}


@pytest.mark.parametrize(
    "rows",
    [
        CELLS,
        [HEADER, *ROWS],
        [["Survey"], [], ["Author", "Ana"], [], *CELLS[:2], [], *CELLS[2:], ["Total", None, 1199]],
        {number + 3: [None, *row] for number, row in enumerate(CELLS)},
    ],
    ids=["typed", "all text", "title and total", "away from the corner"],
)
def test_a_sheet_reads_like_the_clean_table(saved, rows):
    assert contents(read_input(saved(workbook(Posts=rows), "posts.xlsx"))) == CLEAN


def test_an_open_document_sheet(saved):
    path = saved(samples.open_document_sheet([HEADER, *ROWS]), "posts.ods")
    assert contents(read_input(path)) == CLEAN


def test_the_sheet_with_the_text_is_picked_unless_one_is_named(saved):
    path = saved(workbook(Empty=[], Cover=[["text"], ["By Ana"]], Posts=CELLS), "posts.xlsx")
    reading = read_input(path)
    assert contents(reading) == CLEAN
    assert "'Posts'" in noted(reading) and "'Cover'" in noted(reading)
    for sheet in ("cover", 2, "2"):
        assert texts(read_input(path, sheet=sheet)) == ["By Ana"]
    with pytest.raises(UnknownError, match=r"no sheet 'Data'.*'Posts'"):
        read_input(path, sheet="Data")


def test_cells_keep_their_meaning(saved):
    noon = datetime(2024, 1, 2, 12, 30)
    rows = [
        ["id", "text", "at", "ok", "x"],
        [1, "=SUM(A1)", noon, True, 1.234],
        [2, 42, noon, False, 1e-7],
    ]
    assert contents(read_input(saved(workbook(Posts=rows), "a.xlsx"))) == (
        ["1", "2"],
        ["=SUM(A1)", "42"],
        {"at": [noon, noon], "ok": [True, False], "x": [1.234, 1e-7]},
    )


def test_a_blank_cell_in_a_one_column_sheet_shifts_nothing(saved):
    path = saved(workbook(Posts=[["text"], ["one"], [], ["three"]]), "a.xlsx")
    assert texts(read_input(path)) == ["one", "", "three"]


JSON_SHAPES = {
    "lines": "\n".join(map(json.dumps, RECORDS)),
    "lines with gaps": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)) + "\n \n",
    "indented records": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2),
    "wrapped": json.dumps({"status": "ok", "result": {"tags": [1], "items": RECORDS}}),
    "columns": json.dumps(COLUMNS),
    "pandas columns": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "pandas split": json.dumps({"columns": HEADER, "index": [0, 1, 2], "data": ROWS}),
    "by id": json.dumps({row[0]: dict(zip(HEADER[1:], row[1:], strict=True)) for row in ROWS}),
    "key case": json.dumps([{key.upper(): cell for key, cell in RECORDS[0].items()}, *RECORDS[1:]]),
}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a"])
@pytest.mark.parametrize("shape", JSON_SHAPES)
def test_json_in_any_usual_shape(saved, shape, name):
    assert contents(read_input(saved(JSON_SHAPES[shape], name))) == CLEAN


def test_json_values_of_every_kind(saved):
    lines = [
        '{"id": 12345678901234567890, "text": "cut \\ud83d", "user":{"age":3}, "tags": ["a","b"]}',
        '{"id": "x", "text": NaN, "user": {"age": 4.5}, "tags": [1, {"b": null}]}',
        '{"id": 3}',
    ]
    assert contents(read_input(saved("\n".join(lines), "a.jsonl"))) == (
        ["12345678901234567890", "x", "3"],
        ["cut \ufffd", "", ""],
        {"user.age": [3, 4.5, None], "tags": ["a; b", '[1, {"b": null}]', None]},
    )


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_one_record_with_lists_in_it_is_one_document(saved, name):
    record = {"text": "one two", "mentions": [{"name": "Ana"}, {"name": "Bo"}]}
    assert texts(read_input(saved(json.dumps(record), name))) == ["one two"]


def test_json_of_only_strings(saved):
    assert texts(read_input(saved('["a b", null, "c"]', "a.json"))) == ["a b", "", "c"]
    assert contents(read_input(saved('{"p": "a b", "q": "c"}', "a.json")))[0] == ["p", "q"]


def test_a_key_may_first_appear_late(saved):
    path = saved('{"text": "a b"}\n' * 5000 + '{"text": "c", "n": 1}', "a.jsonl")
    assert contents(read_input(path))[2] == {"n": [None] * 5000 + [1]}


def test_broken_json_names_its_line(saved):
    with pytest.raises(InputError, match="not valid JSON at line 3"):
        read_input(saved('{"text": "a"}\n\n{"text": oops}\n{"text": "c"}\n', "a.jsonl"))


@seeded
@given(st.lists(st.none() | st.text(), min_size=1, max_size=6), st.booleans(), st.booleans())
def test_any_json_texts_come_back(saved, written, as_lines, escaped):
    records = [{"n": n, "text": text} for n, text in enumerate(written)]
    values = records if as_lines else [records]
    path = saved("\n".join(json.dumps(value, ensure_ascii=escaped) for value in values), "a.json")
    assert texts(read_input(path, encoding="utf-8")) == [text or "" for text in written]


def test_parquet_keeps_its_types(tmp_path):
    path = tmp_path / "posts [1].parquet"
    with path.open("wb") as file:
        pl.DataFrame(COLUMNS | {"code": ["1", "2", "3"]}).write_parquet(file)
    ids, found, metadata = contents(read_input(path))
    assert metadata.pop("code") == ["1", "2", "3"]
    assert (ids, found, metadata) == CLEAN


def test_a_document_on_each_line(saved):
    reading = read_input(
        saved('Good, but slow\r\n\r\n"Never," she said\u2028twice\r\n\r\n', "a.txt")
    )
    assert contents(reading) == (
        [0, 1, 2],
        ["Good, but slow", "", '"Never," she said\u2028twice'],
        {},
    )


def test_lines_of_prose_are_not_a_table(saved):
    lines = ["Well, review, and then send it back to me", "Yes, it was, I think", "No, not, ever"]
    assert texts(read_input(saved("\n".join(lines), "a.txt"))) == lines


def test_wrapped_prose_is_read_by_paragraph(saved):
    paragraph = "the quick brown fox jumps over the lazy dog and runs far off\n" * 4 + "to bed."
    path = saved("\n\n".join([paragraph] * 6), "book.txt")
    assert texts(read_input(path)) == [paragraph] * 6
    assert len(read_input(path, format="lines").documents) == 35


@seeded
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n")), max_size=6))
def test_any_lines_come_back(saved, middle):
    lines = ["first", *middle, "last"]
    path = saved("\n".join(lines), "a.txt")
    assert texts(read_input(path, format="lines", encoding="utf-8")) == lines


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", workbook(Posts=CELLS)[:900], "damaged"),
        ("a.xlsx", b"not a workbook", "not a workbook"),
        ("a.parquet", b"PAR1\x15 cut", "damaged"),
        ("a.pdf", b"%PDF-1.4 cut", "damaged"),
        ("a.docx", b"not a document", "damaged"),
        ("a.doc", b"\xd0\xcf\x11\xe0 old", "damaged"),
        ("a.mallet", b"\xac\xed\x00\x05", "MALLET's binary format"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "ImageTopics"),
        ("a.bin", b"\x89BIN\r\n\x1a\n\0\0\0\rIHDR\0\0", "not in a known format"),
        ("a.csv", bytes(range(256)) * 20, "not in a known format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named(saved, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_input(saved(content, name))


def test_a_missing_file_and_an_unknown_format(tmp_path):
    with pytest.raises(InputError, match=r"no file or folder .*posts.csv"):
        read_input(tmp_path / "posts.csv")
    with pytest.raises(SettingError, match=r"no format 'dbf'.*csv"):
        read_input(["a"], format="dbf")


def test_the_sheet_with_the_columns_wanted_beats_one_with_more_text(saved):
    book = workbook(
        Log=[["notes"], ["Very many words, and yet not the ones wanted"]],
        Replies=[["Reply"], ["Too slow."]],
    )
    path = saved(book, "a.xlsx")
    assert texts(read_input(path, text="reply")) == ["Too slow."]
    assert texts(read_input(path, like={"text": ["Reply"]})) == ["Too slow."]


def test_lines_of_keywords_are_not_a_table(saved):
    lines = ["wheat, barley", "violin, piano", "mast, keel"]
    assert texts(read_input(saved("\n".join(lines), "a.txt"))) == lines


def test_json_arrays_under_a_header_are_rows(saved):
    assert contents(read_input(saved(json.dumps({"values": [HEADER, *ROWS]}), "a.json"))) == CLEAN
    assert texts(read_input(saved('[["red", "fox"], ["hen"]]', "b.json"))) == ["red; fox", "hen"]


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.xls", "<html><table><tr><td>text<tr><td>one<tr><td>two</table>", "save as xlsx"),
        ("a.xml", '<?xml version="1.0"?>\n<docs>\n<doc>one</doc>\n</docs>', "is XML"),
        ("a.pptx", samples.zipped({"[Content_Types].xml": "<a/>"}), "is not really a .pptx file"),
    ],
    ids=["xls", "xml", "pptx"],
)
def test_a_format_that_would_be_misread_is_named(saved, name, content, advice):
    with pytest.raises(InputError, match=advice):
        read_input(saved(content, name))
