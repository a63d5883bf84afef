"""Keeping only some rows."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reading.samples import seeded
from themery.core.errors import InputError, SettingError, ThemeryError, UnknownError
from themery.core.ledger import sources_table
from themery.reading import read_input

CSV = """id,date,Star rating,region,paid,text
a,2019-12-31 23:00,1,North,true,The price was high
b,2020-01-01 08:00,2,South East,false,the  PRICE was high
c,2020-12-31 17:00,10,north,true,"Fine, I suppose"
d,2021-06-15 12:00,,Côte d'Or,false,
e,,5,,true,
"""


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("star rating > 2", "ce"),
        ("`Star rating` <= 2 and region == 'North'", "a"),
        ("region = NORTH", "ac"),
        ("region != north", "bd"),
        ("not region = north", "bde"),
        ('region in (South East, "Côte d\'Or")', "bd"),
        ("region not in (north, south east)", "d"),
        ("region = Côte d'Or", "d"),
        ("region is blank or star_rating = 1 and paid = true", "ae"),
        ("(region is blank or star_rating = 2) and paid = true", "e"),
        ("text is not blank", "abc"),
        ("text contains price", "ab"),
        ("text not contains ','", "abde"),
        ("date = 2020", "bc"),
        ("date <= 2020", "abc"),
        ("date > 2020-12", "d"),
        ("date >= 2020-12-31 and date < June 2021", "c"),
        ("date<2020-01-01T09:00", "ab"),
        ("row >= 5", "de"),
    ],
)
def test_conditions(saved, condition, expected):
    assert "".join(read_input(saved(CSV), where=condition).documents.ids) == expected


@pytest.mark.parametrize(
    ("condition", "error", "words"),
    [
        ("regoin = North", UnknownError, "Did you mean 'region'"),
        ("region =", SettingError, "ends where a value should be"),
        ("region", SettingError, "one of ="),
        ("region = 'North", SettingError, "cannot be read"),
        ("region > North", SettingError, "not read as numbers or dates"),
        ("star rating > many", SettingError, "not a number"),
        ("date > soon", SettingError, "2024-03-31"),
        ("region = West", InputError, "No row"),
        ("len(text) > 3", UnknownError, "no column 'len'"),
        ("(" * 2000, ThemeryError, "limit"),
    ],
)
def test_a_condition_that_cannot_be_met_says_why(saved, condition, error, words):
    with pytest.raises(error, match=words):
        read_input(saved(CSV), where=condition)


@seeded
@given(st.lists(st.sampled_from([*"()=<,'\"1", "not", "in", "is", "or", "date", "text", "paid"])))
def test_any_condition_is_followed_or_refused(saved, pieces):
    try:
        assert len(read_input(saved(CSV), where=" ".join(pieces)).documents) <= 5
    except ThemeryError as error:
        assert str(error).endswith((".", "?"))


def test_rows_that_are_dropped_are_in_the_ledger(saved):
    documents = read_input(saved(CSV), where="id != c", drop_duplicates=True).documents
    assert documents.ids.to_list() == ["a", "d", "e"]  # Blank texts are no duplicates.
    assert documents.origins["row"].to_list() == [2, 5, 6]
    assert documents.metadata["Star rating"].to_list() == [1, None, 5]
    table = sources_table(documents.ledger)
    assert table.row(0)[1::2] == ("partly read", 3)
    assert table.select("source", "reason").rows()[1:3] == [
        ("posts.csv, row 3", "The text repeats an earlier document's."),
        ("posts.csv, row 4", "The condition 'id != c' is not met."),
    ]


def test_a_row_that_was_exported_twice_does_not_repeat_its_id(saved):
    path = saved("id,text\n1,a b\n2,c d\n1,a b\n")
    assert read_input(path, drop_duplicates=True).documents.ids.to_list() == ["1", "2"]
