"""Reading [each format](formats.md) at a usual size and at ten times it. Time and memory should
grow no more than tenfold.

The documents are IMDB reviews, or random counts of the same size. Each file is read in a new
process, after a small one of its kind has loaded the libraries. Memory is the growth of that
process's peak. A growth means little where the smaller figure is near zero.

The parts, for `--only`, are the formats, as the table names them.
"""

import gzip
import html
import json
import subprocess
import sys
import tempfile
import textwrap
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter
from scipy.sparse import random_array

from benchmarks.harness import Bench, Table
from tests.reading.formats import exports
from tests.reading.samples import open_document_sheet, pdf_file, zipped
from themery.core.corpus import Corpus
from themery.reading import write_counts

_MEASURE = """
import json, resource, statistics, sys, time
from pathlib import Path
from themery.reading import read_input

def peak():
    # On Linux, getrusage would report the parent's peak.
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

read_input(sys.argv[1])
before, seconds, peaks = peak(), [], []
for _ in range(int(sys.argv[3])):
    start = time.perf_counter()
    count = len(read_input(sys.argv[2]).documents)
    seconds.append(time.perf_counter() - start)
    peaks.append(peak() - before)
print(json.dumps([count, statistics.median(seconds), peaks[0]]))
"""

Writer = Callable[[pl.DataFrame, Path], object]


def _xlsx(frame: pl.DataFrame, path: Path) -> None:
    options = {"strings_to_urls": False, "strings_to_formulas": False, "constant_memory": True}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([frame.columns, *frame.rows()]):
            sheet.write_row(number, 0, row)


def _ods(frame: pl.DataFrame, path: Path) -> None:
    rows = [
        [html.escape(str(cell or "")) for cell in row] for row in [frame.columns, *frame.rows()]
    ]
    path.write_bytes(open_document_sheet(rows))


def _lines(*columns: str) -> Writer:
    def write(frame: pl.DataFrame, path: Path) -> None:
        fields = (pl.col(name).fill_null("X").str.replace_all(r"\s", " ") for name in columns)
        lines = frame.select(pl.concat_str(fields, separator="\t")).to_series()
        path.write_text("\n".join(lines), "utf-8")

    return write


def _folder(suffix: str, content: Callable[[str], bytes]) -> Writer:
    def write(frame: pl.DataFrame, path: Path) -> None:
        path.mkdir()
        for number, text in enumerate(frame["text"]):
            (path / f"{number}{suffix}").write_bytes(content(text))

    return write


