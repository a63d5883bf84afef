import csv
import gzip
import io
import json
import os
import sys
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from themery.core.errors import InputError, LimitError
from themery.core.sizes import SIZES
from themery.reading import line_reader
from themery.reading.feed import ID, TEXT, Feed, Layout
from themery.reading.limits import Limit
from themery.reading.tables import csv as csv_reading

ROWS = [
    (f"{row:03}", f'Café "{row}", then\nmore of it; 经济 and so on', "ab"[row % 2])
    for row in range(40)
]


def as_csv(separator=",", end="\r\n"):
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=end)
    writer.writerows([("id", "body", "side"), *ROWS])
    return text.getvalue()


JSONL = "".join(json.dumps({"id": i, "body": b, "side": s}) + "\n\n" for i, b, s in ROWS)
FILES = {
    "a.csv": as_csv().encode(),
    "no-last-end.csv": as_csv().rstrip().encode(),
    "bom.csv": as_csv(";").encode("utf-8-sig"),
    "wide.txt": as_csv("\t").encode("utf-16"),
    "titled.csv": f"Export of posts\n\n{as_csv(end=chr(10))},,\nid,body,side\n".encode(),
    "stated.csv": f"sep=|\n{as_csv('|')}".encode(),
    "a.csv.gz": gzip.compress(as_csv().encode()),
    "a.jsonl": JSONL.encode(),
    "unnamed": JSONL.encode(),
    "array.json": json.dumps(
        [{"id": i, "body": b, "side": s} for i, b, s in ROWS], indent=1
    ).encode(),
}


def feed_of(path, layout=None, stopping=lambda: False, **reading):
    return closing(Feed(Path(path), reading, layout or Layout(), lambda _: None, stopping))


def everything(feed, most=7, into=None):
    frames = [] if into is None else into
    while (frame := feed.read(most, 0.05)) is not None:
        frames += [frame] * bool(frame.height)
    return pl.concat(frames)


@pytest.fixture
def pipe(monkeypatch):
    reader, writer = os.pipe()
    with open(reader, "rb") as source, open(writer, "wb", buffering=0) as sink:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
        yield sink


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them_give_the_same_rows(name, tmp_path, monkeypatch):
    monkeypatch.setattr(
        SIZES, "stream_block_bytes", 301
    )  # Blocks end inside rows, quotes and letters.
    (tmp_path / name).write_bytes(FILES[name])
    with feed_of(tmp_path / name) as feed:
        assert everything(feed).select(ID, TEXT, "side").rows() == ROWS


def test_parquet_comes_through_a_file_or_a_pipe(tmp_path, pipe):
    pl.DataFrame(ROWS, ["id", "body", "side"], orient="row").write_parquet(tmp_path / "a.parquet")
    pipe.write((tmp_path / "a.parquet").read_bytes())
    pipe.close()
    for path in (tmp_path / "a.parquet", "-"):
        with feed_of(path) as feed:
            assert everything(feed).select(ID, TEXT, "side").rows() == ROWS


def test_a_slow_pipe_gives_whole_rows_and_does_not_block(pipe):
    pipe.write(b'id,text\n1,first one\n2,"still\n')
    with feed_of("-") as feed:
        assert feed.read(100, 0.05)[TEXT].to_list() == ["first one"]
        assert feed.read(100, 0.05).is_empty()
        pipe.write('open caf\u00e9"\n3,last'.encode())
        pipe.close()
        assert everything(feed)[TEXT].to_list() == ["still\nopen café", "last"]


def test_a_line_that_a_stop_cut_short_is_left_out(pipe):
    pipe.write(b"A whole line.\n")
    stopped = []
    with feed_of("-", stopping=lambda: bool(stopped)) as feed:
        assert feed.read(100, 0.05).height == 1
        pipe.write(b"Half a li")
        stopped.append(True)
        pipe.close()
        assert feed.read(100, 0.05) is None


def test_a_later_input_has_the_first_ones_columns_even_with_no_header(tmp_path, pipe):
    layout = Layout()
    (tmp_path / "a.csv").write_bytes(FILES["a.csv"])
    (tmp_path / "b.jsonl").write_text('{"Body": "words here", "extra": 1}\n')
    pipe.write(b"041,some more words,b\n042,and then some more,a\n")
    pipe.close()
    found = []
    for path in (tmp_path / "a.csv", tmp_path / "b.jsonl", "-"):
        with feed_of(path, layout) as feed:
            found += everything(feed).drop(" language").rows()
    assert found[40:] == [
        (None, "words here", None),
        ("041", "some more words", "b"),
        ("042", "and then some more", "a"),
    ]


def test_stray_quotes_are_text(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t"Quoted" at the start\n2\tplain\n')
    with feed_of(tmp_path / "a.tsv") as feed:
        assert everything(feed)[TEXT].to_list() == ['"Quoted" at the start', "plain"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "a b"}\n{"text": "c d"}\n{"text": \n', "JSON at line 3"),
        ("a.csv", b"id,text\n1,a b\n2,c d\n3,e,f\n4,g\n", "Line 4 .* 3 fields"),
        ("a.csv", b'id,text\n1,a b\n2,c d\n3,"e,\nf\n', "line 4 .* not closed"),
        ("a.csv", b'id,text\n1,a b\n2,c d\n3,"e\nf\n', "line 4 .* not closed"),
        ("a.txt", b"a b\nc d\n\xff\n", "encoding, at line 3"),
    ],
)
def test_a_fault_is_named_after_the_rows_before_it(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    frames = []
    with (
        feed_of(tmp_path / name, encoding="utf-8") as feed,
        pytest.raises(InputError, match=message),
    ):
        everything(feed, into=frames)
    assert pl.concat(frames)[TEXT].to_list() == ["a b", "c d"]


@pytest.mark.parametrize("content", ["a b\n" + "x" * 5000, 'id,text\n1,"' + "x\n" * 2500])
def test_an_endless_row_is_refused(content, tmp_path, monkeypatch):
    monkeypatch.setattr(SIZES, "stream_block_bytes", 100)
    for module in (line_reader, csv_reading):
        monkeypatch.setattr(module, "RECORD", Limit(1000, "characters"))
    (tmp_path / "a.txt").write_text(content)
    with feed_of(tmp_path / "a.txt") as feed, pytest.raises(LimitError, match="1,000"):
        everything(feed)
