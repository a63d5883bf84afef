"""The workbench reads on several threads at once, through libraries that are not Python."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pypdfium2

from tests.reading.samples import pdf_file, word_file, workbook
from themery.reading import read_input

READ_AT_ONCE = """
import sys
from concurrent.futures import ThreadPoolExecutor
from themery.reading import read_input

def texts(path):
    return read_input(path).documents.texts.to_list()

for path in sys.argv[1:]:
    alone = texts(path)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(texts, [path] * 12)) == [alone] * 12, path
"""


def test_threads_that_read_at_once_get_what_one_would(saved, tmp_path):
    lines = [f"Roses need water on day {day}" for day in range(40)]
    kinds = {
        "pdf": pdf_file(*lines),
        "docx": word_file(*lines[:3]),
        "html": "".join(f"<p>{line}</p>" for line in lines).encode(),
    }
    for kind, content in kinds.items():
        for number in range(30 if kind == "pdf" else 5):
            saved(content, f"{kind}/{number}.{kind}")
    saved(workbook(Sheet=[["text"], *([line] for line in lines)]), "book.xlsx")
    paths = [tmp_path / name for name in (*kinds, "book.xlsx")]
    # In a process of its own, since the failure is a segmentation fault.
    done = subprocess.run([sys.executable, "-c", READ_AT_ONCE, *paths], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_one_thread_at_a_time_is_in_pdfium(saved, tmp_path, monkeypatch):
    """The crash itself is a matter of chance, so each thread lingers where it could happen."""
    inside, crowds = [], []

    class Lingering(pypdfium2.PdfDocument):
        def __init__(self, *arguments, **options):
            inside.append(True)
            crowds.append(len(inside))
            time.sleep(0.05)
            super().__init__(*arguments, **options)
            inside.pop()

    monkeypatch.setattr(pypdfium2, "PdfDocument", Lingering)
    saved(pdf_file("Roses need water"), "roses.pdf")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(read_input, [tmp_path / "roses.pdf"] * 4))
    assert max(crowds) == 1