def _zip(frame: pl.DataFrame, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, text in enumerate(frame["text"]):
            archive.writestr(f"{number}.txt", text)


def _html(text: str) -> bytes:
    return "".join(f"<p>{html.escape(part)}</p>" for part in text.split(". ")).encode()


def _docx(text: str) -> bytes:
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    runs = "".join(
        f"<w:r><w:t>{html.escape(word)} </w:t></w:r>" for word in text.split() if word.isprintable()
    )
    body = f'<w:document xmlns:w="{space}"><w:body><w:p>{runs}</w:p></w:body></w:document>'
    return zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": body})


def _pdf(text: str) -> bytes:
    plain = text.encode("ascii", "ignore").decode().translate(dict.fromkeys(b"()\\"))
    return pdf_file(*textwrap.wrap(plain, 120))


def _export(name: str) -> tuple[str, int, Writer]:
    suffix, content_of = exports.WRITERS[name]

    def write(frame: pl.DataFrame, path: Path) -> None:
        content = content_of(frame["text"].str.replace_all(r"[\s{}\\@<>]+", " ").to_list())
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    return suffix, 1_000, write


def _spss(frame: pl.DataFrame, path: Path) -> None:
    import pyreadstat

    pyreadstat.write_sav(frame.select("id", pl.col("text").str.head(200)), path)


def _eml(text: str) -> bytes:
    return exports.message(*next(exports.entries([text]))).encode()


def _counts(format: str) -> Writer:
    def write(frame: pl.DataFrame, path: Path) -> None:
        # Like a review: a hundred distinct words of 20,000.
        matrix = random_array((len(frame), 20_000), density=0.005, format="csr", rng=0)
        matrix.data = np.ceil(matrix.data * 2)
        words = [f"word{number}" for number in range(20_000)]
        write_counts(Corpus.from_counts(matrix, words), path, format)

    return write


# A name, its file's suffix, the usual number of documents, and its writer.
_FORMATS: dict[str, tuple[str, int, Writer]] = {
    "csv": (".csv", 10_000, pl.DataFrame.write_csv),
    "csv-many-lines": (
        ".csv",
        10_000,
        lambda frame, path: frame.with_columns(
            pl.col("text").str.replace_all(". ", ".\n", literal=True)
        ).write_csv(path),
    ),
    "gzip": (
        ".csv.gz",
        5_000,
        lambda frame, path: path.write_bytes(gzip.compress(frame.write_csv().encode(), 1)),
    ),
    "jsonl": (".jsonl", 10_000, pl.DataFrame.write_ndjson),
    "json": (".json", 10_000, pl.DataFrame.write_json),
    "parquet": (".parquet", 10_000, pl.DataFrame.write_parquet),
    "xlsx": (".xlsx", 2_000, _xlsx),
    "ods": (".ods", 2_000, _ods),
    "lines": (".txt", 10_000, _lines("text")),
    "mallet": (".mallet", 10_000, _lines("id", "label", "text")),
    "txt-folder": ("", 1_000, _folder(".txt", str.encode)),
    "zip": (".zip", 1_000, _zip),
    "html-folder": ("", 500, _folder(".html", _html)),
    "docx-folder": ("", 200, _folder(".docx", _docx)),
    "pdf-folder": ("", 200, _folder(".pdf", _pdf)),
    "pptx-folder": ("", 200, _folder(".pptx", lambda text: exports.slides(text.split(". ")))),
    "eml-folder": ("", 1_000, _folder(".eml", _eml)),
    "msg-folder": ("", 200, _folder(".msg", lambda text: exports.outlook_message("", text[:1500]))),
    "spss": (".sav", 2_000, _spss),
    **{name: _export(name) for name in exports.WRITERS},
    "lda-c": (".dat", 3_000, _counts("lda-c")),
    "uci": (".dat", 3_000, _counts("uci")),
    "matrix-market": (".mtx", 3_000, _counts("matrix-market")),
}


def run(bench: Bench) -> None:
    reviews = bench.frame("imdb")
    columns = ["Format", "Documents", "Seconds", "Memory, MB", "Tenfold, s", "Tenfold, MB"]
    columns += ["Time grows by", "Memory grows by"]
    table = Table("Reading at the usual size and ten times it", columns)
    for name in bench.chosen(*_FORMATS):
        suffix, usual, write = _FORMATS[name]
        with tempfile.TemporaryDirectory() as folder:
            paths = {
                size: Path(folder, f"reviews-{size}{suffix}") for size in (20, usual, 10 * usual)
            }
            for size, path in paths.items():
                write(reviews.head(size), path)
            small, large = (
                _measure(paths[20], paths[size], size, bench) for size in (usual, 10 * usual)
            )
        ratios = (more / max(less, 1e-3) for less, more in zip(small, large, strict=True))
        table.row(f"`{name}`", f"{usual:,}", *small, *large, *ratios)


def _measure(warm_up: Path, path: Path, size: int, bench: Bench) -> tuple[float, float]:
    command = [sys.executable, "-c", _MEASURE, warm_up, path, str(bench.runs)]
    count, seconds, megabytes = json.loads(subprocess.check_output(command))
    if count != size:
        raise SystemExit(f"{path.name} gave {count:,} documents, not {size:,}.")
    return seconds, megabytes
