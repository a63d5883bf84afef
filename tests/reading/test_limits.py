"""Input past a limit is refused before it can use much memory."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import polars as pl
import pytest

from tests.reading.samples import pdf_file, workbook, zipped
from themery.core.errors import LimitError
from themery.reading import limits, read_input

# The cap is on top of what the libraries reserve for their threads, which varies by machine.
UNDER_A_CAP = """
import json, re, resource, sys
import scipy.io, scipy.sparse
from themery.reading import read_input
from themery.core import memory

memory.installed_memory = lambda: 8 << 30
read_input(sys.argv[1])
used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + 400_000_000,) * 2)
for path in sys.argv[2:]:
    try:
        read_input(path)
        print(json.dumps("It was read."), flush=True)
    except Exception as error:
        print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)
"""
MARKET = "%%MatrixMarket matrix coordinate integer general\n"


def packed_zeros(name):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml" if "/" in name else "other.txt", "")
        with archive.open(name, "w") as member:
            for _ in range(65):
                member.write(bytes(1_000_000))
    return data.getvalue()


def many_rows():
    data = io.BytesIO()
    pl.LazyFrame().select(text=pl.repeat(True, 50_000_001)).sink_parquet(data)
    return data.getvalue()


def many_pages():
    return pdf_file("a").replace(b"[3 0 R]/Count 1", b"[%s]/Count 50001" % (b"3 0 R " * 50_001))


CASES = {
    "bomb.csv.gz": (lambda: gzip.compress(b"a" * 4_000_000) * 1000, "200 times its size"),
    "bomb.zip": (lambda: packed_zeros("a.txt"), "200 times its size"),
    "bomb.docx": (lambda: packed_zeros("word/document.xml"), "200 times its size"),
    "bomb.xlsx": (lambda: packed_zeros("xl/sharedStrings.xml"), "200 times its size"),
    "far.xlsx": (
        lambda: workbook(A={0: ["text"], 1_048_575: [None] * 16_000 + [1]}),
        "100,000,000 cells",
    ),
    "wide.csv": (lambda: b"text" + b",a" * 1_000_000 + b"\n", "10,000 columns"),
    "keys.jsonl": (lambda: b"".join(b'{"k%d": 1}\n' % n for n in range(100_000)), "10,000 columns"),
    "rows.parquet": (many_rows, "GB of memory"),
    "deep.json": (lambda: b"[" * 1_000_000, "100 levels"),
    "deep.jsonl": (lambda: b'{"text": ' * 110 + b"1" + b"}" * 110, "100 levels"),
    "deep.html": (lambda: b"<div>" * 1_000_000, "10,000 levels"),
    "long.pdf": (many_pages, "50,000 pages"),
    "rows.uci": (lambda: b"9999999999\n2\n1\n1 1 1\n", "50,000,000 documents"),
    "words.ldac": (lambda: b"1 4294967296:1\n", "10,000,000 distinct words"),
    "tokens.ldac": (lambda: b"1 0:4294967297\n", "2,000,000,000 tokens"),
    "rows.mtx": (lambda: MARKET.encode() + b"9999999999 2 1\n1 1 1\n", "50,000,000 documents"),
    "huge.xls": (lambda: b"\xd0\xcf\x11\xe0", "8,000,000,000 bytes"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("Only Linux enforces the memory cap.")
    folder = tmp_path_factory.mktemp("limits")
    pl.DataFrame({"text": ["a b"]}).write_parquet(folder / "small.parquet")
    for name, (make, _) in CASES.items():
        (folder / name).write_bytes(make())
    with (folder / "huge.xls").open("r+b") as sparse:
        sparse.truncate(limits.WHOLE_BYTES.most + 1)
    command = [sys.executable, "-c", UNDER_A_CAP, "small.parquet", *CASES]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    (folder / "huge.xls").unlink()
    assert result.returncode == 0, result.stdout + result.stderr
    return dict(zip(CASES, map(json.loads, result.stdout.splitlines()), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_the_refusal_gives_the_limit(refusals, name):
    assert refusals[name].startswith("LimitError") and CASES[name][1] in refusals[name]


def test_the_limits_on_streamed_files(saved, tmp_path, monkeypatch):
    pl.DataFrame({"text": ["a" * 100_000] * 700}).write_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(limits, "WHOLE_BYTES", limits.Limit(1000, "bytes"))
    monkeypatch.setattr(limits, "LINE", limits.Limit(50, "characters"))
    assert len(read_input(saved("text\n" + "a b\n" * 1000)).documents) == 1000
    sources = {
        tmp_path / "a.parquet": "200 times its size",
        saved("text\n" + "a" * 51, "a.txt"): "50 characters",
        saved(json.dumps(["a b"] * 1000), "a.json"): "1,000 bytes",
    }
    for source, limit in sources.items():
        with pytest.raises(LimitError, match=limit):
            read_input(source, format="lines" if source.suffix == ".txt" else None)


def test_the_limits_on_files_and_cells(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILES", limits.Limit(2, "files"))
    monkeypatch.setattr(limits, "CELLS", limits.Limit(5, "cells"))
    sources = {
        saved(zipped(dict.fromkeys("abc", "x")), "a.zip"): "2 files",
        saved("text,n\na,1\nb,2\nc,3\n"): "5 cells",
        saved('{"text": "a", "n": 1}\n' * 3, "a.jsonl"): "5 cells",
        tmp_path: "2 files",
    }
    for source, limit in sources.items():
        with pytest.raises(LimitError, match=limit):
            read_input(source)
