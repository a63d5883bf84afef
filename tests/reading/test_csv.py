import gzip
import io
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reading.samples import CLEAN, HEADER, ROWS, contents, delimited, noted, seeded, texts
from tests.reading.test_feed import everything, feed_of
from themery.core.errors import InputError, SettingError, ThemeryError
from themery.core.sizes import SIZES
from themery.reading import read_input
from themery.reading.feed import TEXT
from themery.reading.tables.csv_parser import CsvParser, Dialect

TABLE = [HEADER, *ROWS]
CSV = delimited(TABLE)
SAVED_AS = {
    "clean": CSV,
    "semicolons": delimited(TABLE, ";"),
    "tabs": delimited(TABLE, "\t"),
    "pipes": delimited(TABLE, "|"),
    "spaces after commas": delimited(TABLE, ", "),
    "sep line": "sep=~\n" + delimited(TABLE, "~"),
    "windows line ends": CSV.replace("\n", "\r\n"),
    "mac line ends": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r\n", 2),
    "no last line end": CSV.rstrip(),
    "title": "Survey results, spring\n\n" + CSV,
    "padded title": "Survey results,,,\n,,,\n" + CSV,
    "export details": "Author,Ana\nDate,2024-05-01\n\n" + CSV,
    "comments": "# Exported today\n# By Ana\n" + CSV,
    "group names": "Details,,Values,\n" + CSV,
    "fence": f"```csv\n{CSV}```\n",
    "blank rows": delimited([[], HEADER, ROWS[0], [], [" "], [""] * 4, *ROWS[1:], [""] * 4, []]),
    "header case and spaces": delimited([[" ID", "Date ", "SCORE", " Text "], *ROWS]),
    "header again": delimited([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "trailing separators": delimited([[*row, ""] for row in TABLE]),
    "qualtrics": delimited([HEADER, ["Who?"] * 4, ['{"ImportId":"QID1"}'] * 4, *ROWS]),
    "total": CSV + "Total,,1199,\n",
    "backslash escapes": CSV.replace('""staff""', r"\"staff\""),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved, variant):
    assert contents(read_input(saved(SAVED_AS[variant]))) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(saved, encoding):
    assert contents(read_input(saved(CSV, encoding=encoding))) == CLEAN


def test_gbk_is_detected_and_noted(saved):
    reviews = ["这个手机非常好用，质量很好", "酒店的房间很干净，服务也不错"]
    reading = read_input(saved("\n".join(["评论", *reviews]), encoding="gbk"))
    assert texts(reading) == reviews
    assert "GB18030" in noted(reading)


def test_the_first_accent_may_come_late(saved):
    path = saved("id,text\n" + "".join(f"{n},plain words\n" for n in range(20_000)) + "x,café\n")
    assert texts(read_input(path))[-1] == "café"


def test_a_given_encoding_is_used_or_refused(saved):
    path = saved("\ufefftext\nŁódź\n")
    assert read_input(path, encoding="utf-8").documents.columns == {"text": ["text"]}
    with pytest.raises(InputError, match="not text in the ascii encoding, at line 1"):
        read_input(path, encoding="ascii")
    with pytest.raises(SettingError, match="no encoding 'klingon'"):
        read_input(path, encoding="klingon")


@pytest.mark.parametrize("name", ["POSTS.CSV", "posts [1].csv", "posts.txt", "posts", "posts.xls"])
def test_any_file_name(saved, name):
    assert contents(read_input(saved(delimited(TABLE, "\t"), name))) == CLEAN


def test_gzip_and_standard_input(saved, monkeypatch):
    packed = gzip.compress(CSV.encode())
    assert contents(read_input(saved(packed, "posts.csv.gz"))) == CLEAN
    for data in (packed, CSV.encode()):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        assert contents(read_input("-")) == CLEAN
    with pytest.raises(InputError, match="damaged or incomplete"):
        read_input(saved(packed[:-20], "cut.csv.gz"))


def test_short_rows_are_padded(saved):
    reading = read_input(saved('text,group,n\n"a b\nc",x\nd e f\ng h,y,2\n'))
    assert contents(reading)[1:] == (
        ["a b\nc", "d e f", "g h"],
        {"group": ["x", None, "y"], "n": [None, None, 2]},
    )


def test_a_thousand_columns(saved):
    names = [f"q{n}" for n in range(1001)]
    reading = read_input(saved(delimited([[*names, "text"], [*[""] * 1001, "a b"]])))
    assert (reading.documents.metadata.columns, texts(reading)) == (names, ["a b"])


def test_names_that_look_like_patterns(saved):
    reading = read_input(saved("^a.*$,*,text\n1,x,a b\n2,y,c d\n"), text=["text", "column *"])
    assert contents(reading)[1:] == (["a b\n\nx", "c d\n\ny"], {"column ^a.*$": [1, 2]})


def test_a_three_megabyte_cell(saved):
    long = "word, " * 500_000
    assert texts(read_input(saved(f'id,text\n1,"{long}"\n2,short\n'))) == [long, "short"]


def test_a_first_quote_at_row_30000(saved):
    rows = "".join(f"{n},plain words\n" for n in range(30_000))
    found = texts(read_input(saved(f'id,text\n{rows}last,"one, two\nthree"\n')))
    assert (len(found), found[-1]) == (30_001, "one, two\nthree")


@pytest.mark.parametrize(
    "header", ["text\n", "Opinion\n", "", "Spring survey\n\nOpinion\n", "# Export\ntext\n"]
)
def test_one_column_whose_text_has_commas(saved, header):
    lines = [
        "Good food, but very slow service",
        "Dear, cold, and far too salty",
        "Fine, I think it was",
    ]
    assert texts(read_input(saved(header + "\n".join(lines)))) == lines


def test_a_blank_cell_in_one_column_shifts_nothing(saved):
    reading = read_input(saved('text\nfirst one\n\nthird one\n""\n\n\n'))
    assert contents(reading) == ([0, 1, 2, 3], ["first one", "", "third one", ""], {})
    assert "rows 3, 5" in noted(reading)


def test_a_row_with_only_metadata_is_a_blank_document(saved):
    assert texts(read_input(saved("group,text\na,one two\nb,\n,\nc,three\n"))) == [
        "one two",
        "",
        "three",
    ]


@pytest.mark.parametrize("first", ["ham", "17"])
def test_a_file_without_a_header_keeps_its_first_row(saved, first):
    reading = read_input(
        saved(f"{first}\tSee you at noon\n5\tYou won a prize\n{first}\tOn my way\n")
    )
    assert len(reading.documents) == 3
    assert "no header" in noted(reading)


@pytest.mark.parametrize("header", ["", "kind,under,said\n"])
def test_values_that_are_also_column_names(saved, header):
    said = ["The roses need more water today", "The senate passed the budget again"]
    path = saved(f"{header}comment,post,{said[0]}\ncomment,post,{said[1]}\n")
    assert texts(read_input(path)) == said


def test_a_survey_header_of_questions(saved):
    question = "What did you think of the service that you had today?"
    path = saved(f"Age,{question}\n31,It was quick and kind\n45,Nobody came to the table\n")
    assert read_input(path).documents.columns == {"text": [question]}


def test_unnamed_and_repeated_columns_are_kept(saved):
    reading = read_input(saved(",text,n,n\n0,one two,1,2\n1,three four,3,4\n"))
    assert contents(reading)[2] == {"column 1": [0, 1], "n": [1, 3], "n 4": [2, 4]}


def test_quotes_that_are_only_text(saved):
    path = saved('id\ttext\n1\t"Hello" she said\n2\t"Never closed\n3\ta 5" disk\n')
    assert texts(read_input(path)) == ['"Hello" she said', '"Never closed', 'a 5" disk']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,text\n1,"a\nb"\n2,one, two\n', "Line 4 .* 3 fields .cells., but the header has 2"),
        ('id,text\n1,fine\n2,"never closed\n3,swallowed\n', "line 3 .* not closed"),
        ("id,text\n", "header .* but no rows"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n1,2\n3,4\n", "No column .* holds text"),
    ],
)
def test_a_fault_is_named(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_input(saved(content))


def test_formulas_markup_and_escapes_stay_text(saved):
    hostile = ["=SUM(A1)", "<script>alert(1)</script>", "\x1b[2Jgone"]
    rows = [["id", "text", hostile[2]], *([cell] * 3 for cell in hostile), ["x", "y", ""]]
    reading = read_input(saved(delimited(rows)))
    assert contents(reading) == (
        [*hostile, "x"],
        [*hostile, "y"],
        {"\x1b[2jgone": [*hostile, None]},
    )
    assert "\x1b" not in noted(reading)


@seeded
@given(
    st.lists(st.text(st.sampled_from("ab é中,;|\t\"'\n\\#="), max_size=20), min_size=1, max_size=8),
    st.sampled_from(",;|\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
def test_any_texts_come_back_as_written(saved, written, separator, end, text_first):
    rows = [["id", "text"], *([f"d{n}", text] for n, text in enumerate(written))]
    rows = [row[::-1] for row in rows] if text_first else rows
    assert texts(read_input(saved(delimited(rows, separator, end)), encoding="utf-8")) == written


@seeded
@given(
    st.lists(st.sampled_from([*',;\t"\n\n {}[]:\0é1', "text", "id", "a b", "sep="]), max_size=30),
    st.sampled_from(["a.csv", "a.txt", "a.jsonl", "a.mallet", "a.md"]),
)
def test_any_jumble_is_read_in_line_or_refused_clearly(saved, pieces, name):
    try:
        documents = read_input(saved("".join(pieces), name)).documents
    except ThemeryError as error:
        assert str(error).endswith(".")
    else:
        assert len(documents.texts) == len(documents) > 0
        assert documents.metadata.height in (0, len(documents))


def test_footnotes_below_a_table_are_left_out(saved):
    below = [["Total", "", "1199", ""], [], ["Source: the council"], ["Figures are rounded"], []]
    reading = read_input(saved(delimited([HEADER, *ROWS, *below])))
    assert contents(reading) == CLEAN and "'Source: the council'" in noted(reading)
    kept = read_input(saved("text,score\nAll was well,1\nNote: this is my view,\n"))
    assert texts(kept) == ["All was well", "Note: this is my view"]


def test_quotes_in_two_rows_of_a_tab_file_swallow_nothing(saved):
    lines = ['"I said so', "more text", 'and it is 5"', "last one"]
    path = saved("id\ttext\n" + "".join(f"{n}\t{line}\n" for n, line in enumerate(lines)), "a.tsv")
    assert texts(read_input(path)) == lines


def test_a_form_whose_question_is_an_instruction(saved):
    path = saved("Name,Tell us about your visit to the clinic.\nAna,It was fine\nBo,A long wait\n")
    assert contents(read_input(path))[1:] == (
        ["It was fine", "A long wait"],
        {"name": ["Ana", "Bo"]},
    )


@pytest.mark.parametrize("opened", [io.StringIO(CSV), io.BytesIO(gzip.compress(CSV.encode()))])
def test_an_open_file_reads_like_its_path(opened):
    assert contents(read_input(opened)) == CLEAN


def test_a_mistyped_name_among_files_is_not_a_document(saved):
    with pytest.raises(InputError, match=r"no file or folder 'absent\.csv'"):
        read_input([str(saved(CSV)), "absent.csv"])


ODD_QUOTES = {
    "two stray quotes": (
        'id\ttext\n1\t"I said\n2\tmore\n3\tit is 12"\n4\t"Whole"\n',
        ['"I said', "more", 'it is 12"', '"Whole"'],
    ),
    "a path beside escapes": (
        'id,text\n1,"a \\"b\\" in C:\\new"\n2,C:\\new\n3,"C:\\new\\"\n4,"\\\\host"\n',
        ['a "b" in C:\\new', "C:\\new", "C:\\new\\", "\\\\host"],
    ),
    "escapes over lines": (
        'id,text\n1,"one\n\\"two\\", three\nfour"\n2,"5\\""\n3,"6\\", wide"\n',
        ['one\n"two", three\nfour', '5"', '6", wide'],
    ),
    "a stray beside quoting": (
        'id,text\n1,"a, b"\n2,"Hi" she said\n3,"c\nd"\n',
        ["a, b", '"Hi" she said', "c\nd"],
    ),
    "stray quotes around many rows": (
        'id,text\n1,"a\n2,b\n3,c\n4,d\n5,e"\n',
        ['"a', "b", "c", "d", 'e"'],
    ),
    "stray quotes in neighbouring rows": ('id,text\n1,"a\n2,b"\n3,c\n', ['"a', 'b"', "c"]),
    "a letter": (
        'id,text\n1,"Hi\nWell, no\nSo, yes\nOr, not\nBye, Al"\n',
        ["Hi\nWell, no\nSo, yes\nOr, not\nBye, Al"],
    ),
    "an address": ('id,text\n1,"High St\nLeeds, UK"\n2,b\n', ["High St\nLeeds, UK", "b"]),
    "tabs in quoted cells": ('id\ttext\n1\t"a\nb\tc"\n2\t"d\ne"\n', ["a\nb\tc", "d\ne"]),
    "never closed": ('id\ttext\n1\t"a\n' + "2\tb\n" * 30, ['"a', *"b" * 30]),
    "qualtrics": ('id,text\nWho?,Why?\n"{""ImportId"":1}",x\n1,a b\n', ["a b"]),
}


@pytest.mark.parametrize("case", ODD_QUOTES)
@pytest.mark.parametrize("block", [1, 1000])
def test_a_file_and_a_stream_read_odd_quotes_alike(saved, monkeypatch, case, block):
    content, expected = ODD_QUOTES[case]
    monkeypatch.setattr(SIZES, "csv_block_characters", block)
    assert texts(read_input(saved(content), id="none")) == expected
    with feed_of(saved(content), id="none") as feed:
        assert everything(feed)[TEXT].to_list() == expected


def test_a_late_stray_quote_is_text_and_its_rows_are_named(saved):
    path = saved("n\ttext\n" + "1\tplain\n" * 40_000 + '2\t"a\n3\tb\n4\t12"\n')
    reading = read_input(path)
    assert texts(reading)[-3:] == ['"a', "b", '12"']
    assert "rows 40002, 40004" in noted(reading)
    with feed_of(path) as feed:
        assert everything(feed, most=50_000)[TEXT].to_list() == texts(reading)


def test_a_stray_quote_inside_a_cell_of_several_lines_is_refused(saved):
    with pytest.raises(InputError, match=r"line 2 .* not closed"):
        read_input(saved('id,text\n1,"first\nsecond "x" line"\n2,b\n'))


@seeded
@given(
    st.lists(st.sampled_from(["1,", "2\t", '"', '"', '\\"', "a", "\n", "\n"]), max_size=40),
    st.sampled_from(",\t"),
)
def test_rows_do_not_depend_on_how_lines_come(pieces, separator):
    def outcome(blocks):
        parser = CsvParser(Dialect(separator, width=2), "it")
        try:
            rows = [row for block in blocks for row in parser.parse_block(block)]
            return rows + list(parser.parse([], is_last=True))
        except InputError as error:
            return str(error)

    lines = "".join(pieces).splitlines(keepends=True)
    assert outcome([lines]) == outcome([line] for line in lines)


RUSSIAN = "Паром опять опоздал, и пассажиры долго ждали капитана на холодной пристани"
GERMAN = "Die Fähre kam wieder zu spät, und die Gäste mußten draußen über eine Stunde frieren"
SLOVENE = "Trajekt je že spet zamujal, potniki pa so čakali več kot šest ur v pristanišču"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (RUSSIAN, "iso8859-5"),
        (SLOVENE, "iso8859-2"),
        *((GERMAN, encoding) for encoding in ("mac-roman", "cp850", "cp1252")),
    ],
)
def test_older_encodings_are_read_as_written(saved, text, encoding):
    assert texts(read_input(saved(f"{text}\n" * 5, "a.txt", encoding))) == [text] * 5


def test_a_page_is_read_in_the_charset_that_it_declares(saved):
    page = '<html><head><meta charset="iso-8859-2"></head><body>Žena</body></html>'
    assert texts(read_input(saved(page, "a.html", "iso8859-2"))) == ["Žena"]
