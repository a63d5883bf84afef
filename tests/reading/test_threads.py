"""The workbench reads on several threads at once, through libraries that are not Python."""

import subprocess
import sys

from tests.reading.samples import pdf_file, word_file, workbook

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
