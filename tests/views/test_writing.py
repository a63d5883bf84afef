import csv
import gc
import json
import os
import sys
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from tests.store.samples import contents
from tests.store.test_faults import disk_full_at
from themery.core.errors import LimitError, ProjectError, SettingError
from themery.views.writing import WRITERS, write_table

FORMULAS = ["=SUM(A1)", "+A1", "-2+A1", "@A1", " =A1", "\t=A1", "＝A1"]
PLAIN = ["007", "-5", "NA", "猫 सिंह قط", 'a,"b"\nc;=d', "<r><f>1</f></r>", "{=A1}", "http://a.b"]
TEXTS = pl.DataFrame({"=name": FORMULAS + PLAIN, "^.*$": range(-7, 8)})
TYPES = pl.DataFrame(
    {
        "day": [date(2020, 2, 29), date(1790, 1, 8)],
        "zoned": [datetime(2020, 1, 1, 5, tzinfo=UTC), None],
        "big": [12, 1234567890123456789],
        "real": [0.25, float("nan")],
        "flag": [True, None],
        "group": pl.Series(["=a", "b"], dtype=pl.Categorical),
        "tags": [["=x", "y"], []],
        "nested": [{"a": [1]}, None],
        "price": [Decimal("1.50"), None],
        "clock": [time(5), None],
        "span": [timedelta(days=1), None],
        "raw": [b"\xff", None],
        "nothing": [None, None],
    }
)


def written(table, path):
    write_table(table, path)
    return path


def cells(path):
    if path.suffix == ".xlsx":
        return (
            CalamineWorkbook.from_path(path)
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python()
        )
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"))


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
def test_csv_defuses_formulas_and_opens_in_any_script(tmp_path, name):
    path = written(TEXTS, tmp_path / name)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    texts, numbers = zip(*cells(path), strict=True)
    assert list(texts) == ["'=name", *(f"'{text}" for text in FORMULAS), *PLAIN]
    assert list(numbers) == ["^.*$", *map(str, range(-7, 8))]


def test_other_formats_keep_text_as_typed(tmp_path):
    path = written(TEXTS, tmp_path / "t.xlsx")
    assert [row[0] for row in cells(path)] == ["=name", *FORMULAS, *PLAIN]
    with zipfile.ZipFile(path) as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    assert pl.read_parquet(written(TEXTS, tmp_path / "T.PARQUET")).equals(TEXTS)
    lines = written(TEXTS, tmp_path / "t.jsonl").read_text("utf-8").splitlines()
    assert list(map(json.loads, lines)) == TEXTS.to_dicts()


def test_every_type_of_column_is_written(tmp_path):
    for suffix in WRITERS:
        write_table(TYPES, tmp_path / f"t{suffix}")
    _, first, second = cells(tmp_path / "t.xlsx")
    assert first[2:9] == [12, 0.25, True, "=a", "=x, y", '{"a": [1]}', 1.5]
    assert (first[0], second[0]) == (date(2020, 2, 29), "1790-01-08")
    assert second[2:4] == ["1234567890123456789", ""]
    assert datetime.fromisoformat(first[1]) == TYPES["zoned"][0]
    assert cells(tmp_path / "t.csv")[1][5:7] == ["'=a", "'=x, y"]


@pytest.mark.parametrize(
    ("table", "limit"),
    [
        (lambda: pl.int_range(1_048_576, eager=True).to_frame(), "1,048,575 rows"),
        (lambda: pl.DataFrame({str(place): [1] for place in range(16_385)}), "16,384 columns"),
        (lambda: pl.DataFrame({"text": ["", "😀" * 16_384]}), "'text' has 32,768 in row 2"),
    ],
)
def test_what_excel_would_cut_is_refused(tmp_path, table, limit):
    with pytest.raises(LimitError, match=limit):
        write_table(table(), tmp_path / "t.xlsx")
    assert not contents(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
@pytest.mark.parametrize("suffix", WRITERS)
def test_a_full_disk_keeps_the_old_file(tmp_path, suffix):
    path = written(TEXTS, tmp_path / f"t{suffix}")
    before = contents(tmp_path)
    large = pl.DataFrame({"text": [os.urandom(20).hex() for _ in range(2000)]})
    with pytest.raises(ProjectError, match="Cannot write"), disk_full_at(3000):
        write_table(large, path)
    assert contents(tmp_path) == before


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
def test_a_workbook_that_fills_the_disk_leaves_no_traceback(tmp_path, monkeypatch):
    size = written(TEXTS, tmp_path / "whole.xlsx").stat().st_size
    late_errors = []
    monkeypatch.setattr(sys, "unraisablehook", late_errors.append)
    for room in (size // 2, size - 10):
        with disk_full_at(room):
            with pytest.raises(ProjectError, match=r"t\.xlsx: File too large\.$"):
                write_table(TEXTS, tmp_path / "t.xlsx")
            gc.collect()
    assert not late_errors


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_private_file_stays_private(tmp_path):
    written(TEXTS, tmp_path / "t.csv").chmod(0o600)
    assert written(TEXTS, tmp_path / "t.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "cause"), [("t.xls", r"\.xlsx"), ("no/t.csv", "no folder")])
def test_a_wrong_name_is_explained(tmp_path, name, cause):
    with pytest.raises(SettingError, match=cause):
        write_table(TEXTS, tmp_path / name)


def test_a_stopped_workbook_leaves_no_rows_behind(tmp_path, monkeypatch):
    def stop(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("THEMERY_TMPDIR", str(tmp_path))
    monkeypatch.setattr("themery.views.writing._is_exact_in_excel", stop)
    with pytest.raises(KeyboardInterrupt):
        write_table(TEXTS, tmp_path / "t.xlsx")
    assert os.name == "nt" or not list(tmp_path.iterdir())
