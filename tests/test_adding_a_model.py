"""CONTRIBUTING.md's own code, pasted into a copy of the package, adds a model to every face."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import themery
from tests.themed import themed_frame
from tests.web.serving import serving
from tests.web.test_mishaps import draft
from themery.cli import run

ROOT = Path(__file__).parents[1]


def paste_blocks(folder):
    """Each block starts with its file's name. One for a file that exists is added at its end."""
    page = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    section = page.split("## Adding a model")[1].split("\n## ")[0]
    changed = []
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", section, flags=re.DOTALL):
        path = folder / name
        if path.exists():
            changed.append((path.name, code.count("\n")))
        path.parent.mkdir(exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(code)
    return changed


def topics_in_each(model):
    return np.count_nonzero(model.doc_weights, axis=1)


def use_the_new_model():
    """Runs in another process, in which the copy is the package."""
    frame = themed_frame()
    frame.write_csv("posts.csv")
    assert themery.Factors().per_document == 3

    assert run(["fit", "posts.csv", "-k", "3", "--per-document", "1", "-o", "flag.themery"]) == 0
    project = themery.Project.open("flag.themery")
    assert project.model.kind == "factors"
    mixed = project.infer([" ".join(frame["text"])]).model
    assert topics_in_each(mixed).tolist() == [1]
    assert run(["report", "flag.themery", "-o", "report.html"]) == 0

    with serving(Path.cwd()) as client:
        draft(client)
        assert "Topics each" not in client.get("/p/posts/parts/setup").text
        form = client.get("/p/posts/parts/setup?kind=factors").text
        assert re.search(r'>Topics each<input[^>]* name="per_document"', form)
        reply = client.act("/p/posts/fit", {"kind": "factors", "topics": 3, "per_document": "2"})
        assert reply.status == 200, reply.text
    assert topics_in_each(themery.Project.open("posts.themery").model).max() == 2


def test_a_model_is_one_folder_and_one_line(tmp_path):
    shutil.copytree(Path(themery.__file__).parent, tmp_path / "src" / "themery")
    assert paste_blocks(tmp_path) == [("registry.py", 1)]
    done = subprocess.run(
        [sys.executable, "-c", f"import {__name__} as test; test.use_the_new_model()"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "src"), str(ROOT)])},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    assert done.returncode == 0, done.stderr
