"""Frames, lists, several inputs, and the roles of columns."""

import subprocess
import sys
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.reading.samples import contents, noted, texts
from themery.core.errors import InputError, UnknownError
from themery.reading import as_metadata, read_input

PROSE = ["The garden needs water today", "The senate passed the budget"]


@pytest.mark.parametrize(
    "kind", [list, tuple, iter, pd.Series, lambda items: np.array(items, object)]
)
def test_blank_null_and_nan_documents_keep_their_rows(kind):
    reading = read_input(kind([" One ", None, "", float("nan"), "Five"]))
    assert contents(reading) == ([0, 1, 2, 3, 4], [" One ", "", "", "", "Five"], {})
    assert "No text in 3 documents: rows 2, 3, 4." in reading.notes


def test_strings_are_documents_unless_all_are_files(saved):
    path = str(saved("text\none two\n"))
    assert texts(read_input([path])) == ["one two"]
    odd = [path, "", "a\0b", "x" * 5000]
    assert texts(read_input(odd)) == odd


@pytest.mark.parametrize(
    ("source", "message"), [([], "empty"), (7, "Give a path"), ([["a", "b"]], "from_tokens")]
)
def test_what_is_not_documents(source, message):
    with pytest.raises(InputError, match=message):
        read_input(source)


@pytest.mark.parametrize(
    ("columns", "picked"),
    [
        ({"title": ["A short one", "And another"], "story": PROSE}, "story"),
        ({"body": [text * 2 for text in PROSE], "Text": PROSE}, "Text"),
        (
            {"url": [f"https://example.org/a-long/path/{n}" * 3 for n in "ab"], "said": PROSE},
            "said",
        ),
        ({"who": ["Ana Li", "Bo Wu"], "说": ["这个手机非常好用质量好", "酒店的房间很干净"]}, "说"),
    ],
)
def test_the_text_column_is_picked_by_name_and_content(columns, picked):
    reading = read_input(pl.DataFrame(columns))
    assert reading.documents.columns == {"text": [picked]}
    assert f"{picked!r} as the text" in noted(reading)


def test_named_columns_match_in_any_case_and_texts_are_joined():
    frame = pl.DataFrame(
        {"Head line": ["A", None], "Body": ["b", "c"], "Key": [7, 8], "L": ["en", " fr"]}
    )
    documents = read_input(
        frame, text=["headline", "BODY"], id="key", language_column="l"
    ).documents
    assert documents.texts.to_list() == ["A\n\nb", "c"]
    assert documents.ids.to_list() == ["7", "8"]
    assert documents.languages.to_list() == ["en", "fr"]
    assert documents.columns == {"text": ["Head line", "Body"], "id": ["Key"], "language": ["L"]}
    assert documents.metadata.columns == ["L"]
    with pytest.raises(UnknownError, match=r"no column 'Bodi'.*Did you mean 'Body'"):
        read_input(frame, text="Bodi")


def test_repeated_and_missing_ids_are_named(saved):
    path = saved("id,text\n007,a b\n7,c d\n007,e f\n")
    with pytest.raises(InputError, match=r"repeats '007', in rows 2, 4.*id=.none"):
        read_input(path)
    assert contents(read_input(path, id="none"))[::2] == ([0, 1, 2], {"id": ["007", "7", "007"]})
    with pytest.raises(InputError, match="'id' is blank in row 3"):
        read_input(saved("id,text\n1,a b\n,c d\n"))


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [("Post ID", [1, 2], True), ("post_id", [1, 1], False), ("user_id", [1, 2], False)],
)
def test_an_id_column_is_used_only_when_it_plainly_is_one(name, values, is_id):
    columns = read_input(pl.DataFrame({name: values, "text": PROSE})).documents.columns
    assert ("id" in columns) == is_id


def test_a_blank_date_group_or_response_is_named_and_shifts_nothing(saved):
    reading = read_input(saved("text,date,group,y\na,,x,1\nb,2024-01-02,,2\nc,2024-01-03,z,\n"))
    assert contents(reading)[2] == {
        "date": [None, date(2024, 1, 2), date(2024, 1, 3)],
        "group": ["x", None, "z"],
        "y": [1, 2, None],
    }
    for row, column in enumerate(["date", "group", "y"], 2):
        assert f"The column {column!r} is blank in row {row}." in reading.notes


def test_earlier_columns_are_preferred_and_otherwise_picked_afresh():
    like = {"text": ["title"], "id": ["key"]}
    frame = pl.DataFrame({"Title": ["a", "b"], "text": PROSE, "key": ["p", "q"]})
    assert contents(read_input(frame, like=like))[:2] == (["p", "q"], ["a", "b"])
    reading = read_input(frame.select("text"), like=like)
    assert contents(reading)[:2] == ([0, 1], PROSE)
    assert "earlier text column 'title' is not in" in noted(reading)


def test_several_inputs_line_up_by_column(saved, tmp_path, monkeypatch):
    saved("text,n,date\none two,1,2024-01-02\n", "a.csv")
    saved('{"N": 2, "body": "three four"}', "b.jsonl")
    pl.DataFrame({"TEXT": ["five"], "date": [date(2024, 3, 4)]}).write_parquet(
        tmp_path / "c.parquet"
    )
    monkeypatch.chdir(tmp_path)
    names = ["a.csv", "b.jsonl", "c.parquet"]
    assert contents(read_input(names))[1:] == (
        ["one two", "three four", "five"],
        {"n": [1, 2, None], "date": [date(2024, 1, 2), None, date(2024, 3, 4)], "source": names},
    )
    with pytest.raises(UnknownError, match=r"no column 'text' in 'b.jsonl'"):
        read_input(names, text="text")


def test_pandas_columns_keep_their_types():
    noon = datetime(2024, 1, 2, 12)
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None], "Int64"),
            "x": [0.5, np.nan],
            "kind": pd.Categorical(["a", None]),
            "at": pd.to_datetime([noon, None]).tz_localize("UTC").as_unit("s"),
            "mixed": ["a", 1],
            7: [True, False],
        }
    )
    assert as_metadata(frame, 2).rows() == [
        (1, 0.5, "a", noon, "a", True),
        (None, None, None, None, "1", False),
    ]


def test_a_pandas_index_of_names_gives_the_ids():
    assert contents(read_input(pd.Series(PROSE, ["p", "q"]))) == (["p", "q"], PROSE, {})


def test_metadata_of_the_wrong_shape():
    assert as_metadata(None, 3).width == 0
    assert as_metadata({"y": np.arange(2), "g": ("a", None)}, 2).rows() == [(0, "a"), (1, None)]
    for value, message in [
        ({"y": [1, 2]}, "2 rows for 3 documents"),
        ({"y": [1, 2, 3], "g": [1]}, "'g' has 1 value"),
        ({"y": "abc"}, "must be a list"),
        ([1, 2, 3], "frame or a dict"),
    ]:
        with pytest.raises(InputError, match=message):
            as_metadata(value, 3)


def test_only_the_libraries_needed_are_loaded(saved):
    script = """
import sys
sys.modules["pyarrow"] = None
from themery.reading import read_input
read_input(sys.argv[1])
heavy = {"scipy", "pandas", "docx", "pypdfium2", "selectolax", "python_calamine", "numba"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
import pandas
assert len(read_input(pandas.DataFrame({"text": ["a b", None], "g": ["x", "y"]})).documents) == 2
"""
    command = [sys.executable, "-c", script, saved("text\none two\n")]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
