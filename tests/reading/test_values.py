"""Dates, numbers, booleans and categories from the way that they are typed."""

from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reading.samples import delimited, noted, seeded
from themery.core.errors import InputError, SettingError
from themery.reading import read_input

DAYS = [date(2024, 1, 31), date(2024, 2, 3)]


def read_column(cells, name="value", **options):
    reading = read_input([{"text": "a b", name: cell} for cell in cells], **options)
    return reading.documents.metadata[name].to_list(), noted(reading)


@pytest.mark.parametrize("name", ["date", "value"])
@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-03"],
        ["2024/1/31", "2024-02-03 00:00:00"],
        ["31.01.2024", "3.2.2024"],
        ["31/01/24", "03/02/24"],
        ["1/31/2024", "2/3/2024"],
        ["31 Jan 2024", "3-FEB-24"],
        ["Wednesday, January 31st, 2024", "Feb. 3, 2024"],
        ["31. Januar 2024", "3 de febrero de 2024"],
        ["2024年1月31日", "２０２４年２月３日"],
    ],
)
def test_date_spellings(cells, name):
    assert read_column([*cells, "n/a", ""], name)[0] == [*DAYS, None, None]


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        (["45322", "45325"], DAYS),
        (["20240131", "20240203"], DAYS),
        (["1706659200", "1706918400000"], DAYS),
        (["1790", "2024"], [date(1790, 1, 1), date(2024, 1, 1)]),
        (["2024-03", "May 2024", "2024 Q3"], [date(2024, month, 1) for month in (3, 5, 7)]),
    ],
)
def test_numbers_and_periods_are_dates_only_in_the_date_column(cells, dates):
    assert read_column(cells, date="value")[0] == dates
    assert list(map(str, read_column(cells)[0])) == cells


def test_a_year_column_is_the_date_unless_there_is_a_better_one():
    record = {"text": "a b", "Year": 1990}
    assert read_input([record]).documents.metadata.row(0) == (date(1990, 1, 1),)
    documents = read_input([record | {"sent": "x", "date": "1990-05-06"}]).documents
    assert documents.metadata.row(0) == (1990, "x", date(1990, 5, 6))


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T15:04:00Z",
        "2024-01-31 15:04:00.000+02:00",
        "1/31/2024 3:04 PM",
        "Wed Jan 31 15:04:00 +0000 2024",
        "Wed, 31 Jan 2024 15:04:00 -0500",
        "Wed, 31 Jan 2024 15:04:00 EST",
        "2024/01/31 3:04:00 PM GMT+2",
        "45322.62777778",
    ],
)
def test_a_time_is_that_of_the_writers_clock(cell):
    assert read_column([cell], "date")[0] == [datetime(2024, 1, 31, 15, 4)]


@pytest.mark.parametrize("name", ["date", "value"])
def test_dates_that_fit_both_orders_are_never_guessed(name):
    cells = ["01/02/2024", "03/04/2024"]
    values, notes = read_column(cells, name)
    assert values == cells and "date_format=" in notes
    with pytest.raises(InputError, match=r"day first or month first.*date_format="):
        read_column(cells, name, date=name)
    assert read_column(cells, name, date_format="%d/%m/%Y")[0][0] == date(2024, 2, 1)
    assert read_column(cells, name, date_format="month-first")[0][0] == date(2024, 1, 2)


def test_one_late_date_settles_the_order():
    assert read_column(["01/02/2024"] * 500 + ["13/02/2024"])[0][0] == date(2024, 2, 1)


@pytest.mark.parametrize("bad", ["01/31/2024", "30/02/2024", "soon"])
@pytest.mark.parametrize("given", [{}, {"date": "date"}])
def test_one_value_that_is_no_date_is_blank_and_named(bad, given):
    values, notes = read_column(["31/01/2024"] * 10 + [bad], "date", **given)
    assert values == [date(2024, 1, 31)] * 10 + [None]
    assert f"row 11: '{bad}'" in notes


@pytest.mark.parametrize("bad", [["01/31/2024"], ["soon", "later"]])
def test_too_many_values_that_are_no_dates_are_named(bad):
    cells = ["31/01/2024", "30/01/2024", *bad]
    with pytest.raises(InputError, match=f"'date' .* rows? 3.*'{bad[0]}'"):
        read_column(cells, "date", date="date")
    values, notes = read_column(cells, "date")
    assert values == cells and "not read as dates" in notes


def test_a_date_format_that_is_not_one():
    with pytest.raises(SettingError, match="%d/%m/%Y"):
        read_column(["01/02/2024"], "date", date_format="dd/mm/yyyy")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2 ", "3.0", "NA"], [1, 2, 3, None]),
        (["1,234.5", "−2", "(3)", "4-", "５", "1e-3"], [1234.5, -2, -3, -4, 5, 0.001]),
        (["1.234,5", "0,25", "1\xa0000"], [1234.5, 0.25, 1000]),
        (["+1", "-1", "+0.5"], [1, -1, 0.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["TRUE", "false", "#N/A"], [True, False, None]),
        ([" Zoe\u0308", "Zoë", "NA", " "], ["Zoë", "Zoë", "NA", None]),
    ],
)
def test_typed_values(cells, values):
    assert read_column(cells)[0] == values


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["12345678901234567890", "1"],
        ["+441234567", "+33123456"],
        ["1.2.10", "1.3.11"],
        ["12E3", "4"],
        ["NA", "NA"],
        ["1.1", "1.10", "1.2"],
    ],
)
def test_codes_stay_text(cells):
    assert read_column(cells)[0] == cells


def test_an_ambiguous_number_follows_the_file_or_stays_text(saved):
    def first(*columns, separator):
        rows = [["text", *"nm"[: len(columns)]], ["a b", *columns]]
        return read_input(saved(delimited(rows, separator))).documents.metadata["n"][0]

    assert first("1,200", "0.5", separator=",") == 1200
    assert first("1,200", "0,5", separator=";") == 1.2
    assert first("1.200", "0,5", separator=";") == 1200
    assert first("1,200", separator=",") == "1,200"
    assert first("1.200", separator=";") == "1.200"


def test_what_keeps_a_column_from_its_type_is_named():
    assert "row 4, which has 'about 5'" in read_column(["1", "2", "3", "about 5"])[1]
    assert "'Bob', 'BOB' differ only in case" in read_column(["Bob", "BOB", "Ana"])[1]
    note = read_column(["Bob", "Ana", "BOB", "ana."])[1]
    assert "'Bob', 'BOB' differ" in note and "So do 'Ana', 'ana.'" in note


@seeded
@given(
    st.lists(st.dates(date(1000, 1, 1), date(2400, 1, 1)), max_size=5),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%A, %B %d, %Y", "%Y%m%d"]),
)
def test_any_dates_come_back(days, spelling):
    days = [*days, DAYS[0]]
    assert read_column([day.strftime(spelling) for day in days], "date")[0] == days


@seeded
@given(st.lists(st.integers(-(10**12), 10**12) | st.floats(-1e12, 1e12), min_size=1, max_size=5))
def test_any_numbers_come_back(numbers):
    assert read_column(numbers)[0] == numbers


@seeded
@given(
    st.lists(st.text("0123456789./-:, eQ", max_size=12), min_size=1, max_size=4),
    st.sampled_from(["date", "n"]),
)
def test_typing_never_drops_a_value(cells, name):
    for cell, value in zip(cells, read_column(cells, name)[0], strict=True):
        assert value is not None or cell.strip() in ("", "-", ".")


def test_a_short_year_in_front_is_not_taken_for_the_day():
    def dates(*values, **options):
        return read_column(values, "date", date="date", **options)[0]

    expected = [date(2024, 1, 15), date(2024, 2, 20)]
    with pytest.raises(InputError, match="%y-%m-%d"):
        dates("24-01-15", "24-02-20")
    assert dates("24-01-15", "24-02-20", date_format="%y-%m-%d") == expected
    assert dates("15-01-24", "20-02-24") == dates("24年1月15日", "24年2月20日") == expected
    assert dates("Mon, 15 Jan 2024 00:00:00 +0100 (CET)") == expected[:1]


def date_of(**columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    documents = read_input([{"text": "a b"} | row for row in rows]).documents
    return documents.columns.get("date")


def test_the_finest_dates_that_describe_the_documents_are_picked():
    years, days = ["2023", "2024"], ["2023-05-17", "2024-02-20"]
    assert date_of(year=years, DatePublished=days) == ["DatePublished"]
    assert date_of(year=years, MonthYear=["May 2023", "March 2024"]) == ["MonthYear"]
    assert date_of(year=["2023.0", "2024.0"]) == ["year"]
    assert date_of(updated=days, date=days) == ["date"]
    assert date_of(year=years, date_of_birth=days) == ["year"]
    assert date_of(year=years, exported=days[:1] * 2) == ["year"]
    assert date_of(income_per_year=["45000", "52000"], cost_a_month=["1990", "2010"]) is None


def test_one_bad_cell_does_not_cost_a_second_column_of_dates():
    rows = [{"text": "a b", "date": "2024-01-31", "closed": "2024-02-20"} for _ in range(12)]
    reading = read_input([*rows, rows[0] | {"closed": "still open"}])
    assert reading.documents.metadata["closed"].to_list()[-2:] == [date(2024, 2, 20), None]
    assert "row 13: 'still open'" in noted(reading)


@pytest.mark.parametrize("slip", ["2204-03-01", "1024-03-01"])
def test_a_lone_date_far_from_the_rest_is_blank_and_named(slip):
    values, notes = read_column([f"2024-03-{day}" for day in range(10, 30)] + [slip], "date")
    assert values[-2:] == [date(2024, 3, 29), None]
    assert f"row 21 of 'date' ('{slip}')" in notes


def test_dates_that_span_centuries_all_stay():
    years = [1660, *range(1790, 2020, 10)]
    assert [day.year for day in read_column(list(map(str, years)), "year")[0]] == years


@pytest.mark.parametrize("given", [{}, {"date_format": "%d %b %y"}])
def test_two_digit_years_are_never_in_the_future(given):
    now = date.today().year
    cells = [f"25 Mar {year % 100:02}" for year in (now, now + 1)]
    assert [day.year for day in read_column(cells, "date", **given)[0]] == [now, now - 99]
